//! Builds a launched game's server and client, and stops them together.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use hecaton::Exit;
use hecaton::prelude::*;

use super::arguments::Serve;
use crate::{
    Cause, Client, DataFolder, Error, Fingerprint, Identity, Joined, Left, NetApp, Server,
    ServerConfig, Status, TokenKey,
};

pub struct Launch<'a> {
    pub game: &'a (dyn Fn(&mut App) + Sync),
    pub data: PathBuf,
    pub deadline: Option<Instant>,
    pub stop: Arc<AtomicBool>,
}

impl Launch<'_> {
    fn new_app(&self) -> Result<App> {
        let mut app = App::with_threads(&Threads::builder().build()?);
        let (stop, deadline) = (self.stop.clone(), self.deadline);
        let exit = move |mut commands: Commands| {
            if stop.load(Relaxed) || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                commands.insert_resource(Exit);
            }
        };
        app.insert_resource(DataFolder(self.data.clone()))
            .add_systems(Stage::Receive, exit.named("exit if asked"));
        (self.game)(&mut app);
        Ok(app)
    }

    /// The game's own, or else the data folder's.
    pub fn token_key(&self) -> Result<TokenKey> {
        let own = self.new_app()?.resources().remove().and_then(|it: ServerConfig| it.tokens);
        Ok(own.map_or_else(|| TokenKey::load(&self.data), Ok)?)
    }

    /// Starts a server, and returns it with what a client on this machine needs to reach it.
    pub fn listen(&self, serve: &Serve) -> Result<(App, SocketAddr, Fingerprint)> {
        let identity = match serve.certificate.as_ref().zip(serve.key.as_ref()) {
            Some((certificate, key)) => Identity::from_pem(certificate, key)?,
            None => Identity::load_or_create(&self.data)?,
        };
        let (fingerprint, key) = (identity.fingerprint(), TokenKey::load_or_create(&self.data)?);
        let mut app = self.new_app()?;
        let config = app.resources().remove().unwrap_or_else(ServerConfig::in_memory);
        let key = config.tokens.as_ref().map_or(key, |own| own.with_folder(&self.data));
        let (open, tokens, conditions) =
            (serve.open, (!serve.open).then_some(key), serve.link.into());
        let socket = ServerConfig::listen(serve.listen.socket, identity).socket;
        app.add_server(ServerConfig { socket, tokens, open, conditions, ..config })?
            .add_systems(Stage::Receive, log_connections);
        let mut address = app.resource::<Server>().address().ok_or("the server has no socket")?;
        writeln!(std::io::stdout(), "listening on {address}\nfingerprint {fingerprint}")?;
        match address.ip().is_unspecified() {
            true if address.is_ipv4() => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            true => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            false => {}
        }
        Ok((app, address, fingerprint))
    }

    /// Runs a server on a thread of its own, for as long as `player` plays.
    pub fn beside(&self, mut server: App, player: impl FnOnce() -> Result) -> Result {
        server.name_frames("server");
        // Stops the other role when one ends, in any way.
        let stopper = || scopeguard::guard(&*self.stop, |stop| stop.store(true, Relaxed));
        std::thread::scope(|scope| {
            let on_exit = stopper();
            let serve = move || {
                let _on_exit = on_exit;
                server.play()
            };
            let server =
                std::thread::Builder::new().name("server".into()).spawn_scoped(scope, serve)?;
            let played = {
                let _on_exit = stopper();
                player()
            };
            server.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(played)
        })
    }

    /// Runs a client until it is closed or its connection ends.
    pub fn play(&self, connect: impl FnOnce(&mut Client) -> Result<(), Error>) -> Result {
        let mut app = self.new_app()?;
        let config = app.resources().remove().unwrap_or_default();
        app.add_client(config)?.add_systems(Stage::Frame, exit_when_disconnected);
        connect(app.resource_mut())?;
        app.play()?;
        let client = app.resource_mut::<Client>();
        client.finish_recording()?;
        let Status::Disconnected(reason) = client.status() else { return Ok(()) };
        if reason.cause() != Cause::Closed {
            return Err(reason.clone().into());
        }
        tracing::info!(reason = reason.to_string(), "disconnected");
        Ok(())
    }
}

fn log_connections(mut joined: EventReader<Joined>, mut left: EventReader<Left>) {
    for Joined { name, .. } in joined.read() {
        tracing::info!(name, "a player has joined");
    }
    for Left { name, reason, .. } in left.read() {
        tracing::info!(name, reason = reason.to_string(), "a player has left");
    }
}

fn exit_when_disconnected(client: Res<Client>, mut commands: Commands) {
    if matches!(client.status(), Status::Disconnected(_)) {
        commands.insert_resource(Exit);
    }
}
