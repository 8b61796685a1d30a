//! A copy of recent zones, and its form as a file that Perfetto opens.

use std::io::{self, Write};
use std::time::Duration;

use serde_json::json;

/// One finished zone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// The zone's name.
    pub name: &'static str,
    /// An index into [`Trace::threads`].
    pub thread: usize,
    /// From the beginning of the trace's window.
    pub start: Duration,
    /// How long it was open.
    pub duration: Duration,
}

/// Recent zones, from [`Recorder::trace`](crate::Recorder::trace).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trace {
    /// The threads' names.
    pub threads: Vec<String>,
    /// The zones, by thread and then in the order in which they ended.
    pub spans: Vec<Span>,
}

impl Trace {
    /// Writes the Chrome trace event format, with `title` as the name of the process.
    pub fn write_json(&self, title: &str, mut out: impl Write) -> io::Result<()> {
        let process = json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": title}});
        write!(out, "{{\"traceEvents\":[\n{process}")?;
        for (tid, name) in self.threads.iter().enumerate() {
            let event = json!({
                "ph": "M", "pid": 1, "tid": tid + 1, "name": "thread_name", "args": {"name": name},
            });
            write!(out, ",\n{event}")?;
        }
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
        for span in &self.spans {
            let event = json!({
                "ph": "X", "pid": 1, "tid": span.thread + 1, "name": span.name,
                "ts": micros(span.start), "dur": micros(span.duration),
            });
            write!(out, ",\n{event}")?;
        }
        writeln!(out, "\n]}}")?;
        out.flush()
    }
}
