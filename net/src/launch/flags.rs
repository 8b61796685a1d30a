//! The usual commands and their flags.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Parser, value_parser};

use crate::{Conditions, Error, Fingerprint, Identity, Token};

const MAX_SECONDS: f64 = 1e9;

#[derive(Args)]
#[command(next_help_heading = "For every command")]
#[group(skip)]
pub struct Global {
    /// Holds the server's identity, token key and saves [default: GAME-data]
    #[arg(long, global = true, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// How long to run, once it has started [default: until stopped]
    #[arg(long, global = true, value_parser = parse_seconds)]
    pub seconds: Option<Duration>,
    /// Also logs the game's debug lines, and each login, logout and hand-off
    #[arg(long, global = true)]
    pub verbose: bool,
    /// Opens a port for the Tracy profiler, as setting TRACY_PORT does. Any user of this machine can
    /// then read the game's memory
    #[arg(long, global = true)]
    pub tracy: bool,
}

/// Runs a server and some players on this machine
#[derive(Parser)]
#[command(name = "dev")]
pub struct Dev {
    /// The number of players, each in a process of its own
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(1..=64))]
    pub clients: u8,
    #[command(flatten)]
    pub link: Link,
    #[command(flatten)]
    pub player: Player,
}

/// The flags of `serve`.
#[derive(Clone, Debug, Default, Parser)]
#[command(name = "serve", about = "Runs a server")]
#[group(skip)]
#[non_exhaustive]
pub struct Serve {
    /// Where to listen. Port 0 picks a free one, and 0.0.0.0 lets other machines in
    /// [default: 127.0.0.1:4433]
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    pub listen: Option<SocketAddr>,
    /// Lets anyone join under any name, with no token
    #[arg(long)]
    pub open: bool,
    /// A PEM certificate chain from an authority, to use in place of the server's own
    #[arg(long, value_name = "FILE", requires = "key")]
    pub certificate: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "certificate")]
    pub key: Option<PathBuf>,
    /// What to add to the link
    #[command(flatten)]
    pub link: Link,
}

impl Serve {
    /// Where a server listens unless it is told otherwise.
    pub const USUAL_ADDRESS: SocketAddr =
        SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 4433);

    /// For a server on a free port of this machine.
    pub fn locally(link: Link) -> Self {
        Self { listen: Some((Ipv4Addr::LOCALHOST, 0).into()), link, ..Self::default() }
    }

    /// The certificate that it names, or else the one in `data`, which is made on first use.
    pub fn identity(&self, data: &Path) -> Result<Identity, Error> {
        match self.certificate.as_ref().zip(self.key.as_ref()) {
            Some((certificate, key)) => Identity::from_pem(certificate, key),
            None => Identity::load_or_create(data),
        }
    }
}

/// Runs a server, and plays on it
#[derive(Parser)]
#[command(name = "host")]
pub struct Host {
    #[command(flatten)]
    pub serve: Serve,
    #[command(flatten)]
    pub player: Player,
}

/// Plays on a server
#[derive(Parser)]
#[command(name = "join")]
pub struct Join {
    /// The server, such as 127.0.0.1:4433
    #[arg(value_name = "ADDR", value_parser = |text: &str| parse_address(text).map(|_| text.to_owned()))]
    pub address: String,
    #[command(flatten)]
    pub access: Access,
    #[command(flatten)]
    pub player: Player,
}

/// Opens the game's menu, with no server chosen
#[derive(Parser)]
#[command(name = "play")]
pub struct Play;

/// Prints a token that lets one player join once
#[derive(Parser)]
#[command(name = "token")]
pub struct Issue {
    /// The player's name
    pub name: String,
    /// How long it is good for
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u32).range(1..=525_600))]
    pub minutes: u32,
    /// The zone that it opens, in a world of several [default: those in the first zone's process]
    #[arg(long, value_name = "NAME")]
    pub zone: Option<String>,
}

/// Plays back what --record wrote
#[derive(Parser)]
#[command(name = "replay")]
pub struct Replay {
    /// The recording
    pub file: PathBuf,
}

/// The flags of `bots`.
#[derive(Clone, Debug, Parser)]
#[command(name = "bots", about = "Connects bot players to a server, whose data folder it needs")]
#[group(skip)]
#[non_exhaustive]
pub struct Bots {
    /// The server, such as 127.0.0.1:4433
    #[arg(value_name = "ADDR", value_parser = parse_address)]
    pub address: SocketAddr,
    /// The number of bots
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..=16_000))]
    pub count: u32,
    /// How many bots in a second leave and log in again
    #[arg(long, default_value_t = 0.0, value_name = "RATE", value_parser = parse_rate)]
    pub rejoins: f32,
    /// The fingerprint that the server printed [default: the one in the data folder]
    #[arg(long, value_name = "HEX")]
    pub fingerprint: Option<Fingerprint>,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
}

impl Bots {
    /// So many bots, who stay.
    pub fn new(address: SocketAddr, count: u32) -> Self {
        Self { address, count, rejoins: 0.0, fingerprint: None, report: None }
    }
}

/// The flags by which a player and a server know each other.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
#[group(skip)]
#[non_exhaustive]
pub struct Access {
    /// The fingerprint that the server printed [default: the one in the data folder, or else any
    /// certificate for that host from a public authority]
    #[arg(long, value_name = "HEX")]
    pub fingerprint: Option<Fingerprint>,
    /// What the server's `token` command printed [default: one made with the key in the data folder]
    #[arg(long, conflicts_with = "name")]
    pub token: Option<Token>,
}

/// The flags of a player.
#[derive(Args, Clone, Debug)]
#[command(about = None, long_about = None)]
#[group(skip)]
#[non_exhaustive]
pub struct Player {
    /// The player's name
    #[arg(long, default_value = "player")]
    pub name: String,
    /// Records all that the player receives
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Logs the component, the tick and both values of each rollback
    #[arg(long)]
    pub explain_rollbacks: bool,
}

/// The flags that make a link worse.
#[derive(Args, Clone, Copy, Debug, Default)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Link {
    /// A round trip to add, such as 120ms
    #[arg(long, default_value = "0ms", value_parser = Conditions::parse_delay)]
    lag: Duration,
    /// How much the round trip varies either way, such as 20ms
    #[arg(long, default_value = "0ms", value_parser = Conditions::parse_delay)]
    jitter: Duration,
    /// The share of packets to lose in each direction, such as 0.05
    #[arg(long, default_value_t = 0.0, value_parser = Conditions::parse_loss)]
    loss: f64,
}

impl From<Link> for Conditions {
    fn from(link: Link) -> Self {
        Self::new(link.lag, link.jitter, link.loss)
    }
}

/// Reads a flag's HOST:PORT. Of a host's addresses it takes one of IPv4, if there is one.
pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let found =
        text.to_socket_addrs().map_err(|cause| format!("{cause}: write it as HOST:PORT"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "that host has no address".to_owned())
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| 0.0 < seconds && seconds <= MAX_SECONDS);
    seconds.map(Duration::from_secs_f64).ok_or("use a number of seconds above 0")
}

/// Reads a flag's number of times in a second, from 0 to 30.
pub fn parse_rate(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|rate| (0.0..=30.0).contains(rate)).ok_or("use a number from 0 to 30")
}
