//! Writes to stderr from a thread of its own.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::Error;

const MAX_WAITING_BYTES: usize = 1 << 20;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// A writer for a log on stderr that never waits and never fails, whatever its reader does. Up to
/// 1 MB waits for a reader that has stalled. Later lines are dropped, and a warning counts them when
/// it reads again. Clones share one thread, which lasts as long as the process.
///
/// ```
/// let log = hecaton_net::StderrLog::start()?;
/// let writer = log.clone();
/// tracing_subscriber::fmt().with_writer(move || writer.clone()).init();
/// tracing::info!("the game has ended");
/// log.drain();
/// # Ok::<(), hecaton_net::Error>(())
/// ```
#[derive(Clone)]
pub struct StderrLog(Arc<(Mutex<Queue>, Condvar)>);

hecaton::opaque_debug!(StderrLog);

#[derive(Default)]
struct Queue {
    lines: VecDeque<Vec<u8>>,
    /// Those of `lines`, and of the one that is being written.
    bytes: usize,
    dropped: u64,
}

impl StderrLog {
    /// Starts the thread.
    pub fn start() -> Result<Self, Error> {
        let log = Self(Arc::default());
        let own = log.clone();
        match std::thread::Builder::new().name("log".into()).spawn(move || own.run()) {
            Ok(_) => Ok(log),
            Err(cause) => Err(Error::Invalid(format!("cannot start the log's thread: {cause}"))),
        }
    }

    /// Waits up to two seconds for every line to be written. Call it before the process exits.
    /// Returns `false` if stderr has stalled.
    pub fn drain(&self) -> bool {
        let (queue, changed) = &*self.0;
        !changed.wait_while_for(&mut queue.lock(), |it| it.bytes > 0, DRAIN_TIMEOUT).timed_out()
    }

    /// Keeps a panic from hanging on a stalled stderr, to which the panic hook writes directly. The
    /// hook runs once the log has drained. If the log does not, the panic is queued like any line.
    pub(super) fn guard_panics(&self) {
        let (log, hook) = (self.clone(), std::panic::take_hook());
        std::panic::set_hook(Box::new(move |panic| match log.drain() {
            true => hook(panic),
            false => _ = writeln!(log.clone(), "{panic}"),
        }));
    }

    fn run(&self) {
        let (queue, changed) = &*self.0;
        loop {
            let (line, dropped) = {
                let mut queue = queue.lock();
                changed.wait_while(&mut queue, |queue| queue.lines.is_empty());
                let line = queue.lines.pop_front().unwrap_or_default();
                // The warning waits until it has room itself.
                let has_room = queue.lines.is_empty();
                (line, if has_room { std::mem::take(&mut queue.dropped) } else { 0 })
            };
            // There is nowhere to report that stderr is closed.
            let _ = io::stderr().write_all(&line);
            if dropped > 0 {
                tracing::warn!(dropped, "log lines were dropped, because stderr was not read");
            }
            queue.lock().bytes -= line.len();
            changed.notify_all();
        }
    }
}

/// Each call's bytes are kept whole or dropped whole.
impl Write for StderrLog {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let (queue, changed) = &*self.0;
        let mut queue = queue.lock();
        if queue.bytes + line.len() > MAX_WAITING_BYTES {
            queue.dropped += 1;
        } else {
            queue.bytes += line.len();
            queue.lines.push_back(line.to_vec());
            changed.notify_all();
        }
        Ok(line.len())
    }

    fn write_fmt(&mut self, text: std::fmt::Arguments) -> io::Result<()> {
        self.write_all(text.to_string().as_bytes())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
