//! The command line that `launch` gives a game.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, value_parser};

use crate::{Conditions, Fingerprint, Token};

const MAX_SECONDS: f64 = 1e9;

/// A multiplayer game. With no command it runs `dev`.
#[derive(Parser)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// Holds the server's identity, token key and saves [default: GAME-data]
    #[arg(long, global = true, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// How long to run [default: until stopped]
    #[arg(long, global = true, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// Opens a port for the Tracy profiler, through which any user of this machine can read the game's memory
    #[arg(long, global = true)]
    pub tracy: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Runs a server and some players on this machine
    Dev(Dev),
    /// Runs a server
    Serve(Serve),
    /// Runs a server, and plays on it
    Host {
        #[command(flatten)]
        serve: Serve,
        #[command(flatten)]
        player: Player,
    },
    /// Plays on a server
    Join(Join),
    /// Prints a token that lets one player join once
    Token {
        /// The player's name
        name: String,
        /// How long it is good for
        #[arg(long, default_value_t = 60, value_parser = value_parser!(u32).range(1..=525_600))]
        minutes: u32,
    },
    /// Plays back what --record wrote
    Replay {
        /// The recording
        file: PathBuf,
    },
}

#[derive(Parser)]
pub struct Dev {
    /// The number of players, each in a process of its own
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(1..=64))]
    pub clients: u8,
    #[command(flatten)]
    pub link: Link,
    #[command(flatten)]
    pub player: Player,
}

#[derive(Args)]
pub struct Serve {
    /// Where to listen. Port 0 picks a free one, and 0.0.0.0 lets other machines in
    #[arg(long, default_value = "127.0.0.1:4433", value_name = "ADDR", value_parser = address)]
    pub listen: Address,
    /// Lets anyone join under any name, with no token
    #[arg(long)]
    pub open: bool,
    /// A PEM certificate chain from an authority, to use in place of the server's own
    #[arg(long, value_name = "FILE", requires = "key")]
    pub certificate: Option<PathBuf>,
    /// Its PEM key
    #[arg(long, value_name = "FILE", requires = "certificate")]
    pub key: Option<PathBuf>,
    #[command(flatten)]
    pub link: Link,
}

#[derive(Args)]
pub struct Join {
    /// The server, such as 127.0.0.1:4433
    #[arg(value_name = "ADDR", value_parser = address)]
    pub address: Address,
    /// The fingerprint that the server printed [default: the one in the data folder, or else any
    /// certificate for that host from a public authority]
    #[arg(long, value_name = "HEX")]
    pub fingerprint: Option<Fingerprint>,
    /// What the server's `token` command printed [default: one made with the key in the data folder]
    #[arg(long, conflicts_with = "name")]
    pub token: Option<Token>,
    #[command(flatten)]
    pub player: Player,
}

#[derive(Args, Clone)]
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

#[derive(Args, Clone, Copy)]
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

#[derive(Clone)]
pub struct Address {
    pub host: String,
    pub socket: SocketAddr,
}

fn address(text: &str) -> Result<Address, String> {
    let found =
        text.to_socket_addrs().map_err(|cause| format!("{cause}: write it as HOST:PORT"))?;
    let socket = found.min_by_key(SocketAddr::is_ipv6).ok_or("that host has no address")?;
    let host = text.rsplit_once(':').map_or(text, |(host, _)| host).trim_matches(['[', ']']);
    Ok(Address { host: host.to_owned(), socket })
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| 0.0 < seconds && seconds <= MAX_SECONDS);
    seconds.map(Duration::from_secs_f64).ok_or("use a number of seconds above 0")
}
