//! The flags that go over the host's settings.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use hecaton_net::Conditions;
use hecaton_net::launch::clap::{self, Args};
use hecaton_net::launch::parse_address;

use crate::settings::{HostSettings, Within};

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// A TOML file of settings. The command `config` prints the defaults
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The SQLite file or the postgres:// URL to save to [default: GAME.db in the data folder]
    #[arg(long, global = true, value_name = "PATH|URL")]
    db: Option<String>,
    /// The time between two saves [default: 500ms]
    #[arg(long, global = true, value_name = "TIME", value_parser = Conditions::parse_delay)]
    save_every: Option<Duration>,
    /// The job threads of each zone [default: an equal share of the cores, less its socket threads]
    #[arg(long, global = true)]
    threads: Option<Within<1, 256>>,
    /// Serves Prometheus metrics here, at /metrics
    #[arg(long, global = true, value_name = "ADDR", value_parser = parse_address)]
    metrics: Option<SocketAddr>,
    /// The zones of the settings that this process runs [default: all]
    #[arg(long, global = true, value_name = "NAMES", value_delimiter = ',')]
    host: Option<Vec<String>>,
}

impl Flags {
    pub fn apply(self, settings: &mut HostSettings) {
        let save_every_ms = self.save_every.map(|time| Within::nearest(time.as_millis() as u32));
        settings.save_every_ms = save_every_ms.unwrap_or(settings.save_every_ms);
        settings.db = self.db.or(settings.db.take());
        settings.threads = self.threads.or(settings.threads);
        settings.metrics = self.metrics.or(settings.metrics);
        settings.host = self.host.unwrap_or(std::mem::take(&mut settings.host));
    }
}
