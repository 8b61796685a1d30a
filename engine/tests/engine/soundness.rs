//! Safe code at its worst: panics in awkward places, and parts of one app put into another.
#![forbid(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind, panic_any};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hecaton::hecs::EntityBuilderClone;
use hecaton::prelude::*;
use parking_lot::Mutex;

use crate::harness::*;

#[derive(Clone, Debug, PartialEq)]
struct Name(String);

fn name(text: &str) -> Name {
    Name(text.into())
}

/// Panics when it is dropped, if it is armed.
struct Bomb(bool);

impl Drop for Bomb {
    fn drop(&mut self) {
        assert!(!self.0, "the drop failed");
    }
}

#[track_caller]
fn panics<T>(work: impl FnOnce() -> T) {
    assert!(catch_unwind(AssertUnwindSafe(work)).is_err(), "nothing panicked");
}

/// An app that logs each name that is added or changed, and has had its first tick.
fn app_with_names() -> App {
    let log_names = |names: Changes<Name>, mut log: ResMut<Log<Name>>| {
        log.0.extend(names.changed().map(|(_, name)| name.clone()));
    };
    let borrow = |mut all: Query<&mut Name>| all.iter_mut().for_each(drop);
    let mut app = app_with_log::<Name>();
    frame(app.add_systems(Stage::Tick, (borrow, log_names)), 1);
    app
}

fn x_of(app: &App, entity: Entity) -> f32 {
    app.get::<GlobalTransform>(entity).unwrap().translation().x
}

#[test]
fn a_drop_that_panics_in_a_despawn_leaves_the_other_entities_whole() {
    let despawns: [fn(&mut App, Entity); 4] = [
        |app, entity| _ = app.edit().despawn(entity),
        |app, entity| _ = app.world().despawn(entity),
        |app, entity| drop(app.world().take(entity)),
        |app, entity| app.world().spawn_at(entity, ()),
    ];
    for despawn in despawns {
        let mut app = app_on(1);
        let (doomed, last) = (app.spawn((Bomb(true), 1_u32)), app.spawn((Bomb(false), 2_u32)));
        panics(|| despawn(&mut app, doomed));
        let next = app.spawn((Bomb(false), 3_u32));
        let found = [doomed, last, next].map(|entity| app.get::<u32>(entity).copied());
        assert_eq!(found, [None, Some(2), Some(3)]);
    }
}

#[test]
fn a_drop_that_panics_in_a_clear_leaves_no_entity_without_its_row() {
    let mut app = app_on(1);
    let all = [false, true, false].map(|armed| app.spawn((Bomb(armed), 1_u32)));
    panics(|| app.world().clear());
    let found = all.iter().filter(|&&entity| app.get::<u32>(entity).is_some()).count();
    assert_eq!(app.run_once(|all: Query<&u32>| all.len()).unwrap(), found);
}

#[test]
fn a_drop_that_panics_in_an_insert_hides_nothing_from_the_feed() {
    let mut app = app_with_names();
    let entity = app.spawn((Bomb(true),));
    frame(&mut app, 1);
    panics(|| app.edit().insert(entity, (Bomb(false), name("wolf"))));
    frame(&mut app, 1);
    assert_eq!(take_log::<Name>(&mut app), [name("wolf")]);
}

#[test]
fn a_drop_that_panics_among_orphans_spares_none_of_them() {
    let mut app = app_on(1);
    let root = app.spawn(());
    let child = app.spawn((Parent(root), Bomb(true)));
    app.spawn((Parent(child),));
    app.spawn((Parent(root),));
    frame(&mut app, 1);
    app.edit().despawn(root).unwrap();
    panics(|| app.tick());
    frame(&mut app, 1);
    assert!(app.world().is_empty());
}

#[test]
fn a_clone_that_panics_in_a_bundle_leaves_no_row_half_filled() {
    struct Fragile;
    impl Clone for Fragile {
        fn clone(&self) -> Self {
            panic!("the clone failed")
        }
    }

    let mut builder = EntityBuilderClone::new();
    builder.add(Fragile).add(7_u64);
    let (prefab, mut app) = (builder.build(), app_on(1));
    let entity = app.spawn((0_u8,));
    panics(|| app.spawn(&prefab));
    panics(|| app.edit().insert(entity, &prefab));
    panics(|| app.world().exchange::<(u8,), _>(entity, &prefab));
    panics(|| app.world().spawn_at(entity, &prefab));
    assert_eq!(app.run_once(|all: Query<&Fragile>| all.len()).unwrap(), 0);
    assert_eq!((app.world().len(), app.get(entity)), (1, Some(&0_u8)));
}

#[test]
fn a_bundle_that_is_cloned_arrives_whole() {
    let mut builder = EntityBuilderClone::new();
    builder.add(name("wolf")).add(7_u64);
    let (prefab, mut app) = (builder.build(), app_on(1));
    let (spawned, filled) = (app.spawn(&prefab), app.spawn(()));
    app.edit().insert(filled, &prefab).unwrap();
    for entity in [spawned, filled] {
        assert_eq!((app.get(entity), app.get(entity)), (Some(&name("wolf")), Some(&7_u64)));
    }
}

