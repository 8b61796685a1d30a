//! The command line.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, value_parser};
use hecaton::Result;
use hecaton_hosting::settings::Within;
use hecaton_net::{Conditions, Fingerprint};

use crate::settings::{Mobs, Settings, ThreadCount};

pub const DEALS_PER_S: f32 = 0.25;
pub const HEADLESS_RUN: Duration = Duration::from_secs(20);
pub const PICTURE_AFTER: Duration = Duration::from_secs(3);
const MAX_PLAYERS: i64 = 16_000;
const MAX_SECONDS: f64 = 1e9;

/// A sample MMO zone. With no command it runs the demo.
#[derive(Parser)]
#[command(name = "zone", version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub demo: Demo,
    /// Also logs each login, logout, hand-off and confirmed purchase
    #[arg(long, global = true)]
    pub verbose: bool,
    /// Opens a port on loopback for the Tracy profiler, as setting TRACY_PORT does. Any user of this
    /// machine can then read the process's memory
    #[arg(long, global = true)]
    pub tracy: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Runs a server, bot players and one full client, over QUIC on loopback
    Demo(Demo),
    /// Runs a server
    Serve(Serve),
    /// Connects bot players to a server
    Bots(Bots),
    /// Plays on a server, in a window
    Join(Join),
    /// Plays back what `demo --record` wrote, with no window, and reports the client's frames
    Replay(Replay),
    /// Prints a token that lets a player on another machine join once, within five minutes
    Token {
        /// The player's name
        name: String,
        /// The zone that it opens [default: those in the same process as the first zone]
        #[arg(long, value_name = "NAME")]
        zone: Option<String>,
        /// The server's data folder [default: zone-data]
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
    },
    /// Checks a zone's gold and items against its log, and exits 1 if the books do not balance
    Audit {
        /// The zone's SQLite file, or its postgres:// URL
        #[arg(long, value_name = "PATH|URL")]
        db: String,
    },
    /// Checks a settings file, and prints the settings in force as TOML
    Config {
        /// [default: the one that ZONE_CONFIG names, if any]
        file: Option<PathBuf>,
    },
}

/// These go over the variables, such as ZONE_MOBS, which go over the file.
#[derive(Args)]
pub struct ZoneFlags {
    /// A TOML file of settings. `zone config` prints the defaults
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The town, an empty plain, or a glTF or baked level [default: town]
    #[arg(long, value_name = "town|plain|FILE")]
    level: Option<String>,
    /// The number of mobs [default: 3000]
    #[arg(long)]
    mobs: Option<Mobs>,
    /// The job threads of each zone [default: an equal share of the cores, less its socket threads]
    #[arg(long)]
    threads: Option<ThreadCount>,
    /// The SQLite file or the postgres:// URL to save to [default: zone.db in the data folder. The demo
    /// takes a temporary one, whatever the settings say]
    #[arg(long, value_name = "PATH|URL")]
    pub db: Option<String>,
    /// The time between two saves [default: 500ms]
    #[arg(long, value_name = "TIME", value_parser = Conditions::parse_delay)]
    save_every: Option<Duration>,
    /// Seeds where characters start and what they do [default: 1]
    #[arg(long)]
    seed: Option<u64>,
}

impl ZoneFlags {
    pub fn settings(&self) -> Result<Settings> {
        let given = Settings::load(self.config.as_deref())?;
        let save_every_ms = self.save_every.map(|time| Within::nearest(time.as_millis() as u32));
        Ok(Settings {
            level: self.level.clone().unwrap_or(given.level),
            mobs: self.mobs.unwrap_or(given.mobs),
            threads: self.threads.or(given.threads),
            db: self.db.clone().or(given.db),
            save_every_ms: save_every_ms.unwrap_or(given.save_every_ms),
            seed: self.seed.unwrap_or(given.seed),
            ..given
        })
    }
}

