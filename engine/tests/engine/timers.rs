//! One-shot and repeating timers.

use std::time::Duration;

use fastrand::Rng;
use hecaton::prelude::*;

use crate::harness::*;

const MS: Duration = Duration::from_millis(1);

fn note(time: Res<Time>, mut fired: EventReader<Fired<u32>>, mut log: ResMut<Log<(u64, u32)>>) {
    log.0.extend(fired.read().iter().map(|fired| (time.tick().0, fired.value)));
}

/// It ticks every 10 ms, and logs the tick and the value of each timer that fires.
fn ticking() -> App {
    let mut app = app_with_log::<(u64, u32)>();
    app.insert_resource(Clock::new(100).unwrap()).add_systems(Stage::Tick, note);
    app
}

#[test]
fn a_hundred_thousand_timers_each_fire_in_their_tick_unless_cancelled() {
    let (mut app, mut random, mut expected) = (ticking(), Rng::with_seed(1), Vec::new());
    let owners: Vec<_> = (0..1000).map(|_| app.add_timers::<u32>().spawn(())).collect();
    let timers = app.resource_mut::<Timers<u32>>();
    let start = |value| {
        let (owner, delay_ms) = (random.usize(..1000), random.u32(1..400));
        (timers.after(owners[owner], delay_ms * MS, value).unwrap(), owner, delay_ms, value)
    };
    for (id, owner, delay_ms, value) in (0..100_000).map(start).collect::<Vec<_>>() {
        if value % 3 > 0 {
            assert_eq!((timers.cancel(id), timers.cancel(id)), (Some(value), None));
        } else if owner >= 100 || delay_ms <= 50 {
            expected.push((delay_ms, value));
        }
    }
    frame(&mut app, 5);
    owners[..100].iter().for_each(|&owner| app.edit().despawn(owner).unwrap());
    (0..7).for_each(|_| frame(&mut app, 5));
    let expected =
        sorted(expected).into_iter().map(|(ms, value)| (u64::from(ms).div_ceil(10), value));
    assert!(take_log::<(u64, u32)>(&mut app).into_iter().eq(expected));
    assert_eq!(app.resource::<Timers<u32>>().count(), 0);
}

#[test]
fn a_repeating_timer_does_not_drift_and_fires_at_most_once_a_tick() {
    for (period, ticks) in
        [(25 * MS, &[3, 5, 8, 10][..]), (Duration::ZERO, &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10])]
    {
        let mut app = ticking();
        let owner = app.add_timers::<u32>().spawn(());
        app.resource_mut::<Timers<u32>>().every(owner, period, 0).unwrap();
        (0..2).for_each(|_| frame(&mut app, 5));
        assert!(take_log::<(u64, u32)>(&mut app).iter().map(|fired| &fired.0).eq(ticks));
    }
}

#[test]
fn a_timer_ends_with_an_entity_that_dies_with_its_parent_or_never_sees_a_tick() {
    let mut app = ticking();
    let parent = app.add_timers::<u32>().spawn(());
    let (child, brief) = (app.spawn((Parent(parent),)), app.spawn(()));
    app.resource_mut::<Timers<u32>>().every(child, MS, 1).unwrap();
    app.resource_mut::<Timers<u32>>().every(brief, MS, 2).unwrap();
    app.edit().despawn(brief).unwrap();
    frame(app.add_systems(Stage::Tick, move |mut commands: Commands| commands.despawn(parent)), 3);
    assert_eq!(take_log::<(u64, u32)>(&mut app), [(1, 1)]);
    assert_eq!(app.resource::<Timers<u32>>().count(), 0);
}

#[test]
fn a_timer_on_an_entity_whose_spawn_is_still_queued_fires() {
    let mut app = ticking();
    let light_fuse = |mut commands: Commands, mut timers: ResMut<Timers<u32>>| {
        timers.after(commands.spawn(()), 20 * MS, 7).map(drop)
    };
    app.add_systems(Stage::PreTick, light_fuse.run_if(on_event::<()>)).add_timers::<u32>();
    frame(app.send(()), 4);
    assert_eq!(take_log::<(u64, u32)>(&mut app), [(2, 7)]);
}
