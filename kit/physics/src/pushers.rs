//! Has a body and the players who may push it predicted together.
//!
//! A client that predicted only one of the two would have the other a round trip behind, and be corrected in
//! every tick of a push. So each player is joined to the bodies near it, and through those to other players.

use ahash::AHashMap;
use hecaton::prelude::*;
use hecaton_collision::{Footing, Solids};
use hecaton_net::{Predicted, PredictedTogether, PredictedWithin};

use crate::Body;

/// A player is joined to a body this near, which leaves a round trip before a runner touches it.
const NEAR_M: f32 = 2.0;
/// They stay joined up to this far, so that one at the edge does not switch back and forth.
const FAR_M: f32 = 3.0;
/// The most that are joined as one. A crowd among crates would otherwise be predicted whole.
const MAX_JOINED: usize = 32;

/// The entities that this has given their `PredictedTogether`, with its key. A game's own are left alone.
#[derive(Default)]
pub struct Given(AHashMap<Entity, Entity>);

pub fn join_pushers(
    solids: Res<Solids>,
    bodies: Query<(Entity, &Body), (With<PredictedWithin>, Without<Parent>)>,
    players: Query<&Transform, (With<Footing>, With<Predicted>, Without<Parent>)>,
    joined: Query<(), With<PredictedTogether>>,
    mut given: Local<Given>,
    mut commands: Commands,
) {
    let is_free = |entity| given.0.contains_key(&entity) || !joined.contains(entity);
    let mut pairs = Vec::new();
    for (entity, body) in bodies.iter().filter(|(it, body)| !body.is_kinematic && is_free(*it)) {
        let Some((min, max)) = solids.get(entity).map(|solid| solid.bounds()) else { continue };
        let (reach, key) = (min.xz().distance(max.xz()) / 2.0 + FAR_M, given.0.get(&entity));
        solids.characters_near(min.midpoint(max), reach, body.layers, |player| {
            let Some(feet) = players.get(player).map(|place| place.translation) else { return };
            let gap = feet.distance(feet.clamp(min, max));
            let limit = if key.is_some() && key == given.0.get(&player) { FAR_M } else { NEAR_M };
            pairs.extend((gap <= limit && is_free(player)).then_some((gap, [entity, player])));
        });
    }
    // The nearest go first, as the last may find no room.
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let keys = keys_of_groups(pairs.into_iter().map(|pair| pair.1));

    let all = keys.keys().chain(given.0.keys()).copied();
    let mut changed = Vec::from_iter(all.filter(|it| keys.get(it) != given.0.get(it)));
    changed.sort_unstable();
    changed.dedup();
    for entity in changed {
        match keys.get(&entity) {
            Some(&key) => commands.insert(entity, (PredictedTogether(key),)),
            None if joined.contains(entity) => commands.remove::<PredictedTogether>(entity),
            None => {}
        }
    }
    given.0 = keys;
}

/// For each entity, the least of those that a chain of `pairs` joins it to.
fn keys_of_groups(pairs: impl Iterator<Item = [Entity; 2]>) -> AHashMap<Entity, Entity> {
    let (mut keys, mut groups) = (AHashMap::new(), AHashMap::<Entity, Vec<Entity>>::new());
    for pair in pairs {
        let [a, b] = pair.map(|it| keys.get(&it).copied().unwrap_or(it));
        if a == b
            || [a, b].iter().map(|it| groups.get(it).map_or(1, Vec::len)).sum::<usize>()
                > MAX_JOINED
        {
            continue;
        }
        let members = [a, b].map(|key| groups.remove(&key).unwrap_or_else(|| vec![key])).concat();
        keys.extend(members.iter().map(|&member| (member, a.min(b))));
        groups.insert(a.min(b), members);
    }
    keys
}
