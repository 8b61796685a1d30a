//! Compares one predicted component with the server's, and takes the server's.

use std::fmt::Debug;
use std::marker::PhantomData;

use hecaton::hecs::Entity;
use hecaton::{Edit, Resources, Rollback, Tick, Tracked, short_type_name};

use super::Mispredicted;
use super::reported::Reported;
use super::server::Exact;
use crate::Replicate;
use crate::ids::Unmapped;
use crate::value::Writer;

/// One predicted component, whatever its type.
pub trait PredictedComponent: Send + Sync {
    /// Whether the server's value differs from the one that was predicted for `tick`, once both are quantised.
    fn differs(&mut self, resources: &Resources, entity: Entity, tick: Tick) -> bool;
    fn explain(&self, resources: &Resources, entity: Entity, tick: Tick) -> Mispredicted;
    /// Sets it to the server's exact value.
    fn confirm(&self, edit: &mut Edit, resources: &Resources, entity: Entity);
}

pub struct Typed<T> {
    /// The fields and tails of the two values that are compared.
    scratch: [(Vec<u32>, Vec<u8>); 2],
    component: PhantomData<fn(T)>,
}

impl<T> Default for Typed<T> {
    fn default() -> Self {
        Self { scratch: Default::default(), component: PhantomData }
    }
}

fn exact<T: Replicate>(resources: &Resources, entity: Entity) -> Option<T> {
    Reported::of(resources)?.get::<Exact<T>>(entity)?.0
}

impl<T: Replicate + Tracked + Debug> PredictedComponent for Typed<T> {
    fn differs(&mut self, resources: &Resources, entity: Entity, tick: Tick) -> bool {
        let exact = exact::<T>(resources, entity);
        let values = [Rollback::saved(resources, entity, tick), exact.as_ref()];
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

    fn explain(&self, resources: &Resources, entity: Entity, tick: Tick) -> Mispredicted {
        let exact = exact::<T>(resources, entity);
        let [predicted, confirmed] = [Rollback::saved(resources, entity, tick), exact.as_ref()]
            .map(|value| value.map_or("nothing".into(), |value| format!("{value:?}")));
        Mispredicted { entity, component: short_type_name::<T>(), tick, predicted, confirmed }
    }

    fn confirm(&self, edit: &mut Edit, resources: &Resources, entity: Entity) {
        edit.set(entity, exact::<T>(resources, entity).as_ref());
    }
}
