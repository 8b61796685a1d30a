//! Bodies with no network, through the public API. The sample `pitch` tests them under prediction.

use hecaton::prelude::*;
use hecaton::render::Mesh;
use hecaton_collision::{Collider, Controller, Footing, Layers, Solids};
use hecaton_physics::{Body, Velocity};

fn empty() -> App {
    let mut app = App::with_threads(&Threads::new(1).unwrap());
    app.add_plugin(hecaton_physics::plugin);
    app
}

/// An app with a floor at y = 0.
fn level() -> App {
    let mut app = empty();
    app.spawn((Transform::from_xyz(0.0, -0.5, 0.0), Collider::cuboid(Vec3::new(80.0, 1.0, 80.0))));
    app
}

fn cube(app: &mut App, [x, y, z]: [f32; 3], body: Body) -> Entity {
    app.spawn((Transform::from_xyz(x, y, z), Collider::cuboid(Vec3::ONE), body))
}

fn ball(app: &mut App, [x, y, z]: [f32; 3], body: Body, velocity: Vec3) -> Entity {
    let velocity = Velocity::new(velocity, Vec3::ZERO);
    app.spawn((Transform::from_xyz(x, y, z), Collider::sphere(0.25), body, velocity))
}

fn run(app: &mut App, ticks: u32) {
    (0..ticks).for_each(|_| app.tick().unwrap());
}

fn state(app: &App, entity: Entity) -> (Transform, Velocity) {
    (*app.get(entity).unwrap(), *app.get(entity).unwrap())
}

fn at(app: &App, entity: Entity) -> Vec3 {
    app.get::<Transform>(entity).unwrap().translation
}

#[track_caller]
fn assert_sleeps_at(app: &App, entity: Entity, place: [f32; 3]) {
    let (found, velocity) = state(app, entity);
    let is_there = found.translation.abs_diff_eq(place.into(), 0.03);
    assert!(is_there && velocity.is_asleep(), "{found:?} {velocity:?}");
}

#[test]
fn a_ball_bounces_by_its_bounce_and_falls_asleep() {
    let mut app = level();
    let ball = ball(&mut app, [0.0, 2.25, 0.0], Body::default().with_bounce(0.7), Vec3::ZERO);
    run(&mut app, 45);
    let heights = (0..45).map(|_| app.tick().map(|()| at(&app, ball).y - 0.25).unwrap());
    let peak = heights.fold(0.0, f32::max);
    assert!((0.8..1.0).contains(&peak), "{peak}");
    run(&mut app, 200);
    assert_sleeps_at(&app, ball, [0.0, 0.25, 0.0]);
}

#[test]
fn a_stack_sleeps_and_falls_when_its_support_goes() {
    let mut app = level();
    let stack = [0.5, 1.5, 2.5, 3.5, 4.5].map(|y| cube(&mut app, [0.0, y, 0.0], Body::default()));
    run(&mut app, 90);
    assert_sleeps_at(&app, stack[4], [0.0, 4.5, 0.0]);
    let before = stack.map(|it| state(&app, it));
    run(&mut app, 600);
    assert_eq!(stack.map(|it| state(&app, it)), before);

    app.edit().despawn(stack[3]).unwrap();
    run(&mut app, 1);
    assert!(at(&app, stack[4]).y < before[4].0.translation.y);
    run(&mut app, 90);
    assert_sleeps_at(&app, stack[4], [0.0, 3.5, 0.0]);
}

#[test]
fn a_step_depends_on_the_components_alone() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut app = level();
    let mut place = |number| [random.f32() * 2.0, 0.6 + number as f32 * 1.1, random.f32()];
    let pile = Vec::from_iter((0..6).map(|it| cube(&mut app, place(it), Body::default())));
    run(&mut app, 50);

    // The copy has no history, other ids, and a body that the first lacks.
    let mut copy = empty();
    cube(&mut copy, [20.0, 3.0, 0.0], Body::default());
    let mut spawn = |&entity: &Entity| {
        let (place, velocity) = state(&app, entity);
        copy.spawn((place, velocity, Collider::cuboid(Vec3::ONE), Body::default()))
    };
    let copies = Vec::from_iter(pile.iter().rev().map(&mut spawn));
    copy.spawn((Transform::from_xyz(0.0, -0.5, 0.0), Collider::cuboid(Vec3::new(80.0, 1.0, 80.0))));
    let before = at(&app, pile[5]);
    run(&mut app, 60);
    run(&mut copy, 60);
    assert!(at(&app, pile[5]).distance(before) > 1.0);
    for (&entity, &copied) in pile.iter().zip(copies.iter().rev()) {
        assert_eq!(state(&app, entity), state(&copy, copied));
    }
}

