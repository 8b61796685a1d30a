//! Measures a zone's ticks, and pauses it for the replicas to catch up.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use hecaton::prelude::*;
use hecaton_hosting::Strain;
use hecaton_net::launch::Stop;
use hecaton_net::{Server, Truth, Zone};
use parking_lot::Mutex;

use super::crowd::{CrowdMeter, sample_crowd};
use super::cues::{Cues, Phase};
use super::frames::FrameMeter;
use super::mean;
use super::process::{ThreadSet, resident_mb};
use super::report::ServerReport;
use crate::game::{self, Kind, Rules};

/// Ticks from the pause until its last changes are in a snapshot, even under strain.
const SETTLE_TICKS: u32 = 10;

/// A zone is measured if it has these as a resource, in an `Arc`.
pub struct Instruments {
    pub cues: Cues,
    /// Those of each zone's last run, by its name.
    pub reports: Mutex<BTreeMap<String, ServerReport>>,
    /// Zones are built in turn, so a zone's threads are those that have started since these.
    known_threads: Mutex<ThreadSet>,
}

impl Instruments {
    pub fn new(stop: &Stop) -> Arc<Self> {
        // With TRACY_PORT set, the first recorder starts the profiler's threads, which are not a zone's.
        hecaton::profiling::Recorder::new();
        let (reports, known_threads) = (Mutex::default(), ThreadSet::all().into());
        Arc::new(Self { cues: Cues::new(stop), reports, known_threads })
    }
}

pub fn plugin(app: &mut App) {
    let Some(instruments) = app.resources().remove::<Arc<Instruments>>() else { return };
    let threads =
        std::mem::replace(&mut *instruments.known_threads.lock(), ThreadSet::all()).started_since();
    if app.resource::<Rules>().ground.is_some() {
        app.add_systems(Stage::PostTick, sample_crowd);
    }
    app.insert_resource(CrowdMeter::default()).set_runner(move |app| {
        let report = run(app, &instruments.cues, &threads)?;
        instruments.reports.lock().insert(app.resource::<Zone>().name().into(), report);
        Ok(())
    });
}

fn run(app: &mut App, cues: &Cues, threads: &ThreadSet) -> Result<ServerReport> {
    let mut joining = FrameMeter::start(app);
    while !cues.reached(Phase::Timed) {
        tick(app, |app| joining.update(app))?;
    }
    let join_tick_ms = app.resource::<Rules>().staging.observer.map(|_| joining.percentiles());
    let report = ServerReport { join_tick_ms, ..measure(app, cues, threads)? };
    app.resource_mut::<Rules>().paused = true;
    let (paused, mut ticks) = (Instant::now(), 0);
    while !cues.is_over() {
        tick(app, |app| Ok(app.update()?))?;
        ticks += 1;
        if ticks == SETTLE_TICKS {
            cues.truth.get_or_init(|| (Truth::of(app), paused));
        }
    }
    Ok(report)
}

/// Runs a frame, and sleeps until the next tick is due.
fn tick(app: &mut App, frame: impl FnOnce(&mut App) -> Result) -> Result {
    let start = Instant::now();
    frame(app)?;
    let clock = app.resource::<Clock>();
    let due = clock.until_next_tick().div_f64(clock.speed());
    std::thread::sleep(due.saturating_sub(start.elapsed()));
    Ok(())
}

fn measure(app: &mut App, cues: &Cues, threads: &ThreadSet) -> Result<ServerReport> {
    let totals = |app: &App| {
        (
            app.resource::<Clock>().tick().0,
            app.resource::<Server>().stats().bytes_sent,
            threads.cpu_time(),
        )
    };
    let (before, mut meter, mut client_frames) = (totals(app), FrameMeter::start(app), 0);
    let mut strain = Strain::None;
    app.resource_mut::<CrowdMeter>().take_report();
    while cues.is_timed() {
        tick(app, |app| meter.update(app))?;
        strain = strain.max(*app.resource());
        client_frames += app.resource::<Server>().stats().clients as u64;
    }
    let after = totals(app);
    let ticks = (after.0 - before.0) as f64;
    let cpu = after.2.zip(before.2).map(|(after, before)| after.saturating_sub(before));
    let bytes = (after.1 - before.1) as f64;
    let mean_clients = mean(client_frames as f64, meter.frames as f64);
    let bytes_per_client = mean_clients.and_then(|clients| mean(bytes, clients));
    let observers = usize::from(app.resource::<Rules>().staging.observer.is_some());
    Ok(ServerReport {
        hz: meter.rate(ticks),
        tick_ms: meter.percentiles(),
        join_tick_ms: None,
        strain: strain as u8,
        cpu_ms_per_tick: cpu.and_then(|cpu| mean(cpu.as_secs_f64() * 1e3, ticks)),
        bytes_per_client_s: bytes_per_client.and_then(|bytes| meter.rate(bytes)),
        crowd: app.resource_mut::<CrowdMeter>().take_report(),
        rss_mb: resident_mb(),
        stages_ms: meter.stages_ms(app),
        players: game::count(app, Kind::Player)?.saturating_sub(observers),
        mobs: game::count(app, Kind::Mob)?,
    })
}
