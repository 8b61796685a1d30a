//! The prediction history: what one component was predicted to be in each recent tick.

use std::fmt::Debug;

use hecaton::hecs::Entity;
use hecaton::{Edit, Tick, Tracked, short_type_name};

use super::Mispredicted;
use super::server::Exact;
use crate::ids::Unmapped;
use crate::timeline::MAX_TICKS;
use crate::value::Writer;
use crate::{Confirmed, Replicate};

/// The history of one predicted component, whatever its type.
pub trait History: Send + Sync {
    /// Remembers these entities, which are sorted, as of `tick`.
    fn record(&mut self, edit: &Edit, tick: Tick, entities: &mut dyn Iterator<Item = Entity>);
    /// Whether the server's value differs from the predicted one once both are quantised.
    fn differs(&mut self, edit: &Edit, entity: Entity, tick: Tick) -> bool;
    fn explain(&self, edit: &Edit, entity: Entity, tick: Tick) -> Mispredicted;
    /// Sets the component to what was remembered.
    fn restore(&self, edit: &mut Edit, entity: Entity, tick: Tick);
    /// Sets it to the server's exact value.
    fn confirm(&self, edit: &mut Edit, entity: Entity);
    /// Sets it to the quantised value that other clients have, when prediction ends.
    fn release(&self, edit: &mut Edit, entity: Entity);
}

pub struct TypedHistory<T> {
    /// A ring of `MAX_TICKS` ticks, each sorted by entity.
    ticks: Vec<Vec<(Entity, T)>>,
    /// The fields and tails of the two values that are compared.
    scratch: [(Vec<u32>, Vec<u8>); 2],
}

impl<T: Clone> TypedHistory<T> {
    pub fn new() -> Self {
        Self { ticks: vec![Vec::new(); MAX_TICKS as usize], scratch: Default::default() }
    }
}

/// Inserts, replaces or removes a component, unless the entity is gone.
pub fn set<T: Tracked>(edit: &mut Edit, entity: Entity, value: Option<&T>) {
    match (value, edit.get_mut::<T>(entity)) {
        (Some(value), Some(old)) => old.clone_from(value),
        (Some(value), None) => drop(edit.insert(entity, (value.clone(),))),
        (None, Some(_)) => drop(edit.remove::<T>(entity)),
        (None, None) => {}
    }
}

fn remembered<T>(ticks: &[Vec<(Entity, T)>], entity: Entity, tick: Tick) -> Option<&T> {
    let all = &ticks[(tick.0 % MAX_TICKS) as usize];
    Some(&all[all.binary_search_by_key(&entity, |row| row.0).ok()?].1)
}

fn exact<'a, T: Tracked>(edit: &'a Edit, entity: Entity) -> Option<&'a T> {
    edit.get::<Exact<T>>(entity)?.0.as_ref()
}

impl<T: Replicate + Tracked + Debug> History for TypedHistory<T> {
    fn record(&mut self, edit: &Edit, tick: Tick, entities: &mut dyn Iterator<Item = Entity>) {
        let all = &mut self.ticks[(tick.0 % MAX_TICKS) as usize];
        all.clear();
        all.extend(entities.filter_map(|entity| Some((entity, edit.get::<T>(entity)?.clone()))));
    }

    fn differs(&mut self, edit: &Edit, entity: Entity, tick: Tick) -> bool {
        let values = [remembered(&self.ticks, entity, tick), exact::<T>(edit, entity)];
        let [Some(predicted), Some(confirmed)] = values else {
            return values[0].is_some() != values[1].is_some();
        };
        for (value, (fields, tail)) in [predicted, confirmed].into_iter().zip(&mut self.scratch) {
            fields.resize(T::FIELDS, 0);
            tail.clear();
            // The server's value was sent, so it differs from one that could not be.
            if Writer::value(value, fields, tail, &Unmapped).is_err() {
                return true;
            }
        }
        self.scratch[0] != self.scratch[1]
    }

    fn explain(&self, edit: &Edit, entity: Entity, tick: Tick) -> Mispredicted {
        let [predicted, confirmed] =
            [remembered(&self.ticks, entity, tick), exact::<T>(edit, entity)]
                .map(|value| value.map_or("nothing".into(), |value| format!("{value:?}")));
        Mispredicted { entity, component: short_type_name::<T>(), tick, predicted, confirmed }
    }

    fn restore(&self, edit: &mut Edit, entity: Entity, tick: Tick) {
        set(edit, entity, remembered(&self.ticks, entity, tick));
    }

    fn confirm(&self, edit: &mut Edit, entity: Entity) {
        let value = exact::<T>(edit, entity).cloned();
        set(edit, entity, value.as_ref());
    }

    fn release(&self, edit: &mut Edit, entity: Entity) {
        let value = edit.get::<Confirmed<T>>(entity).map(|confirmed| confirmed.0.clone());
        set(edit, entity, value.as_ref());
    }
}
