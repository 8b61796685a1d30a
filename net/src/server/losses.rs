//! Logs the connections that end in any way but a clean leave, with one line for many alike.

use std::time::Duration;

use crate::{Cause, Disconnect};

/// A report waits this long for those that are lost with the first.
const GATHERING_TIME: Duration = Duration::from_secs(1);
const REPORT_INTERVAL: Duration = Duration::from_secs(10);

/// The connections that ended with one cause, and the first of them.
struct Tally {
    count: u64,
    name: Option<String>,
    reason: Disconnect,
}

#[derive(Default)]
pub struct Losses {
    tallies: Vec<Tally>,
    until_report: Duration,
}

impl Losses {
    /// `name` is that of a client that had been let in.
    pub fn note(&mut self, count: u64, name: Option<&str>, reason: &Disconnect) {
        if matches!(reason.cause(), Cause::Closed | Cause::SentOn) {
            return;
        } else if self.tallies.is_empty() {
            self.until_report = self.until_report.max(GATHERING_TIME);
        }
        let is_alike = |tally: &&mut Tally| {
            (tally.reason.cause(), tally.name.is_some()) == (reason.cause(), name.is_some())
        };
        match self.tallies.iter_mut().find(is_alike) {
            Some(tally) => tally.count += count,
            None => self.tallies.push(Tally {
                count,
                name: name.map(Into::into),
                reason: reason.clone(),
            }),
        }
    }

    pub fn advance(&mut self, passed: Duration) {
        self.until_report = self.until_report.saturating_sub(passed);
        if self.until_report.is_zero() && !self.tallies.is_empty() {
            self.report();
            self.until_report = REPORT_INTERVAL;
        }
    }

    fn report(&mut self) {
        for Tally { count, name, reason } in self.tallies.drain(..) {
            let (cause, reason) = (reason.cause(), reason.to_string());
            match name {
                Some(name) => tracing::warn!(count, ?cause, name, reason, "players were dropped"),
                None => tracing::warn!(count, ?cause, reason, "connections were not let in"),
            }
        }
    }
}

impl Drop for Losses {
    fn drop(&mut self) {
        self.report();
    }
}
