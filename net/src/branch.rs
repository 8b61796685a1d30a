//! What a client is told of an entity's place in a hierarchy, so that it can show the whole at once.

use crate::{NetId, Replicate};

/// The most children that a parent lists. They take half of the bytes that a component may have.
pub const MAX_LISTED_CHILDREN: usize = 1 << 14;

/// On each replicated entity that has, or has had, a replicated parent or child. It travels in the same row as
/// the entity's `Parent` and `Transform`.
///
/// A *jump* is a teleport or a new parent. It takes along all that is below the entity.
#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Branch {
    /// Whether its parent is replicated, and so is sent to every client that is sent this entity.
    pub has_parent: bool,
    /// The round of its own last jump, or else that in which it got this component. It is never 0.
    pub jumped: u32,
    /// The latest such round of its ancestors, or 0.
    pub carried: u32,
    /// The bits of the ids of the children that are sent wherever it is, sorted. A private one is not.
    pub children: Vec<u64>,
    /// How many more such children it has.
    pub unlisted: u32,
}

impl Branch {
    /// The round of the last jump that moved it.
    pub fn last_jump(&self) -> u32 {
        self.jumped.max(self.carried)
    }

    pub fn lists(&self, child: NetId) -> bool {
        self.children.binary_search(&child.to_bits()).is_ok()
    }
}
