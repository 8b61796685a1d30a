//! Dirty marks: where a tracked component may have changed since its last scan.

use std::any::TypeId;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hecs::Component;

use super::last_values::{KeepLast, LastValues};
use crate::id_set::IdSet;

/// Writers set marks while they share the world. The scan that takes them conflicts with every
/// writer, so relaxed atomics are enough.
pub(crate) struct Marks {
    pub component: TypeId,
    /// The world was handed out whole, so anything may have happened.
    pub everything: Flag,
    /// Another world took its place, so no entity is one that the feed knows.
    pub replaced: Flag,
    /// Archetypes whose whole column was handed out.
    pub archetypes: MarkSet,
    /// Entities whose value was handed out.
    pub written: MarkSet,
    /// Entities that were spawned or despawned, or gained or lost a component.
    pub restructured: MarkSet,
    new_last_values: fn() -> Box<dyn KeepLast>,
}

impl Marks {
    pub fn new<T: Component + Clone>() -> Self {
        Self {
            component: TypeId::of::<T>(),
            everything: Flag(AtomicBool::new(true)),
            replaced: Flag::default(),
            archetypes: MarkSet::default(),
            written: MarkSet::default(),
            restructured: MarkSet::default(),
            new_last_values: || Box::<LastValues<T>>::default(),
        }
    }

    /// An empty place for a world to keep this component's last values.
    pub(super) fn new_last_values(&self) -> (TypeId, Box<dyn KeepLast>) {
        (self.component, (self.new_last_values)())
    }
}

#[derive(Default)]
pub(crate) struct Flag(AtomicBool);

impl Flag {
    #[inline]
    pub fn raise(&self) {
        if !self.0.load(Relaxed) {
            self.0.store(true, Relaxed);
        }
    }

    pub fn take(&self) -> bool {
        self.0.load(Relaxed) && self.0.swap(false, Relaxed)
    }
}

/// A set that knows at once whether it is empty.
#[derive(Default)]
pub(crate) struct MarkSet {
    any: Flag,
    set: IdSet,
}

impl MarkSet {
    pub fn grow(&mut self, len: usize) {
        self.set.grow(len);
    }

    #[inline]
    pub fn add(&self, index: u32) {
        self.any.raise();
        self.set.add(index);
    }

    #[inline]
    pub fn contains(&self, index: u32) -> bool {
        self.set.contains(index)
    }

    pub fn insert(&mut self, index: u32) {
        self.any.raise();
        self.set.insert(index);
    }

    /// Hands the marks to `visit` and clears them, or returns false if there are none.
    pub fn drain(&self, visit: impl FnOnce(&IdSet)) -> bool {
        let any = self.any.take();
        if any {
            visit(&self.set);
            self.set.clear();
        }
        any
    }
}
