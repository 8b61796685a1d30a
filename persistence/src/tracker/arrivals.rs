//! Putting what was loaded into the world: a zone's own entities, or a character with all it owns.

use std::time::Duration;

use ahash::{AHashMap, AHashSet};
use hecaton::hecs::{Entity, EntityBuilder};
use hecaton::{Clock, Edit, Parent, Transform};

use super::Tracker;
use super::holdings::Node;
use super::keyed::match_keys;
use super::references::RESOURCES;
use super::types::{Decoded, SavedTypes, Values};
use crate::entry::EntityEntry;
use crate::queue::SaveQueue;
use crate::queue::messages::{LeasedZone, Name, StoredCharacter};
use crate::{
    BelongsTo, Character, Error, HandedOff, Login, LoginFailed, Persist, RecentRecords, Saved,
    StableId,
};

/// Decodes everything before anything is spawned, so that a failure changes nothing.
pub(crate) fn decode(
    types: &SavedTypes,
    owner: &str,
    entities: Vec<EntityEntry>,
) -> Result<Vec<(StableId, Decoded)>, Error> {
    let present: AHashSet<_> = entities.iter().map(|entity| entity.id).collect();
    let decode = |entity: EntityEntry| {
        let holder = entity.get::<BelongsTo>().ok().flatten();
        let is_present = |holder| StableId::behind(holder).is_some_and(|id| present.contains(&id));
        // What a zone keeps may be waiting for its holder to log in.
        let is_carried = entity.id != entity.root && entity.root.zone_and_count().1 != 0;
        if is_carried && holder.is_some_and(|holder| !is_present(holder.0)) {
            let cause = "what it belongs to is missing: restore it from a backup";
            return Err(Error::unreadable(owner, BelongsTo::NAME, cause));
        }
        Ok((entity.id, types.decode(owner, entity.components)?))
    };
    let decoded: Vec<_> = entities.into_iter().map(decode).collect::<Result<_, _>>()?;
    types.check_renames(owner, &decoded).map(|()| decoded)
}

/// Swaps stand-ins for the entities that are here.
pub(crate) fn resolve(decoded: &mut Decoded, entities: &AHashMap<StableId, Entity>) {
    for (_, value) in &mut decoded.values {
        value.visit(&mut |entity| {
            *entity = *StableId::behind(*entity).and_then(|id| entities.get(&id)).unwrap_or(entity);
        });
    }
}

/// Gives an entity its saved components. The engine despawns a child whose parent is not here, so
/// such a child becomes a root, at its world transform.
pub(crate) fn fill(
    entity: Entity,
    mut components: EntityBuilder,
    world_transform: Option<Transform>,
    edit: &mut Edit,
) {
    let _ = edit.insert(entity, components.add(Saved).build());
    if edit.get::<Parent>(entity).is_some_and(|parent| !edit.contains(parent.0)) {
        edit.remove::<Parent>(entity);
        if let Some((local, world)) = edit.get_mut(entity).zip(world_transform) {
            *local = world;
        }
    }
}

pub(crate) fn refuse(entity: Entity, error: Error, edit: &mut Edit) {
    match error {
        // That is how a game finds where to send a player.
        Error::BoundFor { .. } => tracing::debug!("a login was refused: {error}"),
        _ => tracing::warn!("a login was refused: {error}"),
    }
    edit.remove::<Login>(entity);
    let _ = edit.insert(entity, (LoginFailed { error: error.for_player() },));
}

impl Tracker {
    /// Loads the zone's world if a lease has come, and discards what a lost lease left.
    pub fn follow_lease(&mut self, edit: &mut Edit, queue: &mut SaveQueue) -> Result<(), Error> {
        if self.lease_number.is_some_and(|loaded| loaded != queue.batcher.lease_number()) {
            self.discard(edit);
        }
        let Some(leased) = queue.take_leased_zone() else { return Ok(()) };
        self.restore(leased, edit, queue).inspect_err(|error| queue.halt(error.clone()))
    }

