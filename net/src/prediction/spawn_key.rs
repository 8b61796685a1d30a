//! The key by which a client and the server know that they have spawned the same entity.

use ahash::AHashMap;
use hecaton::prelude::*;

use crate::Replicate;

/// A hash of a predicted spawn's author, its tick, and its number among that author's spawns in the tick.
#[derive(Clone, Copy, PartialEq, Replicate)]
pub struct SpawnKey(pub(super) u64);

/// Counts the spawns of the tick that is running or being replayed.
#[derive(Default)]
pub struct SpawnKeys {
    pub tick: Tick,
    by_author: AHashMap<u64, u64>,
}

impl SpawnKeys {
    pub fn begin(&mut self, tick: Tick) {
        self.tick = tick;
        self.by_author.clear();
    }

    pub fn begin_tick(time: Res<Time>, mut keys: ResMut<Self>) {
        keys.begin(time.tick());
    }

    pub fn next(&mut self, author: u64) -> SpawnKey {
        let count = self.by_author.entry(author).or_default();
        *count += 1;
        // A fixed hash, so that it is the same in every build.
        let mix = |hash: u64, part: u64| {
            (hash ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        SpawnKey([author, self.tick.0, *count].into_iter().fold(0, mix))
    }
}
