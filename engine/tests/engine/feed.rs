//! The change feed, against readers that rebuild the world from it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use hecaton::prelude::*;

use crate::harness::*;

/// It owns memory, so that the sanitizers see a copy that is lost or dropped twice.
#[derive(Clone, Debug, PartialEq)]
struct Health(Box<u64>);

fn health(value: u64) -> Health {
    Health(Box::new(value))
}

/// Keeps a copy from the feed alone, and checks it against the world. Values are never repeated, so
/// it also checks that nothing is reported which did not happen.
fn mirror(
    changes: Changes<Health>,
    alive: Changes<Alive>,
    world: Query<(Entity, Option<&Health>)>,
    mut copy: Local<BTreeMap<Entity, Health>>,
    mut population: Local<usize>,
) {
    for gone in changes.removed() {
        assert!(copy.remove(&gone.entity).is_some(), "the end of what never began");
        assert!(!gone.despawned || !world.contains(gone.entity));
    }
    let added: Vec<_> = changes.added().map(|(entity, _)| entity).collect();
    assert!(changes.changed().map(|(entity, _)| entity.id()).is_sorted());
    for (entity, value) in changes.changed() {
        let before = copy.insert(entity, value.clone());
        assert_eq!(before.is_none(), added.contains(&entity));
        assert_ne!(before.as_ref(), Some(value), "a change that did not happen");
        assert!(changes.is_changed(entity));
    }
    let truth = world.iter().filter_map(|(entity, value)| Some((entity, value?.clone())));
    assert_eq!(*copy, truth.collect());
    *population = *population + alive.added().count() - alive.removed().len();
    assert_eq!(*population, world.len());
}

fn everyone(world: &mut World) -> Vec<Entity> {
    world.iter().map(|found| found.entity()).collect()
}

fn add_writers(app: &mut App, random: &mut Rng) {
    let mut dice = random.fork();
    let by_loop = move |mut all: Query<&mut Health, With<u8>>| {
        let salt = dice.u64(..);
        if dice.bool() {
            all.par_for_each(|value| {
                *value.0 ^= if (*value.0 ^ salt).is_multiple_of(5) { salt } else { 0 }
            });
        }
    };
    let mut dice = random.fork();
    let by_lookup = move |all: Query<Entity>, mut values: Query<&mut Health>| {
        for entity in &all {
            if let Some(value) = (dice.u8(..8) == 0).then(|| values.get_mut(entity)).flatten() {
                *value = if dice.bool() { health(dice.u64(..)) } else { value.clone() };
            }
        }
    };
    let mut dice = random.fork();
    let by_command = move |all: Query<Entity>, mut commands: Commands| {
        (0..dice.u8(..30)).for_each(|_| _ = commands.spawn((health(dice.u64(..)),)));
        for entity in &all {
            match dice.u8(..40) {
                0 => commands.despawn(entity),
                1 => commands.remove::<Health>(entity),
                2 => commands.insert(entity, (health(dice.u64(..)),)),
                3 => commands.insert(entity, (0_u8,)),
                4 => {
                    let value = health(dice.u64(..));
                    commands.queue(move |edit, _| _ = edit.get_mut(entity).map(|old| *old = value));
                }
                5 => {
                    let value = health(dice.u64(..));
                    commands.queue(move |edit, _| {
                        _ = edit.writer().get_mut(entity).map(|old| *old = value);
                    });
                }
                _ => {}
            }
        }
    };
    let (mut dice, rarely) = (random.fork(), |time: Res<Time>| time.tick().0.is_multiple_of(4));
    let by_world = move |world: &mut World| {
        for entity in everyone(world) {
            match dice.u8(..30) {
                0 => drop(world.despawn(entity)),
                1 => drop(world.spawn((health(dice.u64(..)), 0_u8))),
                2 => drop(world.remove_one::<Health>(entity)),
                3 => drop(world.get::<&mut Health>(entity).map(|mut old| *old.0 = dice.u64(..))),
                _ => {}
            }
        }
    };
    let stages = [Stage::Receive, Stage::PreTick, Stage::Tick, Stage::PostTick, Stage::Frame];
    let mut systems = vec![
        by_loop.into_systems(),
        by_lookup.into_systems(),
        by_world.run_if(rarely).into_systems(),
    ];
    systems.extend([by_command.into_systems(), mirror.run_if(rarely).into_systems()]);
    systems.extend([(); 3].map(|()| mirror.into_systems()));
    random.shuffle(&mut systems);
    for system in systems {
        app.add_systems(random.choice(stages).unwrap(), system);
    }
}

#[test]
fn every_reader_can_rebuild_the_world_under_random_edits() {
    for seed in 0..16 {
        let (mut random, mut app) = (Rng::with_seed(seed), app_on(1 + seed as usize % 3));
        add_writers(&mut app, &mut random);
        for number in 0..40 {
            app.spawn((health(random.u64(..)), 0_u8));
            frame(&mut app, random.u32(..3));
            if number == 20 {
                app.add_systems(Stage::Tick, mirror).run_once(mirror).unwrap();
            }
        }
    }
}

fn log_removals(changes: Changes<Health>, mut log: ResMut<Log<(u64, bool)>>) {
    log.0.extend(changes.removed().iter().map(|gone| (*gone.value.0, gone.despawned)));
}

