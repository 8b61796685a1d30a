//! Reports who enters and leaves each trigger.

#![warn(clippy::disallowed_methods)]

use ahash::AHashMap;
use hecaton::prelude::*;
use parry3d::bounding_volume::BoundingVolume;

use crate::cast::{Cast, cast_pieces};
use crate::movers::TELEPORT_M_PER_S;
use crate::placed::Placed;
use crate::tree::Tree;
use crate::{Character, Footing, Layers, Solids};

/// Makes triggers notice an entity's [`Collider`](crate::Collider), such as a crate's or a missile's.
/// They notice a [`Character`] or a [`Footing`] without it, and no other collider, such as the floor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Visitor;

/// The event that somebody has entered or left a [trigger](crate::Collider::trigger). A tick sends
/// all its `Left` and then all its `Entered`, each in the order of the triggers and then of the entities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TriggerEvent {
    /// `entity` has begun to touch `trigger`.
    Entered {
        /// The entity with the trigger.
        trigger: Entity,
        /// The one that came in.
        entity: Entity,
    },
    /// It no longer does, which may be because either is gone. Each `Entered` is followed by one.
    Left {
        /// The entity with the trigger.
        trigger: Entity,
        /// The one that went out.
        entity: Entity,
    },
}

#[derive(Default)]
pub struct Memory {
    /// Where each visitor is in this tick, and was in the one before.
    places: [AHashMap<Entity, Vec3>; 2],
    visits: Vec<(Entity, Entity)>,
}

pub fn sense_triggers(
    walkers: Query<(Entity, Option<&Layers>), (With<Footing>, With<Transform>, Without<Character>)>,
    marked: Query<Entity, With<Visitor>>,
    (time, world): (Res<Time>, WorldTransforms),
    solids: ResMut<Solids>,
    mut memory: Local<Memory>,
    mut events: EventWriter<TriggerEvent>,
) {
    let Solids { tree, triggers, characters, visits, .. } = solids.into_inner();
    let Memory { places: [places, last_places], visits: before } = &mut *memory;
    std::mem::swap(places, last_places);
    std::mem::swap(visits, before);
    places.clear();
    visits.clear();

    let mut visit = |entity: Entity, layers: Layers, shape: &Placed, place: Vec3| {
        let back = last_places.get(&entity).map(|last| *last - place);
        let back = back.filter(|back| back.length() <= TELEPORT_M_PER_S * time.delta_secs());
        places.entry(entity).or_insert(place);
        touched(triggers, layers, shape, back.unwrap_or_default(), |trigger| {
            visits.extend((trigger != entity).then_some((trigger, entity)));
        });
    };
    if !triggers.is_empty() {
        let origin = |entity| Vec3::from(world.get(entity).translation);
        let sized = characters.all().iter().map(|it| (it.entity, it.layers, it.size, it.feet));
        let plain = walkers.iter().map(|(entity, layers)| {
            (entity, layers.copied().unwrap_or_default(), Character::default(), origin(entity))
        });
        for (entity, layers, Character { radius, height }, feet) in sized.chain(plain) {
            let length = (height - 2.0 * radius).max(0.0);
            visit(entity, layers, &Placed::upright(feet + Vec3::Y * radius, length, radius), feet);
        }
        for solid in marked.iter().filter_map(|entity| tree.get(entity).or(triggers.get(entity))) {
            visit(solid.entity, solid.layers, &solid.placed, origin(solid.entity));
        }
    }
    visits.sort_unstable();
    visits.dedup();

    let left = before.iter().filter(|visit| visits.binary_search(visit).is_err());
    events.send_all(left.map(|&(trigger, entity)| TriggerEvent::Left { trigger, entity }));
    let entered = visits.iter().filter(|visit| before.binary_search(visit).is_err());
    events.send_all(entered.map(|&(trigger, entity)| TriggerEvent::Entered { trigger, entity }));
}

/// Gives the triggers that `shape` touches, and those that it has passed right through since it was
/// `back` from here.
fn touched(
    triggers: &Tree,
    layers: Layers,
    shape: &Placed,
    back: Vec3,
    mut each: impl FnMut(Entity),
) {
    let swept = shape.bounds.merged(&shape.bounds.translated(back));
    for trigger in triggers.find(layers, |bounds| bounds.intersects(&swept)) {
        let against = |cast: &Cast| Some(((), cast.against(&trigger.placed)?));
        let Some(((), hit)) = cast_pieces(shape, back, against) else { continue };
        let was_outside = || {
            let before = shape.at(Affine3A::from_translation(back) * shape.place);
            before.is_some_and(|before| cast_pieces(&before, Vec3::ZERO, against).is_none())
        };
        if hit.distance == 0.0 || was_outside() {
            each(trigger.entity);
        }
    }
}
