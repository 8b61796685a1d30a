//! Spaces one connection's packets at the rate that its link is limited to.
//!
//! A window cannot do that. It is a few packets at least, which on a short round trip is a high rate,
//! and it lets a tick's packets out in one burst, which a short queue drops.

use std::time::{Duration, Instant};

use crate::transport::pipe::Path;

/// Time that was not used is made up for this long after, as the driver's thread sleeps between polls.
const SLACK: Duration = Duration::from_millis(5);
/// The server sends about this much each time whatever its budget, so a lower rate would only queue it.
const LEAST_BYTES_PER_SEND: f64 = 320.0;

pub struct Pacer {
    bytes_per_second: f64,
    /// When the next packet may leave.
    next: Instant,
    /// Reliable bytes that no budget has made room for yet. QUIC sends datagrams first.
    streamed: usize,
}

impl Pacer {
    /// Follows the controller's limit, and takes it off the budget that `path` gives to each of the
    /// sends that are `interval` apart.
    pub fn follow(
        pacer: &mut Option<Self>,
        bytes_per_second: f64,
        (now, interval): (Instant, Duration),
        path: &mut Path,
    ) {
        let bytes_per_second = bytes_per_second.max(LEAST_BYTES_PER_SEND / interval.as_secs_f64());
        let (next, streamed) = pacer.as_ref().map_or((now, 0), |it| (it.next, it.streamed));
        let bytes_in = |time: Duration| (bytes_per_second * time.as_secs_f64()) as usize;
        path.window_bytes = path.window_bytes.min(bytes_in(path.round_trip.max(interval)));
        let for_stream = streamed.min(bytes_in(interval) / 2);
        path.queued_datagram_bytes += bytes_in(next.saturating_duration_since(now)) + for_stream;
        *pacer = Some(Self { bytes_per_second, next, streamed: streamed - for_stream });
    }

    /// The stream gets up to half of the next budgets for these.
    pub fn on_streamed(&mut self, bytes: usize) {
        self.streamed = (self.streamed + bytes).min(super::settings::SEND_WINDOW_BYTES);
    }

    pub fn is_due(&self, now: Instant) -> bool {
        self.next <= now
    }

    pub fn on_sent(&mut self, now: Instant, bytes: usize) {
        let start = self.next.max(now.checked_sub(SLACK).unwrap_or(now));
        self.next = start + Duration::from_secs_f64(bytes as f64 / self.bytes_per_second);
    }
}
