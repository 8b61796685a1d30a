//! Runs a launch's client.

use std::net::IpAddr;
use std::path::Path;

use hecaton::prelude::*;

use super::Launch;
use super::flags::{Access, Player};
use crate::client::HasMenu;
use crate::{
    Cause, Client, Credentials, Destination, Fingerprint, Invitation, NetApp, Status, Ticket, Trust,
};

impl Launch<'_> {
    /// How the player `name` reaches the server at `address`, which is HOST:PORT. What `access` leaves
    /// out comes from the data folder.
    pub fn destination(&self, address: &str, access: &Access, name: &str) -> Result<Destination> {
        let host = address.rsplit_once(':').map_or(address, |it| it.0).trim_matches(['[', ']']);
        let file = self.data.join("fingerprint.txt");
        let own = file.exists().then(|| Fingerprint::load(&self.data)).transpose()?;
        let pinned = access.fingerprint.or(own);
        if pinned.is_none() && host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
            let fix = "give the server's --data, or its --fingerprint";
            return Err(format!("there is no {file:?} to check its certificate by: {fix}").into());
        }
        let trust = pinned.map_or_else(|| Trust::public(host), Into::into);
        // Another server could use a token of ours to log in here.
        let is_own = own.is_some() && pinned == own && self.data.join("token.key").exists();
        let credentials: Credentials = match &access.token {
            Some(token) => token.clone().into(),
            None if is_own => return self.own_destination(address, trust, name),
            None => name.into(),
        };
        Ok(Invitation::new(address, trust, credentials).into())
    }

    /// The same for a server whose key this process has, so it can issue its own tokens.
    pub(super) fn own_destination(
        &self,
        address: &str,
        trust: Trust,
        name: &str,
    ) -> Result<Destination> {
        let key = self.token_key()?;
        let (address, name, claims) =
            (address.to_owned(), name.to_owned(), self.own_claims.clone());
        Ok(Destination::asking(move || {
            let token = key.issue(&Ticket::new(&name).with_claims(&claims))?;
            Ok(Invitation::new(&address, trust.clone(), token))
        }))
    }

    /// A client of the game on these threads, which has not connected.
    pub fn new_client(&self, threads: &Threads) -> Result<App> {
        let mut app = self.new_app(threads)?;
        let config = app.resources().remove().unwrap_or_default();
        app.add_client(config)?;
        Ok(app)
    }

    /// A client that has begun to join `destination`. In `dev` and `host`, one with a [menu](NetApp::menu)
    /// leaves that to the menu.
    pub fn new_player(&self, destination: Destination, flags: &Player) -> Result<App> {
        let mut app = self.new_client(&Threads::builder().build()?)?;
        // Whoever names no server may want to try the menu. A recording starts with its connection.
        let is_local = matches!(&*self.command, "dev" | "host") && flags.record.is_none();
        let starts_in_menu = is_local && app.resources().get::<HasMenu>().is_some();
        let client = app.resource_mut::<Client>();
        client.config.explain_rollbacks |= flags.explain_rollbacks;
        client.set_destination(destination);
        if !starts_in_menu {
            client.join();
        }
        flags.record.iter().try_for_each(|file| client.record(file))?;
        Ok(app)
    }

    /// Runs a client until it is closed or stopped. With no menu it also ends with its session, and
    /// fails unless that ended in good order.
    pub fn play(&self, mut app: App) -> Result {
        let has_menu = app.resources().get::<HasMenu>().is_some();
        if !has_menu {
            app.add_systems(Stage::Frame, exit_when_disconnected);
        }
        app.play()?;
        let client = app.resource_mut::<Client>();
        client.finish_recording()?;
        let Status::Disconnected(reason) = client.status() else { return Ok(()) };
        if !has_menu && reason.cause() != Cause::Closed {
            return Err(reason.clone().into());
        }
        tracing::info!(reason = reason.to_string(), "disconnected");
        Ok(())
    }

    /// The command `join`.
    pub fn join(&self, destination: Destination, flags: &Player) -> Result {
        self.play_alone(self.new_player(destination, flags)?)
    }

    pub(super) fn open_menu(&self) -> Result {
        let mut app = self.new_client(&Threads::builder().build()?)?;
        app.resources().get::<HasMenu>().ok_or("this game has no menu: use `join`")?;
        self.play_alone(app)
    }

    pub(super) fn replay(&self, file: &Path) -> Result {
        let mut app = self.new_client(&Threads::builder().build()?)?;
        app.resources().remove::<HasMenu>();
        app.resource_mut::<Client>().play_back(file)?;
        self.play_alone(app)
    }

    fn play_alone(&self, app: App) -> Result {
        self.stop.on_signal()?;
        self.stop.after(self.seconds);
        self.play(app)
    }
}

fn exit_when_disconnected(client: Res<Client>, mut commands: Commands) {
    if matches!(client.status(), Status::Disconnected(_)) {
        commands.insert_resource(Exit);
    }
}
