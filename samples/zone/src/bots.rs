//! The bots' role: a crowd of players who wander, and measure what they are sent.

use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::{Bot, NetApp, Pilot, Received, Status, Swarm, Truth};

use crate::access::Access;
use crate::cues::{Cues, DRAIN_TIMEOUT, Phase};
use crate::economy::Shopper;
use crate::game::{self, Gait, Script, Steer, TICK_HZ};
use crate::measure::{GapMeter, Sightings};
use crate::report::BotsReport;

/// About this many of the bots, from the first to join to the last, measure gaps.
const SAMPLED: usize = 32;
const RECEIVE_INTERVAL: Duration = Duration::from_millis(2);
/// The bots give up if none of them has joined for this long.
const JOIN_TIMEOUT: Duration = Duration::from_secs(60);
/// Checking replicas takes no more than this between two reads of the sockets.
const CHECK_SLICE: Duration = Duration::from_millis(2);

pub struct Crowd {
    swarm: Swarm,
    drivers: Vec<(Script, Pilot<Steer>)>,
    shopper: Shopper,
    sampled: Vec<Sightings>,
    gaps: GapMeter,
    start: Instant,
    next_send: Instant,
}

fn sample(bots: &mut [Bot]) -> impl Iterator<Item = &mut Bot> {
    let step = bots.len().div_ceil(SAMPLED).max(1);
    bots.iter_mut().step_by(step)
}

fn disconnect(bot: &Bot) -> Option<String> {
    match bot.status() {
        Status::Disconnected(reason) => Some(reason.to_string()),
        _ => None,
    }
}

impl Crowd {
    pub fn new(access: &Access, count: u32, seed: u64, deals_per_s: f32) -> Result<Self> {
        let mut app = App::with_threads(&Threads::new(1)?);
        let protocol =
            app.insert_resource(Clock::new(TICK_HZ)?).add_plugin(game::protocol).protocol()?;
        let bot = |n| Ok(Bot::new(&protocol, access.token(&format!("bot-{n}"))?));
        let mut bots = (1..=count).map(bot).collect::<Result<Vec<_>>>()?;
        for bot in sample(&mut bots) {
            bot.watch::<Transform>();
            bot.watch::<Gait>();
        }
        let mut random = fastrand::Rng::with_seed(!seed);
        let driver = |_| (Script::new(random.u64(..), 0.1), Pilot::default());
        Ok(Self {
            drivers: bots.iter().map(driver).collect(),
            shopper: Shopper::new(seed, deals_per_s),
            sampled: sample(&mut bots).map(|_| Sightings::default()).collect(),
            swarm: Swarm::connect(access.address, access.trust, bots)?,
            gaps: GapMeter::default(),
            start: Instant::now(),
            next_send: Instant::now(),
        })
    }

    pub fn run(mut self, cues: &Cues) -> Result<BotsReport> {
        let start = Instant::now();
        self.join(cues)?;
        let join_s = start.elapsed().as_secs_f64();
        cues.advance(Phase::ClientJoining);
        self.play_while(|_| !cues.reached(Phase::Timed))?;
        let mut report = BotsReport { join_s, ..self.measure(cues)? };
        self.play_while(|_| cues.truth.get().is_none() && !cues.reached(Phase::Over))?;
        if let Some((truth, paused)) = cues.truth.get() {
            report.mismatches = Some(self.drain(truth, *paused, cues)?);
            report.drain_s = Some(paused.elapsed().as_secs_f64());
        }
        let bots = self.swarm.bots();
        report.disconnects = bots.iter().filter_map(disconnect).count();
        report.connected = bots.iter().filter(|bot| *bot.status() == Status::Connected).count();
        report.purchases = self.shopper.purchases;
        report.first_disconnect = bots.iter().find_map(disconnect);
        cues.bots_drained.get_or_init(|| ());
        self.play_while(|_| !cues.reached(Phase::Over))?;
        Ok(report)
    }

    /// Plays until every bot holds what it may see.
    fn join(&mut self, cues: &Cues) -> Result {
        let (mut joined, mut progressed) = (0, Instant::now());
        while joined < self.swarm.bots().len() && !cues.reached(Phase::Over) {
            self.step()?;
            let bots = self.swarm.bots();
            if let Some(reason) = bots.iter().find_map(disconnect) {
                return Err(format!("a bot could not join: {reason}").into());
            }
            let synced = bots.iter().filter(|bot| bot.received().synced).count();
            if std::mem::replace(&mut joined, synced) < synced {
                progressed = Instant::now();
            } else if progressed.elapsed() > JOIN_TIMEOUT {
                return Err(
                    format!("only {joined} bots could join: try fewer, or a better link").into()
                );
            }
        }
        Ok(())
    }

