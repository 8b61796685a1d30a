//! Percentiles of any number of durations, in fixed memory.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::report::Percentiles;

const MAX_MICROSECONDS: u64 = 3_600_000_000;

/// In microseconds, to three digits.
pub struct Times(Histogram<u64>);

impl Default for Times {
    fn default() -> Self {
        Self(Histogram::new_with_max(MAX_MICROSECONDS, 3).expect("the bounds are valid"))
    }
}

impl Times {
    pub fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_micros() as u64);
    }

    pub fn percentiles(&self) -> Percentiles {
        let ms = |at| (!self.0.is_empty()).then(|| self.0.value_at_quantile(at) as f64 / 1e3);
        let [p50, p99, max] = [0.5, 0.99, 1.0].map(ms);
        Percentiles { p50, p99, max }
    }
}
