//! Each zone's figures, for Prometheus.

mod instances;
mod series;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hecaton::Hitches;
use hecaton::prelude::*;
use hecaton_net::{Server, ServerStats};
use hecaton_persistence::SaveStats;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

pub use instances::InstanceFigures;
pub use series::Series;

use crate::Strain;

type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;
/// A name, its help, and how to read it.
type Reading<T> = (&'static str, &'static str, fn(&Figures) -> T);

struct Figures {
    net: ServerStats,
    saves: SaveStats,
    strain: Strain,
    hitches: u64,
    tick: Tick,
}

/// They include the length of a tick at 120, 60, 30 and 20 Hz.
const TICK_BUCKETS_S: [f64; 11] =
    [0.0005, 0.001, 0.002, 0.004, 0.00833, 0.0167, 0.025, 0.0333, 0.05, 0.1, 0.5];

/// Gauges that read 0 while a zone is down.
const COUNTS: [Reading<f64>; 4] = [
    ("players", "Clients that have been let in", |it| it.net.clients as f64),
    ("login_queue", "Connections that wait to be let in", |it| it.net.waiting as f64),
    ("load_queue", "Characters that wait for the database", |it| it.saves.logins_waiting as f64),
    ("save_queue", "Entities and records that wait to be saved", |it| it.saves.backlog as f64),
];

/// Gauges that are left out while a zone is down.
const STATES: [Reading<f64>; 4] = [
    ("save_lag_seconds", "The age of the oldest unsaved change", |it| it.saves.lag.as_secs_f64()),
    ("save_failing", "1 while saving fails", |it| f64::from(it.saves.failing)),
    ("strain", "How far it has degraded, from 0 to 3", |it| f64::from(it.strain as u8)),
    ("tick", "The number of the last tick", |it| it.tick.0 as f64),
];

const COUNTERS: [Reading<u64>; 7] = [
    ("sent_bytes", "Bytes sent to clients, without QUIC's own", |it| it.net.bytes_sent),
    ("sent_packets", "Packets sent to clients", |it| it.net.packets_sent),
    ("dropped_messages", "Unreliable messages with no room", |it| it.net.dropped_messages),
    ("refusals", "Connections that were turned away or broke a limit", |it| it.net.refusals),
    ("saves", "Batches that were saved", |it| it.saves.batches),
    ("save_failures", "Requests to the database that failed", |it| it.saves.failures),
    ("hitches", "Frames over their budget, or over a tick's time", |it| it.hitches),
];

pub struct Metrics {
    pub series: series::Table,
    instances: instances::Families,
    registry: Registry,
    ticks: Family<Labels, Histogram>,
    failures: Family<Labels, Counter>,
    healthy: Gauges,
    counts: [Gauges; COUNTS.len()],
    states: [Gauges; STATES.len()],
    counters: [Family<Labels, Counter>; COUNTERS.len()],
}

impl Default for Metrics {
    fn default() -> Self {
        let (mut all, series) = (Registry::default(), series::Table::default());
        all.sub_registry_with_prefix("game").register_collector(Box::new(series.clone()));
        let registry = all.sub_registry_with_prefix("hecaton");
        let instances = instances::Families::register(registry);
        let ticks: Family<Labels, Histogram> =
            Family::new_with_constructor(|| Histogram::new(TICK_BUCKETS_S));
        let failures = Family::default();
        registry.register("tick_seconds", "The work in a frame", ticks.clone());
        registry.register("zone_failures", "Errors and panics that ended a zone", failures.clone());
        let mut gauges = |name: &str, help: &str| {
            let family = Gauges::default();
            registry.register(name, help, family.clone());
            family
        };
        let healthy = gauges("healthy", "1 while it ticks and can let players in");
        let counts = COUNTS.map(|(name, help, _)| gauges(name, help));
        let states = STATES.map(|(name, help, _)| gauges(name, help));
        let counters = COUNTERS.map(|(name, help, _)| {
            let family = Family::default();
            registry.register(name, help, family.clone());
            family
        });
        Self {
            series,
            instances,
            registry: all,
            ticks,
            failures,
            healthy,
            counts,
            states,
            counters,
        }
    }
}

fn labels(zone: &str) -> Labels {
    vec![("zone", zone.into())]
}

impl Metrics {
    pub fn install(&self, zone: &str, app: &mut App) {
        self.series.install(zone, app);
        let labels = labels(zone);
        let ticks = self.ticks.get_or_create_owned(&labels);
        let families = self.counts.iter().zip(COUNTS).chain(self.states.iter().zip(STATES));
        let gauges = Vec::from_iter(
            families.map(|(family, (.., read))| (family.get_or_create_owned(&labels), read)),
        );
        let counters = self.counters.each_ref().map(|family| family.get_or_create_owned(&labels));
        self.failures.get_or_create_owned(&labels);
        let mut overruns = 0;
        let report = move |(clock, server): (Res<Clock>, Option<Res<Server>>),
                           (saves, strain): (Option<Res<SaveStats>>, Option<Res<Strain>>),
                           hitches: Option<Res<Hitches>>| {
            overruns += u64::from(clock.last_frame() > clock.step());
            let figures = Figures {
                net: server.map(|server| *server.stats()).unwrap_or_default(),
                saves: saves.as_deref().cloned().unwrap_or_default(),
                strain: strain.as_deref().copied().unwrap_or_default(),
                hitches: hitches.map_or(overruns, |hitches| hitches.count()),
                tick: clock.tick(),
            };
            // The first frame has none before it.
            if !clock.last_frame().is_zero() {
                ticks.observe(clock.last_frame().as_secs_f64());
            }
            gauges.iter().for_each(|(gauge, read)| _ = gauge.set(read(&figures)));
            for (counter, (.., read)) in counters.iter().zip(COUNTERS) {
                counter.inner().store(read(&figures), Relaxed);
            }
        };
        app.add_systems(Stage::Frame, report.named("report metrics"));
    }

    /// For one more instance of the zone `home`.
    pub fn instance(&self, home: &str) -> InstanceFigures {
        self.instances.of(&labels(home))
    }

    /// Clears the gauges of a zone that no longer runs.
    pub fn note_end(&self, zone: &str) {
        let labels = labels(zone);
        self.counts.iter().for_each(|family| _ = family.get_or_create(&labels).set(0.0));
        self.states.iter().for_each(|family| _ = family.remove(&labels));
        self.set_health(zone, false);
    }

    pub fn set_health(&self, zone: &str, is_healthy: bool) {
        self.healthy.get_or_create(&labels(zone)).set(f64::from(is_healthy));
    }

    pub fn count_failure(&self, zone: &str) {
        self.failures.get_or_create(&labels(zone)).inc();
    }

    pub fn encode(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
