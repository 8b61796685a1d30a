//! Systems and their parameters, and the mistakes that are reported before the first frame.

use hecaton::Error;
use hecaton::hecs::{Or, Satisfies};
use hecaton::prelude::*;

use crate::harness::*;

struct Player;
struct Boss;
struct Score(u32);

#[test]
fn filters_and_optional_parts_pick_the_right_entities() {
    let mut app = app_on(1);
    app.spawn((1_u32,));
    app.spawn((2_u32, Player, 20_u8));
    app.spawn((3_u32, Boss));
    app.spawn((4_u32, Player, Boss));
    app.spawn((50_u8,));
    fn matching<F: hecaton::QueryFilter>(all: Query<&u32, F>) -> Vec<u32> {
        sorted(all.iter().copied())
    }
    assert_eq!(app.run_once(matching::<With<Player>>).unwrap(), [2, 4]);
    assert_eq!(app.run_once(matching::<(With<Player>, Without<Boss>)>).unwrap(), [2]);
    assert_eq!(app.run_once(matching::<Either<With<Player>, With<Boss>>>).unwrap(), [2, 3, 4]);
    let parts = |all: Query<(&u32, Option<&u8>, Satisfies<&Boss>)>, any: Query<Or<&u32, &u8>>| {
        (sorted(all.iter().map(|(n, byte, boss)| (*n, byte.copied(), boss))), any.len())
    };
    let rows = vec![(1, None, false), (2, Some(20), false), (3, None, true), (4, None, true)];
    assert_eq!(app.run_once(parts).unwrap(), (rows, 5));
}

#[test]
fn lookup_finds_only_live_matching_entities() {
    let mut app = app_on(1);
    let dead = app.spawn((0_u32, Player));
    app.edit().despawn(dead).unwrap();
    let [a, b] = [1_u32, 2].map(|n| app.spawn((n, Player)));
    let other = app.spawn((3_u32,));
    app.run_once(move |mut players: Query<&mut u32, With<Player>>, mut commands: Commands| {
        for absent in [dead, other, Entity::DANGLING, commands.spawn((4_u32, Player))] {
            assert!(!players.contains(absent) && players.get_mut(absent).is_none());
        }
        assert!(players.get_disjoint_mut([a, a]).is_none() && players.single_mut().is_none());
        let [a, b] = players.get_disjoint_mut([a, b]).unwrap();
        std::mem::swap(a, b);
    })
    .unwrap();
    assert_eq!((app.get(a), app.get(b)), (Some(&2_u32), Some(&1_u32)));
}

#[test]
fn a_query_follows_a_world_that_is_replaced() {
    let mut app = app_with_log::<u32>();
    app.add_systems(Stage::Tick, |all: Query<&u32>, mut log: ResMut<Log<u32>>| log.0.extend(&all));
    app.spawn((1_u32,));
    frame(&mut app, 1);
    *app.world() = World::new();
    app.world().spawn(("other columns", 0_u8));
    app.world().spawn((2_u32, 0_u64));
    frame(&mut app, 1);
    app.world().clear();
    frame(&mut app, 1);
    assert_eq!(take_log::<u32>(&mut app), [1, 2]);
}

#[test]
fn each_system_has_its_own_local_state() {
    fn count(mut runs: Local<u32>, mut log: ResMut<Log<u32>>) {
        *runs += 1;
        log.0.push(*runs);
    }
    let mut app = app_with_log::<u32>();
    frame(app.add_systems(Stage::Tick, count).add_systems(Stage::Frame, count), 3);
    assert_eq!(take_log::<u32>(&mut app), [1, 2, 3, 1]);
}

#[test]
fn a_startup_system_runs_once_even_if_it_is_added_late() {
    let mut app = app_with_log::<&str>();
    frame(app.add_systems(Stage::Frame, say("frame")).add_systems(Stage::Startup, say("first")), 0);
    frame(app.add_systems(Stage::Startup, say("late")), 0);
    frame(&mut app, 0);
    assert_eq!(take_log::<&str>(&mut app), ["first", "frame", "late", "frame", "frame"]);
}

