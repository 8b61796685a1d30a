//! Finds despawned entities, for what must end with its entity, such as a timer or a subscription.

use hecs::Entity;

use crate::{Alive, Changes, CustomParam, Param, Query};

pub(crate) struct Despawns<'a> {
    alive: Changes<'a, Alive>,
    world: Query<'a, ()>,
}

impl CustomParam for Despawns<'_> {
    type Parts = (Changes<'static, Alive>, Query<'static, ()>);
    type Item<'a> = Despawns<'a>;

    fn assemble<'a>((alive, world): Param<'a, Self::Parts>) -> Despawns<'a> {
        Despawns { alive, world }
    }
}

impl Despawns<'_> {
    /// This includes an entity whose spawn has yet to be applied.
    pub fn exists(&self, entity: Entity) -> bool {
        self.world.storage().world().contains(entity)
    }

    /// Calls `gone` with each entity that was despawned. The feed does not report one that came and went
    /// between two runs, so the `unchecked` ones are looked up in the world until the feed knows them.
    pub fn for_each(&self, unchecked: &mut Vec<Entity>, mut gone: impl FnMut(Entity)) {
        // A rollback may have brought one back.
        let removed = self.alive.removed().iter().map(|removed| removed.entity);
        removed.filter(|&entity| !self.exists(entity)).for_each(&mut gone);
        unchecked.retain(|&entity| {
            let exists = self.exists(entity);
            if !exists {
                gone(entity);
            }
            exists && self.alive.get(entity).is_none()
        });
    }
}
