//! Seeded levels of thin walls, ramps, platforms and low ceilings.

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton_collision::{Collider, Controller, Footing, Solids};
use hecaton_navigation::*;

use crate::yard::{Yard, at};

const HALF_M: f32 = 11.0;

fn level(random: &mut Rng) -> Yard {
    let mut yard = Yard::new(HALF_M);
    let mut between = |least: f32, most: f32| least + random.f32() * (most - least);
    for piece in 0..22 {
        let centre = at(between(-HALF_M, HALF_M), between(-HALF_M, HALF_M));
        let turn = Quat::from_rotation_y(between(0.0, 7.0));
        let (size, middle) = match piece % 11 {
            0..=4 => (Vec3::new(between(0.01, 0.2), 3.0, between(1.0, 7.0)), 1.5),
            5 | 6 => (Vec3::new(between(1.0, 4.0), 0.2, between(1.0, 4.0)), between(1.3, 2.4)),
            7 | 8 => (Vec3::new(between(1.0, 4.0), between(0.2, 1.8), between(1.0, 4.0)), 0.0),
            _ => {
                let top = centre + Vec3::Y * between(1.0, 3.0);
                yard.ramp(centre + turn * Vec3::X * between(2.5, 7.0), top, between(1.5, 3.0));
                let landing = Transform::from_translation(top - turn * Vec3::new(1.5, 0.1, 0.0));
                yard.app.spawn((
                    landing.with_rotation(turn),
                    Collider::cuboid(Vec3::new(3.0, 0.2, 3.0)),
                ));
                continue;
            }
        };
        let place = Transform::from_translation(centre.with_y(middle)).with_rotation(turn);
        yard.app.spawn((place, Collider::cuboid(size)));
    }
    yard
}

fn drive(
    time: Res<Time>,
    solids: Res<Solids>,
    mut all: Query<(&Agent, &mut Transform, &mut Footing)>,
) {
    for (agent, place, footing) in &mut all {
        Controller::default().advance(
            &solids,
            &mut place.translation,
            footing,
            agent.velocity(),
            time.delta_secs(),
        );
    }
}

#[test]
fn a_path_that_is_found_can_be_walked_by_an_agent_and_by_the_controller() {
    let seeds = std::env::var("HECATON_SEEDS").map_or(8, |count| count.parse().unwrap());
    let mut failures = Vec::new();
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let mut yard = level(&mut random);
        yard.app.add_systems(Stage::Tick, drive);
        for trip in 0..6 {
            // The higher of several points, so that ramps are used.
            let points = [(); 6].map(|()| yard.mesh().random_point(random.u64(..)).unwrap());
            let (from, to) = (
                points[0],
                points[1..].iter().copied().max_by(|a, b| a.y.total_cmp(&b.y)).unwrap(),
            );
            let path = yard.path(from, to).unwrap();
            let mut agent = Agent::default().going_to(to);
            agent.moves = trip % 2 == 0;
            let agent = yard.add(from, agent);
            if trip % 2 == 1 {
                yard.app.edit().insert(agent, (Footing::default(),)).unwrap();
            }
            yard.until(2.0 + path.length() / 2.0, |yard| yard.status(agent) == Status::Arrived);
            if yard.place(agent).distance(to) > 0.6 {
                failures.push((seed, trip, yard.status(agent), yard.place(agent), path.points));
            }
            yard.app.edit().despawn(agent).unwrap();
        }
    }
    assert!(
        failures.is_empty(),
        "{}",
        failures.iter().map(|it| format!("{it:.2?}\n")).collect::<String>()
    );
}

#[test]
fn an_agent_that_stands_anywhere_on_the_mesh_is_on_the_ground_and_clear_of_walls() {
    let chest = Collider::capsule(0.2, 1.0);
    for seed in 0..8 {
        let mut yard = level(&mut Rng::with_seed(seed));
        yard.mesh();
        let (mesh, solids) =
            (yard.app.resource::<Navigation>().mesh(), yard.app.resource::<Solids>());
        for point in (0..300).map(|seed| mesh.random_point(seed).unwrap()) {
            let place = Transform::from_translation(point + Vec3::Y * 1.2);
            assert_eq!(solids.cast_shape(&chest, &place, Vec3::ZERO), None, "{seed}: {point}");
            assert!(
                solids.cast_ray(place.translation, Vec3::NEG_Y * 1.7).is_some(),
                "{seed}: {point}"
            );
        }
    }
}
