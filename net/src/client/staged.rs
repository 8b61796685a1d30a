//! Holds one component's changes from their arrival until the shown tick.
//!
//! What arrives is written to [`Confirmed<T>`] and queued here. Each frame then moves the changes that
//! the gates let through to `T` itself. Those of an interpolated component go to its track ahead of
//! their time, so that it has a sample to move towards.

use std::any::TypeId;

use ahash::AHashSet;
use hecaton::Tracked;
use hecaton::prelude::*;

use super::gates::Gates;
use super::listeners::Listeners;
use super::show::Reset;
use super::writer::{Sink, Stage};
use crate::interpolation::{Blend, Track};
use crate::teleport::Teleported;
use crate::{Confirmed, Predicted};

struct Change<T> {
    entity: Entity,
    tick: Tick,
    /// `None` is a removal.
    value: Option<T>,
    /// The value before, unless a track has that.
    old: Option<T>,
}

pub struct Staged<T> {
    /// In the order of arrival.
    changes: Vec<Change<T>>,
    /// The old and the new value of each, if anybody listens.
    unheard: Vec<(Entity, Tick, [Option<T>; 2])>,
    pub listeners: Listeners<T>,
    is_predicted: bool,
    blend: Option<Blend<T>>,
    /// Scratch space: the changes that go on waiting, and their entities, whose later changes must too.
    kept: Vec<Change<T>>,
    waiting: AHashSet<Entity>,
}

fn is<T: 'static, U: 'static>() -> bool {
    TypeId::of::<T>() == TypeId::of::<U>()
}

impl<T: Tracked> Staged<T> {
    pub fn new(is_predicted: bool, blend: Option<Blend<T>>) -> Self {
        let (changes, unheard, listeners, kept, waiting) = Default::default();
        Self { changes, unheard, listeners, is_predicted, blend, kept, waiting }
    }

    fn push(&mut self, (entity, tick): (Entity, Tick), [old, value]: [Option<&Confirmed<T>>; 2]) {
        // A parent is part of the structure, which is shown by rules of its own.
        if !is::<T, Parent>() {
            let [old, value] =
                [old.filter(|_| self.blend.is_none()), value].map(|it| Some(it?.0.clone()));
            self.changes.push(Change { entity, tick, value, old });
        }
    }

    fn push_unheard(&mut self, (entity, tick): (Entity, Tick), values: [Option<&Confirmed<T>>; 2]) {
        if !self.listeners.0.is_empty() {
            self.unheard.push((entity, tick, values.map(|value| Some(value?.0.clone()))));
        }
    }

    /// Whether the entity's `T` is left to prediction.
    fn is_ahead(&self, entity: Entity, edit: &Edit) -> bool {
        self.is_predicted && edit.get::<Predicted>(entity).is_some()
    }

    fn show_changes(&mut self, gates: &Gates, edit: &mut Edit, teleported: &Teleported) {
        let may_have_jumped = is::<T, Transform>() && !gates.jumped.is_empty();
        let has_jumped_since = |entity, tick| {
            may_have_jumped && gates.jumped.get(&entity).is_some_and(|&jump| tick <= jump)
        };
        let mut all = std::mem::take(&mut self.changes);
        let mut changes = all.drain(..).peekable();
        self.waiting.clear();
        while changes.peek().is_some() {
            // Most changes go to tracks that exist. One writer serves a run of those.
            if let Some((blend, playhead)) = self.blend.zip(gates.playhead) {
                let mut tracks = edit.writer::<Track<T>>();
                while let Some(&Change { entity, tick, value: Some(_), .. }) = changes.peek()
                    && gates.is_open(entity, tick)
                    && !self.waiting.contains(&entity)
                    && let Some(track) = tracks.get_mut(entity)
                    && let Some(Change { value: Some(value), .. }) = changes.next()
                {
                    if has_jumped_since(entity, tick) {
                        *track = Track::new(tick, value);
                    } else {
                        let is_teleport = teleported.contains(entity, tick);
                        track.push((tick, value, is_teleport), &playhead, blend);
                    }
                }
            }
            let Some(change) = changes.next() else { break };
            let Change { entity, tick, .. } = change;
            if gates.lets_through(entity, tick) && !self.waiting.contains(&entity) {
                self.write(entity, tick, change.value, edit);
            } else {
                self.waiting.insert(entity);
                self.kept.push(change);
            }
        }
        drop(changes);
        self.changes = std::mem::replace(&mut self.kept, all);
    }

