//! What a fighter is, and the rules that both the server and its owner run.

#![warn(clippy::disallowed_methods)]

use hecaton::math::quat;
use hecaton::prelude::*;
use hecaton_anim::{Animator, Graph, Node, Transition};
use hecaton_collision::{Controller, Footing, Solids};
use hecaton_humanoid::{ATTACK_SECONDS, RUN_SPEED};
use hecaton_net::{Input, Interpolate, NetCommands, Replicate};
use hecaton_persistence::Persist;

const PACE_M_PER_S2: f32 = 30.0;
const JUMP_M_PER_S: f32 = 7.5;
const TURN_RADIANS_PER_S: f32 = 12.0;
const RELOAD_S: f32 = 0.6;
pub const BOLT_M_PER_S: f32 = 18.0;
pub const CHEST: Vec3 = Vec3::new(0.0, 1.3, 0.0);
pub const FULL_HEALTH: u8 = 100;

#[derive(Clone, Default, PartialEq, Input)]
pub struct Controls {
    pub walk: Vec3,
    #[input(press)]
    pub jump: bool,
    #[input(press)]
    pub slash: bool,
    #[input(press)]
    pub throw: bool,
}

/// Metres a second, for the animation graph.
#[derive(Clone, Debug, Default, PartialEq, Replicate, Interpolate)]
pub struct Pace(#[replicate(range = 0.0..8.0, bits = 6)] pub f32);

/// The seconds since a slash began. Every side's montage follows it.
#[derive(Clone, Debug, Default, PartialEq, Replicate, Interpolate)]
pub struct Swing(pub Option<f32>);

/// The seconds until it can throw again.
#[derive(Clone, Debug, Default, PartialEq, Replicate)]
pub struct Reload(f32);

#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Bolt;

#[derive(Clone, PartialEq, Replicate)]
pub struct Health(pub u8);

#[derive(Clone, Default, PartialEq, Replicate, Persist)]
pub struct Score(pub u32);

#[derive(Clone, PartialEq, Replicate)]
pub struct Name(pub String);

/// The animation graph that all fighters share.
pub struct Rig(pub Graph);

pub fn build_rig(mut commands: Commands) -> Result {
    let states = Node::states(
        [("ground", hecaton_humanoid::locomotion()), ("air", Node::once("jump", 1.0))],
        [
            Transition::new("ground", "air", "!grounded", 0.1),
            Transition::new("air", "ground", "grounded", 0.1),
        ],
    );
    let graph = hecaton_humanoid::with_actions(states).parameter("grounded", 1.0);
    commands.insert_resource(Rig(hecaton_humanoid::model().graph(&graph)?));
    Ok(())
}

pub fn move_fighters(
    (time, solids, rig): (Res<Time>, Res<Solids>, Res<Rig>),
    mut fighters: Query<(&Controls, &mut Transform, &mut Footing, &mut Pace, &mut Swing)>,
) -> Result {
    let seconds = time.delta_secs();
    for (controls, place, footing, pace, swing) in &mut fighters {
        let mut velocity = controls.walk.with_y(0.0).clamp_length_max(1.0) * RUN_SPEED;
        if let Some(played) = swing.0 {
            let lunge = rig.0.montage_motion("attack", played, seconds)?;
            velocity = quat::mul_vec3(place.rotation, lunge.translation) / seconds;
            swing.0 = Some(played + seconds).filter(|&played| played < ATTACK_SECONDS);
        } else {
            if velocity != Vec3::ZERO {
                let wanted = Transform::IDENTITY.looking_at(velocity, Vec3::Y).rotation;
                place.rotation =
                    quat::rotate_towards(place.rotation, wanted, TURN_RADIANS_PER_S * seconds);
            }
            footing.jump(if controls.jump { JUMP_M_PER_S } else { 0.0 });
            swing.0 = controls.slash.then_some(0.0);
        }
        let most = PACE_M_PER_S2 * seconds;
        pace.0 += (velocity.length().min(RUN_SPEED) - pace.0).clamp(-most, most);
        Controller::default().advance(&solids, &mut place.translation, footing, velocity, seconds);
    }
    Ok(())
}

pub fn throw_bolts(
    time: Res<Time>,
    mut fighters: Query<(Entity, &Controls, &Transform, &mut Reload)>,
    mut commands: Commands,
) {
    for (fighter, controls, place, reload) in &mut fighters {
        reload.0 = (reload.0 - time.delta_secs()).max(0.0);
        if controls.throw && reload.0 == 0.0 {
            reload.0 = RELOAD_S;
            let hand = Transform { translation: place.translation + CHEST, ..*place };
            commands.spawn_predicted(fighter, (Bolt, hand));
        }
    }
}

pub fn move_bolts(time: Res<Time>, mut bolts: Query<&mut Transform, With<Bolt>>) {
    for place in &mut bolts {
        place.translation += place.forward() * BOLT_M_PER_S * time.delta_secs();
    }
}

/// Where replicated components meet the animation graph. The server needs it for its hitboxes.
pub fn animate(mut fighters: Query<(&mut Animator, &Pace, &Footing, &Swing)>) -> Result {
    for (animator, pace, footing, swing) in &mut fighters {
        animator.set("speed", pace.0)?;
        animator.set("grounded", f32::from(footing.is_grounded()))?;
        animator.follow_montage("attack", swing.0)?;
    }
    Ok(())
}
