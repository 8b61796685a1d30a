//! Sockets and followers.

use hecaton::prelude::*;
use hecaton::render::{Assets, Deformed, Drawable, Material, RenderFrame};
use hecaton_anim::{Follower, ModelBuilder, PoseStats, Socket};

use crate::app::{FRAME, cube, stage, waving_hand};
use crate::rigs::*;

fn at(app: &App, entity: Entity) -> Vec3 {
    app.get::<GlobalTransform>(entity).unwrap().translation()
}

fn drawn(app: &App, entity: Entity) -> Option<Vec3> {
    let instances = &app.resource::<RenderFrame>().views[0].instances;
    instances
        .iter()
        .find(|instance| instance.entity == entity.to_bits().get())
        .map(|instance| instance.transform.translation())
}

#[test]
fn sockets_place_items_and_other_characters_in_the_same_frame() {
    let (mut app, model) = (stage(2), arm().build().unwrap());
    let (cube, hand) = (cube(&mut app), model.socket("hand").unwrap());
    let horse = app.spawn((Transform::from_xyz(1.0, 0.0, 0.0), model.play("wave").unwrap()));
    let rider = app.spawn((Transform::IDENTITY, model.play("wave").unwrap(), Parent(horse), hand));
    let sword = app.spawn((Transform::IDENTITY, cube, Parent(rider), hand));
    let gem = app.spawn((Transform::from_xyz(0.0, 0.0, 1.0), cube, Parent(sword)));
    for frame in 1..20 {
        app.advance(FRAME).unwrap();
        let seconds = frame as f32 / 100.0;
        let grip = at(&app, rider)
            + Quat::from_rotation_z(seconds * std::f32::consts::FRAC_PI_2) * waving_hand(seconds);
        assert_near(at(&app, rider), Vec3::X + waving_hand(seconds));
        assert_near(drawn(&app, sword).unwrap(), grip);
        assert_near(drawn(&app, gem).unwrap(), grip + Vec3::Z);
    }
}

#[test]
fn a_long_item_is_drawn_when_its_holder_is_out_of_view() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let (cube, holder) =
        (cube(&mut app), app.spawn((Transform::from_xyz(20.0, 0.0, 0.0), model.animator())));
    app.advance(FRAME).unwrap();
    assert_eq!(app.resource::<PoseStats>().visible, 0);
    let lance = app.spawn((
        Transform::from_xyz(-15.0, 0.0, 0.0),
        cube,
        Parent(holder),
        model.socket("hand").unwrap(),
    ));
    app.advance(FRAME).unwrap();
    assert_near(drawn(&app, lance).unwrap(), [5.0, 2.0, 0.0]);
}

#[test]
fn an_item_that_leaves_its_socket_is_an_ordinary_child_again() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let (cube, holder) =
        (cube(&mut app), app.spawn((Transform::from_xyz(1.0, 0.0, 0.0), model.animator())));
    let sword =
        app.spawn((Transform::IDENTITY, cube, Parent(holder), model.socket("hand").unwrap()));
    let gem = app.spawn((Transform::IDENTITY, cube, Parent(sword)));
    app.advance(FRAME).unwrap();
    app.edit().remove::<Socket>(sword).unwrap();
    app.advance(FRAME).unwrap();
    [sword, gem].into_iter().for_each(|entity| assert_near(drawn(&app, entity).unwrap(), Vec3::X));
}

#[test]
fn a_follower_from_another_file_uses_its_leaders_palette() {
    // Its joints are in another order, and it was modelled somewhere else.
    let mut glove = ModelBuilder::new();
    let [hand, _] =
        ["Rig:Hand", "elbow"].map(|name| glove.add_joint(name, None, Transform::IDENTITY));
    let skin = glove.add_skin([(hand, Affine3A::from_translation(Vec3::X * -5.0))]);
    glove.add_mesh(skinned_box(Vec3::X * 5.0, 0), &Material::default(), hand, Some(skin));

    let (mut app, model) = (stage(1), arm().build().unwrap());
    let shape =
        glove.build().unwrap().add_follower_shape(&model, app.resource_mut::<Assets>()).unwrap();
    let leader = app.spawn((Transform::IDENTITY, model.play("wave").unwrap()));
    let follower = app.spawn((Transform::IDENTITY, Drawable::new(shape), Parent(leader), Follower));
    (0..50).for_each(|_| app.advance(FRAME).unwrap());

    let frame = app.resource::<RenderFrame>();
    assert_eq!(
        (frame.palettes.len(), app.get::<Deformed>(follower)),
        (3, app.get::<Deformed>(leader))
    );
    let (mesh, first) = (
        frame.assets.mesh(frame.views[0].opaque[0].mesh).unwrap(),
        frame.views[0].instances[0].palette as usize,
    );
    let skinned = |at: usize| {
        Affine3A::from(frame.palettes[first + usize::from(mesh.joints[at][0])])
            .transform_point3(mesh.positions[at])
    };
    assert_near((0..24).map(skinned).sum::<Vec3>() / 24.0, waving_hand(0.5));
}