    /// The entity may be gone already.
    fn write(&self, entity: Entity, tick: Tick, value: Option<T>, edit: &mut Edit) {
        if !self.is_ahead(entity, edit) {
            edit.set(entity, value.as_ref());
        }
        match value.filter(|_| self.blend.is_some()) {
            Some(value) => drop(edit.insert(entity, (Track::new(tick, value),))),
            None if self.blend.is_some() => drop(edit.remove::<Track<T>>(entity)),
            None => {}
        }
    }
}

impl<T: Tracked> Sink<Confirmed<T>> for Staged<T> {
    fn name() -> String {
        hecaton::short_type_name::<T>()
    }

    fn is_idle(&self) -> bool {
        false
    }

    #[inline(always)]
    fn changed(
        &mut self,
        at: (Entity, Tick),
        values: [Option<&Confirmed<T>>; 2],
        _: &mut Resources,
    ) {
        self.push(at, values);
        self.push_unheard(at, values);
    }

    fn left(&mut self, at: (Entity, Tick), last: &Confirmed<T>, _: &mut Resources) {
        self.push_unheard(at, [Some(last), None]);
    }

    fn dropped(&mut self, at: (Entity, Tick)) {
        self.push(at, [None; 2]);
    }

    fn has_shown(&self, entity: Entity, edit: &Edit) -> bool {
        let (latest, shown) =
            (edit.get::<Confirmed<T>>(entity).map(|it| &it.0), edit.get::<T>(entity));
        let is_equal = if self.blend.is_some() {
            latest.is_some() == shown.is_some()
        } else {
            latest == shown
        };
        is_equal || self.is_ahead(entity, edit) || is::<T, Parent>()
    }

    fn stage(&mut self) -> Option<&mut dyn Stage> {
        Some(self)
    }
}

impl<T: Tracked> Stage for Staged<T> {
    fn len(&self) -> usize {
        self.changes.len() + self.unheard.len()
    }

    fn show(&mut self, gates: &Gates, edit: &mut Edit, resources: &mut Resources) {
        // No value from before a jump can be blended with one from after it.
        for (&entity, &tick) in gates.jumped.iter().filter(|_| is::<T, Transform>()) {
            edit.get_mut(entity).into_iter().for_each(|track: &mut Track<T>| track.cut(tick));
        }
        if !self.changes.is_empty() {
            self.show_changes(gates, edit, resources.get_or_insert_with(Teleported::default));
        }
        let Self { unheard, listeners, waiting, .. } = self;
        waiting.clear();
        unheard.retain(|(entity, tick, values)| {
            let is_heard = gates.lets_through(*entity, *tick) && !waiting.contains(entity);
            match is_heard {
                true => listeners.tell(*entity, values.each_ref().map(Option::as_ref), resources),
                false => _ = waiting.insert(*entity),
            }
            !is_heard
        });
    }

    fn reset(&self, (entity, tick): (Entity, Tick), why: Reset, gates: &Gates, edit: &mut Edit) {
        if self.is_ahead(entity, edit) || is::<T, Parent>() {
            return;
        }
        let latest = || edit.get::<Confirmed<T>>(entity).map(|latest| &latest.0);
        let shown = if gates.lets_through(entity, tick) {
            latest()
        } else if let Some(track) = edit.get::<Track<T>>(entity) {
            Some(track.reached())
        } else {
            match self.changes.iter().find(|change| change.entity == entity) {
                Some(_) if why == Reset::Committed => return,
                Some(next) => next.old.as_ref(),
                None => latest(),
            }
        };
        let shown = shown.cloned();
        edit.set(entity, shown.as_ref());
    }

    fn freeze(&self, entity: Entity, edit: &mut Edit) {
        edit.remove::<Track<T>>(entity);
    }
}
