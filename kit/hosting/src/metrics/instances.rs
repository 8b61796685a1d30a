//! The figures of instances. They are summed for each home zone, so that the series stay few.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::Labels;

const OPEN_BUCKETS_S: [f64; 7] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2.0];

pub struct Families {
    count: Family<Labels, Gauge>,
    players: Family<Labels, Gauge>,
    ticks: Family<Labels, Counter>,
    failures: Family<Labels, Counter>,
    opening: Family<Labels, Histogram>,
}

impl Families {
    pub fn register(registry: &mut Registry) -> Self {
        let (count, players, ticks, failures) = Default::default();
        let new: fn() -> Histogram = || Histogram::new(OPEN_BUCKETS_S);
        let all =
            Self { count, players, ticks, failures, opening: Family::new_with_constructor(new) };
        registry.register("instances", "Instances that exist", all.count.clone());
        registry.register("instance_players", "Clients in them", all.players.clone());
        registry.register("instance_ticks", "The ticks of all of them", all.ticks.clone());
        registry.register("instance_failures", "Errors and panics in them", all.failures.clone());
        registry.register("instance_open_seconds", "The time to open one", all.opening.clone());
        all
    }

    pub fn of(&self, labels: &Labels) -> InstanceFigures {
        let count = self.count.get_or_create_owned(labels);
        count.inc();
        InstanceFigures {
            count,
            players: self.players.get_or_create_owned(labels),
            ticks: self.ticks.get_or_create_owned(labels),
            failures: self.failures.get_or_create_owned(labels),
            opening: self.opening.get_or_create_owned(labels),
            own_players: 0,
        }
    }
}

/// One instance's share of them, until it is dropped.
pub struct InstanceFigures {
    count: Gauge,
    players: Gauge,
    ticks: Counter,
    failures: Counter,
    opening: Histogram,
    own_players: i64,
}

impl InstanceFigures {
    pub fn opened(&self, took: Duration) {
        self.opening.observe(took.as_secs_f64());
    }

    pub fn ran(&mut self, ticks: u64, players: usize) {
        self.ticks.inc_by(ticks);
        self.players
            .inc_by(players as i64 - std::mem::replace(&mut self.own_players, players as i64));
    }

    pub fn failed(&self) {
        self.failures.inc();
    }
}

impl Drop for InstanceFigures {
    fn drop(&mut self) {
        self.ran(0, 0);
        self.count.dec();
    }
}
