//! Keeps a client's world the same as its replica.

use ahash::AHashMap;
use hecaton::hecs::{Entity, EntityBuilder};
use hecaton::{Edit, Resources};

use super::listeners::{Target, Writes};
use super::references::References;
use super::replica::{Observer, Replica};
use crate::ids::EntityMap;
use crate::protocol::Kinds;
use crate::wire::columns::Row;
use crate::{Disconnect, NetId, prediction};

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

#[derive(Default)]
pub struct Identities {
    /// `Entity::DANGLING` for an empty slot.
    pub by_slot: Vec<Entity>,
    entities: AHashMap<NetId, Entity>,
    ids: AHashMap<Entity, NetId>,
}

impl EntityMap for Identities {
    fn net_id(&self, entity: Entity) -> Option<NetId> {
        self.ids.get(&entity).copied()
    }

    fn entity(&self, id: NetId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }
}

#[derive(Default)]
pub struct Mirror {
    pub identities: Identities,
    pub components: Vec<Box<dyn Writes>>,
    /// The components that refer to entities.
    referrers: Vec<usize>,
    references: References,
    /// Whether anything that a reference depends on has changed.
    unsettled: bool,
    /// The connection that the entities came from.
    pub epoch: super::Epoch,
    builder: EntityBuilder,
    targets: Vec<NetId>,
    settling: Vec<u32>,
}

impl Mirror {
    pub fn new(kinds: &Kinds, components: Vec<Box<dyn Writes>>) -> Self {
        let refers = |&number: &usize| kinds.components[number].has_entities;
        Self {
            referrers: (0..components.len()).filter(refers).collect(),
            components,
            ..Self::default()
        }
    }
}

/// A mirror, and the world that it writes to.
pub struct Reflection<'a, 'w> {
    pub mirror: &'a mut Mirror,
    pub edit: &'a mut Edit<'w>,
    pub resources: &'a mut Resources,
}

impl<'w> Reflection<'_, 'w> {
    fn split(&mut self) -> (&mut [Box<dyn Writes>], &mut EntityBuilder, Target<'_, 'w>) {
        let Mirror { identities, components, builder, .. } = &mut *self.mirror;
        (components, builder, Target { edit: self.edit, resources: self.resources, identities })
    }

    /// Resolves again the references to entities that have come or gone.
    pub fn settle(&mut self, replica: &Replica) -> Result<(), Disconnect> {
        if !std::mem::take(&mut self.mirror.unsettled) {
            return Ok(());
        }
        let mut slots = std::mem::take(&mut self.mirror.settling);
        slots.append(&mut self.mirror.references.stale);
        self.resolve(replica, &mut slots)?;
        slots.append(&mut self.mirror.references.withheld);
        self.resolve(replica, &mut slots)?;
        self.mirror.settling = slots;
        self.tidy(replica);
        Ok(())
    }

    /// Keeps the links in proportion to the references that there are.
    fn tidy(&mut self, replica: &Replica) {
        if self.mirror.references.forget_if_cluttered(replica.slots.len()) {
            replica.held().for_each(|(slot, _)| self.watch_all(replica, slot));
            self.mirror.references.note_all_made();
        }
    }

    fn resolve(&mut self, replica: &Replica, slots: &mut Vec<u32>) -> Result<(), Disconnect> {
        slots.sort_unstable();
        slots.dedup();
        for slot in slots.drain(..).map(|slot| slot as usize) {
            for at in 0..self.mirror.referrers.len() {
                let number = self.mirror.referrers[at];
                if replica.values[number].get(slot).is_some() {
                    self.refresh_referrer(replica, number, slot)?;
                }
            }
        }
        Ok(())
    }

    fn refresh_referrer(
        &mut self,
        replica: &Replica,
        number: usize,
        slot: usize,
    ) -> Result<(), Disconnect> {
        let (components, _, mut to) = self.split();
        components[number].refresh(&replica.values[number], slot, &mut to)?;
        self.watch(replica, number, slot);
        Ok(())
    }

    /// Notes what one component of a slot refers to.
    fn watch(&mut self, replica: &Replica, number: usize, slot: usize) {
        let Mirror { identities, components, references, targets, .. } = &mut *self.mirror;
        components[number].targets(&replica.values[number], slot, targets);
        if !targets.is_empty()
            && targets.iter().all(|id| identities.entities.contains_key(id))
            && !components[number].is_on(identities.by_slot[slot], self.edit)
        {
            references.withheld.push(slot as u32);
        }
        targets.drain(..).for_each(|target| references.add(target, slot as u32));
    }

    fn watch_all(&mut self, replica: &Replica, slot: usize) {
        (0..self.mirror.referrers.len())
            .for_each(|at| self.watch(replica, self.mirror.referrers[at], slot));
    }

    /// Despawns everything.
    pub fn clear(&mut self) {
        (0..self.mirror.identities.by_slot.len()).for_each(|slot| self.left(slot));
        (self.mirror.identities, self.mirror.references) = Default::default();
    }

    /// The components in the world that differ from the replica, and the entities that are missing.
    pub fn mismatches(&mut self, replica: &Replica) -> usize {
        let (components, _, to) = self.split();
        let wrong = |(slot, _)| {
            let all = components.iter().zip(&replica.values);
            usize::from(!to.edit.contains(to.identities.by_slot[slot]))
                + all.filter(|(component, values)| !component.matches(values, slot, &to)).count()
        };
        let held = replica.held().map(wrong).sum::<usize>();
        held + to.edit.world().query::<&Remote>().iter().len().saturating_sub(replica.len())
    }

    fn spawn(&mut self, replica: &Replica, slot: usize, id: NetId) -> Result<(), Disconnect> {
        let (components, builder, to) = self.split();
        if to.identities.entities.contains_key(&id) {
            let what = format_args!("the diff is inconsistent: {id:?} arrives twice");
            return Err(Disconnect::corrupt(what));
        }
        builder.clear();
        for (component, values) in components.iter().zip(&replica.values) {
            component.stage(values, slot, &to, builder)?;
        }
        if replica.slots[slot].owned {
            builder.add(Owned);
        }
        let entity = prediction::adopt_or_spawn(builder.add(Remote { id }), to.edit, to.resources);
        let identities = &mut self.mirror.identities;
        identities.by_slot[slot] = entity;
        identities.entities.insert(id, entity);
        identities.ids.insert(entity, id);
        self.watch_all(replica, slot);
        self.mirror.references.disturb(id);
        let (components, _, mut to) = self.split();
        components.iter_mut().for_each(|component| component.announce(entity, true, &mut to));
        Ok(())
    }
}

