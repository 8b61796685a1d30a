//! Finds the rate of a link that drops what is over it, where no queue gives that away.
//!
//! A policer, or a shaper with a short queue, loses packets with no rise in the round trip. So does a
//! radio link, and the two are told apart by a trial. When loss stays above what the link is known to
//! lose by itself, the sender goes a little slower than packets have been arriving. That is under any
//! rate limit, so what is still lost is the link's own. If it is about as much as before, slowing down
//! gained nothing, and the sender is let go. If not, it is held at the rate that arrived, which then
//! rises ever faster until loss brings another trial, or until the sender has no use for it.

use std::time::{Duration, Instant};

/// A sample covers the packets that were sent in at least this time, and at least this many.
const SAMPLE_TIME: Duration = Duration::from_millis(500);
const SAMPLE_PACKETS: f64 = 12.0;
/// Loss within this share of the link's own is no evidence of a limit.
const LOSS_MARGIN: f64 = 0.02;
/// The most that one sample adds to the evidence. It takes three, so a short outage starts no trial.
const SAMPLE_EVIDENCE: f64 = 0.4;
const TRIAL_PACKETS: f64 = 100.0;
/// A trial's rate, as a share of that which arrived.
const TRIAL_GAIN: f64 = 0.93;
/// A trial that takes less than this off the loss has found no limit.
const TRIAL_EFFECT: f64 = 0.05;
/// A new rate takes up to this long to reach the wire.
const SETTLING_TIME: Duration = Duration::from_millis(100);
/// The link's own loss is measured again after this long, in case a limit hides behind it.
const OWN_LOSS_LIFETIME: Duration = Duration::from_secs(60);
/// A held rate rises by this share after one sample, by twice that after the next, and so on.
const GROWTH_STEP: f64 = 0.004;
/// A held rate is dropped once it is this many times what is sent.
const UNUSED_FACTOR: f64 = 3.0;
/// A sender that is slower than this is left alone.
const MIN_BYTES_PER_SECOND: f64 = 6000.0;

#[derive(Clone, Copy, Default)]
struct Tally {
    acked_packets: u32,
    acked_bytes: u64,
    lost_bytes: u64,
}

impl Tally {
    fn add(&mut self, more: Self) {
        self.acked_packets = self.acked_packets.saturating_add(more.acked_packets);
        self.acked_bytes += more.acked_bytes;
        self.lost_bytes += more.lost_bytes;
    }

    fn loss(self) -> f64 {
        self.lost_bytes as f64 / (self.acked_bytes + self.lost_bytes).max(1) as f64
    }

    /// QUIC reports losses in bytes, so lost packets are taken to be the size of the others.
    fn packets(self) -> f64 {
        f64::from(self.acked_packets) / (1.0 - self.loss()).max(0.01)
    }
}

/// Rates are in bytes a second.
#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Free,
    Trial {
        delivery_rate: f64,
        /// The loss that led to it, unless the sender was held already.
        free_loss: Option<f64>,
    },
    Held {
        rate: f64,
        growth: f64,
    },
}

#[derive(Clone, Copy, Default)]
pub struct RateLimit {
    sample: Tally,
    /// When the sample's first packet was sent.
    began: Option<Instant>,
    /// Packets from before this were sent at another rate.
    settled: Option<Instant>,
    phase: Phase,
    /// The samples of a trial, or else those that the evidence comes from.
    run: Tally,
    /// A running sum of the loss beyond the link's own, which starts a trial at 1.
    evidence: f64,
    last_delivery_rate: f64,
    /// The share that the link loses at any rate, and when that was measured.
    own_loss: Option<(f64, Instant)>,
}

impl RateLimit {
    /// The most to send, if there is a limit.
    pub fn bytes_per_second(&self) -> Option<f64> {
        match self.phase {
            Phase::Free => None,
            Phase::Trial { delivery_rate, .. } => Some(delivery_rate * TRIAL_GAIN),
            Phase::Held { rate, .. } => Some(rate),
        }
    }

    pub fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64) {
        if Some(sent) < self.settled {
            return;
        }
        let began = *self.began.get_or_insert(sent);
        if sent >= began + SAMPLE_TIME && self.sample.packets() >= SAMPLE_PACKETS {
            let sample = std::mem::take(&mut self.sample);
            self.began = Some(sent);
            self.on_sample(now, sample, sample.acked_bytes as f64 / (sent - began).as_secs_f64());
        }
        if self.began.is_some() {
            self.sample.add(Tally { acked_packets: 1, acked_bytes: bytes, lost_bytes: 0 });
        }
    }

    pub fn on_loss(&mut self, sent: Instant, bytes: u64) {
        if Some(sent) >= self.settled {
            self.sample.lost_bytes += bytes;
        }
    }

    #[cold]
    fn on_sample(&mut self, now: Instant, sample: Tally, delivery_rate: f64) {
        self.run.add(sample);
        self.own_loss = self.own_loss.filter(|&(_, measured)| now < measured + OWN_LOSS_LIFETIME);
        if let Phase::Trial { delivery_rate, free_loss } = self.phase {
            if self.run.packets() >= TRIAL_PACKETS {
                self.end_trial(now, delivery_rate, free_loss);
            }
            return;
        }
        self.weigh(sample);
        let best_rate = delivery_rate.max(self.last_delivery_rate);
        self.last_delivery_rate = delivery_rate;
        if self.evidence >= 1.0 && best_rate >= MIN_BYTES_PER_SECOND {
            let free_loss = matches!(self.phase, Phase::Free).then(|| self.run.loss());
            self.phase = Phase::Trial { delivery_rate: best_rate, free_loss };
            (self.run, self.evidence) = Default::default();
            (self.began, self.settled) = (None, Some(now + SETTLING_TIME));
        } else if let Phase::Held { rate, growth } = self.phase {
            let is_unused = rate * (1.0 - sample.loss()) > delivery_rate * UNUSED_FACTOR;
            let raised = Phase::Held { rate: rate * (1.0 + growth), growth: growth + GROWTH_STEP };
            self.phase = if is_unused { Phase::Free } else { raised };
        }
    }

    fn weigh(&mut self, sample: Tally) {
        let own_loss = self.own_loss.map_or(0.0, |(loss, _)| loss);
        let excess_packets = (sample.loss() - own_loss - LOSS_MARGIN) * sample.packets();
        // The more that a link loses by itself, the more its losses vary by chance.
        let convincing_packets = 3.0 + 40.0 * own_loss;
        let evidence = (excess_packets / convincing_packets).min(SAMPLE_EVIDENCE);
        self.evidence = (self.evidence + evidence).clamp(0.0, 1.0);
        if self.evidence == 0.0 {
            self.run = Tally::default();
        }
    }

    fn end_trial(&mut self, now: Instant, delivery_rate: f64, free_loss: Option<f64>) {
        let loss = std::mem::take(&mut self.run).loss();
        let own_loss = self.own_loss.map_or(loss, |(earlier, _)| earlier.midpoint(loss));
        self.own_loss = Some((own_loss, now));
        self.phase = match free_loss {
            Some(before) if before - loss < TRIAL_EFFECT => Phase::Free,
            _ => Phase::Held { rate: delivery_rate / (1.0 - own_loss), growth: 0.0 },
        };
    }
}
