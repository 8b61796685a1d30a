//! A level on a server and its clients: the same on both, with only what changes sent.

use std::time::Duration;

use ahash::AHashMap;
use hecaton::TypeEntry;
use hecaton::hecs::Satisfies;
use hecaton::math::quat;
use hecaton::prelude::*;
use hecaton_net::{
    Client, Confirmed, Content, FromClient, Joined, Left, NetApp, Predicted, Prespawned, Remote,
    Replicate, Replicated, Replication, Server, ToServer,
};

use super::bound::Bound;
use super::despawned::BeginTick;
use super::entities::Role;
use super::follow::{FollowLevel, Following};
use super::zones::ZoneLevels;
use super::{DespawnedNode, Level, LevelEntities, LevelId};

/// How long a client may have another level than the server, as when both are reloading it.
const GRACE: Duration = Duration::from_secs(10);

/// In a game with a level for each zone, having none is content too, so that a client can change to it.
pub(super) const NO_LEVEL_HASH: u64 = 0;

/// The name and hash of the level that a connected client has changed to.
#[derive(Clone, Default, PartialEq, Replicate)]
struct HasLevel(Option<(String, u64)>);

impl HasLevel {
    fn of(level: Option<&Level>) -> Self {
        Self(level.map(|level| (level.name().chars().take(64).collect(), level.hash())))
    }

    fn content(&self, has_zones: bool) -> Option<Content> {
        match &self.0 {
            Some((name, hash)) => Some(Content::new(&format!("the level {name:.64?}"), *hash)),
            None => has_zones.then(|| Content::new("no level", NO_LEVEL_HASH)),
        }
    }
}

pub(super) fn plugin(app: &mut App) {
    app.replicate_prespawned().replicate::<DespawnedNode>().once();
    app.message::<HasLevel>();
    app.on_server(|app| {
        app.resource_mut::<LevelEntities>().role = Role::Server;
        app.add_systems(Stage::Receive, check_clients);
    });
    app.on_client(|app| {
        app.resource_mut::<LevelEntities>().role = Role::Client;
        app.add_systems(Stage::Receive, (report_level, undo_quantising).after(Replication))
            .add_systems(Stage::Receive, (find_arrivals, leave_zone).before(FollowLevel))
            .add_systems(Stage::PreTick, find_arrivals.before(BeginTick));
    });
}

/// Makes `level` part of the protocol, for an app that has no role yet.
pub(super) fn announce(app: &mut App, level: Option<&Level>) {
    let content = HasLevel::of(level).content(app.resources().get::<ZoneLevels>().is_some());
    content.into_iter().for_each(|content| _ = app.insert_resource(content));
}

/// Sends an entity to every client, unless the game has chosen who sees it. A client has it in any
/// case, and would otherwise go on showing it as the file has it.
pub(super) fn replicate(entity: Entity, edit: &mut Edit) {
    if edit.get::<Replicated>(entity).is_none() {
        let _ = edit.insert(entity, (Replicated::EVERYWHERE,));
    }
}

/// Whether a client's entity has no parent, where the server's has one that is not sent.
pub(super) fn lacks_unsent_parent(entity: Entity, bound: &Bound, edit: &Edit) -> bool {
    let is_unsent = match edit.get::<Confirmed<Parent>>(entity) {
        Some(Confirmed(Parent(parent))) => *parent == Entity::DANGLING,
        None => !bound.replicated.iter().any(TypeEntry::is::<Parent>),
    };
    is_unsent && edit.get::<Remote>(entity).is_some() && edit.get::<Parent>(entity).is_none()
}

#[derive(Default)]
struct Clients {
    /// The hash of the server's level, and that level as content.
    own: (Option<u64>, Option<Content>),
    /// What each client has, and for how long that has been something else.
    theirs: AHashMap<Entity, (Option<Content>, Duration)>,
    /// Whether any of those may differ from the server's.
    is_unsettled: bool,
}

