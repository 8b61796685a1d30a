//! The log of a program that has none of its own: errors and warnings, on stderr.
//!
//! A thread writes the lines, so a reader that stalls cannot stop a frame. Whoever logs waits a moment
//! for its line, which is then not lost if the process ends next. Nobody waits while stderr is stalled.

use std::fmt::{Debug, Write as _};
use std::io::Write as _;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

const MAX_WAITING_LINES: usize = 1024;
const PATIENCE: Duration = Duration::from_millis(100);

/// Has the errors and warnings that go to `tracing` written to stderr, unless the process has a
/// subscriber already. Each frame of an [`App`](crate::App) calls it, so install your own before the first.
///
/// Up to 1024 lines wait for a reader that has stalled. Later ones are dropped, and counted in the log.
pub fn log_to_stderr() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| _ = tracing::subscriber::set_global_default(Stderr::default()));
}

/// Its text, and a sender that is dropped once that is written.
type Line = (String, SyncSender<()>);

#[derive(Default)]
struct Stderr {
    /// To the thread, which starts with the first line.
    lines: OnceLock<SyncSender<Line>>,
    backlog: Arc<Backlog>,
}

#[derive(Default)]
struct Backlog {
    is_stalled: AtomicBool,
    dropped: AtomicU64,
}

impl Stderr {
    fn start(&self) -> SyncSender<Line> {
        let ((lines, queue), backlog) = (sync_channel(MAX_WAITING_LINES), self.backlog.clone());
        // If it fails, there is nowhere to say so.
        let _ = std::thread::Builder::new().name("log".into()).spawn(move || backlog.write(&queue));
        lines
    }
}

impl Backlog {
    fn write(&self, queue: &Receiver<Line>) {
        for first in queue {
            for (text, _written) in std::iter::once(first).chain(queue.try_iter()) {
                let _ = std::io::stderr().write_all(text.as_bytes());
            }
            self.is_stalled.store(false, Relaxed);
            if let dropped @ 1.. = self.dropped.swap(0, Relaxed) {
                let cause = "because stderr was not read";
                let _ = writeln!(std::io::stderr(), "WARN {dropped} lines were dropped, {cause}");
            }
        }
    }
}

impl Subscriber for Stderr {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::WARN)
    }

    fn event(&self, event: &Event) {
        let mut text = format!("{} {}:", event.metadata().level(), event.metadata().target());
        event.record(&mut |field: &Field, value: &dyn Debug| match field.name() {
            "message" => _ = write!(text, " {value:?}"),
            name => _ = write!(text, " {name}={value:?}"),
        });
        // A player's text must not steer the terminal.
        let text = text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}") + "\n";
        let ((written, wait), Backlog { is_stalled, dropped }) = (sync_channel(0), &*self.backlog);
        if self.lines.get_or_init(|| self.start()).try_send((text, written)).is_err() {
            dropped.fetch_add(1, Relaxed);
        } else if !is_stalled.load(Relaxed)
            && wait.recv_timeout(PATIENCE) == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
        {
            is_stalled.store(true, Relaxed);
        }
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
