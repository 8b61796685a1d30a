//! Tells the world that a storage has from another that a game puts in its place.

use super::World;
use crate::identity::Identity;

/// No entity has it, so its archetype's list of ids never moves.
struct Unused;

/// A game can replace the [`World`], or the `hecs::World` in it. hecs keeps its own id private, so
/// that one is known by the address of an allocation that lasts as long as it does.
pub(super) struct Brand {
    owner: Identity,
    archetype: usize,
    address: Option<usize>,
}

impl Brand {
    pub fn new(world: &mut World) -> Self {
        world.owner = Identity::default();
        world.reserve::<(Unused,)>(1);
        let archetype = world.archetypes().take_while(|found| !found.has::<Unused>()).count();
        Self { owner: world.owner.clone(), archetype, address: address(world, archetype) }
    }

    pub fn is_on(&self, world: &World) -> bool {
        self.owner == world.owner && self.address == address(world, self.archetype)
    }
}

fn address(world: &World, archetype: usize) -> Option<usize> {
    let found = world.archetypes().nth(archetype).filter(|found| found.has::<Unused>())?;
    Some(found.ids().as_ptr().addr())
}
