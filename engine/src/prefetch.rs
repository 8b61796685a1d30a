//! Hints to load memory before a loop reaches it.

const ITEMS_AHEAD: usize = 64;

/// Starts loading the cache line at an address, which need not be valid.
#[inline(always)]
pub fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

/// Starts loading a later item of the same column, for a loop that moves through it roughly in order.
#[inline(always)]
pub fn prefetch_ahead<T>(item: *const T) {
    prefetch(item.wrapping_add(ITEMS_AHEAD));
}
