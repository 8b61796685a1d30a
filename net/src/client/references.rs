//! Which of a client's slots refer to which entities, so that an entity that comes or goes costs
//! only as much as what refers to it.

use ahash::AHashMap;

use crate::NetId;

const END: usize = usize::MAX;

/// A linked list of slots for each entity that is referred to. A link is not removed when its value
/// changes or leaves, which only costs a needless decode. A rebuild drops such links.
#[derive(Default)]
pub struct References {
    /// Each entity's latest link.
    heads: AHashMap<NetId, usize>,
    /// A slot, and the link before for the same entity.
    links: Vec<(u32, usize)>,
    /// How many links there were after the last rebuild.
    rebuilt_len: usize,
    /// The slots with a reference that now resolves differently.
    pub stale: Vec<u32>,
}

impl References {
    pub fn add(&mut self, target: NetId, slot: u32) {
        let before = self.heads.insert(target, self.links.len());
        self.links.push((slot, before.unwrap_or(END)));
    }

    /// Marks the slots that refer to `target`, which has come or gone, as stale, and drops their links.
    pub fn invalidate(&mut self, target: NetId) {
        let mut at = self.heads.remove(&target).unwrap_or(END);
        while let Some(&(slot, before)) = self.links.get(at) {
            self.stale.push(slot);
            at = before;
        }
    }

    /// Drops all links if enough have been added to pay for a rebuild from all `slots`.
    pub fn clear_if_outgrown(&mut self, slots: usize) -> bool {
        let is_outgrown = self.links.len() > 2 * self.rebuilt_len + slots;
        if is_outgrown {
            self.heads.clear();
            self.links.clear();
            self.stale.sort_unstable();
            self.stale.dedup();
        }
        is_outgrown
    }

    pub fn finish_rebuild(&mut self) {
        self.rebuilt_len = self.links.len();
    }
}
