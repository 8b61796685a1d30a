//! Inverse kinematics: turning joints so that a point reaches or faces a target, in model space.

use hecaton::Transform;
use hecaton::glam::{Quat, Vec3};

use crate::{Joint, Pose};

/// The most steps in which a limb with an unevenly scaled bone is bent to its length.
const MAX_BEND_STEPS: usize = 64;

/// The least turn from one direction to another, or none if either has no length.
fn arc(from: Vec3, to: Vec3) -> Quat {
    from.try_normalize().zip(to.try_normalize()).map_or(Quat::IDENTITY, |(from, to)| {
        // The half-way form stays accurate for the small angles at which a pose settles.
        let turn = from.cross(to).extend(1.0 + from.dot(to));
        let half_turn = || from.any_orthonormal_vector().extend(0.0);
        Quat::from_vec4(if turn.w < 1e-6 { half_turn() } else { turn.normalize() })
    })
}

/// The turn, in its parent's space, that swings the point `from` about `joint` towards `to`.
fn swing(pose: &Pose, joint: Joint, from: Vec3, to: Vec3) -> Quat {
    // In the parent's space, so that uneven scale above the joint does not bend the result.
    let (to_parent, pivot) = (pose.parent_in_model(joint).inverse(), pose.local(joint).translation);
    arc(to_parent.transform_point3(from) - pivot, to_parent.transform_point3(to) - pivot)
}

fn turn(pose: &mut Pose, joint: Joint, by: Quat) {
    let local = pose.local(joint);
    pose.set_local(joint, &local.with_rotation(by * local.rotation));
}

pub(super) fn point_at(pose: &mut Pose, joint: Joint, from: Vec3, to: Vec3) {
    turn(pose, joint, swing(pose, joint, from, to));
}

/// Turns `joint` so that its own `axis` faces `target`, by at most `max_angle`.
pub(crate) fn look_at(
    pose: &mut Pose,
    joint: Joint,
    axis: Vec3,
    target: Vec3,
    max_angle: f32,
    weight: f32,
) {
    let (about, angle) =
        swing(pose, joint, pose.in_model(joint).transform_point3(axis), target).to_axis_angle();
    turn(pose, joint, Quat::from_axis_angle(about, angle.min(max_angle) * weight));
}

/// Brings the last of `limb` to `target`, or as near as it reaches. The middle joint bends towards
/// `pole`, or without one in the way that it already does.
pub(crate) fn two_bone(
    pose: &mut Pose,
    limb: [Joint; 3],
    target: Vec3,
    pole: Option<Vec3>,
    weight: f32,
) {
    // Places are from the limb's root, in its parent's space. There no scale above the limb makes a
    // bone's length depend on which way it points.
    let before = limb.map(|joint| pose.local(joint));
    let ([mut shoulder, mut elbow, hand], to_parent) =
        (before, pose.parent_in_model(limb[0]).inverse());
    let from_root = |point| to_parent.transform_point3(point) - before[0].translation;
    let below = |joint: &Transform, point: Vec3| joint.rotation * (joint.scale * point);
    let (target, forearm) = (from_root(target), below(&elbow, hand.translation));
    let (middle, tip) =
        (below(&shoulder, elbow.translation), below(&shoulder, elbow.translation + forearm));
    let (upper, lower) = (middle.length(), middle.distance(tip));
    let Some(along) = target.try_normalize().filter(|_| upper > 0.0 && lower > 0.0) else {
        return;
    };
    let reach = target.length().min(upper + lower).max((upper - lower).abs()).max(1e-6 * upper);
    let bend = pole.map_or(middle - tip / 2.0, from_root);
    let sideways = bend.reject_from_normalized(along).normalize_or(along.any_orthonormal_vector());
    let forward = (upper * upper - lower * lower + reach * reach) / (2.0 * reach);
    let bent = along * forward + sideways * (upper * upper - forward * forward).max(0.0).sqrt();

    shoulder.rotation = arc(middle, bent) * shoulder.rotation;
    let mut aim = shoulder.rotation.conjugate() * (along * reach - bent) / shoulder.scale;
    let sizes = shoulder.scale.abs();
    if aim.is_finite() && sizes.max_element() > 1.001 * sizes.min_element() {
        aim = bend_to_length(sizes, elbow.translation, aim, forearm.length(), target.length());
        shoulder.rotation =
            arc(below(&shoulder, elbow.translation + aim), along) * shoulder.rotation;
        let out = below(&shoulder, elbow.translation).reject_from_normalized(along);
        let twist = along.dot(out.cross(sideways)).atan2(out.dot(sideways));
        shoulder.rotation = Quat::from_axis_angle(along, twist) * shoulder.rotation;
    }
    elbow.rotation = arc(forearm, aim) * elbow.rotation;
    pose.set_local(limb[0], &before[0].lerp(&shoulder, weight));
    pose.set_local(limb[1], &before[1].lerp(&elbow, weight));
}

/// A forearm of `length`, near the direction `aim`, whose end is `reach` from the shoulder after the
/// shoulder's uneven `scale`, or as close to that as it gets. Its scaled length changes as it turns,
/// so no triangle gives it. This is Newton's method on a sphere, with steps that shrink when they fail.
fn bend_to_length(scale: Vec3, elbow: Vec3, aim: Vec3, length: f32, reach: f32) -> Vec3 {
    let miss = |forearm: Vec3| reach - (scale * (elbow + forearm)).length();
    let on_sphere = |forearm: Vec3| forearm.normalize_or(Vec3::Y) * length;
    // A limb that is exactly straight has no slope to follow.
    let nudge = Vec3::AXES[scale.max_position()] * 0.01 * length;
    let (mut forearm, mut longest_step) = (on_sphere(on_sphere(aim) + nudge), length / 2.0);
    for _ in 0..MAX_BEND_STEPS {
        let missed = miss(forearm);
        if missed.abs() < 1e-5 * reach {
            break;
        }
        let slope = (scale * (scale * (elbow + forearm)).normalize_or_zero()).reject_from(forearm);
        let step = (missed.abs() / slope.length()).min(longest_step);
        let next = on_sphere(forearm + slope.normalize_or_zero() * step.copysign(missed));
        if miss(next).abs() < missed.abs() {
            (forearm, longest_step) = (next, (2.0 * step).min(length / 2.0));
        } else {
            longest_step = step / 2.0;
        }
    }
    forearm
}
