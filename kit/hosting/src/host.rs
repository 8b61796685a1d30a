//! Keeps a process's zones running, and stops them together.

use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hecaton::Exit;
use hecaton::prelude::*;

use crate::health::Health;
use crate::metrics::Metrics;
use crate::{Error, MetricsEndpoint};

/// The pause before a restart doubles between these. A run that outlasts the second resets it.
const RESTART_PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(30));

/// How often a wait checks for a stop, since a signal handler can only set a flag.
const POLL: Duration = Duration::from_millis(20);

/// One process's zones. Clones share them.
#[derive(Clone, Default)]
pub struct Host(Arc<Shared>);

hecaton::opaque_debug!(Host);

#[derive(Default)]
struct Shared {
    is_stopping: Arc<AtomicBool>,
    health: Health,
    metrics: Metrics,
}

impl Host {
    /// With no zones yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes Ctrl-C, SIGTERM and SIGHUP [`stop`](Self::stop) it, as [`hecaton_net::stop_on_signal`] says.
    pub fn stop_on_signal(&self) -> Result<(), Error> {
        let registered = hecaton_net::stop_on_signal(&self.0.is_stopping);
        registered.map_err(|cause| Error::System(cause.to_string()))
    }

    /// Gives every watched app an [`Exit`].
    pub fn stop(&self) {
        self.0.is_stopping.store(true, Relaxed);
    }

    /// Whether it has been stopped.
    pub fn is_stopping(&self) -> bool {
        self.0.is_stopping.load(Relaxed)
    }

    /// Sleeps for `time`, or until it is stopped, and returns whether it is.
    pub fn wait(&self, time: Duration) -> bool {
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed()).filter(|_| !self.is_stopping()) {
            std::thread::sleep(left.min(POLL));
        }
        self.is_stopping()
    }

    /// Registers `app` as the zone of this name. It then reports its metrics and its health, logs a
    /// stall of over a second, and exits when the host is stopped.
    pub fn watch(&self, zone: &str, app: &mut App) {
        let host = self.clone();
        let exit = move |mut commands: Commands| {
            if host.is_stopping() {
                commands.insert_resource(Exit);
            }
        };
        app.add_systems(Stage::PostTick, exit.named("exit when asked"));
        self.0.health.install(zone, app);
        self.0.metrics.install(zone, app);
    }

    /// Fails, naming the zone, if the process should be replaced: a zone has not ticked for a second,
    /// has lost its lease, cannot load its world, or has failed and not run for two seconds since.
    ///
    /// A database outage does not count. While any zone ticks and has changes that wait for the
    /// database, this succeeds whatever the others do, because a new process would lose those changes.
    pub fn check_health(&self) -> Result<(), Error> {
        self.0.health.check_process()
    }

    /// Calls `run`, which builds and plays a zone, until it succeeds or the host is stopped. After an
    /// error or a panic it logs the cause and pauses, for 250 ms at first and up to 30 s.
    pub fn supervise<T>(&self, zone: &str, mut run: impl FnMut() -> Result<T>) -> Result<T> {
        let mut pause = Duration::ZERO;
        self.0.health.expect(zone);
        loop {
            let start = Instant::now();
            let error = match catch_panic(&mut run) {
                Ok(output) => {
                    self.0.health.forget(zone);
                    self.0.metrics.note_end(zone);
                    return Ok(output);
                }
                Err(error) => error,
            };
            let (least, most) = RESTART_PAUSES;
            pause = if start.elapsed() > most { least } else { (2 * pause).clamp(least, most) };
            // It may have failed before its first frame.
            hecaton::log_to_stderr();
            tracing::error!(zone, error = error.to_string(), ?pause, "a zone has failed");
            self.0.health.note_failure(zone);
            self.0.metrics.note_end(zone);
            self.0.metrics.count_failure(zone);
            if self.wait(pause) {
                return Err(format!("zone {zone:?} failed: {error}").into());
            }
        }
    }

    /// The watched zones' metrics, in the OpenMetrics text that Prometheus reads.
    pub fn metrics(&self) -> String {
        for (zone, is_healthy) in self.0.health.of_zones() {
            self.0.metrics.set_health(&zone, is_healthy);
        }
        self.0.metrics.encode()
    }

    pub(crate) fn figures(&self) -> &Metrics {
        &self.0.metrics
    }

    /// Serves them at `/metrics`, until the result is dropped. Anyone who reaches it may read them.
    pub fn serve_metrics(&self, address: SocketAddr) -> Result<MetricsEndpoint, Error> {
        let host = self.clone();
        MetricsEndpoint::start(address, Arc::new(move || host.metrics()))
            .map_err(|cause| Error::Metrics { address, cause })
    }
}

/// Calls `run`, and turns a panic into an error.
pub(crate) fn catch_panic<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(format!("it panicked: {}", text.unwrap_or("with no message")).into())
    })
}
