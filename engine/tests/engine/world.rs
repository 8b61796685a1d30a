//! What the change feed and the tombstones say of whatever leaves through `&mut World`.

use hecaton::hecs;
use hecaton::prelude::*;

use crate::harness::*;

#[derive(Clone, Debug, PartialEq)]
struct Gold(u32);
struct Hero;

/// An entity, its last gold, and whether it was despawned.
type End = (Entity, u32, bool);

fn app_with_hero() -> (App, Entity) {
    let log_ends = |gold: Changes<Gold>, mut log: ResMut<Log<End>>| {
        log.0.extend(gold.removed().iter().map(|gone| (gone.entity, gone.value.0, gone.despawned)));
    };
    let mut app = app_with_log::<End>();
    let hero = app.keep_tombstones::<Hero>().spawn((Hero, Gold(100)));
    frame(app.add_systems(Stage::PostTick, log_ends), 1);
    (app, hero)
}

/// Runs a tick in which the hero pays 10 through a query and 1 through the world, before `end`.
fn pay_and(app: &mut App, hero: Entity, end: fn(&mut World, Entity)) {
    let by_query = move |mut all: Query<&mut Gold>| all.get_mut(hero).unwrap().0 -= 10;
    let by_world = move |world: &mut World| {
        world.query_one_mut::<&mut Gold>(hero).unwrap().0 -= 1;
        end(world, hero);
    };
    frame(app.add_systems(Stage::Tick, (by_query, by_world)), 1);
}

fn tombstones(app: &mut App) -> Vec<(Entity, u32)> {
    let all = app.edit().take_tombstones::<Hero>();
    all.iter().map(|end| (end.entity, end.get::<Gold>().unwrap().0)).collect()
}

fn successor(entity: Entity) -> Entity {
    Entity::from_bits(entity.to_bits().get() + (1 << 32)).unwrap()
}

#[test]
fn every_despawn_through_the_world_keeps_the_changes_of_its_tick() {
    let ends: [fn(&mut World, Entity); 5] = [
        |world, hero| world.despawn(hero).unwrap(),
        |world, hero| drop(world.take(hero).unwrap()),
        |world, hero| _ = World::new().spawn(world.take(hero).unwrap()),
        |world, hero| world.spawn_at(successor(hero), ()),
        |world, _| world.clear(),
    ];
    for end in ends {
        let (mut app, hero) = app_with_hero();
        pay_and(&mut app, hero, end);
        assert_eq!(take_log::<End>(&mut app), [(hero, 89, true)]);
        assert_eq!(tombstones(&mut app), [(hero, 89)]);
    }
}

#[test]
fn every_removal_through_the_world_keeps_the_changes_of_its_tick() {
    let ends: [fn(&mut World, Entity); 5] = [
        |world, hero| _ = world.remove_one::<Gold>(hero).unwrap(),
        |world, hero| _ = world.remove::<(Hero, Gold)>(hero).unwrap(),
        |world, hero| _ = world.exchange_one::<Gold, u8>(hero, 0).unwrap(),
        |world, hero| _ = world.exchange::<(Gold,), _>(hero, (0_u8,)).unwrap(),
        |world, hero| {
            world.remove_one::<Gold>(hero).unwrap();
            assert!(world.remove::<(Hero, u8)>(hero).is_err());
        },
    ];
    for end in ends {
        let (mut app, hero) = app_with_hero();
        pay_and(&mut app, hero, end);
        assert_eq!(take_log::<End>(&mut app), [(hero, 89, false)]);
        assert_eq!(tombstones(&mut app), []);
    }
}

#[test]
fn an_entity_that_is_spawned_again_in_its_place_has_no_tombstone() {
    let (mut app, hero) = app_with_hero();
    pay_and(&mut app, hero, |world, hero| world.spawn_at(hero, (Hero, Gold(5))));
    assert_eq!((take_log::<End>(&mut app), tombstones(&mut app)), (vec![], vec![]));
}

#[test]
fn a_cleared_world_does_not_hand_out_its_old_entities_again() {
    let (mut app, hero) = app_with_hero();
    app.world().clear();
    assert_ne!(app.spawn((Gold(1),)), hero);
}

