//! Instructions that safe Rust has no name for: prefetches, the floating-point mode and AVX2 loops.
#![expect(unsafe_code, reason = "intrinsics and assembly")]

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
/// It is only a hint to the processor, so the address need not be valid.
#[inline(always)]
pub fn prefetch_ahead<T>(item: *const T) {
    prefetch(item.wrapping_add(ITEMS_AHEAD));
}

/// Rounds to nearest and keeps subnormal numbers, which is the mode that Rust assumes.
///
/// A new thread inherits the mode of the one that made it, and audio or physics libraries are known
/// to switch to flush-to-zero. A result would then depend on which thread computed it.
#[inline]
pub(crate) fn reset_float_mode() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this loads the register's default value.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &0x1f80_u32, options(nostack, readonly));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this writes the register's default value.
    unsafe {
        std::arch::asm!("msr fpcr, xzr", options(nostack, nomem));
    }
}

/// Runs the loop with AVX2 and BMI2 where the processor has them. Rust never fuses or reorders
/// floating-point operations, so the results are the same.
#[inline]
pub(crate) fn for_each_with_avx2<I: Iterator>(items: I, each: &impl Fn(I::Item)) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi2")]
        fn for_each<I: Iterator>(items: I, each: &impl Fn(I::Item)) {
            items.for_each(each);
        }
        // SAFETY: the processor has the features.
        return unsafe { for_each(items, each) };
    }
    items.for_each(each);
}
