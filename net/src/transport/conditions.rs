//! Simulated delay, jitter, loss and duplication.

use std::collections::BTreeMap;
use std::time::Duration;

const MAX_DELAY: Duration = Duration::from_secs(5);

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

    /// Reads a lag or a jitter as a person types it: `120ms` or `0.5s`, up to 5 seconds.
    pub fn parse_delay(text: &str) -> Result<Duration, &'static str> {
        let text = text.trim().to_ascii_lowercase();
        let in_unit = |unit: &str, seconds: f64| {
            let number: f64 = text.strip_suffix(unit)?.trim_end().parse().ok()?;
            Duration::try_from_secs_f64(number * seconds).ok()
        };
        let zero = || (text == "0").then_some(Duration::ZERO);
        let delay = in_unit("ms", 1e-3).or_else(|| in_unit("s", 1.0)).or_else(zero);
        delay.filter(|&delay| delay <= MAX_DELAY).ok_or("use a time from 0ms to 5s, with its unit")
    }

    /// Reads a share of lost packets, such as `0.05`.
    pub fn parse_loss(text: &str) -> Result<f64, &'static str> {
        text.trim()
            .parse()
            .ok()
            .filter(|share| (0.0..1.0).contains(share))
            .ok_or("use a number from 0 up to 1")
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
