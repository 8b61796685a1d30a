//! The resource that joins the ledger to the writer thread and the clock.

use std::path::Path;
use std::time::{Duration, Instant};

use hecaton::Tick;
use hecaton::hecs::Entity;
use hecaton::profiling::Recorder;

use crate::Error;
use crate::ledger::Ledger;
use crate::sqlite::Sqlite;
use crate::writer::Writer;

const FLUSH_ON_DROP: Duration = Duration::from_secs(10);
const FLUSH_POLL: Duration = Duration::from_millis(10);

/// The resource that [`open_saves`](crate::PersistApp::open_saves) adds. Dropping it, or its app,
/// [flushes](Self::flush) for up to ten seconds and closes the file.
pub struct Saves {
    pub(crate) ledger: Ledger,
    /// Those who were loaded in this tick, all of whose components are saved once.
    pub(crate) joined: Vec<Entity>,
    writer: Writer,
    opened: Instant,
}

impl Saves {
    pub(crate) fn open(path: &Path, recorder: &Recorder) -> Result<Self, Error> {
        let (database, progress) = Sqlite::open(path)?;
        let writer = Writer::start(database, recorder).map_err(|cause| {
            Error::Invalid(format!("the thread that writes saves could not start: {cause}"))
        })?;
        Ok(Self {
            ledger: Ledger::new(progress),
            joined: Vec::new(),
            writer,
            opened: Instant::now(),
        })
    }

    /// Sets the least real time between two saves, which is half a second at first.
    pub fn set_interval(&mut self, interval: Duration) {
        self.ledger.outbox.interval = interval;
    }

    /// The tick of the last save that is on disk, which may be from an earlier run. Pass it to
    /// `Clock::set_tick` at startup to make ticks rise across restarts.
    pub fn durable_tick(&self) -> Tick {
        self.ledger.outbox.durable_tick()
    }

    /// Why saving is failing, or why the last save lacks a value. A failed save is tried again.
    pub fn failure(&self) -> Option<&Error> {
        self.ledger.outbox.failure()
    }

    /// Saves everything up to the end of the last tick, and waits for up to `timeout` until it is on
    /// disk. It blocks, so call it at shutdown and not from a system.
    pub fn flush(&mut self, timeout: Duration) -> Result<(), Error> {
        let start = Instant::now();
        loop {
            self.send(true);
            let failure = self.failure().cloned();
            if self.ledger.outbox.is_idle() {
                return failure.map_or(Ok(()), Err);
            }
            if start.elapsed() >= timeout {
                return Err(failure.unwrap_or(Error::Timeout(timeout)));
            }
            if let Some(reply) = self.writer.receive(FLUSH_POLL) {
                self.ledger.handle(reply, self.opened.elapsed());
            }
        }
    }

    pub(crate) fn receive(&mut self) {
        while let Some(reply) = self.writer.try_receive() {
            self.ledger.handle(reply, self.opened.elapsed());
        }
    }

    pub(crate) fn send(&mut self, hurry: bool) {
        while let Some(request) = self.ledger.poll(self.opened.elapsed(), hurry) {
            self.writer.send(request);
        }
    }
}

impl Drop for Saves {
    fn drop(&mut self) {
        if let Err(error) = self.flush(FLUSH_ON_DROP) {
            tracing::error!("the last changes were not saved: {error}");
        }
    }
}
