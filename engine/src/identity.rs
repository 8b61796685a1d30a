//! Tells a value from any other that a game may put in its place.

use std::sync::Arc;

/// Equal only to its clones. They keep its address from being used again.
#[derive(Clone, Default)]
pub(crate) struct Identity(Arc<()>);

impl Identity {
    /// Whether a clone of it exists.
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl PartialEq for Identity {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
