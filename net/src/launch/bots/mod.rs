//! The command `bots`: a `load_test` connects them, and each plays a `script`.

mod load_test;
mod random_input;
mod script;
mod times;

use std::collections::BTreeMap;

use hecaton::Result;
pub use load_test::LoadTest;
pub use random_input::RandomInput;
pub(crate) use random_input::RandomSteering;
pub use script::{Script, Turn};
use serde::Serialize;
pub use times::{Percentiles, Times};

use super::{Bots, Launch, ReportFile};

/// What a [`LoadTest`] has measured. A figure with no samples is `None`.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct BotsReport {
    /// The bots that are playing at the end.
    pub connected: usize,
    /// Those that have been disconnected for good.
    pub disconnects: usize,
    /// The time until every bot had received all that it can see.
    pub join_s: Option<f64>,
    /// The mean round trip.
    pub rtt_ms: Option<f64>,
    /// The share of the server's datagrams that were lost.
    pub loss: Option<f64>,
    /// The distinct ticks that a bot hears of in a second.
    pub snapshots_per_s: Option<f64>,
    /// From a change of input to the snapshot of the tick that it was sent for.
    pub input_ms: Percentiles,
    /// How often a bot was sent on to another zone or an instance, in the whole run.
    pub transfers: u64,
    /// How often one came back after losing its connection, in the whole run.
    pub rejoins: u64,
    #[serde(skip)]
    first_disconnect: Option<String>,
}

impl BotsReport {
    /// Fails if a bot was disconnected, and says why.
    pub fn verdict(&self) -> Result {
        let Some(why) = &self.first_disconnect else { return Ok(()) };
        Err(format!("{} bots were disconnected: {why}", self.disconnects).into())
    }
}

impl Launch<'_> {
    pub(super) fn bots(&self, flags: &Bots, script: impl Script) -> Result {
        let file = ReportFile::open(flags.report.as_deref())?;
        let report = LoadTest::new(self, flags, script)?.run(self)?;
        file.publish(&BTreeMap::from([("bots", &report)]))?;
        report.verdict()
    }
}