#[test]
fn a_bundle_with_one_type_twice_changes_nothing() {
    let mut app = app_on(1);
    let entity = app.spawn((1_u32, 0_u8));
    panics(|| app.world().insert(entity, (2_u32, 3_u32)));
    panics(|| app.world().remove::<(u32, u32)>(entity));
    panics(|| app.world().exchange::<(u32, u32), _>(entity, ()));
    panics(|| app.world().exchange::<(u8,), _>(entity, (2_u32, 3_u32)));
    panics(|| app.spawn((2_u32, 3_u32)));
    assert_eq!((app.world().len(), app.get(entity)), (1, Some(&1_u32)));
}

#[test]
fn a_comparison_that_panics_loses_no_change() {
    static BROKEN: AtomicBool = AtomicBool::new(false);
    #[derive(Clone)]
    struct Touchy(u32);
    impl PartialEq for Touchy {
        fn eq(&self, other: &Self) -> bool {
            assert!(other.0 != 12 || !BROKEN.swap(false, Relaxed), "the comparison failed");
            self.0 == other.0
        }
    }

    let mut app = app_on(1);
    let log = |all: Changes<Touchy>, mut log: ResMut<Log<u32>>| {
        log.0.extend(all.changed().map(|(_, value)| value.0));
    };
    (0..3).for_each(|n| _ = app.spawn((Touchy(n),)));
    frame(app.insert_resource(Log::<u32>(Vec::new())).add_systems(Stage::Tick, log), 1);
    app.run_once(|mut all: Query<&mut Touchy>| all.iter_mut().for_each(|it| it.0 += 10)).unwrap();
    BROKEN.store(true, Relaxed);
    panics(|| app.tick());
    frame(&mut app, 1);
    assert_eq!(take_log::<u32>(&mut app), [0, 1, 2, 10, 11, 12]);
}

#[test]
fn a_parameter_that_panics_as_it_is_made_leaves_the_feed_working() {
    struct Unmakeable;
    impl Default for Unmakeable {
        fn default() -> Self {
            panic!("there is no default")
        }
    }

    let mut app = app_on(1);
    panics(|| app.run_once(|_: Changes<Name>, _: Local<Unmakeable>| {}));
    app.spawn((name("wolf"),));
    assert_eq!(app.run_once(|names: Changes<Name>| names.added().count()).unwrap(), 1);
}

/// Each frame's systems run once and in order, although `fail` ends the first few frames early.
fn frames_stay_in_order_after(fail: fn() -> Result) {
    let mut app = app_with_log::<&str>();
    let failing = move |_: ResMut<Log>, armed: Res<bool>| if *armed { fail() } else { Ok(()) };
    app.insert_resource(true).add_systems(Stage::Tick, (say("a"), failing, failing, say("b")));
    (0..3).for_each(|_| panics(|| app.tick()));
    take_log::<&str>(app.insert_resource(false));
    for _ in 0..3 {
        frame(&mut app, 1);
        assert_eq!(take_log::<&str>(&mut app), ["a", "b"]);
    }
}

#[test]
fn a_panic_whose_payload_panics_leaves_no_job_behind() {
    frames_stay_in_order_after(|| panic_any(Bomb(true)));
}

#[test]
fn an_error_that_panics_leaves_no_job_behind() {
    static ARMED: AtomicBool = AtomicBool::new(false);
    #[derive(Debug, thiserror::Error)]
    #[error("spiteful")]
    struct Spiteful(bool);
    impl Drop for Spiteful {
        fn drop(&mut self) {
            assert!(!self.0, "the drop failed");
        }
    }
    // A frame keeps its first error and drops its second.
    frames_stay_in_order_after(|| Err(Spiteful(ARMED.fetch_not(Relaxed)).into()));
}

/// Chains of `length` entities, each 1 m from its parent, that move in every tick for long enough to
/// be cached. Returns the ends of the chains.
fn app_with_chains(length: usize) -> (App, Vec<Entity>) {
    let mut app = app_on(2);
    let step = Transform::from_xyz(1.0, 0.0, 0.0);
    let chain = |_| {
        let root = app.spawn((step,));
        (1..length).fold(root, |parent, _| app.spawn((step, Parent(parent))))
    };
    let ends = (0..600 / length).map(chain).collect();
    app.add_systems(Stage::Tick, |mut roots: Query<&mut Transform, Without<Parent>>| {
        roots.iter_mut().for_each(|root| root.translation.y += 1.0);
    });
    (0..30).for_each(|_| frame(&mut app, 1));
    (app, ends)
}

