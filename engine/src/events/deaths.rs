//! Tells whatever ends with an entity that the entity is gone.

use hecs::Entity;

use crate::{Alive, Changes, CustomParam, Param, Query};

pub(super) struct Deaths<'a> {
    alive: Changes<'a, Alive>,
    world: Query<'a, ()>,
}

impl CustomParam for Deaths<'_> {
    type Parts = (Changes<'static, Alive>, Query<'static, ()>);
    type Item<'a> = Deaths<'a>;

    fn assemble<'a>((alive, world): Param<'a, Self::Parts>) -> Deaths<'a> {
        Deaths { alive, world }
    }
}

impl Deaths<'_> {
    /// Calls `gone` with each entity that has died. The feed does not report one that came and went
    /// between two runs, so `newcomers` are checked until the feed knows them.
    pub fn for_each(&self, newcomers: &mut Vec<Entity>, mut gone: impl FnMut(Entity)) {
        self.alive.removed().iter().for_each(|removed| gone(removed.entity));
        newcomers.retain(|&entity| {
            let exists = self.world.is_alive_or_reserved(entity);
            if !exists {
                gone(entity);
            }
            exists && self.alive.get(entity).is_none()
        });
    }
}