#[test]
fn a_plugin_function_is_applied_once() {
    fn greeter(app: &mut App) {
        app.add_systems(Stage::Frame, say("hello"));
    }
    let mut app = app_with_log::<&str>();
    frame(app.add_plugin(greeter).add_plugin(greeter), 0);
    assert_eq!(take_log::<&str>(&mut app), ["hello"]);
}

#[test]
fn the_earliest_failure_is_returned_and_the_rest_of_the_frame_runs() {
    fn load_map() -> Result {
        std::thread::sleep(std::time::Duration::from_millis(2));
        Err("no such map".into())
    }
    let mut app = app_with_log::<&str>();
    app.add_systems(Stage::Tick, (load_map, || Err::<(), _>("later"), say("ran")));
    assert_eq!(app.tick().unwrap_err().to_string(), "system \"load_map\" failed: no such map");
    assert_eq!(take_log::<&str>(&mut app), ["ran"]);
}

#[track_caller]
fn mistake<M>(systems: impl IntoSystems<M>) -> Error {
    let mut app = app_with_log::<&str>();
    app.add_systems(Stage::Receive, say("ran")).add_systems(Stage::Tick, systems);
    let error = app.tick().unwrap_err();
    assert_eq!(app.tick().unwrap_err().to_string(), error.to_string());
    assert!(take_log::<&str>(&mut app).is_empty(), "a frame ran");
    error
}

#[test]
fn a_system_that_conflicts_with_itself_is_named_with_the_fix() {
    fn chase(_: Query<&mut Transform>, _: Query<&Transform, With<Player>>) {}
    let message = mistake(chase).to_string();
    assert!(message.starts_with("system \"chase\" conflicts with itself on Transform"));
    assert!(message.contains("Without<T>"));
    for error in [
        mistake(|_: Query<(&mut u32, &u32)>| {}),
        mistake(|_: Query<Option<&mut u32>, Without<u8>>, _: Query<(&u32, Option<&u8>)>| {}),
        mistake(|_: Res<Log>, _: ResMut<Log>| {}),
        mistake(|_: &mut World, _: Query<&u32>| {}),
        mistake(|_: Edit, _: Commands| {}),
        mistake(|_: &mut Resources, _: Res<Log>| {}),
        mistake(|_: EventReader<u8>, _: EventWriter<u8>| {}),
    ] {
        assert!(matches!(error, Error::SelfConflict { .. }), "{error}");
    }
    let apart = |_: Query<&mut u32, Without<Player>>, _: Query<(&mut u32, &Player)>| {};
    app_on(1).add_systems(Stage::Tick, apart).tick().unwrap();
}

#[test]
fn a_missing_resource_is_named_with_the_fix() {
    fn reward(mut score: ResMut<Score>) {
        score.0 += 1;
    }
    let message = mistake(reward).to_string();
    assert!(message.starts_with("system \"reward\" needs the resource Score: add it with"));

    let mut app = app_on(1);
    let provide = |mut commands: Commands| commands.insert_resource(Score(0));
    frame(app.add_systems(Stage::Tick, reward).add_systems(Stage::Startup, provide), 1);
    assert_eq!(app.resources().remove::<Score>().unwrap().0, 1);
    assert!(matches!(app.tick(), Err(Error::MissingResource { .. })));
}

#[test]
fn a_required_component_comes_with_its_trigger_and_replaces_nothing() {
    let mut app = app_on(1);
    app.require::<u16, u32>().require::<Player, u16>();
    let (bare, equipped) = (app.spawn((Player,)), app.spawn((Player, 7_u32)));
    frame(&mut app, 0);
    assert_eq!((app.get(bare), app.get(equipped)), (Some(&0_u32), Some(&7_u32)));
}

#[test]
fn too_many_systems_are_refused() {
    let mut app = app_on(1);
    for _ in 0..4096 {
        app.add_systems(Stage::Tick, || {});
    }
    assert!(app.tick().unwrap_err().to_string().contains("at most 4096 systems"));
}
