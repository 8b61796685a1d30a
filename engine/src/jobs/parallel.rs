//! Splits a loop over the job threads when its measured cost pays for that.

use std::cell::Cell;
use std::ops::{Range, RangeInclusive};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use crossbeam_utils::CachePadded;
use hecaton_profiling::{Recorder, Timestamp, zone};
use smallvec::SmallVec;

use crate::cpu::reset_float_mode;

/// The least work for which another thread is woken.
const SHARE_NS: f32 = 8_000.0;
/// The least work in a batch, which keeps claiming and timing one under 3% of it.
const BATCH_NS: f32 = 2_000.0;
/// More batches even out work that is more expensive in some places than in others.
pub(crate) const BATCHES_PER_THREAD: usize = 16;

/// Reading the clock is much of the cost of a loop shorter than a batch, so it skips this many runs.
const MAX_UNTIMED: u8 = 7;

thread_local! {
    static SPLIT: Cell<Split> = const { Cell::new(Split { wall_ns: 0, work_ns: 0 }) };
}

/// The time that a thread has spent in loops that can be split, for the graph's predictions.
#[derive(Clone, Copy)]
pub(crate) struct Split {
    pub wall_ns: u64,
    /// Summed over the threads that took part.
    pub work_ns: u64,
}

impl Split {
    #[inline]
    pub fn so_far() -> Self {
        SPLIT.get()
    }
}

/// A parallel loop that remembers what it costs: a cheap one runs inline, and an expensive one is shared
/// with whichever job threads are idle. It does not allocate. Keep one for each loop.
///
/// Where the batches begin and end depends on timing, so the result must not.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Particles(Vec<Vec3>);
///
/// fn fall(mut particles: ResMut<Particles>, mut parallel: Local<Parallel>) {
///     parallel.for_each_mut(&mut particles.0, |_index, particle| particle.y -= 1.0);
/// }
/// # let mut app = App::new();
/// # app.insert_resource(Particles(vec![Vec3::ZERO; 1000])).run_once(fall).unwrap();
/// # assert!(app.resource::<Particles>().0.iter().all(|p| p.y == -1.0));
/// ```
#[derive(Clone, Debug)]
pub struct Parallel {
    item_ns: f32,
    /// Runs since the last that was timed.
    untimed: u8,
}

impl Default for Parallel {
    /// A loop is taken to be expensive until it has been measured.
    fn default() -> Self {
        Self { item_ns: SHARE_NS, untimed: 0 }
    }
}

impl Parallel {
    /// Calls `batch` with ranges that together cover `0..len` once.
    pub fn for_each_range(&mut self, len: usize, batch: impl Fn(Range<usize>) + Sync) {
        if len == 0 {
            return;
        }
        if self.untimed < MAX_UNTIMED && self.item_ns * (len as f32) < BATCH_NS {
            self.untimed += 1;
            call(&batch, 0..len);
        } else {
            self.untimed = 0;
            self.run(len, &batch);
        }
    }

    /// Calls `batch` with slices that together cover `items` once, and the index where each starts.
    #[expect(unsafe_code, reason = "a slice is split at places that are chosen as the loop runs")]
    pub fn for_each_slice<T: Send>(
        &mut self,
        items: &mut [T],
        batch: impl Fn(usize, &mut [T]) + Sync,
    ) {
        // The atomic only lets threads share the pointer.
        let first = AtomicPtr::new(items.as_mut_ptr());
        self.for_each_range(items.len(), |range| {
            // SAFETY: the ranges are within `items`, which is borrowed, and no two overlap. `T` is `Send`.
            let slice = unsafe {
                std::slice::from_raw_parts_mut(first.load(Relaxed).add(range.start), range.len())
            };
            batch(range.start, slice);
        });
    }

    /// Calls `each` once with every item and its index.
    pub fn for_each_mut<T: Send>(&mut self, items: &mut [T], each: impl Fn(usize, &mut T) + Sync) {
        self.for_each_slice(items, |start, slice| {
            (start..).zip(slice).for_each(|(index, item)| each(index, item));
        });
    }

