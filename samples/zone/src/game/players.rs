//! A connection becomes a player: it is loaded from the save, shown to others, and given controls.

use std::hash::{DefaultHasher, Hash, Hasher};

use hecaton::prelude::*;
use hecaton_net::{Joined, Replicated, Server, Viewer};
use hecaton_persistence::{Character, Login, LoginFailed};

use super::{CENTRE, EVERYWHERE, Gait, Kind, Name, PLAYER, Rules, Steer};

const VIEW_M: f32 = 128.0;
const HYSTERESIS_M: f32 = 4.0;
/// One datagram a tick, which with QUIC's headers is 40 kB a second.
const PLAYER_BYTES_PER_S: u32 = 38_000;
const OBSERVER_BYTES_PER_S: u32 = 4_000_000;

/// What a player sees.
pub fn viewer() -> Viewer {
    Viewer::within(VIEW_M, HYSTERESIS_M).with_bytes_per_second(PLAYER_BYTES_PER_S)
}

pub fn log_in(mut joined: EventReader<Joined>, mut commands: Commands) {
    for joined in joined.read() {
        commands.insert(joined.client, (Login::new(&joined.name),));
    }
}

pub fn enter(
    loaded: Changes<Character>,
    failed: Changes<LoginFailed>,
    saved_places: Query<&Transform>,
    (rules, server): (Res<Rules>, Res<Server>),
    mut commands: Commands,
) {
    for (player, failure) in failed.added() {
        server.disconnect(player, &failure.error.to_string());
    }
    for (player, character) in loaded.added() {
        let mut seed = DefaultHasher::new();
        (rules.seed, character.name()).hash(&mut seed);
        let is_observer = rules.observer == Some(character.name());
        let (start, reach) = match is_observer && rules.town {
            true => (Transform::from_translation(CENTRE), EVERYWHERE),
            false => rules.settle(&mut fastrand::Rng::with_seed(seed.finish())),
        };
        let place = saved_places.get(player).copied().filter(|_| !rules.gather).unwrap_or(start);
        commands.insert(player, (Replicated::NEARBY, Kind::Player, PLAYER, place));
        commands
            .insert(player, (Name(character.name().into()), Gait::Idle, Steer::default(), reach));
        if is_observer {
            commands
                .insert(player, (Viewer::default().with_bytes_per_second(OBSERVER_BYTES_PER_S),));
        }
    }
}
