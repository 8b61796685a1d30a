//! Builds a launched game's server and client, and stops them together.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hecaton::Exit;
use hecaton::prelude::*;

use super::stop_on_signal;
use crate::{
    Cause, Client, Conditions, DataFolder, Error, Identity, Joined, Left, NetApp, Server,
    ServerConfig, Status, TokenKey,
};

pub struct Launch<'a> {
    game: &'a (dyn Fn(&mut App) + Sync),
    pub data: PathBuf,
    deadline: Option<Instant>,
    stop: Arc<AtomicBool>,
}

impl<'a> Launch<'a> {
    pub fn new(
        game: &'a (dyn Fn(&mut App) + Sync),
        data: PathBuf,
        seconds: Option<Duration>,
    ) -> Result<Self> {
        let stop = Arc::new(AtomicBool::new(false));
        stop_on_signal(&stop)?;
        Ok(Self { game, data, deadline: seconds.map(|seconds| Instant::now() + seconds), stop })
    }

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

    /// With no `tokens`, it is open to anyone.
    pub fn serve(
        &self,
        (address, identity): (SocketAddr, Identity),
        tokens: Option<TokenKey>,
        conditions: Conditions,
    ) -> Result<(App, SocketAddr)> {
        let mut app = self.new_app()?;
        let config = app.resources().remove().unwrap_or_else(ServerConfig::in_memory);
        let own = config.tokens.as_ref().map(|key| key.with_folder(&self.data));
        let (open, tokens) = (tokens.is_none(), tokens.map(|made| own.unwrap_or(made)));
        let socket = ServerConfig::listen(address, identity).socket;
        app.add_server(ServerConfig { socket, tokens, open, conditions, ..config })?
            .add_systems(Stage::Receive, log_connections);
        let address = app.resource::<Server>().address().ok_or("the server has no socket")?;
        Ok((app, address))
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
        connect(
            app.add_client(config)?
                .add_systems(Stage::Frame, exit_when_disconnected)
                .resource_mut(),
        )?;
        app.play()?;
        let client = app.resource_mut::<Client>();
        client.finish_recording()?;
        match client.status() {
            Status::Disconnected(reason) if reason.cause() != Cause::Closed => {
                return Err(reason.clone().into());
            }
            Status::Disconnected(reason) => {
                tracing::info!(reason = reason.to_string(), "disconnected")
            }
            _ => {}
        }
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
