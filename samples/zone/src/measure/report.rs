//! What a run measured. A figure with no samples is `None`.

use std::collections::BTreeMap;

use hecaton::Result;
use hecaton_net::launch::{self, Percentiles, ReportFile};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct NearAndFar {
    pub near: Option<f64>,
    pub far: Option<f64>,
}

/// On the plain, nothing is sampled.
#[derive(Clone, Default, Serialize)]
pub struct CrowdReport {
    pub overlapping: Option<f64>,
    pub in_walls: Option<u64>,
    pub stuck: Option<f64>,
}

#[derive(Clone, Default, Serialize)]
pub struct ServerReport {
    pub players: usize,
    pub mobs: usize,
    pub hz: Option<f64>,
    pub tick_ms: Percentiles,
    /// While the demo's players logged in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub join_tick_ms: Option<Percentiles>,
    /// The furthest that it degraded, from 0 to 3.
    pub strain: u8,
    /// `None` where the system does not say.
    pub cpu_ms_per_tick: Option<f64>,
    pub bytes_per_client_s: Option<f64>,
    pub crowd: CrowdReport,
    /// Of the whole process.
    pub rss_mb: Option<f64>,
    pub stages_ms: BTreeMap<&'static str, f64>,
}

#[derive(Default, Serialize)]
pub struct BotsReport {
    #[serde(flatten)]
    pub common: launch::BotsReport,
    pub gap_ms: NearAndFar,
    /// These two count the whole run.
    pub lines_heard: usize,
    pub blows_seen: usize,
    /// Those that the server confirmed as saved, in the whole run.
    pub purchases: usize,
    /// These two are `None` without a server in the process to compare with.
    pub drain_s: Option<f64>,
    pub mismatches: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct ClientReport {
    pub entities: Option<usize>,
    pub sync_s: Option<f64>,
    pub posed: Option<f64>,
    pub drawn: Option<f64>,
    /// In the frame with the fewest.
    pub least_drawn: Option<usize>,
    pub fps: Option<f64>,
    pub frame_ms: Percentiles,
    pub gap_ms: NearAndFar,
    pub walked_m: Option<f64>,
    pub corrections: Option<u64>,
    /// `None` unless it was compared with a server.
    pub mismatches: Option<usize>,
    pub stages_ms: BTreeMap<&'static str, f64>,
}

#[derive(Default, Serialize)]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<ServerReport>,
    /// Each by name, for a server with several. `server` is the first of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zones: Option<BTreeMap<String, ServerReport>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bots: Option<BotsReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<ClientReport>,
}

impl Report {
    /// Writes and prints the report, and then fails if it shows that the run did.
    pub fn publish(self, file: ReportFile) -> Result {
        file.publish(&self)?;
        let (bots, client) = (self.bots.unwrap_or_default(), self.client.unwrap_or_default());
        bots.common.verdict()?;
        match bots.mismatches.unwrap_or(0) + client.mismatches.unwrap_or(0) {
            0 => Ok(()),
            count => Err(format!("{count} replicated values differ from the server's").into()),
        }
    }
}
