//! Indexes the solids and characters that a client predicts, in each tick, live or replayed.

use std::collections::VecDeque;

use hecaton::prelude::*;
use hecaton_net::{Predicted, Remote};

use super::MAX_TICKS;
use crate::characters::Standing;
use crate::movers::Mover;
use crate::{Character, Collider, Layers, Solid, Solids};

/// The resource with the predicted solids of each recent tick that had any, sorted by entity.
#[derive(Default)]
pub struct History {
    ticks: VecDeque<(Tick, Vec<Solid>)>,
    /// The entities that this has put in the tree, or taken out for a replay. Sorted.
    indexed: Vec<Entity>,
}

impl History {
    /// The solids of the last tick.
    pub fn latest(&self) -> &[Solid] {
        self.ticks.back().map_or(&[], |it| &it.1)
    }

    /// A solid as it was indexed in `tick`.
    pub fn get(&self, entity: Entity, tick: Tick) -> Option<&Solid> {
        let all = &self.ticks[self.ticks.binary_search_by_key(&tick, |it| it.0).ok()?].1;
        Some(&all[all.binary_search_by_key(&entity, |it| it.entity).ok()?])
    }
}

pub fn index_predicted(
    (time, hierarchy, world): (Res<Time>, Res<Hierarchy>, WorldTransforms),
    (predicted, remote): (Query<Entity, With<Predicted>>, Query<(), (With<Remote>, Everyone)>),
    colliders: Query<&Collider, (With<Transform>, Everyone)>,
    solids: ResMut<Solids>,
    mut history: ResMut<History>,
) {
    let (solids, History { ticks, indexed }, tick) =
        (solids.into_inner(), &mut *history, time.tick());
    let solid = |entity| {
        let collider = colliders.get(entity).filter(|it| !it.is_trigger())?;
        Solid::new(entity, collider, world.get(entity))
    };
    let all = predicted.iter().flat_map(|it| std::iter::once(it).chain(hierarchy.descendants(it)));
    let mut now = Vec::from_iter(all.filter_map(solid));
    if now.is_empty() && indexed.is_empty() {
        return;
    }
    now.sort_unstable_by_key(|solid| solid.entity);
    now.dedup_by_key(|solid| solid.entity);
    let find = |all: &[Solid], entity| all.binary_search_by_key(&entity, |it| it.entity).ok();

    // The others have been despawned or released. In a replay, a spawn may also be yet to happen.
    let may_be_unborn = |entity| time.is_replay() && !remote.contains(entity);
    indexed.retain(|&entity| {
        let is_other = find(&now, entity).is_none();
        if is_other {
            match solid(entity).filter(|_| !may_be_unborn(entity)) {
                Some(solid) => solids.tree.insert(solid),
                None => solids.tree.remove(entity),
            };
        }
        is_other && time.is_replay()
    });
    indexed.extend(now.iter().map(|solid| solid.entity));
    indexed.sort_unstable();

    ticks.retain(|(old, _)| *old < tick && tick.0 - old.0 <= MAX_TICKS);
    let before = ticks.back().filter(|(old, _)| old.0 + 1 == tick.0).map_or(&[][..], |it| &it.1);
    solids.movers.retain(|entity| indexed.binary_search(&entity).is_err());
    for solid in &now {
        let before = find(before, solid.entity).map(|at| &before[at]);
        if let Some(before) = before.filter(|it| it.placed.place != solid.placed.place) {
            let before = Solid { layers: solid.layers, ..before.clone() };
            solids.movers.push(Mover { before, after: solid.placed.clone() });
        }
        if solids.tree.get(solid.entity) != Some(solid) {
            solids.tree.insert(solid.clone());
        }
    }
    solids.tree.refresh();
    solids.movers.refresh();
    ticks.push_back((tick, now));
}

pub fn move_characters(
    (time, world): (Res<Time>, WorldTransforms),
    predicted: Query<(Entity, &Character, Option<&Layers>), With<Predicted>>,
    mut solids: ResMut<Solids>,
) {
    let standing = |(entity, &size, layers): (Entity, &Character, Option<&Layers>)| {
        let (feet, layers) =
            (world.get(entity).translation.into(), layers.copied().unwrap_or_default());
        Standing { entity, feet, size, layers }
    };
    if time.is_replay() {
        solids.characters.replace_some(predicted.iter().map(standing).filter(Standing::is_sound));
    }
}
