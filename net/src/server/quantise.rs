//! Puts a component's changes into the store, on as many threads as they are worth.

use std::cell::RefCell;

use fearless_simd::{Level, dispatch};
use hecaton::hecs::Entity;
use hecaton::{Changes, Local, Parallel, ResMut, Tracked};
use parking_lot::Mutex;

use super::entities::Entities;
use super::store::{Outcome, Store};
use crate::value::{Fault, Writer};
use crate::wire::max_tail_bytes;
use crate::{Error, Replicate};

/// A value's place in the store is fetched this many values before it is set.
const TASKS_AHEAD: usize = 12;

/// One value to store. No two of a round have the same index.
struct Task {
    entity: Entity,
    index: u32,
    was_held: bool,
    /// `None` if it cannot be sent.
    outcome: Option<Outcome>,
}

#[derive(Default)]
pub struct Scratch {
    unchanged: Vec<Entity>,
    tasks: Vec<Task>,
    parallel: Parallel,
}

/// A thread's room for the value that it is on, and the lanes that its batch has stirred.
#[derive(Default)]
struct Bench {
    lanes: Vec<u32>,
    tail: Vec<u8>,
    stirred: Vec<u32>,
}

thread_local!(static BENCH: RefCell<Bench> = RefCell::default());

#[inline(always)]
fn write(
    value: &impl Replicate,
    lanes: &mut [u32],
    tail: &mut Vec<u8>,
    map: &Entities,
) -> Result<(), Fault> {
    Writer::value(value, lanes, tail, map)?;
    let (bytes, limit) = (tail.len(), max_tail_bytes(tail));
    if bytes <= limit { Ok(()) } else { Err(Fault::TooLarge { bytes, limit }) }
}

/// Writes a value again, for what the parallel loop does not keep: a fault, or a tail with no place.
#[cold]
fn tail_of<T: Replicate>(value: &T, map: &Entities) -> Result<Vec<u8>, Fault> {
    let mut tail = Vec::new();
    write(value, &mut vec![0; T::FIELDS], &mut tail, map).map(|()| tail)
}

pub fn quantise<T: Replicate + Tracked>(
    changes: Changes<T>,
    store: ResMut<Store>,
    mut scratch: Local<Scratch>,
) -> Result<(), Error> {
    let Store { unsent, protocol, round, entities, values, .. } = store.into_inner();
    let Some(number) = protocol.kinds.component::<T>() else { return Ok(()) };
    let (kind, values, round) = (&protocol.kinds.components[number], &mut values[number], *round);
    let (bit, Scratch { unchanged, tasks, parallel }) = (1 << number, &mut *scratch);
    values.grow(entities.records.len());

    for index in entities.added.iter().filter_map(|&new| entities.index(new)) {
        values.set_held(index, false);
    }
    for gone in changes.removed() {
        if let Some(index) = entities.index(gone.entity) {
            entities.records[index].components &= !bit;
            values.set_held(index, false);
            entities.restructure(index, round);
        }
    }
    // A value that has not changed is still new to an entity that just got its id, and so is one
    // that refers to such an entity.
    unchanged.clone_from(&entities.added);
    if kind.has_entities && !entities.added.is_empty() {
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
        let was_held = entities.records[index].components & bit != 0;
        tasks.push(Task { entity, index: index as u32, was_held, outcome: None });
    });

    let count_stirred = |stirred: &[u8]| stirred.iter().filter(|&&bits| bits > 0).count();
    let stirred_before = count_stirred(&values.stirred);
    let (setter, all_stirred) = values.setter();
    let all_stirred = Mutex::new(all_stirred);
    parallel.for_each_slice(tasks, |_, tasks| {
        BENCH.with_borrow_mut(|Bench { lanes, tail, stirred }| {
            stirred.clear();
            stirred.resize(T::FIELDS, 0);
            lanes.resize(T::FIELDS, 0);
            dispatch!(Level::new(), _ => for at in 0..tasks.len() {
                tasks.get(at + TASKS_AHEAD).into_iter().for_each(|it| setter.prefetch(it.index as usize));
                let task = &mut tasks[at];
                let Some(value) = changes.get(task.entity) else { continue };
                // Few lanes stay in registers.
                let mut few = [0; 16];
                let lanes = few.get_mut(..T::FIELDS).unwrap_or_else(|| &mut lanes[..T::FIELDS]);
                tail.clear();
                if write(value, lanes, tail, entities).is_err() {
                    continue;
                }
                let (index, value) = (task.index as usize, (&*lanes, &tail[..]));
                // SAFETY: the feed lists an entity once, `unchanged` has only others, and each has an
                // index of its own.
                task.outcome = Some(unsafe { setter.set(index, value, task.was_held, stirred) });
            });
            let own = kind
                .layout
                .widths
                .iter()
                .zip(stirred)
                .map(|(&bits, own)| bits * u8::from(*own != 0));
            all_stirred.lock().iter_mut().zip(own).for_each(|(all, own)| *all |= own);
        });
    });

    if count_stirred(&values.stirred) > stirred_before {
        values.arrange_update(number, kind);
    }

    let mut faults = Vec::new();
    for &Task { entity, index, was_held, outcome } in &*tasks {
        let index = index as usize;
        if matches!(outcome, None | Some(Outcome::NeedsTail)) {
            match changes.get(entity).map(|value| tail_of(value, entities)) {
                Some(Ok(tail)) if outcome.is_some() => values.set_tail(index, tail),
                Some(Err(fault)) => faults.push((entity, fault)),
                _ => {}
            }
        }
        let Some(outcome) = outcome else { continue };
        if !was_held {
            entities.records[index].components |= bit;
            values.set_held(index, true);
            entities.restructure(index, round);
        } else if outcome == Outcome::Same || kind.once {
            continue;
        } else if outcome != Outcome::Changed && !kind.layout.has_tail {
            // Only an arrival tells a client that an escape has ended.
            entities.restructure(index, round);
        }
        (values.changed[index], values.last_change) = (round, round);
        if !kind.owner_only {
            entities.changed[index] = round;
        }
    }
    let [(entity, fault), others @ ..] = &faults[..] else { return Ok(()) };
    let others = match others.len() {
        0 => String::new(),
        count => format!(", and of {count} more,"),
    };
    unsent.report(format_args!("the {} of entity {entity:?}{others}", kind.name), *fault)
}
