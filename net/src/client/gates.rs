//! Which of the changes that have arrived may be shown in this frame.

use ahash::{AHashMap, AHashSet};
use hecaton::Tick;
use hecaton::hecs::Entity;

use crate::timeline::Playhead;

#[derive(Default)]
pub struct Gates {
    /// `None` if all that has arrived is due, as in a game that interpolates nothing.
    pub playhead: Option<Playhead>,
    /// Whether the client predicts, which it does once its clock is set.
    pub is_predicting: bool,
    /// The entities whose exact state the server sends. What is not predicted of them is due at once.
    pub predicted: AHashSet<Entity>,
    /// The entities that prediction has left as of a tick which is yet to be shown. They do not go back, so
    /// all up to that tick is due.
    pub ahead: AHashMap<Entity, Tick>,
    /// The entities whose arrival or jump is yet to be shown, with the first tick that depends on it.
    pub closed: AHashMap<Entity, Tick>,
    /// Those whose new parent, or teleport in a hierarchy, is shown in this frame.
    pub reparented: Vec<Reparented>,
    /// The same, and those that arrive and jump in it, each with the tick of its last jump.
    pub jumped: AHashMap<Entity, Tick>,
}

#[derive(Clone, Copy)]
pub struct Reparented {
    pub entity: Entity,
    pub old_parent: Option<Entity>,
}

impl Gates {
    /// Whether the shown tick has come to `tick`.
    #[inline]
    pub fn has_reached(&self, tick: Tick) -> bool {
        self.playhead.is_none_or(|it| it.has_reached(tick))
    }

    /// Whether the time has come.
    #[inline]
    pub fn is_due(&self, entity: Entity, tick: Tick) -> bool {
        self.has_reached(tick)
            || (self.is_predicting && self.predicted.contains(&entity))
            || (!self.ahead.is_empty() && self.ahead.get(&entity).is_some_and(|&it| tick <= it))
    }

    /// Whether the entity is shown in the frame of its latest values.
    pub fn is_current(&self, entity: Entity) -> bool {
        !self.closed.contains_key(&entity)
    }

    pub fn is_reparented(&self, entity: Entity) -> bool {
        self.reparented.iter().any(|it| it.entity == entity)
    }

    #[inline]
    pub fn is_open(&self, entity: Entity, tick: Tick) -> bool {
        self.closed.is_empty() || self.closed.get(&entity).is_none_or(|&from| tick < from)
    }

    #[inline]
    pub fn lets_through(&self, entity: Entity, tick: Tick) -> bool {
        self.is_due(entity, tick) && self.is_open(entity, tick)
    }
}
