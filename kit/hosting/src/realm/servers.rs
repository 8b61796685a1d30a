//! Builds the app of a zone or of an instance.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hecaton::Hitches;
use hecaton::prelude::*;
use hecaton::profiling::Recorder;
use hecaton_net::launch::{Launch, Serve};
use hecaton_net::{Identity, Logins, NetApp, Port, Server, ServerConfig, TokenKey, Zone};
use parking_lot::Mutex;

use super::Realm;
use super::plan::{Planned, plan};
use crate::instances::Handle;
use crate::launcher::{GameSettings, resource};
use crate::overload::takes_room;
use crate::settings::{HostSettings, ZoneSettings};
use crate::{Door, Host, doze_when_empty, process, shed_load};

const DOZE_AFTER: Duration = Duration::from_secs(60);

/// Every zone of the world, if these settings can be served and the game takes them. It opens nothing.
pub fn check(launch: &Launch, settings: &HostSettings) -> Result<Vec<Planned>> {
    let (zones, threads) = (plan(settings, &launch.data)?, Threads::new(1)?);
    let has_certificate = settings.certificate.is_some();
    settings.login.iter().try_for_each(|login| login.check_certificate(has_certificate))?;
    for zone in zones.iter().filter(|zone| zone.is_hosted) {
        with_game(
            launch,
            App::with_threads(&threads),
            Zone::new(&zone.settings.name),
            &zone.settings,
        )?;
    }
    Ok(zones)
}

fn with_game(launch: &Launch, mut app: App, zone: Zone, own: &ZoneSettings) -> Result<App> {
    (resource::<GameSettings>(launch)?.insert)(launch, own, app.insert_resource(zone))?;
    // It comes before the game's own checks, which may let anyone in.
    launch.add_game(app.screen_logins(guard_door))?;
    Ok(app)
}

/// All that it takes to build one.
pub struct Builder<'a> {
    pub launch: &'a Launch<'a>,
    pub flags: &'a Serve,
    pub realm: Arc<Realm>,
    pub host: Host,
    pub identity: Identity,
    pub key: TokenKey,
    /// Each zone's, by its name. It outlasts the zone's restarts, so its instances play on.
    pub ports: Mutex<BTreeMap<String, Port>>,
    /// They share one, as each would take 1 MB for every thread.
    pub instances_recorder: Recorder,
}

impl Builder<'_> {
    /// A zone that has run its first frame, and where it listens.
    pub fn zone(&self, zone: &Planned) -> Result<(App, SocketAddr)> {
        process::check_spare_files()?;
        let (name, settings) = (&zone.settings.name, &self.realm.settings);
        let threads =
            Threads::builder().pool("jobs", zone.threads).pool("background", 1).build()?;
        let mut app =
            with_game(self.launch, App::with_threads(&threads), Zone::new(name), &zone.settings)?;
        let config = self.config(&mut app);
        let known = self.ports.lock().get(name).cloned();
        let port = known.map_or_else(|| self.open_port(zone, &config, &app), Ok)?;
        let hitches = settings.hitches.clone().unwrap_or_else(|| self.launch.data.join("hitches"));
        let step = app.resource::<Clock>().step();
        app.resources().get_or_insert_with(|| Hitches::new(hitches.join(name), step));
        self.add_server(
            app.name_frames("server").add_plugin(doze_when_empty(DOZE_AFTER)),
            config,
            &port,
        )?;
        self.host.watch(name, &mut app);
        process::check_spare_files()?;
        // What fails in every first frame is a mistake in the game, which no restart mends.
        app.tick()?;
        let address = app.resource::<Server>().address().ok_or("the server has no socket")?;
        self.realm.addresses.lock().insert(name.clone(), zone.address_at(address));
        Ok((app, address))
    }

    /// An instance that has run its first frame.
    pub fn instance(&self, handle: &Arc<Handle>, threads: &Threads) -> Result<App> {
        let home = handle.zone.home();
        let own = self.realm.settings.zones.iter().find(|zone| zone.name == home);
        let (own, port) = own.zip(self.ports.lock().get(home).cloned()).ok_or("it has no home")?;
        let mut app = App::with_threads(threads);
        app.set_recorder(&self.instances_recorder);
        let mut app = with_game(self.launch, app, handle.zone.clone(), own)?;
        let config = self.config(&mut app);
        self.add_server(app.insert_resource(handle.clone()), config, &port)?;
        self.host.figures().series.install(home, &mut app);
        app.tick()?;
        Ok(app)
    }

    /// The game's own, with what the command line decides.
    fn config(&self, app: &mut App) -> ServerConfig {
        let mut config = app.resources().remove().unwrap_or_else(ServerConfig::in_memory);
        (config.open, config.conditions) = (self.flags.open, self.flags.link.into());
        config.tokens = (!self.flags.open).then(|| self.key.clone());
        config
    }

    fn open_port(&self, zone: &Planned, own: &ServerConfig, app: &App) -> Result<Port> {
        let mut config = ServerConfig::listen(zone.listen, self.identity.clone());
        (config.tokens, config.open) = (own.tokens.clone(), own.open);
        (config.conditions, config.max_connections) = (own.conditions, own.max_connections);
        config.socket_threads = self.realm.settings.socket_threads.get() as usize;
        let port = Port::open(&config, app.recorder())?;
        self.ports.lock().insert(zone.settings.name.clone(), port.clone());
        Ok(port)
    }

    fn add_server(&self, app: &mut App, config: ServerConfig, port: &Port) -> Result {
        let max_players = self.realm.settings.max_players.get() as usize;
        let door = app.resources().remove().unwrap_or(Door { max_players, ..Door::default() });
        app.insert_resource(self.realm.clone()).add_plugin(shed_load(door));
        app.add_server(config.on_port(port))?;
        Ok(())
    }
}

/// Turns away the tokens of other zones, and hides those who have no room.
fn guard_door(
    (realm, zone): (Res<Arc<Realm>>, Res<Zone>),
    (door, server): (Res<Door>, Res<Server>),
    mut logins: ResMut<Logins>,
) {
    for applicant in logins.waiting() {
        if let Err(reason) = realm.check_token(applicant.connection(), &zone) {
            applicant.refuse(reason);
        }
    }
    let mut room = door.room(&server);
    logins.waiting().filter(|it| !takes_room(it, &mut room)).for_each(|applicant| applicant.hold());
}
