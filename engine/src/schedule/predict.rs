//! Replays measured job costs through the graph, for a number of threads that is not at hand.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use super::JobGraph;
use crate::jobs::executor::WAKE_NS;
use crate::jobs::parallel::BATCHES_PER_THREAD;

const WAKE: Duration = Duration::from_nanos(WAKE_NS);
const LEAST_BATCH: Duration = Duration::from_micros(2);

impl JobGraph {
    /// Simulates the frame on `threads` threads (1 to 1024). Each job runs its serial part, and then
    /// its parallel loops in batches; ready work starts longest remaining path first; a thread that
    /// was idle takes 15 µs to wake, and is left asleep for less work than that. Memory bandwidth and
    /// shared caches are not modelled, so a real frame is slower.
    pub fn predict(&self, threads: usize) -> Duration {
        let threads = threads.clamp(1, 1024);
        let (mut dependents, mut waiting) =
            (vec![Vec::new(); self.jobs.len()], vec![0; self.jobs.len()]);
        for edge in &self.edges {
            dependents[edge.from].push(edge.to);
            waiting[edge.to] += 1;
        }
        let mut rank = vec![Duration::ZERO; self.jobs.len()];
        for (index, job) in self.jobs.iter().enumerate().rev() {
            let after = dependents[index].iter().map(|&next| rank[next]).max().unwrap_or_default();
            rank[index] = after + job.serial + job.divisible / threads as u32;
        }
        let batches = |job: usize| {
            let most = self.jobs[job].divisible.as_nanos() / LEAST_BATCH.as_nanos();
            (most as usize).clamp(1, threads * BATCHES_PER_THREAD) as u32
        };
        // A piece is a job's serial part, or one of its batches.
        let mut pieces_left: Vec<_> = (0..self.jobs.len()).map(|job| 1 + batches(job)).collect();
        let serial_part = |job: usize| (rank[job], job, self.jobs[job].serial);
        let mut ready: BinaryHeap<_> =
            (0..self.jobs.len()).filter(|&job| waiting[job] == 0).map(serial_part).collect();
        let (mut running, mut now) = (BinaryHeap::new(), Duration::ZERO);
        loop {
            // The thread that has just finished a piece is awake.
            let mut wake = Duration::ZERO;
            let mut in_sight = ready.iter().scan(Duration::ZERO, |sum, &(_, _, time)| {
                *sum += time;
                Some(*sum)
            });
            let wanted = if in_sight.any(|sum| sum >= WAKE) { threads } else { running.len() + 1 };
            while running.len() < wanted
                && let Some((_, job, time)) = ready.pop()
            {
                running.push(Reverse((now + wake + time, job)));
                wake = WAKE;
            }
            let Some(Reverse((end, job))) = running.pop() else { return now };
            now = end;
            pieces_left[job] -= 1;
            if pieces_left[job] == batches(job) {
                let batch = (rank[job], job, self.jobs[job].divisible / batches(job));
                ready.extend((0..batches(job)).map(|_| batch));
            } else if pieces_left[job] == 0 {
                for &next in &dependents[job] {
                    waiting[next] -= 1;
                    ready.extend((waiting[next] == 0).then(|| serial_part(next)));
                }
            }
        }
    }
}
