//! Keeps a client's world the same as its replica.
//!
//! Most rows are plain writes. A component that holds an `Entity` takes more work, because its decoded
//! value also changes when that entity arrives or leaves. `references` lists the slots that this affects,
//! and they are decoded again after the packet.
//!
//! In a game that predicts, interpolates or has hierarchies, the mirror is *staged*. What it writes then is
//! only each entity's `Confirmed` values, and `show` makes them visible later.

use hecaton::hecs::{Entity, EntityBuilder};
use hecaton::{Edit, Parent, Resources, Tick};

use super::gates::Gates;
use super::references::References;
use super::replica::{Applied, Observer, Replica};
use super::structure::{Owned, Remote, Standing, Structure};
use super::table::EntityTable;
use super::writer::{ComponentWriter, Target};
use crate::branch::Branch;
use crate::ids::{EntityMap, Unmapped};
use crate::prediction::StateTick;
use crate::prespawned::Prespawns;
use crate::protocol::{Kind, Kinds};
use crate::teleport::Teleported;
use crate::wire::columns::Row;
use crate::{Disconnect, NetId, Prespawned};

/// Finds the entity that the client has spawned ahead of time for one that is arriving.
pub type FindPredicted = fn(&EntityBuilder, &Edit, &Resources) -> Option<Entity>;

/// The numbers of the components that make up an entity's standing, if the game has them.
#[derive(Clone, Copy, Default)]
struct Numbers {
    parent: Option<usize>,
    branch: Option<usize>,
    state_tick: Option<usize>,
}

/// The resource with the client's entity for each slot, and a writer for each replicated component.
#[derive(Default)]
pub struct Mirror {
    pub table: EntityTable,
    pub components: Vec<Box<dyn ComponentWriter>>,
    /// Of each of those.
    kinds: Vec<Kind>,
    numbers: Numbers,
    references: References,
    pub is_staged: bool,
    /// Whether changes wait for the shown tick, and not only for the rest of their hierarchy.
    pub is_delayed: bool,
    pub structure: Structure,
    pub gates: Gates,
    /// Lets an arriving entity take the place of one that the client has predicted.
    pub find_predicted: Option<FindPredicted>,
    /// The connection that the entities came from.
    pub epoch: u64,
    /// The tick of the snapshot that is being applied, or was last.
    pub tick: Tick,
    /// Scratch space.
    builder: EntityBuilder,
    targets: Vec<NetId>,
}

impl Mirror {
    pub fn new(kinds: &Kinds, components: Vec<Box<dyn ComponentWriter>>) -> Self {
        let numbers = Numbers {
            parent: kinds.component::<Parent>(),
            branch: kinds.component::<Branch>(),
            state_tick: kinds.component::<StateTick>(),
        };
        Self { kinds: kinds.components.clone(), numbers, components, ..Self::default() }
    }

    /// Whether a component's values refer to entities.
    fn is_referrer(&self, number: usize) -> bool {
        self.kinds[number].has_entities
    }

    /// How many changes wait to be shown.
    pub fn waiting(&mut self) -> usize {
        let stages = self.components.iter_mut().filter_map(|it| it.stage());
        self.structure.len() + stages.map(|stage| stage.len()).sum::<usize>()
    }

    /// The components in the world that differ from the replica, and the entities that are missing.
    pub fn mismatches(&self, replica: &Replica, edit: &Edit) -> usize {
        let wrong = |(slot, id)| {
            let (entity, all) =
                (self.table.by_slot[slot], self.components.iter().zip(&replica.values));
            usize::from(
                edit.get(entity) != Some(&Remote { id }) || !self.structure.has_shown(entity, edit),
            ) + all.filter(|(it, values)| !it.matches(values, slot, &self.table, edit)).count()
        };
        let extra = edit.entities_with::<Remote>().filter(|&it| self.table.slot(it).is_none());
        replica.held().map(wrong).sum::<usize>() + extra.count()
    }

    /// Passes a slot's standing on to be shown.
    fn note_standing(&mut self, replica: &Replica, slot: usize) {
        let (entity, table, numbers) = (self.table.by_slot[slot], &self.table, self.numbers);
        let standing = Standing {
            id: replica.slots[slot].id,
            is_owned: replica.slots[slot].owned,
            parent: replica.read(numbers.parent, slot, table).map(|Parent(parent)| parent),
            parent_id: replica.read(numbers.parent, slot, &Unmapped).map(|Parent(id)| id),
            branch: replica.read(numbers.branch, slot, table).unwrap_or_default(),
        };
        self.structure.push(entity, self.tick, standing);
        if numbers.state_tick.and_then(|number| replica.values[number].get(slot)).is_some() {
            self.gates.predicted.insert(entity);
        } else if self.gates.predicted.remove(&entity) && self.gates.is_predicting {
            self.gates.ahead.insert(entity, self.tick);
        }
    }
}

