//! Whether each zone can serve players, and whether their process should be replaced.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_persistence::{Error as SaveError, SaveStats, Saves};
use parking_lot::Mutex;

use crate::Error;

/// A zone that has not ticked for this long is not healthy.
const MAX_SILENCE: Duration = Duration::from_secs(1);
/// After a failure a zone ticks for this long before it is healthy, so one that fails at every start
/// never is.
const RECOVERY_TIME: Duration = Duration::from_secs(2);
/// A database that hangs reports no failure, so a change that has waited this long counts as held up.
const MAX_SAVE_LAG: Duration = Duration::from_secs(10);
/// A frame that is this much later than a tick's length has stalled.
const STALL: Duration = Duration::from_secs(1);

/// The heartbeat of each zone, by name.
#[derive(Default)]
pub struct Health(Arc<Mutex<BTreeMap<String, Heartbeat>>>);

struct Heartbeat {
    /// Until the first tick, this is when the zone was registered.
    last_tick: Instant,
    /// The first tick since the zone last started.
    first_tick: Option<Instant>,
    has_failed: bool,
    saving: Saving,
}

#[derive(Clone, Copy, PartialEq)]
enum Saving {
    /// Saves succeed, or there is nothing to save.
    Works,
    /// It holds changes that it will save when the database is back.
    HeldUp,
    /// It has no world that it may save, and lets nobody in.
    Stopped,
}

impl Saving {
    fn of(saves: &Saves, stats: &SaveStats) -> Self {
        // A value that cannot be encoded does not wait for the database.
        let is_outage =
            saves.failure().is_some_and(|it| !matches!(it, SaveError::Unsavable { .. }));
        match saves.check_room() {
            Err(SaveError::Backlog { .. }) => Self::HeldUp,
            Err(_) => Self::Stopped,
            Ok(()) if stats.backlog == 0 => Self::Works,
            Ok(()) if is_outage || stats.lag > MAX_SAVE_LAG => Self::HeldUp,
            Ok(()) => Self::Works,
        }
    }
}

impl Heartbeat {
    fn new() -> Self {
        let last_tick = Instant::now();
        Self { last_tick, first_tick: None, has_failed: false, saving: Saving::Works }
    }

    fn is_ticking(&self) -> bool {
        self.first_tick.is_some() && self.last_tick.elapsed() < MAX_SILENCE
    }

    /// Why the zone is not healthy.
    fn fault(&self) -> Option<&'static str> {
        let has_recovered = self.first_tick.is_some_and(|at| self.last_tick - at >= RECOVERY_TIME);
        if self.has_failed && !has_recovered {
            Some("it has failed, and has not yet run well again")
        } else if !self.is_ticking() {
            Some("it does not tick")
        } else if self.saving == Saving::Stopped {
            Some("it has lost its lease, or cannot load its world")
        } else {
            None
        }
    }
}

impl Health {
    /// Registers `zone` before it has an app, so that one that never starts is unhealthy.
    pub fn expect(&self, zone: &str) {
        self.0.lock().entry(zone.into()).or_insert_with(Heartbeat::new);
    }

    pub fn install(&self, zone: &str, app: &mut App) {
        self.expect(zone);
        log_stalls(zone, app);
        let (zones, zone) = (self.0.clone(), zone.to_owned());
        let beat = move |saves: Option<Res<Saves>>, stats: Option<Res<SaveStats>>| {
            let saving =
                saves.zip(stats).map_or(Saving::Works, |(it, stats)| Saving::of(&it, &stats));
            if let Some(heartbeat) = zones.lock().get_mut(&zone) {
                (heartbeat.last_tick, heartbeat.saving) = (Instant::now(), saving);
                heartbeat.first_tick.get_or_insert(heartbeat.last_tick);
            }
        };
        app.add_systems(Stage::PostTick, beat.named("heartbeat"));
    }

    pub fn note_failure(&self, zone: &str) {
        let mut zones = self.0.lock();
        let heartbeat = zones.entry(zone.into()).or_insert_with(Heartbeat::new);
        (heartbeat.has_failed, heartbeat.first_tick) = (true, None);
    }

    /// For a zone that has finished.
    pub fn forget(&self, zone: &str) {
        self.0.lock().remove(zone);
    }

    /// Each zone, and whether it is healthy.
    pub fn of_zones(&self) -> Vec<(String, bool)> {
        let zones = self.0.lock();
        zones.iter().map(|(zone, heartbeat)| (zone.clone(), heartbeat.fault().is_none())).collect()
    }

    pub fn check_process(&self) -> Result<(), Error> {
        let mut first = None;
        for (zone, heartbeat) in &*self.0.lock() {
            if heartbeat.is_ticking() && heartbeat.saving == Saving::HeldUp {
                return Ok(());
            }
            let unhealthy = |cause| Error::Unhealthy { zone: zone.clone(), cause };
            first = first.or_else(|| heartbeat.fault().map(unhealthy));
        }
        first.map_or(Ok(()), Err)
    }
}

/// Logs a long gap between two frames, as in a stopped process. Frame times do not show it.
fn log_stalls(zone: &str, app: &mut App) {
    let (zone, mut last_frame) = (zone.to_owned(), None::<Instant>);
    let notice = move |time: Res<Time>| {
        let now = Instant::now();
        let gap = last_frame.replace(now).map_or(Duration::ZERO, |last| now - last);
        if gap > time.step() + STALL {
            let seconds = gap.as_millis() as f64 / 1e3;
            tracing::warn!(
                zone,
                seconds,
                "a zone has stalled, and its players may have timed out: look for a hitch, or for a \
                 process that was stopped or starved"
            );
        }
    };
    app.add_systems(Stage::Frame, notice.named("notice stalls"));
}
