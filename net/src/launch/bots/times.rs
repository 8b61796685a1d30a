//! Percentiles of any number of durations, in fixed memory.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

const MAX_MICROSECONDS: u64 = 3_600_000_000;

/// Durations of up to an hour, kept to three digits or a microsecond.
#[derive(Clone, Debug)]
pub struct Times(Histogram<u64>);

/// In milliseconds, or `None` with no samples.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Percentiles {
    /// The median.
    pub p50: Option<f64>,
    /// The 99th percentile.
    pub p99: Option<f64>,
    /// The longest.
    pub max: Option<f64>,
}

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new_with_max(MAX_MICROSECONDS, 3).expect("the bounds are valid"))
    }
}

impl Times {
    /// Adds one.
    pub fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_micros() as u64);
    }

    /// Of all so far.
    pub fn percentiles(&self) -> Percentiles {
        let ms = |at| (!self.0.is_empty()).then(|| self.0.value_at_quantile(at) as f64 / 1e3);
        let [p50, p99, max] = [0.5, 0.99, 1.0].map(ms);
        Percentiles { p50, p99, max }
    }
}
