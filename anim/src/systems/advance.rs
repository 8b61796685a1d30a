//! The systems that advance every animator, seen or not.

#![warn(clippy::disallowed_methods)]

use hecaton::math::quat;
use hecaton::prelude::*;

use super::fit::Fitted;
use crate::{AnimationEvent, Animator};

/// The system that advances [`OnTick`] animators in the `Tick` stage. Order gameplay before it to
/// have a parameter take effect in the same tick, or after it to see that tick's events.
#[derive(Clone, Copy, Debug)]
pub struct Advance;

/// Makes an [`Animator`] advance at the fixed step and not in each frame, so that its events are
/// the same on every run and can drive gameplay. It is still posed smoothly, one tick behind.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct OnTick;

/// Receives the [root motion](crate::GraphBuilder::root_motion) of an [`Animator`] in each tick. It
/// brings [`OnTick`] with it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RootMotion {
    last: Transform,
    manual: bool,
}

impl RootMotion {
    /// Moves the entity's `Transform`. This is the default.
    pub fn applied() -> Self {
        Self::default()
    }

    /// Moves nothing, for a game that passes [`last`](Self::last) to its own controller.
    pub fn manual() -> Self {
        Self { manual: true, ..Self::default() }
    }

    /// The last tick's move and turn, in the entity's own space before it, so without its scale.
    pub fn last(&self) -> Transform {
        self.last
    }
}

#[inline]
fn advance(
    entity: Entity,
    animator: &mut Animator,
    fitted: Option<&mut Fitted>,
    seconds: f64,
    events: &mut Vec<AnimationEvent>,
) -> Transform {
    if let Some(fitted) = fitted {
        fitted.check(animator);
    }
    animator.advance_as(entity, seconds, &mut |event| events.push(event))
}

pub(super) fn advance_animations(
    time: Res<Time>,
    mut animators: Query<(Entity, &mut Animator, Option<&mut Fitted>), Without<OnTick>>,
    mut gathered: Local<Gather<AnimationEvent>>,
    mut events: EventWriter<AnimationEvent>,
) {
    let seconds = time.delta().as_secs_f64();
    animators.par_gather(&mut gathered, |(entity, animator, fitted), out| {
        _ = advance(entity, animator, fitted, seconds, out)
    });
    events.send_all(gathered.drain());
}

pub(super) fn advance_animations_on_tick(
    time: Res<Time>,
    mut animators: Query<
        (Entity, &mut Animator, Option<&mut Fitted>, Option<(&mut RootMotion, &mut Transform)>),
        With<OnTick>,
    >,
    mut gathered: Local<Gather<AnimationEvent>>,
    mut events: EventWriter<AnimationEvent>,
) {
    let seconds = time.delta().as_secs_f64();
    animators.par_gather(&mut gathered, |(entity, animator, fitted, moved), out| {
        let motion = advance(entity, animator, fitted, seconds, out);
        let Some((root_motion, transform)) = moved else { return };
        root_motion.last = motion;
        if !root_motion.manual {
            transform.translation +=
                quat::mul_vec3(transform.rotation, transform.scale * motion.translation);
            if motion.rotation != Quat::IDENTITY {
                // A mirror on the ground makes a left turn a right one.
                let mirrors = (transform.scale.x < 0.0) != (transform.scale.z < 0.0);
                let turn = if mirrors { motion.rotation.conjugate() } else { motion.rotation };
                transform.rotation = quat::normalize(quat::mul(transform.rotation, turn));
            }
        }
    });
    events.send_all(gathered.drain());
}
