//! Events that every reader sees once.

use std::sync::Arc;

use hecaton::prelude::*;

use crate::harness::*;

#[derive(Clone, PartialEq)]
struct Number(u32);

/// What each reader has seen: events, and then removals.
struct Seen([[Vec<u32>; 2]; 4]);

#[test]
fn each_reader_sees_each_event_and_removal_once_at_any_number_of_steps_a_frame() {
    let stages = [Stage::Receive, Stage::PreTick, Stage::PostTick, Stage::Frame];
    for author in [Stage::Receive, Stage::Tick, Stage::Frame] {
        let mut app = app_on(3);
        let doomed: Vec<_> = (0..12).map(|n| app.spawn((Number(n),))).collect();
        let mut doomed = (0..).zip(doomed);
        let write = move |time: Res<Time>, mut events: EventWriter<u32>, mut commands: Commands| {
            if let Some((n, entity)) = (time.tick() > Tick(1)).then(|| doomed.next()).flatten() {
                events.send(n);
                commands.despawn(entity);
            }
        };
        app.insert_resource(Seen(Default::default())).add_systems(author, write);
        for (reader, stage) in stages.into_iter().enumerate() {
            let read = move |mut events: EventReader<u32>,
                             numbers: Changes<Number>,
                             mut seen: ResMut<Seen>| {
                seen.0[reader][0].extend(events.read());
                seen.0[reader][1].extend(numbers.removed().iter().map(|gone| gone.value.0));
            };
            app.add_systems(stage, read);
        }
        [1, 0, 0, 0, 5].repeat(4).into_iter().for_each(|ticks| frame(&mut app, ticks));
        for seen in app.resource::<Seen>().0.as_flattened() {
            assert_eq!(*seen, Vec::from_iter(0..12), "written in {author:?}");
        }
    }
}

#[test]
fn an_event_is_dropped_once_every_reader_that_will_run_again_has_seen_it() {
    let (mut app, event) = (app_on(1), Arc::new(()));
    let read = |_: EventReader<Arc<()>>| {};
    app.add_systems(Stage::Startup, read).add_systems(Stage::Tick, (read, read.run_if(|| false)));
    app.run_once(read).unwrap();
    frame(&mut app, 0);
    frame(app.send(event.clone()), 0);
    assert_eq!(Arc::strong_count(&event), 2, "the readers in Tick have not run");
    frame(&mut app, 1);
    assert_eq!(Arc::strong_count(&event), 1);
}

#[test]
fn events_past_the_limit_are_refused_and_reported() {
    let mut app = app_with_log::<usize>();
    let flood =
        |mut events: EventWriter<u8>| events.send_all(std::iter::repeat_n(0, (1 << 22) + 3));
    let count = |mut events: EventReader<u8>, mut log: ResMut<Log<usize>>| {
        log.0.push(events.read().len());
    };
    let error = app.add_systems(Stage::Tick, (flood, count)).tick().unwrap_err();
    assert!(error.to_string().starts_with("3 events of type u8 were refused"));
    assert_eq!(take_log::<usize>(&mut app), [1 << 22]);
}

#[test]
fn a_reader_that_cannot_run_or_panics_before_it_reads_keeps_its_events() {
    let mut app = app_with_log::<u8>();
    let read = |mut events: EventReader<u8>, fails: Res<bool>, mut log: ResMut<Log<u8>>| {
        assert!(!*fails, "the reader failed");
        log.0.extend(events.read());
    };
    frame(app.insert_resource(false).add_systems(Stage::Tick, read), 1);
    app.send(1_u8).resources().remove::<bool>();
    assert!(app.tick().is_err());
    let tick = std::panic::AssertUnwindSafe(|| app.send(2_u8).insert_resource(true).tick());
    assert!(std::panic::catch_unwind(tick).is_err());
    frame(app.send(3_u8).insert_resource(false), 2);
    assert_eq!(take_log::<u8>(&mut app), [1, 2, 3]);
}
