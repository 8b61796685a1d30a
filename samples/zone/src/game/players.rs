//! Where a character that has been loaded starts, and what its player sees.

use std::hash::{DefaultHasher, Hash, Hasher};

use hecaton::prelude::*;
use hecaton_collision::Footing;
use hecaton_navigation::Navigation;
use hecaton_net::Viewer;
use hecaton_persistence::Character;

use super::combat::Down;
use super::{Health, Name, Rules};

const VIEW_M: f32 = 128.0;
const HYSTERESIS_M: f32 = 4.0;
/// One datagram a tick, which with QUIC's headers is 40 kB a second.
const PLAYER_BYTES_PER_S: u32 = 38_000;
const OBSERVER_BYTES_PER_S: u32 = 4_000_000;

/// What a player sees.
pub fn viewer() -> Viewer {
    Viewer::within(VIEW_M, HYSTERESIS_M).with_bytes_per_second(PLAYER_BYTES_PER_S)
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
        let is_observer = rules.staging.observer == Some(character.name());
        let (start, reach) = rules.settle(mesh, &mut fastrand::Rng::with_seed(seed.finish()));
        let has_viewpoint = is_observer && rules.staging.throng;
        let reach = if has_viewpoint { rules.everywhere() } else { reach };
        let wanted = saved_places.get(player).copied().or(has_viewpoint.then(|| rules.viewpoint()));
        let place = wanted.and_then(|it| rules.resettle(&it, reach, mesh)).unwrap_or(start);
        if mesh.is_some() {
            commands.insert(player, (Footing::default(),));
        }
        commands.insert(player, (place, reach, Name(character.name().into())));
        if healths.get(player) == Some(&Health(0)) {
            commands.insert(player, (Down::from_now(&time),));
        }
        if is_observer {
            commands
                .insert(player, (Viewer::default().with_bytes_per_second(OBSERVER_BYTES_PER_S),));
        }
    }
}
