//! When commands apply, and what happens to those that cannot.

use hecaton::CommandStats;
use hecaton::prelude::*;

use crate::harness::*;

fn spawn_one(mut commands: Commands) {
    commands.spawn((0_u8,));
}

fn count(all: Query<&u8>, mut log: ResMut<Log<usize>>) {
    log.0.push(all.len());
}

#[test]
fn commands_apply_at_the_end_of_the_stage_or_before_an_ordered_system() {
    let mut app = app_with_log::<usize>();
    app.add_systems(Stage::Tick, (spawn_one, count, count.after(spawn_one)))
        .add_systems(Stage::PostTick, (|commands: Commands| spawn_one(commands), count))
        .add_systems(Stage::Frame, count);
    frame(&mut app, 1);
    assert_eq!(take_log::<usize>(&mut app), [0, 1, 1, 2]);
}

#[test]
fn commands_of_different_kinds_keep_their_order() {
    let mut app = app_on(1);
    let build = |mut commands: Commands| {
        let entity = commands.spawn((1_u8, 1_u16));
        commands.remove::<u8>(entity);
        commands.insert(entity, (2_u8, 2_u16));
        commands.remove::<u16>(entity);
        commands.queue(move |edit, _| *edit.get_mut::<u8>(entity).unwrap() *= 10);
        entity
    };
    let entity = app.run_once(build).unwrap();
    assert_eq!((app.get::<u8>(entity), app.get::<u16>(entity)), (Some(&20), None));
}

#[test]
fn inserting_on_an_entity_that_another_system_despawned_is_skipped_and_counted() {
    let mut app = app_on(2);
    let victim = app.spawn((0_u8,));
    let slay = move |mut commands: Commands| commands.despawn(victim);
    let heal = move |mut commands: Commands| {
        commands.insert(victim, (100_u32,));
        commands.remove::<u8>(victim);
        commands.despawn(victim);
        commands.detach(victim, Keep::World);
        commands.spawn(("the next command",));
    };
    frame(app.add_systems(Stage::Tick, (slay, heal)), 1);
    assert_eq!(app.resource::<CommandStats>().skipped, 4);
    assert_eq!(app.world().len(), 1);
}

#[test]
fn many_spawning_systems_leave_no_stray_entity_and_reuse_ids() {
    let mut app = app_on(4);
    for count in [0, 1, 7, 8, 9, 100] {
        app.add_systems(Stage::Tick, move |mut commands: Commands| {
            (0..count).for_each(|_| _ = commands.spawn((0_u8,)));
        });
    }
    app.add_systems(Stage::PreTick, |all: Query<Entity>, mut commands: Commands| {
        all.iter().for_each(|entity| commands.despawn(entity));
    });
    (0..50).for_each(|_| frame(&mut app, 1));
    assert_eq!(app.world().len(), 125);
    assert!(app.world().iter().all(|found| found.entity().id() < 4 * 125));
}

#[test]
fn commands_past_the_limit_are_refused_and_reported() {
    let flood = |mut commands: Commands| {
        (0..1 << 24).for_each(|_| commands.queue(|_, _| {}));
        assert_eq!(commands.spawn(()), Entity::DANGLING);
    };
    assert!(app_on(1).run_once(flood).unwrap_err().to_string().contains("16777216 commands"));
}

#[test]
fn a_tuple_with_one_type_twice_panics_and_leaves_the_entity_as_it_was() {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::Arc;

    let (mut app, old) = (app_on(1), Arc::new(0));
    let (_spare, entity) = (old.clone(), app.spawn((old.clone(),)));
    let twice = || app.edit().insert(entity, (Arc::new(1), Arc::new(2)));
    let panic = catch_unwind(AssertUnwindSafe(twice)).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().contains("has a component twice"));
    assert_eq!((app.get(entity), Arc::strong_count(&old)), (Some(&old), 3));
}

#[test]
fn removing_a_bundle_is_an_error_but_a_tuple_can_be_a_component() {
    let mut app = app_on(1);
    let entity = app.spawn((1_u8, (2_u8, 3_u8)));
    let bundle = app.run_once(move |mut commands: Commands| commands.remove::<(u8,)>(entity));
    assert!(bundle.unwrap_err().to_string().contains("remove::<(u8,)> names a tuple"));
    for _ in 0..2 {
        app.run_once(move |mut commands: Commands| commands.remove::<(u8, u8)>(entity)).unwrap();
    }
    assert_eq!((app.get::<u8>(entity), app.get::<(u8, u8)>(entity)), (Some(&1), None));
}
