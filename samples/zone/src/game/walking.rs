//! Moves every character the way that it is steered.

use std::f32::consts::{PI, TAU};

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
        let turn = (wanted - heading_of(transform.forward()) + PI).rem_euclid(TAU) - PI;
        // Within the precision of a heading, it is facing the right way.
        if turn.abs() > 1e-3 {
            let most = TURN_RADIANS_PER_S * seconds;
            let turned = Quat::from_rotation_y(turn.clamp(-most, most)) * transform.rotation;
            transform.rotation = turned.normalize();
        }
        transform.translation += transform.forward() * speed * seconds;
    });
}
