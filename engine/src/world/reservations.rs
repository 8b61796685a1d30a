//! Entity ids for `Commands::spawn` that do not depend on thread timing.
//!
//! hecs is always asked for one block of ids at a time, so the n-th block is the same whichever
//! thread asks for it. Blocks are dealt in turn to a few lanes, and the job graph runs the systems
//! of one lane in order. Ids that no lane used are freed before the world next changes.

use hecs::{Entity, World};

/// How many systems with `Commands` can run at once. A burst of spawns in one lane leaves holes in
/// the others, so the id space grows by at most this factor.
pub(crate) const MAX_LANES: usize = 4;
const BLOCK: usize = 8;

/// One of the `count` lanes of a stage.
#[derive(Clone, Copy)]
pub(crate) struct Lane {
    pub index: u8,
    pub count: u8,
}

impl Lane {
    pub const ONLY: Self = Self { index: 0, count: 1 };
}

#[derive(Default)]
pub(crate) struct Reservations {
    ids: Vec<Entity>,
    used: [usize; MAX_LANES],
    lanes: usize,
}

impl Reservations {
    pub fn take(&mut self, world: &World, lane: Lane) -> Entity {
        self.lanes = lane.count.into();
        let used = &mut self.used[usize::from(lane.index)];
        let at = (*used / BLOCK * self.lanes + usize::from(lane.index)) * BLOCK + *used % BLOCK;
        *used += 1;
        while self.ids.len() <= at {
            self.ids.extend(world.reserve_entities(BLOCK as u32));
        }
        self.ids[at]
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Makes the ids that were taken into empty entities, passed to `spawned`, and frees the rest.
    pub fn settle(&mut self, world: &mut World, mut spawned: impl FnMut(Entity)) {
        world.flush();
        // Backwards, so that the lowest ids are the first to be used again.
        for (at, entity) in self.ids.drain(..).enumerate().rev() {
            let block = at / BLOCK;
            if block / self.lanes * BLOCK + at % BLOCK < self.used[block % self.lanes] {
                spawned(entity);
            } else {
                let _ = world.despawn(entity);
            }
        }
        self.used = [0; MAX_LANES];
    }
}
