//! What a run measured, as JSON and as a table. A figure with no samples is `None`: `null`, or a dash.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use hecaton::Result;
use serde::Serialize;
use serde_json::Value;

/// The table shows only the stages that took the longest.
const STAGES_SHOWN: usize = 8;

#[derive(Clone, Default, Serialize)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p99: Option<f64>,
    pub max: Option<f64>,
}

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
    pub connected: usize,
    pub disconnects: usize,
    pub join_s: Option<f64>,
    pub rtt_ms: Option<f64>,
    pub loss: Option<f64>,
    pub snapshots_per_s: Option<f64>,
    pub gap_ms: NearAndFar,
    /// From a change of a bot's input to the snapshot that shows it.
    pub input_ms: Percentiles,
    /// These three count the whole run.
    pub transfers: usize,
    pub lines_heard: usize,
    pub blows_seen: usize,
    /// Those that the server confirmed as saved, in the whole run.
    pub purchases: usize,
    /// These two are `None` without a server in the process to compare with.
    pub drain_s: Option<f64>,
    pub mismatches: Option<usize>,
    /// Why the first bot to be disconnected was.
    #[serde(skip)]
    pub first_disconnect: Option<String>,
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

/// Opened before the run, so that a bad path wastes none of it. It is emptied only to be written.
pub struct ReportFile(File);

impl ReportFile {
    pub fn open(path: Option<&Path>) -> Result<Option<Self>> {
        let open = |path: &Path| {
            let file = File::options().write(true).create(true).truncate(false).open(path);
            file.map_err(|cause| format!("cannot write the report to {}: {cause}", path.display()))
        };
        Ok(path.map(open).transpose()?.map(Self))
    }

    fn write(mut self, json: &Value) -> std::io::Result<()> {
        if self.0.metadata()?.is_file() {
            self.0.set_len(0)?;
        }
        self.0.write_all(format!("{json:#}\n").as_bytes())
    }
}

impl Report {
    /// Writes and prints the report, and then fails if it shows that the run did.
    pub fn publish(self, file: Option<ReportFile>) -> Result {
        let json = serde_json::to_value(&self)?;
        let written = file.map(|file| file.write(&json)).transpose();
        std::io::stdout().write_all(table(&json).as_bytes())?;
        written.map_err(|cause| format!("cannot write the report: {cause}"))?;
        let bots = self.bots.unwrap_or_default();
        let mismatches =
            bots.mismatches.unwrap_or(0) + self.client.and_then(|it| it.mismatches).unwrap_or(0);
        match bots.first_disconnect {
            Some(why) => Err(format!("{} bots were disconnected: {why}", bots.disconnects).into()),
            None if mismatches > 0 => {
                Err(format!("{mismatches} replicated values differ from the server's").into())
            }
            None => Ok(()),
        }
    }
}

fn table(report: &Value) -> String {
    let mut text = String::new();
    let zones = fields(&report["zones"]).map(|(name, figures)| (format!("zone {name}"), figures));
    let roles = fields(report).filter(|_| report["zones"].is_null());
    for (role, figures) in roles.map(|(role, figures)| (role.clone(), figures)).chain(zones) {
        text += &format!("{role}\n");
        for (name, value) in fields(figures) {
            if name == "stages_ms" {
                let mut stages: Vec<_> = fields(value).collect();
                let ms = |stage: &(&String, &Value)| stage.1.as_f64().unwrap_or(0.0);
                stages.sort_by(|a, b| ms(b).total_cmp(&ms(a)));
                text += "  stages_ms\n";
                for (stage, ms) in stages.iter().take(STAGES_SHOWN) {
                    text += &format!("    {stage:<26} {}\n", cell(ms));
                }
            } else {
                text += &format!("  {name:<28} {}\n", cell(value));
            }
        }
    }
    text
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Object(parts) => {
            let parts = parts.iter().map(|(name, part)| format!("{name} {}", cell(part)));
            parts.collect::<Vec<_>>().join("   ")
        }
        Value::Number(number) if number.is_f64() => {
            format!("{:.2}", number.as_f64().unwrap_or(0.0))
        }
        Value::Null => "-".to_owned(),
        other => other.to_string(),
    }
}