/// A mirror, and the world that it writes to.
pub struct Applier<'a, 'w> {
    pub mirror: &'a mut Mirror,
    pub edit: &'a mut Edit<'w>,
    pub resources: &'a mut Resources,
}

impl<'w> Applier<'_, 'w> {
    /// The mirror is taken out of its resource while it writes, so that listeners can have all the resources.
    pub fn with(edit: &mut Edit, resources: &mut Resources, work: impl FnOnce(&mut Applier)) {
        let Some(mut mirror) = resources.get_mut::<Mirror>().map(std::mem::take) else { return };
        work(&mut Applier { mirror: &mut mirror, edit, resources });
        *resources.get_or_insert_with(Mirror::default) = mirror;
    }

    fn split(&mut self) -> (&mut [Box<dyn ComponentWriter>], Target<'_, 'w>) {
        let Mirror { table, components, tick, .. } = &mut *self.mirror;
        (components, Target { edit: self.edit, resources: self.resources, table, tick: *tick })
    }

    /// Resolves again the references to entities that have come or gone.
    pub fn settle(&mut self, replica: &Replica) -> Applied {
        if self.mirror.references.stale.is_empty() {
            return Ok(());
        }
        let mut slots = std::mem::take(&mut self.mirror.references.stale);
        slots.sort_unstable();
        slots.dedup();
        for slot in slots.drain(..).map(|slot| slot as usize) {
            for (number, values) in replica.values.iter().enumerate() {
                if self.mirror.is_referrer(number) && values.get(slot).is_some() {
                    self.refresh_referrer(replica, number, slot)?;
                }
            }
        }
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

    fn refresh_referrer(&mut self, replica: &Replica, number: usize, slot: usize) -> Applied {
        let (components, mut to) = self.split();
        components[number].refresh(&replica.values[number], slot, &mut to)?;
        self.index(replica, number, slot);
        if Some(number) == self.mirror.numbers.parent {
            self.mirror.note_standing(replica, slot);
        }
        Ok(())
    }

    /// Makes all of an entity's components match its slot.
    pub fn refresh(&mut self, replica: &Replica, slot: usize) -> Applied {
        let (components, mut to) = self.split();
        let mut all = components.iter_mut().zip(&replica.values);
        all.try_for_each(|(component, values)| component.refresh(values, slot, &mut to))
    }

    /// Indexes the entities that one component of a slot refers to.
    fn index(&mut self, replica: &Replica, number: usize, slot: usize) {
        let Mirror { components, references, targets, .. } = &mut *self.mirror;
        components[number].targets(&replica.values[number], slot, targets);
        targets.drain(..).for_each(|target| references.add(target, slot as u32));
    }

    fn index_all(&mut self, replica: &Replica, slot: usize) {
        for number in 0..replica.values.len() {
            if self.mirror.is_referrer(number) {
                self.index(replica, number, slot);
            }
        }
    }

    /// Merges the server's entities with the prespawned ones that the game has put in the place of others.
    pub fn merge_replaced(&mut self, replica: &Replica) -> Applied {
        while let Some(old) = self.resources.get_mut::<Prespawns>().and_then(|it| it.replaced.pop())
        {
            self.mirror.table.slot(old).map_or(Ok(()), |slot| self.arrived(replica, slot))?;
        }
        self.settle(replica)
    }

    /// Despawns everything.
    pub fn clear(&mut self) {
        (0..self.mirror.table.by_slot.len()).for_each(|slot| self.left(slot));
        self.show(None);
        let Mirror { table, references, structure, gates, .. } = &mut *self.mirror;
        (*table, *references, *structure, *gates) = Default::default();
    }

    fn spawn(&mut self, replica: &Replica, slot: usize, id: NetId) -> Applied {
        let Mirror { table, components, builder, is_staged, .. } = &mut *self.mirror;
        if table.entity(id).is_some() {
            let what = format_args!("the snapshot is inconsistent: {id:?} arrives twice");
            return Err(Disconnect::corrupt(what));
        }
        builder.clear();
        for (component, values) in components.iter().zip(&replica.values) {
            component.add_to(values, slot, table, builder)?;
        }
        // A prespawned entity is there all along, so only its values wait.
        if !*is_staged || builder.has::<Prespawned>() {
            builder.add(Remote { id });
        }
        if !*is_staged && replica.slots[slot].owned {
            builder.add(Owned);
        }
        let prespawned = self.take_prespawned(replica, slot);
        let Mirror { table, builder, find_predicted, .. } = &mut *self.mirror;
        let predicted = || find_predicted.and_then(|find| find(builder, self.edit, self.resources));
        let own = prespawned.or_else(predicted).filter(|&it| table.slot(it).is_none());
        let entity = match own {
            Some(entity) => self.edit.insert(entity, builder.build()).map_or(entity, |()| entity),
            None => self.edit.spawn(builder.build()),
        };
        table.insert(slot, id, entity);
        let (components, mut to) = self.split();
        components.iter_mut().for_each(|component| component.announce(entity, true, &mut to));
        if let Some(teleported) = to.resources.get_mut::<Teleported>().filter(|_| own.is_none()) {
            teleported.forget(entity, to.tick);
        }
        Ok(())
    }

    /// The client's own entity for the one that is arriving, less the components that the server's lacks.
    fn take_prespawned(&mut self, replica: &Replica, slot: usize) -> Option<Entity> {
        let key = *self.mirror.builder.get::<&Prespawned>()?;
        let entity = self.resources.get::<Prespawns>()?.find(key, self.edit)?;
        // The server has replaced its entity, and the old one has yet to leave.
        self.mirror.table.slot(entity).into_iter().for_each(|old| self.left(old));
        let (components, mut to) = self.split();
        let all = components.iter_mut().zip(&replica.values);
        all.filter(|it| it.1.get(slot).is_none()).for_each(|it| it.0.remove(entity, &mut to));
        Some(entity)
    }
}

