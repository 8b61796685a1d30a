//! Remembers which nodes the game has despawned, as entities that replicate and are saved.
//!
//! Every app spawns all of a level, so a client that joins late and a server that restarts must be told
//! what is gone. The rule is the same in each: a node has an entity unless it or an ancestor has a marker.

use ahash::AHashSet;
use hecaton::prelude::*;

use super::LevelId;
use super::entities::{LevelEntities, Role};

/// An entity with this marks a node whose entity the game has despawned, with its descendants. Despawn
/// the marker, and they are spawned again as the level has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
#[cfg_attr(feature = "persistence", derive(hecaton_persistence::Persist))]
#[cfg_attr(feature = "persistence", persist(name = "hecaton.DespawnedNode"))]
pub struct DespawnedNode(LevelId);

impl DespawnedNode {
    /// The node.
    pub fn id(self) -> LevelId {
        self.0
    }
}

/// The set of the level's systems in `PreTick`.
pub(super) struct BeginTick;

/// What [`watch_despawns`] has seen, for [`settle_despawns`] to act on.
#[derive(Default)]
pub(super) struct Despawns {
    /// Nodes whose entity or marker may be gone.
    suspects: Vec<LevelId>,
    new_markers: Vec<(LevelId, Entity)>,
    /// The nodes that went last time. Their descendants go a little later, and need no markers.
    just_gone: AHashSet<LevelId>,
}

pub(super) fn watch_despawns(
    (nodes, markers): (Changes<LevelId>, Changes<DespawnedNode>),
    mut despawns: ResMut<Despawns>,
) {
    despawns.suspects.extend(nodes.removed().iter().map(|gone| gone.value));
    despawns.suspects.extend(markers.removed().iter().map(|gone| gone.value.0));
    despawns.new_markers.extend(markers.changed().map(|(entity, marker)| (marker.0, entity)));
}

pub(super) fn settle_despawns(
    despawns: ResMut<Despawns>,
    level: ResMut<LevelEntities>,
    mut edit: Edit,
) {
    let (Despawns { suspects, new_markers, just_gone }, level) =
        (despawns.into_inner(), level.into_inner());
    let fresh = std::mem::take(&mut level.fresh);
    suspects.extend(&fresh);
    let is_dead = |id: &LevelId| level.get(*id).is_some_and(|entity| !edit.contains(entity));
    let mut dead: Vec<_> = suspects.iter().copied().filter(is_dead).collect();
    dead.sort_unstable();
    dead.dedup();
    let mut gone = AHashSet::from_iter(dead.iter().copied());

    for (id, marker) in new_markers.drain(..) {
        if edit.contains(marker) && level.markers.insert(id, marker) != Some(marker) {
            level.share_marker(marker, &mut edit);
            if let Some(entity) = level.forget(id, &mut edit) {
                let _ = edit.despawn(entity);
                gone.insert(id);
            }
        }
    }
    for id in dead {
        let parent = level.bound.as_ref().and_then(|bound| bound.node(id)?.given.parent);
        let is_with_parent = parent.is_some_and(|it| gone.contains(&it) || just_gone.contains(&it));
        // What a client despawns for itself stays so, and is nobody else's concern.
        if is_with_parent || level.role != Role::Client {
            level.forget(id, &mut edit);
        }
        if !is_with_parent && level.role != Role::Client {
            let marker = level.mark(id, &mut edit);
            level.share_marker(marker, &mut edit);
        }
    }
    *just_gone = gone;

    let mut is_any_back = false;
    for id in std::mem::replace(suspects, fresh) {
        if level.markers.get(&id).is_some_and(|&marker| !edit.contains(marker)) {
            is_any_back = level.markers.remove(&id).is_some();
        }
    }
    let has_node = |id: LevelId| level.bound.as_ref().is_some_and(|it| it.node(id).is_some());
    let is_wanted = |id: &LevelId| {
        let is_alive = level.get(*id).is_some_and(|entity| edit.contains(entity));
        has_node(*id) && !is_alive && !level.markers.contains_key(id)
    };
    for id in Vec::from_iter(level.arrived.keys().copied().filter(is_wanted)) {
        level.entities.remove(&id);
        is_any_back = true;
    }
    if is_any_back {
        level.spawn_missing(&mut edit);
    }
}

impl LevelEntities {
    /// The node's marker, which is made if it has none.
    pub(super) fn mark(&mut self, id: LevelId, edit: &mut Edit) -> Entity {
        if let Some(&marker) = self.markers.get(&id) {
            return marker;
        }
        let marker = edit.spawn((DespawnedNode(id),));
        #[cfg(feature = "persistence")]
        super::saves::save_marker(self, marker, edit);
        self.markers.insert(id, marker);
        self.fresh.push(id);
        marker
    }

    #[cfg_attr(not(feature = "net"), allow(unused_variables))]
    fn share_marker(&self, marker: Entity, edit: &mut Edit) {
        #[cfg(feature = "net")]
        if self.role == Role::Server {
            super::net::replicate(marker, edit);
        }
    }

    /// Returns the entity that the node had.
    #[cfg_attr(not(feature = "persistence"), allow(unused_variables))]
    fn forget(&mut self, id: LevelId, edit: &mut Edit) -> Option<Entity> {
        let entity = self.entities.remove(&id)?;
        #[cfg(feature = "persistence")]
        super::saves::reserve(self, id, edit);
        Some(entity)
    }
}
