//! The controller in a client's rollbacks.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_collision::{Collider, Controller, Footing, Solids, TriggerEvent};
use hecaton_net::*;

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
}

/// Both sides move the raft alike, by the tick's number.
fn drift(time: Res<Time>, mut rafts: Query<&mut Transform, With<Collider>>) {
    let angle = time.tick().0 as f32 / 30.0;
    for raft in &mut rafts {
        *raft = Transform::from_xyz(2.0 * angle.sin(), angle.cos() - 1.0, 0.0);
        raft.rotate_y(angle / 3.0);
    }
}

fn walk(
    time: Res<Time>,
    solids: Res<Solids>,
    mut all: Query<(&Controls, &mut Transform, &mut Footing)>,
) {
    for (controls, place, footing) in &mut all {
        Controller::default().advance_transform(
            &solids,
            place,
            footing,
            controls.walk,
            time.delta_secs(),
        );
    }
}

fn welcome(mut joined: EventReader<Joined>, mut commands: Commands) {
    for joined in joined.read() {
        let place = Transform::from_xyz(0.0, 1.0, 0.0);
        commands.insert(
            joined.client,
            (Replicated::NEARBY, place, Footing::default(), Controls::default()),
        );
    }
}

fn game(app: &mut App) {
    app.replicate::<Transform>().predicted();
    app.replicate::<Footing>().predicted();
    app.input(Controls::default).shared(walk).server(welcome);
    app.add_plugin(hecaton_collision::plugin).add_systems(Stage::Tick, drift);
    app.spawn((Transform::IDENTITY, Collider::cuboid(Vec3::new(30.0, 0.2, 30.0))));
}

