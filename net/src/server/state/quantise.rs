//! The system that puts one component's changes into the store.

use std::any::{Any, TypeId};
use std::cell::RefCell;

use fearless_simd::{Level, dispatch};
use hecaton::hecs::Entity;
use hecaton::{Changes, Local, Parallel, Parent, ResMut, Tracked};
use parking_lot::Mutex;

use super::Store;
use super::entities::Entities;
use super::values::{NewTail, Outcome, Values};
use super::weave;
use super::world_space::Substitutes;
use crate::protocol::Kind;
use crate::value::{Fault, Writer};
use crate::wire::max_tail_bytes;
use crate::{Error, Replicate};

/// One value to store. No two of a tick have the same index.
struct Task {
    entity: Entity,
    index: u32,
    is_replacing: bool,
    has_substitute: bool,
    /// `None` if the value cannot be sent.
    outcome: Option<Outcome>,
}

#[derive(Default)]
pub struct Scratch {
    unchanged: Vec<Entity>,
    tasks: Vec<Task>,
    parallel: Parallel,
}

/// A thread's room for the value that it is on, and for the bits that its tasks have flipped.
#[derive(Default)]
struct Buffers {
    fields: Vec<u32>,
    tail: Vec<u8>,
    cuts: Vec<u32>,
    weave: weave::Scratch,
    flipped: Vec<u32>,
}

thread_local!(static BUFFERS: RefCell<Buffers> = RefCell::default());

pub fn quantise<T: Replicate + Tracked>(
    changes: Changes<T>,
    store: ResMut<Store>,
    mut scratch: Local<Scratch>,
) -> Result<(), Error> {
    let Store { unsent, protocol, round, entities, values, forest, world_space, .. } =
        store.into_inner();
    let Some(number) = protocol.kinds.component::<T>() else { return Ok(()) };
    let (kind, values) = (&protocol.kinds.components[number], &mut values[number]);
    let mut column = Column {
        source: Source {
            changes: &changes,
            substitutes: (&*world_space as &dyn Any).downcast_ref(),
        },
        relinked: (TypeId::of::<T>() == TypeId::of::<Parent>()).then_some(&forest.moved[..]),
        kind,
        bit: 1 << number,
        round: *round,
        entities,
        values,
    };
    column.take_removals();
    column.list_tasks(&mut scratch);
    column.write_values(&mut scratch);
    let faults = column.stamp_changes(&scratch.tasks);

    let [(entity, fault), others @ ..] = &faults[..] else { return Ok(()) };
    let others = match others.len() {
        0 => String::new(),
        count => format!(", and of {count} more,"),
    };
    unsent.report(format_args!("the {} of entity {entity:?}{others}", kind.name), *fault)
}

/// Where one component's values come from.
struct Source<'a, 'w, T: Tracked> {
    changes: &'a Changes<'w, T>,
    /// Only `Transform` has any.
    substitutes: Option<&'a Substitutes<T>>,
}

impl<T: Tracked> Source<'_, '_, T> {
    #[inline(always)]
    fn get(&self, task: &Task) -> Option<&T> {
        match self.substitutes {
            Some(substitutes) if task.has_substitute => substitutes.values.get(&task.entity),
            _ => self.changes.get(task.entity),
        }
    }
}

/// One component's part of the store, and the changes to put into it.
struct Column<'a, 'w, T: Tracked> {
    source: Source<'a, 'w, T>,
    /// For `Parent`, all the entities whose parent may have got or lost its id. It saves a search.
    relinked: Option<&'a [Entity]>,
    kind: &'a Kind,
    bit: u128,
    round: u32,
    entities: &'a mut Entities,
    values: &'a mut Values,
}

impl<T: Replicate + Tracked> Column<'_, '_, T> {
    fn take_removals(&mut self) {
        let Self { entities, values, .. } = self;
        values.grow(entities.records.len());
        // A reused index may still have the bit of the entity before.
        for index in entities.added.iter().filter_map(|&new| entities.index(new)) {
            values.set_held(index, false);
        }
        for gone in self.source.changes.removed() {
            if let Some(index) = entities.index(gone.entity) {
                entities.records[index].components &= !self.bit;
                values.set_held(index, false);
                entities.restructure(index, self.round);
                if self.kind.group_only {
                    entities.note_audience_change(index, self.round);
                }
            }
        }
    }