    fn run(&mut self, len: usize, batch: &(dyn Fn(Range<usize>) + Sync)) {
        let (before, start) = (SPLIT.get(), Timestamp::now());
        // Outside a pool, rayon would start its global one.
        let threads = rayon::current_thread_index().map_or(1, |_| rayon::current_num_threads());
        let workers = ((self.item_ns * len as f32 / SHARE_NS) as usize).min(threads).min(len);
        // Threads claim batches past the end of their partition, which must not wrap around.
        let shared_ns = if workers > 1 && isize::try_from(len).is_ok() {
            let least = ((BATCH_NS / self.item_ns) as usize).max(1);
            let grain = least..=len.div_ceil(workers * BATCHES_PER_THREAD).max(least);
            Some(Loop::run(len, workers, grain, batch))
        } else {
            batch(0..len);
            None
        };
        let wall_ns = Timestamp::now().nanos_since(start);
        let work_ns = shared_ns.unwrap_or(wall_ns);
        // Quick to rise and slow to fall: running an expensive loop inline is the worse mistake.
        let measured = (work_ns as f32 / len as f32).max(0.01);
        self.item_ns = measured.max((self.item_ns + measured) / 2.0);
        SPLIT.set(Split { wall_ns: before.wall_ns + wall_ns, work_ns: before.work_ns + work_ns });
    }
}

/// Keeps a loop's body from being compiled twice.
#[inline(never)]
fn call(batch: &dyn Fn(Range<usize>), range: Range<usize>) {
    batch(range);
}

/// Each thread starts on a partition of its own, so it meets the same data in every frame, and then
/// helps with the others.
struct Loop<'a> {
    partitions: SmallVec<[CachePadded<(AtomicUsize, usize)>; 16]>,
    grain: RangeInclusive<usize>,
    batch: &'a (dyn Fn(Range<usize>) + Sync),
    recorder: Option<Recorder>,
    span: tracing::Span,
    work_ns: AtomicU64,
}

impl<'a> Loop<'a> {
    /// Returns the time that it took, summed over threads.
    fn run(
        len: usize,
        workers: usize,
        grain: RangeInclusive<usize>,
        batch: &'a (dyn Fn(Range<usize>) + Sync),
    ) -> u64 {
        let count = workers.min(16);
        let edge = |index: usize| (len as u128 * index as u128 / count as u128) as usize;
        let partition = |index| CachePadded::new((AtomicUsize::new(edge(index)), edge(index + 1)));
        let (partitions, recorder) = ((0..count).map(partition).collect(), Recorder::current());
        let span = tracing::Span::current();
        let shared = Self { partitions, grain, batch, recorder, span, work_ns: AtomicU64::new(0) };
        shared.share(workers);
        shared.work_ns.into_inner()
    }

    fn share(&self, threads: usize) {
        if threads > 1 {
            rayon::join(|| self.share(threads / 2), || self.share(threads - threads / 2));
            return;
        }
        reset_float_mode();
        let _entered = (self.recorder.as_ref().map(Recorder::enter), self.span.enter());
        let start = Timestamp::now();
        let own = rayon::current_thread_index().unwrap_or(0) % self.partitions.len();
        for partition in self.partitions[own..].iter().chain(&self.partitions[..own]) {
            let (next, end) = &**partition;
            loop {
                // Batches shrink towards the end, so the threads finish together and none falls asleep
                // just before the next loop.
                let left = end.saturating_sub(next.load(Relaxed));
                let grain = (left / 3).clamp(*self.grain.start(), *self.grain.end());
                let first = next.fetch_add(grain, Relaxed);
                if first >= *end {
                    break;
                }
                zone!("batch");
                (self.batch)(first..(first + grain).min(*end));
            }
        }
        self.work_ns.fetch_add(Timestamp::now().nanos_since(start), Relaxed);
    }
}