#[test]
fn a_hierarchy_from_another_app_is_made_again() {
    let ((mut app, ends), (mut other, _)) = (app_with_chains(3), app_with_chains(5));
    std::mem::swap(app.resource_mut::<Hierarchy>(), other.resource_mut());
    frame(&mut app, 1);
    assert!(ends.iter().all(|&end| x_of(&app, end) == 3.0));
    assert!(ends.iter().all(|&end| app.resource::<Hierarchy>().ancestors(end).count() == 2));
}

#[test]
fn a_hierarchy_that_is_replaced_within_a_frame_is_right_in_the_next() {
    let ((mut app, ends), (mut other, _)) = (app_with_chains(3), app_with_chains(5));
    let mut foreign = other.resources().remove::<Hierarchy>();
    app.add_systems(Stage::Frame, move |mut own: ResMut<Hierarchy>| {
        foreign.take().into_iter().for_each(|foreign| *own = foreign);
    });
    frame(&mut app, 1);
    frame(&mut app, 0);
    assert!(ends.iter().all(|&end| x_of(&app, end) == 3.0));
}

#[test]
fn a_hierarchy_that_is_removed_is_an_error_until_there_is_another() {
    let (mut app, ends) = app_with_chains(3);
    app.resources().remove::<Hierarchy>();
    assert!(app.tick().unwrap_err().to_string().contains("needs the resource Hierarchy"));
    frame(app.insert_resource(Hierarchy::default()), 1);
    assert!(ends.iter().all(|&end| app.resource::<Hierarchy>().ancestors(end).count() == 2));
}

#[test]
fn a_world_from_another_app_is_placed_without_the_old_addresses() {
    let ((mut app, _), (mut other, ends)) = (app_with_chains(3), app_with_chains(5));
    std::mem::swap(app.world(), other.world());
    drop(other);
    frame(&mut app, 1);
    assert!(ends.iter().all(|&end| x_of(&app, end) == 5.0));
}

#[test]
fn a_world_from_another_app_is_compared_with_no_unfilled_slot() {
    let [mut app, mut other] = [20, 40].map(|named| {
        let mut app = app_with_names();
        let all = Vec::from_iter((0..64).map(|_| app.spawn(())));
        app.edit().insert(all[named], (Name(named.to_string()),)).unwrap();
        frame(&mut app, 1);
        app
    });
    std::mem::swap(app.world(), other.world());
    frame(&mut app, 1);
    assert_eq!(take_log::<Name>(&mut app), [name("20"), name("40")]);
}

#[test]
fn an_entity_from_a_larger_world_is_not_found() {
    let (mut app, mut other) = (app_with_names(), app_on(1));
    app.spawn((name("wolf"),));
    let far = (0..1000).map(|_| other.spawn(())).last().unwrap();
    for stranger in [far, Entity::DANGLING] {
        let mut edit = app.edit();
        assert!(edit.insert(stranger, (name("bear"),)).is_err() && edit.despawn(stranger).is_err());
        assert!(edit.remove::<Name>(stranger).is_none());
        assert!(edit.writer::<Name>().get_mut(stranger).is_none());
        let look = move |mut all: Query<&mut Name>, names: Changes<Name>| {
            all.get_mut(stranger).is_some() || names.get(stranger).is_some()
        };
        assert!(!app.run_once(look).unwrap());
    }
}

#[test]
fn components_with_no_size_or_a_large_alignment_are_tracked_in_place() {
    #[derive(Clone, PartialEq)]
    #[repr(align(256))]
    struct Aligned<T>(T);
    fn aligned<T: hecaton::Tracked>(
        changes: Changes<Aligned<T>>,
        mut all: Query<&mut Aligned<T>>,
    ) -> usize {
        let is_aligned = |value: &Aligned<T>| std::hint::black_box(&raw const *value).is_aligned();
        all.par_for_each(|value| assert!(is_aligned(value)));
        changes.added().filter(|(_, value)| is_aligned(value)).count()
    }

    let mut app = app_on(2);
    for count in 1..70_u8 {
        let passer_by = app.spawn((Aligned(()), Aligned(0_u8)));
        app.spawn((Aligned(()), Aligned(count)));
        app.edit().despawn(passer_by).unwrap();
        assert_eq!(app.run_once(aligned::<()>).unwrap(), usize::from(count));
        assert_eq!(app.run_once(aligned::<u8>).unwrap(), usize::from(count));
    }
}

#[test]
fn the_ranges_of_the_longest_loop_do_not_overlap() {
    let ranges = Mutex::new(Vec::new());
    Threads::new(2).unwrap().jobs().run(|| {
        Parallel::default().for_each_range(usize::MAX, |range| {
            let mut ranges = ranges.lock();
            assert!(ranges.len() < 10_000, "the loop has begun again");
            ranges.push((range.start, range.end));
        });
    });
    let follow = |end, (start, next)| (start == end).then_some(next);
    assert_eq!(sorted(ranges.into_inner()).into_iter().try_fold(0, follow), Some(usize::MAX));
}
