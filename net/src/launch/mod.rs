//! Gives a game its commands: `arguments` reads them, and `roles` runs the server and the player.
//! `signals` and `stderr` keep the process's surroundings from killing or stalling it.

mod arguments;
mod roles;
mod signals;
mod stderr;

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::{Child, ExitCode, Stdio};
use std::time::{Duration, SystemTime};

use arguments::{Arguments, Command, Dev, Join, Player, Serve};
use clap::Parser;
use hecaton::{App, Result};
use roles::Launch;
pub use signals::stop_on_signal;
pub use stderr::StderrLog;

use crate::{Client, Credentials, Fingerprint, Identity, Ticket, TokenKey, Trust};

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
    let launch = Launch::new(game, arguments.data.unwrap_or_else(named), arguments.seconds)?;
    match arguments.command.unwrap_or_else(|| Command::Dev(Dev::parse_from([""]))) {
        Command::Dev(dev) => develop(&launch, &dev),
        Command::Serve(serve) => listen(&launch, &serve)?.0.play(),
        Command::Host { serve, player } => {
            let (server, address, trust) = listen(&launch, &serve)?;
            launch.beside(server, || play(&launch, address, trust.into(), None, &player))
        }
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

/// Starts a server, and returns it with what a client on this machine needs to reach it.
fn listen(launch: &Launch, serve: &Serve) -> Result<(App, SocketAddr, Fingerprint)> {
    let identity = match serve.certificate.as_ref().zip(serve.key.as_ref()) {
        Some((certificate, key)) => Identity::from_pem(certificate, key)?,
        None => Identity::load_or_create(&launch.data)?,
    };
    let (fingerprint, key) = (identity.fingerprint(), TokenKey::load_or_create(&launch.data)?);
    let socket = (serve.listen.socket, identity);
    let (server, mut address) =
        launch.serve(socket, (!serve.open).then_some(key), serve.link.into())?;
    writeln!(std::io::stdout(), "listening on {address}\nfingerprint {fingerprint}")?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    Ok((server, address, fingerprint))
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

fn develop(launch: &Launch, dev: &Dev) -> Result {
    let listen_on =
        arguments::Address { host: String::new(), socket: (Ipv4Addr::LOCALHOST, 0).into() };
    let serve =
        Serve { listen: listen_on, open: false, certificate: None, key: None, link: dev.link };
    let (server, address, trust) = listen(launch, &serve)?;
    // The other players go when this one does.
    let end = |mut other: Child| _ = other.kill().and_then(|()| other.wait());
    let mut others = scopeguard::guard(Vec::new(), |others| others.into_iter().for_each(end));
    for number in 2..=dev.clients {
        let mut other = std::process::Command::new(std::env::current_exe()?);
        other.args(["join", &address.to_string(), &format!("--name={}-{number}", dev.player.name)]);
        other.args(dev.player.explain_rollbacks.then_some("--explain-rollbacks"));
        let started = other.arg("--data").arg(&launch.data).stdin(Stdio::null()).spawn();
        others.push(started.map_err(|cause| format!("cannot start player {number}: {cause}"))?);
    }
    launch.beside(server, || play(launch, address, trust.into(), None, &dev.player))
}
