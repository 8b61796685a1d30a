//! The fixed step.

use std::time::Duration;

use hecaton::prelude::*;

use crate::harness::*;

const MS: Duration = Duration::from_millis(1);

fn timed(clock: Clock) -> App {
    let mut app = app_with_log::<(u64, Duration)>();
    let note = |time: Res<Time>, mut log: ResMut<Log<(u64, Duration)>>| {
        log.0.push((time.tick().0, time.delta()));
    };
    app.insert_resource(clock).add_systems(Stage::Tick, note).add_systems(Stage::Frame, note);
    app
}

fn times(app: &mut App, passed: Duration) -> Vec<(u64, Duration)> {
    app.advance(passed).unwrap();
    take_log(app)
}

#[test]
fn ticks_see_the_step_and_frames_see_their_own_time() {
    let mut app = timed(Clock::new(100).unwrap());
    assert_eq!(times(&mut app, 7 * MS), [(0, 7 * MS)]);
    assert_eq!(times(&mut app, 18 * MS), [(1, 10 * MS), (2, 10 * MS), (2, 18 * MS)]);
    assert_eq!(app.resource::<Clock>().until_next_tick(), 5 * MS);
}

#[test]
fn catching_up_is_capped_and_the_dropped_time_is_reported() {
    let mut app = timed(Clock::new(100).unwrap().with_max_steps(2).unwrap());
    assert_eq!(times(&mut app, 1003 * MS), [(1, 10 * MS), (2, 10 * MS), (2, 23 * MS)]);
    assert_eq!(app.resource::<Clock>().dropped(), 980 * MS);
    assert_eq!(times(&mut app, MS), [(2, MS)], "no debt is left");
    app.resource_mut::<Clock>().set_speed(1000.0);
    assert_eq!(times(&mut app, Duration::MAX).len(), 3);
    assert_eq!(app.resource::<Clock>().dropped(), Duration::MAX);
}

#[test]
fn speed_scales_and_pauses_game_time() {
    let mut app = timed(Clock::new(100).unwrap());
    app.resource_mut::<Clock>().set_speed(0.0);
    assert_eq!(times(&mut app, 500 * MS), [(0, Duration::ZERO)]);
    app.resource_mut::<Clock>().set_speed(2.0);
    assert_eq!(times(&mut app, 5 * MS), [(1, 10 * MS), (1, 10 * MS)]);
}

#[test]
fn a_clock_paused_just_before_a_tick_does_not_make_play_spin() {
    let mut app = app_with_log::<()>();
    app.insert_resource(Clock::new(50).unwrap());
    app.advance(20 * MS - Duration::from_nanos(1)).unwrap();
    app.resource_mut::<Clock>().set_speed(0.0);
    let start = std::time::Instant::now();
    let count = move |mut log: ResMut<Log<()>>, mut commands: Commands| {
        log.0.push(());
        if start.elapsed() > 100 * MS {
            commands.insert_resource(Exit);
        }
    };
    app.add_systems(Stage::Frame, count).play().unwrap();
    assert!((1..=7).contains(&take_log::<()>(&mut app).len()));
}

#[test]
fn settings_out_of_range_are_refused() {
    assert!([0, 10_001].iter().all(|&hz| Clock::new(hz).is_err()));
    assert!([0, 33].iter().all(|&steps| Clock::default().with_max_steps(steps).is_err()));
    assert!(app_on(1).job_graph(33).is_err());
}

#[test]
fn a_speed_out_of_range_changes_nothing_and_is_reported_once() {
    let mut app = app_on(1);
    for speed in [-1.0, 1001.0, f64::INFINITY, f64::NAN] {
        app.resource_mut::<Clock>().set_speed(speed);
        assert!(app.tick().unwrap_err().to_string().contains(&format!("speed of {speed} ")));
        app.tick().unwrap();
    }
    assert_eq!(app.resource::<Clock>().tick(), Tick(8));
}

/// The feed compares values and has no counter, so ticks are the only count that grows.
#[test]
fn nothing_wraps_after_years_of_ticks() {
    let mut app = app_with_log::<(u64, u32)>();
    let note = |time: Res<Time>, values: Changes<u32>, mut log: ResMut<Log<(u64, u32)>>| {
        log.0.extend(values.changed().map(|(_, &value)| (time.tick().0, value)));
    };
    let entity = app.add_systems(Stage::Tick, note).spawn((1_u32,));
    frame(&mut app, 1);
    app.resource_mut::<Clock>().set_tick(Tick((1 << 32) - 2));
    frame(&mut app, 3);
    *app.edit().get_mut(entity).unwrap() = 2_u32;
    frame(&mut app, 3);
    assert_eq!(take_log::<(u64, u32)>(&mut app), [(1, 1), ((1 << 32) + 2, 2)]);
}
