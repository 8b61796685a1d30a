//! Which of a client's slots refer to which entities, so that an entity that comes or goes costs
//! only as much as what refers to it.

use ahash::AHashMap;

use crate::NetId;

const END: usize = usize::MAX;

/// Links are only hints: one stays when its value changes or leaves, until all are made anew.
#[derive(Default)]
pub struct References {
    /// Each entity's latest link.
    heads: AHashMap<NetId, usize>,
    /// A slot, and the link before for the same entity.
    links: Vec<(u32, usize)>,
    /// How many links there were when all were last made.
    fresh: usize,
    /// The slots with a reference that now resolves differently.
    pub stale: Vec<u32>,
    /// The slots with a value that resolves and yet does not fit, such as a parent that would close
    /// a circle. Any change may let it in.
    pub withheld: Vec<u32>,
}

impl References {
    pub fn add(&mut self, target: NetId, slot: u32) {
        let before = self.heads.insert(target, self.links.len());
        self.links.push((slot, before.unwrap_or(END)));
    }

    /// Notes that `target` has come or gone. Its links are used up.
    pub fn disturb(&mut self, target: NetId) {
        let mut at = self.heads.remove(&target).unwrap_or(END);
        while let Some(&(slot, before)) = self.links.get(at) {
            self.stale.push(slot);
            at = before;
        }
    }

    /// Forgets all links if enough have been added to pay for going through `slots` again.
    pub fn forget_if_cluttered(&mut self, slots: usize) -> bool {
        let is_cluttered = self.links.len() + self.withheld.len() > 2 * self.fresh + slots;
        if is_cluttered {
            self.heads.clear();
            self.links.clear();
            self.withheld.clear();
            self.stale.sort_unstable();
            self.stale.dedup();
        }
        is_cluttered
    }

    pub fn note_all_made(&mut self) {
        self.fresh = self.links.len();
    }
}
