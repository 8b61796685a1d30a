//! A bad network, on purpose.

use std::collections::BTreeMap;
use std::time::Duration;

/// Delay and loss to add to a link, for tests. The default adds none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Conditions {
    /// The round trip. Half is added in each direction.
    pub lag: Duration,
    /// The round trip varies by up to this much either way, which reorders packets.
    pub jitter: Duration,
    /// The share of packets that are lost, in each direction.
    pub loss: f64,
    /// The share of packets that arrive twice.
    pub duplication: f64,
}

impl Conditions {
    /// This round trip, jitter and share of lost packets.
    pub fn new(lag: Duration, jitter: Duration, loss: f64) -> Self {
        Self { lag, jitter, loss, duplication: 0.0 }
    }

    /// With this share of packets arriving twice.
    #[must_use]
    pub fn with_duplication(self, duplication: f64) -> Self {
        Self { duplication, ..self }
    }

    pub(crate) fn delay(&self, random: &mut fastrand::Rng) -> Duration {
        let hour = Duration::from_secs(3600);
        let (lag, jitter) = (self.lag.min(hour), self.jitter.min(hour));
        (lag / 2 + jitter.mul_f64(random.f64())).saturating_sub(jitter / 2)
    }
}

/// A line that holds this many packets loses any more, as a router would.
const MAX_IN_FLIGHT: usize = 1 << 17;

/// Packets on their way in one direction.
pub(crate) struct DelayLine<T> {
    pub random: fastrand::Rng,
    /// By when each arrives, and then by when it left.
    flying: BTreeMap<(Duration, u64), T>,
    sent: u64,
}

impl<T: Clone> DelayLine<T> {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), flying: BTreeMap::new(), sent: 0 }
    }

    pub fn send(&mut self, conditions: &Conditions, now: Duration, packet: T) {
        if self.random.f64() < conditions.loss || self.flying.len() >= MAX_IN_FLIGHT {
            return;
        }
        let copy = (self.random.f64() < conditions.duplication).then(|| packet.clone());
        for packet in copy.into_iter().chain([packet]) {
            let arrival = now + conditions.delay(&mut self.random);
            self.send_for(arrival, packet);
        }
    }

    pub fn send_for(&mut self, arrival: Duration, packet: T) {
        self.sent += 1;
        self.flying.insert((arrival, self.sent), packet);
    }

    pub fn is_empty(&self) -> bool {
        self.flying.is_empty()
    }

    pub fn receive(&mut self, now: Duration) -> Option<T> {
        self.flying.first_entry().filter(|first| first.key().0 <= now).map(|first| first.remove())
    }
}
