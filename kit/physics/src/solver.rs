//! Steps one island in a rapier world of its own.
//!
//! A world that lasts has state that no client is sent: contacts, the impulses that warm-start them, sleep
//! timers, and the order of its handles. A replay without that state ends somewhere else, and is rolled back
//! again. So the world is new in each step. More substeps make up for the cold start.
//!
//! A sleeping body is solved like any other. If it hardly moves, that result is dropped. So nothing has to
//! wake it when it is hit or loses its support, and until then it keeps its place to the bit.

use hecaton::math::quat;
use hecaton::prelude::*;
use hecaton_collision::{Controller, Layers};
use rapier3d::math::Pose;
use rapier3d::parry::query;
use rapier3d::parry::shape::{Capsule, SharedShape};
use rapier3d::prelude::{
    CoefficientCombineRule, ColliderBuilder, Group, InteractionGroups, PhysicsWorld, RigidBody,
    RigidBodyBuilder, RigidBodyHandle,
};

use crate::island::{Island, Member, Obstacle, Pusher};
use crate::{Body, Velocity, shapes};

/// For a body that is alone in its island, and for those that may be stacked.
const SUBSTEPS: [usize; 2] = [4, 8];
/// A body is slow if no part of it moves faster. It is less where a tick's fall from rest is.
const SLOW_M_PER_S: f32 = 0.03;
/// A character pushes what is this near. Its controller stops it 1 cm short.
const TOUCH_M: f32 = 0.03;

/// Each member's new place, unless it keeps the old one, and its new velocity.
pub fn step(island: &Island) -> Vec<(Option<Transform>, Velocity)> {
    let mut world = PhysicsWorld::new();
    world.gravity = island.physics.gravity;
    let parameters = &mut world.integration_parameters;
    parameters.dt = island.seconds;
    parameters.num_solver_iterations = SUBSTEPS[usize::from(island.members.len() > 1)];
    // Contacts are found a tick ahead, so a fast body stops at a surface and not in it.
    parameters.normalized_prediction_distance += island.travel;

    let handles =
        Vec::from_iter(island.members.iter().map(|it| add_member(&mut world, it, island)));
    island.obstacles.iter().for_each(|it| add_obstacle(&mut world, it, island));
    for pusher in &island.pushers {
        // As a controller's, it floats a step above the feet.
        let capsule = SharedShape::new(pusher.capsule(Controller::default().step));
        let surface = Body::default().with_friction(0.0);
        let collider = collider(capsule, &surface, pusher.layers, Layers::ALL);
        world.insert_collider(collider.translation(pusher.feet), None);
    }
    world.step();

    let result = |(member, handle): (&Member, Option<RigidBodyHandle>)| {
        let result = handle.and_then(|handle| read(&world.bodies[handle], member, island));
        result.unwrap_or((None, Velocity::default()))
    };
    island.members.iter().zip(handles).map(result).collect()
}

fn collider(shape: SharedShape, surface: &Body, on: Layers, meets: Layers) -> ColliderBuilder {
    let [on, meets] = [on, meets].map(|layers| Group::from_bits_retain(layers.bits()));
    ColliderBuilder::new(shape)
        .collision_groups(InteractionGroups::all().with_memberships(on).with_filter(meets))
        .friction(surface.friction)
        .friction_combine_rule(CoefficientCombineRule::GeometricMean)
        .restitution(surface.bounce)
        .restitution_combine_rule(CoefficientCombineRule::Max)
}

fn add_member(
    world: &mut PhysicsWorld,
    member: &Member,
    island: &Island,
) -> Option<RigidBodyHandle> {
    let Member { body, solid, place, velocity, .. } = member;
    let (shape, offset) = shapes::of(solid, &island.region)?;
    let pose = Pose::from_parts(place.translation, place.rotation);

    // A character is no body, so its push is a force that brings the body up to its own speed. A solver
    // would treat it as unstoppable, and squeeze the body into the nearest wall.
    let mut linear = velocity.linear;
    let most = (island.physics.push_force / body.mass * island.seconds).max(0.0);
    for pusher in island.pushers.iter().filter(|it| it.layers.intersects(body.layers)) {
        if let Some(way) = pusher.way_to(&shape, &(pose * offset)) {
            linear += way * (pusher.wanted_velocity - linear).dot(way).clamp(0.0, most);
        }
    }

    let builder = RigidBodyBuilder::dynamic()
        .pose(pose)
        .linvel(linear)
        .linear_damping(body.damping)
        .angular_damping(body.damping)
        .allow_fast_rotation(true);
    let builder =
        if body.can_turn { builder.angvel(velocity.angular) } else { builder.lock_rotations() };
    let collider = collider(shape, body, solid.layers(), body.layers);
    Some(world.insert(builder, collider.position(offset).mass(body.mass)).0)
}

fn add_obstacle(world: &mut PhysicsWorld, obstacle: &Obstacle, island: &Island) {
    let Obstacle { solid, moved_from, surface } = obstacle;
    let Some((shape, pose)) = shapes::of(solid, &island.region) else { return };
    let collider = collider(shape, surface, solid.layers(), Layers::ALL);
    let Some(from) = *moved_from else {
        world.insert_collider(collider.position(pose), None);
        return;
    };
    let mover = RigidBodyBuilder::kinematic_position_based().pose(shapes::split(from).0);
    let (handle, _) = world.insert(mover, collider);
    world.bodies[handle].set_next_kinematic_position(pose);
}

/// `None` if the solver has lost the body.
fn read(
    solved: &RigidBody,
    member: &Member,
    island: &Island,
) -> Option<(Option<Transform>, Velocity)> {
    let (pose, old) = (solved.position(), member.place);
    let next = Velocity::new(solved.linvel(), solved.angvel());
    if !(pose.is_finite() && next.linear.is_finite() && next.angular.is_finite()) {
        return None;
    }
    let place = Transform {
        translation: pose.translation,
        rotation: quat::normalize(pose.rotation),
        ..old
    };

    // By its move and not its velocity, since a ball that is pinned to a wall bounces on the spot.
    let angle = 2.0 * quat::mul(place.rotation, old.rotation.conjugate()).xyz().length();
    let turned = angle * member.bounds.half_extents().max_element();
    let speed = (place.translation.distance(old.translation) + turned) / island.seconds;
    let fall = island.physics.gravity.length() * island.seconds;
    let slow = if fall > 0.0 { SLOW_M_PER_S.min(fall / 4.0) } else { SLOW_M_PER_S };
    let velocity = member.velocity.followed_by(next, speed < slow, island.seconds);
    Some(((!velocity.is_asleep()).then_some(place), velocity))
}

impl Pusher {
    /// From this height above its feet up to its head.
    fn capsule(&self, from: f32) -> Capsule {
        let (radius, bottom) = (self.size.radius, from + self.size.radius);
        Capsule::new(Vec3::Y * bottom, Vec3::Y * bottom.max(self.size.height - radius), radius)
    }

    /// The horizontal direction in which it pushes a shape, if it walks into that one's side.
    fn way_to(&self, shape: &SharedShape, pose: &Pose) -> Option<Vec3> {
        let (own, legs) = (Pose::from_translation(self.feet), self.capsule(0.0));
        let normal = query::contact(&own, &legs, pose, &**shape, TOUCH_M).ok()??.normal1;
        let is_side = normal.y.abs() < Controller::default().min_flatness;
        let way = normal.with_y(0.0).try_normalize()?;
        (is_side && self.wanted_velocity.dot(way) > 0.0).then_some(way)
    }
}
