//! The humanoid's clips, hitboxes and meshes.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::{Assets, Camera, Drawable, RenderFrame};
use hecaton_anim::{Animator, EventKind, Poser};
use hecaton_humanoid::{BODY, Look, STRIKE_SECONDS, WEAPON, graph, model};

fn joint_in(clip: &str, seconds: f32, joint: &str) -> Affine3A {
    let mut animator = model().animator();
    animator.play(clip).unwrap().once().seek(seconds);
    Poser::default().pose(&mut animator).joint(model().joint(joint).unwrap())
}

#[test]
fn it_keeps_a_foot_on_the_ground_and_swings_its_legs() {
    assert_eq!(model().joints().len(), 62);
    assert!(model().clips().all(|clip| clip.exact_tracks == 0));
    let place = |clip, seconds, joint| joint_in(clip, seconds, joint).translation;
    for (clip, step) in
        ["idle", "walk", "attack"].into_iter().flat_map(|c| (0..8).map(move |s| (c, s)))
    {
        let [left, right] =
            ["ankle_l", "ankle_r"].map(|ankle| place(clip, 0.1 * step as f32, ankle).y);
        assert!((left.min(right) - 0.08).abs() < 0.02, "{clip}, step {step}: {left}, {right}");
    }
    assert!(place("walk", 0.25, "ankle_r").z < -0.2 && place("walk", 0.25, "ankle_l").z > 0.2);
    assert!(place("idle", 0.0, "crown").y > 1.75 && place("die", 0.7, "crown").y < 0.3);
    assert!(place("run", 0.0, "cape4").z > place("idle", 0.0, "cape4").z + 0.2);
}

#[test]
fn the_weapon_comes_down_in_front_during_the_strike() {
    let tip = |seconds| WEAPON.ends(joint_in("slash", seconds, WEAPON.joint))[1];
    assert!(tip(STRIKE_SECONDS.start).y > 2.0 && tip(STRIKE_SECONDS.end).y < 1.0);
    assert!(tip(0.43).z < -1.3 && tip(0.43).x.abs() < 0.4, "{}", tip(0.43));

    let graph = model().graph(&graph()).unwrap();
    assert!(graph.hitboxes(&BODY.iter().map(|hitbox| hitbox.joint).collect::<Vec<_>>()).is_ok());
    for (montage, moves) in [("attack", true), ("slash", false)] {
        let (mut animator, mut strikes) = (Animator::new(&graph), 0);
        animator.play_montage(montage).unwrap();
        let motion = animator.advance(Duration::from_secs(1), |event| {
            strikes += u32::from(&*event.name == "strike" && event.kind == EventKind::Begin);
        });
        assert_eq!((strikes, motion.translation.z < -1.0), (1, moves));
    }
}

#[test]
fn each_level_of_detail_has_under_half_the_triangles_of_the_last() {
    let mut assets = Assets::default();
    for look in [Look::Knight, Look::Orc] {
        let shape = look.add_shape(&mut assets).unwrap();
        let mut parts: Vec<_> = (0..1000)
            .rev()
            .map(|size| assets.shape(shape).unwrap().parts(size as f32 / 500.0)[0])
            .collect();
        parts.dedup();
        let triangles = parts.iter().map(|part| assets.mesh(part.mesh).unwrap().indices.len() / 3);
        let [near, middle, far] = Vec::from_iter(triangles)[..] else { panic!("{parts:?}") };
        assert!(near < 2500 && middle < near / 2 && far < middle / 2, "{near}, {middle}, {far}");
    }
}

#[test]
fn a_weapon_in_its_socket_lies_along_its_hitbox() {
    let (mut app, mut animator) = (App::new(), model().animator());
    let outfit =
        Look::Knight.add_outfit(app.add_plugin(hecaton_anim::plugin).resource_mut()).unwrap();
    animator.play("slash").unwrap().seek(0.4).set_speed(0.0);
    app.spawn((Transform::from_xyz(0.0, 1.0, 6.0), Camera::default()));
    let body = app.spawn((Transform::IDENTITY, Drawable::new(outfit.body), animator));
    app.spawn((Parent(body), Transform::IDENTITY, Drawable::new(outfit.weapon), outfit.grip));
    app.tick().unwrap();

    let frame = app.resource::<RenderFrame>();
    let sword = frame.views[0].opaque.iter().find(|batch| !batch.deformed).unwrap();
    let place = Affine3A::from(frame.views[0].instances[sword.instances.start as usize].transform);
    let vertices = &frame.assets.mesh(sword.mesh).unwrap().positions;
    for end in WEAPON.ends(joint_in("slash", 0.4, WEAPON.joint)) {
        assert!(vertices.iter().any(|&vertex| place.transform_point3(vertex).distance(end) < 0.1));
    }
}
