//! The always-on record of zones: one ring and one row of totals for each thread.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use thread_local::ThreadLocal;

use crate::clock::Timestamp;
use crate::label::MAX_LABELS;
use crate::{Label, Span, Trace, tracy};

/// Zones kept for each thread: over five seconds of 100 zones a frame at 120 frames a second.
const RING: usize = 1 << 16;
/// The oldest entries of a full ring, which a writer may overtake while they are being read.
const MAY_BE_OVERWRITTEN: usize = 1024;

thread_local! {
    static CURRENT: RefCell<Option<(Recorder, Arc<ThreadLog>)>> = const { RefCell::new(None) };
}

/// One thread's zones. Only that thread writes, so plain loads and stores are enough.
struct ThreadLog {
    thread: String,
    written: AtomicU64,
    /// The start, then the length shifted over the 16-bit label.
    ring: Box<[[AtomicU64; 2]]>,
    totals: Box<[AtomicU64]>,
}

impl ThreadLog {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            thread: std::thread::current().name().unwrap_or("unnamed").to_owned(),
            written: AtomicU64::new(0),
            ring: bytemuck::zeroed_slice_box(RING),
            totals: bytemuck::zeroed_slice_box(MAX_LABELS),
        })
    }
}

#[inline]
pub(crate) fn record(label: Label, start: Timestamp, end: Timestamp) {
    // A zone that ends while the thread's locals are being dropped has nowhere to go.
    let _ = CURRENT.try_with(|current| {
        let Some((_, log)) = &*current.borrow() else { return };
        let length = end.0.saturating_sub(start.0);
        let written = log.written.load(Relaxed);
        let entry = &log.ring[written as usize % RING];
        entry[0].store(start.0, Relaxed);
        entry[1].store(length << 16 | u64::from(label.index()), Relaxed);
        log.written.store(written + 1, Release);
        let total = &log.totals[usize::from(label.index())];
        total.store(total.load(Relaxed) + length, Relaxed);
    });
}

/// Collects the zones of the threads that have [entered](Self::enter) it. Clones share the record.
/// It holds about 1 MB for each thread and never grows past that.
#[derive(Clone)]
pub struct Recorder(Arc<ThreadLocal<Arc<ThreadLog>>>);

impl Default for Recorder {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

impl Recorder {
    /// An empty record.
    pub fn new() -> Self {
        tracy::start_if_asked();
        Self(Arc::default())
    }

    /// The recorder that this thread has entered, to hand to a thread that works on its behalf.
    pub fn current() -> Option<Self> {
        CURRENT.with_borrow(|current| current.as_ref().map(|(recorder, _)| recorder.clone()))
    }

    /// Sends this thread's zones here until the guard is dropped.
    pub fn enter(&self) -> Entered {
        let log = self.0.get_or(ThreadLog::new).clone();
        Entered { outer: CURRENT.replace(Some((self.clone(), log))), _thread: PhantomData }
    }

    /// The time spent under each name so far, summed over threads.
    pub fn totals(&self) -> BTreeMap<&'static str, Duration> {
        let total = |index: usize| self.0.iter().map(|log| log.totals[index].load(Relaxed)).sum();
        (Label::names().into_iter().enumerate())
            .map(|(index, name)| (name, Timestamp(total(index)).since(Timestamp(0))))
            .filter(|(_, total)| !total.is_zero())
            .collect()
    }

    /// The zones that began in the last `window`, as far back as each thread's 65,536 reach.
    pub fn trace(&self, window: Duration) -> Trace {
        let (names, now) = (Label::names(), Timestamp::now());
        let mut trace = Trace::default();
        for log in self.0.iter() {
            let written = log.written.load(Acquire) as usize;
            for at in written.saturating_sub(RING - MAY_BE_OVERWRITTEN)..written {
                let [start, packed] = log.ring[at % RING].each_ref().map(|x| x.load(Relaxed));
                let age = now.since(Timestamp(start));
                if let (true, Some(&name)) = (age <= window, names.get(packed as u16 as usize)) {
                    trace.spans.push(Span {
                        name,
                        thread: trace.threads.len(),
                        start: window - age,
                        duration: Timestamp(packed >> 16).since(Timestamp(0)),
                    });
                }
            }
            trace.threads.push(log.thread.clone());
        }
        trace
    }
}

/// Restores the thread's previous recorder when dropped.
#[must_use = "the thread leaves the recorder when this is dropped"]
pub struct Entered {
    outer: Option<(Recorder, Arc<ThreadLog>)>,
    _thread: PhantomData<*const ()>,
}

impl Drop for Entered {
    fn drop(&mut self) {
        let _ = CURRENT.try_with(|current| current.replace(self.outer.take()));
    }
}
