//! The SIMD kernels against a plain `f64` model, on every instruction set.

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton_anim::{
    Animator, GraphBuilder, InstructionSet, Keys, Model, ModelBuilder, Node, Poser,
};

use crate::plain_model::{Local, Plain, add, mix};
use crate::rigs::*;

/// `graph` gets a weight and a mask. `expected` gets each clip's sample of a joint, the start of clip
/// 2, the weight, and whether the joint is in the mask.
fn check(
    graph: fn(f32, &str) -> Node,
    expected: fn([Local; 3], Local, f64, bool) -> Local,
    then: fn(&Plain, &Model, &mut Animator, &[Local]),
) {
    for seed in 0..40 {
        let random = &mut Rng::with_seed(seed);
        let plain = Plain::random(random);
        let (model, count) = (plain.build(), plain.parents.len());
        let (weight, top, time) =
            (random.f32(), random.usize(..count), random.u32(..1024) as f32 / 1024.0);
        let mut animator = animator(&model, GraphBuilder::new(graph(weight, &format!("j{top}"))));
        step(&mut animator, time.into());
        let local = |joint| {
            expected(
                [0, 1, 2].map(|clip| plain.sample(clip, joint, time)),
                plain.sample(2, joint, 0.0),
                weight.into(),
                plain.is_under(joint, top),
            )
        };
        println!("seed {seed}");
        then(&plain, &model, &mut animator, &(0..count).map(local).collect::<Vec<_>>());
    }
}

pub fn matches(plain: &Plain, model: &Model, animator: &mut Animator, pose: &[Local]) {
    for simd in InstructionSet::available() {
        let mut poser = Poser::with_instruction_set(simd);
        let posed = poser.pose(animator);
        let close = |found: Affine3A, expected: hecaton::glam::DAffine3| {
            let size = expected.to_cols_array().iter().fold(1.0, |size: f64, x| size.max(x.abs()));
            assert!(
                found.abs_diff_eq(expected.as_affine3a(), 1e-3 * size as f32),
                "on {simd}: {found} is not {expected}"
            );
        };
        for (joint, local) in pose.iter().enumerate() {
            close(
                posed.joint(model.joint(&format!("j{joint}")).unwrap()),
                plain.in_model(pose, joint),
            );
            assert!(
                (f64::from(posed.curve(model.curve(&format!("j{joint}")).unwrap())) - local[3].x)
                    .abs()
                    < 1e-3
            );
        }
        for (&(joint, bind), &matrix) in plain.skin.iter().zip(posed.palette()) {
            close(matrix.into(), plain.in_model(pose, joint) * bind);
        }
    }
}

fn clip(index: u8) -> Node {
    Node::looping(&index.to_string(), 1.0)
}

fn blended(weight: f32, _: &str) -> Node {
    clip(0).blend(clip(1), weight)
}

#[test]
fn sampling_and_the_palette_match() {
    check(|_, _| clip(0), |[a, ..], _, _, _| a, matches);
}

#[test]
fn blending_takes_the_short_arc() {
    check(blended, |[a, b, _], _, t, _| mix(&a, &b, t), matches);
}

#[test]
fn a_masked_layer_changes_only_its_branch() {
    check(
        |weight, top| clip(0).blend(clip(1), 0.5).layer(clip(2), &[top], weight),
        |[a, b, c], _, t, inside| mix(&mix(&a, &b, 0.5), &c, if inside { t } else { 0.0 }),
        matches,
    );
}

#[test]
fn an_additive_layer_multiplies_in_the_joints_own_frame() {
    check(
        |weight, top| clip(0).additive(clip(1), "2", &[top], weight),
        |[a, b, _], reference, t, inside| add(&a, &b, &reference, if inside { t } else { 0.0 }),
        matches,
    );
}

#[test]
fn a_layer_inside_a_blend_counts_as_one_pose() {
    check(
        |weight, top| clip(0).blend(clip(1).layer(clip(2), &[top], 0.5), weight),
        |[a, b, c], _, t, inside| mix(&a, &mix(&b, &c, if inside { 0.5 } else { 0.0 }), t),
        matches,
    );
}

#[test]
fn bounds_hold_every_posed_vertex() {
    check(
        blended,
        |[a, b, _], _, t, _| mix(&a, &b, t),
        |plain, model, animator, pose| {
            for bounds in [model.bounds(), Poser::default().pose(animator).bounds()] {
                for vertex in plain.vertices(pose).iter().map(|vertex| vertex.as_vec3()) {
                    assert!(
                        vertex.cmpge(bounds.min()).all() && vertex.cmple(bounds.max()).all(),
                        "{vertex} is outside {bounds:?}"
                    );
                }
            }
        },
    );
}

#[test]
fn hitboxes_match_the_full_pose() {
    check(
        blended,
        |[a, b, _], _, t, _| mix(&a, &b, t),
        |plain, _, animator, pose| {
            let chosen = [pose.len() / 2, 0];
            let hitboxes = animator.graph().hitboxes(&[&format!("j{}", chosen[0]), "j0"]).unwrap();
            let found: Vec<_> = Poser::default().hitboxes(animator, &hitboxes).unwrap().collect();
            assert_eq!(found.len(), 2);
            found.iter().zip(chosen).for_each(|(found, joint)| {
                assert_near(found.translation, plain.in_model(pose, joint).translation.as_vec3())
            });
            assert_fails(
                Poser::default().hitboxes(&markers().animator(), &hitboxes),
                "another model",
            );
        },
    );
}

#[test]
fn a_step_changes_exactly_at_its_key() {
    let mut model = arm();
    model
        .add_clip("blink")
        .translation(0, Keys::step([(0.0, Vec3::ZERO), (0.3337, Vec3::X), (1.0, Vec3::X)]));
    let model = model.build().unwrap();
    for (time, x) in [(0.3337_f32.next_down(), 0.0), (0.3337, 1.0)] {
        let mut animator = model.animator();
        animator.play("blink").unwrap().seek(time);
        assert_eq!(place(&model, &mut animator, "shoulder").x, x);
    }
}

#[test]
fn a_skeleton_has_up_to_4096_joints() {
    let mut chain = ModelBuilder::new();
    (0..4096_usize).for_each(|joint| {
        _ = chain.add_joint("", joint.checked_sub(1), Transform::from_xyz(0.0, 0.25, 0.0))
    });
    let model = chain.clone().build().unwrap();
    assert_eq!(place(&model, &mut model.animator(), "node4095").y, 1024.0);
    chain.add_joint("one more", None, Transform::IDENTITY);
    assert_fails(chain.build(), "the limit is 4096");
}

#[test]
fn a_model_with_nothing_in_it_poses() {
    let model = ModelBuilder::new().build().unwrap();
    assert!(Poser::default().pose(&mut model.animator()).palette().is_empty());
}
