//! Portable math means what glam's and the system's does, and has the same bits everywhere.

use hecaton::glam::{EulerRot, Vec4};
use hecaton::math::{self, affine3a, mat3a, quat, vec4};
use hecaton::prelude::*;

/// Each result, beside the one that glam or the standard library gives.
fn results(case: u16) -> Vec<(&'static str, Vec4, Vec4)> {
    let part = |step: u32| (u32::from(case) * step % 1009) as f32 / 504.5 - 1.0;
    let (v, t) = (Vec3::new(part(211), part(389), part(577)), part(733));
    let (axis, angle) = (v.normalize(), t * 7.0);
    let (a, b) = (quat::from_axis_angle(axis, angle), quat::from_yaw_pitch_roll(v.x, 2.0, v.z));
    let place = Transform { rotation: a, translation: v, scale: v.abs() + 0.5 }.to_affine();
    let (q, n, p) = (Vec4::from, Vec4::splat, |vector: Vec3| vector.extend(0.0));
    let (wide, undo) = (v.extend(t), affine3a::inverse(&place));
    vec![
        ("sin", n(math::sin(angle)), n(angle.sin())),
        ("cos", n(math::cos(angle)), n(angle.cos())),
        ("tan", n(math::tan(t)), n(t.tan())),
        ("asin", n(math::asin(t)), n(t.asin())),
        ("acos", n(math::acos(t)), n(t.acos())),
        ("atan2", n(math::atan2(v.y, v.x)), n(v.y.atan2(v.x))),
        ("exp", n(math::exp(t)), n(t.exp())),
        ("ln", n(math::ln(t + 2.0)), n((t + 2.0).ln())),
        ("powf", n(math::powf(t + 2.0, v.x)), n((t + 2.0).powf(v.x))),
        ("from_axis_angle", q(a), q(Quat::from_axis_angle(axis, angle))),
        ("from_yaw_pitch_roll", q(b), q(Quat::from_euler(EulerRot::YXZ, v.x, 2.0, v.z))),
        ("from_rotation_x", q(quat::from_rotation_x(angle)), q(Quat::from_rotation_x(angle))),
        ("from_rotation_y", q(quat::from_rotation_y(angle)), q(Quat::from_rotation_y(angle))),
        ("from_rotation_z", q(quat::from_rotation_z(angle)), q(Quat::from_rotation_z(angle))),
        ("mul", q(quat::mul(a, b)), q(a * b)),
        ("mul_vec3", p(quat::mul_vec3(b, v)), p(b * v)),
        ("normalize", q(quat::normalize(a * 3.0)), q(a)),
        ("angle_between", n(quat::angle_between(a, b)), n(a.angle_between(b))),
        ("lerp", q(quat::lerp(a, b, t.abs())), q(a.lerp(b, t.abs()))),
        ("slerp", q(quat::slerp(a, b, t.abs())), q(a.slerp(b, t.abs()))),
        ("rotate_towards", q(quat::rotate_towards(a, b, t / 9.0)), q(a.rotate_towards(b, t / 9.0))),
        ("normalize_or", vec4::normalize_or(wide, Vec4::W), wide.normalize()),
        ("determinant", n(mat3a::determinant(&place.matrix3)), n(place.matrix3.determinant())),
        ("inverse", p(undo.transform_point3(axis)), p(place.inverse().transform_point3(axis))),
    ]
}

#[test]
fn portable_math_agrees_with_glam_and_the_system() {
    for (name, ours, theirs) in (0..500).flat_map(results) {
        assert!(ours.abs_diff_eq(theirs, 2e-5), "{name}: {ours} is not {theirs}");
    }
}

#[test]
fn portable_math_has_the_same_bits_on_every_platform() {
    let numbers = (0..500).flat_map(results).flat_map(|(_, ours, _)| ours.to_array());
    let mix = |hash: u64, it: f32| (hash ^ u64::from(it.to_bits())).wrapping_mul(0x100_0000_01b3);
    assert_eq!(numbers.fold(0, mix), 0x4c0a01ba2f077d40);
}

#[test]
fn turning_towards_a_rotation_ends_exactly_on_it() {
    let (mut facing, wanted) = (Quat::IDENTITY, -quat::from_rotation_y(1.0));
    for _ in 0..4 {
        assert_ne!(facing, wanted);
        facing = quat::rotate_towards(facing, wanted, 0.3);
    }
    assert_eq!(facing, wanted);
    assert!(quat::rotate_towards(facing, wanted, -0.3).is_finite());
}
