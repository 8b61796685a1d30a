//! How a tick's cost grows with the entities, systems, events and timers in it.

use std::time::Duration;

use hecaton::prelude::*;

use crate::ecs_workload::{median, time_ms};
use crate::report::Line;

/// Counts the work that was done, as the checksum.
struct Done(u64);

/// Every entity moves, so each is written, compared and propagated.
fn entities(app: &mut App, count: u32) -> Result {
    (0..count).for_each(|_| _ = app.spawn((Transform::IDENTITY,)));
    app.add_systems(Stage::Tick, |mut all: Query<&mut Transform>, mut done: ResMut<Done>| {
        all.par_for_each(|transform| transform.translation.x += 1.0);
        done.0 += all.len() as u64;
    });
    Ok(())
}

fn systems(app: &mut App, count: u32) -> Result {
    (0..count).for_each(|_| _ = app.add_systems(Stage::Tick, |mut done: ResMut<Done>| done.0 += 1));
    Ok(())
}

fn events(app: &mut App, count: u32) -> Result {
    let send = move |mut events: EventWriter<u32>| events.send_all(0..count);
    let read = |mut events: EventReader<u32>, mut done: ResMut<Done>| {
        done.0 += events.read().iter().map(|&event| u64::from(event & 1)).sum::<u64>();
    };
    app.add_systems(Stage::Tick, (send, read));
    Ok(())
}

/// Events spread over 100 channels of 10 subscribers.
fn published(app: &mut App, count: u32) -> Result {
    app.add_channels::<u32, u32>();
    for subscriber in 0..1000 {
        let entity = app.spawn(());
        app.resource_mut::<Channels<u32, u32>>().subscribe(subscriber % 100, entity);
    }
    app.add_systems(
        Stage::Tick,
        move |mut channels: ResMut<Channels<u32, u32>>, mut done: ResMut<Done>| {
            (0..count).try_for_each(|event| channels.publish(event % 100, event))?;
            channels.deliver(|_, _, events| done.0 += events.len() as u64);
            Ok::<(), hecaton::Error>(())
        },
    );
    Ok(())
}

/// 100 timers are due in each tick, and the rest wait.
fn waiting_timers(app: &mut App, count: u32) -> Result {
    app.add_timers::<()>();
    for timer in 0..count {
        let entity = app.spawn(());
        let period = if timer < 100 { Duration::ZERO } else { Duration::from_secs(3600) };
        app.resource_mut::<Timers<()>>().every(entity, period, ())?;
    }
    app.add_systems(Stage::Tick, |mut fired: EventReader<Fired<()>>, mut done: ResMut<Done>| {
        done.0 += fired.read().len() as u64;
    });
    Ok(())
}

pub fn run(threads: &Threads) -> Result {
    let cases: [(&str, fn(&mut App, u32) -> Result, &[u32]); 5] = [
        ("entities", entities, &[1_000, 10_000, 100_000, 1_000_000]),
        ("systems", systems, &[30, 300, 3_000]),
        ("events", events, &[1_000, 10_000, 100_000, 1_000_000]),
        ("published", published, &[1_000, 10_000, 100_000, 1_000_000]),
        ("waiting-timers", waiting_timers, &[1_000, 10_000, 100_000]),
    ];
    for (name, set_up, counts) in cases {
        for &count in counts {
            let mut app = App::with_threads(threads);
            set_up(app.insert_resource(Done(0)), count)?;
            let tick = |_| {
                let mut result = Ok(());
                let ms = time_ms(|| result = app.tick());
                result.map(|()| ms)
            };
            let ms = median((0..100).map(tick).collect::<Result<_, _>>()?);
            Line::new(
                "scaling",
                &format!("{name}-{count}"),
                threads,
                ms,
                app.resource::<Done>().0 as f64,
            )
            .print()?;
        }
    }
    Ok(())
}
