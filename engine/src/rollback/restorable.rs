//! A registered type's histories as a component, a resource, a system's state or an event.

use std::any::{Any, TypeId};

use hecs::{Component, Entity, EntityBuilder};

use super::history::History;
use crate::events::{EventLog, Events};
use crate::world::Undo;
use crate::{Edit, Resources, Tick};

/// The part in [`Types`](crate::Types) of a type that is [rolled back](crate::App::roll_back).
#[derive(Clone, Copy)]
pub struct Restorable {
    pub(super) components: fn() -> Box<dyn ComponentHistory>,
    pub(super) values: fn() -> Box<dyn ValueHistory>,
    pub(super) events: fn(&mut Resources) -> fn(&mut Resources, LogStep),
    /// Each gives what puts back the value that is there now.
    pub(crate) copy_component: fn(&Edit, Entity) -> Undo,
    pub(crate) copy_resource: fn(&Resources) -> Undo,
}

crate::opaque_debug!(Restorable);

impl Restorable {
    pub(crate) fn of<T: Component + Clone>() -> Self {
        Self {
            components: || Box::new(Components::<T>::default()),
            values: || Box::new(History::<Option<T>>::default()),
            events: |resources| {
                Events::<T>::register(resources).start_log(T::clone);
                |resources, step| {
                    let log = resources.get_mut::<Events<T>>().and_then(|it| it.log.as_mut());
                    log.into_iter().for_each(|log| step.take(log));
                }
            },
            copy_component: |edit, entity| {
                let mut old = EntityBuilder::new();
                edit.get::<T>(entity).into_iter().for_each(|value| _ = old.add(value.clone()));
                Undo::Change { entity, added: [TypeId::of::<T>()][..].into(), old }
            },
            copy_resource: |resources| {
                let old = resources.get::<T>().cloned();
                Undo::Resource(Box::new(|resources| resources.set(old)))
            },
        }
    }
}

/// What a rollback asks of an event log.
#[derive(Clone, Copy)]
pub enum LogStep {
    EndTick(Tick),
    Rewind(Tick),
    ForgetBefore(Tick),
    Renumber(Tick),
}

impl LogStep {
    fn take<E>(self, log: &mut EventLog<E>) {
        match self {
            Self::EndTick(tick) => log.end_tick(tick),
            Self::Rewind(tick) => log.rewind(tick),
            Self::ForgetBefore(tick) => log.forget_before(tick),
            Self::Renumber(tick) => log.renumber(tick),
        }
    }
}

/// Each tick's values of one component, sorted by entity.
pub type Components<T> = History<Vec<(Entity, T)>>;

pub fn find<T>(history: &Components<T>, entity: Entity, tick: Tick) -> Option<&T> {
    let all = history.get(tick)?;
    Some(&all[all.binary_search_by_key(&entity, |row| row.0).ok()?].1)
}

pub trait ComponentHistory: Any + Send + Sync {
    /// `entities` are sorted.
    fn save(&mut self, edit: &Edit, entities: &[Entity], tick: Tick);
    fn restore(&self, edit: &mut Edit, entity: Entity, tick: Tick);
    fn forget_before(&mut self, tick: Tick);
}

impl<T: Component + Clone> ComponentHistory for Components<T> {
    fn save(&mut self, edit: &Edit, entities: &[Entity], tick: Tick) {
        let all = self.slot(tick);
        all.clear();
        all.extend(entities.iter().filter_map(|&it| Some((it, edit.get::<T>(it)?.clone()))));
    }

    fn restore(&self, edit: &mut Edit, entity: Entity, tick: Tick) {
        edit.set(entity, find(self, entity, tick));
    }

    fn forget_before(&mut self, tick: Tick) {
        History::forget_before(self, tick);
    }
}

/// The history of a resource, or of a value that a system keeps.
pub trait ValueHistory: Send + Sync {
    fn has(&self, tick: Tick) -> bool;
    fn save(&mut self, value: &dyn Any, tick: Tick);
    fn restore(&self, value: &mut dyn Any, tick: Tick);
    fn save_resource(&mut self, resources: &Resources, tick: Tick);
    fn restore_resource(&self, resources: &mut Resources, tick: Tick);
    /// Exchanges the resource with what it was, so doing it twice changes nothing.
    fn swap_resource(&mut self, resources: &mut Resources, tick: Tick);
    fn forget_before(&mut self, tick: Tick);
}

/// Uses the memory of the old value.
fn copy<T: Clone>(to: &mut Option<T>, from: Option<&T>) {
    match (to, from) {
        (Some(to), Some(from)) => to.clone_from(from),
        (to, from) => *to = from.cloned(),
    }
}

impl<T: Component + Clone> ValueHistory for History<Option<T>> {
    fn has(&self, tick: Tick) -> bool {
        self.get(tick).is_some()
    }

    fn save(&mut self, value: &dyn Any, tick: Tick) {
        copy(self.slot(tick), value.downcast_ref());
    }

    fn restore(&self, value: &mut dyn Any, tick: Tick) {
        if let (Some(value), Some(Some(saved))) = (value.downcast_mut::<T>(), self.get(tick)) {
            value.clone_from(saved);
        }
    }

    fn save_resource(&mut self, resources: &Resources, tick: Tick) {
        copy(self.slot(tick), resources.get());
    }

    fn restore_resource(&self, resources: &mut Resources, tick: Tick) {
        match (resources.get_mut::<T>(), self.get(tick)) {
            (Some(value), Some(Some(saved))) => value.clone_from(saved),
            (_, Some(saved)) => resources.set(saved.clone()),
            (_, None) => {}
        }
    }

    fn swap_resource(&mut self, resources: &mut Resources, tick: Tick) {
        if let Some(saved) = self.get_mut(tick) {
            let other = std::mem::replace(saved, resources.remove());
            resources.set(other);
        }
    }

    fn forget_before(&mut self, tick: Tick) {
        History::forget_before(self, tick);
    }
}
