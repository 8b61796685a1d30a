//! Asks for memory ahead of its use. A connection's state is touched once a tick, so none is cached.

const LINE_BYTES: usize = 64;

/// The addresses need not be valid.
#[inline(always)]
pub fn prefetch_bytes(start: *const u8, bytes: usize) {
    for offset in (0..bytes).step_by(LINE_BYTES) {
        hecaton::internal::prefetch(start.wrapping_add(offset));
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
