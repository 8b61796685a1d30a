//! Teleports: moves that interpolation, easing and lag compensation must not smooth.

use ahash::AHashMap;
use hecaton::prelude::*;

use crate::client::add_listener;
use crate::{Change, Replicate, Replication, Server, Timeline};

/// Counts an entity's teleports on the server. It arrives in the same row as the move. Every replicated
/// entity has one from the start, because an entity that gains a component is sent whole again.
#[derive(Clone, Copy, Default, PartialEq, Replicate)]
pub struct Teleports(u8);

/// The teleports that a client has yet to show, and whether it heard of each in this frame.
#[derive(Default)]
pub struct Teleported(AHashMap<(Entity, Tick), bool>);

impl Teleported {
    #[inline]
    pub fn contains(&self, entity: Entity, tick: Tick) -> bool {
        !self.0.is_empty() && self.0.contains_key(&(entity, tick))
    }

    pub fn is_news(&self, entity: Entity) -> bool {
        self.0.iter().any(|(teleport, &is_new)| is_new && teleport.0 == entity)
    }
}

pub fn teleport(edit: &mut Edit, resources: &Resources, entity: Entity) {
    if let Some(interpolated) = edit.get_mut::<Interpolated>(entity) {
        interpolated.teleport();
    }
    if resources.get::<Server>().is_some() {
        let Teleports(count) = edit.get(entity).copied().unwrap_or_default();
        let _ = edit.insert(entity, (Teleports(count.wrapping_add(1)),));
        // A descendant whose parent is not sent has its place sent in the world.
        for below in resources.get::<Hierarchy>().into_iter().flat_map(|it| it.descendants(entity))
        {
            edit.get_mut(below)
                .into_iter()
                .for_each(|Teleports(count)| *count = count.wrapping_add(1));
        }
    }
}

/// Goes after the systems that read `Teleported`.
pub fn install(app: &mut App) {
    let forget = |timeline: Res<Timeline>, mut teleported: ResMut<Teleported>| {
        teleported.0.values_mut().for_each(|is_new| *is_new = false);
        teleported.0.retain(|&(_, tick), _| !timeline.playhead().has_reached(tick));
    };
    app.insert_resource(Teleported::default())
        .add_systems(Stage::Receive, forget.named("forget teleports").in_set(Replication));
    add_listener(app, Box::new(note_teleport));
}

fn note_teleport(entity: Entity, change: Change<Teleports>, resources: &mut Resources) {
    if let Some(tick) = resources.get::<Timeline>().map(|timeline| timeline.applying)
        && !matches!(change, Change::Removed(_) | Change::Added(Teleports(0)))
    {
        resources.get_or_insert_with(Teleported::default).0.insert((entity, tick), true);
    }
}
