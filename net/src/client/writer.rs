//! Turns one component's quantised values into typed writes to the world.

use std::any::Any;

use hecaton::hecs::{Entity, EntityBuilder};
use hecaton::profiling::zone;
use hecaton::{Edit, Resources, Tick, Tracked, short_type_name};
use parking_lot::Mutex;

use super::gates::Gates;
use super::replica::Applied;
use super::show::Reset;
use super::table::EntityTable;
use super::values::Values;
use crate::ids::EntityMap;
use crate::value::Reader;
use crate::wire::columns::Row;
use crate::{Disconnect, NetId, Replicate};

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
    /// The tick that they are from.
    pub tick: Tick,
}

/// Writes one replicated component, whatever its type. With these defaults, it stays in the replica.
pub trait ComponentWriter: Any + Send + Sync {
    /// Adds the slot's value, if it has one, to an entity that is about to be spawned.
    fn add_to(&self, _: &Values, _slot: usize, _: &EntityTable, _: &mut EntityBuilder) -> Applied {
        Ok(())
    }
    /// Reports that an entity has arrived, or is leaving.
    fn announce(&mut self, _: Entity, _has_arrived: bool, _: &mut Target) {}
    /// Inserts, replaces or removes the component, so that the entity matches the slot.
    fn refresh(&mut self, _: &Values, _slot: usize, _: &mut Target) -> Applied {
        Ok(())
    }
    /// Replaces the component in many entities. Only for a type that holds no `Entity`.
    fn update(&mut self, _: &Values, _: &[Row], _: &mut Target) -> Applied {
        Ok(())
    }
    /// Appends the entities that the slot's value refers to.
    fn targets(&self, _: &Values, _slot: usize, _ids: &mut Vec<NetId>) {}
    /// Takes the component off an entity, and tells no listener.
    fn remove(&mut self, _: Entity, _: &mut Target) {}
    /// Whether the entity matches the slot.
    fn matches(&self, _: &Values, _slot: usize, _: &EntityTable, _: &Edit) -> bool {
        true
    }
    /// Its changes that wait for the shown tick, if they do.
    fn stage(&mut self) -> Option<&mut dyn Stage> {
        None
    }
}

/// For a component that is read straight from the replica when it is needed.
pub struct Unwritten;

impl ComponentWriter for Unwritten {}

/// What is told of each change that a writer makes to a `T`.
pub trait Sink<T>: Send + Sync + 'static {
    /// The name by which the game knows the component.
    fn name() -> String {
        short_type_name::<T>()
    }
    /// Whether it has no use for changes.
    fn is_idle(&self) -> bool;
    /// `values` are the old and the new.
    fn changed(&mut self, at: (Entity, Tick), values: [Option<&T>; 2], resources: &mut Resources);
    fn left(&mut self, at: (Entity, Tick), last: &T, resources: &mut Resources);
    /// The component was taken off without a word to the listeners.
    fn dropped(&mut self, _at: (Entity, Tick)) {}
    /// Whether the entity shows all that it should of its latest value.
    fn has_shown(&self, _: Entity, _: &Edit) -> bool {
        true
    }
    fn stage(&mut self) -> Option<&mut dyn Stage> {
        None
    }
}

/// One component's changes on their way from the latest tick to the shown one.
pub trait Stage {
    /// How many wait.
    fn len(&self) -> usize;
    /// Shows those that `gates` let through.
    fn show(&mut self, gates: &Gates, edit: &mut Edit, resources: &mut Resources);
    /// Gives an entity the server's value, in place of what a prediction has made of it.
    fn reset(&self, latest: (Entity, Tick), why: Reset, gates: &Gates, edit: &mut Edit);
    /// Stops moving an entity that stays on the client without the server's.
    fn freeze(&self, entity: Entity, edit: &mut Edit);
}

pub struct TypedWriter<T, S> {
    pub sink: S,
    component: std::marker::PhantomData<fn(T)>,
}

impl<T: Replicate + Tracked, S: Sink<T>> TypedWriter<T, S> {
    pub fn boxed(sink: S) -> Box<dyn ComponentWriter> {
        Box::new(Self { sink, component: std::marker::PhantomData })
    }

    #[cold]
    fn invalid() -> Disconnect {
        Disconnect::corrupt(format_args!("a value is not a valid {}", S::name()))
    }

    fn read(values: &Values, slot: usize, table: &EntityTable) -> Result<Option<T>, Disconnect> {
        let read = |(fields, tail)| Reader::value(fields, tail, table).ok_or_else(Self::invalid);
        values.get(slot).map(read).transpose()
    }

    /// The hot loop. It is compiled apart for a sink that is idle, and for a component with no tails.
    fn update_rows<const HAS_TAIL: bool>(
        &mut self,
        values: &Values,
        rows: &[Row],
        to: &mut Target,
    ) -> Applied {
        if self.sink.is_idle() {
            return Self::write_rows::<HAS_TAIL>(values, rows, to, |_, _, _, _| {});
        }
        zone!("listeners");
        let tick = to.tick;
        Self::write_rows::<HAS_TAIL>(values, rows, to, |entity, old, new, resources| {
            if old != new {
                self.sink.changed((entity, tick), [Some(old), Some(new)], resources);
            }
        })
    }

    #[inline(always)]
    fn write_rows<const HAS_TAIL: bool>(
        values: &Values,
        rows: &[Row],
        Target { edit, resources, table, .. }: &mut Target,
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

impl<T: Replicate + Tracked, S: Sink<T>> ComponentWriter for TypedWriter<T, S> {
    fn add_to(
        &self,
        values: &Values,
        slot: usize,
        table: &EntityTable,
        new: &mut EntityBuilder,
    ) -> Applied {
        Self::read(values, slot, table).map(|value| _ = value.map(|value| new.add(value)))
    }

    fn announce(&mut self, entity: Entity, has_arrived: bool, to: &mut Target) {
        if !self.sink.is_idle()
            && let Some(value) = to.edit.get::<T>(entity)
        {
            match has_arrived {
                true => self.sink.changed((entity, to.tick), [None, Some(value)], to.resources),
                false => self.sink.left((entity, to.tick), value, to.resources),
            }
        }
    }

    fn refresh(&mut self, values: &Values, slot: usize, to: &mut Target) -> Applied {
        let (entity, new) = (to.table.by_slot[slot], Self::read(values, slot, to.table)?);
        let old = to.edit.get::<T>(entity);
        if old != new.as_ref() && to.edit.contains(entity) {
            self.sink.changed((entity, to.tick), [old, new.as_ref()], to.resources);
            to.edit.set(entity, new.as_ref());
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

    fn remove(&mut self, entity: Entity, to: &mut Target) {
        to.edit.remove::<T>(entity);
        self.sink.dropped((entity, to.tick));
    }

    fn matches(&self, values: &Values, slot: usize, table: &EntityTable, edit: &Edit) -> bool {
        let entity = table.by_slot[slot];
        Self::read(values, slot, table).is_ok_and(|new| new.as_ref() == edit.get(entity))
            && self.sink.has_shown(entity, edit)
    }

    fn stage(&mut self) -> Option<&mut dyn Stage> {
        self.sink.stage()
    }
}
