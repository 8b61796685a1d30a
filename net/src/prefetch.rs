//! Asks for memory ahead of its use. A connection's state is touched once a tick, so none is cached.

const LINE_BYTES: usize = 64;

/// The addresses need not be valid.
#[inline(always)]
pub fn prefetch_bytes(start: *const u8, bytes: usize) {
    for offset in (0..bytes).step_by(LINE_BYTES) {
        let line = start.wrapping_add(offset);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has the instruction, and it never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = line;
    }
}

/// Asks for those of `range` that there are.
#[inline(always)]
pub fn prefetch_range<T>(items: &[T], range: std::ops::Range<usize>) {
    prefetch(items.get(range.start..range.end.min(items.len())).unwrap_or_default());
}

#[inline(always)]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    let before = start.addr() % LINE_BYTES;
    prefetch_bytes(start.wrapping_sub(before), before + size_of_val(value));
}
