//! A long walk that has the same bits on every platform. A change to what the controller does changes
//! the hash: take the new one, and check it with glam's `scalar-math` feature and on ARM.

use hecaton::math::{self, quat};
use hecaton::prelude::*;
use hecaton::render::Mesh;
use hecaton_anim::{Graph, GraphBuilder, Keys, ModelBuilder, Montage, Node};
use hecaton_collision::{Collider, Controller, Footing, Solids};

const TICKS: u32 = 3000;

/// Its montage `dash` swerves, below a joint that sways.
fn dasher() -> Result<Graph> {
    let times = || (0..=9_u8).map(|key| f32::from(key * key) / 81.0);
    let mut model = ModelBuilder::new();
    let top = model.add_joint("top", None, Transform::IDENTITY);
    let root = model.add_joint("root", Some(top), Transform::IDENTITY);
    let sway = |t| (t, quat::from_yaw_pitch_roll(0.3, 0.2 * math::sin(5.0 * t), 0.1));
    let swerve = |t| (t, quat::from_yaw_pitch_roll(0.8 * t, 0.1 * t, 0.0));
    let travel = |t| (t, Vec3::new(0.4 * math::sin(3.0 * t), 0.0, -4.0 * t));
    model
        .add_clip("dash")
        .rotation(top, Keys::linear(times().map(sway)))
        .rotation(root, Keys::linear(times().map(swerve)))
        .translation(root, Keys::linear(times().map(travel)));
    let graph = GraphBuilder::new(Node::once("dash", 1.0).slot("body", &[]))
        .montage("dash", Montage::new("dash", "body"))
        .root_motion("root", &["dash"], true);
    Ok(model.build()?.graph(&graph)?)
}

/// A tilted deck, and the solids of every kind that are fixed to it.
fn carousel(app: &mut App) -> Result<(Entity, Vec<Entity>)> {
    let tilted = Transform::from_rotation(quat::from_rotation_x(0.08));
    let floor = Collider::cuboid(Vec3::new(40.0, 1.0, 40.0)).with_offset(Vec3::Y * -0.5);
    let deck = app.spawn((tilted, floor));
    let ball = Mesh::capsule(1.0, 2.0);
    let colliders = [
        Collider::cuboid(Vec3::new(2.0, 0.7, 3.0)),
        Collider::capsule(0.5, 3.0),
        Collider::mesh(&ball)?,
        Collider::hull(&Vec::from_iter(ball.positions.into_iter().step_by(7)))?,
    ];
    let props = (0..12_u8).zip(colliders.iter().cycle()).map(|(number, collider)| {
        let at = f32::from(number);
        let place = Transform {
            translation: quat::mul_vec3(
                quat::from_rotation_y(2.4 * at),
                Vec3::X * (2.0 + at / 3.0),
            ),
            rotation: quat::from_yaw_pitch_roll(at, 0.1, -0.15),
            scale: Vec3::new(1.3, 0.6, 0.9),
        };
        app.spawn((place, collider.clone(), Parent(deck)))
    });
    Ok((deck, props.collect()))
}

#[test]
fn a_long_walk_on_turning_solids_has_the_same_bits_on_every_platform() -> Result {
    let (mut app, graph) = (App::with_threads(&Threads::new(1)?), dasher()?);
    app.add_plugin(hecaton_collision::plugin);
    let (deck, props) = carousel(&mut app)?;
    let (mut place, mut footing) = (Transform::from_xyz(0.0, 1.0, 0.0), Footing::default());
    let (seconds, mut hash, mut grounds) = (1.0 / 60.0, 0_u64, Vec::new());
    for tick in 0..TICKS {
        app.edit().get_mut::<Transform>(deck).unwrap().rotate_y(0.004);
        let prop = props[(tick / 50) as usize % props.len()];
        app.edit().get_mut::<Transform>(prop).unwrap().rotate(quat::from_rotation_y(0.02));
        match tick % 50 {
            10 => app.run_once(move |mut it: Commands| it.detach(prop, Keep::World))?,
            20 => app.run_once(move |mut it: Commands| it.attach(prop, deck, Keep::World))?,
            _ => {}
        }
        app.tick()?;

        let dash = graph.montage_motion("dash", (tick % 60) as f32 * seconds, seconds)?;
        let velocity = (place.transform_point(dash.translation) - place.translation) / seconds;
        place.rotate(dash.rotation);
        if place.translation.length() > 5.0 {
            let inwards = place.looking_at(Vec3::Y * place.translation.y, Vec3::Y);
            place.rotation = quat::rotate_towards(place.rotation, inwards.rotation, 0.1);
        }
        footing.jump(if tick % 97 == 0 { 6.0 } else { 0.0 });
        let (solids, controller) = (app.resource::<Solids>(), Controller::default());
        let met = controller.advance_transform(solids, &mut place, &mut footing, velocity, seconds);
        grounds.extend(met.ground);

        let ahead = solids.cast_ray(place.translation + Vec3::Y, place.forward() * 8.0 - Vec3::Y);
        let seen = ahead.map_or([Vec3::ZERO; 2], |(_, hit)| [hit.point, hit.normal]);
        let vectors = [place.translation, seen[0], seen[1]].map(|vector| vector.to_array());
        for number in vectors.as_flattened().iter().chain(&place.rotation.to_array()) {
            hash = (hash ^ u64::from(number.to_bits())).wrapping_mul(0x100_0000_01b3);
        }
    }
    assert!(grounds.len() > TICKS as usize / 2 && place.translation.length() < 10.0, "{place:?}");
    assert!(props.iter().filter(|prop| grounds.contains(prop)).count() >= 6);
    assert_eq!(hash, 0x2f2044011612fc1e);
    Ok(())
}
