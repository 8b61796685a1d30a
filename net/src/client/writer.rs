//! Turns one component's quantised values into typed writes to the world, and tells its listeners.

use std::any::Any;

use ahash::AHashMap;
use hecaton::hecs::{Entity, EntityBuilder};
use hecaton::profiling::zone;
use hecaton::{Edit, Resources, Tracked, short_type_name};
use parking_lot::Mutex;

use super::replica::Applied;
use super::values::Values;
use crate::ids::EntityMap;
use crate::value::Reader;
use crate::wire::columns::Row;
use crate::{Disconnect, NetId, Prespawned, Replicate};

/// What the server did to one component of one of a client's entities.
#[derive(Debug, PartialEq)]
pub enum Change<'a, T> {
    /// The entity gained it, or arrived with it.
    Added(&'a T),
    /// It has a different value.
    Changed {
        /// The value before.
        old: &'a T,
        /// The value now.
        new: &'a T,
    },
    /// The entity lost it, or left with it.
    Removed(&'a T),
}

pub type Listener<T> = Box<dyn FnMut(Entity, Change<T>, &mut Resources) + Send + Sync>;

/// The client's entities, by slot and by id.
#[derive(Clone, Default)]
pub struct EntityTable {
    /// `Entity::DANGLING` for an empty slot.
    pub by_slot: Vec<Entity>,
    pub entities: AHashMap<NetId, Entity>,
    pub ids: AHashMap<Entity, NetId>,
}

impl EntityMap for EntityTable {
    fn net_id(&self, entity: Entity) -> Option<NetId> {
        self.ids.get(&entity).copied()
    }

    fn entity(&self, id: NetId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }
}

/// Lists the entities that a value asks for while it is read.
struct Referenced<'a>(Mutex<&'a mut Vec<NetId>>);

impl EntityMap for Referenced<'_> {
    fn net_id(&self, _: Entity) -> Option<NetId> {
        None
    }

    fn entity(&self, id: NetId) -> Option<Entity> {
        self.0.lock().push(id);
        None
    }
}

/// The world that changes are written to.
pub struct Target<'a, 'w> {
    pub edit: &'a mut Edit<'w>,
    pub resources: &'a mut Resources,
    pub table: &'a EntityTable,
}

/// Writes one replicated component, whatever its type.
pub trait ComponentWriter: Any + Send + Sync {
    /// Adds the slot's value, if it has one, to an entity that is about to be spawned.
    fn stage(&self, values: &Values, slot: usize, to: &Target, new: &mut EntityBuilder) -> Applied;
    /// Tells the listeners that an entity has arrived, or is about to leave.
    fn announce(&mut self, entity: Entity, arrived: bool, to: &mut Target);
    /// Inserts, replaces or removes the component, so that the entity matches the slot.
    fn refresh(&mut self, values: &Values, slot: usize, to: &mut Target) -> Applied;
    /// Replaces the component in many entities. Only for a type that holds no `Entity`.
    fn update(&mut self, values: &Values, rows: &[Row], to: &mut Target) -> Applied;
    /// Appends the entities that the slot's value refers to.
    fn targets(&self, values: &Values, slot: usize, ids: &mut Vec<NetId>);
    /// Whether the entity has the component.
    fn is_on(&self, entity: Entity, edit: &Edit) -> bool;
    /// Takes the component off an entity, and tells no listener.
    fn remove(&self, entity: Entity, edit: &mut Edit);
    /// Whether the entity matches the slot.
    fn matches(&self, values: &Values, slot: usize, table: &EntityTable, edit: &Edit) -> bool;
}

pub struct TypedWriter<T> {
    pub listeners: Vec<Listener<T>>,
}

impl<T: Replicate + Tracked> TypedWriter<T> {
    pub fn boxed() -> Box<dyn ComponentWriter> {
        Box::new(Self { listeners: Vec::new() })
    }

    #[cold]
    fn invalid() -> Disconnect {
        Disconnect::corrupt(format_args!("a value is not a valid {}", short_type_name::<T>()))
    }

    /// The value that the slot's entity should have. That is `Entity::DANGLING` until it is spawned.
    fn wanted(
        values: &Values,
        slot: usize,
        table: &EntityTable,
        edit: &Edit,
    ) -> Result<Option<T>, Disconnect> {
        let Some((fields, tail)) = values.get(slot) else { return Ok(None) };
        let value: T = Reader::value(fields, tail, table).ok_or_else(Self::invalid)?;
        let entity = table.by_slot[slot];
        if value.fits(entity, edit) {
            return Ok(Some(value));
        }
        // A prespawned entity's parent may be one that both sides have, and that is never sent.
        let own = edit.get::<Prespawned>(entity).and(edit.get::<T>(entity));
        Ok(own.filter(|own| own.fits(entity, edit)).cloned())
    }

