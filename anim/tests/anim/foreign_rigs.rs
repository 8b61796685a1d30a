//! Clips are shared between files of one rig, and refused from any other.

use hecaton::prelude::*;
use hecaton_anim::{Keys, ModelBuilder};

use crate::rigs::*;

const NAMES: [&str; 5] = ["hips", "spine", "chest", "neck", "head"];

/// A chain under an armature, with a clip that has every track, as exporters write them.
fn rig(names: [&str; 5], bone: Transform) -> ModelBuilder {
    let mut model = ModelBuilder::new();
    model.add_joint("armature", None, Transform::IDENTITY);
    (0..5).for_each(|at| _ = model.add_joint(names[at], Some(at), bone));
    let clip = model.add_clip("dance");
    for joint in 1..=5 {
        let travel = if joint == 1 { Vec3::X } else { Vec3::ZERO };
        let path = [(0.0, bone.translation), (1.0, bone.translation + travel)];
        clip.translation(joint, Keys::linear(path))
            .rotation(joint, Keys::linear([(0.0, Quat::IDENTITY)]))
            .scale(joint, Keys::linear([(0.0, bone.scale)]));
    }
    model
}

fn up(length: f32) -> Transform {
    Transform::from_xyz(0.0, length, 0.0)
}

#[test]
fn a_foreign_rig_is_refused_with_the_cause_and_changes_nothing() {
    for (other, cause) in [
        (rig(["hips", "a", "b", "c", "d"], up(0.2)), "only 1 of the 5 joints"),
        (rig(NAMES, up(20.0)), "units or proportions"),
        (rig(NAMES, up(0.002)), "units or proportions"),
        (rig(NAMES, up(0.3)), "units or proportions"),
        (rig(NAMES, Transform::from_xyz(0.2, 0.0, 0.0)), "axes"),
        (rig(NAMES, up(0.2).with_scale(Vec3::splat(0.01))), "scale"),
        (rig(["hips", "chest", "spine", "neck", "head"], up(0.2)), "is below"),
    ] {
        let mut ours = rig(NAMES, up(0.2));
        assert_fails(ours.add_clips_from(&other), "another rig");
        assert_fails(ours.add_clips_from(&other), cause);
        assert_eq!(ours.build().unwrap().clips().len(), 1);
    }
}

#[test]
fn clips_of_the_same_rig_are_taken_whatever_its_names_rest_rotations_and_root() {
    let prefixed = ["m:Hips", "m:Spine", "m:Chest", "m:Neck", "m:Head"];
    for (ours, theirs) in [(NAMES, prefixed), (["bone"; 5], ["bone"; 5]), ([""; 5], [""; 5])] {
        let (mut ours, mut other) =
            (rig(ours, up(0.2)), rig(theirs, up(0.201).with_rotation(Quat::from_rotation_x(1.0))));
        other.clip("dance").unwrap().rename("theirs");
        ours.add_root("doubled", Transform::IDENTITY.with_scale(Vec3::splat(2.0)));
        ours.add_clips_from(&other).unwrap();
        let model = ours.build().unwrap();
        let mut animator = model.play("theirs").unwrap();
        step(&mut animator, 0.5);
        let head = model.joints().nth(5).unwrap().name;
        assert_near(place(&model, &mut animator, head), [1.0, 2.01, 0.0]);
        assert!(model.ignored().is_empty());
    }
}

#[test]
fn a_skeleton_without_the_fine_joints_takes_the_clips_of_the_full_one() {
    let mut full = rig(NAMES, up(0.2));
    for finger in 0..20 {
        let joint = full.add_joint(&format!("finger{finger}"), Some(5), up(0.01));
        full.clip("dance").unwrap().rotation(joint, Keys::linear([(0.0, Quat::IDENTITY)]));
    }
    let mut ours = rig(NAMES, up(0.2));
    ours.add_clips_from(&full).unwrap();
    assert!(ours.build().unwrap().ignored()[0].contains("20 tracks"));
}

#[test]
#[ignore = "needs characters with different rigs, in the folders named by HECATON_RIGS"]
fn real_characters_take_their_own_clips_and_no_others() {
    let folders = std::env::var_os("HECATON_RIGS").expect("HECATON_RIGS");
    let files = std::env::split_paths(&folders).flat_map(|folder| folder.read_dir().unwrap());
    let models: Vec<_> = files
        .filter_map(|file| {
            let path = file.unwrap().path();
            let model = ModelBuilder::import(&path).ok()?;
            let built = model.clone().build().unwrap();
            (built.clips().len() > 0 && built.joints().len() > 15).then_some((path, model))
        })
        .collect();
    assert!(models.len() > 1);
    let mut wrong = Vec::new();
    for (ours, model) in &models {
        for (theirs, other) in &models {
            let refusal = model.clone().add_clips_from(other).err();
            println!("{ours:?} from {theirs:?}: {refusal:?}");
            wrong.extend((refusal.is_none() != (ours == theirs)).then_some((ours, theirs)));
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}
