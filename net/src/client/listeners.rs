//! The functions that hear of each change to one component.

use hecaton::hecs::Entity;
use hecaton::{Resources, Tick};

use super::writer::Sink;

/// What the server did to one component of one of a client's entities.
#[derive(Debug, PartialEq)]
pub enum Change<'a, T> {
    /// The entity gained it, or arrived with it.
    Added(&'a T),
    /// It has a different value.
    Changed {
        /// The value before.
        old: &'a T,
        /// The value now.
        new: &'a T,
    },
    /// The entity lost it, or left with it.
    Removed(&'a T),
}

pub type Listener<T> = Box<dyn FnMut(Entity, Change<T>, &mut Resources) + Send + Sync>;

pub struct Listeners<T>(pub Vec<Listener<T>>);

impl<T> Default for Listeners<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Listeners<T> {
    #[inline(always)]
    pub fn tell(&mut self, entity: Entity, values: [Option<&T>; 2], resources: &mut Resources) {
        for listener in &mut self.0 {
            let change = match values {
                [Some(old), Some(new)] => Change::Changed { old, new },
                [None, Some(new)] => Change::Added(new),
                [Some(old), None] => Change::Removed(old),
                [None, None] => return,
            };
            listener(entity, change, resources);
        }
    }
}

/// They hear of a change as it arrives.
impl<T: 'static> Sink<T> for Listeners<T> {
    fn is_idle(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    fn changed(
        &mut self,
        (entity, _): (Entity, Tick),
        values: [Option<&T>; 2],
        all: &mut Resources,
    ) {
        self.tell(entity, values, all);
    }

    fn left(&mut self, (entity, _): (Entity, Tick), last: &T, all: &mut Resources) {
        self.tell(entity, [Some(last), None], all);
    }
}
