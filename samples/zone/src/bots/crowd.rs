//! The script of all bots, which also measures what some of them are sent.

use std::time::Instant;

use hecaton::prelude::*;
use hecaton_net::Bot;
use hecaton_net::launch::{Script, Times, Turn};

use super::driver::{Driver, Heard, own};
use crate::game::economy::Shopper;
use crate::game::{Gait, Map};
use crate::measure::report::{BotsReport, NearAndFar};
use crate::measure::{GapMeter, NEAR_M, Sightings};
use crate::terrain::Ground;

/// About this many of the bots, from the first to join to the last, measure gaps and responses.
const SAMPLED: usize = 32;

pub struct Crowd {
    pub responses: Times,
    shopper: Shopper,
    heard: Heard,
    gaps: GapMeter,
    map: Option<Map>,
    drivers: Vec<Driver>,
    /// One in so many bots is sampled.
    stride: usize,
    /// One for each of those.
    sightings: Vec<Sightings>,
    random: fastrand::Rng,
}

impl Crowd {
    pub fn new(count: u32, seed: u64, deals_per_s: f32, ground: Option<&Ground>) -> Self {
        let stride = (count as usize).div_ceil(SAMPLED).max(1);
        Self {
            responses: Times::default(),
            shopper: Shopper::new(seed, deals_per_s),
            heard: Heard::default(),
            gaps: GapMeter::default(),
            map: ground.map(|ground| Map::new(ground.navigation.clone())),
            drivers: (0..count).map(|_| Driver::new(0)).collect(),
            stride,
            sightings: (0..count).step_by(stride).map(|_| Sightings::default()).collect(),
            random: fastrand::Rng::with_seed(!seed),
        }
    }

    pub fn reset_meters(&mut self) {
        (self.gaps, self.responses) = Default::default();
        self.sightings.fill_with(Sightings::default);
    }

    /// It counts the waits of the moving entities that are still owed an update too, since `start` at most.
    pub fn gaps(&self, bots: &[Bot], start: Instant) -> NearAndFar {
        let (now, usual, mut gaps) = (Instant::now(), self.gaps.report(), self.gaps.clone());
        for (bot, sightings) in bots.iter().step_by(self.stride).zip(&self.sightings) {
            let Some(own) = own::<Transform>(bot) else { continue };
            for seen in
                bot.entities().filter(|seen| seen.get().is_some_and(|it: Gait| it != Gait::Idle))
            {
                let gap = now - sightings.last(seen.id()).unwrap_or(start);
                let place = seen.get::<Transform>().unwrap_or(own).translation;
                gaps.record_unfinished(gap, &usual, own.translation, place);
            }
        }
        gaps.report()
    }

    pub fn count_into(&self, report: &mut BotsReport) {
        (report.lines_heard, report.blows_seen) = (self.heard.lines, self.heard.blows);
        report.purchases = self.shopper.purchases;
    }
}

impl Script for Crowd {
    fn act(&mut self, turn: &mut Turn) -> Result {
        if turn.is_first {
            self.drivers[turn.number] = Driver::new(self.random.u64(..));
            if turn.number.is_multiple_of(self.stride) {
                self.sightings[turn.number / self.stride] = Sightings::default();
                turn.bot.watch::<Transform>();
                turn.bot.watch::<Gait>();
            }
        }
        self.drivers[turn.number].drive(turn, self.map.as_mut(), &mut self.heard)?;
        self.shopper.act(turn.bot)
    }

    fn observe(&mut self, bots: &mut [Bot]) {
        let (now, all) = (Instant::now(), bots.iter_mut().zip(&mut self.drivers));
        for ((bot, driver), sightings) in all.step_by(self.stride).zip(&mut self.sightings) {
            driver.response(bot, now).into_iter().for_each(|time| self.responses.record(time));
            let own = own::<Transform>(bot);
            bot.take_updates(|seen, arrived| {
                let gap = sightings.note(seen.id(), seen.get().unwrap_or_default(), now);
                // One that comes whole from afar may have been out of view. One nearby was only stale.
                if let (Some(gap), Some(own), Some(other)) = (gap, own, seen.get::<Transform>())
                    && (!arrived || own.translation.distance(other.translation) <= NEAR_M)
                {
                    self.gaps.record(gap, own.translation, other.translation);
                }
            });
        }
    }
}
