//! Optional allocation tracking.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tracy_client::{Client, ProfiledAllocator};

/// The system allocator, with every allocation counted and shown in Tracy's memory view. It does not
/// start Tracy.
///
/// ```
/// use hecaton_profiling::TrackedAllocator;
///
/// #[global_allocator]
/// static ALLOCATOR: TrackedAllocator = TrackedAllocator::new();
///
/// let before = ALLOCATOR.allocations();
/// std::hint::black_box(vec![1, 2, 3]);
/// assert!(ALLOCATOR.allocations() > before);
/// ```
pub struct TrackedAllocator {
    profiled: ProfiledAllocator<System>,
    allocations: AtomicU64,
}

impl TrackedAllocator {
    /// An allocator that has counted nothing.
    pub const fn new() -> Self {
        Self { profiled: ProfiledAllocator::new(System, 0), allocations: AtomicU64::new(0) }
    }

    /// Allocations and reallocations so far, on all threads.
    pub fn allocations(&self) -> u64 {
        self.allocations.load(Relaxed)
    }

    /// Tracy's allocator would start it, so that waits until it runs.
    #[inline]
    fn inner(&self) -> &dyn GlobalAlloc {
        if Client::is_running() { &self.profiled } else { &System }
    }
}

impl Default for TrackedAllocator {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: every call reaches `System` unchanged, directly or through Tracy's wrapper, so a block from
// either way may be freed by the other.
unsafe impl GlobalAlloc for TrackedAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.allocations.fetch_add(1, Relaxed);
        // SAFETY: the caller's contract is the inner allocator's.
        unsafe { self.inner().alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.allocations.fetch_add(1, Relaxed);
        // SAFETY: as in `alloc`.
        unsafe { self.inner().alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.allocations.fetch_add(1, Relaxed);
        // SAFETY: as in `alloc`.
        unsafe { self.inner().realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as in `alloc`.
        unsafe { self.inner().dealloc(pointer, layout) }
    }
}
