//! Entity ids for `Commands::spawn` that do not depend on thread timing.
//!
//! If systems that run at once took ids straight from hecs, who got which would be a race. So ids are
//! reserved from hecs in blocks, where the n-th block is the same whichever thread asks for it, and the
//! blocks are dealt in turn to a few *streams*: with two, one has blocks 0, 2, 4 and the other 1, 3, 5.
//! The job graph gives each system a stream, and runs the systems of one stream in order. Ids that no
//! system took are freed before the world next changes.

use hecs::{Entity, World};

/// How many systems with `Commands` can run at once. A burst of spawns in one stream leaves holes in
/// the others, so the id space grows by at most this factor.
pub(crate) const MAX_ID_STREAMS: usize = 4;
const BLOCK: usize = 8;

/// One of the `count` streams of a stage.
#[derive(Clone, Copy)]
pub(crate) struct IdStream {
    pub index: u8,
    pub count: u8,
}

impl IdStream {
    pub const ONLY: Self = Self { index: 0, count: 1 };
}

#[derive(Default)]
pub(crate) struct Reservations {
    ids: Vec<Entity>,
    used: [usize; MAX_ID_STREAMS],
    streams: usize,
}

impl Reservations {
    pub fn take(&mut self, world: &World, stream: IdStream) -> Entity {
        self.streams = stream.count.into();
        let used = &mut self.used[usize::from(stream.index)];
        let at = (*used / BLOCK * self.streams + usize::from(stream.index)) * BLOCK + *used % BLOCK;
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
    pub fn flush(&mut self, world: &mut World, mut spawned: impl FnMut(Entity)) {
        world.flush();
        // Backwards, so that the lowest ids are the first to be used again.
        for (at, entity) in self.ids.drain(..).enumerate().rev() {
            let block = at / BLOCK;
            if block / self.streams * BLOCK + at % BLOCK < self.used[block % self.streams] {
                spawned(entity);
            } else {
                let _ = world.despawn(entity);
            }
        }
        self.used = [0; MAX_ID_STREAMS];
    }
}