impl Observer for Applier<'_, '_> {
    fn left(&mut self, slot: usize) {
        let Some((id, entity)) = self.mirror.table.remove(slot) else { return };
        self.mirror.references.invalidate(id);
        let Mirror { table, components, kinds, tick, .. } = &mut *self.mirror;
        let mut to = Target { edit: self.edit, resources: self.resources, table, tick: *tick };
        let stays = to.edit.get::<Prespawned>(entity).is_some();
        for (component, kind) in components.iter_mut().zip(kinds) {
            component.announce(entity, false, &mut to);
            (stays && kind.is_restricted()).then(|| component.remove(entity, &mut to));
        }
        match self.mirror.is_staged {
            true => self.mirror.structure.push(entity, self.mirror.tick, Standing::default()),
            false => self.depart(entity),
        }
    }

    fn arrived(&mut self, replica: &Replica, slot: usize) -> Applied {
        let Some(id) = replica.slots[slot].id else { return Ok(()) };
        let by_slot = &mut self.mirror.table.by_slot;
        by_slot.resize(by_slot.len().max(slot + 1), Entity::DANGLING);
        let entity = by_slot[slot];
        let is_held = self.edit.contains(entity) || self.edit.may_return(entity);
        if is_held {
            if !self.mirror.is_staged {
                self.edit.set(entity, replica.slots[slot].owned.then_some(&Owned));
            }
            self.refresh(replica, slot)?;
        } else {
            self.left(slot);
            self.spawn(replica, slot, id)?;
        }
        if self.mirror.is_staged {
            self.mirror.note_standing(replica, slot);
        }
        self.index_all(replica, slot);
        if !is_held {
            // Its own references are indexed by now, and one may be to itself.
            self.mirror.references.invalidate(id);
        }
        self.compact(replica);
        Ok(())
    }

    fn updated(&mut self, replica: &Replica, number: usize, rows: &[Row]) -> Applied {
        let mut slots = rows.iter().map(|row| row.slot as usize);
        if self.mirror.is_referrer(number) {
            slots.try_for_each(|slot| self.refresh_referrer(replica, number, slot))?;
            self.compact(replica);
            return Ok(());
        } else if Some(number) == self.mirror.numbers.branch {
            slots.for_each(|slot| self.mirror.note_standing(replica, slot));
        }
        let (components, mut to) = self.split();
        components[number].update(&replica.values[number], rows, &mut to)
    }
}