/// rapier leaves the order of its sums to glam, and a few sines to the system, so these bits are held for one
/// platform. A new rapier, or a change to a step, changes the hash: servers and clients must then update together.
#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
fn a_tumble_has_the_same_bits_in_every_build() {
    let (mut app, mut random) = (level(), fastrand::Rng::with_seed(2));
    let mut bodies =
        vec![ball(&mut app, [-4.0, 1.0, 0.3], Body::default().with_bounce(0.5), Vec3::X * 9.0)];
    for number in 0..4_u8 {
        let place = [random.f32(), 0.6 + f32::from(number) * 1.1, random.f32()];
        bodies.push(cube(&mut app, place, Body::default()));
    }
    let mut hash = 0_u64;
    for _ in 0..180 {
        run(&mut app, 1);
        for (place, _) in bodies.iter().map(|&it| state(&app, it)) {
            for number in place.translation.to_array().iter().chain(&place.rotation.to_array()) {
                hash = (hash ^ u64::from(number.to_bits())).wrapping_mul(0x100_0000_01b3);
            }
        }
    }
    assert!(at(&app, bodies[4]).y < 3.0, "the pile has not fallen");
    assert_eq!(hash, 0x2198928619c97e8b, "{hash:#x}");
}

#[test]
fn every_shape_rests_on_every_kind_of_ground() {
    let corners = Mesh::cuboid(Vec3::ONE).positions;
    let (slab, plain) = (Vec3::new(30.0, -1.0, 20.0), Transform::from_xyz(0.0, -0.5, 0.0));
    let grounds = [
        Collider::cuboid(Vec3::ONE),
        Collider::hull(&corners).unwrap(),
        Collider::mesh(&Mesh::cuboid(Vec3::ONE)).unwrap(),
    ];
    for ground in grounds {
        let mut app = empty();
        app.spawn((Transform { scale: slab, ..plain }, ground));
        let shapes = [
            (Collider::hull(&corners).unwrap(), Vec3::new(1.0, 0.5, 1.0), 0.25),
            (Collider::sphere(0.2), Vec3::splat(2.0), 0.4),
            (Collider::sphere(0.5), Vec3::new(2.0, 0.6, 2.0), 0.3),
            (Collider::capsule_between(Vec3::NEG_Z, Vec3::Z, 0.2), Vec3::ONE, 0.2),
            (Collider::cuboid(Vec3::ONE).with_offset(Vec3::Y * 0.5), Vec3::ONE, 0.0),
        ];
        let mut expected = Vec::new();
        for (number, (collider, scale, height)) in shapes.into_iter().enumerate() {
            let x = number as f32 * 3.0 - 6.0;
            let place = Transform { scale, ..Transform::from_xyz(x, height + 0.1, 0.0) };
            expected.push((app.spawn((place, collider, Body::default())), [x, height, 0.0]));
        }
        run(&mut app, 70);
        expected.into_iter().for_each(|(body, place)| assert_sleeps_at(&app, body, place));
    }
}

#[test]
fn a_fast_ball_stops_at_a_thin_wall_unless_its_layers_leave_that_out() {
    const GLASS: Layers = Layers::layer(1);
    let mut app = level();
    let pane = Collider::cuboid(Vec3::new(0.02, 9.0, 9.0)).with_layers(GLASS);
    app.spawn((Transform::from_xyz(5.0, 0.0, 0.0), pane));
    let mut ghost = Body::default();
    ghost.layers = !GLASS;
    let stopped = ball(&mut app, [0.0, 1.0, 0.0], Body::default(), Vec3::X * 1e6);
    let passing = ball(&mut app, [0.0, 1.0, 2.0], ghost, Vec3::X * 1e6);
    for _ in 0..10 {
        run(&mut app, 1);
        assert!(at(&app, stopped).x < 4.8, "{}", at(&app, stopped));
    }
    assert!((15.0..17.0).contains(&at(&app, passing).x));
}

