//! Runs a graph of jobs on the threads of the current rayon pool.
//!
//! It is a work-stealing scheduler with one deque for each thread of the pool, but no thread owns one.
//! A thread takes a free deque, runs jobs from it, from the injector and from the other deques, and
//! gives it back when it finds none. So nobody ever waits for a job. When a thread has more ready work
//! than it can start, it offers a free deque to the pool with `rayon::join`. rayon thus does all the
//! parking and waking, and an idle thread stays free to help with a parallel query.
//!
//! Two invariants are checked with loom:
//! - Every job runs once, after its dependencies. Whoever makes a job ready also looks for it.
//! - Work worth sharing never waits while a deque is free. One thread queues work and then looks for a
//!   free deque, and another frees its deque and then looks for work. Each has a fence between its two
//!   steps, so at least one of them sees what the other did.

use std::sync::atomic::Ordering::{AcqRel, Relaxed, SeqCst};

use smallvec::SmallVec;

use super::primitives::{
    ArrayQueue, AtomicU32, AtomicU64, Injector, Stealer, Worker, fence, join, spin_loop,
};
use crate::cpu::reset_float_mode;

/// The least ready work for which another thread is woken.
pub(crate) const WAKE_NS: u64 = 15_000;
/// The injector allocates a block for every 63 jobs, so it gets no more than this in a frame.
const MAX_INJECTED: usize = 32;

/// A job's place in the graph. Dependencies always have lower indices than their dependents.
#[derive(Default)]
pub(crate) struct Node {
    pub dependents: SmallVec<[u32; 4]>,
    pub dependencies: u32,
    /// At least 1.
    pub cost_ns: u64,
    /// The cost of the longest path from the start of this job to the end of the graph.
    pub rank_ns: u64,
    /// Dependencies that have finished in this run.
    finished: AtomicU32,
}

impl Node {
    /// A job that has not been measured, and so counts as worth sharing.
    pub fn waiting_for(dependencies: usize) -> Self {
        Self { dependencies: dependencies as u32, cost_ns: WAKE_NS, ..Self::default() }
    }
}

/// Runs each job that the iterator yields. Asking for the next one reports the last as finished.
pub(crate) type RunJobs<'a> = dyn Fn(&mut dyn Iterator<Item = u32>) + Sync + 'a;

pub(crate) struct Executor {
    injector: Injector<u32>,
    free_deques: ArrayQueue<Worker<u32>>,
    stealers: Vec<Stealer<u32>>,
    /// The cost of the jobs in all queues. It rises before a push and falls after a pop.
    queued_ns: AtomicU64,
}

impl Executor {
    pub fn new(threads: usize) -> Self {
        let free_deques = ArrayQueue::new(threads);
        let deque = |_| {
            let deque = Worker::new_lifo();
            let stealer = deque.stealer();
            let _ = free_deques.push(deque);
            stealer
        };
        let stealers = (0..threads).map(deque).collect();
        Self { injector: Injector::new(), free_deques, stealers, queued_ns: AtomicU64::new(0) }
    }

    /// Runs the whole graph. `roots` are the jobs with no dependency, highest rank first.
    pub fn run(&self, nodes: &[Node], roots: &[u32], run_jobs: &RunJobs) {
        let deque = self.free_deques.pop().expect("every deque is free between runs");
        let cost = roots.iter().map(|&job| nodes[job as usize].cost_ns).sum();
        self.queued_ns.fetch_add(cost, Relaxed);
        let (injected, rest) = roots.split_at(roots.len().min(MAX_INJECTED));
        injected.iter().for_each(|&job| self.injector.push(job));
        rest.iter().rev().for_each(|&job| deque.push(job));
        Run { executor: self, nodes, run_jobs }.work(deque, None);
    }
}

struct Run<'a> {
    executor: &'a Executor,
    nodes: &'a [Node],
    run_jobs: &'a RunJobs<'a>,
}

impl Run<'_> {
    fn work(&self, mut deque: Worker<u32>, mut next: Option<u32>) {
        reset_float_mode();
        let Executor { free_deques, queued_ns, .. } = self.executor;
        loop {
            let mut jobs = ReadyJobs { run: self, deque: &deque, next, running: None, offer: None };
            (self.run_jobs)(&mut jobs);
            next = jobs.next;
            if let Some(offer) = jobs.offer {
                join(move || self.work(deque, next), move || self.work(offer, None));
                return;
            }
            let _ = free_deques.push(deque);
            fence(SeqCst);
            match (queued_ns.load(Relaxed) > 0).then(|| free_deques.pop()).flatten() {
                Some(again) => deque = again,
                None => return,
            }
            spin_loop();
        }
    }
}

/// The jobs that one thread runs until it finds none, or has a deque to offer.
struct ReadyJobs<'a> {
    run: &'a Run<'a>,
    deque: &'a Worker<u32>,
    /// Taken from the queues, and held while a deque is offered.
    next: Option<u32>,
    running: Option<u32>,
    offer: Option<Worker<u32>>,
}

impl ReadyJobs<'_> {
    fn node(&self, job: u32) -> &Node {
        &self.run.nodes[job as usize]
    }

    fn dequeued(&self, job: u32) -> u32 {
        self.run.executor.queued_ns.fetch_sub(self.node(job).cost_ns, Relaxed);
        job
    }

    /// Queues the jobs that `job` makes ready, and returns the most urgent one at hand.
    fn finish(&self, job: u32) -> Option<u32> {
        let mut ready = SmallVec::<[u32; 256]>::new();
        for &dependent in &self.node(job).dependents {
            let Node { dependencies, finished, .. } = self.node(dependent);
            if *dependencies == 1 {
                ready.push(dependent);
            } else if finished.fetch_add(1, AcqRel) + 1 == *dependencies {
                finished.store(0, Relaxed);
                ready.push(dependent);
            }
        }
        ready.extend(self.deque.pop().map(|job| self.dequeued(job)));
        ready.sort_unstable_by_key(|&job| self.node(job).rank_ns);
        let most_urgent = ready.pop();
        for job in ready {
            self.run.executor.queued_ns.fetch_add(self.node(job).cost_ns, Relaxed);
            self.deque.push(job);
        }
        most_urgent
    }

    fn look_for_job(&self) -> Option<u32> {
        let Executor { injector, stealers, .. } = self.run.executor;
        let steal = || injector.steal().or_else(|| stealers.iter().map(Stealer::steal).collect());
        let stolen = || std::iter::repeat_with(steal).find(|steal| !steal.is_retry())?.success();
        self.deque.pop().or_else(stolen).map(|job| self.dequeued(job))
    }
}

impl Iterator for ReadyJobs<'_> {
    type Item = u32;

    fn next(&mut self) -> Option<u32> {
        if let Some(job) = self.next.take() {
            self.running = Some(job);
            return self.running;
        }
        let job = self
            .running
            .take()
            .and_then(|done| self.finish(done))
            .or_else(|| self.look_for_job())?;
        let queued_ns = self.run.executor.queued_ns.load(Relaxed);
        if queued_ns > 0 && queued_ns + self.node(job).cost_ns >= WAKE_NS {
            fence(SeqCst);
            self.offer = self.run.executor.free_deques.pop();
            if self.offer.is_some() {
                self.next = Some(job);
                return None;
            }
        }
        self.running = Some(job);
        self.running
    }
}

#[cfg(all(test, hecaton_loom))]
#[path = "executor_model.rs"]
mod model;
