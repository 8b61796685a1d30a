//! Moves every character the way that it is steered.

use hecaton::prelude::*;
use hecaton_net::Predicted;

use super::{CENTRE, Gait, Health, Reach, Steer};

const WALK_M_PER_S: f32 = 1.6;
const RUN_M_PER_S: f32 = 5.0;
const TURN_RADIANS_PER_S: f32 = 5.0;

/// The heading that faces along `way`.
pub fn heading_of(way: Vec3) -> f32 {
    (-way.x).atan2(-way.z)
}

/// Takes everybody's controls away, so that the world stands still.
pub fn halt(steered: Query<Entity, With<Steer>>, mut commands: Commands) {
    for character in &steered {
        commands.remove::<Steer>(character);
        commands.remove::<Predicted>(character);
    }
}

pub fn walk(
    time: Res<Time>,
    mut characters: Query<(&mut Transform, &mut Gait, &Steer, &Reach, &Health)>,
) {
    let seconds = time.delta_secs();
    let most = Quat::from_rotation_y(TURN_RADIANS_PER_S * seconds);
    characters.par_for_each(|(transform, gait, steer, &Reach(reach), health)| {
        *gait = if health.0 > 0 { steer.gait } else { Gait::Idle };
        let speed = match gait {
            Gait::Idle => return,
            Gait::Walk => WALK_M_PER_S,
            Gait::Run => RUN_M_PER_S,
        };
        let inwards = CENTRE - transform.translation;
        let is_outside = inwards.abs().max_element() > reach;
        let wanted = if is_outside { heading_of(inwards) } else { steer.heading };
        // Its y is the sine of half the angle, the shorter way round.
        let turn = Quat::from_rotation_y(wanted) * transform.rotation.conjugate();
        let turn = turn * turn.w.signum();
        // Within the precision of a heading, it is facing the right way.
        if turn.y.abs() > 5e-4 {
            let y = turn.y.clamp(-most.y, most.y);
            let turned = Quat::from_xyzw(0.0, y, 0.0, turn.w.max(most.w)) * transform.rotation;
            transform.rotation = turned.normalize();
        }
        transform.translation += transform.forward() * speed * seconds;
    });
}
