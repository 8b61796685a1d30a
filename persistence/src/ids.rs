//! Stable ids, and the dead entities that stand in for them.

use hecaton::hecs::Entity;
use serde::{Deserialize, Serialize};

const COUNTER_BITS: u32 = 42;
const HALF: u64 = (1 << 31) - 1;
/// The top bits of an entity's id and generation. No world has two billion entities.
const STAND_IN: u64 = 1 << 63 | 1 << 31;

/// Names a saved entity for good, across restarts and zones. An `Entity` does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StableId(pub u64);

impl StableId {
    pub(crate) const LIMIT: u64 = (1 << 62) - 1;
    pub(crate) const MAX_COUNT: u64 = (1 << COUNTER_BITS) - 1;
    pub(crate) const MAX_ZONES: u32 = (1 << (62 - COUNTER_BITS)) - 1;

    /// Each zone counts its own ids. Its count 0 is the zone itself, which holds the resources.
    pub(crate) fn new(zone: u32, count: u64) -> Self {
        Self(u64::from(zone) << COUNTER_BITS | count)
    }

    pub(crate) fn zone_and_count(self) -> (u64, u64) {
        (self.0 >> COUNTER_BITS, self.0 & Self::MAX_COUNT)
    }

    /// A dead entity that holds this id in its bits, so it needs no table.
    pub(crate) fn stand_in(self) -> Entity {
        let bits = STAND_IN | (self.0 >> 31) << 32 | self.0 & HALF;
        Entity::from_bits(bits).expect("the generation is not zero")
    }

    /// The id that `entity` stands in for. A reference to a saved entity that is not in this world
    /// is such a stand-in: no query matches it, and it is saved as that id again.
    pub fn behind(entity: Entity) -> Option<Self> {
        let bits = entity.to_bits().get();
        (bits & STAND_IN == STAND_IN && entity != Entity::DANGLING)
            .then_some(Self((bits >> 32 & HALF) << 31 | bits & HALF))
    }
}