#[test]
fn a_removal_reports_the_very_last_value_and_whether_the_entity_went_with_it() {
    let mut app = app_with_log::<(u64, bool)>();
    let [slain, cured, both] = [1, 2, 3].map(|value| app.spawn((health(value),)));
    frame(app.add_systems(Stage::Frame, log_removals), 0);
    let strike = move |mut all: Query<&mut Health>, mut commands: Commands| {
        all.iter_mut().for_each(|value| *value.0 *= 10);
        commands.despawn(slain);
        commands.remove::<Health>(cured);
        commands.remove::<Health>(both);
        commands.despawn(both);
        commands.queue(|edit, _| {
            let passer_by = edit.spawn((health(4),));
            edit.despawn(passer_by).unwrap();
        });
    };
    frame(app.add_systems(Stage::Tick, strike), 1);
    assert_eq!(take_log::<(u64, bool)>(&mut app), [(10, true), (20, false), (30, false)]);
}

#[test]
fn children_that_die_with_their_parent_are_reported_with_it() {
    let mut app = app_with_log::<usize>();
    let parent = app.spawn(());
    app.spawn((Parent(parent),));
    let count =
        |alive: Changes<Alive>, mut log: ResMut<Log<usize>>| log.0.push(alive.removed().len());
    frame(app.add_systems(Stage::PostTick, count), 1);
    frame(app.add_systems(Stage::Tick, move |mut commands: Commands| commands.despawn(parent)), 2);
    assert_eq!(take_log::<usize>(&mut app), [0, 2, 0]);
}

#[test]
fn a_clone_that_panics_loses_no_change() {
    static BROKEN: AtomicBool = AtomicBool::new(false);
    #[derive(PartialEq)]
    struct Fragile(String);
    impl Clone for Fragile {
        fn clone(&self) -> Self {
            assert!(!BROKEN.load(Relaxed), "the clone failed");
            Self(self.0.clone())
        }
    }

    let mut app = app_with_log::<usize>();
    let count =
        |all: Changes<Fragile>, mut log: ResMut<Log<usize>>| log.0.push(all.added().count());
    let borrow = |mut all: Query<&mut Fragile>| all.iter_mut().for_each(drop);
    frame(app.add_systems(Stage::Tick, (borrow, count)), 1);
    (0..3).for_each(|n| _ = app.spawn((Fragile(n.to_string()),)));
    BROKEN.store(true, Relaxed);
    assert!(catch_unwind(AssertUnwindSafe(|| app.tick())).is_err());
    BROKEN.store(false, Relaxed);
    frame(&mut app, 1);
    assert_eq!(take_log::<usize>(&mut app), [0, 3]);
}

/// The reader in `Frame` causes scans between ticks at one tick a frame, and not at three.
#[test]
fn a_change_that_is_undone_between_two_ticks_is_reported_alike_at_any_frame_rate() {
    let set = |to: u8| move |mut all: Query<&mut u8>| *all.single_mut().unwrap() = to;
    let count = |all: Changes<u8>, mut log: ResMut<Log<usize>>| log.0.push(all.changed().count());
    let [slow, fast] = [&[3][..], &[1, 1, 1]].map(|frames| {
        let mut app = app_with_log::<usize>();
        app.add_systems(Stage::Tick, (set(0), count, set(1)))
            .add_systems(Stage::Frame, |_: Changes<u8>| {})
            .spawn((0_u8,));
        frames.iter().for_each(|&ticks| frame(&mut app, ticks));
        take_log::<usize>(&mut app)
    });
    assert_eq!(slow, fast);
}

/// The values that a reader was told of: changed ones, and then removed ones.
fn log_changes(changes: &Changes<u32>, log: &mut Log<u32>) {
    log.0.extend(changes.changed().map(|(_, &value)| value));
    log.0.extend(changes.removed().iter().map(|gone| gone.value));
}

/// `interrupt` keeps the reader from finishing one tick, in which 1 is removed and 2 becomes 20.
fn changes_outlast(mut app: App, interrupt: fn(&mut App)) {
    let [gone, changed, _] = [1_u32, 2, 3].map(|value| app.spawn((value,)));
    frame(app.insert_resource(false), 1);
    assert_eq!(take_log::<u32>(&mut app), [1, 2, 3]);
    app.edit().despawn(gone).unwrap();
    *app.edit().get_mut(changed).unwrap() = 20_u32;
    interrupt(&mut app);
    app.spawn((4_u32,));
    frame(app.insert_resource(false), 2);
    assert_eq!(sorted(take_log::<u32>(&mut app)), [1, 4, 20]);
}

#[test]
fn a_reader_that_panics_is_shown_its_changes_again() {
    let mut app = app_with_log::<u32>();
    app.add_systems(
        Stage::Tick,
        |changes: Changes<u32>, fails: Res<bool>, mut log: ResMut<Log<u32>>| {
            assert!(!*fails, "the reader failed");
            log_changes(&changes, &mut log);
        },
    );
    changes_outlast(app, |app| {
        let tick = std::panic::AssertUnwindSafe(|| app.insert_resource(true).tick());
        assert!(std::panic::catch_unwind(tick).is_err());
    });
}

#[test]
fn a_reader_that_lacks_a_resource_keeps_its_changes() {
    let mut app = app_with_log::<u32>();
    app.add_systems(
        Stage::Tick,
        |changes: Changes<u32>, _: Res<bool>, mut log: ResMut<Log<u32>>| {
            log_changes(&changes, &mut log);
        },
    );
    changes_outlast(app, |app| {
        app.resources().remove::<bool>();
        assert!(app.tick().is_err() && app.tick().is_err());
    });
}
