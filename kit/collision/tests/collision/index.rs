//! What the index lists, and the changes that it reports.

use hecaton::prelude::*;
use hecaton_collision::{Character, Collider, Footing, Indexing, Layers, Solid, Solids};

use crate::{all_solids, empty, vector};

const GLASS: Layers = Layers::layer(5);

/// The least X of each change in the next tick.
fn changes(app: &mut App) -> Vec<(Entity, f32)> {
    app.tick().unwrap();
    app.resource::<Solids>().changes().iter().map(|change| (change.entity, change.min.x)).collect()
}

#[test]
fn changes_are_the_boxes_that_solids_left_and_entered() {
    let (mut app, cube) = (empty(), |side| Collider::cuboid(Vec3::splat(side)));
    let parent = app.spawn((Transform::IDENTITY,));
    let door = app.spawn((Transform::IDENTITY, cube(2.0), Parent(parent)));
    app.spawn((Transform::IDENTITY, cube(2.0).trigger(), Parent(parent)));
    app.spawn((Transform::IDENTITY, Character::default(), Parent(parent)));
    assert_eq!(changes(&mut app), [(door, -1.0)]);
    assert_eq!(all_solids(&app).len(), 1);
    app.edit().insert(door, (Transform::IDENTITY, cube(2.0))).unwrap();
    assert_eq!(changes(&mut app), []);
    app.edit().get_mut::<Transform>(parent).unwrap().translation.x = 5.0;
    assert_eq!(changes(&mut app), [(door, -1.0), (door, 4.0)]);
    app.edit().insert(door, (cube(4.0),)).unwrap();
    assert_eq!(changes(&mut app), [(door, 4.0), (door, 3.0)]);
    app.edit().insert(door, (cube(4.0).trigger(),)).unwrap();
    assert_eq!(changes(&mut app), [(door, 3.0)]);
    app.edit().insert(door, (cube(4.0),)).unwrap();
    assert_eq!(changes(&mut app), [(door, 3.0)]);
    app.edit().despawn(door).unwrap();
    let heir = app.spawn((Transform::IDENTITY, cube(2.0)));
    assert_eq!(changes(&mut app), [(door, 3.0), (heir, -1.0)]);
    assert_eq!(changes(&mut app), []);
}

#[test]
fn a_system_after_the_indexing_sees_this_ticks_changes() {
    let mut app = App::with_threads(&Threads::new(1).unwrap());
    let count = |solids: Res<Solids>, mut seen: ResMut<usize>| *seen += solids.changes().len();
    app.insert_resource(0_usize).add_systems(Stage::PreTick, count.after(Indexing));
    app.add_plugin(hecaton_collision::plugin).spawn((Transform::IDENTITY, Collider::sphere(1.0)));
    app.tick().unwrap();
    assert_eq!(*app.resource::<usize>(), 1);
}

#[test]
fn a_cast_sees_only_its_layers_and_no_trigger() {
    let (mut app, ball) = (empty(), Collider::sphere(0.5));
    let [_, pane, wall] = [
        (2.0, ball.clone().trigger()),
        (4.0, ball.clone().with_layers(GLASS)),
        (6.0, ball.clone()),
    ]
    .map(|(x, collider)| app.spawn((Transform::from_xyz(x, 0.0, 0.0), collider)));
    app.tick().unwrap();
    let (solids, motion) = (app.resource::<Solids>(), Vec3::X * 9.0);
    assert_eq!(solids.cast_ray(Vec3::ZERO, motion).unwrap().0, pane);
    assert_eq!(solids.on(!GLASS).cast_ray(Vec3::ZERO, motion).unwrap().0, wall);
    assert_eq!(solids.on(!GLASS).cast_shape(&ball, &Transform::IDENTITY, motion).unwrap().0, wall);
    let others = solids.on(Layers::ALL).except(|entity| entity == pane);
    assert_eq!(others.cast_ray(Vec3::ZERO, motion).unwrap().0, wall);
    assert_eq!(solids.on(Layers::NONE).cast_ray(Vec3::ZERO, motion), None);
}

