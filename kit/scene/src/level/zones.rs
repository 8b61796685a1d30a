//! A level for each zone. A server takes its own, and a client changes to that of its server.
//!
//! A server loads only the level that it plays. A client loads them all, as it must know their hashes
//! to tell which one a server has.

use std::collections::BTreeMap;

use hecaton::prelude::*;
use hecaton_net::{Client, Content, NetApp, Zone};

use super::follow::{FollowLevel, Following};
use super::net::{NO_LEVEL_HASH, announce};
use super::{Level, LevelEntities};
use crate::error::Result;
use crate::watch::Version;

/// The resource of a game in which some zone has a level of its own.
#[derive(Default)]
pub(super) struct ZoneLevels {
    /// Whether the app is such a zone.
    pub has_own: bool,
    /// What a client can change to, by zone. `None` stands for all the other zones.
    choices: BTreeMap<Option<String>, Choice>,
}

struct Choice {
    level: Option<Level>,
    /// The last version of its file that was seen.
    version: Version,
    /// What the client has been offered it as, unless it is new.
    offer: Option<Content>,
}

impl ZoneLevels {
    pub fn insert(&mut self, zone: Option<String>, level: Option<Level>) {
        let version = level.as_ref().map(Level::version).unwrap_or_default();
        self.choices.insert(zone, Choice { level, version, offer: None });
    }
}

/// Calls `load` only in an app that needs the level.
pub(crate) fn add_for_zone(
    app: &mut App,
    zone: &str,
    load: impl FnOnce(&mut App) -> Result<Level> + Send + 'static,
) {
    // Every zone has the level's systems and replicated types, so all have the same protocol.
    app.add_plugin(super::plugin).add_plugin(plugin);
    if app.resources().get::<Zone>().is_some_and(|own| own.name() == zone) {
        app.resource_mut::<ZoneLevels>().has_own = true;
        app.resource_mut::<Following>().load_error = None;
        let level = load(app);
        return super::insert(app, level);
    }
    let zone = zone.to_owned();
    app.on_client(move |app| match load(app) {
        Ok(level) => app.resource_mut::<ZoneLevels>().insert(Some(zone), Some(level)),
        Err(error) => app.resource_mut::<Following>().load_error = Some(error),
    });
}

fn plugin(app: &mut App) {
    let (mut zones, default) = (ZoneLevels::default(), app.resources().get::<Level>().cloned());
    zones.insert(None, default.clone());
    announce(app.insert_resource(zones), default.as_ref());
    app.on_client(|app| {
        app.add_systems(Stage::Receive, (offer_levels, change_level).before(FollowLevel));
    });
}

/// A level that is edited while the client is elsewhere is offered anew.
fn offer_levels(
    threads: Res<Threads>,
    mut zones: ResMut<ZoneLevels>,
    client: Option<ResMut<Client>>,
) {
    let Some(mut client) = client else { return };
    for (zone, Choice { level, version, offer }) in &mut zones.choices {
        let edited = level.as_ref().and_then(|it| it.poll_file(version, threads.background()));
        if let Some(Ok(edited)) = edited {
            (*level, *offer) = (Some(edited), None);
        }
        if offer.is_none() {
            // Offers are told apart by name, which two levels may share.
            let name =
                zone.as_ref().map_or("the level".into(), |it| format!("the level of {it:?}"));
            let hash = level.as_ref().map_or(NO_LEVEL_HASH, Level::hash);
            client.offer_content(offer.insert(Content::new(&name, hash)));
        }
    }
}

fn change_level(zones: Res<ZoneLevels>, client: Option<Res<Client>>, mut commands: Commands) {
    let Some(wanted) = client.as_ref().and_then(|client| client.wanted_content()) else { return };
    let Some(choice) = zones.choices.values().find(|it| it.offer.as_ref() == Some(wanted)) else {
        return;
    };
    let level = choice.level.clone();
    commands.queue(move |_, resources| {
        resources.get_or_insert_with(LevelEntities::default).is_changing_zone = true;
        match level {
            Some(level) => drop(resources.insert(level)),
            None => drop(resources.remove::<Level>()),
        }
    });
}
