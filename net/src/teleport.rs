//! Teleports: moves that interpolation, easing and lag compensation must not smooth.

use ahash::AHashSet;
use hecaton::prelude::*;

use crate::client::{Mirror, add_listener};
use crate::prediction::Predictor;
use crate::{Change, Replicate, Replication, Server, Timeline, server};

/// Counts an entity's teleports on the server. It arrives in the same row as the move. Every replicated
/// entity has one from the start, because an entity that gains a component is sent whole again.
#[derive(Clone, Copy, Default, PartialEq, Replicate)]
pub struct Teleports(u8);

/// The teleports that a client has yet to show.
#[derive(Default)]
pub struct Teleported(AHashSet<(Entity, Tick)>);

impl Teleported {
    #[inline]
    pub fn contains(&self, entity: Entity, tick: Tick) -> bool {
        !self.0.is_empty() && self.0.contains(&(entity, tick))
    }

    /// The tick of an entity's last one.
    pub fn last(&self, entity: Entity) -> Option<Tick> {
        self.0.iter().filter(|teleport| teleport.0 == entity).map(|teleport| teleport.1).max()
    }

    /// For an entity that is new to the client, and so has no place to jump from.
    pub fn forget(&mut self, entity: Entity, tick: Tick) {
        self.0.remove(&(entity, tick));
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        self.0.iter().map(|teleport| teleport.0)
    }
}

pub fn teleport(edit: &mut Edit, resources: &mut Resources, entity: Entity) {
    if let Some(interpolated) = edit.get_mut::<Interpolated>(entity) {
        interpolated.teleport();
    }
    if resources.get::<Server>().is_some() {
        let Teleports(count) = edit.get(entity).copied().unwrap_or_default();
        let _ = edit.insert(entity, (Teleports(count.wrapping_add(1)),));
        // A descendant whose parent is not sent has its place sent in the world.
        let hierarchy = resources.get::<Hierarchy>();
        let descendants =
            Vec::from_iter(hierarchy.into_iter().flat_map(|it| it.descendants(entity)));
        for &below in &descendants {
            edit.get_mut(below)
                .into_iter()
                .for_each(|Teleports(count)| *count = count.wrapping_add(1));
        }
        server::note_teleport(resources, entity, &descendants);
    }
}

/// Goes after the systems that read `Teleported`.
pub fn install(app: &mut App) {
    app.insert_resource(Teleported::default())
        .add_systems(Stage::Receive, forget_teleports.in_set(Replication));
    add_listener(app, Box::new(note_teleport));
}

/// A teleport is over once the entity's track, its prediction and its hierarchy have all come to it.
fn forget_teleports(
    (mirror, predictor): (Res<Mirror>, Option<Res<Predictor>>),
    mut teleported: ResMut<Teleported>,
) {
    let gates = &mirror.gates;
    let predictor = predictor.filter(|_| gates.is_predicting);
    teleported.0.retain(|&(entity, tick)| {
        let is_awaited = gates.predicted.contains(&entity)
            && predictor.as_ref().is_some_and(|it| it.is_behind(entity, tick));
        let is_held = !gates.is_open(entity, tick) || mirror.structure.is_behind(entity, tick);
        is_awaited || is_held || !gates.has_reached(tick)
    });
}

fn note_teleport(entity: Entity, change: Change<Teleports>, resources: &mut Resources) {
    if let Some(tick) = resources.get::<Timeline>().map(|timeline| timeline.applying)
        && !matches!(change, Change::Removed(_) | Change::Added(Teleports(0)))
    {
        resources.get_or_insert_with(Teleported::default).0.insert((entity, tick));
    }
}
