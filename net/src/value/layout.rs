//! The shape of a type on the wire.

use super::cursor::MAX_DEPTH;

/// A type's lanes, and a hash of all that two builds must agree on.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The bits of each lane.
    pub(crate) lanes: Vec<u8>,
    pub(crate) has_tail: bool,
    pub(crate) has_entities: bool,
    pub(crate) hash: u64,
    /// The lists that are being described, which stops a type that holds a list of itself.
    open: Vec<std::any::TypeId>,
}

impl Layout {
    /// Notes the name of a field, a variant or a kind of lane.
    pub fn name(&mut self, name: &str) {
        name.bytes().chain([0]).for_each(|byte| self.mix(byte.into()));
    }

    /// Adds a lane.
    pub fn lane(&mut self, kind: &str, bits: u32) {
        self.name(kind);
        self.mix(bits.into());
        if self.open.is_empty() {
            self.lanes.push(bits as u8);
        }
    }

    /// A fixed hash, so that it is the same in every build.
    pub(super) fn mix(&mut self, value: u64) {
        self.hash = (self.hash ^ value).wrapping_mul(0x100_0000_01b3).rotate_left(5);
    }

    /// Adds a list of `T`, which goes in the tail.
    pub(super) fn list<T: 'static>(&mut self, describe: impl FnOnce(&mut Self)) {
        self.has_tail = true;
        self.name("list");
        let id = std::any::TypeId::of::<T>();
        if !self.open.contains(&id) && self.open.len() < MAX_DEPTH as usize {
            self.open.push(id);
            describe(self);
            self.open.pop();
        }
        self.name("end");
    }
}
