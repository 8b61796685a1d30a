//! What a client is told of an entity's place in a hierarchy, so that it can show the whole at once.

use crate::Replicate;

/// On each replicated entity that has a replicated parent or child. It travels in the same row as the
/// entity's `Parent`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub struct Branch {
    /// Whether its parent is replicated, and so is sent to every client that is sent this entity.
    pub has_parent: bool,
    /// Whether it is sent to every client that is sent its parent. A private child is not.
    pub is_counted: bool,
    /// How many of its children are counted.
    pub children: u32,
}
