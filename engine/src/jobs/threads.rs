//! Named pools of threads, from one validated description.

use std::collections::BTreeMap;
use std::sync::Arc;

use core_affinity::CoreId;

use crate::Error;
use crate::cpu::reset_float_mode;

const MAX_POOL_THREADS: usize = 256;
/// The executor nests a few small frames for each job that it shares. The rest is untouched.
const STACK_BYTES: usize = 32 << 20;
const JOBS: &str = "jobs";
const BACKGROUND: &str = "background";

/// A set of threads called `NAME-0`, `NAME-1` and so on. Clones share the threads.
#[derive(Clone)]
pub struct Pool(Arc<rayon::ThreadPool>);

crate::opaque_debug!(Pool);

impl Pool {
    /// The number of threads.
    pub fn size(&self) -> usize {
        self.0.current_num_threads()
    }

    /// Runs `work` on one of the threads, and waits for it. A `par_iter` inside stays in the pool.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.0.install(work)
    }

    /// Queues `work` and returns. A panic in it is logged.
    pub fn spawn(&self, work: impl FnOnce() + Send + 'static) {
        self.0.spawn_fifo(work);
    }
}

/// The threads of one or more apps, and a resource in each. Clones share the threads.
///
/// Systems run on the pool `jobs`, and [tasks](crate::Tasks) on `background`.
///
/// ```
/// # use hecaton::prelude::*;
/// let threads = Threads::builder().pool("jobs", 2).pool("dungeon", 1).build()?;
/// let town = App::with_threads(&threads);
/// let dungeon = App::with_threads(&threads.with_jobs_on("dungeon")?);
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone)]
pub struct Threads {
    /// By name. It always has `background`.
    pools: Arc<BTreeMap<String, Pool>>,
    jobs: Pool,
}

crate::opaque_debug!(Threads);

impl Threads {
    /// Starts from `jobs` with a thread for each core, and `background` with one for each four.
    pub fn builder() -> ThreadsBuilder {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let cores = cores.min(MAX_POOL_THREADS);
        ThreadsBuilder { pools: Vec::new() }.pool(JOBS, cores).pool(BACKGROUND, cores.div_ceil(4))
    }

    /// `jobs` job threads, and the default for everything else.
    pub fn new(jobs: usize) -> Result<Self, Error> {
        Self::builder().pool(JOBS, jobs).build()
    }

    /// The pool called `name`.
    pub fn pool(&self, name: &str) -> Result<&Pool, Error> {
        self.pools.get(name).ok_or_else(|| {
            let known = self.pools.keys();
            Error::Invalid(format!("there is no thread pool {name:?}: the pools are {known:?}"))
        })
    }

    /// The same threads, for an app whose systems run on the pool `name`.
    pub fn with_jobs_on(&self, name: &str) -> Result<Self, Error> {
        Ok(Self { jobs: self.pool(name)?.clone(), ..self.clone() })
    }

    /// The pool that runs systems.
    pub fn jobs(&self) -> &Pool {
        &self.jobs
    }

    /// The pool that runs work which outlives a frame.
    pub fn background(&self) -> &Pool {
        &self.pools[BACKGROUND]
    }
}

#[derive(Clone, Debug)]
struct PoolSpec {
    name: String,
    size: usize,
    cores: Option<Vec<usize>>,
}

/// Describes [`Threads`]. Nothing is checked or started before [`build`](Self::build).
#[derive(Clone, Debug)]
#[must_use]
pub struct ThreadsBuilder {
    pools: Vec<PoolSpec>,
}

impl ThreadsBuilder {
    /// Adds or replaces a pool of 1 to 256 threads.
    pub fn pool(self, name: &str, size: usize) -> Self {
        self.with(PoolSpec { name: name.to_owned(), size, cores: None })
    }

    /// Adds or replaces a pool with one thread pinned to each of `cores`.
    pub fn pinned_pool(self, name: &str, cores: impl IntoIterator<Item = usize>) -> Self {
        let cores: Vec<_> = cores.into_iter().take(MAX_POOL_THREADS + 1).collect();
        self.with(PoolSpec { name: name.to_owned(), size: cores.len(), cores: Some(cores) })
    }

    fn with(mut self, spec: PoolSpec) -> Self {
        self.pools.retain(|pool| pool.name != spec.name);
        self.pools.push(spec);
        self
    }

    /// Checks every pool, and then starts them. Their threads log within the present `tracing` span.
    pub fn build(self) -> Result<Threads, Error> {
        self.pools.iter().try_for_each(PoolSpec::check)?;
        let pools = self.pools.into_iter().map(PoolSpec::start);
        let pools = Arc::new(pools.collect::<Result<BTreeMap<_, _>, _>>()?);
        Ok(Threads { jobs: pools[JOBS].clone(), pools })
    }
}

impl PoolSpec {
    fn invalid(&self, why: impl std::fmt::Display) -> Error {
        Error::Invalid(format!("thread pool {:?} {why}", self.name))
    }

    fn check(&self) -> Result<(), Error> {
        if self.name.is_empty() || self.name.contains(char::is_control) {
            return Err(self.invalid("needs a name without control characters"));
        }
        if !(1..=MAX_POOL_THREADS).contains(&self.size) {
            let size = self.size;
            return Err(self.invalid(format!("has {size} threads: use 1 to {MAX_POOL_THREADS}")));
        }
        let Some(cores) = &self.cores else { return Ok(()) };
        let allowed: Vec<_> =
            core_affinity::get_core_ids().iter().flatten().map(|c| c.id).collect();
        match cores.iter().find(|core| !allowed.contains(core)) {
            Some(core) => Err(self.invalid(format!("is pinned to core {core}: use {allowed:?}"))),
            None => Ok(()),
        }
    }

    fn start(self) -> Result<(String, Pool), Error> {
        let (name, cores) = (self.name.clone(), self.cores.clone());
        let span = tracing::Span::current();
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(self.size)
            .spawn_handler(move |worker| {
                let thread = std::thread::Builder::new().name(format!("{name}-{}", worker.index()));
                let span = span.clone();
                thread
                    .stack_size(STACK_BYTES)
                    .spawn(move || span.in_scope(|| worker.run()))
                    .map(drop)
            })
            .panic_handler(|panic| {
                tracing::error!("spawned work panicked: {}", crate::error::panic_text(&*panic));
            })
            .start_handler(move |index| {
                reset_float_mode();
                hecaton_profiling::name_thread();
                if let Some(id) = cores.as_ref().map(|cores| cores[index])
                    && !core_affinity::set_for_current(CoreId { id })
                {
                    tracing::warn!("the system did not let a thread be pinned to core {id}");
                }
            })
            .build()
            .map_err(|cause| self.invalid(format!("could not start: {cause}")))?;
        Ok((self.name, Pool(Arc::new(threads))))
    }
}
