//! Inverse kinematics: turning joints so that a point reaches or faces a target, in model space.

use hecaton::glam::{Quat, Vec3};

use crate::{Joint, Pose};

/// The turn, in its parent's space, that swings the point `from` about `joint` towards `to`.
fn swing(pose: &Pose, joint: Joint, from: Vec3, to: Vec3) -> Quat {
    // In the parent's space, so that uneven scale above the joint does not bend the result.
    let (to_parent, pivot) = (pose.parent_in_model(joint).inverse(), pose.local(joint).translation);
    let direction = |point| (to_parent.transform_point3(point) - pivot).try_normalize();
    direction(from).zip(direction(to)).map_or(Quat::IDENTITY, |(from, to)| {
        // The half-way form stays accurate for the small angles at which a pose settles.
        let turn = from.cross(to).extend(1.0 + from.dot(to));
        Quat::from_vec4(if turn.w < 1e-6 {
            from.any_orthonormal_vector().extend(0.0)
        } else {
            turn.normalize()
        })
    })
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
    let place = |pose: &Pose, joint| Vec3::from(pose.in_model(joint).translation);
    let [root, middle, tip] = limb.map(|joint| place(pose, joint));
    let (upper, lower) = (root.distance(middle), middle.distance(tip));
    let Some(along) = (target - root).try_normalize().filter(|_| upper > 0.0 && lower > 0.0) else {
        return;
    };
    let reach =
        root.distance(target).min(upper + lower).max((upper - lower).abs()).max(1e-6 * upper);
    let bend = pole.map_or_else(|| middle - root.midpoint(tip), |pole| pole - root);
    let sideways = bend.reject_from_normalized(along).normalize_or(along.any_orthonormal_vector());
    let forward = (upper * upper - lower * lower + reach * reach) / (2.0 * reach);
    let bent =
        root + along * forward + sideways * (upper * upper - forward * forward).max(0.0).sqrt();

    let before = [pose.local(limb[0]), pose.local(limb[1])];
    point_at(pose, limb[0], middle, bent);
    point_at(pose, limb[1], place(pose, limb[2]), root + along * reach);
    for (joint, before) in limb.into_iter().zip(before) {
        pose.set_local(joint, &before.lerp(&pose.local(joint), weight));
    }
}
