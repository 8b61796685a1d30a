//! A client's settings.

use std::time::Duration;

/// How much a client applies in one frame. What is left waits for the next, in order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Budget {
    /// 256 packets by default.
    pub max_packets: usize,
    /// 1 MB by default. The packet that crosses it is the last.
    pub max_bytes: usize,
    /// Applied whatever the other limits say, so that the client always advances. At least 1.
    pub min_packets: usize,
    /// 2 ms by default. The packet that crosses it is the last.
    pub time: Duration,
}

impl Budget {
    /// Everything that is waiting, for a loading screen or a test.
    pub const DRAIN_ALL: Self = Self {
        max_packets: usize::MAX,
        max_bytes: usize::MAX,
        min_packets: 1,
        time: Duration::MAX,
    };
}

impl Default for Budget {
    fn default() -> Self {
        let time = Duration::from_millis(2);
        Self { max_packets: 256, max_bytes: 1 << 20, min_packets: 1, time }
    }
}

/// How long a client holds its input back before it acts on it. It then predicts that much less, so what
/// other players do causes smaller corrections. A delay is at most 64 ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputDelay {
    /// Always this long, to the nearest tick.
    Fixed(Duration),
    /// As much of the round trip as it can cover, up to this long.
    UpTo(Duration),
}

/// How a client runs. Start from the default, and set the fields that you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClientConfig {
    /// What each frame applies, in `Stage::Receive`. With `None`, call [`Client::apply`](crate::Client::apply).
    pub budget: Option<Budget>,
    /// The most packets in each of the two inbound queues. 8192 by default.
    pub max_queued_packets: usize,
    /// The most bytes in each of them. 128 MB by default.
    pub max_queued_bytes: usize,
    /// The most replicated state that the client accepts, quantised. 256 MB by default.
    pub max_replica_bytes: usize,
    /// How long a server has to answer. 10 seconds by default.
    pub connect_timeout: Duration,
    /// How long a [session](crate::Client::join) tries to get a lost connection back. 60 seconds by
    /// default, and zero turns rejoining off.
    pub rejoin_for: Duration,
    /// How long remote entities keep moving once the server falls silent. 100 ms by default.
    pub max_extrapolation: Duration,
    /// None by default. A change holds at once.
    pub input_delay: InputDelay,
    /// Logs each rollback's component, tick and both values, and sends them as
    /// [`Mispredicted`](crate::Mispredicted) events. Off by default.
    pub explain_rollbacks: bool,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            budget: Some(Budget::default()),
            max_queued_packets: 8192,
            max_queued_bytes: 128 << 20,
            max_replica_bytes: 256 << 20,
            connect_timeout: Duration::from_secs(10),
            rejoin_for: Duration::from_secs(60),
            max_extrapolation: Duration::from_millis(100),
            input_delay: InputDelay::Fixed(Duration::ZERO),
            explain_rollbacks: false,
        }
    }
}