    /// Loads the zone's own entities and its resources.
    fn restore(
        &mut self,
        leased: LeasedZone,
        edit: &mut Edit,
        queue: &mut SaveQueue,
    ) -> Result<(), Error> {
        self.types.mistake.clone().map_or(Ok(()), Err)?;
        (self.zone, self.is_new) = (leased.lease.zone, leased.entities.is_empty());
        for entity in &leased.entities {
            for (name, mark) in self.types.set_aside(entity) {
                let cause = format!(
                    "it was set aside, so the zone is loaded without it, and the row {mark:?} has \
                     its earlier value"
                );
                let loss = Error::unsavable_in_zone(entity.id, name, cause);
                tracing::error!("{loss}");
                self.loss.get_or_insert(loss);
            }
        }
        let (zone, id) = (&queue.settings.zone, self.zone_id());
        let decoded = decode(&self.types, zone, leased.entities)?;
        let root = decoded.iter().find(|it| it.0 == id).map(|it| &it.1);
        root.map_or(Ok(()), |root| self.types.check_resources(zone, root, edit))?;
        self.new_lists.extend(self.types.new_list(root).map(|list| (id, list)));
        self.must_create_zone = root.is_none();
        self.unloaded = decoded;
        let (decoded, keyed) = match_keys(&mut self.unloaded, |_| true, &self.types, edit);
        if self.lease_number.replace(queue.batcher.lease_number()).is_some() {
            self.reset_resources();
        }
        self.resources.resize_with(self.types.all.len(), || None);
        self.arrive(decoded, &keyed, (RESOURCES, self.zone_id()), edit);
        self.resource_edits.push(Box::new(move |resources| {
            if let Some(clock) = resources.get_mut::<Clock>() {
                clock.set_tick(clock.tick().max(leased.progress.tick));
            }
        }));
        Ok(())
    }

    /// Discards changes to resources that the save lacks, which loading would not replace.
    fn reset_resources(&mut self) {
        let types = self.types.clone();
        self.resource_edits.push(Box::new(move |resources| {
            types.all.iter().for_each(|saved_type| _ = saved_type.entry.remove_resource(resources));
        }));
        self.insert_resources(self.initial_resources.clone());
    }

    fn insert_resources(&mut self, values: Values) {
        let types = self.types.clone();
        self.resource_edits.push(Box::new(move |all| types.insert_resources(&values, all)));
    }

    /// Spawns what was loaded, apart from the `keyed` entities. `root` is the character or the zone,
    /// which is among `decoded` unless it is new or already here.
    pub fn arrive(
        &mut self,
        decoded: Vec<(StableId, Decoded)>,
        keyed: &AHashMap<StableId, Entity>,
        root: (Entity, StableId),
        edit: &mut Edit,
    ) {
        let mut moves = AHashMap::new();
        for &(id, _) in decoded.iter().filter(|(id, _)| *id != root.1) {
            let entity = keyed.get(&id).copied().unwrap_or_else(|| edit.spawn(()));
            self.holdings.remove(entity);
            self.holdings.nodes.insert(entity, Node::new(Some(id), Some(root.1), None));
            self.entities.insert(id, entity);
            moves.insert(id.stand_in(), entity);
        }
        moves.extend((root.0 != RESOURCES).then_some((root.1.stand_in(), root.0)));
        self.redirect(moves, edit);
        for (id, mut decoded) in decoded {
            resolve(&mut decoded, &self.entities);
            let entity = if id == root.1 { root.0 } else { self.entities[&id] };
            if entity == RESOURCES {
                self.insert_resources(decoded.values.clone());
            } else {
                fill(entity, self.types.bundle(&decoded.values), decoded.world_transform, edit);
                self.carried.extend(decoded.world_transform.map(|saved| (entity, Some(saved))));
            }
            if !decoded.unknown_fields.is_empty() {
                self.unknown_fields.insert(id, decoded.unknown_fields);
            }
            // What had a former name is saved anew, in the same batch as that name's removal.
            decoded.values.retain(|(kind, _)| !decoded.renamed.iter().any(|old| old.0 == *kind));
            self.outdated.extend(decoded.renamed.iter().map(|&(_, former)| (id, former)));
            if entity != RESOURCES {
                self.baselines.insert(entity, decoded.values);
                continue;
            }
            for (kind, mut value) in decoded.values {
                value.visit(&mut |target| self.references.link(RESOURCES, kind, *target));
                self.resources[kind] = Some(value);
            }
        }
    }

