//! Notices when a game has replaced or swapped an app's world.

use super::World;
use crate::identity::Identity;

/// No entity has it, so its archetype's list of ids never moves.
struct Unused;

/// A game can replace the [`World`], which has an identity, or only the `hecs::World` in it, whose id
/// hecs keeps private. That one is recognised by the address of an empty archetype's list of ids.
pub(super) struct Fingerprint {
    owner: Identity,
    archetype: usize,
    address: Option<usize>,
}

impl Fingerprint {
    pub fn new(world: &mut World) -> Self {
        world.owner = Identity::default();
        world.reserve::<(Unused,)>(1);
        let archetype = world.archetypes().take_while(|found| !found.has::<Unused>()).count();
        Self { owner: world.owner.clone(), archetype, address: address(world, archetype) }
    }

    pub fn matches(&self, world: &World) -> bool {
        self.owner == world.owner && self.address == address(world, self.archetype)
    }
}

fn address(world: &World, archetype: usize) -> Option<usize> {
    let found = world.archetypes().nth(archetype).filter(|found| found.has::<Unused>())?;
    Some(found.ids().as_ptr().addr())
}
