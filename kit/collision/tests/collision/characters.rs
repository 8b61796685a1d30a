//! Characters that block each other.

use hecaton::prelude::*;
use hecaton_collision::{Character, Controller, Footing, Layers, Solids};

use crate::{assert_near, level, vector};

const GHOSTS: Layers = Layers::layer(2);

/// Where it walks, at 4 m/s.
struct Goal(Vec3);

fn walkers(mut app: App, is_blocked: bool) -> App {
    let walk = move |solids: Res<Solids>,
                     mut all: Query<(Entity, &Goal, &mut Transform, &mut Footing)>| {
        all.par_for_each(|(entity, goal, place, footing)| {
            let mut controller = Controller::default();
            controller.layers = !GHOSTS;
            if is_blocked {
                controller = controller.blocked_by_characters(entity);
            }
            let velocity = ((goal.0 - place.translation) * 30.0).clamp_length_max(4.0);
            controller.advance(&solids, &mut place.translation, footing, velocity, 1.0 / 30.0);
        });
    };
    app.add_systems(Stage::Tick, walk);
    app
}

fn walker(app: &mut App, from: Vec3, to: Vec3) -> Entity {
    app.spawn((
        Transform::from_translation(from),
        Character::default(),
        Footing::default(),
        Goal(to),
    ))
}

fn feet(app: &App, entity: Entity) -> Vec3 {
    app.get::<Transform>(entity).unwrap().translation
}

#[test]
fn a_character_blocks_only_a_controller_that_asks_on_its_layer_and_its_floor() {
    for (is_blocked, layers, y, z, end) in [
        (true, Layers::DEFAULT, 0.0, 0.0, -2.35),
        (true, Layers::DEFAULT, 0.0, 0.5, 5.0),
        (false, Layers::DEFAULT, 0.0, 0.0, 5.0),
        (true, GHOSTS, 0.0, 0.0, 5.0),
        (true, Layers::DEFAULT, 1.9, 0.0, 5.0),
    ] {
        let mut app = walkers(level(&[]), is_blocked);
        app.spawn((Transform::from_xyz(0.0, y, z), Character::new(2.0, 3.0), layers));
        app.spawn((Transform::IDENTITY, Character::new(f32::NAN, 3.0)));
        let hero = walker(&mut app, Vec3::X * -5.0, Vec3::X * 5.0);
        (0..150).for_each(|_| app.tick().unwrap());
        assert_near(feet(&app, hero), [end, 0.0, 0.0]);
    }
}

#[test]
fn a_crowd_that_presses_into_a_corner_never_overlaps() {
    let walls = [Vec3::X, Vec3::Z]
        .map(|side| (Transform::from_translation(side * 3.0), Vec3::splat(40.0) - side * 39.9));
    let (mut app, random) = (walkers(level(&walls), true), &mut fastrand::Rng::with_seed(5));
    let starts = (0..36).map(|at| Vec3::new((at / 6) as f32, 0.0, (at % 6) as f32) * -1.2);
    let crowd = Vec::from_iter(starts.map(|start| {
        walker(&mut app, start + vector(random).with_y(0.0) * 0.2, Vec3::new(5.0, 0.0, 5.0))
    }));
    for _ in 0..120 {
        app.tick().unwrap();
        for (at, &one) in crowd.iter().enumerate() {
            let gaps = crowd[..at].iter().map(|&other| feet(&app, one).distance(feet(&app, other)));
            assert!(gaps.fold(1.0, f32::min) > 0.695 && feet(&app, one).max_element() < 2.6);
        }
    }
    assert!(crowd.iter().all(|&one| feet(&app, one).min_element() > -4.0), "all have come");
}

#[test]
fn two_that_start_in_one_place_step_apart() {
    let mut app = walkers(level(&[]), true);
    let [one, other] = [(); 2].map(|()| walker(&mut app, Vec3::ZERO, Vec3::ZERO));
    let stop = |mut all: Query<(&mut Goal, &Transform)>| {
        all.iter_mut().for_each(|(goal, place)| goal.0 = place.translation);
    };
    app.add_systems(Stage::PostTick, stop);
    (0..20).for_each(|_| app.tick().unwrap());
    assert!((feet(&app, one).distance(feet(&app, other)) - 0.7).abs() < 0.01);
}
