//! Moves every character the way that it is steered.

#![warn(clippy::disallowed_methods)]

use hecaton::math::{atan2, quat};
use hecaton::prelude::*;
use hecaton_collision::{Controller, Footing, Solids};
use hecaton_navigation::Agent;
use hecaton_net::Predicted;

use super::{CENTRE, Gait, Health, Reach, Steer};

pub const WALK_M_PER_S: f32 = 1.6;
const RUN_M_PER_S: f32 = 5.0;
const TURN_RADIANS_PER_S: f32 = 5.0;

impl Gait {
    pub fn m_per_s(self) -> f32 {
        match self {
            Self::Idle => 0.0,
            Self::Walk => WALK_M_PER_S,
            Self::Run => RUN_M_PER_S,
        }
    }
}

/// The heading that faces along `way`.
pub fn heading_of(way: Vec3) -> f32 {
    atan2(-way.x, -way.z)
}

/// Takes everybody's controls away, so that the world stands still.
pub fn halt(steered: Query<Entity, With<Steer>>, mut commands: Commands) {
    for character in &steered {
        commands.remove::<Steer>(character);
        commands.remove::<Agent>(character);
        commands.remove::<Predicted>(character);
    }
}

/// In a level a player has a `Footing`, and collides. Mobs are agents there, which move themselves.
pub fn walk(
    (time, solids): (Res<Time>, Option<Res<Solids>>),
    mut characters: Query<
        (Entity, (&mut Transform, &mut Gait, Option<&mut Footing>), &Steer, &Reach, &Health),
        Without<Agent>,
    >,
) {
    let seconds = time.delta_secs();
    let most = quat::from_rotation_y(TURN_RADIANS_PER_S * seconds);
    characters.par_for_each(
        |(entity, (transform, gait, footing), steer, &Reach(reach), health)| {
            *gait = if health.0 > 0 { steer.gait } else { Gait::Idle };
            if *gait != Gait::Idle {
                let inwards = CENTRE - transform.translation;
                let is_outside = inwards.abs().max_element() > reach;
                turn(transform, if is_outside { heading_of(inwards) } else { steer.heading }, most);
            }
            let (velocity, feet) =
                (transform.forward() * gait.m_per_s(), &mut transform.translation);
            match solids.as_ref().zip(footing) {
                Some((solids, footing)) => {
                    let controller = Controller::default().blocked_by_characters(entity);
                    controller.advance(solids, feet, footing, velocity, seconds);
                }
                None => *feet += velocity * seconds,
            }
        },
    );
}

fn turn(transform: &mut Transform, heading: f32, most: Quat) {
    // Its y is the sine of half the angle, the shorter way round.
    let turn = quat::mul(quat::from_rotation_y(heading), transform.rotation.conjugate());
    let turn = turn * turn.w.signum();
    // Within the precision of a heading, it is facing the right way.
    if turn.y.abs() > 5e-4 {
        let y = turn.y.clamp(-most.y, most.y);
        transform.rotate(Quat::from_xyzw(0.0, y, 0.0, turn.w.max(most.w)));
    }
}
