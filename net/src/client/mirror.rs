//! Keeps a client's world the same as its replica.
//!
//! Most rows are plain writes. A component that holds an `Entity` takes more work, because its decoded
//! value also changes when that entity arrives or leaves. `references` lists the slots that this affects,
//! and they are decoded again once, after the frame's packets.

use hecaton::hecs::{Entity, EntityBuilder};
use hecaton::{Edit, Resources};

use super::references::References;
use super::replica::{Applied, Observer, Replica};
use super::writer::{ComponentWriter, EntityTable, Target};
use crate::prespawned::Prespawns;
use crate::protocol::Kind;
use crate::wire::columns::Row;
use crate::{Disconnect, NetId, Prespawned};

/// On each of a client's entities that came from the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remote {
    /// The same on every client.
    pub id: NetId,
}

/// On each of a client's entities of which it is the [`Owner`](crate::Owner).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owned;

/// Finds the entity that the client has spawned ahead of time for one that is arriving.
pub type FindPredicted = fn(&EntityBuilder, &Edit, &Resources) -> Option<Entity>;

/// The resource with the client's entity for each slot, and a writer for each replicated component.
#[derive(Default)]
pub struct Mirror {
    pub table: EntityTable,
    pub components: Vec<Box<dyn ComponentWriter>>,
    /// Of each of those.
    kinds: Vec<Kind>,
    references: References,
    /// Whether anything that a reference depends on has changed in this frame.
    unsettled: bool,
    /// Lets an arriving entity take the place of one that the client has predicted.
    pub find_predicted: Option<FindPredicted>,
    /// The connection that the entities came from.
    pub epoch: u64,
    /// Scratch space.
    builder: EntityBuilder,
    targets: Vec<NetId>,
}

impl Mirror {
    pub fn new(kinds: Vec<Kind>, components: Vec<Box<dyn ComponentWriter>>) -> Self {
        Self { kinds, components, ..Self::default() }
    }

    /// Whether a component's values refer to entities.
    fn is_referrer(&self, number: usize) -> bool {
        self.kinds[number].has_entities
    }

    /// The components in the world that differ from the replica, and the entities that are missing.
    pub fn mismatches(&self, replica: &Replica, edit: &mut Edit) -> usize {
        let wrong = |(slot, _)| {
            let all = self.components.iter().zip(&replica.values);
            usize::from(!edit.contains(self.table.by_slot[slot]))
                + all.filter(|(it, values)| !it.matches(values, slot, &self.table, edit)).count()
        };
        let held = replica.held().map(wrong).sum::<usize>();
        held + edit.world().query::<&Remote>().iter().len().saturating_sub(replica.len())
    }
}

/// A mirror, and the world that it writes to.
pub struct Applier<'a, 'w> {
    pub mirror: &'a mut Mirror,
    pub edit: &'a mut Edit<'w>,
    pub resources: &'a mut Resources,
}