/// Keeps out the clients that have another level, also after a reload on either side.
fn check_clients(
    (time, level, mut server): (Res<Time>, Res<LevelEntities>, Option<ResMut<Server>>),
    (mut joined, mut left): (EventReader<Joined>, EventReader<Left>),
    (mut reports, zones): (EventReader<FromClient<HasLevel>>, Option<Res<ZoneLevels>>),
    mut clients: Local<Clients>,
) {
    let (Some(server), Clients { own, theirs, is_unsettled }) = (&mut server, &mut *clients) else {
        return;
    };
    let (hash, has_zones) = (level.level().map(Level::hash), zones.is_some());
    if own.0 != hash || has_zones && own.1.is_none() {
        (*own, *is_unsettled) = ((hash, HasLevel::of(level.level()).content(has_zones)), true);
        server.set_content(own.1.as_ref());
    }
    theirs.extend(joined.read().iter().map(|it| (it.client, (own.1.clone(), Duration::ZERO))));
    left.read().iter().for_each(|left| _ = theirs.remove(&left.client));
    for report in reports.read() {
        theirs.entry(report.client).and_modify(|known| known.0 = report.message.content(has_zones));
        *is_unsettled = true;
    }
    if std::mem::take(is_unsettled) {
        for (&client, (content, differed)) in theirs {
            let difference = Content::difference(own.1.as_ref(), content.as_ref());
            *differed = difference.as_ref().map_or(Duration::ZERO, |_| *differed + time.delta());
            *is_unsettled |= difference.is_some();
            if let Some(reason) = difference.filter(|_| *differed > GRACE) {
                server.disconnect(client, &reason);
            }
        }
    }
}

fn report_level(
    (level, client): (Res<LevelEntities>, Option<ResMut<Client>>),
    (mut reports, zones): (EventWriter<ToServer<HasLevel>>, Option<Res<ZoneLevels>>),
    mut reported: Local<Option<u64>>,
) {
    let hash = level.level().map(Level::hash);
    if let Some(mut client) = client.filter(|_| std::mem::replace(&mut *reported, hash) != hash) {
        let report = HasLevel::of(level.level());
        client.set_content(report.content(zones.is_some()).as_ref());
        reports.send(ToServer(report));
    }
}

/// Spawns the level anew when the client is sent on. The next zone may have the same one, and would not
/// correct the nodes that only the last one has changed.
fn leave_zone(
    (client, mut was_transferring): (Option<Res<Client>>, Local<bool>),
    (mut level, mut following): (ResMut<LevelEntities>, ResMut<Following>),
) {
    let is_transferring = client.is_some_and(|client| client.is_transferring());
    let has_begun = !std::mem::replace(&mut *was_transferring, is_transferring) && is_transferring;
    if has_begun && level.bound.is_some() {
        level.is_changing_zone = true;
        following.see(None);
    }
}

/// Lists what net has spawned because the client had no entity for the node, and despawns that again
/// if it leaves before the node wants it. A node whose key the server has removed was taken by a
/// character and has outlived its level, so it stops being a node here too.
fn find_arrivals(
    taken: Query<(Entity, &LevelId), (With<Remote>, Without<Prespawned>)>,
    arrivals: Query<(Entity, &Prespawned, Satisfies<&Remote>), Without<LevelId>>,
    level: ResMut<LevelEntities>,
    mut commands: Commands,
) {
    let level = level.into_inner();
    for (entity, id) in &taken {
        if level.get(*id) == Some(entity) {
            level.entities.remove(id);
        }
        commands.remove::<LevelId>(entity);
    }
    for (entity, &Prespawned(id), is_held) in &arrivals {
        let id = LevelId(id);
        if is_held {
            level.arrived.insert(id, entity);
        } else if level.arrived.remove(&id).is_some()
            && level.bound.as_ref().is_some_and(|bound| bound.node(id).is_some())
        {
            commands.despawn(entity);
        }
    }
}

/// Puts each entity that has not moved exactly where the file has it. A transform arrives rounded, and a
/// player who is predicted against a solid that is 2 mm off would be corrected at every touch.
fn undo_quantising(
    level: Res<LevelEntities>,
    mut sent: Query<(&LevelId, &mut Transform), (With<Confirmed<Transform>>, Without<Predicted>)>,
) {
    let Some(bound) = &level.bound else { return };
    for (&id, place) in &mut sent {
        let Some(own) = bound.node(id).map(|node| node.given.transform) else { continue };
        let turn = quat::mul(own.rotation.conjugate(), place.rotation);
        if own.translation.abs_diff_eq(place.translation, 1.0 / 500.0)
            && turn.xyz().length() < 0.1_f32.to_radians()
            && own.scale.abs_diff_eq(place.scale, 1.0 / 2000.0)
        {
            *place = own;
        }
    }
}