#[test]
fn a_kinematic_body_carries_what_sleeps_on_it() {
    let mut app = empty();
    let deck = Collider::cuboid(Vec3::new(6.0, 1.0, 6.0));
    let lift = app.spawn((Transform::IDENTITY, deck, Body::kinematic()));
    let load = cube(&mut app, [0.0, 1.0, 0.0], Body::default());
    run(&mut app, 40);
    assert_sleeps_at(&app, load, [0.0, 1.0, 0.0]);
    app.edit().get_mut::<Velocity>(lift).unwrap().linear = Vec3::new(1.0, 0.5, 0.0);
    run(&mut app, 60);
    assert!(at(&app, lift).abs_diff_eq(Vec3::new(1.0, 0.5, 0.0), 1e-3));
    assert!(at(&app, load).abs_diff_eq(Vec3::new(0.95, 1.5, 0.0), 0.1), "{}", at(&app, load));
}

#[test]
fn a_character_pushes_what_is_light_and_is_stopped_by_what_is_heavy() {
    fn walk(time: Res<Time>, solids: Res<Solids>, mut all: Query<(&mut Transform, &mut Footing)>) {
        for (place, footing) in &mut all {
            let (feet, velocity) = (&mut place.translation, Vec3::X * 2.0);
            Controller::default().advance(&solids, feet, footing, velocity, time.delta_secs());
        }
    }
    let mut app = level();
    app.add_systems(Stage::Tick, walk);
    let [light, heavy] = [(0.0, 20.0), (5.0, 500.0)].map(|(z, mass)| {
        let walker = app.spawn((Transform::from_xyz(0.0, 0.0, z), Footing::default()));
        (walker, cube(&mut app, [1.0, 0.5, z], Body::dynamic(mass)))
    });
    run(&mut app, 90);
    let (walked, pushed) = (at(&app, light.0).x, at(&app, light.1).x);
    assert!(walked > 2.5 && (pushed - walked - 0.88).abs() < 0.05, "{walked} {pushed}");
    assert_sleeps_at(&app, heavy.1, [1.0, 0.5, 5.0]);
    assert!(at(&app, heavy.0).x < 0.2);
}

#[test]
fn a_body_that_makes_no_sense_stays_where_it_is() {
    let mut app = level();
    let mesh = Collider::mesh(&Mesh::cuboid(Vec3::ONE)).unwrap();
    let faulty = [
        cube(&mut app, [0.0, 3.0, 0.0], Body::dynamic(0.0)),
        cube(&mut app, [2.0, 3.0, 0.0], Body::default().with_bounce(f32::NAN)),
        ball(&mut app, [4.0, 3.0, 0.0], Body::default(), Vec3::NAN),
        app.spawn((Transform::from_xyz(6.0, 3.0, 0.0), mesh, Body::default())),
    ];
    cube(&mut app, [f32::NAN; 3], Body::default());
    let sound = cube(&mut app, [2.0, 4.1, 0.0], Body::default());
    run(&mut app, 60);
    assert_eq!(faulty.map(|it| at(&app, it).y), [3.0; 4]);
    assert_sleeps_at(&app, sound, [2.0, 4.0, 0.0]);
    let error = Body::dynamic(-2.0).check().unwrap_err().to_string();
    assert!(error.contains("mass of -2"), "{error}");
}

#[test]
#[ignore = "prints timings"]
fn cost_of_a_tick() {
    for (name, side, layers, gap) in [("apart", 6, 1, 2.0), ("in a heap", 3, 4, 1.05)] {
        let mut app = level();
        for number in 0..side * side * layers {
            let cell = [number % side, number / (side * side), number / side % side];
            let [x, y, z] = cell.map(|it| it as f32);
            cube(&mut app, [x * gap, 0.5 + y, z * gap], Body::default());
        }
        for (phase, ticks) in [("starting", 2), ("awake", 20), ("settling", 120), ("asleep", 100)] {
            let start = std::time::Instant::now();
            run(&mut app, ticks);
            println!("36 crates {name}, {phase}: {:?}", start.elapsed() / ticks);
        }
    }
}