    /// Turns the logins that have been answered into characters, or refuses them.
    pub fn admit(&mut self, now: Duration, edit: &mut Edit, queue: &mut SaveQueue) {
        for (entity, name, loaded) in queue.logins.take_answers(now, &mut queue.batcher) {
            let login = edit.get::<Login>(entity).filter(|login| login.name == name).cloned();
            let entered = |login| loaded.and_then(|it| self.enter(entity, login, it, edit, queue));
            match login.map(entered) {
                Some(Ok(())) => continue,
                Some(Err(error)) => refuse(entity, error, edit),
                None => {}
            }
            queue.logins.leave(name, &mut queue.batcher);
        }
    }

    /// Makes `entity` the character that was loaded, or a new one if none is `stored`.
    fn enter(
        &mut self,
        entity: Entity,
        Login { name, overrides_hand_off, accepts_losses }: Login,
        stored: Option<StoredCharacter>,
        edit: &mut Edit,
        queue: &mut SaveQueue,
    ) -> Result<(), Error> {
        let here = Some(&queue.settings.zone);
        let (id, previous_zone, decoded, records, has_moved) = match stored {
            Some(StoredCharacter { bound_for: Some(zone), .. })
                if Some(&zone) != here && !overrides_hand_off =>
            {
                return Err(Error::BoundFor { name: name.to_string(), zone });
            }
            Some(StoredCharacter { id, zone, bound_for, entities, records }) => {
                let has_moved = bound_for.is_some() || Some(&zone) != here;
                let lost = Vec::from_iter(entities.iter().flat_map(|entity| {
                    self.types.set_aside(entity).map(|(name, mark)| (entity.id, name, mark))
                }));
                if let Some(&(_, component, _)) = lost.first().filter(|_| !accepts_losses) {
                    let (name, component) = (name.to_string(), component.into());
                    return Err(Error::SetAside { name, component });
                }
                let decoded = decode(&self.types, &name, entities)?;
                self.outdated.extend(lost.into_iter().map(|(id, _, mark)| (id, mark)));
                (id, Some(zone), decoded, records, has_moved)
            }
            None => (self.new_id(queue), None, Vec::new(), Vec::new(), true),
        };
        let own = decoded.iter().find(|it| it.0 == id).map(|it| &it.1);
        self.new_lists.extend(self.types.new_list(own).map(|list| (id, list)));
        if has_moved {
            queue.batcher.unsaved.characters.insert(name.clone(), (id, None));
        }
        let root = previous_zone.as_ref().map(|_| id);
        self.holdings.remove(entity);
        self.holdings.nodes.insert(entity, Node::new(Some(id), root, Some(Name::clone(&name))));
        self.entities.insert(id, entity);
        self.baselines.insert(entity, Vec::new());
        self.newly_saved.push(entity);
        edit.remove::<Login>(entity);
        edit.remove::<LoginFailed>(entity);
        edit.remove::<HandedOff>(entity);
        let character = Character { id, name, previous_zone };
        let _ = edit.insert(entity, (character, RecentRecords(records), Saved));
        self.arrive(decoded, &AHashMap::new(), (entity, id), edit);
        Ok(())
    }
}
