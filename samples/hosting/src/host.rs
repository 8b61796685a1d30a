//! Keeps a process's zones running, and stops them together.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hecaton::Exit;
use hecaton::prelude::*;
use parking_lot::Mutex;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::metrics::Metrics;
use crate::{Error, MetricsEndpoint};

/// The pause before a restart doubles between these. A run that outlasts the second resets it.
const RESTART_PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(30));

/// A signal handler can wake nobody, so those who wait look this often.
const POLL: Duration = Duration::from_millis(20);

/// One process's zones. Clones share them.
#[derive(Clone, Default)]
pub struct Host(Arc<Shared>);

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Host").finish_non_exhaustive()
    }
}

#[derive(Default)]
struct Shared {
    is_stopping: Arc<AtomicBool>,
    /// When each zone last ticked.
    pulses: Mutex<BTreeMap<String, Arc<Mutex<Instant>>>>,
    metrics: Metrics,
}

impl Host {
    /// With no zones yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes SIGTERM and Ctrl-C [`stop`](Self::stop) it. A second one exits at once, with status 1.
    pub fn stop_on_signal(&self) -> Result<(), Error> {
        let register = |signal| {
            flag::register_conditional_shutdown(signal, 1, self.0.is_stopping.clone())?;
            flag::register(signal, self.0.is_stopping.clone()).map(drop)
        };
        let registered = [SIGINT, SIGTERM].into_iter().try_for_each(register);
        registered.map_err(|cause| Error::System(format!("cannot handle signals: {cause}")))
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

    /// Makes `app` the zone of this name: it reports its metrics and its ticks, and exits when asked.
    pub fn watch(&self, zone: &str, app: &mut App) {
        let (host, pulse) = (self.clone(), Arc::new(Mutex::new(Instant::now())));
        self.0.pulses.lock().insert(zone.into(), pulse.clone());
        let beat = move |mut commands: Commands| {
            *pulse.lock() = Instant::now();
            if host.is_stopping() {
                commands.insert_resource(Exit);
            }
        };
        self.0.metrics.install(zone, app.add_systems(Stage::PostTick, beat.named("pulse")));
    }

    /// The longest time that any watched zone has gone without a tick.
    pub fn silence(&self) -> Duration {
        self.0.pulses.lock().values().map(|pulse| pulse.lock().elapsed()).max().unwrap_or_default()
    }

    /// Calls `run`, which builds and plays a zone, until it succeeds or the host is stopped. After an
    /// error or a panic it logs the cause and pauses, for 250 ms at first and up to 30 s.
    pub fn supervise<T>(&self, zone: &str, mut run: impl FnMut() -> Result<T>) -> Result<T> {
        let mut pause = Duration::ZERO;
        loop {
            let start = Instant::now();
            let error = match catch_unwind(AssertUnwindSafe(&mut run)) {
                Ok(Ok(output)) => return Ok(output),
                Ok(Err(error)) => error,
                Err(panic) => {
                    let text = panic.downcast_ref::<String>().map(String::as_str);
                    let text = text.or(panic.downcast_ref::<&str>().copied());
                    format!("it panicked: {}", text.unwrap_or("with no message")).into()
                }
            };
            let (least, most) = RESTART_PAUSES;
            pause = if start.elapsed() > most { least } else { (2 * pause).clamp(least, most) };
            tracing::error!(zone, error = error.to_string(), ?pause, "a zone has failed");
            self.0.metrics.count_failure(zone);
            if self.wait(pause) {
                return Err(format!("zone {zone:?} failed: {error}").into());
            }
        }
    }

    /// The watched zones' metrics, in the OpenMetrics text that Prometheus reads.
    pub fn metrics(&self) -> String {
        self.0.metrics.encode()
    }

    /// Serves them at `/metrics`, until the result is dropped. Anyone who reaches it may read them.
    pub fn serve_metrics(&self, address: SocketAddr) -> Result<MetricsEndpoint, Error> {
        MetricsEndpoint::start(self.clone(), address)
            .map_err(|cause| Error::Metrics { address, cause })
    }
}
