//! The bots' role: a crowd of players goes through a run's phases, and reports.

mod crowd;
mod driver;

use std::time::{Duration, Instant};

pub use crowd::{Crowd, Habits};
use hecaton::prelude::*;
use hecaton_net::{Bot, Status, Truth};

use crate::cues::{Cues, DRAIN_TIMEOUT, Phase};
use crate::measure::mean;
use crate::report::BotsReport;

/// The bots give up if none of them has joined for this long.
const JOIN_TIMEOUT: Duration = Duration::from_secs(60);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

fn disconnect(bot: &Bot) -> Option<String> {
    match bot.status() {
        Status::Disconnected(reason) => Some(reason.to_string()),
        _ => None,
    }
}

fn connected(bots: &[Bot]) -> impl Iterator<Item = &Bot> {
    bots.iter().filter(|bot| *bot.status() == Status::Connected)
}

/// Whether `interval` has passed since `last`, which then becomes now.
fn is_due(last: &mut Instant, interval: Duration) -> bool {
    (last.elapsed() >= interval).then(|| *last = Instant::now()).is_some()
}

impl Crowd {
    pub fn run(mut self, cues: &Cues) -> Result<BotsReport> {
        let (start, has_bots) = (Instant::now(), !self.swarm.bots().is_empty());
        let join_s = (self.join(cues)? && has_bots).then(|| start.elapsed().as_secs_f64());
        cues.advance(Phase::ClientJoining);
        self.play_while(|_| !cues.reached(Phase::Timed))?;
        let mut report = BotsReport { join_s, ..self.play_timed(cues)? };
        self.play_while(|_| cues.truth.get().is_none() && !cues.reached(Phase::Over))?;
        if let Some((truth, paused)) = cues.truth.get() {
            let mismatches = *report.mismatches.insert(self.drain(truth, *paused, cues)?);
            report.drain_s = (has_bots && mismatches == 0).then(|| paused.elapsed().as_secs_f64());
        }
        let bots = self.swarm.bots();
        report.disconnects = bots.iter().filter_map(disconnect).count();
        report.connected = connected(bots).count();
        report.first_disconnect = bots.iter().find_map(disconnect);
        (report.purchases, report.transfers) = (self.shopper.purchases, self.transfers);
        (report.lines_heard, report.blows_seen) = (self.heard.lines, self.heard.blows);
        cues.bots_drained.get_or_init(|| ());
        self.play_while(|_| !cues.reached(Phase::Over))?;
        Ok(report)
    }

    /// Plays until every bot has held all that it may see, and returns false if the run ends first.
    fn join(&mut self, cues: &Cues) -> Result<bool> {
        let mut waiting = Vec::from_iter(0..self.swarm.bots().len());
        let (mut progressed, mut told) = (Instant::now(), Instant::now());
        while !waiting.is_empty() && !cues.reached(Phase::Over) {
            self.step()?;
            let (bots, before) = (self.swarm.bots(), waiting.len());
            if let Some(reason) = bots.iter().find_map(disconnect) {
                return Err(format!("a bot could not join: {reason}").into());
            }
            waiting.retain(|&index| !bots[index].received().synced);
            let joined = bots.len() - waiting.len();
            if waiting.len() < before {
                progressed = Instant::now();
            } else if progressed.elapsed() > JOIN_TIMEOUT {
                return Err(
                    format!("only {joined} bots could join: try fewer, or a better link").into()
                );
            }
            if is_due(&mut told, PROGRESS_INTERVAL) {
                tracing::info!("{joined} of {} bots have joined", bots.len());
            }
        }
        Ok(waiting.is_empty())
    }

    fn play_timed(&mut self, cues: &Cues) -> Result<BotsReport> {
        let (start, before, count) = (Instant::now(), self.totals(), self.swarm.bots().len());
        let (mut round_trips, mut samples) = (Duration::ZERO, 0);
        let (mut sampled, mut told) = (start.checked_sub(SAMPLE_INTERVAL).unwrap_or(start), start);
        self.reset_meters();
        if !cues.is_timed() {
            return Ok(BotsReport::default());
        }
        while cues.is_timed() {
            self.step()?;
            let bots = self.swarm.bots();
            if is_due(&mut sampled, SAMPLE_INTERVAL) {
                samples += connected(bots)
                    .filter_map(|bot| bot.round_trip())
                    .inspect(|&it| round_trips += it)
                    .count();
                if count > 0 && bots.iter().all(|bot| disconnect(bot).is_some()) {
                    cues.advance(Phase::Over);
                }
            }
            if is_due(&mut told, PROGRESS_INTERVAL) && count > 0 {
                let (seconds, input) = (start.elapsed().as_secs(), self.responses.percentiles());
                let ms = |time: Option<f64>| time.map_or("-".into(), |time| format!("{time:.0}"));
                tracing::info!(
                    "{seconds} s: {} of {count} bots, whose input shows in {} ms, or {} ms at p99",
                    connected(bots).count(),
                    ms(input.p50),
                    ms(input.p99)
                );
            }
        }
        self.close_gaps(start);
        let (after, seconds) = (self.totals(), start.elapsed().as_secs_f64());
        let [ticks, arrived, sent] = std::array::from_fn(|at| (after[at] - before[at]) as f64);
        Ok(BotsReport {
            rtt_ms: mean(round_trips.as_secs_f64() * 1e3, samples as f64),
            loss: mean((sent - arrived).max(0.0), sent),
            snapshots_per_s: mean(ticks, count as f64 * seconds),
            gap_ms: self.gaps.report(),
            input_ms: self.responses.percentiles(),
            ..BotsReport::default()
        })
    }

    /// Plays until every replica matches or time is up, and returns the mismatches that are left.
    fn drain(&mut self, truth: &Truth, paused: Instant, cues: &Cues) -> Result<usize> {
        let (mut matched, mut checked) = (0, Instant::now());
        self.play_while(|bots| {
            // Checking gets half of the time, so that it neither holds up the links nor outlasts them.
            let end = Instant::now() + checked.elapsed();
            let is_done = |bot: &Bot| disconnect(bot).is_some() || truth.bot_mismatches(bot) == 0;
            while Instant::now() < end && bots.get(matched).is_some_and(is_done) {
                matched += 1;
            }
            checked = Instant::now();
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
}
