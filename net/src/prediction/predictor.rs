//! The entities that a client predicts, and how far the server has confirmed each.

use std::fmt::Debug;

use hecaton::prelude::*;
use hecaton::{Rollback, Tracked};

use super::component::{PredictedComponent, Typed};
use super::reported::Reported;
use super::server::StateTick;
use super::spawn_key::SpawnKey;
use super::{Mispredicted, Predicted};
use crate::Replicate;
use crate::timeline::MAX_TICKS;

pub struct PredictedEntity {
    pub entity: Entity,
    /// The first tick of its history. In a replay it lacks its `Predicted` until then.
    pub first_tick: Tick,
    /// The tick of the server's latest state, unless the entity is only the client's so far.
    pub confirmed: Option<Tick>,
    /// Whether it has been saved since `first_tick`. One that the server has just reported has not.
    pub has_history: bool,
    /// The last report, so that each is compared once.
    reported: Option<StateTick>,
    control: Control,
    /// That of a predicted spawn.
    pub key: Option<SpawnKey>,
}

impl PredictedEntity {
    pub fn new(entity: Entity, first_tick: Tick, key: Option<SpawnKey>) -> Self {
        let (confirmed, reported, control) = (None, None, Control::Nobody);
        Self { entity, first_tick, confirmed, has_history: true, reported, control, key }
    }

    /// Whether the state that was last compared is still the latest, and so can be read.
    pub fn has_state(&self, resources: &Resources) -> bool {
        Reported::of(resources).and_then(|it| it.get(self.entity)) == self.reported
    }

    /// Whether the server has reported on it.
    pub fn is_remote(&self) -> bool {
        self.reported.is_some()
    }
}

/// Who controls a predicted entity.
#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    Nobody,
    ThisClient,
    /// Another player or the server, whose input is passed on.
    Another,
}

/// What a game with input does for its predicted entities.
#[derive(Clone, Copy)]
pub struct InputHooks {
    /// Adds or removes the input component, and gives it what has been passed on.
    pub set_control: fn(&mut Edit, &Resources, Entity, Control),
    /// Gives an entity its input of an earlier tick.
    pub replay: fn(&mut Edit, &Resources, Entity, Tick),
}

/// A client's resource for prediction.
#[derive(Default)]
pub struct Predictor {
    /// Sorted by entity, apart from this tick's spawns.
    pub entities: Vec<PredictedEntity>,
    pub components: Vec<Box<dyn PredictedComponent>>,
    pub input: Option<InputHooks>,
    /// This frame's, until a system that can send events takes them.
    pub explanations: Vec<Mispredicted>,
    /// The earliest tick that a rollback can go back to.
    pub horizon: Tick,
    /// The timeline's count of resyncs when the histories began.
    pub resyncs: Option<u64>,
    /// Scratch space.
    listed: Vec<Entity>,
}

pub fn add_component<T: Replicate + Tracked + Debug>(app: &mut App) {
    app.resource_mut::<Predictor>().components.push(Box::new(Typed::<T>::default()));
}

/// How the states that arrived in this frame compare with what was predicted.
#[derive(Default)]
pub struct Comparison {
    /// The tick to replay from.
    pub start: Option<Tick>,
    /// Whether a prediction was wrong. A replay can also be for an entity that is new.
    pub was_wrong: bool,
}

impl Predictor {
    /// Takes up the entities that the client has marked as `Predicted` itself, as of `tick`, and lists all
    /// that have the mark.
    pub fn list(&mut self, edit: &Edit, tick: Tick) -> &[Entity] {
        self.listed.clear();
        self.listed.extend(edit.entities_with::<Predicted>());
        self.listed.sort_unstable();
        self.entities.sort_unstable_by_key(|it| it.entity);
        let known = self.entities.len();
        for &entity in &self.listed {
            if self.entities[..known].binary_search_by_key(&entity, |it| it.entity).is_err() {
                self.entities.push(PredictedEntity::new(entity, tick, None));
            }
        }
        self.entities.sort_unstable_by_key(|it| it.entity);
        &self.listed
    }

    /// Saves the end of `tick`, live or replayed.
    pub fn save(rollback: &mut Rollback, tick: Tick) {
        let (mut edit, resources) = rollback.parts();
        super::spawns::discard_copies(&mut edit);
        let predictor = resources.get_or_insert_with(Self::default);
        predictor.list(&edit, tick);
        let listed = std::mem::take(&mut predictor.listed);
        rollback.save(tick, &listed);
        rollback.parts().1.get_or_insert_with(Self::default).listed = listed;
    }

    /// Starts the histories again after a resync, which makes their ticks meaningless.
    pub fn restart(&mut self, edit: &mut Edit, resyncs: Option<u64>, now: Tick) {
        (self.resyncs, self.horizon) = (resyncs, now);
        for predicted in &mut self.entities {
            if predicted.key.is_some() && !predicted.is_remote() {
                let _ = edit.despawn(predicted.entity);
            }
            (predicted.first_tick, predicted.confirmed) = (now, None);
        }
    }

