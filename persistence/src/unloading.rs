//! Unloading keyed entities while the game runs, and loading them again.
//!
//! What is unloaded stays in memory, so both happen at once and neither waits for a disk. Both may come
//! between two rounds of saving, or in a game that has no rounds. So they read holders and references
//! from the world, and not from the tracker.

use ahash::{AHashMap, AHashSet};
use hecaton::hecs::Entity;
use hecaton::{Edit, Parent, Resources};

use crate::saved_world::{Loaded, marked};
use crate::tracker::carried::{MAX_ANCESTORS, world_transform};
use crate::tracker::holdings::is_marked;
use crate::tracker::keyed::{match_keys, with_all_held};
use crate::tracker::references::RESOURCES;
use crate::tracker::source::{Dead, Source};
use crate::tracker::targets::mark_targets;
use crate::tracker::types::{Decoded, SavedTypes};
use crate::{BelongsTo, Character, SaveKey, Saves, StableId};

/// Despawns `entities`. Each that is saved and has a [`SaveKey`] stays in the save, with all that it
/// holds, until [`load_keyed`] or a load finds an entity with its key.
///
/// What it holds is despawned too, unless that has a key of its own or is a [`Character`]. A saved
/// entity that stays, and would lose an ancestor, becomes a root where it is. A saved reference to what
/// has gone becomes a [stand-in](StableId::behind). It visits every saved entity, so pass all at once.
pub fn unload_keyed(entities: &[Entity], edit: &mut Edit, resources: &mut Resources) {
    let types = saved_types(resources);
    // A zone has no types until it is loaded, and nothing of it is saved before that.
    if entities.is_empty() || types.all.is_empty() {
        return entities.iter().for_each(|&entity| _ = edit.despawn(entity));
    }
    let (mut all, none) = (marked(edit), Dead::default());
    mark_targets(&mut all, &types, edit, resources);
    let is_saved = |entity| is_marked(Source::Alive(edit, entity));
    let has_key = |entity| edit.get::<SaveKey>(entity).is_some();
    let parent = |&entity: &Entity| edit.get::<Parent>(entity).map(|it| it.0);
    let ancestors = |entity| std::iter::successors(parent(&entity), parent).take(MAX_ANCESTORS);

    // One whose ancestor the game has despawned is only waiting to be deleted with it.
    let is_whole = |&entity: &Entity| ancestors(entity).all(|it| edit.contains(it));
    let mut gone = AHashSet::from_iter(entities.iter().copied().filter(is_whole));
    let keeper = keeper(resources);
    let is_character = |it| edit.get::<Character>(it).is_some() || keeper.is_character(it);
    let movable = all.iter().copied().filter(|&it| is_saved(it) && !is_character(it));
    let keyed = movable.clone().filter(|&it| has_key(it) && gone.contains(&it));
    let holders = movable
        .filter(|&it| !has_key(it))
        .filter_map(|it| Some((it, edit.get(it).map(|&BelongsTo(owner)| owner).or(parent(&it))?)));
    let leaving = with_all_held(keyed.collect(), holders);
    gone.extend(&leaving);

    let mut id_for =
        |entity| keeper.id_of(entity).or_else(|| is_saved(entity).then(|| keeper.give_id(entity)));
    let ids: AHashMap<_, _> = leaving.iter().filter_map(|&it| Some((it, id_for(it)?))).collect();
    let copies = Vec::from_iter(leaving.iter().map(|&entity| {
        let mut values = types.values(Source::Alive(edit, entity));
        for (kind, value) in &mut values {
            value.visit(&mut |it| *it = id_for(*it).map_or(Entity::DANGLING, StableId::stand_in));
            types.write_and_read(*kind, value);
        }
        let apart = parent(&entity).filter(|it| !ids.contains_key(it));
        let world_transform = apart.and_then(|_| world_transform(entity, edit, &none));
        (entity, Decoded { values, world_transform, ..Decoded::default() })
    }));
    copies.into_iter().for_each(|(entity, last)| keeper.keep(entity, ids[&entity], last));

    let is_orphaned = |&entity: &Entity| {
        let stays = |it| is_saved(it) || keeper.is_character(it);
        let next = ancestors(entity).find(|it| gone.contains(it) || stays(*it));
        !gone.contains(&entity) && next.is_some_and(|it| gone.contains(&it))
    };
    let orphans = all.iter().copied().filter(is_orphaned);
    for (orphan, place) in Vec::from_iter(orphans.map(|it| (it, world_transform(it, edit, &none))))
    {
        edit.remove::<Parent>(orphan);
        place.into_iter().for_each(|place| _ = edit.insert(orphan, (place,)));
    }
    entities.iter().chain(&leaving).for_each(|&entity| _ = edit.despawn(entity));
    redirect(|entity| Some(ids.get(&entity)?.stand_in()), &types, edit, resources);
}