#[derive(Args)]
pub struct Demo {
    /// The number of bots, without the full client
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(..=MAX_PLAYERS))]
    pub players: u32,
    #[command(flatten)]
    pub zone: ZoneFlags,
    /// How long to run once everyone has joined [default: until the window is closed, 20 when
    /// headless, or 3 before a screenshot]
    #[arg(long, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Opens no window, and writes a PNG picture of the last frame here
    #[arg(long, value_name = "FILE")]
    pub screenshot: Option<PathBuf>,
    /// Records all that the full client receives
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Opens no window
    #[arg(long)]
    pub headless: bool,
    /// A glTF file to dress every character in [default: a generated humanoid]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Puts everybody in one square
    #[arg(long)]
    pub gather: bool,
    /// A round trip to add, such as 120ms
    #[arg(long, default_value = "0ms", value_parser = Conditions::parse_delay)]
    pub lag: Duration,
    /// How much the round trip varies either way, such as 20ms
    #[arg(long, default_value = "0ms", value_parser = Conditions::parse_delay)]
    pub jitter: Duration,
    /// The share of packets to lose in each direction, such as 0.05
    #[arg(long, default_value_t = 0.0, value_parser = Conditions::parse_loss)]
    pub loss: f64,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Serve {
    /// Where to listen. Port 0 picks a free one [default: 127.0.0.1:4433]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Holds the server's identity, its token key and its default database [default: zone-data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Serves Prometheus metrics here, at /metrics
    #[arg(long, value_name = "ADDR", value_parser = address)]
    metrics: Option<SocketAddr>,
    /// The zones of the settings that this process runs [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    host: Option<Vec<String>>,
    #[command(flatten)]
    pub zone: ZoneFlags,
    /// How long to run [default: until stopped]
    #[arg(long, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

impl Serve {
    pub fn settings(&self) -> Result<Settings> {
        let given = self.zone.settings()?;
        Ok(Settings {
            listen: self.listen.unwrap_or(given.listen),
            data: self.data.clone().unwrap_or(given.data),
            metrics: self.metrics.or(given.metrics),
            host: self.host.clone().unwrap_or(given.host),
            ..given
        })
    }
}

#[derive(Args)]
pub struct Bots {
    /// The server, such as 127.0.0.1:4433
    #[arg(value_name = "ADDR", value_parser = address)]
    pub address: SocketAddr,
    /// The server's level [default: town]
    #[arg(long, value_name = "town|plain|FILE")]
    pub level: Option<String>,
    /// The number of bots
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..=MAX_PLAYERS))]
    pub count: u32,
    /// How often in a second each bot tries to loot, sell or buy
    #[arg(long, default_value_t = DEALS_PER_S, value_name = "RATE", value_parser = rate)]
    pub deals: f32,
    /// How many bots in a second leave and log in again
    #[arg(long, default_value_t = 0.0, value_name = "RATE", value_parser = rate)]
    pub rejoins: f32,
    /// The server's data folder, or one with a copy of its fingerprint.txt and token.key
    /// [default: zone-data]
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// How long to run once all have joined [default: until stopped]
    #[arg(long, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Join {
    /// The server, such as 127.0.0.1:4433
    #[arg(value_name = "ADDR", value_parser = address)]
    pub address: SocketAddr,
    /// The server's level [default: town]
    #[arg(long, value_name = "town|plain|FILE")]
    pub level: Option<String>,
    /// Your character's name
    #[arg(long, default_value = "player", conflicts_with = "token")]
    pub name: String,
    /// The server's data folder. From another machine, give --fingerprint and --token in its place
    /// [default: zone-data]
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// What the server's fingerprint.txt holds
    #[arg(long, value_name = "HEX")]
    pub fingerprint: Option<Fingerprint>,
    /// What `zone token NAME` printed on the server
    #[arg(long)]
    pub token: Option<String>,
    /// A glTF file to dress every character in [default: a generated humanoid]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// How long to play [default: until the window is closed, or 3 before a screenshot]
    #[arg(long, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Opens no window, and writes a PNG picture of the last frame here
    #[arg(long, value_name = "FILE")]
    pub screenshot: Option<PathBuf>,
}

#[derive(Args)]
pub struct Replay {
    /// The recording
    pub file: PathBuf,
    /// The file of the level, if it was recorded in one [default: the town or the plain, as recorded]
    #[arg(long, value_name = "LEVEL")]
    pub level: Option<String>,
    /// A glTF file to dress every character in [default: a generated humanoid]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| 0.0 < seconds && seconds <= MAX_SECONDS);
    seconds.map(Duration::from_secs_f64).ok_or("use a number of seconds above 0")
}

fn rate(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|rate| (0.0..=30.0).contains(rate)).ok_or("use a number from 0 to 30")
}

pub fn address(text: &str) -> Result<SocketAddr, String> {
    let found =
        text.to_socket_addrs().map_err(|cause| format!("{cause}: write it as HOST:PORT"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that host has no address".to_owned())
}