#[test]
fn the_log_names_an_entity_with_a_bad_size_or_place_or_that_walks_wrongly_once() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_writer(log.reopen().unwrap()).finish();
    let subscriber = tracing::Dispatch::new(subscriber);
    let mut app = empty();
    let [origin, ship] = [0.0, 5.0].map(|x| app.spawn((Transform::from_xyz(x, 0.0, 0.0),)));
    let (at, footing, ball) = (Transform::IDENTITY, Footing::default(), Collider::sphere(1.0));
    let walker = app.spawn((at, footing, Parent(ship)));
    let passenger = app.spawn((at, footing, Parent(ship)));
    let sound = [
        app.spawn((at, footing, Parent(origin))),
        app.spawn((at, footing, ball.clone().trigger())),
        app.spawn((at, footing, ball.clone().with_layers(GLASS))),
    ];
    let all = [
        (walker, "detach it"),
        (app.spawn((at, footing, ball)), "collide with itself"),
        (app.spawn((Transform::IDENTITY, Collider::sphere(-17.0))), "size -17"),
        (app.spawn((Transform::from_xyz(0.0, f32::NAN, 0.0), Collider::sphere(1.0))), "not within"),
        (app.spawn((Transform::IDENTITY, Character::new(-19.0, 1.0))), "radius: -19"),
    ];
    for x in [0.0, 1.0, 1.0, 2.0] {
        all.iter().for_each(|it| app.edit().get_mut::<Transform>(it.0).unwrap().rotate_y(1.0));
        app.edit().get_mut::<Transform>(passenger).unwrap().rotate_y(1.0);
        for entity in sound.into_iter().chain([walker]) {
            app.edit().get_mut::<Transform>(entity).unwrap().translation.x = x;
        }
        app.run_in_pool(|app| tracing::dispatcher::with_default(&subscriber, || app.tick()))
            .unwrap();
    }
    let log = std::fs::read_to_string(log.path()).unwrap();
    for (entity, cause) in all {
        let name = format!("entity {entity:?}:");
        let lines = log.lines().filter(|line| line.contains(&name) && line.contains(cause));
        assert_eq!(lines.count(), 1, "{cause}: {log}");
    }
    for entity in sound.into_iter().chain([passenger]) {
        assert!(!log.contains(&format!("entity {entity:?}:")), "{log}");
    }
}

#[test]
fn near_agrees_with_a_list_through_any_changes() {
    let (mut app, random) = (empty(), &mut fastrand::Rng::with_seed(2));
    let mut model = Vec::<(Entity, Vec3, Layers)>::new();
    for round in 0..150 {
        for _ in 0..random.usize(..if round % 20 == 9 { 200 } else { 6 }) {
            let (center, at) = (vector(random) * 20.0, random.usize(..model.len().max(1)));
            let place = Transform::from_translation(center);
            match random.u8(..if round < 100 { 5 } else { 2 }) {
                0 if at < model.len() => {
                    let (entity, ..) = model.swap_remove(at);
                    app.edit().despawn(entity).unwrap();
                }
                1 if at < model.len() => {
                    model[at].1 = center;
                    *app.edit().get_mut(model[at].0).unwrap() = place;
                }
                _ => {
                    let layers = if random.bool() { GLASS } else { Layers::DEFAULT };
                    let cube = Collider::cuboid(Vec3::splat(2.0)).with_layers(layers);
                    model.push((app.spawn((place, cube)), center, layers));
                }
            }
        }
        app.tick().unwrap();
        model.sort_by_key(|it| it.0.id());
        let center = vector(random) * 10.0;
        let is_near = |at: Vec3| (at - center).abs().max_element() <= 13.0;
        let expected = model.iter().filter(|it| is_near(it.1) && it.2 == GLASS).map(|it| it.0);
        let near = app.resource::<Solids>().near(center - 12.0, center + 12.0, GLASS);
        assert!(near.iter().map(Solid::entity).eq(expected), "{round}");
        assert_eq!(all_solids(&app).len(), model.len());
    }
}

#[test]
fn an_app_without_the_plugin_is_told_which_to_add() {
    let error = App::new().add_systems(Stage::Tick, |_: Res<Solids>| {}).tick().unwrap_err();
    assert!(error.to_string().contains("the plugin of hecaton_collision"), "{error}");
}
