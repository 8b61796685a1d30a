//! Loads the next client's state into the cache while this one is served.
//!
//! A client's slots are touched once a round, so with many clients they are never cached, and the
//! processor cannot guess where the next client's are. Some processors drop requests beyond about 20
//! cache lines, so we ask for one block, which is 14, at each step of the work. This is the server's
//! only prefetching, and `docs/performance.md` has what it gains.

use super::Recipient;
use crate::server::view::{Block, LANES};

const LINE_BYTES: usize = 64;

/// The blocks of the next client that have not been asked for, in the order of its round robin.
#[derive(Default)]
pub struct Prefetch<'a>([&'a [Block]; 2]);

impl<'a> Prefetch<'a> {
    /// Asks for the start of the log, which the next acknowledgements are about.
    pub fn new(next: &'a Recipient) -> Self {
        let (datagrams, carried) =
            (next.log.datagrams.as_slices().0, next.log.carried.as_slices().0);
        Self::now(&datagrams[..datagrams.len().min(8)]);
        Self::now(&carried[..carried.len().min(16)]);
        let blocks = &next.view.blocks;
        let (before, after) = blocks.split_at(blocks.len().min(next.cursor.slot / LANES));
        Self([after, before])
    }

    /// Asks for one more block.
    #[inline(always)]
    pub fn step(&mut self) {
        let [after, before] = &mut self.0;
        if let Some(block) = after.split_off_first().or_else(|| before.split_off_first()) {
            Self::now(block);
        }
    }

    /// Asks for something small.
    #[inline(always)]
    pub fn now<T: ?Sized>(value: &T) {
        for offset in (0..size_of_val(value)).step_by(LINE_BYTES) {
            let _line = std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset);
            #[cfg(target_arch = "x86_64")]
            // SAFETY: a prefetch is only a hint, and never faults.
            unsafe {
                std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_line);
            }
        }
    }
}
