//! The predicted solids that have moved since some tick, and which of them an entity of that tick is on.

use ahash::AHashMap;
use hecaton::prelude::*;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use super::ride::Ride;
use crate::cast::Cast;
use crate::movers::{Mover, Movers};
use crate::placed::Placed;
use crate::rewind::History;
use crate::{Layers, Solid, Solids};

/// Feet that are this near a surface stand on it.
const CONTACT_M: f32 = 0.15;
/// A rider that jumps stays one up to this height, as a controller's character does.
const DECK_REACH_M: f32 = 3.0;
/// An entity's feet are at most this far below its origin.
const MAX_LEGS_M: f32 = 5.0;

/// Each one goes from its place in the riders' tick to where it is drawn.
#[derive(Default)]
pub struct Carriers {
    movers: Movers,
    /// The whole tick that the riders are at or past.
    tick: Tick,
}

/// All else that an entity may stand on.
pub struct Ground<'a> {
    pub solids: &'a Solids,
    pub history: &'a History,
    pub hierarchy: &'a Hierarchy,
    /// Those of the last frame.
    pub rides: &'a AHashMap<Entity, Ride>,
}

#[derive(Clone, Copy)]
pub struct Carrier<'a> {
    pub mover: &'a Mover,
    /// Whether it stood still in the riders' tick.
    pub was_still: bool,
}

impl Carriers {
    pub fn is_empty(&self) -> bool {
        self.movers.all().is_empty()
    }

    pub fn update(
        &mut self,
        history: &History,
        tick: f64,
        drawn: impl Fn(Entity) -> Option<Placed>,
    ) {
        let (whole, share) = (tick as u64, tick.fract() as f32);
        let mover = |entity| {
            let [from, to] = [whole, whole + 1].map(|tick| history.get(entity, Tick(tick)));
            let (from, a, b) = (from?, from?.place(), to?.place());
            let place = Affine3A {
                matrix3: a.matrix3 + (b.matrix3 - a.matrix3) * share,
                translation: a.translation + (b.translation - a.translation) * share,
            };
            let after = drawn(entity).filter(|it| !it.place.abs_diff_eq(place, 1e-5))?;
            Some(Mover { before: Solid { placed: from.placed.at(place)?, ..*from }, after })
        };
        let was_empty = self.is_empty();
        self.tick = Tick(whole);
        self.movers.clear();
        history
            .latest()
            .iter()
            .filter_map(|it| mover(it.entity))
            .for_each(|it| self.movers.push(it));
        if !(was_empty && self.is_empty()) {
            self.movers.refresh();
        }
    }

    /// What `entity` stands on, directly or on other riders. It may also be in the air above what it `rode`.
    pub fn under(
        &self,
        (entity, origin): (Entity, Vec3),
        feet: impl FnOnce() -> Vec3,
        rode: Option<Entity>,
        ground: &Ground,
    ) -> Option<Carrier<'_>> {
        let column =
            Aabb::new(origin - Vec3::Y * (MAX_LEGS_M + DECK_REACH_M), origin + Vec3::Y * CONTACT_M);
        let near = self.movers.find(Layers::ALL, |bounds| bounds.intersects(&column));
        let mut near = near.filter(|it| ground.root(it.before.entity) != entity).peekable();
        near.peek()?;

        let start = feet() + Vec3::Y * CONTACT_M;
        let down = |metres| Vec3::NEG_Y * metres;
        let hits = near.filter_map(|mover| {
            let hit =
                Cast::ray(start, down(CONTACT_M + DECK_REACH_M))?.against(&mover.before.placed)?;
            // One that starts inside has been run into.
            (hit.distance > 0.0).then_some((mover, hit.distance))
        });
        let (mover, depth) = hits.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let carrier = mover.before.entity;

        let others = || ground.solids.on(Layers::ALL).except(|it| ground.root(it) == entity);
        let is_predicted = |it| ground.history.get(it, self.tick).is_some();
        let fixed = others().except(|it| is_predicted(it) || ground.is_riding(it));
        let is_on_cargo = || {
            let cargo = others().except(|it| !ground.is_riding(it));
            cargo.cast_ray(start + mover.shift(start), down(2.0 * CONTACT_M)).is_some()
        };
        let is_on_it = depth <= 2.0 * CONTACT_M || rode == Some(carrier) || is_on_cargo();
        let place = |tick| ground.history.get(carrier, Tick(tick)).map(Solid::place);
        (is_on_it && fixed.cast_ray(start, down(depth)).is_none())
            .then(|| Carrier { mover, was_still: place(self.tick.0) == place(self.tick.0 + 1) })
    }
}

impl Ground<'_> {
    fn root(&self, entity: Entity) -> Entity {
        self.hierarchy.ancestors(entity).last().unwrap_or(entity)
    }

    fn is_riding(&self, solid: Entity) -> bool {
        self.rides.get(&self.root(solid)).is_some_and(|ride| ride.carrier().is_some())
    }
}
