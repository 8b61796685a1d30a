//! Tells all the threads of a launch that it is over.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::Error;

/// How often a wait checks, since a signal handler can only set a flag.
const POLL: Duration = Duration::from_millis(20);

/// Says when a [`Launch`](super::Launch) is to end. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    is_asked: Arc<AtomicBool>,
    deadline: Arc<OnceLock<Instant>>,
}

impl Stop {
    /// Makes it due.
    pub fn now(&self) {
        self.is_asked.store(true, Relaxed);
    }

    /// Makes it due after `time`, unless it has been given a time before.
    pub fn after(&self, time: Option<Duration>) {
        time.into_iter().for_each(|time| _ = self.deadline.set(Instant::now() + time));
    }

    /// Makes Ctrl-C, SIGTERM and SIGHUP do so, as [`stop_on_signal`](super::stop_on_signal) says.
    pub fn on_signal(&self) -> Result<(), Error> {
        super::stop_on_signal(&self.is_asked)
    }

    /// Whether the time to stop has come.
    pub fn is_due(&self) -> bool {
        self.is_asked.load(Relaxed) || self.deadline.get().is_some_and(|&at| Instant::now() >= at)
    }

    /// Sleeps for `time` or until it is due, and returns whether it is.
    pub fn wait(&self, time: Duration) -> bool {
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed()).filter(|_| !self.is_due()) {
            std::thread::sleep(left.min(POLL));
        }
        self.is_due()
    }

    /// Calls `role`, and is due once that ends in any way.
    pub fn after_role<T>(&self, role: impl FnOnce() -> T) -> T {
        let _on_exit = scopeguard::guard((), |()| self.now());
        role()
    }
}
