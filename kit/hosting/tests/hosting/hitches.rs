//! Frames that take too long.

use std::time::{Duration, SystemTime};

use hecaton::Hitches;
use hecaton::prelude::*;
use hecaton_hosting::Host;

use crate::{reading, small_app};

#[test]
fn they_are_counted_without_the_resource_that_traces_them() {
    let (host, mut app) = (Host::new(), small_app());
    app.add_systems(Stage::Tick, |time: Res<Time>| std::thread::sleep(2 * time.step()));
    host.watch("main", &mut app);
    (0..4).for_each(|_| app.tick().unwrap());
    let read = |name| reading(&host.metrics(), &format!(r#"hecaton_{name}{{zone="main"}}"#));
    // A frame is counted in the next.
    assert_eq!(["hitches_total", "tick_seconds_count"].map(read), [Some(3.0); 2]);
}

#[test]
fn after_a_restart_the_oldest_trace_is_the_one_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let file = |number: u64| folder.path().join(format!("hitch-{number}.json"));
    for number in 0..16 {
        let written = SystemTime::UNIX_EPOCH + Duration::from_secs(1000 + (number + 11) % 16);
        std::fs::File::create(file(number)).unwrap().set_modified(written).unwrap();
    }
    let mut app = small_app();
    app.insert_resource(Hitches::new(folder.path(), Duration::ZERO)).tick().unwrap();
    assert_eq!(app.resource::<Hitches>().last().unwrap().trace, Some(file(5)));
}
