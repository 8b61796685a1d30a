//! The order in which systems take effect.

use hecaton::Error;
use hecaton::prelude::*;

use crate::harness::*;

struct Physics;
struct Input;

fn steer() {}
fn aim() {}
fn fire() {}

#[test]
fn stages_run_in_order_and_tick_stages_once_for_each_step() {
    let mut app = app_with_log::<Stage>();
    use Stage::*;
    for stage in [Batch, Pose, Cull, Propagate, Frame, PostTick, Tick, PreTick, Receive, Startup] {
        app.add_systems(stage, move |mut log: ResMut<Log<Stage>>| log.0.push(stage));
    }
    frame(&mut app, 2);
    let tick = [PreTick, Tick, PostTick];
    let expected = [&[Startup, Receive][..], &tick, &tick, &[Frame, Propagate, Cull, Pose, Batch]];
    assert_eq!(take_log::<Stage>(&mut app), expected.concat());
}

#[test]
fn before_and_after_move_a_system_and_keep_the_rest_in_order() {
    let mut app = app_with_log::<&str>();
    app.add_systems(Stage::Tick, (say("a"), say("report").after(Physics), say("b")))
        .add_systems(Stage::Tick, (say("move"), say("collide")).in_set(Physics))
        .add_systems(Stage::Tick, say("keys").in_set(Input).before(Physics));
    frame(&mut app, 1);
    assert_eq!(take_log::<&str>(&mut app), ["a", "keys", "move", "collide", "report", "b"]);
}

#[test]
fn a_cycle_names_its_systems_and_the_fix() {
    let mut app = app_on(1);
    app.add_systems(Stage::Tick, (fire.after(aim), steer.before(aim), aim.before(steer)));
    let error = app.tick().unwrap_err();
    assert!(error.to_string().contains("remove one .before() or .after()"));
    let Error::Cycle { systems, .. } = error else { panic!("{error}") };
    assert_eq!(sorted(systems), ["aim", "steer"]);
}

#[test]
fn an_order_against_the_stages_is_an_error() {
    let mut app = app_on(1);
    app.add_systems(Stage::Tick, steer).add_systems(Stage::Frame, aim.before(steer));
    let error = app.tick().unwrap_err();
    assert!(matches!(error, Error::AgainstStages { first, .. } if first == "aim"));
}

#[test]
fn an_order_against_an_unknown_set_is_an_error_until_the_set_is_added() {
    let mut app = app_on(1);
    let error = app.add_systems(Stage::Tick, steer.after(Input)).tick().unwrap_err();
    assert!(matches!(error, Error::UnknownSet { set, .. } if set == "Input"));
    app.add_systems(Stage::Receive, aim.in_set(Input)).tick().unwrap();
}

#[test]
fn two_sets_are_ordered_from_outside_even_after_the_first_frame() {
    let mut app = app_with_log::<&str>();
    app.add_systems(Stage::Tick, (say("move").in_set(Physics), say("keys").in_set(Input)));
    frame(&mut app, 1);
    assert_eq!(take_log::<&str>(&mut app), ["move", "keys"]);
    frame(app.order_sets(Input, Physics), 1);
    assert_eq!(take_log::<&str>(&mut app), ["keys", "move"]);
    frame(app.add_systems(Stage::Tick, say("mouse").in_set(Input)), 1);
    assert_eq!(take_log::<&str>(&mut app), ["keys", "mouse", "move"]);
    assert!(matches!(app.order_sets(Physics, Input).tick(), Err(Error::Cycle { .. })));
    let error = app.order_sets(Physics, aim).tick().unwrap_err();
    assert!(matches!(error, Error::UnknownSet { set, .. } if set == "aim"));
}
