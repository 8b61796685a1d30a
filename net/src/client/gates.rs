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
    /// The entities whose arrival or new parent is yet to be shown, with the first tick that depends on it.
    pub closed: AHashMap<Entity, Tick>,
    /// Those whose new parent is shown in this frame, with its tick.
    pub reparented: Vec<(Entity, Tick)>,
}

impl Gates {
    /// Whether the time has come.
    #[inline]
    pub fn is_due(&self, entity: Entity, tick: Tick) -> bool {
        self.playhead.is_none_or(|it| it.has_reached(tick))
            || (self.is_predicting && self.predicted.contains(&entity))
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
