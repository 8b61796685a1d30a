//! Moves that are not to be smoothed.

use ahash::AHashSet;
use hecaton::prelude::*;

use crate::{Change, NetApp, Replicate, Replication, Server, Timeline};

/// Counts an entity's teleports on the server. It arrives in the same row as the move. Every replicated
/// entity has one from the start, because an entity that gains a component is sent whole again.
#[derive(Clone, Copy, Default, PartialEq, Replicate)]
pub struct Jumps(u8);

/// The teleports that a client has heard of in this frame.
#[derive(Default)]
pub struct Jumped(AHashSet<(Entity, Tick)>);

impl Jumped {
    #[inline]
    pub fn contains(&self, entity: Entity, tick: Tick) -> bool {
        !self.0.is_empty() && self.0.contains(&(entity, tick))
    }

    pub fn has(&self, entity: Entity) -> bool {
        self.0.iter().any(|jump| jump.0 == entity)
    }
}

pub fn teleport(edit: &mut Edit, resources: &Resources, entity: Entity) {
    if let Some(interpolated) = edit.get_mut::<Interpolated>(entity) {
        interpolated.teleport();
    }
    if resources.get::<Server>().is_some() {
        let Jumps(count) = edit.get(entity).copied().unwrap_or_default();
        let _ = edit.insert(entity, (Jumps(count.wrapping_add(1)),));
    }
}

/// Goes after the systems that read `Jumped`.
pub fn install_jumps(app: &mut App) {
    let forget = |mut jumped: ResMut<Jumped>| jumped.0.clear();
    app.insert_resource(Jumped::default())
        .add_systems(Stage::Receive, forget.named("forget teleports").in_set(Replication))
        .listen::<Jumps>(|entity, change, resources| {
            if let Some(timeline) = resources.get::<Timeline>()
                && !matches!(change, Change::Removed(_) | Change::Added(Jumps(0)))
            {
                let jump = (entity, timeline.applying);
                resources.get_or_insert_with(Jumped::default).0.insert(jump);
            }
        });
}