#[test]
fn one_correction_on_a_moving_solid_takes_one_rollback() -> Result {
    let mut bed = Testbed::new(game)?;
    bed.conditions = Conditions::new(Duration::from_millis(150), Duration::ZERO, 0.0);
    let ada = bed.join("Ada")?;
    bed.set_input(ada, Controls { walk: Vec3::X * 0.5 });
    bed.run(Duration::from_secs(4))?;
    let rollbacks = |bed: &mut Testbed| bed.client(ada).resource::<PredictionStats>().rollbacks;
    let (before, player) = (rollbacks(&mut bed), bed.connection(ada).unwrap());
    bed.run(Duration::from_secs(1))?;
    assert_eq!(rollbacks(&mut bed), before);

    bed.server.edit().get_mut::<Transform>(player).unwrap().translation.z += 1.0;
    bed.run(Duration::from_secs(2))?;
    assert_eq!(rollbacks(&mut bed), before + 1);
    assert!(bed.server.get::<Footing>(player).unwrap().is_grounded());
    Ok(())
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Ferry;

/// How far it has slid open.
#[derive(Clone, Debug, PartialEq, Replicate)]
struct Door(f32);

#[derive(Clone, PartialEq, Replicate)]
struct Size(Vec3);

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Noise(u32);

/// A game whose solids are predicted. The server changes a `Noise` in each tick, so each is replayed.
fn predicted_solids(app: &mut App) {
    let sail = |time: Res<Time>, mut ferries: Query<&mut Transform, With<Ferry>>| {
        let (sin, cos) = hecaton::math::sin_cos(time.elapsed().as_secs_f32());
        ferries.iter_mut().for_each(|it| it.translation = Vec3::new(2.0 * sin, cos - 1.0, 0.0));
    };
    let open = |players: Query<&Transform, With<Controls>>,
                mut doors: Query<(&mut Door, &mut Transform), Without<Controls>>| {
        for (door, place) in &mut doors {
            let is_near =
                players.iter().any(|it| (it.translation.x - place.translation.x).abs() < 0.8);
            door.0 = (door.0 + if is_near { 0.1 } else { 0.0 }).min(3.0);
            place.translation.z = door.0;
        }
    };
    let build = |new: Query<(Entity, &Size), Without<Collider>>, mut commands: Commands| {
        new.iter().for_each(|(it, size)| commands.insert(it, (Collider::cuboid(size.0),)));
    };
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Footing>().predicted();
    app.replicate::<Door>().predicted();
    app.replicate::<Noise>().predicted();
    app.replicate::<Ferry>();
    app.replicate::<Size>();
    app.input(Controls::default).shared((sail, open, walk)).server(welcome);
    app.server(|mut all: Query<&mut Noise>| all.iter_mut().for_each(|noise| noise.0 += 1));
    app.add_plugin(hecaton_collision::plugin).add_systems(Stage::Frame, build);
}

/// Walks for four seconds, with every tick replayed, and returns how far. No step may be mispredicted.
fn walk_among(solids: impl Fn(&mut App) + Send + 'static) -> Result<f32> {
    let mut bed = Testbed::new(move |app| solids(app.add_plugin(predicted_solids)))?;
    bed.conditions = Conditions::new(Duration::from_millis(150), Duration::ZERO, 0.0);
    let ada = bed.join("Ada")?;
    bed.run(Duration::from_secs(3))?;
    let (player, before) =
        (bed.connection(ada).unwrap(), *bed.client(ada).resource::<PredictionStats>());
    bed.set_input(ada, Controls { walk: Vec3::X });
    bed.run(Duration::from_secs(1))?;
    assert_eq!(bed.client(ada).resource::<PredictionStats>().rollbacks, before.rollbacks);
    bed.server.edit().insert(player, (Noise(0),))?;
    bed.run(Duration::from_secs(3))?;
    let stats = bed.client(ada).resource::<PredictionStats>();
    assert_eq!(
        (stats.corrections, stats.rollbacks > before.rollbacks + 100),
        (before.corrections, true)
    );
    assert!(bed.server.get::<Footing>(player).unwrap().is_grounded());
    Ok(bed.server.get::<Transform>(player).unwrap().translation.x)
}

const DECK: Size = Size(Vec3::new(30.0, 0.2, 30.0));

#[test]
fn a_ride_on_a_predicted_ferry_is_never_corrected() -> Result {
    let ferry = || (Transform::IDENTITY, Ferry, DECK);
    walk_among(move |app| _ = app.require::<Ferry, Predicted>().spawn(ferry()))?;
    walk_among(move |app| {
        app.on_server(move |app| {
            let ferry = app.spawn(ferry());
            app.edit().insert(ferry, (Replicated::EVERYWHERE, PredictedWithin::SIGHT))
        });
    })
    .map(drop)
}

#[test]
fn nor_is_a_walk_through_a_door_that_one_has_opened() -> Result {
    let walked = walk_among(|app| {
        app.spawn((Transform::IDENTITY, DECK));
        let (place, size) = (Transform::from_xyz(2.0, 1.0, 0.0), Size(Vec3::new(0.8, 2.0, 4.0)));
        app.on_server(move |app| {
            _ = app.spawn((Replicated::NEARBY, PredictedWithin(5.0), Door(0.0), place, size))
        });
    })?;
    // It stood at the door for a moment.
    assert!((2.8..3.9).contains(&walked), "{walked}");
    Ok(())
}

/// Whether each trigger event that a system outside of prediction has read was an `Entered`.
#[derive(Default)]
struct Heard(Vec<bool>);

fn jump_pad(app: &mut App) {
    let launch = |mut events: EventReader<TriggerEvent>, mut all: Query<&mut Footing>| {
        for event in events.read() {
            if let TriggerEvent::Entered { entity, .. } = *event {
                all.get_mut(entity).into_iter().for_each(|footing| footing.jump(8.0));
            }
        }
    };
    let hear = |mut events: EventReader<TriggerEvent>, mut heard: ResMut<Heard>| {
        heard.0.extend(events.read().iter().map(|it| matches!(it, TriggerEvent::Entered { .. })));
    };
    app.replicate::<Transform>().predicted();
    app.replicate::<Footing>().predicted();
    app.add_plugin(hecaton_collision::plugin).insert_resource(Heard::default());
    app.input(Controls::default).shared((launch, walk)).server(welcome).client(hear);
    app.spawn((Transform::IDENTITY, Collider::cuboid(DECK.0)));
    app.spawn((
        Transform::from_xyz(1.0, 0.0, 0.0),
        Collider::cuboid(Vec3::new(0.2, 20.0, 1.0)).trigger(),
    ));
}

#[test]
fn a_shove_just_before_a_jump_pad_takes_one_rollback() -> Result {
    // Further along, off the pad's line, and not at all. The client hears of it once it has jumped.
    for (shove, jumps) in [(Vec3::X * 0.05, true), (Vec3::Z * 3.0, false), (Vec3::ZERO, true)] {
        let mut bed = Testbed::new(jump_pad)?;
        bed.conditions = Conditions::new(Duration::from_millis(150), Duration::ZERO, 0.0);
        let ada = bed.join("Ada")?;
        bed.run(Duration::from_secs(3))?;
        let rollbacks = |bed: &mut Testbed| bed.client(ada).resource::<PredictionStats>().rollbacks;
        let (before, player) = (rollbacks(&mut bed), bed.connection(ada).unwrap());
        let place = |bed: &Testbed| bed.server.get::<Transform>(player).unwrap().translation;
        bed.set_input(ada, Controls { walk: Vec3::X });
        for _ in 0..240 {
            if bed.client(ada).resource::<Heard>().0.is_empty() {
                bed.step()?;
            }
        }
        bed.server.edit().get_mut::<Transform>(player).unwrap().translation += shove;
        bed.run(Duration::from_millis(400))?;
        assert_eq!(place(&bed).y > 0.3, jumps, "{shove}");
        bed.run(Duration::from_secs(1))?;
        assert_eq!(rollbacks(&mut bed) - before, u64::from(shove != Vec3::ZERO), "{shove}");
        assert_eq!(bed.client(ada).resource::<Heard>().0, [true, false], "{shove}");
    }
    Ok(())
}

#[test]
fn a_corrected_path_meets_a_moving_trigger_where_it_was_in_that_tick() -> Result {
    struct Beam;
    /// How many times it has been crossed.
    #[derive(Clone, Debug, PartialEq, Replicate)]
    struct Hits(u32);
    let sweep = |time: Res<Time>, mut beams: Query<&mut Transform, With<Beam>>| {
        let x = 3.0 * hecaton::math::sin(time.tick().0 as f32 / 30.0);
        beams.iter_mut().for_each(|it| it.translation.x = x);
    };
    let count = |mut events: EventReader<TriggerEvent>, mut all: Query<&mut Hits>| {
        for event in events.read() {
            if let TriggerEvent::Entered { entity, .. } = *event {
                all.get_mut(entity).into_iter().for_each(|hits| hits.0 += 1);
            }
        }
    };
    let watch = |mut wrong: EventReader<Mispredicted>| {
        wrong.read().iter().for_each(|it| assert_ne!(it.component, "Hits", "{it}"));
    };
    for is_predicted in [false, true] {
        let mut bed = Testbed::new(move |app| {
            app.replicate::<Transform>().predicted();
            app.replicate::<Footing>().predicted();
            app.replicate::<Hits>().predicted();
            app.add_plugin(hecaton_collision::plugin);
            app.input(Controls::default).shared((count, walk)).server(welcome).client(watch);
            app.spawn((Transform::IDENTITY, Collider::cuboid(DECK.0)));
            let wall = Collider::cuboid(Vec3::new(0.2, 20.0, 30.0)).trigger();
            let beam = app.spawn((Transform::IDENTITY, wall, Beam));
            app.edit().set(beam, is_predicted.then_some(&Predicted));
            if is_predicted {
                app.shared(sweep)
            } else {
                app.add_systems(Stage::Tick, sweep)
            };
        })?;
        bed.conditions = Conditions::new(Duration::from_millis(150), Duration::ZERO, 0.0);
        let ada = bed.join("Ada")?;
        bed.run(Duration::from_secs(2))?;
        let player = bed.connection(ada).unwrap();
        bed.server.edit().insert(player, (Hits(0),))?;
        bed.run(Duration::from_secs(1))?;
        bed.client(ada).resource_mut::<Client>().config.explain_rollbacks = true;
        // Along the beam, so that each replay is on a new path and crosses it in the same ticks.
        for _ in 0..400 {
            bed.server.edit().get_mut::<Transform>(player).unwrap().translation.z += 0.01;
            bed.step()?;
        }
        assert!(bed.server.get::<Hits>(player).unwrap().0 >= 2);
    }
    Ok(())
}
