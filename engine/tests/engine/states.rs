//! States and run conditions.

use std::time::Duration;

use hecaton::prelude::*;

use crate::harness::*;

#[derive(Clone, PartialEq)]
enum Screen {
    Menu,
    Match,
}

fn screens() -> App {
    let mut app = app_with_log::<&str>();
    app.add_state(Screen::Menu)
        .on_enter(Screen::Match, say("enter match"))
        .on_enter(Screen::Menu, say("enter menu"))
        .on_exit(Screen::Menu, say("exit menu"))
        .add_systems(Stage::Tick, say("play").run_if(in_state(Screen::Match)));
    app
}

#[test]
fn a_switch_runs_exit_and_then_enter_once() {
    let mut app = screens();
    frame(&mut app, 2);
    assert_eq!(take_log::<&str>(&mut app), ["enter menu"]);
    app.resource_mut::<State<Screen>>().set(Screen::Match);
    frame(&mut app, 2);
    assert_eq!(take_log::<&str>(&mut app), ["exit menu", "enter match", "play", "play"]);
    app.resource_mut::<State<Screen>>().set(Screen::Match);
    frame(&mut app, 1);
    assert_eq!(take_log::<&str>(&mut app), ["play"]);
}

#[test]
fn a_switch_in_a_tick_takes_effect_before_the_next_at_any_frame_rate() {
    for frames in [&[3][..], &[1, 0, 1, 1]] {
        let mut app = screens();
        app.add_systems(Stage::Tick, |mut screen: ResMut<State<Screen>>| screen.set(Screen::Match));
        frames.iter().for_each(|&ticks| frame(&mut app, ticks));
        let expected = ["enter menu", "exit menu", "enter match", "play", "play"];
        assert_eq!(take_log::<&str>(&mut app), expected);
    }
}

#[test]
fn enter_systems_see_the_commands_of_exit_systems() {
    let mut app = screens();
    let button = app.spawn((0_u8,));
    app.on_exit(Screen::Menu, move |mut commands: Commands| commands.despawn(button));
    app.on_enter(
        Screen::Match,
        (|buttons: Query<&u8>| assert!(buttons.is_empty()), say("checked")),
    );
    frame(&mut app, 0);
    app.resource_mut::<State<Screen>>().set(Screen::Match);
    frame(&mut app, 0);
    assert_eq!(take_log::<&str>(&mut app).last(), Some(&"checked"));
}

#[test]
fn a_system_runs_only_when_all_its_conditions_hold() {
    let mut app = app_with_log::<&str>();
    let system = |_: Res<u8>, mut log: ResMut<Log>| log.0.push("ran");
    app.add_systems(Stage::Frame, system.run_if(resource_exists::<u8>).run_if(on_event::<char>));
    frame(app.send('a'), 0);
    frame(app.insert_resource(0_u8), 0);
    assert!(take_log::<&str>(&mut app).is_empty());
    frame(app.send('b'), 0);
    frame(&mut app, 0);
    assert_eq!(take_log::<&str>(&mut app), ["ran"]);
}

#[test]
fn conditions_are_negated_and_combined_and_both_sides_keep_up() {
    let mut app = app_with_log::<&str>();
    let alarm = either(any_with::<u8>, on_event::<char>);
    app.add_systems(Stage::Frame, say("alarm").run_if(alarm.clone()))
        .add_systems(Stage::Frame, say("calm").run_if(not(alarm)));
    frame(&mut app, 0);
    frame(app.send('a'), 0);
    let intruder = app.spawn((0_u8,));
    frame(&mut app, 0);
    frame(app.send('b'), 0);
    app.edit().despawn(intruder).unwrap();
    frame(&mut app, 0);
    assert_eq!(take_log::<&str>(&mut app), ["calm", "alarm", "alarm", "alarm", "calm"]);
}

#[test]
fn every_second_is_every_thirtieth_tick_at_30_hz() {
    let mut app = app_with_log::<u64>();
    let note = |time: Res<Time>, mut log: ResMut<Log<u64>>| log.0.push(time.tick().0);
    app.insert_resource(Clock::new(30).unwrap())
        .add_systems(Stage::Tick, note.run_if(every(Duration::from_secs(1))));
    (0..20).for_each(|_| frame(&mut app, 5));
    assert_eq!(take_log::<u64>(&mut app), [30, 60, 90]);
}
