//! The log, on stderr: lines for a person, or an object on each line for a collector.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;

use hecaton::BoxError;
use serde::{Deserialize, Serialize};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::layer;
use tracing_subscriber::prelude::*;

use super::StderrLog;

/// How the log is written. Log a player's text as a `&str` field, with no `?` or `%`: it is then a
/// plain string in JSON, and quoted and escaped in text.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LogFormat {
    /// For a person.
    #[default]
    Text,
    /// An object on each line, panics and the last error included.
    Json,
}

impl LogFormat {
    /// Takes the process's events and panics from now on. `verbose` is the name of a game whose debug
    /// lines are wanted.
    pub(super) fn install(self, stderr: &StderrLog, verbose: Option<&str>) {
        let talkative = verbose.map(|game| [game.replace('-', "_"), "hecaton_hosting".into()]);
        let talkative = talkative.into_iter().flatten().map(|target| (target, Level::DEBUG));
        let levels = Targets::new().with_default(Level::INFO).with_targets(talkative);
        let (is_json, own) = (self == Self::Json, stderr.clone());
        let writer = move || own.clone();
        let json = layer().json().flatten_event(true).with_span_list(false);
        let json = is_json.then(|| json.with_writer(writer.clone()));
        let text = (!is_json).then(|| layer().with_writer(writer));
        // The game may have set up its own log.
        let _ = tracing_subscriber::registry().with(json).with(text).with(levels).try_init();
        if is_json { log_panics(stderr.clone()) } else { stderr.guard_panics() }
    }

    /// Says why the command failed.
    pub(super) fn report(self, mut stderr: impl Write, error: &BoxError) {
        match self {
            Self::Json => tracing::error!("{error}"),
            Self::Text => _ = writeln!(stderr, "error: {error}"),
        }
    }
}

fn log_panics(stderr: StderrLog) {
    std::panic::set_hook(Box::new(move |panic| {
        let (thread, trace) = (std::thread::current(), Backtrace::capture());
        match trace.status() {
            BacktraceStatus::Captured => {
                tracing::error!(thread = thread.name(), "{panic}\n{trace}")
            }
            _ => tracing::error!(thread = thread.name(), "{panic}"),
        }
        // The process may end with this panic.
        stderr.drain();
    }));
}
