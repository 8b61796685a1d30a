//! A congestion controller that tells a lossy link from a full one.
//!
//! Cubic halves its rate for any loss, and so carries almost nothing over a radio link that loses
//! packets at random. This one backs off when a queue builds, which shows as a longer round trip, or
//! when more is lost than such a link would lose. Below that, `rate_limit` finds out whose the loss is.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory, ControllerMetrics};

use super::rate_limit::RateLimit;

const PACKET_BYTES: u64 = 1200;
const INITIAL_WINDOW: u64 = 32 * PACKET_BYTES;
const MIN_WINDOW: u64 = 4 * PACKET_BYTES;
/// Two packets of the largest size.
const MIN_LIMITED_WINDOW: u64 = 3000;
const MAX_WINDOW: u64 = 4 << 20;
/// Loss above this share is congestion, whatever the round trip.
const RANDOM_LOSS: f64 = 0.25;
/// The loss is averaged over about this many bytes.
const LOSS_MEMORY_BYTES: f64 = 200.0 * PACKET_BYTES as f64;
/// A round trip may grow by half and by this much, which covers acknowledgements that wait for a tick.
const DELAY_ALLOWANCE: Duration = Duration::from_millis(50);
/// A delay that lasts for this many round trips at the least window is not of our making.
const PATIENCE_ROUND_TRIPS: u32 = 8;
/// Above 4 GB, QUIC does not pace either.
const LIFTED_WINDOW: u64 = 1 << 40;

#[derive(Default)]
pub struct LossTolerant {
    window: u64,
    /// When it last backed off. Until it has, the window doubles each round trip.
    backed_off: Option<Instant>,
    loss: f64,
    /// The bytes of the acknowledgement that is being read.
    acked: u64,
    is_queueing: bool,
    /// The round trip with no queue, if the path has become longer. QUIC's own minimum never rises.
    floor: Duration,
    /// Since when there has been a queue at the least window, and the shortest round trip since.
    stuck: Option<(Instant, Duration)>,
    is_lifted: AtomicBool,
    limit: RateLimit,
    /// The mean time from a packet to its acknowledgement, on a client. That keeps to its limit by its
    /// window, which holds back none of QUIC's acknowledgements. A server has a pacer.
    client_ack_time: Option<Duration>,
}

/// Takes the limits off a connection that is closing. QUIC holds back the packet that says so behind
/// data that it will never send, for as long as the window is full.
pub fn lift(controller: &dyn Controller) {
    if controller.clone_box().into_any().is::<LossTolerant>() {
        // SAFETY: no other controller's clone is a `LossTolerant`.
        let tolerant = unsafe { &*std::ptr::from_ref(controller).cast::<LossTolerant>() };
        tolerant.is_lifted.store(true, Relaxed);
    }
}

impl LossTolerant {
    pub fn new(is_client: bool) -> Self {
        let client_ack_time = is_client.then_some(Duration::ZERO);
        Self { window: INITIAL_WINDOW, client_ack_time, ..Self::default() }
    }

    /// Tells whether there is a queue, from the round trip and the least that it has ever been.
    fn on_round_trip(&mut self, now: Instant, sent: Instant, rtt: Duration, least: Duration) {
        self.floor = self.floor.min(rtt);
        let base = least.max(self.floor);
        self.is_queueing = rtt > base * 3 / 2 + DELAY_ALLOWANCE;
        if rtt > base * 2 + DELAY_ALLOWANCE * 4 {
            self.back_off(now, sent);
        }
        self.stuck = (self.is_queueing && self.window == MIN_WINDOW)
            .then(|| self.stuck.map_or((now, rtt), |(since, low)| (since, low.min(rtt))));
        if let Some((since, low)) = self.stuck
            && now > since + rtt * PATIENCE_ROUND_TRIPS
        {
            (self.floor, self.stuck, self.backed_off) = (low, None, None);
        }
    }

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

impl Controller for LossTolerant {
    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _: bool, rtt: &RttEstimator) {
        self.observe(bytes, 0.0);
        self.acked += bytes;
        self.limit.on_ack(now, sent, bytes);
        if let Some(mean) = &mut self.client_ack_time {
            *mean = (*mean * 15 + (now - sent)) / 16;
        }
        self.on_round_trip(now, sent, rtt.get(), rtt.min());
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
        self.limit.on_loss(sent, lost);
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
        match (self.client_ack_time, self.limit.bytes_per_second()) {
            _ if self.is_lifted.load(Relaxed) => LIFTED_WINDOW,
            (Some(time), Some(rate)) => {
                ((rate * time.as_secs_f64()) as u64).clamp(MIN_LIMITED_WINDOW, self.window)
            }
            _ => self.window,
        }
    }

    fn metrics(&self) -> ControllerMetrics {
        let paced = self.limit.bytes_per_second().filter(|_| self.client_ack_time.is_none());
        let mut metrics = ControllerMetrics::default();
        metrics.congestion_window = self.window();
        metrics.pacing_rate = paced.map(|bytes| (bytes * 8.0) as u64);
        metrics
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { is_lifted: self.is_lifted.load(Relaxed).into(), ..*self })
    }

    fn initial_window(&self) -> u64 {
        INITIAL_WINDOW
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for LossTolerant {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        Box::new(Self::new(self.client_ack_time.is_some()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window_after_losing_one_in(period: u64) -> u64 {
        let (mut controller, start) = (LossTolerant::new(false), Instant::now());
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

    /// The last round trip and window on a path that once took 20 ms, with the window always full.
    fn after_a_minute(path: Duration, bytes_per_second: f64) -> (Duration, u64) {
        let (mut controller, start) = (LossTolerant::new(false), Instant::now());
        let (mut now, mut rtt) = (start, path);
        while now < start + Duration::from_secs(60) {
            let (sent, window) = (now + Duration::from_nanos(1), controller.window());
            rtt = path.max(Duration::from_secs_f64(window as f64 / bytes_per_second));
            now += rtt;
            controller.on_round_trip(now, sent, rtt, Duration::from_millis(20));
            controller.acked = window;
            controller.on_end_acks(now, 0, false, None);
        }
        (rtt, controller.window())
    }

    #[test]
    fn a_path_that_becomes_longer_gets_its_window_back_and_a_narrow_one_no_long_queue() {
        let (_, window) = after_a_minute(Duration::from_millis(300), 1e6);
        assert!(window >= 300_000, "{window}");
        let (rtt, _) = after_a_minute(Duration::from_millis(20), 20e3);
        assert!(rtt < Duration::from_millis(700), "{rtt:?}");
    }

    #[test]
    fn light_loss_keeps_the_window_and_heavy_loss_closes_it() {
        assert_eq!(window_after_losing_one_in(6), INITIAL_WINDOW);
        assert_eq!(window_after_losing_one_in(3), MIN_WINDOW);
    }
}