    /// Whether an entity is predicted from a state that is older than `tick`.
    pub fn is_behind(&self, entity: Entity, tick: Tick) -> bool {
        self.entities.iter().any(|it| it.entity == entity && it.confirmed < Some(tick))
    }

    /// Stops predicting the entities that the server no longer reports on, and lists them.
    pub fn release(&mut self, edit: &mut Edit, resources: &Resources, released: &mut Vec<Entity>) {
        let reported = Reported::of(resources).filter(|_| self.resyncs.is_some());
        self.entities.retain(|&PredictedEntity { entity, reported: last, .. }| {
            let stays =
                last.is_none() || reported.is_some_and(|it| it.get::<StateTick>(entity).is_some());
            if stays {
                return true;
            }
            self.input
                .inspect(|input| (input.set_control)(edit, resources, entity, Control::Nobody));
            // It has nothing else to show until it has returned, and its departure or new parent is shown.
            if edit.may_return(entity)
                || reported.is_some_and(|it| !it.mirror.gates.is_current(entity))
            {
                return true;
            }
            edit.remove::<Predicted>(entity);
            released.push(entity);
            false
        });
    }

    /// Compares each state that is new with what was predicted for its tick, and takes up new entities.
    pub fn compare(
        &mut self,
        edit: &mut Edit,
        resources: &Resources,
        now: Tick,
        explain: bool,
    ) -> Comparison {
        let mut comparison = Comparison::default();
        let Some(reported) = Reported::of(resources).filter(|_| self.resyncs.is_some()) else {
            return comparison;
        };
        let gates = &reported.mirror.gates;
        // A state is of no use until the entity, and the parent that it is relative to, are shown.
        self.listed.clear();
        self.listed.extend(gates.predicted.iter().filter(|&&it| gates.is_current(it)));
        self.listed.sort_unstable();
        let known = self.entities.len();
        for &entity in &self.listed {
            let found = self.entities[..known].binary_search_by_key(&entity, |it| it.entity).ok();
            let is_news = |state: &StateTick| {
                found.is_none_or(|at| self.entities[at].reported != Some(*state))
            };
            let Some(state) = reported.get(entity).filter(is_news) else { continue };
            // A state from the future, or from before any history, is taken as the present one.
            let tick = Some(state.tick(now)).filter(|tick| now.0.wrapping_sub(tick.0) < MAX_TICKS);
            let tick = tick.unwrap_or(now);
            // However old it is, nothing else says where the entity is in its new parent.
            let tick = if gates.is_reparented(entity) { tick.max(self.horizon) } else { tick };
            if tick < self.horizon || !(edit.contains(entity) || edit.may_return(entity)) {
                continue;
            }
            let control = match state.controlled {
                true if reported.is_owned(entity) => Control::ThisClient,
                true => Control::Another,
                false => Control::Nobody,
            };
            self.input.inspect(|input| (input.set_control)(edit, resources, entity, control));
            let at = found.unwrap_or_else(|| {
                let new = PredictedEntity::new(entity, tick, edit.get(entity).copied());
                self.entities.push(PredictedEntity { has_history: false, ..new });
                self.entities.len() - 1
            });
            let predicted = &mut self.entities[at];
            // The ticks since then were predicted with the input of another.
            let is_handed_over = std::mem::replace(&mut predicted.control, control) != control;
            let mut wrong = found.is_some() && tick < predicted.first_tick;
            let has_history = found.is_some() && !wrong;
            for component in self.components.iter_mut().filter(|_| has_history) {
                if component.differs(resources, entity, tick) {
                    self.explanations
                        .extend(explain.then(|| component.explain(resources, entity, tick)));
                    wrong = true;
                }
            }
            predicted.first_tick = predicted.first_tick.min(tick);
            (predicted.confirmed, predicted.reported) = (Some(tick), Some(state));
            if wrong || is_handed_over || found.is_none() {
                comparison.start = Some(comparison.start.map_or(tick, |start| start.min(tick)));
            }
            comparison.was_wrong |= wrong;
        }
        comparison
    }

    /// Forgets the entities that are gone, and despawns and counts the predicted spawns that the server did
    /// not make: those that a replay has not made again, and those from before the horizon.
    pub fn drop_wrong_spawns(&mut self, edit: &mut Edit, is_held: impl Fn(Entity) -> bool) -> u64 {
        let mut count = 0;
        self.entities.retain(|predicted| {
            let PredictedEntity { entity, first_tick, key, .. } = *predicted;
            let is_marked = edit.get::<Predicted>(entity).is_some() || edit.may_return(entity);
            if key.is_some()
                && !is_held(entity)
                && !predicted.is_remote()
                && (!is_marked || first_tick < self.horizon)
            {
                count += u64::from(edit.despawn(entity).is_ok());
                return false;
            }
            is_marked || (edit.contains(entity) && (predicted.is_remote() || key.is_some()))
        });
        count
    }
}
