//! Network ids, and the pools that they come from.

use hecaton::hecs::Entity;

use crate::Error;

/// What a replicated entity is called on the wire. A reused index has a later generation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NetId(Entity);

impl NetId {
    /// `None` if the generation is 0, which stands for no entity.
    #[inline]
    pub(crate) fn from_bits(bits: u64) -> Option<Self> {
        Entity::from_bits(bits).map(Self)
    }

    #[inline]
    pub(crate) fn to_bits(self) -> u64 {
        self.0.to_bits().get()
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.id() as usize
    }

    /// The `Entity` that stands for this id in the values and messages of a [`Bot`](crate::Bot),
    /// which has no world.
    pub fn as_entity(self) -> Entity {
        self.0
    }
}

/// Translates the entities inside values.
pub trait EntityMap: Sync {
    /// The id of one of this side's entities.
    fn net_id(&self, entity: Entity) -> Option<NetId>;
    /// This side's entity with an id.
    fn entity(&self, id: NetId) -> Option<Entity>;
}

/// The map of a side that has no world.
pub(crate) struct Unmapped;

impl EntityMap for Unmapped {
    fn net_id(&self, entity: Entity) -> Option<NetId> {
        (entity != Entity::DANGLING).then_some(NetId(entity))
    }

    fn entity(&self, id: NetId) -> Option<Entity> {
        Some(id.0)
    }
}

const NONE: u32 = u32::MAX;
const TAKEN: u32 = u32::MAX - 1;

#[derive(Clone, Debug)]
struct Entry {
    generation: u32,
    /// The next free index of the pool, or `TAKEN`.
    next: u32,
    pool: u8,
}

#[derive(Clone, Debug)]
struct Pool {
    /// The head of its list of free indices, or `NONE`.
    free: u32,
    /// How many more indices it may add to `entries`.
    unmade: u32,
}

/// Hands out [`NetId`]s in constant time. A pool reserves ids for one kind of entity, so that a
/// storm of projectiles cannot leave none for players. An empty pool draws on the shared one.
#[derive(Clone, Debug)]
pub struct IdPools {
    entries: Vec<Entry>,
    pools: Vec<Pool>,
}

/// 1,048,576 shared ids, and no other pool.
impl Default for IdPools {
    fn default() -> Self {
        Self { entries: Vec::new(), pools: vec![Pool { free: NONE, unmade: 1 << 20 }] }
    }
}

impl IdPools {
    /// The number of the pool that the others fall back on.
    pub const SHARED: u8 = 0;

    /// Pools of these sizes, numbered from 0, the shared one. There are 1 to 256, with at most
    /// 16,777,216 ids in all. Memory is used only for ids that have been taken.
    pub fn new(sizes: &[u32]) -> Result<Self, Error> {
        let total: u64 = sizes.iter().copied().map(u64::from).sum();
        if !(1..=256).contains(&sizes.len()) || total > 1 << 24 {
            return Err(Error::Invalid(format!(
                "{} id pools with {total} ids: use 1 to 256 pools and at most 16777216 ids",
                sizes.len()
            )));
        }
        let pools = sizes.iter().map(|&unmade| Pool { free: NONE, unmade }).collect();
        Ok(Self { entries: Vec::new(), pools })
    }

    /// An id from `pool`, or from the shared pool if that one is empty or does not exist.
    #[inline]
    #[doc(hidden)]
    pub fn take(&mut self, pool: u8) -> Option<NetId> {
        let has_any = |pool: &Pool| pool.free != NONE || pool.unmade > 0;
        let number = if self.pools.get(usize::from(pool)).is_some_and(has_any) {
            pool
        } else {
            Self::SHARED
        };
        let pool = &mut self.pools[usize::from(number)];
        if pool.free == NONE {
            pool.unmade = pool.unmade.checked_sub(1)?;
            pool.free = self.entries.len() as u32;
            self.entries.push(Entry { generation: 1, next: NONE, pool: number });
        }
        let (index, entry) = (pool.free, &mut self.entries[pool.free as usize]);
        pool.free = std::mem::replace(&mut entry.next, TAKEN);
        NetId::from_bits(u64::from(entry.generation) << 32 | u64::from(index))
    }

    /// Returns an id to the pool that it came from. One that is not taken is refused with `false`.
    #[inline]
    #[must_use = "a refusal means that the id was returned twice"]
    #[doc(hidden)]
    pub fn give_back(&mut self, id: NetId) -> bool {
        let is_taken = |entry: &&mut Entry| {
            entry.next == TAKEN && u64::from(entry.generation) == id.to_bits() >> 32
        };
        let Some(entry) = self.entries.get_mut(id.index()).filter(is_taken) else { return false };
        entry.generation = entry.generation.checked_add(1).unwrap_or(1);
        let pool = &mut self.pools[usize::from(entry.pool)];
        entry.next = std::mem::replace(&mut pool.free, id.index() as u32);
        true
    }
}
