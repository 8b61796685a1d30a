//! The executor's invariants, under every interleaving with up to a few preemptions.
#![expect(unsafe_code, reason = "loom checks every access")]

use loom::cell::UnsafeCell;
use loom::sync::{Condvar, Mutex};

use super::{Executor, Node};

struct Runs(Vec<UnsafeCell<u32>>);

// SAFETY: loom fails the test on any access that the executor has not ordered.
unsafe impl Sync for Runs {}

/// Runs the graph, and checks that each job ran once and saw what its dependencies wrote.
fn check(threads: usize, edges: &[(u32, u32)], during: &(dyn Fn(u32) + Sync)) {
    let jobs = edges.iter().map(|edge| edge.1 + 1).max().unwrap();
    let mut nodes: Vec<_> = (0..jobs).map(|_| Node::waiting_for(0)).collect();
    for &(from, to) in edges {
        nodes[from as usize].dependents.push(to);
        nodes[to as usize].dependencies += 1;
    }
    let roots: Vec<_> = (0..jobs).filter(|&job| nodes[job as usize].dependencies == 0).collect();
    let runs = &Runs((0..jobs).map(|_| UnsafeCell::new(0)).collect());
    // SAFETY: loom tracks the access.
    let count = |job: u32| runs.0[job as usize].with(|count| unsafe { *count });
    Executor::new(threads).run(&nodes, &roots, &|jobs| {
        for job in jobs {
            edges.iter().filter(|edge| edge.1 == job).for_each(|edge| assert_eq!(count(edge.0), 1));
            during(job);
            // SAFETY: loom tracks the access.
            runs.0[job as usize].with_mut(|count| unsafe { *count += 1 });
        }
    });
    (0..jobs).for_each(|job| assert_eq!(count(job), 1));
}

fn model(preemptions: usize, test: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 10_000;
    builder.check(test);
}

#[test]
fn a_diamond_runs_each_job_once_after_its_dependencies() {
    model(5, || check(2, &[(0, 1), (0, 2), (1, 3), (2, 3)], &|_| ()));
}

#[test]
fn many_roots_meet_in_one_job() {
    model(4, || check(2, &[(0, 3), (1, 3), (2, 3)], &|_| ()));
}

/// Two threads that look for work can yield to each other, which multiplies the interleavings.
#[test]
fn three_threads_meet_in_one_job() {
    model(1, || check(3, &[(0, 3), (1, 3), (2, 3)], &|_| ()));
}

/// Jobs 2 and 3 each wait for the other to start, so a lost wake-up is a deadlock. They become
/// ready just as the thread that ran job 1 may be leaving.
#[test]
fn ready_work_never_waits_while_a_deque_is_free() {
    model(5, || {
        let (started, both) = (Mutex::new(0), Condvar::new());
        check(2, &[(0, 2), (0, 3)], &|job| {
            if job >= 2 {
                let mut started = started.lock().unwrap();
                *started += 1;
                both.notify_all();
                while *started < 2 {
                    started = both.wait(started).unwrap();
                }
            }
        });
    });
}
