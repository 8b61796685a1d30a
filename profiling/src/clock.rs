//! The cheapest monotonic clock that the processor has.

use std::sync::LazyLock;
use std::time::Duration;

static CLOCK: LazyLock<quanta::Clock> = LazyLock::new(quanta::Clock::new);

/// A reading of the processor's cycle counter, or of the system clock where that is unreliable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(pub(crate) u64);

impl Timestamp {
    /// Reads the clock, in about 10 ns.
    #[inline]
    pub fn now() -> Self {
        Self(CLOCK.raw())
    }

    /// Nanoseconds from `earlier` to this reading, or 0 if `earlier` is later.
    #[inline]
    pub fn nanos_since(self, earlier: Self) -> u64 {
        CLOCK.delta_as_nanos(earlier.0, self.0)
    }

    /// The time from `earlier` to this reading, or zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.nanos_since(earlier))
    }
}
