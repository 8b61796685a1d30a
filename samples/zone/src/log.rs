//! The log, on stderr: lines for a person, or an object on each line for a collector.
//!
//! Nothing else writes to stderr, whose reader may stall or leave. Log a player's text as a `&str`
//! field, with no `?` or `%`: it is then a plain string in JSON, and quoted and escaped in text.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;

use hecaton::BoxError;
use hecaton_net::StderrLog;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::layer;
use tracing_subscriber::prelude::*;

pub struct Logger {
    stderr: StderrLog,
    is_json: bool,
}

impl Logger {
    pub fn new() -> hecaton::Result<Self> {
        Ok(Self { stderr: StderrLog::start()?, is_json: false })
    }

    /// Takes the process's events and panics from now on.
    pub fn start(&mut self, is_json: bool, is_verbose: bool) {
        self.is_json = is_json;
        let own_level = if is_verbose { Level::DEBUG } else { Level::INFO };
        let levels = Targets::new().with_default(Level::INFO).with_target("zone", own_level);
        let stderr = self.stderr.clone();
        let writer = move || stderr.clone();
        let json = layer().json().flatten_event(true).with_span_list(false);
        let json = is_json.then(|| json.with_writer(writer.clone()));
        let text = (!is_json).then(|| layer().with_writer(writer));
        tracing_subscriber::registry().with(json).with(text).with(levels).init();

        let stderr = self.stderr.clone();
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

    /// Says why the command failed, if it did, and waits for the last lines to be written.
    pub fn finish(mut self, failure: Option<&BoxError>) {
        match failure {
            Some(error) if self.is_json => tracing::error!("{error}"),
            Some(error) => _ = writeln!(self.stderr, "error: {error}"),
            None => {}
        }
        self.stderr.drain();
    }
}
