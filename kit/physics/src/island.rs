//! Finds the *islands*: each group of dynamic bodies that may touch in this tick, with all that is near it.
//!
//! An island is all that its step depends on. So a client that predicts some bodies gets the server's result
//! for them, however many others there are. Solvers are sensitive to order, and entity ids differ between
//! the sides, so each of an island's lists is sorted by geometry.

use ahash::AHashSet;
use hecaton::math::vec4;
use hecaton::prelude::*;
use hecaton::{CustomParam, Error, Param};
use hecaton_collision::{Character, Collider, Footing, Layers, Solid, Solids};
use rapier3d::parry::bounding_volume::{Aabb, BoundingVolume};
use rapier3d::parry::partitioning::{Bvh, BvhBuildStrategy};

use crate::body::MAX_M_PER_S;
use crate::{Body, Physics, Velocity};

/// What is this much further than a body can go in a tick is still near it.
const MARGIN_M: f32 = 0.1;

/// A dynamic body.
#[derive(PartialEq)]
pub struct Member {
    pub body: Body,
    /// Its collider at its scale, neither turned nor moved.
    pub solid: Solid,
    pub place: Transform,
    pub velocity: Velocity,
    pub bounds: Aabb,
}

/// A solid that the members cannot move: a part of the level, a kinematic body, or one that is not predicted.
#[derive(PartialEq)]
pub struct Obstacle {
    pub solid: Solid,
    pub moved_from: Option<Affine3A>,
    /// It gives the friction and the bounce.
    pub surface: Body,
}

/// A character, after this tick's move.
#[derive(PartialEq)]
pub struct Pusher {
    pub feet: Vec3,
    pub size: Character,
    pub layers: Layers,
    pub wanted_velocity: Vec3,
}

#[derive(PartialEq)]
pub struct Island {
    /// There is at least one. The lowest comes first, which is the order in which a stack is best solved.
    pub members: Vec<Member>,
    pub obstacles: Vec<Obstacle>,
    pub pushers: Vec<Pusher>,
    /// How far the fastest of them goes in this tick, and all that the members can reach at that speed.
    pub travel: f32,
    pub region: Aabb,
    pub physics: Physics,
    pub seconds: f32,
}

impl Member {
    /// `None` if it has no solid at this place, which `hecaton-collision` logs if that is a mistake.
    pub fn new(
        entity: Entity,
        &body: &Body,
        collider: &Collider,
        place: &Transform,
        velocity: &Velocity,
    ) -> Result<Option<Self>, Error> {
        let rotation =
            Quat::from_vec4(vec4::normalize_or(place.rotation.into(), Quat::IDENTITY.into()));
        let place = Transform { rotation, ..*place };
        let at = |place| Solid::new(entity, collider, place);
        let Some((solid, placed)) =
            at(Affine3A::from_scale(place.scale)).zip(at(place.to_affine()))
        else {
            return Ok(None);
        };
        if collider.is_trigger() || !solid.is_convex() {
            let fix = "a dynamic body's collider is a mesh or a trigger: use a box, a ball, a capsule or a hull";
            return Err(Error::Invalid(fix.into()));
        }
        let (min, max) = placed.bounds();
        Ok(Some(Self {
            body,
            solid,
            place,
            velocity: velocity.limited(),
            bounds: Aabb::new(min, max),
        }))
    }

    pub fn entity(&self) -> Entity {
        self.solid.entity()
    }
}

/// All that a step reads, apart from the bodies that it moves.
pub struct Surroundings<'a>(Param<'a, Parts>);

type Parts = (
    (Res<'static, Time>, Res<'static, Physics>, Res<'static, Solids>, Res<'static, Hierarchy>),
    Query<'static, &'static Body, Everyone>,
    Query<'static, CharacterParts, (Without<Body>, Without<Parent>, Everyone)>,
);
type CharacterParts =
    (&'static Transform, &'static Character, Option<&'static Footing>, Option<&'static Layers>);

impl CustomParam for Surroundings<'_> {
    type Parts = Parts;
    type Item<'a> = Surroundings<'a>;

    fn assemble<'a>(parts: Param<'a, Parts>) -> Surroundings<'a> {
        Surroundings(parts)
    }
}

pub fn find_all(mut members: Vec<Member>, surroundings: &Surroundings) -> Vec<Island> {
    members.sort_by_cached_key(|Member { place, velocity, body, bounds, .. }| {
        let vectors = [place.translation, bounds.mins, velocity.linear, velocity.angular];
        (vectors.map(order), place.rotation.to_array().map(f32::to_bits), body.mass.to_bits())
    });
    let seconds = surroundings.seconds();
    let reach = |it: &Member| it.bounds.loosened(it.velocity.linear.length() * seconds + MARGIN_M);
    let firsts = first_of_each_group(&Vec::from_iter(members.iter().map(reach)));
    let moving = AHashSet::from_iter(members.iter().map(Member::entity));

    let mut groups = Vec::from_iter(members.iter().map(|_| Vec::new()));
    members.into_iter().zip(firsts).for_each(|(member, first)| groups[first].push(member));
    groups.retain(|group| !group.is_empty());
    groups.into_iter().map(|group| surroundings.island(group, &moving)).collect()
}

