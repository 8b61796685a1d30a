//! The recorder as a user sees it.

use std::time::Duration;

use hecaton_profiling::{Label, Recorder, Zone, spawn_thread, zone};

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn zones_go_to_the_innermost_recorder() {
    let (outer, inner) = (Recorder::new(), Recorder::new());
    let _outer = outer.enter();
    {
        let _inner = inner.enter();
        zone!("inner work");
        std::thread::sleep(Duration::from_millis(2));
    }
    {
        zone!("outer work");
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(outer.totals().into_keys().collect::<Vec<_>>(), ["outer work"]);
    assert!(inner.totals()["inner work"] > Duration::from_millis(1));
}

#[test]
fn the_ring_keeps_the_newest_zones() {
    let recorder = Recorder::new();
    let _entered = recorder.enter();
    for (name, count) in [("old", 10), ("new", 70_000)] {
        let label = Label::new(name);
        (0..count).for_each(|_| drop(Zone::begin(label)));
    }
    let spans = recorder.trace(MINUTE).spans;
    assert!((60_000..=65_536).contains(&spans.len()));
    assert!(spans.iter().all(|span| span.name == "new"));
}

#[test]
fn a_trace_is_json_whatever_the_names_hold() {
    let name = "quote \" slash \\ nul \0 é";
    let recorder = Recorder::new();
    let work = move || drop(Zone::begin(Label::new(name)));
    spawn_thread("writer", &recorder, work).unwrap().join().unwrap();
    let mut bytes = Vec::new();
    recorder.trace(MINUTE).write_json("title", &mut bytes).unwrap();
    let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(json["traceEvents"][1]["args"]["name"], "writer");
    assert_eq!(json["traceEvents"][2]["name"], name);
}
