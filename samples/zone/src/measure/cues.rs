//! Takes the roles of one run through its phases together.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::thread::{Builder, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use hecaton::Result;
use hecaton_net::Truth;
use hecaton_net::launch::Stop;

/// The phases of a run, in order. Whichever role finishes one moves everyone on to the next.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Phase {
    /// Before this, the bots are joining.
    ClientJoining = 1,
    /// Everyone has joined.
    Ready,
    Timed,
    /// The world is paused, and replicas catch up with it.
    Draining,
}

#[derive(Default)]
pub struct Cues {
    phase: AtomicU8,
    /// It ends the run, in whatever phase.
    pub stop: Stop,
    /// What the replicas should hold, once the world is paused, and when it was paused.
    pub truth: OnceLock<(Truth, Instant)>,
    /// Set when the bots and the client are done with draining.
    pub bots_drained: OnceLock<()>,
    pub client_drained: OnceLock<()>,
}

/// Replicas that have not caught up by then count as mismatched.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(120);

impl Cues {
    pub fn new(stop: &Stop) -> Self {
        Self { stop: stop.clone(), ..Self::default() }
    }

    pub fn advance(&self, phase: Phase) {
        self.phase.fetch_max(phase as u8, AcqRel);
    }

    pub fn is_over(&self) -> bool {
        self.stop.is_due()
    }

    pub fn reached(&self, phase: Phase) -> bool {
        self.phase.load(Acquire) >= phase as u8 || self.is_over()
    }

    pub fn is_timed(&self) -> bool {
        self.reached(Phase::Timed) && !self.reached(Phase::Draining)
    }

    /// Sleeps until `done`, or until the run is over.
    pub fn wait(&self, done: impl Fn() -> bool) {
        while !done() && !self.stop.wait(Duration::from_millis(10)) {}
    }

    /// Holds the timed phase for `length`, or until another role ends it.
    pub fn time(&self, length: Option<Duration>) {
        self.advance(Phase::Timed);
        let start = Instant::now();
        self.wait(|| !self.is_timed() || length.is_some_and(|length| start.elapsed() >= length));
    }

    /// Starts a role on a thread of its own. When it ends, in any way, the run is over.
    pub fn start<'scope, T: Send + 'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        name: &str,
        role: impl FnOnce(&Self) -> Result<T> + Send + 'scope,
    ) -> Result<ScopedJoinHandle<'scope, Result<T>>> {
        let run = move || {
            hecaton::profiling::name_thread();
            self.stop.after_role(|| role(self))
        };
        let started = Builder::new().name(name.to_owned()).spawn_scoped(scope, run);
        Ok(started.map_err(|cause| format!("cannot start the thread of the {name}: {cause}"))?)
    }
}

/// Waits for a role, and passes its panic on.
pub fn finish<T>(role: ScopedJoinHandle<T>) -> T {
    role.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