/// For each box, the first of those that a chain of overlaps joins it to.
fn first_of_each_group(boxes: &[Aabb]) -> Vec<usize> {
    let tree = Bvh::from_iter(BvhBuildStrategy::Binned, boxes.iter().copied().enumerate());
    let (mut firsts, mut open) = (vec![usize::MAX; boxes.len()], Vec::new());
    for first in 0..boxes.len() {
        open.push(first);
        while let Some(at) = open.pop() {
            if firsts[at] == usize::MAX {
                firsts[at] = first;
                let near = tree.leaves(|node| node.aabb().intersects(&boxes[at]));
                open.extend(near.map(|other| other as usize));
            }
        }
    }
    firsts
}

/// A key that sorts points from the lowest up.
fn order(point: Vec3) -> [i32; 3] {
    [point.y, point.x, point.z].map(|number| {
        let bits = number.to_bits() as i32;
        if bits < 0 { bits ^ i32::MAX } else { bits }
    })
}

impl Surroundings<'_> {
    pub fn seconds(&self) -> f32 {
        let ((time, ..), ..) = &self.0;
        time.delta_secs()
    }

    /// The bodies that this step is `moving` are no obstacles.
    fn island(&self, members: Vec<Member>, moving: &AHashSet<Entity>) -> Island {
        let ((_, physics, ..), ..) = &self.0;
        let (seconds, pushers) = (self.seconds(), self.pushers(&members));
        let velocities = members.iter().map(|it| it.velocity.linear);
        let velocities = velocities.chain(pushers.iter().map(|it| it.wanted_velocity));
        let travel = velocities.map(Vec3::length).fold(0.0, f32::max).min(MAX_M_PER_S) * seconds;
        let bounds = members.iter().fold(members[0].bounds, |all, it| all.merged(&it.bounds));
        let obstacles = self.obstacles(&members, travel + MARGIN_M, moving);
        let region = bounds.loosened(travel + MARGIN_M);
        Island { members, obstacles, pushers, travel, region, physics: **physics, seconds }
    }

    fn obstacles(
        &self,
        members: &[Member],
        reach: f32,
        moving: &AHashSet<Entity>,
    ) -> Vec<Obstacle> {
        let ((_, _, solids, hierarchy), bodies, _) = &self.0;
        let mut near = Vec::new();
        for Member { bounds, body, .. } in members {
            near.extend(solids.near(bounds.mins - reach, bounds.maxs + reach, body.layers));
        }
        // What a body carries would otherwise push it along.
        let is_carried = |entity| hierarchy.ancestors(entity).any(|it| moving.contains(&it));
        near.retain(|it| !moving.contains(&it.entity()) && !is_carried(it.entity()));
        near.sort_by_cached_key(|solid| {
            let ((min, max), place) = (solid.bounds(), solid.place().to_cols_array());
            (order(min), order(max), place.map(f32::to_bits), solid.entity())
        });
        near.dedup_by_key(|solid| solid.entity());

        let obstacle = |solid: Solid| {
            let step = |from: &Affine3A| from.translation.distance(solid.place().translation);
            let is_no_teleport = |from: &Affine3A| step(from) <= MAX_M_PER_S * self.seconds();
            let body = bodies.get(solid.entity()).filter(|body| body.check().is_ok());
            let moved_from = solids.moved_from(solid.entity()).filter(is_no_teleport);
            Obstacle { solid, moved_from, surface: body.copied().unwrap_or_default() }
        };
        near.into_iter().map(obstacle).collect()
    }

    fn pushers(&self, members: &[Member]) -> Vec<Pusher> {
        /// How far a character may have moved since it was indexed, at the start of the tick.
        const STRIDE_M: f32 = 0.5;
        let ((_, _, solids, _), _, characters) = &self.0;
        let mut near = Vec::new();
        for member in members {
            let reach = member.velocity.linear.length() * self.seconds() + MARGIN_M;
            let bounds = member.bounds.loosened(reach);
            let radius = bounds.half_extents().xz().length() + STRIDE_M;
            solids.characters_near(bounds.center(), radius, member.body.layers, |entity| {
                let Some((place, &size, footing, layers)) = characters.get(entity) else { return };
                let (feet, side) = (place.translation, Vec3::new(size.radius, 0.0, size.radius));
                if bounds.intersects(&Aabb::new(feet - side, feet + side + Vec3::Y * size.height)) {
                    let wanted_velocity = footing.map_or(Vec3::ZERO, Footing::wanted_velocity);
                    let layers = layers.copied().unwrap_or_default();
                    near.push(Pusher { feet, size, layers, wanted_velocity });
                }
            });
        }
        near.sort_by_key(|it| [it.feet, it.wanted_velocity].map(order));
        near.dedup();
        near
    }
}
