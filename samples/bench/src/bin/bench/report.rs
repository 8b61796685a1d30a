//! Times frames, and prints results.

use std::io::Write;
use std::time::{Duration, Instant};

use hecaton::{App, Result, Threads};
use serde_json::{Value, json};

use crate::ecs_workload::median;

/// One frame with no tick, in milliseconds.
pub fn time_frame(app: &mut App) -> Result<f64> {
    let start = Instant::now();
    app.advance(Duration::ZERO)?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// The median of `frames` frames, without the first fifth.
pub fn median_frame(app: &mut App, frames: u32) -> Result<f64> {
    Ok(median((0..frames).map(|_| time_frame(app)).collect::<Result<_>>()?))
}

/// One case's result.
pub struct Line(Value);

impl Line {
    pub fn new(
        workload: &str,
        case: &str,
        threads: &Threads,
        median_ms: f64,
        checksum: f64,
    ) -> Self {
        Self(json!({
            "workload": workload,
            "case": case,
            "impl": "hecaton",
            "threads": threads.jobs().size(),
            "median_ms": (median_ms * 1e6).round() / 1e6,
            "checksum": if checksum.fract() == 0.0 { json!(checksum as i64) } else { json!(checksum) },
        }))
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }

    /// Adds the frame that the job graph predicts for more threads than the machine has.
    pub fn with_predictions(self, app: &mut App, ticks: usize) -> Result<Self> {
        let graph = app.job_graph(ticks)?;
        let ms = |threads: usize| graph.predict(threads).as_micros() as f64 / 1e3;
        Ok(self.with("simulated_ms", json!({"2": ms(2), "8": ms(8), "16": ms(16), "32": ms(32)})))
    }

    pub fn print(self) -> Result {
        Ok(writeln!(std::io::stdout(), "{}", self.0)?)
    }
}