impl Observer for Reflection<'_, '_> {
    fn left(&mut self, slot: usize) {
        let Identities { by_slot, entities, ids } = &mut self.mirror.identities;
        let Some(entity) = by_slot.get_mut(slot).map(|at| std::mem::replace(at, Entity::DANGLING))
        else {
            return;
        };
        if let Some(id) = ids.remove(&entity) {
            entities.remove(&id);
            self.mirror.references.disturb(id);
            self.mirror.unsettled = true;
            let (components, _, mut to) = self.split();
            components.iter_mut().for_each(|component| component.announce(entity, false, &mut to));
            // The game may have despawned it first.
            let _ = self.edit.despawn(entity);
        }
    }

    fn arrived(&mut self, replica: &Replica, slot: usize) -> Result<(), Disconnect> {
        let Some(id) = replica.slots[slot].id else { return Ok(()) };
        let by_slot = &mut self.mirror.identities.by_slot;
        by_slot.resize(by_slot.len().max(slot + 1), Entity::DANGLING);
        let entity = by_slot[slot];
        self.mirror.unsettled = true;
        if !self.edit.contains(entity) {
            self.left(slot);
            return self.spawn(replica, slot, id).map(|()| self.tidy(replica));
        }
        match (replica.slots[slot].owned, self.edit.get::<Owned>(entity)) {
            (true, None) => drop(self.edit.insert(entity, (Owned,))),
            (false, Some(_)) => drop(self.edit.remove::<Owned>(entity)),
            _ => {}
        }
        let (components, _, mut to) = self.split();
        let mut all = components.iter_mut().zip(&replica.values);
        all.try_for_each(|(component, values)| component.refresh(values, slot, &mut to))?;
        self.watch_all(replica, slot);
        self.tidy(replica);
        Ok(())
    }

    fn updated(
        &mut self,
        replica: &Replica,
        number: usize,
        rows: &[Row],
    ) -> Result<(), Disconnect> {
        if self.mirror.referrers.contains(&number) {
            self.mirror.unsettled = true;
            for row in rows {
                self.refresh_referrer(replica, number, row.slot as usize)?;
            }
            self.tidy(replica);
            return Ok(());
        }
        let (components, _, mut to) = self.split();
        components[number].update(&replica.values[number], rows, &mut to)
    }
}
