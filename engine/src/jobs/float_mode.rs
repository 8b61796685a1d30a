//! One floating-point mode for every job thread.
//!
//! A new thread inherits the mode of the one that made it, and audio or physics libraries are known
//! to switch to flush-to-zero. A result would then depend on which thread computed it.

/// Rounds to nearest and keeps subnormal numbers, which is the mode that Rust assumes.
#[inline]
pub(crate) fn reset() {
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
