//! Runs a plan, times its jobs, and ranks them by what they cost.

use std::any::Any;
use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use hecaton_profiling::{Label, Recorder, Timestamp, Zone};
use parking_lot::Mutex;

use super::plan::{PlannedJob, Work};
use super::{Phase, Plan, Registry};
use crate::error::panic_text;
use crate::jobs::executor::{Executor, WAKE_NS};
use crate::jobs::parallel::Split;
use crate::system::context::{Concurrent, JobInfo, Shared};
use crate::{Error, Time};

/// A job this short costs as much to hand to another thread as to run.
const HAND_OVER_NS: u64 = 1_000;
const RANK_EVERY: u64 = 16;

struct Frame<'a> {
    jobs: &'a [PlannedJob],
    registry: &'a Registry,
    shared: Concurrent<'a>,
    times: &'a [Time],
    first_run: bool,
    /// The failure of the earliest job, so that the one reported does not depend on timing.
    failure: Mutex<Option<(u32, Error)>>,
    /// Dropping a payload may panic too, so they are kept until the jobs have ended.
    panics: Mutex<Vec<(Label, Box<dyn Any + Send>)>>,
    panicked: AtomicBool,
}

impl Plan {
    /// Runs every job, on the calling thread alone if there is no `executor` or too little to share.
    ///
    /// # Panics
    /// If a system panics, once the jobs that were running have ended.
    pub fn run(
        &mut self,
        registry: &Registry,
        shared: &mut Shared,
        times: &[Time],
        executor: Option<&Executor>,
    ) -> Result<(), Error> {
        let frame = Frame {
            jobs: &self.jobs,
            registry,
            shared: shared.concurrent(),
            times,
            first_run: self.runs == 0,
            failure: Mutex::default(),
            panics: Mutex::default(),
            panicked: AtomicBool::new(false),
        };
        if let Some(executor) = executor.filter(|_| self.worth_sharing) {
            // Other apps may share these threads, so each helper is told whose work it does.
            let (recorder, span) = (Recorder::current(), tracing::Span::current());
            executor.run(&self.nodes, &self.roots, &|jobs| {
                let _entered = (recorder.as_ref().map(Recorder::enter), span.enter());
                frame.run_jobs(jobs);
            });
        } else {
            frame.run_jobs(0..self.jobs.len() as u32);
        }
        if frame.panicked.into_inner() {
            report(frame.panics.into_inner());
        }
        let failure = frame.failure.into_inner();
        if self.runs < RANK_EVERY || self.runs.is_multiple_of(RANK_EVERY) {
            self.rank();
        }
        self.runs += 1;
        failure.map_or(Ok(()), |(_, error)| Err(error))
    }

    fn rank(&mut self) {
        let (mut shareable, mut longest) = (0, 0);
        for (index, job) in self.jobs.iter().enumerate().rev() {
            let cost_ns = job.measured.wall_ns.load(Relaxed).max(1);
            let after =
                self.nodes[index].dependents.iter().map(|&next| self.nodes[next as usize].rank_ns);
            self.nodes[index].rank_ns = cost_ns + after.max().unwrap_or(0);
            self.nodes[index].cost_ns = cost_ns;
            shareable += cost_ns.saturating_sub(HAND_OVER_NS);
            longest = longest.max(cost_ns);
        }
        self.roots.sort_unstable_by_key(|&job| Reverse(self.nodes[job as usize].rank_ns));
        self.worth_sharing = shareable.saturating_sub(longest) >= WAKE_NS;
    }

    /// The job that took longest in the last run.
    pub fn slowest(&self) -> Option<(&'static str, Duration)> {
        let last = |job: &PlannedJob| {
            (job.label.name(), Duration::from_nanos(job.measured.last_ns.load(Relaxed)))
        };
        self.jobs.iter().map(last).max_by_key(|&(_, time)| time)
    }
}

/// Panics with the first of `panics`, and its system's name.
#[cold]
fn report(panics: Vec<(Label, Box<dyn Any + Send>)>) -> ! {
    let message = format!("system {:?} panicked: {}", panics[0].0, panic_text(&*panics[0].1));
    // A panic in one of these while another unwinds would abort.
    for (_, payload) in panics {
        let _ = catch_unwind(AssertUnwindSafe(|| drop(payload)));
    }
    panic!("{message}");
}

impl Frame<'_> {
    /// It never unwinds, so all of a game's code runs under `catch_unwind`, even an error's `Display`.
    /// Jobs that were left in the executor would run in the next frame, beside those they conflict with.
    fn run_jobs(&self, jobs: impl Iterator<Item = u32>) {
        // Stages overlap, so a stage's zone spans the jobs of it that one thread runs in a row.
        let mut stage: Option<(Phase, Zone)> = None;
        let mut now = Timestamp::now();
        for index in jobs {
            if self.panicked.load(Relaxed) {
                continue;
            }
            let job = &self.jobs[index as usize];
            if stage.as_ref().is_none_or(|(phase, _)| *phase != job.phase) {
                now = stage.take().map_or(now, |(_, zone)| zone.end());
                stage = Some((job.phase, Zone::begin_at(job.phase_label, now)));
            }
            let (start, split, zone) = (now, Split::so_far(), Zone::begin_at(job.label, now));
            let run = || self.run_job(job).unwrap_or_else(|error| self.fail(index, error));
            let outcome = catch_unwind(AssertUnwindSafe(run));
            now = zone.end();
            self.measure(job, now.nanos_since(start), split);
            if let Err(payload) = outcome {
                self.panicked.store(true, Relaxed);
                self.panics.lock().push((job.label, payload));
            }
        }
    }

    #[inline]
    #[expect(
        unsafe_code,
        reason = "this is where the job graph's guarantee enters the type system"
    )]
    fn run_job(&self, job: &PlannedJob) -> Result<(), Error> {
        let Self { registry, shared, .. } = *self;
        let info = JobInfo { ids: job.ids, ..registry.lone_job(&self.times[job.time]) };
        // SAFETY: the plan orders this job against every job whose access conflicts with its own, and
        // the access of an `Apply` is everything.
        unsafe {
            match job.work {
                Work::System(index) => {
                    registry.run(index, shared.lend(&registry.entries[index].declaration, info))
                }
                Work::Apply(ref issuers) => registry.apply(issuers, shared.exclusive()),
            }
        }
    }

    #[inline]
    fn measure(&self, job: &PlannedJob, wall_ns: u64, before: Split) {
        let blend = |mean: &AtomicU64, sample: u64| {
            // One sample that the scheduler interrupted must not make a small job look large.
            let old = if self.first_run { sample } else { mean.load(Relaxed) };
            mean.store((old + sample.min(4 * old + HAND_OVER_NS)) / 2, Relaxed);
        };
        let after = Split::so_far();
        job.measured.last_ns.store(wall_ns, Relaxed);
        blend(&job.measured.wall_ns, wall_ns);
        blend(&job.measured.split_wall_ns, after.wall_ns - before.wall_ns);
        blend(&job.measured.split_work_ns, after.work_ns - before.work_ns);
    }

    #[cold]
    fn fail(&self, index: u32, error: Error) {
        let mut failure = self.failure.lock();
        let later = match &*failure {
            Some((first, _)) if *first < index => Some(error),
            _ => failure.replace((index, error)).map(|(_, error)| error),
        };
        if let Some(error) = later {
            tracing::error!("{error}");
        }
    }
}
