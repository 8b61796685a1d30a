//! Keeps the `Solids` in line with the world, at a cost that follows what has changed.

use ahash::{AHashMap, AHashSet};
use hecaton::math::mat3a;
use hecaton::prelude::*;

use crate::characters::Standing;
use crate::movers::Mover;
use crate::placed::WORLD_M;
use crate::{Character, Collider, Footing, Layers, Solid, Solids};

/// The set of the `PreTick` systems that bring the [`Solids`] up to date.
#[derive(Clone, Copy, Debug)]
pub struct Indexing;

/// The entities that the log has named, so that it does so once while each fault lasts.
#[derive(Default)]
pub struct Faults {
    named: AHashSet<Entity>,
    new: Vec<(Entity, String)>,
}

impl Faults {
    fn set(&mut self, entity: Entity, fault: Option<String>) {
        match fault {
            Some(fault) if self.named.insert(entity) => self.new.push((entity, fault)),
            None if !self.named.is_empty() => _ = self.named.remove(&entity),
            _ => {}
        }
    }

    fn log(&mut self) {
        const MAX_LINES: usize = 8;
        let more = self.new.len().saturating_sub(MAX_LINES);
        for (entity, fault) in self.new.drain(..).take(MAX_LINES) {
            tracing::error!("entity {entity:?}: {fault}");
        }
        if more > 0 {
            tracing::error!("{more} more entities have faults in their colliders or characters");
        }
    }
}

/// Finds the colliders that are on or below the entities that have moved.
#[derive(Default)]
pub struct Search {
    stack: Vec<Entity>,
    /// The parents whose children have been visited. Many ancestors of one may have moved.
    opened: AHashSet<Entity>,
    found: Vec<Entity>,
}

pub fn index_colliders(
    (colliders, places, parents): (Changes<Collider>, Changes<Transform>, Changes<Parent>),
    (hierarchy, world): (Res<Hierarchy>, WorldTransforms),
    solids: ResMut<Solids>,
    (mut search, mut faults): (Local<Search>, Local<Faults>),
) {
    let (solids, Search { stack, opened, found }) = (solids.into_inner(), &mut *search);
    solids.changes.clear();
    solids.movers.clear();
    solids.replaced_triggers.clear();
    opened.clear();
    stack.extend(places.entities().chain(parents.entities()));
    while let Some(entity) = stack.pop() {
        found.extend(colliders.get(entity).map(|_| entity));
        if hierarchy.children(entity).next().is_some() && opened.insert(entity) {
            stack.extend(hierarchy.children(entity));
        }
    }
    found.extend(colliders.entities());
    // What is gone comes first, as its id may have been used again.
    found.sort_unstable_by_key(|&entity| (colliders.get(entity).is_some(), entity.id(), entity));
    found.dedup();

    for entity in found.drain(..) {
        let Some(collider) = places.get(entity).and(colliders.get(entity)) else {
            faults.set(entity, None);
            solids.triggers.remove(entity);
            set_solid(solids, entity, None);
            continue;
        };
        let place = world.get(entity);
        let mut solid = Solid::new(entity, collider, place);
        // To scale a collider to nothing is a way to turn it off.
        let is_lost =
            solid.is_none() && !(place.is_finite() && mat3a::determinant(&place.matrix3) == 0.0);
        let lost = || format!("its collider is left out, as it is not within {WORLD_M} m: {place}");
        let fault = collider.check().err().map(|error| error.to_string());
        faults.set(entity, fault.or_else(|| is_lost.then(lost)));
        match solid.take_if(|_| collider.is_trigger()) {
            Some(trigger) => solids.replaced_triggers.extend(solids.triggers.insert(trigger)),
            None => _ = solids.triggers.remove(entity),
        }
        set_solid(solids, entity, solid);
    }
    solids.tree.refresh();
    solids.triggers.refresh();
    solids.movers.refresh();
    faults.log();
}

fn set_solid(solids: &mut Solids, entity: Entity, new: Option<Solid>) {
    let old = solids.tree.get(entity);
    if old == new.as_ref() {
        return;
    }
    solids.changes.extend(old.into_iter().chain(&new).map(Solid::as_change));
    let Some(new) = new else { return drop(solids.tree.remove(entity)) };
    if let Some(old) = old.filter(|old| old.placed.place != new.placed.place) {
        let before = Solid { layers: new.layers, ..old.clone() };
        solids.movers.push(Mover { before, after: new.placed.clone() });
    }
    solids.tree.insert(new);
}

pub fn index_characters(
    all: Query<(Entity, &Character, &Transform, Option<&Parent>, Option<&Layers>)>,
    world: WorldTransforms,
    solids: ResMut<Solids>,
    mut faults: Local<Faults>,
    (walkers, mut check): (Walkers, Local<WalkerCheck>),
) {
    check.run(&walkers, &world);
    let characters = &mut solids.into_inner().characters;
    characters.clear();
    faults.named.retain(|&entity| all.contains(entity));
    all.iter().for_each(|(entity, &size, place, parent, layers)| {
        let feet = parent.map_or(place.translation, |_| world.get(entity).translation.into());
        let standing = Standing { entity, feet, size, layers: layers.copied().unwrap_or_default() };
        let is_sound = standing.is_sound();
        faults.set(entity, (!is_sound).then(|| format!("its {size:?} at {feet} is left out")));
        if is_sound {
            characters.push(standing);
        }
    });
    faults.log();
}

/// The entities that a controller may move wrongly. Most games have none.
type Walkers<'a> = Query<
    'a,
    (Entity, &'static Transform, Option<&'static Parent>, Option<&'static Collider>),
    (With<Footing>, Either<With<Parent>, With<Collider>>),
>;

/// Names the entities that a controller moves wrongly.
#[derive(Default)]
pub struct WalkerCheck {
    faults: Faults,
    /// Each one's parent in the last tick, and its place in that.
    seats: AHashMap<Entity, (Entity, Vec3)>,
}

impl WalkerCheck {
    fn run(&mut self, all: &Walkers, world: &WorldTransforms) {
        const COLLIDER: &str = "it has a Footing and a Collider on Layers::DEFAULT, so a controller \
            that sees that layer makes it collide with itself: use a Character in place of the \
            Collider, or put the Collider on a layer that is not in the controller's `layers`";
        const PARENT: &str = "it has a Footing and moves within a Parent, but a controller takes its \
            Transform for its place in the world: detach it, as a moving solid carries it anyway";
        self.faults.named.retain(|&entity| all.contains(entity));
        self.seats.retain(|&entity, _| all.get(entity).is_some_and(|it| it.2.is_some()));
        for (entity, place, parent, collider) in all.iter() {
            // A controller's layers are not in the world, but nearly all have the default one.
            let is_solid =
                |it: &Collider| !it.is_trigger() && it.layers().intersects(Layers::DEFAULT);
            // A parent at the origin does no harm. Nor does one whose passenger keeps its seat.
            let is_offset = |it: &Parent| !world.get(it.0).abs_diff_eq(Affine3A::IDENTITY, 1e-4);
            let has_moved = parent.is_some_and(|&Parent(parent)| {
                let before = self.seats.insert(entity, (parent, place.translation));
                before.is_some_and(|(old, seat)| old == parent && seat != place.translation)
            });
            if collider.is_some_and(is_solid) {
                self.faults.set(entity, Some(COLLIDER.into()));
            } else if !parent.is_some_and(is_offset) {
                self.faults.set(entity, None);
            } else if has_moved {
                self.faults.set(entity, Some(PARENT.into()));
            }
        }
        self.faults.log();
    }
}
