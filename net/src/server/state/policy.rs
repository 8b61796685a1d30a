//! What a game has asked for single entities: who gets more of their components, and how often they go.

use hecaton::hecs::Entity;
use smallvec::SmallVec;

use crate::Group;

#[derive(Clone, PartialEq)]
pub struct Policy {
    /// Those whose members are sent its group-only components.
    pub groups: SmallVec<[Group; 2]>,
    /// In metres.
    pub predicted_within: Option<f32>,
    /// A client that predicts one entity with this key predicts all.
    pub together: Option<Entity>,
    pub priority: f32,
    /// The most updates in a second.
    pub send_rate: f32,
}

static PLAIN: Policy = Policy {
    groups: SmallVec::new_const(),
    predicted_within: None,
    together: None,
    priority: 1.0,
    send_rate: f32::INFINITY,
};

impl Default for Policy {
    fn default() -> Self {
        PLAIN.clone()
    }
}

impl Policy {
    /// Whether it has a priority or a send rate.
    pub fn is_paced(&self) -> bool {
        (self.priority, self.send_rate) != (PLAIN.priority, PLAIN.send_rate)
    }
}

/// Lists are by index. They are empty until an entity has a policy other than the default.
#[derive(Clone, Default)]
pub struct Policies {
    by_index: Vec<Policy>,
    /// 1 for each entity that has one, so that a view can test 16 slots at a time.
    pub flags: Vec<u32>,
    len: usize,
    /// How many are predicted within a finite distance.
    ranged: usize,
    /// How many are predicted together with others.
    together: usize,
}

impl Policies {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether movement can change who predicts an entity.
    pub fn has_ranged(&self) -> bool {
        self.ranged > 0
    }

    pub fn has_together(&self) -> bool {
        self.together > 0
    }

    #[inline]
    pub fn get(&self, index: u32) -> &Policy {
        self.by_index.get(index as usize).unwrap_or(&PLAIN)
    }

    /// Returns the policy that it had, if that was another.
    pub(super) fn replace(&mut self, index: usize, new: Policy) -> Option<Policy> {
        if *self.get(index as u32) == new {
            return None;
        } else if self.by_index.len() <= index {
            self.by_index.resize(index + 1, Policy::default());
            self.flags.resize(self.flags.len().max(index + 1), 0);
        }
        let ranged = |it: &Policy| usize::from(it.predicted_within.is_some_and(f32::is_finite));
        let is_set = new != PLAIN;
        self.ranged = self.ranged + ranged(&new) - ranged(&self.by_index[index]);
        let together = |it: &Policy| usize::from(it.together.is_some());
        self.together = self.together + together(&new) - together(&self.by_index[index]);
        self.len = self.len + usize::from(is_set) - self.flags[index] as usize;
        self.flags[index] = is_set.into();
        Some(std::mem::replace(&mut self.by_index[index], new))
    }

    /// Makes `flags` cover `len` entities, if it is in use.
    pub(super) fn grow(&mut self, len: usize) {
        if !self.is_empty() {
            self.flags.resize(len, 0);
        }
    }
}
