//! Reports who enters and leaves each trigger.

#![warn(clippy::disallowed_methods)]

use std::sync::Arc;

use ahash::AHashMap;
use hecaton::prelude::*;
use parry3d::bounding_volume::BoundingVolume;

use crate::cast::{Cast, cast_pieces};
use crate::movers::TELEPORT_M_PER_S;
use crate::placed::Placed;
use crate::tree::Tree;
use crate::{Character, Footing, Layers, Solid, Solids};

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

/// Each trigger with each entity that touches it, sorted. Ticks that have the same ones share them.
pub type Visits = Arc<[(Entity, Entity)]>;

/// The resource that marks an app in which another system tells the readers that are rolled back.
pub struct SensesAgain;

#[derive(Default)]
pub struct Memory {
    /// Where each visitor is in this tick, and was in the one before.
    places: [AHashMap<Entity, Vec3>; 2],
    found: Vec<(Entity, Entity)>,
    visits: Visits,
}

/// One that triggers notice, in one tick.
pub struct Visiting {
    pub entity: Entity,
    pub layers: Layers,
    pub shape: Placed,
    pub place: Vec3,
}

pub fn sense_triggers(
    walkers: Query<(Entity, Option<&Layers>), (With<Footing>, With<Transform>, Without<Character>)>,
    marked: Query<Entity, With<Visitor>>,
    (time, world, senses_again): (Res<Time>, WorldTransforms, Option<Res<SensesAgain>>),
    solids: ResMut<Solids>,
    mut memory: Local<Memory>,
    mut events: EventWriter<TriggerEvent>,
) {
    let Solids { tree, triggers, characters, visits, .. } = solids.into_inner();
    let Memory { places: [places, last_places], found, visits: known } = &mut *memory;
    std::mem::swap(places, last_places);
    places.clear();
    found.clear();

    let mut visit = |it: Visiting| {
        places.entry(it.entity).or_insert(it.place);
        it.sense(triggers, last_places.get(&it.entity).copied(), &time, found);
    };
    if !triggers.is_empty() {
        let origin = |entity| Vec3::from(world.get(entity).translation);
        for it in characters.all() {
            visit(Visiting::upright(it.entity, it.layers, it.size, it.feet));
        }
        for (entity, layers) in &walkers {
            let layers = layers.copied().unwrap_or_default();
            visit(Visiting::upright(entity, layers, Character::default(), origin(entity)));
        }
        for solid in marked.iter().filter_map(|entity| tree.get(entity).or(triggers.get(entity))) {
            visit(Visiting::solid(solid, origin(solid.entity)));
        }
    }
    found.sort_unstable();
    found.dedup();

    if **found != **known {
        for event in changes(known, found) {
            match senses_again {
                Some(_) => events.send_to_others(event),
                None => events.send(event),
            }
        }
        *known = found.as_slice().into();
    }
    visits.clone_from(known);
}

/// The events that lead from one tick's visits to the next's.
pub fn changes(
    before: &[(Entity, Entity)],
    now: &[(Entity, Entity)],
) -> impl Iterator<Item = TriggerEvent> {
    let left = before.iter().filter(|visit| now.binary_search(visit).is_err());
    let entered = now.iter().filter(|visit| before.binary_search(visit).is_err());
    left.map(|&(trigger, entity)| TriggerEvent::Left { trigger, entity })
        .chain(entered.map(|&(trigger, entity)| TriggerEvent::Entered { trigger, entity }))
}

impl Visiting {
    pub fn upright(entity: Entity, layers: Layers, size: Character, feet: Vec3) -> Self {
        let length = (size.height - 2.0 * size.radius).max(0.0);
        let shape = Placed::upright(feet + Vec3::Y * size.radius, length, size.radius);
        Self { entity, layers, shape, place: feet }
    }

    pub fn solid(solid: &Solid, place: Vec3) -> Self {
        Self { entity: solid.entity, layers: solid.layers, shape: solid.placed.clone(), place }
    }

    /// Adds its visits, with those that it has made on the way from its `last` place.
    pub fn sense(
        &self,
        triggers: &Tree,
        last: Option<Vec3>,
        time: &Time,
        visits: &mut Vec<(Entity, Entity)>,
    ) {
        let back = last.map(|last| last - self.place);
        let back = back.filter(|back| back.length() <= TELEPORT_M_PER_S * time.delta_secs());
        touched(triggers, self.layers, &self.shape, back.unwrap_or_default(), |trigger| {
            visits.extend((trigger != self.entity).then_some((trigger, self.entity)));
        });
    }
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
