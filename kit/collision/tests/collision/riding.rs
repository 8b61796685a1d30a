//! Where a client shows what is on a predicted solid.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_collision::{Collider, Controller, Footing, Solids};
use hecaton_net::*;

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
}

/// Its deck is at y = 0, and ends at z = 4 beside a pier.
struct Ferry;

/// The server keeps it at this place on the ferry.
struct Lashed(Vec3);

#[derive(Clone, PartialEq, Replicate)]
struct Cargo;

fn game(app: &mut App) {
    let sail = |time: Res<Time>, mut ferries: Query<&mut Transform, With<Ferry>>| {
        let x = 3.0 * hecaton::math::sin(time.elapsed().as_secs_f32());
        ferries.iter_mut().for_each(|it| it.translation.x = x);
    };
    let hold = |ferries: Query<&Transform, (With<Ferry>, Without<Lashed>)>,
                mut all: Query<(&Lashed, &mut Transform)>| {
        let ferry = ferries.single().unwrap().translation;
        all.iter_mut().for_each(|(seat, place)| place.translation = ferry + seat.0);
    };
    let walk = |time: Res<Time>,
                solids: Res<Solids>,
                mut all: Query<(&Controls, &mut Transform, &mut Footing)>| {
        for (controls, place, footing) in &mut all {
            let (velocity, seconds) = (controls.walk * 4.0, time.delta_secs());
            Controller::default().advance_transform(&solids, place, footing, velocity, seconds);
        }
    };
    let welcome = |mut joined: EventReader<Joined>, mut commands: Commands| {
        for joined in joined.read() {
            let walker =
                (Transform::from_xyz(0.0, 0.1, 0.0), Footing::default(), Controls::default());
            commands.insert(joined.client, walker);
            commands.insert(joined.client, (Replicated::EVERYWHERE,));
        }
    };
    let build = |new: Query<Entity, (With<Cargo>, Without<Collider>)>, mut commands: Commands| {
        new.iter().for_each(|it| commands.insert(it, (Collider::cuboid(Vec3::ONE),)));
    };
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Footing>().predicted().predictors_only();
    app.replicate::<Cargo>();
    app.input(Controls::default).server((welcome, hold)).shared((sail, walk));
    app.add_plugin(hecaton_collision::plugin).add_systems(Stage::Frame, build);
    let slab = |size: Vec3| Collider::cuboid(size).with_offset(Vec3::Y * -0.5);
    app.spawn((Ferry, Predicted, Transform::IDENTITY, slab(Vec3::new(20.0, 1.0, 8.0))));
    app.spawn((Transform::from_xyz(0.0, 0.0, 14.0), slab(Vec3::new(40.0, 1.0, 20.0))));
}

/// Two players on the ferry, and the server's entities for them.
fn aboard() -> Result<(Testbed, [Entity; 2])> {
    let mut bed = Testbed::new(game)?;
    bed.conditions = Conditions::new(Duration::from_millis(150), Duration::ZERO, 0.0);
    bed.join("Ada").and_then(|_| bed.join("Bob"))?;
    bed.run(Duration::from_secs(2))?;
    let players = [0, 1].map(|it| bed.connection(it).unwrap());
    Ok((bed, players))
}

/// Plays, and gives each frame's x of the ferry and of `entities` on the first player's screen.
fn watch<const N: usize>(
    bed: &mut Testbed,
    entities: [Entity; N],
    frames: usize,
) -> Vec<(f32, [f32; N])> {
    let frame = |_| {
        bed.step().unwrap();
        let seen = entities.map(|it| bed.replica(0, it).unwrap());
        let ferry = bed.client(0).edit().entities_with::<Ferry>().next().unwrap();
        let mut x = |it| bed.client(0).get::<GlobalTransform>(it).unwrap().translation().x;
        (x(ferry), seen.map(x))
    };
    (0..frames).map(frame).collect()
}

fn spread(all: impl Iterator<Item = f32> + Clone) -> f32 {
    all.clone().fold(f32::MIN, f32::max) - all.fold(f32::MAX, f32::min)
}

#[test]
fn riders_keep_their_places_and_what_the_ferry_passes_under_keeps_its_own() -> Result {
    let (mut bed, [own, other]) = aboard()?;
    let [low, high] = [0.5, 1.5].map(|y| {
        bed.server.spawn((
            Replicated::EVERYWHERE,
            Transform::IDENTITY,
            Cargo,
            Lashed(Vec3::new(3.0, y, 0.0)),
        ))
    });
    let buoy = bed.server.spawn((Replicated::EVERYWHERE, Transform::from_xyz(-2.0, 0.05, -2.0)));
    bed.run(Duration::from_millis(1500))?;
    let frames = watch(&mut bed, [own, other, low, high, buoy], 400);
    let slides = [0, 1, 2, 3].map(|at| spread(frames.iter().map(|it| it.1[at] - it.0)));
    assert!(slides.iter().all(|&slide| slide < 0.02), "{slides:?}");
    assert!(frames.iter().all(|it| it.1[4] == -2.0));
    Ok(())
}

#[test]
fn a_passenger_stays_in_place_in_a_jump_and_steps_off_and_on_smoothly() -> Result {
    let (mut bed, [_, other]) = aboard()?;
    bed.server.edit().get_mut::<Footing>(other).unwrap().jump(6.0);
    let mut frames = watch(&mut bed, [other], 150);
    assert!(spread(frames.iter().map(|it| it.1[0] - it.0)) < 0.02);

    for (walk, count) in [(Vec3::Z, 180), (Vec3::ZERO, 150)] {
        bed.set_input(1, Controls { walk });
        frames.extend(watch(&mut bed, [other], count));
    }
    let ashore = bed.server.get::<Transform>(other).unwrap().translation;
    assert!(ashore.z > 5.0 && (frames.last().unwrap().1[0] - ashore.x).abs() < 0.01, "{ashore}");

    for (walk, count) in [(Vec3::NEG_Z, 180), (Vec3::ZERO, 180)] {
        bed.set_input(1, Controls { walk });
        frames.extend(watch(&mut bed, [other], count));
    }
    assert!(spread(frames.iter().rev().take(60).map(|it| it.1[0] - it.0)) < 0.02);
    // The ferry moves up to 0.025 m in a frame.
    let longest = frames.windows(2).map(|it| (it[1].1[0] - it[0].1[0]).abs()).fold(0.0, f32::max);
    assert!(longest < 0.05, "{longest}");
    Ok(())
}