    /// Lists the values to store. One that has not changed is still new to an entity that has just got
    /// its id, and so is one that may refer to such an entity.
    fn list_tasks(&self, Scratch { unchanged, tasks, .. }: &mut Scratch) {
        let (changes, entities, bit) = (self.source.changes, &*self.entities, self.bit);
        unchanged.clone_from(&entities.added);
        unchanged.extend(self.source.substitutes.iter().flat_map(|it| &it.changed));
        if let Some(relinked) = self.relinked {
            unchanged.extend_from_slice(relinked);
        } else if self.kind.has_entities && !entities.added.is_empty() {
            let holders = entities.records.iter().filter(|record| record.components & bit != 0);
            unchanged.extend(holders.map(|record| record.entity));
        }
        unchanged.retain(|&entity| !changes.is_changed(entity) && changes.get(entity).is_some());
        unchanged.sort_unstable();
        unchanged.dedup();

        tasks.clear();
        let due = changes.changed().map(|(entity, _)| entity).chain(unchanged.iter().copied());
        due.for_each(|entity| {
            let Some(index) = entities.index(entity) else { return };
            let record = &entities.records[index];
            tasks.push(Task {
                entity,
                index: index as u32,
                is_replacing: record.components & bit != 0,
                has_substitute: record.is_in_world_space,
                outcome: None,
            });
        });
    }

    /// Quantises and stores each task's value, in parallel, and gives the task its outcome.
    fn write_values(&mut self, Scratch { tasks, parallel, .. }: &mut Scratch) {
        let (source, entities) = (&self.source, &*self.entities);
        let (setter, varies) = self.values.setter(self.round);
        let varies = Mutex::new(varies);
        let write_all = |tasks: &mut [Task], buffers: &mut Buffers| {
            let Buffers { fields, tail, cuts, weave, flipped } = buffers;
            flipped.clear();
            flipped.resize(T::FIELDS, 0);
            fields.resize(T::FIELDS, 0);
            dispatch!(Level::new(), _ => for task in tasks {
                let Some(value) = source.get(task) else { continue };
                // A small value stays in registers.
                let mut few = [0; 16];
                let fields = few.get_mut(..T::FIELDS).unwrap_or_else(|| &mut fields[..T::FIELDS]);
                if !tail.is_empty() {
                    tail.clear();
                    cuts.clear();
                }
                if write(value, fields, (tail, Some(cuts)), entities).is_ok() {
                    let tail = NewTail { bytes: tail, cuts, scratch: weave };
                    let (index, value) = (task.index as usize, (&*fields, tail));
                    // SAFETY: the feed lists an entity once, `unchanged` has only others, and each has
                    // an index of its own.
                    task.outcome = Some(unsafe { setter.set(index, value, task.is_replacing, flipped) });
                }
            });
            varies.lock().iter_mut().zip(flipped).for_each(|(varies, bits)| *varies |= *bits != 0);
        };
        parallel
            .for_each_slice(tasks, |_, tasks| BUFFERS.with_borrow_mut(|it| write_all(tasks, it)));
    }

    /// Records which values and entities changed in this round. Returns those that cannot be sent.
    fn stamp_changes(&mut self, tasks: &[Task]) -> Vec<(Entity, Fault)> {
        let (kind, round, entities, values) =
            (self.kind, self.round, &mut *self.entities, &mut *self.values);
        let mut faults = Vec::new();
        for task @ &Task { entity, index, is_replacing, outcome, .. } in tasks {
            let index = index as usize;
            if matches!(outcome, None | Some(Outcome::NeedsTail)) {
                match self.source.get(task).map(|value| tail_of(value, entities)) {
                    Some(Ok(tail)) if outcome.is_some() => values.set_tail(index, tail),
                    Some(Err(fault)) => faults.push((entity, fault)),
                    _ => {}
                }
            }
            let Some(outcome) = outcome else { continue };
            if !is_replacing {
                entities.records[index].components |= self.bit;
                values.set_held(index, true);
                entities.restructure(index, round);
                if kind.group_only {
                    entities.note_audience_change(index, round);
                }
            } else if outcome == Outcome::Same || kind.once {
                continue;
            } else if outcome != Outcome::Changed && !kind.layout.has_tail {
                // Only an arrival tells a client that an escape has ended.
                entities.restructure(index, round);
            }
            (values.changed[index], values.last_change) = (round, round);
            if !kind.is_restricted() {
                entities.changed[index] = round;
            }
        }
        faults
    }
}

#[inline(always)]
fn write(
    value: &impl Replicate,
    fields: &mut [u32],
    (tail, cuts): (&mut Vec<u8>, Option<&mut Vec<u32>>),
    map: &Entities,
) -> Result<(), Fault> {
    Writer::value_with_cuts(value, fields, (tail, cuts), map)?;
    let (bytes, limit) = (tail.len(), max_tail_bytes(tail));
    if bytes <= limit { Ok(()) } else { Err(Fault::TooLarge { bytes, limit }) }
}

/// Writes a value again, for what the parallel loop does not keep: a fault, or a tail with no room.
#[cold]
fn tail_of<T: Replicate>(value: &T, map: &Entities) -> Result<Vec<u8>, Fault> {
    let mut tail = Vec::new();
    write(value, &mut vec![0; T::FIELDS], (&mut tail, None), map).map(|()| tail)
}
