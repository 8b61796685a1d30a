//! A connection becomes a player: it is loaded from the save, shown to others, and given controls.

use std::hash::{DefaultHasher, Hash, Hasher};

use ahash::AHashMap;
use hecaton::prelude::*;
use hecaton_collision::Footing;
use hecaton_navigation::Navigation;
use hecaton_net::{Joined, Left, Replicated, Server, Viewer};
use hecaton_persistence::{Character, Login};

use super::combat::Down;
use super::{Gait, Health, Kind, Name, PLAYER, Rules, Steer};

const VIEW_M: f32 = 128.0;
const HYSTERESIS_M: f32 = 4.0;
/// One datagram a tick, which with QUIC's headers is 40 kB a second.
const PLAYER_BYTES_PER_S: u32 = 38_000;
const OBSERVER_BYTES_PER_S: u32 = 4_000_000;

/// What a player sees.
pub fn viewer() -> Viewer {
    Viewer::within(VIEW_M, HYSTERESIS_M).with_bytes_per_second(PLAYER_BYTES_PER_S)
}

/// A login takes the place of an earlier one, whose client may have crashed.
pub fn log_in(
    (mut joined, mut left): (EventReader<Joined>, EventReader<Left>),
    (server, mut by_name): (Res<Server>, Local<AHashMap<String, Entity>>),
    mut commands: Commands,
) {
    for joined in joined.read() {
        tracing::debug!(player = joined.name.as_str(), "a player has joined");
        if let Some(earlier) = by_name.insert(joined.name.clone(), joined.client) {
            server.disconnect(earlier, "this character has logged in from somewhere else");
            commands.despawn(earlier);
        }
        commands.insert(joined.client, (Login::new(&joined.name),));
    }
    for left in left.read() {
        let (player, reason) = (left.name.as_str(), &left.reason);
        tracing::debug!(player, reason = reason.to_string(), "a player has left");
        if by_name.get(&left.name) == Some(&left.client) {
            by_name.remove(&left.name);
        }
    }
}

pub fn enter(
    loaded: Changes<Character>,
    (saved_places, healths): (Query<&Transform>, Query<&Health>),
    (time, rules, navigation): (Res<Time>, Res<Rules>, Option<Res<Navigation>>),
    mut commands: Commands,
) {
    let mesh = navigation.as_ref().map(|it| it.mesh());
    for (player, character) in loaded.added() {
        let mut seed = DefaultHasher::new();
        (rules.seed, character.name()).hash(&mut seed);
        let is_observer = rules.observer == Some(character.name());
        let (start, reach) = rules.settle(mesh, &mut fastrand::Rng::with_seed(seed.finish()));
        let has_viewpoint = is_observer && rules.throng;
        let reach = if has_viewpoint { rules.everywhere() } else { reach };
        let wanted = saved_places.get(player).copied().or(has_viewpoint.then(|| rules.viewpoint()));
        let place = wanted.and_then(|it| rules.resettle(&it, reach, mesh)).unwrap_or(start);
        if mesh.is_some() {
            commands.insert(player, (Footing::default(),));
        }
        commands.insert(player, (Replicated::NEARBY, Kind::Player, PLAYER, place));
        commands
            .insert(player, (Name(character.name().into()), Gait::Idle, Steer::default(), reach));
        if healths.get(player) == Some(&Health(0)) {
            commands.insert(player, (Down::from_now(&time),));
        }
        // One who comes back from a failed hand-off has lost its view.
        let view = match is_observer {
            true => Viewer::default().with_bytes_per_second(OBSERVER_BYTES_PER_S),
            false => viewer(),
        };
        commands.insert(player, (view,));
    }
}
