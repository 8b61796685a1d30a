//! What a server logs.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use hecaton::prelude::*;
use hecaton_net::*;
use parking_lot::Mutex;
use tracing::field::{Field, Visit};
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::rig::*;

/// An event's level and fields, as a JSON log has them.
#[derive(Debug)]
pub struct Line(pub BTreeMap<&'static str, String>);

impl Visit for Line {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.0.insert(field.name(), format!("{value:?}"));
    }
}

struct Keeper(Arc<Mutex<Vec<Line>>>);

impl<S: Subscriber> Layer<S> for Keeper {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let mut line = Line([("level", event.metadata().level().to_string())].into());
        event.record(&mut line);
        self.0.lock().push(line);
    }
}

/// What `work` logs on this thread.
pub fn logged(work: impl FnOnce()) -> Vec<Line> {
    // With only one subscriber, tracing would let another test's thread turn an event off for all.
    static SECOND: LazyLock<Dispatch> = LazyLock::new(|| Dispatch::new(NoSubscriber::new()));
    LazyLock::force(&SECOND);
    let lines = Arc::<Mutex<Vec<Line>>>::default();
    let keeper = tracing_subscriber::registry().with(Keeper(lines.clone()));
    tracing::subscriber::with_default(keeper, work);
    std::mem::take(&mut lines.lock())
}

/// What a server with some players logs at one level.
fn served(players: usize, level: &str, work: impl FnOnce(&mut Rig) + Send) -> Vec<Line> {
    let threads = Threads::new(1).unwrap();
    let mut rig = Rig::on(threads.clone(), players, protocol, ServerConfig::in_memory());
    let mut lines = threads.jobs().run(|| logged(|| work(&mut rig)));
    lines.retain(|line| line.0["level"] == level);
    lines
}

#[test]
fn a_crowd_that_is_lost_at_once_is_one_warning() {
    let lines = served(50, "WARN", |rig| {
        rig.players.clear();
        rig.run(60);
    });
    let [Line(line)] = &lines[..] else { panic!("{lines:?}") };
    assert_eq!((&*line["count"], &*line["cause"]), ("50", "TimedOut"));
}

#[test]
fn a_steady_stream_of_losses_is_counted_in_full_in_a_few_lines() {
    let lines = served(0, "WARN", |rig| {
        for _ in 0..900 {
            drop(rig.link());
            rig.run(1);
        }
        // The last are reported when the server ends.
        rig.server = App::with_threads(&rig.threads);
    });
    let total: u32 = lines.iter().map(|line| line.0["count"].parse::<u32>().unwrap()).sum();
    assert!(total == 900 && (3..=5).contains(&lines.len()), "{lines:?}");
}

#[test]
fn a_clean_leave_is_no_warning() {
    let lines = served(2, "WARN", |rig| {
        rig.players[0].client().disconnect();
        rig.run(60);
        assert_eq!(take::<Left>(&mut rig.server).len(), 1);
    });
    assert!(lines.is_empty(), "{lines:?}");
}

#[test]
fn names_and_reasons_are_logged_as_strings() {
    for level in ["DEBUG", "WARN"] {
        let lines = served(1, level, |rig| {
            rig.server.resource::<Server>().disconnect(rig.players[0].connection, "a\n\"b\"");
            rig.run(60);
        });
        let Line(line) = lines.iter().find(|line| line.0.contains_key("reason")).unwrap();
        assert_eq!((&*line["name"], &*line["reason"]), ("0", "a\n\"b\""));
    }
}
