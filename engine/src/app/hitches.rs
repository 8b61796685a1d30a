//! Writes a trace of the last seconds when a frame goes over its budget.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hecaton_profiling::Recorder;

use crate::Pool;
use crate::schedule::Plan;

const WINDOW: Duration = Duration::from_secs(2);
const FILES: u64 = 16;

/// A frame that went over its budget.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hitch {
    /// How long the frame took.
    pub frame: Duration,
    /// The name of the job that took longest.
    pub slowest_job: &'static str,
    /// How long that job took.
    pub slowest_time: Duration,
    /// The trace, which a background thread is writing. `None` if the last one is too recent.
    pub trace: Option<PathBuf>,
}

/// With this resource, a frame over budget is logged with its slowest job, and the two seconds up to
/// it are written as a trace that <https://ui.perfetto.dev> opens.
///
/// The folder holds at most 16 traces, `hitch-0.json` to `hitch-15.json`, of which the oldest is
/// replaced, also after a restart.
///
/// ```
/// # use hecaton::{Hitches, prelude::*};
/// # use std::time::Duration;
/// App::new().insert_resource(Hitches::new("hitches", Duration::from_millis(8)));
/// ```
#[derive(Debug)]
pub struct Hitches {
    folder: PathBuf,
    budget: Duration,
    spacing: Duration,
    last_trace: Option<Instant>,
    next_file: u64,
    count: u64,
    last: Option<Hitch>,
}

impl Hitches {
    /// Traces frames longer than `budget` into `folder`, at most once in ten seconds.
    pub fn new(folder: impl Into<PathBuf>, budget: Duration) -> Self {
        let folder = folder.into();
        Self {
            next_file: oldest_file(&folder),
            folder,
            budget,
            spacing: Duration::from_secs(10),
            last_trace: None,
            count: 0,
            last: None,
        }
    }

    /// Sets the least time between two traces.
    pub fn with_spacing(self, spacing: Duration) -> Self {
        Self { spacing, ..self }
    }

    /// The number of frames that have gone over the budget.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The latest of them.
    pub fn last(&self) -> Option<&Hitch> {
        self.last.as_ref()
    }

    pub(super) fn observe(
        &mut self,
        frame: Duration,
        plan: &Plan,
        recorder: &Recorder,
        background: &Pool,
    ) {
        if frame <= self.budget {
            return;
        }
        let (slowest_job, slowest_time) = plan.slowest().unwrap_or_default();
        let due = self.last_trace.is_none_or(|last| last.elapsed() >= self.spacing);
        let trace = due.then(|| file(&self.folder, self.next_file));
        if let Some(path) = trace.clone() {
            self.last_trace = Some(Instant::now());
            self.next_file = (self.next_file + 1) % FILES;
            let title = format!(
                "a frame took {frame:.1?}; its slowest job was {slowest_job} ({slowest_time:.1?})"
            );
            hecaton_profiling::message(&title);
            let recorder = recorder.clone();
            background.spawn(move || match write(&path, &title, &recorder, WINDOW + frame) {
                Ok(()) => tracing::warn!("{title}: see {}", path.display()),
                Err(error) => {
                    tracing::warn!("{title}, and {} could not be written: {error}", path.display())
                }
            });
        }
        self.count += 1;
        self.last = Some(Hitch { frame, slowest_job, slowest_time, trace });
    }
}

fn file(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("hitch-{number}.json"))
}

/// The first that is missing, or else the one written longest ago.
fn oldest_file(folder: &Path) -> u64 {
    let written = |&number: &u64| file(folder, number).metadata().and_then(|it| it.modified()).ok();
    (0..FILES).min_by_key(written).unwrap_or(0)
}

/// The file appears whole or not at all.
fn write(path: &Path, title: &str, recorder: &Recorder, window: Duration) -> io::Result<()> {
    let trace = recorder.trace(window);
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let partial = path.with_extension("partial");
    trace.write_json(title, BufWriter::new(File::create(&partial)?))?;
    std::fs::rename(partial, path)
}
