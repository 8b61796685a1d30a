//! The zone's bots: how a `crowd` of them plays, and their part in a measured run.

mod crowd;
mod driver;

use std::time::Instant;

pub use crowd::Crowd;
use hecaton::prelude::*;
use hecaton_net::launch::LoadTest;
use hecaton_net::{Bot, Status, Truth};

use crate::measure::cues::{Cues, DRAIN_TIMEOUT, Phase};
use crate::measure::report::BotsReport;

pub const DEALS_PER_S: f32 = 0.25;

type Test = LoadTest<Crowd>;

/// Goes through the demo's phases.
pub fn run(test: &mut Test, cues: &Cues) -> Result<BotsReport> {
    test.join(&cues.stop)?;
    cues.advance(Phase::ClientJoining);
    play_while(test, |_| !cues.reached(Phase::Timed))?;
    let mut report = measure(test, || cues.is_timed())?;
    if cues.is_timed() {
        // All have been disconnected.
        return Ok(report);
    }
    play_while(test, |_| cues.truth.get().is_none() && !cues.is_over())?;
    if let Some((truth, paused)) = cues.truth.get() {
        let mismatches = *report.mismatches.insert(drain(test, truth, *paused, cues)?);
        let has_drained = !test.bots().is_empty() && mismatches == 0;
        report.drain_s = has_drained.then(|| paused.elapsed().as_secs_f64());
    }
    test.count_into(&mut report.common);
    test.script.count_into(&mut report);
    cues.bots_drained.get_or_init(|| ());
    play_while(test, |_| !cues.is_over())?;
    Ok(report)
}

pub fn measure(test: &mut Test, go_on: impl FnMut() -> bool) -> Result<BotsReport> {
    let start = Instant::now();
    test.script.reset_meters();
    let mut report = BotsReport { common: test.measure(go_on)?, ..BotsReport::default() };
    // The zone knows when input has shown, and need not assume that it came in time.
    report.common.input_ms = test.script.responses.percentiles();
    if report.common.snapshots_per_s.is_some() {
        report.gap_ms = test.script.gaps(test.bots(), start);
    }
    test.script.count_into(&mut report);
    Ok(report)
}

/// Plays until every replica matches or time is up, and returns the mismatches that are left.
fn drain(test: &mut Test, truth: &Truth, paused: Instant, cues: &Cues) -> Result<usize> {
    let (mut matched, mut checked) = (0, Instant::now());
    play_while(test, |bots| {
        // Checking gets half of the time, so that it neither holds up the links nor outlasts them.
        let end = Instant::now() + checked.elapsed();
        let is_done = |bot: &Bot| {
            matches!(bot.status(), Status::Disconnected(_)) || truth.bot_mismatches(bot) == 0
        };
        while Instant::now() < end && bots.get(matched).is_some_and(is_done) {
            matched += 1;
        }
        checked = Instant::now();
        matched < bots.len() && paused.elapsed() < DRAIN_TIMEOUT && !cues.is_over()
    })?;
    Ok(test.bots().iter().map(|bot| truth.bot_mismatches(bot)).sum())
}

fn play_while(test: &mut Test, mut go_on: impl FnMut(&[Bot]) -> bool) -> Result {
    while go_on(test.bots()) {
        test.step()?;
    }
    Ok(())
}
