//! The entities that a client predicts, and how far the server has confirmed each.

use std::fmt::Debug;

use hecaton::Tracked;
use hecaton::prelude::*;

use super::history::{History, TypedHistory, set};
use super::server::StateTick;
use super::spawn_key::SpawnKey;
use super::{Mispredicted, Predicted};
use crate::Replicate;
use crate::timeline::MAX_TICKS;

pub struct PredictedEntity {
    pub entity: Entity,
    /// The first tick of its history.
    pub first_tick: Tick,
    /// The tick of its exact components. A predicted spawn has none until the server's arrives.
    pub confirmed: Option<Tick>,
    pub key: Option<SpawnKey>,
    /// Whether it has its `Predicted`. In a replay it lacks that until `first_tick`.
    pub active: bool,
    /// Where it was before a replay.
    pub place: Option<Transform>,
}

/// A client's resource for prediction.
#[derive(Default)]
pub struct Predictor {
    pub entities: Vec<PredictedEntity>,
    pub histories: Vec<Box<dyn History>>,
    /// The entities whose [`StateTick`] has come, changed or gone in this frame.
    pub changed: Vec<Entity>,
    /// This frame's, until a system that can send events takes them.
    pub explanations: Vec<Mispredicted>,
    /// The latest tick of any state from the server.
    pub latest: Tick,
    /// The timeline's count of resyncs when the histories began.
    pub resyncs: Option<u64>,
    /// A game with input has these two. One gives an entity its input of an earlier tick, and the
    /// other adds or removes the input component.
    pub replay_input: Option<fn(&mut Edit, &Resources, Entity, Tick)>,
    pub set_controlled: Option<fn(&mut Edit, Entity, bool)>,
}

pub fn add_history<T: Replicate + Tracked + Debug>(app: &mut App) {
    app.resource_mut::<Predictor>().histories.push(Box::new(TypedHistory::<T>::new()));
}

/// How the states that arrived in this frame compare with what was predicted.
#[derive(Default)]
pub struct Comparison {
    /// The tick to replay from.
    pub start: Option<Tick>,
    /// Whether a prediction was wrong. A replay can also be for an entity that is new.
    pub was_wrong: bool,
}

impl PredictedEntity {
    pub fn new(entity: Entity, first_tick: Tick, key: Option<SpawnKey>) -> Self {
        Self { entity, first_tick, confirmed: None, key, active: false, place: None }
    }

    pub fn set_active(&mut self, edit: &mut Edit, active: bool) {
        if std::mem::replace(&mut self.active, active) != active {
            set(edit, self.entity, active.then_some(&Predicted));
        }
    }
}

impl Predictor {
    pub fn record(&mut self, edit: &Edit, tick: Tick) {
        self.entities.sort_unstable_by_key(|it| it.entity);
        for history in &mut self.histories {
            let active = self.entities.iter().filter(|it| it.active);
            history.record(edit, tick, &mut active.map(|it| it.entity));
        }
    }

    /// Starts the histories again after a resync, which makes their ticks meaningless.
    pub fn restart(&mut self, edit: &mut Edit, resyncs: Option<u64>, now: Tick) {
        (self.resyncs, self.latest) = (resyncs, Tick(0));
        // A prespawned entity outlives the connection that it was predicted in.
        for at in (0..self.entities.len()).rev() {
            let PredictedEntity { entity, key, .. } = self.entities[at];
            if key.is_none() && edit.get::<StateTick>(entity).is_none() {
                self.release(edit, at);
            }
        }
        for predicted in &mut self.entities {
            if edit.get::<StateTick>(predicted.entity).is_none() && predicted.key.is_some() {
                let _ = edit.despawn(predicted.entity);
            }
            (predicted.first_tick, predicted.confirmed) = (now, None);
        }
        self.record(edit, now);
    }

    /// Compares each state that arrived in this frame with what was predicted for its tick. It also
    /// starts and ends the prediction of entities.
    pub fn compare(&mut self, edit: &mut Edit, now: Tick, explain: bool) -> Comparison {
        let mut comparison = Comparison::default();
        let mut changed = std::mem::take(&mut self.changed);
        changed.sort_unstable();
        changed.dedup();
        for entity in changed.drain(..) {
            let known = self.entities.iter().position(|it| it.entity == entity);
            let Some(state) = edit.get::<StateTick>(entity).copied() else {
                known.into_iter().for_each(|at| self.release(edit, at));
                continue;
            };
            self.latest = self.latest.max(state.tick(now));
            // A state from the future, or from before the history, is taken as the present one.
            let tick = Some(state.tick(now)).filter(|tick| now.0.wrapping_sub(tick.0) < MAX_TICKS);
            let tick = tick.unwrap_or(now);
            self.set_controlled.inspect(|set| set(edit, entity, state.controlled));
            let at = known.unwrap_or_else(|| {
                self.entities.push(PredictedEntity::new(entity, tick, edit.get(entity).copied()));
                self.entities.len() - 1
            });
            let predicted = &mut self.entities[at];
            let mut wrong = known.is_some() && tick < predicted.first_tick;
            let has_history = known.is_some() && !wrong;
            for history in self.histories.iter_mut().filter(|_| has_history) {
                if history.differs(edit, entity, tick) {
                    let explanation = explain.then(|| history.explain(edit, entity, tick));
                    self.explanations.extend(explanation);
                    wrong = true;
                }
            }
            predicted.first_tick = predicted.first_tick.min(tick);
            predicted.confirmed = Some(tick);
            if wrong || known.is_none() {
                comparison.start = Some(comparison.start.map_or(tick, |start| start.min(tick)));
            }
            comparison.was_wrong |= wrong;
        }
        self.changed = changed;
        comparison
    }

    /// Makes a predicted entity an ordinary remote one again.
    fn release(&mut self, edit: &mut Edit, at: usize) {
        let mut predicted = self.entities.remove(at);
        predicted.set_active(edit, false);
        edit.remove::<Interpolated>(predicted.entity);
        self.set_controlled.inspect(|set| set(edit, predicted.entity, false));
        self.histories.iter().for_each(|it| it.release(edit, predicted.entity));
    }

    /// Despawns the predicted spawns that the server did not make, and counts them. A spawn is given up
    /// once the server's state is `grace` ticks past it.
    pub fn drop_wrong_spawns(&mut self, edit: &mut Edit, grace: u64, now: Tick) -> u64 {
        let overdue = |at: Tick| self.latest.0 > at.0 + grace || now.0 > at.0 + MAX_TICKS;
        let mut count = 0;
        self.entities.retain(|predicted| {
            let is_unmatched =
                predicted.key.is_some() && edit.get::<StateTick>(predicted.entity).is_none();
            if is_unmatched && (!predicted.active || overdue(predicted.first_tick)) {
                count += u64::from(edit.despawn(predicted.entity).is_ok());
            }
            edit.contains(predicted.entity)
        });
        count
    }
}