/// Two joints in a row, a metre apart, after `others` that are on their own.
fn limb(others: &[&str], names: [&str; 2]) -> hecaton_anim::Model {
    let mut model = ModelBuilder::new();
    others.iter().for_each(|name| _ = model.add_joint(name, None, Transform::IDENTITY));
    let up = Transform::from_xyz(0.0, 1.0, 0.0);
    let upper = model.add_joint(names[0], None, up);
    model.add_joint(names[1], Some(upper), up);
    model.build().unwrap()
}

#[test]
fn a_joint_or_socket_of_another_model_goes_by_its_name() {
    let (knight, orc) = (limb(&[], ["arm", "hand"]), limb(&["tail"], ["arm", "hand"]));
    let (mut poser, mut animator) = (hecaton_anim::Poser::default(), orc.animator());
    let hand = poser.pose(&mut animator).joint(knight.joint("hand").unwrap());
    assert_near(hand.translation, 2.0 * Vec3::Y);

    let mut app = stage(1);
    let (cube, holder) = (cube(&mut app), app.spawn((Transform::IDENTITY, animator)));
    let sword =
        app.spawn((Transform::IDENTITY, cube, Parent(holder), knight.socket("hand").unwrap()));
    app.advance(FRAME).unwrap();
    assert_near(at(&app, sword), 2.0 * Vec3::Y);

    app.edit().insert(sword, (limb(&[], ["leg", "foot"]).socket("foot").unwrap(),)).unwrap();
    let refusal = app.advance(FRAME).unwrap_err().to_string();
    assert!(refusal.contains("a joint that its parent lacks"), "{refusal}");
}

#[test]
#[should_panic = "this model has no such joint"]
fn a_joint_that_the_model_lacks_is_not_taken_for_another() {
    let foot = limb(&[], ["leg", "foot"]).joint("foot").unwrap();
    hecaton_anim::Poser::default().pose(&mut limb(&[], ["arm", "hand"]).animator()).joint(foot);
}

/// The [`arm`]'s joints and a box on its hand, at `size` times its size.
fn arm_of_size(size: f32) -> ModelBuilder {
    let mut model = ModelBuilder::new();
    for (at, name) in ["shoulder", "elbow", "hand"].into_iter().enumerate() {
        let up = Transform::from_xyz(0.0, size * at.min(1) as f32, 0.0);
        model.add_joint(name, at.checked_sub(1), up);
    }
    let bind = |at: usize| (at, Affine3A::from_translation(Vec3::NEG_Y * size * at as f32));
    let skin = model.add_skin((0..3).map(bind));
    model.add_mesh(skinned_box(Vec3::Y * 2.0 * size, 2), &Material::default(), 0, Some(skin));
    model
}

#[test]
fn a_shape_that_was_made_for_another_skeleton_is_refused() {
    let [dwarf, giant] = [1.0, 3.0].map(|size| arm_of_size(size).build().unwrap());
    let mut turned = arm_of_size(1.0);
    turned.add_root("turn", Transform::from_rotation(Quat::from_rotation_y(1.0)));
    let turned = turned.build().unwrap();
    for (leader, fits) in [(&dwarf, true), (&turned, true), (&giant, false)] {
        for way in ["follower", "own", "own, later", "graph switched"] {
            let mut app = stage(1);
            let glove = dwarf.add_follower_shape(&dwarf, app.resource_mut()).unwrap();
            let body = Drawable::new(dwarf.add_shape(app.resource_mut()).unwrap());
            let first = if way == "graph switched" { &dwarf } else { leader };
            let character = app.spawn((Transform::IDENTITY, first.animator()));
            if way != "own" {
                app.advance(FRAME).unwrap();
            }
            if way == "own" || way == "own, later" {
                app.edit().insert(character, (body,)).unwrap();
            } else {
                app.spawn((Transform::IDENTITY, Drawable::new(glove), Parent(character), Follower));
            }
            if way == "graph switched" {
                app.advance(FRAME).unwrap();
                app.edit().insert(character, (leader.animator(),)).unwrap();
            }
            let refusal = (0..2).find_map(|_| app.advance(FRAME).err());
            let is_named = refusal.map(|it| it.to_string().contains("another skeleton"));
            assert_eq!(is_named, (!fits).then_some(true), "{way}");
        }
    }
}
