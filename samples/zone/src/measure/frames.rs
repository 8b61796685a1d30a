//! Times an app's frames, and its zones, from one moment on.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use hecaton::{App, Result};
use hecaton_net::launch::{Percentiles, Times};

pub struct FrameMeter {
    start: Instant,
    totals: BTreeMap<&'static str, Duration>,
    times: Times,
    pub frames: u64,
}

impl FrameMeter {
    pub fn start(app: &App) -> Self {
        let totals = app.recorder().totals();
        Self { start: Instant::now(), totals, times: Times::default(), frames: 0 }
    }

    pub fn update(&mut self, app: &mut App) -> Result {
        let start = Instant::now();
        app.update()?;
        self.times.record(start.elapsed());
        self.frames += 1;
        Ok(())
    }

    /// `count` for each second so far, unless there has been no frame.
    pub fn rate(&self, count: f64) -> Option<f64> {
        (self.frames > 0).then(|| count / self.start.elapsed().as_secs_f64())
    }

    pub fn percentiles(&self) -> Percentiles {
        self.times.percentiles()
    }

    /// Each zone's milliseconds in a mean frame, summed over threads. Zones nest.
    pub fn stages_ms(&self, app: &App) -> BTreeMap<&'static str, f64> {
        let since = |(name, total): (_, Duration)| {
            let spent = total.saturating_sub(self.totals.get(name).copied().unwrap_or_default());
            (!spent.is_zero())
                .then(|| (name, spent.as_secs_f64() * 1e3 / self.frames.max(1) as f64))
        };
        app.recorder().totals().into_iter().filter_map(since).collect()
    }
}
