//! The spatial index and spheres of influence, against linear scans.

use std::collections::BTreeSet;

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton::spatial::{self, Category, Entered, Exited, Grid, Influence, SpatialIndex};

use crate::harness::*;

const KINDS: [Category; 3] = [Category::new(0), Category::new(5), Category::new(31)];

/// Who is in which sphere, from the events alone.
#[derive(Default)]
struct Inside(BTreeSet<(Entity, Entity)>);

fn follow(
    mut entered: EventReader<Entered>,
    mut exited: EventReader<Exited>,
    mut inside: ResMut<Inside>,
) {
    exited.read().iter().for_each(|event| assert!(inside.0.remove(&(event.sphere, event.entity))));
    entered.read().iter().for_each(|event| assert!(inside.0.insert((event.sphere, event.entity))));
}

/// Whole numbers, so that sums are exact and many points lie on borders. Some are off the grid.
fn place(random: &mut Rng, reach: f32) -> Transform {
    Transform::from_translation((point(random, reach) * Vec3::new(1.0, 0.1, 1.0)).round())
}

fn churn(mut random: Rng) -> impl FnMut(Query<Entity, Without<Influence>>, Commands) {
    move |all, mut commands| {
        for _ in 0..random.u8(..40) {
            commands.spawn((place(&mut random, 70.0), random.choice(KINDS).unwrap()));
        }
        let all = sorted(&all);
        for (index, &entity) in all.iter().enumerate() {
            match random.u8(..60) {
                0 => commands.despawn(entity),
                1 => commands.remove::<Category>(entity),
                2 => commands.remove::<Transform>(entity),
                3 => commands.remove::<Parent>(entity),
                4 if index > 0 => commands.insert(entity, (Parent(all[random.usize(..index)]),)),
                5..8 => commands.insert(entity, (random.choice(KINDS).unwrap(),)),
                8..20 => commands.insert(entity, (place(&mut random, 70.0),)),
                _ => {}
            }
        }
    }
}

fn scan(app: &mut App) -> Vec<(Entity, Category, Vec3)> {
    let list = |all: Query<(Entity, &Category), With<Transform>>| {
        Vec::from_iter(all.iter().map(|(entity, kind)| (entity, *kind)))
    };
    let all = app.run_once(list).unwrap();
    let position = |entity| {
        let lineage = std::iter::successors(Some(entity), |&e| app.get::<Parent>(e).map(|p| p.0));
        lineage.filter_map(|e| app.get::<Transform>(e)).map(|local| local.translation).sum()
    };
    all.into_iter().map(|(entity, kind)| (entity, kind, position(entity))).collect()
}

#[test]
fn queries_and_spheres_match_a_linear_scan_under_random_edits() {
    for seed in 0..8 {
        let (mut random, mut app) = (Rng::with_seed(seed), app_on(2));
        app.add_plugin(spatial::plugin(
            Grid::new(Vec2::splat(-50.0), Vec2::new(50.0, 37.0), 8.0).unwrap(),
        ))
        .insert_resource(Inside::default())
        .add_systems(Stage::Tick, churn(random.fork()))
        .add_systems(Stage::PostTick, follow);
        let sphere =
            |_| app.spawn((place(&mut random, 50.0), KINDS[0], Influence::new(20.0, KINDS[0])));
        let spheres: Vec<_> = (0..20).map(sphere).collect();
        for _ in 0..25 {
            *app.edit().get_mut(spheres[random.usize(..20)]).unwrap() = place(&mut random, 50.0);
            frame(&mut app, random.u32(1..3));
            let (all, index) = (scan(&mut app), app.resource::<SpatialIndex>());
            let matching = |kinds: [Category; 2], test: &dyn Fn(Vec3) -> bool| {
                sorted(
                    all.iter().filter(|one| kinds.contains(&one.1) && test(one.2)).map(|one| one.0),
                )
            };
            for _ in 0..10 {
                let kinds = [(); 2].map(|()| random.choice(KINDS).unwrap());
                let (center, set) = (place(&mut random, 90.0).translation, kinds[0] | kinds[1]);
                let radius = random.choice([0.0, 5.0, 13.0, 40.0, f32::INFINITY]).unwrap();
                let within = matching(kinds, &|at| at.distance_squared(center) <= radius * radius);
                assert_eq!(sorted(index.in_radius(center, radius, set).map(|n| n.entity)), within);

                let (min, max) = (center - radius, center + Vec3::new(9.0, 1.0, 30.0));
                let boxed = matching(kinds, &|at| at.clamp(min, max) == at);
                assert_eq!(sorted(index.in_box(min, max, set).map(|n| n.entity)), boxed);

                let accept = |entity: Entity| entity.id().is_multiple_of(3);
                let nearest = (all.iter().filter(|one| within.contains(&one.0) && accept(one.0)))
                    .min_by_key(|one| (one.2.distance_squared(center) as u64, one.0));
                let found = index.nearest(center, radius, set, accept);
                assert_eq!(
                    found.map(|n| (n.entity, n.position)),
                    nearest.map(|one| (one.0, one.2))
                );
            }
            let pairs = spheres.iter().flat_map(|&sphere| {
                let center = app.get::<Transform>(sphere).unwrap().translation;
                let near = matching([KINDS[0]; 2], &|at| at.distance_squared(center) <= 400.0);
                near.into_iter()
                    .filter(move |&other| other != sphere)
                    .map(move |other| (sphere, other))
            });
            assert_eq!(app.resource::<Inside>().0, pairs.collect());
        }
    }
}

#[test]
fn a_query_visits_only_the_categories_and_sectors_asked_for() {
    let mut app = app_on(1);
    app.add_plugin(spatial::plugin(Grid::default()));
    let wanted = app.spawn((Transform::IDENTITY, KINDS[0]));
    app.spawn((Transform::IDENTITY, KINDS[1]));
    app.spawn((Transform::from_xyz(100.0, 0.0, 0.0), KINDS[0]));
    app.spawn((Transform::from_xyz(0.0, 0.0, 100.0), KINDS[0]));
    frame(&mut app, 1);
    let visited = app.resource::<SpatialIndex>().sectors(-Vec3::ONE, Vec3::ONE, KINDS[0]).flatten();
    assert!(visited.map(|found| found.entity).eq([wanted]));
}

#[test]
fn numbers_that_make_no_sense_find_nothing_and_do_not_panic() {
    let mut app = app_on(1);
    app.add_plugin(spatial::plugin(Grid::default()));
    for x in [0.0, f32::NAN, f32::INFINITY] {
        app.spawn((Transform::from_xyz(x, 0.0, x), KINDS[0]));
    }
    frame(&mut app, 1);
    let index = app.resource::<SpatialIndex>();
    for (center, radius) in [(Vec3::ZERO, -100.0), (Vec3::ZERO, f32::NAN), (Vec3::NAN, 100.0)] {
        assert_eq!(index.in_radius(center, radius, KINDS[0]).count(), 0);
        assert_eq!(index.nearest(center, radius, KINDS[0], |_| true), None);
    }
    assert_eq!(index.in_radius(Vec3::ZERO, 1e6, KINDS[0]).count(), 1);
    for (max, sector) in [(10.0, 0.0), (10.0, f32::NAN), (-10.0, 1.0), (1e6, 1.0)] {
        assert!(Grid::new(Vec2::ZERO, Vec2::splat(max), sector).is_err());
    }
}
