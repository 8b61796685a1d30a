//! The command line.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, value_parser};
use hecaton_net::{Conditions, Fingerprint};
use hecaton_persistence::Location;

pub const DEALS_PER_S: f32 = 0.25;
pub const HEADLESS_RUN: Duration = Duration::from_secs(20);
pub const PICTURE_AFTER: Duration = Duration::from_secs(3);
const MAX_PLAYERS: i64 = 16_000;
const MAX_MOBS: i64 = 500_000;
const MAX_SECONDS: f64 = 1e9;

/// A sample MMO zone. With no command it runs the demo.
#[derive(Parser)]
#[command(name = "zone", version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub demo: Demo,
    /// Also logs each purchase as it is confirmed
    #[arg(long, global = true)]
    pub verbose: bool,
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
    /// Prints a token that lets a player on another machine join once, within five minutes
    Token {
        /// The player's name
        name: String,
        /// The server's data folder
        #[arg(long, default_value = "zone-data", value_name = "DIR")]
        data: PathBuf,
    },
    /// Checks a zone's gold and items against its log, and exits 1 if the books do not balance
    Audit {
        /// The zone's SQLite file, or its postgres:// URL
        #[arg(long, value_name = "PATH|URL", value_parser = location())]
        db: Location,
    },
}

#[derive(Args)]
pub struct Zone {
    /// The number of mobs
    #[arg(long, default_value_t = 3000, value_parser = value_parser!(u32).range(..=MAX_MOBS))]
    pub mobs: u32,
    /// The job threads of each app [default: one for each core]
    #[arg(long, value_parser = value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,
    /// The SQLite file or the postgres:// URL to save to [default: zone.db in the data folder, or
    /// for the demo a temporary one]
    #[arg(long, value_name = "PATH|URL", value_parser = location())]
    pub db: Option<Location>,
    /// The time between two saves
    #[arg(long, default_value = "500ms", value_name = "TIME", value_parser = Conditions::parse_delay)]
    pub save_every: Duration,
    /// Seeds where characters start and what they do
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

#[derive(Args)]
pub struct Demo {
    /// The number of bots, without the full client
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(..=MAX_PLAYERS))]
    pub players: u32,
    #[command(flatten)]
    pub zone: Zone,
    /// How long to run once everyone has joined [default: until the window is closed, 20 when
    /// headless, or 3 before a screenshot]
    #[arg(long, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Opens no window, and writes a PNG picture of the last frame here
    #[arg(long, value_name = "FILE")]
    pub screenshot: Option<PathBuf>,
    /// Opens no window
    #[arg(long)]
    pub headless: bool,
    /// A glTF file to dress every character in [default: a generated humanoid]
    #[arg(long, value_name = "FILE")]
    pub model: Option<PathBuf>,
    /// Puts everybody in one spot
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
    /// Where to listen. Port 0 picks a free one
    #[arg(long, default_value = "127.0.0.1:4433", value_name = "ADDR", value_parser = address)]
    pub listen: SocketAddr,
    /// Holds the server's identity, its token key and its default database
    #[arg(long, default_value = "zone-data", value_name = "DIR")]
    pub data: PathBuf,
    #[command(flatten)]
    pub zone: Zone,
    /// How long to run [default: until stopped]
    #[arg(long, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

#[derive(Args)]
pub struct Bots {
    /// The server, such as 127.0.0.1:4433
    #[arg(value_name = "ADDR", value_parser = address)]
    pub address: SocketAddr,
    /// The number of bots
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..=MAX_PLAYERS))]
    pub count: u32,
    /// How often in a second each bot tries to loot, sell or buy
    #[arg(long, default_value_t = DEALS_PER_S, value_name = "RATE", value_parser = rate)]
    pub deals: f32,
    /// The server's data folder, or one with a copy of its fingerprint.txt and token.key
    #[arg(long, default_value = "zone-data", value_name = "DIR")]
    pub data: PathBuf,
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
    /// Your character's name
    #[arg(long, default_value = "player", conflicts_with = "token")]
    pub name: String,
    /// The server's data folder. From another machine, give --fingerprint and --token in its place
    #[arg(long, default_value = "zone-data", value_name = "DIR")]
    pub data: PathBuf,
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

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| 0.0 < seconds && seconds <= MAX_SECONDS);
    seconds.map(Duration::from_secs_f64).ok_or("use a number of seconds above 0")
}

fn rate(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|rate| (0.0..=30.0).contains(rate)).ok_or("use a number from 0 to 30")
}

/// It accepts anything, as a usage error would repeat the value, password and all.
fn location() -> impl TypedValueParser<Value = Location> {
    OsStringValueParser::new().map(Location::from)
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let found =
        text.to_socket_addrs().map_err(|cause| format!("{cause}: write it as HOST:PORT"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that host has no address".to_owned())
}
