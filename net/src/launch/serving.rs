//! Runs a launch's server, alone or beside its players.

use std::fmt;
use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::{Child, Stdio};
use std::sync::mpsc;

use hecaton::prelude::*;

use super::Launch;
use super::flags::{Player, Serve};
use crate::{Fingerprint, Joined, Left, NetApp, Server, ServerConfig, TokenKey};

/// What a server calls once, when players can connect.
pub type Ready<'a> = Box<dyn FnOnce(Listening) -> Result + 'a>;

pub(super) type Backend = fn(&Launch, &Serve, Ready) -> Result;

/// Where a server that has started can be reached. It prints as the lines that `serve` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listening {
    /// Where it listens, or its first zone does.
    pub address: SocketAddr,
    /// That of its certificate.
    pub fingerprint: Fingerprint,
    /// Lines about whatever else listens.
    pub others: Vec<String>,
}

impl Listening {
    /// With no others.
    pub fn new(address: SocketAddr, fingerprint: Fingerprint) -> Self {
        Self { address, fingerprint, others: Vec::new() }
    }

    /// The address for a client on this machine.
    pub fn local_address(&self) -> SocketAddr {
        match self.address {
            one if !one.ip().is_unspecified() => one,
            SocketAddr::V4(all) => (Ipv4Addr::LOCALHOST, all.port()).into(),
            SocketAddr::V6(all) => (Ipv6Addr::LOCALHOST, all.port()).into(),
        }
    }
}

impl fmt::Display for Listening {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "listening on {}", self.address)?;
        self.others.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        writeln!(f, "fingerprint {}", self.fingerprint)
    }
}

impl Launch<'_> {
    /// Replaces what runs the server of every command. `backend` returns once the
    /// [`stop`](Self::stop) is due and all is saved.
    pub fn set_backend(&mut self, backend: fn(&Launch, &Serve, Ready) -> Result) {
        self.backend = backend;
    }

    /// The command `serve`. It runs the server on this thread, until it is stopped.
    pub fn serve(&self, flags: &Serve) -> Result {
        self.stop.on_signal()?;
        (self.backend)(self, flags, Box::new(|listening| self.announce(&listening)))
    }

    /// Runs the server on a thread of its own, and `player` on this one once that listens. When either
    /// ends, in any way, the other is stopped.
    pub fn beside<T>(
        &self,
        flags: &Serve,
        player: impl FnOnce(Listening) -> Result<T>,
    ) -> Result<T> {
        self.stop.on_signal()?;
        let (tell, told) = mpsc::channel();
        let serve = move || {
            hecaton::profiling::name_thread();
            let ready = Box::new(move |listening| Ok(tell.send(listening)?));
            self.stop.after_role(|| (self.backend)(self, flags, ready))
        };
        std::thread::scope(|scope| {
            let server = std::thread::Builder::new().name("server".into());
            let server = server.spawn_scoped(scope, serve)?;
            let played = self.stop.after_role(|| player(told.recv()?));
            server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(played)
        })
    }

    fn announce(&self, listening: &Listening) -> Result {
        self.stop.after(self.seconds);
        Ok(std::io::stdout().write_all(listening.to_string().as_bytes())?)
    }

    /// Runs a server and so many `players`: the first here, and each other in a process of its own.
    pub(super) fn host(&self, flags: &Serve, player: &Player, players: u8) -> Result {
        self.beside(flags, |listening| {
            self.announce(&listening)?;
            let address = listening.local_address().to_string();
            // The other players go when this one does.
            let end = |mut other: Child| _ = other.kill().and_then(|()| other.wait());
            let mut others = scopeguard::guard(Vec::new(), |all| all.into_iter().for_each(end));
            for number in 2..=players {
                let mut other = std::process::Command::new(std::env::current_exe()?);
                other.args(["join", &address, &format!("--name={}-{number}", player.name)]);
                other.args(player.explain_rollbacks.then_some("--explain-rollbacks"));
                let started = other.args(&self.inherited).stdin(Stdio::null()).spawn();
                others.push(started.map_err(|why| format!("cannot start player {number}: {why}"))?);
            }
            let trust = listening.fingerprint.into();
            self.play(
                self.new_player(self.own_destination(&address, trust, &player.name)?, player)?,
            )
        })
    }
}

/// The server of a game that is not hosted: one app.
pub(super) fn serve_alone(launch: &Launch, flags: &Serve, ready: Ready) -> Result {
    let (identity, key) = (flags.identity(&launch.data)?, TokenKey::load_or_create(&launch.data)?);
    let fingerprint = identity.fingerprint();
    let mut app = launch.new_app(&Threads::builder().build()?)?;
    let config = app.resources().remove().unwrap_or_else(ServerConfig::in_memory);
    let key = config.tokens.as_ref().map_or(key, |own| own.with_folder(&launch.data));
    let (open, tokens, conditions) = (flags.open, (!flags.open).then_some(key), flags.link.into());
    let socket =
        ServerConfig::listen(flags.listen.unwrap_or(Serve::USUAL_ADDRESS), identity).socket;
    app.name_frames("server")
        .add_server(ServerConfig { socket, tokens, open, conditions, ..config })?
        .add_systems(Stage::Receive, log_connections);
    let address = app.resource::<Server>().address().ok_or("the server has no socket")?;
    ready(Listening::new(address, fingerprint))?;
    app.play()
}

fn log_connections(mut joined: EventReader<Joined>, mut left: EventReader<Left>) {
    for Joined { name, .. } in joined.read() {
        tracing::info!(name, "a player has joined");
    }
    for Left { name, reason, .. } in left.read() {
        tracing::info!(name, reason = reason.to_string(), "a player has left");
    }
}