    fn measure(&mut self, cues: &Cues) -> Result<BotsReport> {
        let totals = |bots: &[Bot]| {
            let sum = |part: fn(&Received) -> u64| {
                bots.iter().map(|bot| part(bot.received())).sum::<u64>()
            };
            [sum(|r| r.ticks), sum(|r| r.datagrams), sum(|r| r.datagrams_sent)]
                .map(|sum| sum as f64)
        };
        let (start, before) = (Instant::now(), totals(self.swarm.bots()));
        let (mut round_trips, mut samples, mut sampled) = (Duration::ZERO, 0, None::<Instant>);
        self.gaps = GapMeter::default();
        self.sampled.fill_with(Sightings::default);
        self.play_while(|bots| {
            if sampled.is_some_and(|last| last.elapsed() < Duration::from_millis(250)) {
                return cues.is_timed();
            }
            let connected = bots.iter().filter(|bot| *bot.status() == Status::Connected);
            let count = connected.inspect(|bot| round_trips += bot.round_trip()).count();
            (samples, sampled) = (samples + count, Some(Instant::now()));
            cues.is_timed() && (count > 0 || bots.is_empty())
        })?;
        if cues.is_timed() {
            // Every bot has been disconnected.
            cues.advance(Phase::Over);
        }
        let (bots, after) = (self.swarm.bots().len().max(1) as f64, totals(self.swarm.bots()));
        let [ticks, arrived, sent] = std::array::from_fn(|at| after[at] - before[at]);
        Ok(BotsReport {
            rtt_ms: round_trips.as_secs_f64() * 1e3 / samples.max(1) as f64,
            loss: (sent - arrived).max(0.0) / sent.max(1.0),
            snapshots_per_s: ticks / bots / start.elapsed().as_secs_f64(),
            gap_ms: self.gaps.report(),
            ..BotsReport::default()
        })
    }

    /// Plays until every replica matches or time is up, and returns the mismatches that are left.
    fn drain(&mut self, truth: &Truth, paused: Instant, cues: &Cues) -> Result<usize> {
        let mut matched = 0;
        self.play_while(|bots| {
            let start = Instant::now();
            let is_done = |bot: &Bot| disconnect(bot).is_some() || truth.bot_mismatches(bot) == 0;
            while start.elapsed() < CHECK_SLICE && bots.get(matched).is_some_and(is_done) {
                matched += 1;
            }
            matched < bots.len() && paused.elapsed() < DRAIN_TIMEOUT && !cues.reached(Phase::Over)
        })?;
        Ok(self.swarm.bots().iter().map(|bot| truth.bot_mismatches(bot)).sum())
    }

    fn play_while(&mut self, mut go_on: impl FnMut(&[Bot]) -> bool) -> Result {
        while go_on(self.swarm.bots()) {
            self.step()?;
        }
        Ok(())
    }

    fn step(&mut self) -> Result {
        self.swarm.receive();
        let now = Instant::now();
        for (bot, sightings) in sample(self.swarm.bots_mut()).zip(&mut self.sampled) {
            let own = bot.owned().find_map(|own| own.get::<Transform>());
            bot.take_updates(|seen, arrived| {
                let gap = sightings.note(seen.id(), seen.get().unwrap_or_default(), now);
                if let (false, Some(gap), Some(own), Some(other)) =
                    (arrived, gap, own, seen.get::<Transform>())
                {
                    self.gaps.record(gap, own.translation, other.translation);
                }
            });
        }
        if now < self.next_send {
            std::thread::sleep(RECEIVE_INTERVAL.min(self.next_send - now));
            return Ok(());
        }
        self.next_send = now.max(self.next_send + Duration::from_secs(1) / TICK_HZ);
        for (bot, (script, pilot)) in self.swarm.bots_mut().iter_mut().zip(&mut self.drivers) {
            if *bot.status() == Status::Connected {
                pilot.steer(bot, now - self.start, &script.next())?;
                self.shopper.act(bot)?;
            }
        }
        self.swarm.send();
        Ok(())
    }
}
