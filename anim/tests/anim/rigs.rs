//! Small models, and short ways to drive them.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::{Material, Mesh};
use hecaton_anim::{Animator, EventKind, GraphBuilder, Keys, Model, ModelBuilder, Poser};

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// `root`, with `spine` and `leg` below it, and `hand` below `spine`. Clips `a`, `b` and `c` hold every
/// joint at x = 1, 2 and 3 and last as many seconds. `ramp` takes them from x = 0 to 1 in a second.
pub fn markers() -> Model {
    let mut model = ModelBuilder::new();
    for (name, parent) in [("root", None), ("spine", Some(0)), ("leg", Some(0)), ("hand", Some(1))]
    {
        model.add_joint(name, parent, Transform::IDENTITY);
    }
    for (name, from, to) in [("a", 1.0, 1.0), ("b", 2.0, 2.0), ("c", 3.0, 3.0), ("ramp", 0.0, 1.0)]
    {
        let clip = model.add_clip(name);
        (0..4).for_each(|joint| {
            _ = clip.translation(joint, Keys::linear([(0.0, Vec3::X * from), (to, Vec3::X * to)]))
        });
    }
    model.build().unwrap()
}

/// An upright arm of `shoulder`, `elbow` and `hand`, 1 m apart, with a small box on the hand. `wave`
/// bends the elbow by a quarter turn about Z in a second.
pub fn arm() -> ModelBuilder {
    let mut model = ModelBuilder::new();
    model.add_joint("shoulder", None, Transform::IDENTITY);
    model.add_joint("elbow", Some(0), Transform::from_xyz(0.0, 1.0, 0.0));
    model.add_joint("hand", Some(1), Transform::from_xyz(0.0, 1.0, 0.0));
    let skin = model.add_skin(
        (0..3).map(|joint| (joint, Affine3A::from_translation(Vec3::NEG_Y * joint as f32))),
    );
    model.add_mesh(skinned_box(Vec3::Y * 2.0, 2), &Material::default(), 0, Some(skin));
    let quarter = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
    model.add_clip("wave").rotation(1, Keys::linear([(0.0, Quat::IDENTITY), (1.0, quarter)]));
    model
}

pub fn skinned_box(center: Vec3, joint: u16) -> Mesh {
    let mut mesh = Mesh::cuboid(Vec3::splat(0.2));
    mesh.positions.iter_mut().for_each(|position| *position += center);
    (mesh.joints, mesh.weights) = (vec![[joint, 0, 0, 0]; 24], vec![[1.0, 0.0, 0.0, 0.0]; 24]);
    mesh
}

pub fn animator(model: &Model, graph: GraphBuilder) -> Animator {
    Animator::new(&model.graph(&graph).unwrap())
}

pub fn place(model: &Model, animator: &mut Animator, joint: &str) -> Vec3 {
    Poser::default().pose(animator).joint(model.joint(joint).unwrap()).translation.into()
}

/// The local x of each of the [`markers`]' joints.
pub fn marks(model: &Model, animator: &mut Animator) -> [f32; 4] {
    let [root, spine, leg, hand] =
        ["root", "spine", "leg", "hand"].map(|joint| place(model, animator, joint).x);
    [root, spine - root, leg - root, hand - spine].map(|x| (x * 1e3).round() / 1e3)
}

pub fn step(animator: &mut Animator, time: f64) -> Vec<(String, EventKind)> {
    let mut events = Vec::new();
    animator.advance(seconds(time), |event| events.push((event.name.to_string(), event.kind)));
    events
}

pub fn kinds(animator: &mut Animator, time: f64) -> Vec<EventKind> {
    step(animator, time).into_iter().map(|(_, kind)| kind).collect()
}

#[track_caller]
pub fn assert_near(found: impl Into<Vec3>, expected: impl Into<Vec3>) {
    let (found, expected) = (found.into(), expected.into());
    assert!(found.abs_diff_eq(expected, 1e-3), "{found} is not {expected}");
}

#[track_caller]
pub fn assert_fails<T>(result: Result<T, hecaton_anim::Error>, cause: &str) {
    let message = result
        .err()
        .unwrap_or_else(|| panic!("no error, where {cause:?} was expected"))
        .to_string();
    assert!(message.contains(cause), "{message:?} does not say {cause:?}");
}
