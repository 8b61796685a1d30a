//! Work that outlives a frame, with its result delivered to a system.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use hecaton_profiling::{Recorder, zone};
use parking_lot::Mutex;

use crate::error::panic_text;
use crate::{App, Error, Pool, Result, Threads};

const MAX_OUTSTANDING: usize = 1 << 16;

/// Names a task or a bundle among the results. Ids rise in the order of spawning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(u64);

/// How a task or a bundle ended. A panic counts as a failure.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished<T> {
    /// What spawning it returned.
    pub id: TaskId,
    /// Its value, or its first failure.
    pub result: Result<T>,
}

/// A resource that runs work on the `background` pool and hands back values of type `T`. Add it
/// with [`App::add_tasks`]. It holds at most 65,536 tasks whose results have not been taken.
///
/// The frame in which a result arrives depends on timing, so it counts as an input to the game.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Path(Vec<Vec3>);
///
/// fn plan(mut tasks: ResMut<Tasks<Path>>) -> Result {
///     tasks.spawn(|| Ok(Path(vec![Vec3::ZERO, Vec3::X])))?;
///     Ok(())
/// }
///
/// fn follow(mut tasks: ResMut<Tasks<Path>>, mut commands: Commands) -> Result {
///     while let Some(task) = tasks.take_finished() {
///         commands.spawn((task.result?,));
///     }
///     Ok(())
/// }
///
/// let mut app = App::new();
/// app.add_tasks::<Path>().add_systems(Stage::Startup, plan).add_systems(Stage::Frame, follow);
/// while app.world().is_empty() {
///     app.update()?;
/// }
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct Tasks<T> {
    pool: Pool,
    recorder: Recorder,
    spawned: u64,
    outstanding: usize,
    finished: Arc<Mutex<VecDeque<Finished<T>>>>,
}

crate::opaque_debug!(Tasks<T>);

impl App {
    /// Adds the resource [`Tasks<T>`].
    pub fn add_tasks<T: Send + 'static>(&mut self) -> &mut Self {
        let pool = self.resource::<Threads>().background().clone();
        let recorder = self.recorder().clone();
        let tasks =
            Tasks::<T> { pool, recorder, spawned: 0, outstanding: 0, finished: Arc::default() };
        self.resources().get_or_insert_with(|| tasks);
        self
    }
}

impl<T: Send + 'static> Tasks<T> {
    /// Starts `work`, or refuses it at the limit.
    pub fn spawn(
        &mut self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<TaskId, Error> {
        let (id, finished) = (self.admit(1)?, self.finished.clone());
        self.start(move || {
            let result = caught(work);
            finished.lock().push_back(Finished { id, result });
        });
        Ok(id)
    }

    /// The oldest result that has not been taken.
    pub fn take_finished(&mut self) -> Option<Finished<T>> {
        let finished = self.finished.lock().pop_front()?;
        self.outstanding -= 1;
        Some(finished)
    }

    /// Tasks and bundles that are running, or whose results have not been taken.
    pub fn outstanding(&self) -> usize {
        self.outstanding
    }

    fn admit(&mut self, parts: usize) -> Result<TaskId, Error> {
        if self.outstanding + parts.max(1) > MAX_OUTSTANDING {
            return Err(Error::Invalid(format!(
                "more than {MAX_OUTSTANDING} background tasks are outstanding: take their results \
                 with Tasks::take_finished before spawning more"
            )));
        }
        self.outstanding += 1;
        self.spawned += 1;
        Ok(TaskId(self.spawned))
    }

    fn start(&self, work: impl FnOnce() + Send + 'static) {
        let recorder = self.recorder.clone();
        self.pool.spawn(move || {
            let _entered = recorder.enter();
            zone!("background task");
            work();
        });
    }
}

impl<T: Send + 'static> Tasks<Vec<T>> {
    /// Starts `parts`, which finish as one: with all their values in order, or with the first
    /// failure. After a failure, parts that have not started are skipped, and `rollback` gets the
    /// value of each one that succeeded: before the failure is delivered, latest part first, or as
    /// soon as it ends if it was still running.
    pub fn spawn_bundle<Part: FnOnce() -> Result<T> + Send + 'static>(
        &mut self,
        parts: impl IntoIterator<Item = Part>,
        rollback: impl Fn(T) + Send + Sync + 'static,
    ) -> Result<TaskId, Error> {
        let parts: Vec<_> = parts.into_iter().take(MAX_OUTSTANDING + 1).collect();
        if parts.is_empty() {
            return self.spawn(|| Ok(Vec::new()));
        }
        let bundle = Arc::new(Bundle {
            id: self.admit(parts.len())?,
            size: parts.len(),
            values: Mutex::new(Some(Vec::new())),
            rollback: Box::new(rollback),
            finished: self.finished.clone(),
        });
        for (index, part) in parts.into_iter().enumerate() {
            let bundle = bundle.clone();
            self.start(move || bundle.run(index, part));
        }
        Ok(bundle.id)
    }
}

struct Bundle<T> {
    id: TaskId,
    size: usize,
    /// Taken by whichever part completes the bundle, so that happens once.
    values: Mutex<Option<Vec<(usize, T)>>>,
    rollback: Box<dyn Fn(T) + Send + Sync>,
    finished: Arc<Mutex<VecDeque<Finished<Vec<T>>>>>,
}

impl<T> Bundle<T> {
    fn run(&self, index: usize, part: impl FnOnce() -> Result<T>) {
        if self.values.lock().is_none() {
            return;
        }
        let outcome = caught(part);
        let mut guard = self.values.lock();
        let Some(values) = &mut *guard else {
            drop(guard);
            return outcome.into_iter().for_each(|late| self.undo(late));
        };
        let failure = outcome.map(|value| values.push((index, value))).err();
        if failure.is_none() && values.len() < self.size {
            return;
        }
        let mut values = guard.take().unwrap_or_default();
        drop(guard);
        values.sort_by_key(|&(index, _)| index);
        let values = values.into_iter().map(|(_, value)| value);
        let result = match failure {
            None => Ok(values.collect()),
            Some(failure) => {
                values.rev().for_each(|value| self.undo(value));
                Err(failure)
            }
        };
        self.finished.lock().push_back(Finished { id: self.id, result });
    }

    fn undo(&self, value: T) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| (self.rollback)(value))) {
            tracing::error!("a bundle's rollback panicked: {}", panic_text(&*panic));
        }
    }
}

fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(format!("the task panicked: {}", panic_text(&*panic)).into()))
}