impl<'w> Applier<'_, 'w> {
    fn split(&mut self) -> (&mut [Box<dyn ComponentWriter>], &mut EntityBuilder, Target<'_, 'w>) {
        let Mirror { table, components, builder, .. } = &mut *self.mirror;
        (components, builder, Target { edit: self.edit, resources: self.resources, table })
    }

    /// Resolves again the references to entities that have come or gone.
    pub fn settle(&mut self, replica: &Replica) -> Applied {
        if !std::mem::take(&mut self.mirror.unsettled) {
            return Ok(());
        }
        let mut slots = std::mem::take(&mut self.mirror.references.stale);
        self.resolve(replica, &mut slots)?;
        slots.append(&mut self.mirror.references.withheld);
        self.resolve(replica, &mut slots)?;
        self.mirror.references.stale = slots;
        self.compact(replica);
        Ok(())
    }

    /// Rebuilds the index of references once most of it is out of date.
    fn compact(&mut self, replica: &Replica) {
        if self.mirror.references.clear_if_outgrown(replica.slots.len()) {
            replica.held().for_each(|(slot, _)| self.index_all(replica, slot));
            self.mirror.references.finish_rebuild();
        }
    }

    fn resolve(&mut self, replica: &Replica, slots: &mut Vec<u32>) -> Applied {
        slots.sort_unstable();
        slots.dedup();
        for slot in slots.drain(..).map(|slot| slot as usize) {
            for (number, values) in replica.values.iter().enumerate() {
                if self.mirror.is_referrer(number) && values.get(slot).is_some() {
                    self.refresh_referrer(replica, number, slot)?;
                }
            }
        }
        Ok(())
    }

    fn refresh_referrer(&mut self, replica: &Replica, number: usize, slot: usize) -> Applied {
        let (components, _, mut to) = self.split();
        components[number].refresh(&replica.values[number], slot, &mut to)?;
        self.index(replica, number, slot);
        Ok(())
    }

    /// Indexes the entities that one component of a slot refers to.
    fn index(&mut self, replica: &Replica, number: usize, slot: usize) {
        let Mirror { table, components, references, targets, .. } = &mut *self.mirror;
        components[number].targets(&replica.values[number], slot, targets);
        if !targets.is_empty()
            && targets.iter().all(|id| table.entities.contains_key(id))
            && !components[number].is_on(table.by_slot[slot], self.edit)
        {
            references.withheld.push(slot as u32);
        }
        targets.drain(..).for_each(|target| references.add(target, slot as u32));
    }

    fn index_all(&mut self, replica: &Replica, slot: usize) {
        for number in 0..replica.values.len() {
            if self.mirror.is_referrer(number) {
                self.index(replica, number, slot);
            }
        }
    }

    /// Despawns everything.
    pub fn clear(&mut self) {
        (0..self.mirror.table.by_slot.len()).for_each(|slot| self.left(slot));
        (self.mirror.table, self.mirror.references) = Default::default();
    }

    fn spawn(&mut self, replica: &Replica, slot: usize, id: NetId) -> Applied {
        let (components, builder, to) = self.split();
        if to.table.entities.contains_key(&id) {
            let what = format_args!("the snapshot is inconsistent: {id:?} arrives twice");
            return Err(Disconnect::corrupt(what));
        }
        builder.clear();
        for (component, values) in components.iter().zip(&replica.values) {
            component.stage(values, slot, &to, builder)?;
        }
        if replica.slots[slot].owned {
            builder.add(Owned);
        }
        builder.add(Remote { id });
        let prespawned = self.take_prespawned(replica, slot);
        let Mirror { table, builder, find_predicted, .. } = &mut *self.mirror;
        let predicted = || find_predicted.and_then(|find| find(builder, self.edit, self.resources));
        let entity = match prespawned.or_else(predicted) {
            Some(entity) => self.edit.insert(entity, builder.build()).map_or(entity, |()| entity),
            None => self.edit.spawn(builder.build()),
        };
        table.by_slot[slot] = entity;
        table.entities.insert(id, entity);
        table.ids.insert(entity, id);
        self.index_all(replica, slot);
        self.mirror.references.invalidate(id);
        let (components, _, mut to) = self.split();
        components.iter_mut().for_each(|component| component.announce(entity, true, &mut to));
        Ok(())
    }

    /// The client's own entity for the one that is staged, less the components that the server's lacks.
    fn take_prespawned(&mut self, replica: &Replica, slot: usize) -> Option<Entity> {
        let key = *self.mirror.builder.get::<&Prespawned>()?;
        let entity = self.resources.get::<Prespawns>()?.find(key, self.edit)?;
        // The server has replaced its entity, and the old one has yet to leave.
        if self.mirror.table.ids.contains_key(&entity) {
            self.left(self.mirror.table.by_slot.iter().position(|&held| held == entity)?);
        }
        let types = self.resources.get::<Prespawns>()?.types.iter();
        for ((entry, values), component) in types.zip(&replica.values).zip(&self.mirror.components)
        {
            if values.get(slot).is_none() {
                entry.remove(self.edit, entity);
                component.remove(entity, self.edit);
            }
        }
        Some(entity)
    }
}

impl Observer for Applier<'_, '_> {
    fn left(&mut self, slot: usize) {
        let EntityTable { by_slot, entities, ids } = &mut self.mirror.table;
        let Some(entity) = by_slot.get_mut(slot).map(|at| std::mem::replace(at, Entity::DANGLING))
        else {
            return;
        };
        if let Some(id) = ids.remove(&entity) {
            entities.remove(&id);
            self.mirror.references.invalidate(id);
            self.mirror.unsettled = true;
            let (components, _, mut to) = self.split();
            components.iter_mut().for_each(|component| component.announce(entity, false, &mut to));
            if self.edit.get::<Prespawned>(entity).is_some() {
                self.edit.remove::<Remote>(entity);
                self.edit.remove::<Owned>(entity);
                let all = self.mirror.kinds.iter().zip(&self.mirror.components);
                all.filter(|it| it.0.is_restricted()).for_each(|it| it.1.remove(entity, self.edit));
            } else {
                // The game may have despawned it first.
                let _ = self.edit.despawn(entity);
            }
        }
    }

    fn arrived(&mut self, replica: &Replica, slot: usize) -> Applied {
        let Some(id) = replica.slots[slot].id else { return Ok(()) };
        let by_slot = &mut self.mirror.table.by_slot;
        by_slot.resize(by_slot.len().max(slot + 1), Entity::DANGLING);
        let entity = by_slot[slot];
        self.mirror.unsettled = true;
        if !self.edit.contains(entity) {
            self.left(slot);
            return self.spawn(replica, slot, id).map(|()| self.compact(replica));
        }
        match (replica.slots[slot].owned, self.edit.get::<Owned>(entity)) {
            (true, None) => drop(self.edit.insert(entity, (Owned,))),
            (false, Some(_)) => drop(self.edit.remove::<Owned>(entity)),
            _ => {}
        }
        let (components, _, mut to) = self.split();
        let mut all = components.iter_mut().zip(&replica.values);
        all.try_for_each(|(component, values)| component.refresh(values, slot, &mut to))?;
        self.index_all(replica, slot);
        self.compact(replica);
        Ok(())
    }

    fn updated(&mut self, replica: &Replica, number: usize, rows: &[Row]) -> Applied {
        if self.mirror.is_referrer(number) {
            self.mirror.unsettled = true;
            for row in rows {
                self.refresh_referrer(replica, number, row.slot as usize)?;
            }
            self.compact(replica);
            return Ok(());
        }
        let (components, _, mut to) = self.split();
        components[number].update(&replica.values[number], rows, &mut to)
    }
}