#[test]
fn the_entities_of_another_world_are_not_taken_for_the_old_ones() {
    let ((mut app, hero), (mut other, twin)) = (app_with_hero(), app_with_hero());
    assert_eq!(hero, twin);
    let log_added = |gold: Changes<Gold>, mut log: ResMut<Log<Entity>>| {
        log.0.extend(gold.added().map(|(entity, _)| entity));
    };
    app.insert_resource(Log::<Entity>(Vec::new())).add_systems(Stage::PostTick, log_added);
    frame(&mut app, 1);
    std::mem::swap(app.world(), other.world());
    frame(&mut app, 1);
    assert_eq!(take_log::<End>(&mut app), [(hero, 100, true)]);
    assert_eq!(take_log::<Entity>(&mut app), [hero, twin]);

    pay_and(&mut app, twin, |world, twin| world.despawn(twin).unwrap());
    assert_eq!(take_log::<End>(&mut app), [(twin, 89, true)]);
    assert_eq!(tombstones(&mut app), [(twin, 89)]);
}

#[test]
fn tombstones_stay_with_the_app_when_its_world_is_replaced() {
    let ((mut app, hero), (mut other, twin)) = (app_with_hero(), app_with_hero());
    app.edit().despawn(hero).unwrap();
    other.edit().get_mut::<Gold>(twin).unwrap().0 = 7;
    other.edit().despawn(twin).unwrap();
    std::mem::swap(app.world(), other.world());
    assert_eq!(
        (tombstones(&mut app), tombstones(&mut other)),
        (vec![(hero, 100)], vec![(twin, 7)])
    );
}

/// An app that logs whether each despawn was stale.
fn app_that_audits() -> (App, Entity) {
    let audit = |alive: Changes<Alive>, gold: Changes<Gold>, mut log: ResMut<Log<bool>>| {
        let stale = Vec::from_iter(alive.removed().iter().map(|gone| gone.stale));
        assert_eq!(Vec::from_iter(gold.removed().iter().map(|gone| gone.stale)), stale);
        log.0.extend(stale);
    };
    let (mut app, hero) = app_with_hero();
    frame(app.insert_resource(Log::<bool>(Vec::new())).add_systems(Stage::PostTick, audit), 1);
    (app, hero)
}

#[test]
fn a_despawn_is_stale_exactly_if_it_went_unseen() {
    let ends: [(fn(&mut World, Entity), bool); 8] = [
        (|world, hero| world.despawn(hero).unwrap(), false),
        (|world, hero| drop(world.take(hero)), false),
        (|world, _| world.clear(), false),
        (|world, hero| hecs::World::despawn(world, hero).unwrap(), true),
        (|world, _| hecs::World::clear(world), true),
        (|world, _| *world = hecs::World::from_iter([(Gold(1),)]).into(), true),
        (|world, _| **world = hecs::World::from_iter([(Gold(1),)]), true),
        (
            |world, hero| {
                hecs::World::despawn(world, hero).unwrap();
                let heir = world.spawn((Gold(1),));
                world.despawn(heir).unwrap();
            },
            true,
        ),
    ];
    for (end, stale) in ends {
        let (mut app, hero) = app_that_audits();
        pay_and(&mut app, hero, end);
        assert_eq!(take_log::<bool>(&mut app), [stale]);
    }
}

#[test]
fn a_system_can_take_the_world_of_hecs_itself() {
    let (mut app, hero) = app_that_audits();
    let bury = move |world: &mut hecs::World| {
        let mut commands = hecs::CommandBuffer::new();
        commands.despawn(hero);
        commands.run_on(world);
    };
    frame(app.add_systems(Stage::Tick, bury), 1);
    assert_eq!(take_log::<bool>(&mut app), [true]);
}

#[test]
fn a_despawn_through_edit_or_with_a_parent_is_not_stale() {
    let (mut app, hero) = app_that_audits();
    app.spawn((Gold(1), Parent(hero)));
    frame(&mut app, 1);
    app.world().spawn(());
    app.edit().despawn(hero).unwrap();
    frame(&mut app, 1);
    assert_eq!(take_log::<bool>(&mut app), [false, false]);
}
