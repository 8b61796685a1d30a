//! A congestion controller that tells a lossy link from a full one.
//!
//! Cubic halves its rate for any loss, and so carries almost nothing over a radio link that loses
//! packets at random. This one backs off when a queue builds, which shows as a longer round trip, or
//! when more is lost than such a link would lose.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory};

const PACKET_BYTES: u64 = 1200;
const INITIAL_WINDOW: u64 = 32 * PACKET_BYTES;
const MIN_WINDOW: u64 = 4 * PACKET_BYTES;
const MAX_WINDOW: u64 = 4 << 20;
/// Loss above this share is congestion, whatever the round trip.
const RANDOM_LOSS: f64 = 0.25;
/// The loss is averaged over about this many bytes.
const LOSS_MEMORY_BYTES: f64 = 200.0 * PACKET_BYTES as f64;
/// A round trip may grow by half and by this much, which covers acknowledgements that wait for a tick.
const DELAY_ALLOWANCE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Tolerant {
    window: u64,
    /// When it last backed off. Until it has, the window doubles each round trip.
    backed_off: Option<Instant>,
    loss: f64,
    /// The bytes of the acknowledgement that is being read.
    acked: u64,
    is_queueing: bool,
}

impl Default for Tolerant {
    fn default() -> Self {
        Self { window: INITIAL_WINDOW, backed_off: None, loss: 0.0, acked: 0, is_queueing: false }
    }
}

impl Tolerant {
    fn observe(&mut self, bytes: u64, lost: f64) {
        self.loss += (lost - self.loss) * (bytes as f64 / LOSS_MEMORY_BYTES).min(1.0);
    }

    /// At most once a round trip: `sent` is when the packet that gave the signal left.
    fn back_off(&mut self, now: Instant, sent: Instant) {
        if self.backed_off.is_none_or(|last| sent > last) {
            (self.window, self.backed_off) = ((self.window * 7 / 10).max(MIN_WINDOW), Some(now));
        }
    }
}

impl Controller for Tolerant {
    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _: bool, rtt: &RttEstimator) {
        self.observe(bytes, 0.0);
        self.acked += bytes;
        self.is_queueing = rtt.get() > rtt.min() * 3 / 2 + DELAY_ALLOWANCE;
        if rtt.get() > rtt.min() * 2 + DELAY_ALLOWANCE * 4 {
            self.back_off(now, sent);
        }
    }

    fn on_end_acks(&mut self, _: Instant, in_flight: u64, _: bool, _: Option<u64>) {
        // The server spends by the window and so is never blocked by it. Half full counts as in use.
        let acked = std::mem::take(&mut self.acked);
        if 2 * (in_flight + acked) >= self.window && !self.is_queueing && self.loss <= RANDOM_LOSS {
            let growth = if self.backed_off.is_none() { acked } else { acked / 8 };
            self.window = (self.window + growth).min(MAX_WINDOW);
        }
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        self.observe(lost, 1.0);
        // A signal with nothing lost is a router's explicit mark.
        if self.is_queueing || self.loss > RANDOM_LOSS || lost == 0 {
            self.back_off(now, sent);
        }
        if persistent {
            (self.window, self.backed_off) = (MIN_WINDOW, None);
        }
    }

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        self.window
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        INITIAL_WINDOW
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for Tolerant {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        Box::new(Self::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window_after_losing_one_in(period: u64) -> u64 {
        let (mut controller, start) = (Tolerant::default(), Instant::now());
        for packet in 0..2000 {
            let sent = start + Duration::from_millis(packet);
            if packet % period == 0 {
                controller.on_congestion_event(sent + DELAY_ALLOWANCE, sent, false, PACKET_BYTES);
            } else {
                controller.observe(PACKET_BYTES, 0.0);
            }
        }
        controller.window()
    }

    #[test]
    fn light_loss_keeps_the_window_and_heavy_loss_closes_it() {
        assert_eq!(window_after_losing_one_in(6), INITIAL_WINDOW);
        assert_eq!(window_after_losing_one_in(3), MIN_WINDOW);
    }
}
