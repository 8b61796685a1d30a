//! Gives a game its commands: `arguments` reads them, and `roles` runs the server and the player.
//! `signals` and `stderr` keep the process's surroundings from killing or stalling it.

mod arguments;
mod roles;
mod signals;
mod stderr;

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::{Child, ExitCode, Stdio};
use std::time::{Duration, Instant, SystemTime};

use arguments::{Address, Arguments, Command, Dev, Join, Player, Serve};
use clap::Parser;
use hecaton::{App, Result};
use roles::Launch;
pub use signals::stop_on_signal;
pub use stderr::StderrLog;

use crate::{Client, Credentials, Fingerprint, Ticket, Trust};

/// Runs `game` as its command line says: `dev`, `serve`, `host`, `join`, `token` or `replay`. It is
/// the whole of a `main`.
///
/// `game` is called once for each role. It may insert a [`ServerConfig`](crate::ServerConfig) or a
/// [`ClientConfig`](crate::ClientConfig) as a resource, for settings of its own. A server makes its
/// certificate and token key on first use. Ctrl-C, SIGTERM and SIGHUP tell the other side, and
/// exit 0.
pub fn launch(game: impl Fn(&mut App) + Sync) -> ExitCode {
    let arguments = Arguments::parse();
    let log = match StderrLog::start() {
        // It gets the last lines out, after a panic too.
        Ok(log) => scopeguard::guard(log, |log| _ = log.drain()),
        Err(error) => return fail(std::io::stderr(), &error),
    };
    log.guard_panics();
    let writer = log.clone();
    // The game may have set up its own log.
    let _ = tracing_subscriber::fmt().with_writer(move || writer.clone()).try_init();
    run(&game, arguments).map_or_else(|error| fail(log.clone(), &error), |()| ExitCode::SUCCESS)
}

fn fail(mut log: impl Write, error: &dyn std::fmt::Display) -> ExitCode {
    let _ = writeln!(log, "error: {error}");
    ExitCode::FAILURE
}

fn run(game: &(dyn Fn(&mut App) + Sync), arguments: Arguments) -> Result {
    if arguments.tracy {
        hecaton::profiling::start_tracy()?;
    }
    let program = std::env::current_exe()?;
    let named = || format!("{}-data", program.file_stem().unwrap_or_default().display()).into();
    let data = arguments.data.unwrap_or_else(named);
    let deadline = arguments.seconds.map(|seconds| Instant::now() + seconds);
    let launch = Launch { game, data, deadline, stop: Default::default() };
    stop_on_signal(&launch.stop)?;
    match arguments.command.unwrap_or_else(|| Command::Dev(Dev::parse_from([""]))) {
        Command::Dev(Dev { clients, link, player }) => {
            let listen = Address { host: String::new(), socket: (Ipv4Addr::LOCALHOST, 0).into() };
            let serve = Serve { listen, open: false, certificate: None, key: None, link };
            host(&launch, &serve, &player, clients)
        }
        Command::Serve(serve) => launch.listen(&serve)?.0.play(),
        Command::Host { serve, player } => host(&launch, &serve, &player, 1),
        Command::Join(Join { address, fingerprint, token, player }) => {
            let is_pinned = launch.data.join("fingerprint.txt").exists();
            let own = is_pinned.then(|| Fingerprint::load(&launch.data)).transpose()?;
            let pinned = fingerprint.or(own);
            let trust = pinned.map_or_else(|| Trust::public(&address.host), Into::into);
            // Another server could use a token of ours to log in here.
            let is_own = own.is_some() && pinned == own && launch.data.join("token.key").exists();
            let named = (!is_own).then(|| (&player.name).into());
            play(&launch, address.socket, trust, token.map(Into::into).or(named), &player)
        }
        Command::Token { name, minutes } => {
            let expires = SystemTime::now() + Duration::from_mins(minutes.into());
            let token = launch.token_key()?.issue(&Ticket::new(&name).expiring_at(expires))?;
            Ok(writeln!(std::io::stdout(), "{token}")?)
        }
        Command::Replay { file } => launch.play(|client| client.play_back(&file)),
    }
}

fn play(
    launch: &Launch,
    address: SocketAddr,
    trust: Trust,
    given: Option<Credentials>,
    player: &Player,
) -> Result {
    let credentials = match given {
        Some(given) => given,
        None => launch.token_key()?.issue(&Ticket::new(&player.name))?.into(),
    };
    launch.play(|client: &mut Client| {
        client.config.explain_rollbacks |= player.explain_rollbacks;
        client.connect(address, trust, credentials)?;
        player.record.iter().try_for_each(|file| client.record(file))
    })
}

/// Runs a server and so many `players`: the first here, and each other in a process of its own.
fn host(launch: &Launch, serve: &Serve, player: &Player, players: u8) -> Result {
    let (server, address, trust) = launch.listen(serve)?;
    // The other players go when this one does.
    let end = |mut other: Child| _ = other.kill().and_then(|()| other.wait());
    let mut others = scopeguard::guard(Vec::new(), |others| others.into_iter().for_each(end));
    for number in 2..=players {
        let mut other = std::process::Command::new(std::env::current_exe()?);
        other.args(["join", &address.to_string(), &format!("--name={}-{number}", player.name)]);
        other.args(player.explain_rollbacks.then_some("--explain-rollbacks"));
        let started = other.arg("--data").arg(&launch.data).stdin(Stdio::null()).spawn();
        others.push(started.map_err(|cause| format!("cannot start player {number}: {cause}"))?);
    }
    launch.beside(server, || play(launch, address, trust.into(), None, player))
}