/// Loads what the save has under the [`SaveKey`]s of entities that have just been spawned, with all that
/// it holds. Call it before they are first saved, or they are saved as new and hide the earlier ones.
pub fn load_keyed(edit: &mut Edit, resources: &mut Resources) {
    let types = saved_types(resources);
    if let Some(here) = keeper(resources).load(&types, edit) {
        redirect(|entity| here.get(&StableId::behind(entity)?).copied(), &types, edit, resources);
    }
}

/// Replaces entities in every saved value.
fn redirect(
    to: impl Fn(Entity) -> Option<Entity>,
    types: &SavedTypes,
    edit: &mut Edit,
    resources: &mut Resources,
) {
    let (all, mut follow) = (marked(edit), |it: &mut Entity| *it = to(*it).unwrap_or(*it));
    for saved_type in &types.all {
        saved_type.resource_mut(resources).into_iter().for_each(|it| it.visit(&mut follow));
        for &entity in &all {
            saved_type.component_mut(edit, entity).into_iter().for_each(|it| it.visit(&mut follow));
        }
    }
}

fn saved_types(resources: &Resources) -> SavedTypes {
    match resources.get::<Saves>() {
        Some(saves) => saves.tracker.types.clone(),
        None => resources.get().map(SavedTypes::new).unwrap_or_default(),
    }
}

fn keeper(resources: &mut Resources) -> &mut dyn Keeper {
    if resources.get::<Saves>().is_none() {
        return resources.get_or_insert_with(Loaded::default);
    }
    resources.get_mut::<Saves>().expect("it is there")
}

/// What gives out ids and keeps unloaded entities: for a database, or else for saved worlds.
trait Keeper {
    fn id_of(&self, entity: Entity) -> Option<StableId>;
    fn give_id(&mut self, entity: Entity) -> StableId;
    /// Whether it is logged in, which it is until the round after it loses its [`Character`].
    fn is_character(&self, entity: Entity) -> bool;
    /// Takes the last values of an entity that is about to be despawned.
    fn keep(&mut self, entity: Entity, id: StableId, last: Decoded);
    /// Loads what it can. Unless it has nothing, it returns the entity of every id that is here.
    fn load(&mut self, types: &SavedTypes, edit: &mut Edit) -> Option<AHashMap<StableId, Entity>>;
}

impl Keeper for Saves {
    fn id_of(&self, entity: Entity) -> Option<StableId> {
        self.tracker.id_of(entity)
    }

    fn give_id(&mut self, entity: Entity) -> StableId {
        self.tracker.give_id(entity, &mut self.queue)
    }

    fn is_character(&self, entity: Entity) -> bool {
        self.tracker.holdings.nodes.get(entity).is_some_and(|it| it.character.is_some())
    }

    fn keep(&mut self, entity: Entity, id: StableId, last: Decoded) {
        self.tracker.keep_unloaded(entity, id, last);
    }

    fn load(&mut self, types: &SavedTypes, edit: &mut Edit) -> Option<AHashMap<StableId, Entity>> {
        let tracker = Some(&mut self.tracker).filter(|it| !it.unloaded.is_empty())?;
        let is_free = |entity| tracker.holdings.nodes.get(entity).is_none_or(|it| it.id.is_none());
        let (decoded, keyed) = match_keys(&mut tracker.unloaded, is_free, types, edit);
        tracker.arrive(decoded, &keyed, (RESOURCES, tracker.zone_id()), edit);
        Some(tracker.entities.clone())
    }
}

impl Keeper for Loaded {
    fn id_of(&self, entity: Entity) -> Option<StableId> {
        self.id_of(entity)
    }

    fn give_id(&mut self, entity: Entity) -> StableId {
        self.give_id(entity)
    }

    fn is_character(&self, _: Entity) -> bool {
        false
    }

    fn keep(&mut self, entity: Entity, id: StableId, last: Decoded) {
        let Decoded { values, world_transform, .. } = last;
        let stored = self.entities.remove(&entity).map(|it| it.1).unwrap_or_default();
        self.unloaded.push((id, Decoded { values, world_transform, ..stored }));
    }

    fn load(&mut self, types: &SavedTypes, edit: &mut Edit) -> Option<AHashMap<StableId, Entity>> {
        let loaded = Some(self).filter(|it| !it.unloaded.is_empty())?;
        let is_free = |entity| !loaded.entities.contains_key(&entity);
        let arrivals = match_keys(&mut loaded.unloaded, is_free, types, edit);
        Some(loaded.arrive(arrivals, types, edit))
    }
}
