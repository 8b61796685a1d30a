//! The system that moves the bodies by one tick.

use ahash::{AHashMap, AHashSet};
use hecaton::Error;
use hecaton::math::quat;
use hecaton::prelude::*;
use hecaton_collision::Collider;

use crate::island::{self, Island, Member, Surroundings};
use crate::{Body, Velocity, solver};

/// The most bodies that the log names in one tick.
const MAX_FAULTS_LOGGED: usize = 8;

/// What a step keeps. None of it makes a difference to a result, so it is not rolled back.
#[derive(Default)]
pub struct Memory {
    /// The islands that the last step left as they were, by their first members. A step depends on its
    /// island alone, so one that is still the same need not be solved again.
    resting: AHashMap<Entity, Island>,
    /// The bodies that the log has named, so that it does so once while each fault lasts.
    faulty: AHashSet<Entity>,
}

pub fn step_bodies(
    mut bodies: Query<(Entity, &Body, &Collider, &mut Transform, &mut Velocity), Without<Parent>>,
    surroundings: Surroundings,
    mut memory: Local<Memory>,
) {
    let (mut members, mut faults) = (Vec::new(), Vec::new());
    for (entity, body, collider, place, velocity) in &mut bodies {
        match check(body, velocity) {
            Err(fault) => faults.push((entity, fault)),
            Ok(()) if body.is_kinematic => glide(place, velocity, surroundings.seconds()),
            Ok(()) => match Member::new(entity, body, collider, place, velocity) {
                Ok(member) => members.extend(member),
                Err(fault) => faults.push((entity, fault)),
            },
        }
    }
    let is_new = |(entity, _): &&(Entity, Error)| !memory.faulty.contains(entity);
    for (entity, fault) in faults.iter().filter(is_new).take(MAX_FAULTS_LOGGED) {
        tracing::error!("entity {entity:?} does not move: {fault}");
    }
    memory.faulty = faults.into_iter().map(|(entity, _)| entity).collect();

    let mut resting = std::mem::take(&mut memory.resting);
    for island in island::find_all(members, &surroundings) {
        let first = island.members[0].entity();
        if resting.remove(&first).is_some_and(|old| old == island) {
            memory.resting.insert(first, island);
            continue;
        }
        let mut is_resting = true;
        for (member, (new_place, new_velocity)) in island.members.iter().zip(solver::step(&island))
        {
            is_resting &= member.velocity.is_asleep() && new_velocity.is_asleep();
            if let Some((.., place, velocity)) = bodies.get_mut(member.entity()) {
                *place = new_place.unwrap_or(*place);
                *velocity = new_velocity;
            }
        }
        if is_resting {
            memory.resting.insert(first, island);
        }
    }
}

fn check(body: &Body, &Velocity { linear, angular, .. }: &Velocity) -> Result<(), Error> {
    if linear.is_finite() && angular.is_finite() {
        return body.check();
    }
    Err(Error::Invalid(format!("its velocity is {linear} and {angular}: give it a finite one")))
}

/// Moves a kinematic body. The others meet it as they do any solid that has moved.
fn glide(place: &mut Transform, velocity: &mut Velocity, seconds: f32) {
    *velocity = velocity.limited();
    place.translation += velocity.linear * seconds;
    if let Some(axis) = velocity.angular.try_normalize() {
        let turn = quat::from_axis_angle(axis, velocity.angular.length() * seconds);
        place.rotation = quat::normalize(quat::mul(turn, place.rotation));
    }
}
