//! Running a set of systems again, for rollback.

use std::time::Duration;

use hecaton::prelude::*;

use crate::harness::*;

struct Predicted;
struct Movement;
struct Wind(f32);
struct Footstep;

fn walk(
    time: Res<Time>,
    wind: Query<&Wind, Everyone>,
    mut walkers: Query<&mut f32>,
    mut steps: EventWriter<Footstep>,
) {
    for x in &mut walkers {
        *x = *x * 1.1 + wind.single().unwrap().0 * time.elapsed().as_secs_f32() + time.delta_secs();
        steps.send(Footstep);
    }
}

fn double(mut walkers: Query<&mut f32>) {
    walkers.iter_mut().for_each(|x| *x *= 2.0);
}

#[test]
fn a_rollback_repeats_the_ticks_exactly_on_marked_entities_and_sends_nothing() {
    let mut app = app_with_log::<usize>();
    let listen = |mut steps: EventReader<Footstep>, mut log: ResMut<Log<usize>>| {
        log.0.push(steps.read().len());
    };
    let movement = (walk, double.run_if(every(Duration::from_millis(50)))).in_set(Movement);
    app.add_systems(Stage::Tick, movement).add_systems(Stage::Frame, listen).spawn((Wind(0.3),));
    let (own, other) = (app.spawn((1.0_f32, Predicted)), app.spawn((1.0_f32,)));
    frame(&mut app, 3);
    let confirmed = *app.get::<f32>(own).unwrap();
    frame(&mut app, 4);
    let predicted = *app.get::<f32>(own).unwrap();
    let roll_back = move |mut replay: Replay| {
        *replay.parts().0.get_mut(own).unwrap() = confirmed;
        (4..=7).try_for_each(|tick| replay.run::<Predicted>(Movement, Tick(tick)))
    };
    app.add_systems(Stage::Receive, roll_back.run_if(on_event::<()>));
    frame(app.send(()), 0);
    assert_eq!([app.get(own), app.get(other)], [Some(&predicted); 2]);
    frame(&mut app, 1);
    assert_eq!(app.get::<f32>(own), app.get::<f32>(other));
    assert_eq!(take_log::<usize>(&mut app), [6, 8, 0, 2]);
}

#[test]
fn events_and_changes_stay_for_the_next_ordinary_run() {
    let mut app = app_with_log::<(bool, usize, usize)>();
    let watch = |time: Res<Time>,
                 mut events: EventReader<char>,
                 changes: Changes<u8>,
                 mut log: ResMut<Log<(bool, usize, usize)>>| {
        log.0.push((time.is_replay(), events.read().len(), changes.changed().count()));
    };
    app.add_systems(Stage::Tick, watch.in_set(Movement)).send('a').spawn((0_u8, Predicted));
    app.run_once(|mut replay: Replay| replay.run::<Predicted>(Movement, Tick(1))).unwrap().unwrap();
    frame(&mut app, 1);
    assert_eq!(take_log::<(bool, usize, usize)>(&mut app), [(true, 0, 0), (false, 1, 1)]);
}

#[test]
fn only_on_limits_a_system_to_marked_entities() {
    let mut app = app_on(1);
    let (own, other) = (app.spawn((1.0_f32, Predicted)), app.spawn((1.0_f32,)));
    frame(app.add_systems(Stage::Tick, double.only_on::<Predicted>()), 2);
    assert_eq!([app.get(own), app.get(other)], [Some(&4.0_f32), Some(&1.0)]);
}

/// A system with no parameter that the replay conflicts with must still not run beside it.
#[test]
fn a_replayed_system_that_borrows_nothing_runs_every_time() {
    let (mut app, (sender, runs)) = (app_on(2), std::sync::mpsc::channel());
    let slow = move |time: Res<Time>| {
        std::thread::sleep(Duration::from_millis(5));
        sender.send(time.is_replay()).unwrap();
    };
    let roll_back = |mut replay: Replay| replay.run::<Predicted>(Movement, Tick(1));
    app.add_systems(Stage::Tick, (roll_back, slow.in_set(Movement)));
    (0..5).for_each(|_| frame(&mut app, 1));
    assert_eq!(Vec::from_iter(runs.try_iter()), [true, false].repeat(5));
}

#[test]
fn a_replay_applies_commands_when_a_tick_would() {
    fn spawn(mut commands: Commands) {
        commands.spawn((1.0_f32, Predicted));
    }
    for (is_ordered, expected) in [(false, 1.0), (true, 2.0)] {
        let mut app = app_on(1);
        let systems = if is_ordered {
            (spawn, double).chain().into_systems()
        } else {
            (spawn, double).into_systems()
        };
        app.add_systems(Stage::Tick, systems.in_set(Movement));
        let replay = |mut replay: Replay| replay.run::<Predicted>(Movement, Tick(1));
        app.run_once(replay).unwrap().unwrap();
        assert_eq!(app.run_once(|all: Query<&f32>| *all.single().unwrap()).unwrap(), expected);
    }
}
