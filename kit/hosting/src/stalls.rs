//! Logs a long gap between two frames, as in a stopped process. Frame times do not show it.

use std::time::{Duration, Instant};

use hecaton::prelude::*;

/// A frame that is this much later than a tick's length has stalled.
const STALL: Duration = Duration::from_secs(1);

pub fn install(zone: &str, app: &mut App) {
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