    #[inline(always)]
    fn tell<'a>(
        &mut self,
        entity: Entity,
        change: impl Fn() -> Change<'a, T>,
        resources: &mut Resources,
    ) {
        for listener in &mut self.listeners {
            listener(entity, change(), resources);
        }
    }

    /// The hot loop. It is compiled apart for a component with no listener, and for one with no tails.
    fn update_rows<const HAS_TAIL: bool>(
        &mut self,
        values: &Values,
        rows: &[Row],
        to: &mut Target,
    ) -> Applied {
        if self.listeners.is_empty() {
            return Self::write_rows::<HAS_TAIL>(values, rows, to, |_, _, _, _| {});
        }
        zone!("listeners");
        Self::write_rows::<HAS_TAIL>(values, rows, to, |entity, old, new, resources| {
            if old != new {
                self.tell(entity, || Change::Changed { old, new }, resources);
            }
        })
    }

    #[inline(always)]
    fn write_rows<const HAS_TAIL: bool>(
        values: &Values,
        rows: &[Row],
        Target { edit, resources, table }: &mut Target,
        mut changing: impl FnMut(Entity, &T, &T, &mut Resources),
    ) -> Applied {
        let (table, get) = (*table, values.getter::<T, HAS_TAIL>());
        let by_slot = &table.by_slot[..];
        let entity =
            move |row: &Row| by_slot.get(row.slot as usize).copied().unwrap_or(Entity::DANGLING);
        let written = edit.writer::<T>().try_for_each(
            rows,
            entity,
            #[inline(always)]
            |row, old| {
                let (fields, tail) = get(row.slot);
                let new: T = Reader::value(fields, tail, table).ok_or(())?;
                changing(entity(row), old, &new, resources);
                *old = new;
                Ok(())
            },
        );
        written.map_err(|()| Self::invalid())
    }
}

impl<T: Replicate + Tracked> ComponentWriter for TypedWriter<T> {
    fn stage(&self, values: &Values, slot: usize, to: &Target, new: &mut EntityBuilder) -> Applied {
        if let Some(value) = Self::wanted(values, slot, to.table, to.edit)? {
            new.add(value);
        }
        Ok(())
    }

    fn announce(&mut self, entity: Entity, arrived: bool, to: &mut Target) {
        if !self.listeners.is_empty()
            && let Some(value) = to.edit.get::<T>(entity)
        {
            let change = || if arrived { Change::Added(value) } else { Change::Removed(value) };
            self.tell(entity, change, to.resources);
        }
    }

    fn refresh(&mut self, values: &Values, slot: usize, to: &mut Target) -> Applied {
        let entity = to.table.by_slot[slot];
        match (Self::wanted(values, slot, to.table, to.edit)?, to.edit.get::<T>(entity)) {
            (new, old) if new.as_ref() == old => {}
            (Some(new), Some(old)) => {
                self.tell(entity, || Change::Changed { old, new: &new }, to.resources);
                to.edit.get_mut(entity).into_iter().zip([new]).for_each(|(old, new)| *old = new);
            }
            (Some(new), None) => {
                if to.edit.insert(entity, (new,)).is_ok() {
                    self.announce(entity, true, to);
                }
            }
            (None, _) => {
                self.announce(entity, false, to);
                to.edit.remove::<T>(entity);
            }
        }
        Ok(())
    }

    fn update(&mut self, values: &Values, rows: &[Row], to: &mut Target) -> Applied {
        match values.has_tail {
            true => self.update_rows::<true>(values, rows, to),
            false => self.update_rows::<false>(values, rows, to),
        }
    }

    fn targets(&self, values: &Values, slot: usize, ids: &mut Vec<NetId>) {
        if let Some((fields, tail)) = values.get(slot) {
            Reader::value::<T>(fields, tail, &Referenced(Mutex::new(ids)));
        }
    }

    fn is_on(&self, entity: Entity, edit: &Edit) -> bool {
        edit.get::<T>(entity).is_some()
    }

    fn remove(&self, entity: Entity, edit: &mut Edit) {
        edit.remove::<T>(entity);
    }

    fn matches(&self, values: &Values, slot: usize, table: &EntityTable, edit: &Edit) -> bool {
        let held = edit.get(table.by_slot[slot]);
        Self::wanted(values, slot, table, edit).is_ok_and(|new| new.as_ref() == held)
    }
}
