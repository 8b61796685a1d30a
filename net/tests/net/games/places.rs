//! Checks where entities are on screen: near where the server had them, and with no jump.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use hecaton::prelude::*;

use super::ensure;
use super::game::{Kind, SPEED, Tag};
use super::screen::{Frame, Sight};

/// In metres, for a place and a turn that arrive rounded, on a parent that may be far away.
const ROUNDING: f32 = 0.02;
const ROUNDING_OF_A_CHILD: f32 = 0.6;
/// The seconds in which what is left of a correction shrinks by a factor of e.
const EASE_S: f32 = 0.08;

/// The worst that an entity has been through on this screen, in ticks.
#[derive(Clone, Copy, Default)]
struct Worst {
    /// Between two of its states, as they arrived or as they were shown.
    gap: f32,
    /// From the shown tick, or its last state, to the predicted tick, while it was predicted.
    lead: f32,
}

#[derive(Default)]
pub struct Check {
    worst: BTreeMap<Tag, Worst>,
    /// How far each entity moved in the frame before.
    steps: BTreeMap<Tag, f32>,
}

impl Check {
    pub fn frame(&mut self, frame: Frame) -> Result {
        let Frame { history, screen, before, .. } = frame;
        for (&tag, sight) in &screen.sights {
            let worst = self.worst.entry(tag).or_default();
            let since = before
                .sights
                .get(&tag)
                .and_then(|old| old.stamp.and(Some(old.confirmed)))
                .or(sight.stamp);
            let changes = history.records(tag, since.unwrap_or(sight.confirmed)..=screen.latest);
            let newer = changes.filter(|record| Some(record.stamp) > since).count();
            // While its jump waits for the rest of its tree, so do its later states.
            let due = history.records(tag, sight.stamp.unwrap_or(u64::MAX)..=screen.due());
            let held = due.filter(|record| Some(record.stamp) > sight.stamp).count();
            worst.gap = worst.gap.max(newer.max(held) as f32);
            if sight.is_predicted {
                let from = sight.stamp.unwrap_or(u64::MAX).min(screen.due());
                worst.lead = worst.lead.max(screen.now.abs_diff(from) as f32);
            }
        }
        // One that has left a predicted parent glides back from where that took it.
        for (&tag, screen) in screen.sights.keys().flat_map(|tag| [(tag, screen), (tag, before)]) {
            let ancestors = successors(Some(tag), |it| screen.sights.get(it)?.values.parent);
            let lead = ancestors
                .filter_map(|it| self.worst.get(&it))
                .map(|it| it.lead)
                .fold(0.0, f32::max);
            self.worst.entry(tag).or_default().lead = lead;
        }
        // A predicted spawn that is only the client's has no place on the server.
        for (&tag, sight) in screen.sights.iter().filter(|it| it.1.stamp.is_some()) {
            self.check(frame, tag, sight)?;
        }
        for (&tag, sight) in &screen.sights {
            let old = before.sights.get(&tag).unwrap_or(sight);
            self.steps.insert(tag, old.world.distance(sight.world));
        }
        Ok(())
    }

    fn check(&self, frame: Frame, tag: Tag, sight: &Sight) -> Result {
        let Frame { plan, history, screen, before, .. } = frame;
        let (hz, a_tick) = (plan.hz as f32, SPEED / plan.hz as f32);
        let lineage = Vec::from_iter(successors(Some(tag), |it| screen.sights[it].values.parent));
        let rounding = if lineage.len() > 1 { ROUNDING_OF_A_CHILD } else { ROUNDING };
        // Each member of its lineage moves by itself, and is as late or as early as its own states make it.
        let total =
            |of: fn(&Worst) -> f32| lineage.iter().map(|it| of(&self.worst[it])).sum::<f32>();
        let (gap, lead) = (total(|it| it.gap), total(|it| it.lead));
        let first = before.due().min(screen.due()).saturating_sub(2 * gap as u64 + 1);
        // One that has left is where it last was.
        let first = lineage.iter().filter_map(|&it| last_current(frame, it)).fold(first, u64::min);
        let around = || history.records(tag, first..=screen.latest);
        let depth = history.moments(first..=screen.latest).map(|it| it.lineage(tag).count()).max();
        let depth = depth.unwrap_or(0).max(lineage.len()) as f32;

        let error = around().map(|it| it.world.distance(sight.world)).fold(f32::MAX, f32::min);
        let limit = rounding + a_tick * depth * (0.1 * hz + 1.0 + gap + 2.0 * lead);
        ensure!(error <= limit, "out of place: {tag:?} by {error}, over {limit}: {sight:?}");
        if !plan.interpolates {
            return Ok(());
        }
        if plan.is_clean && lead == 0.0 && tag.0 == Kind::Prop && lineage.len() == 1 {
            check_steady(frame, tag, sight)?;
        }

        let old = before.sights.get(&tag).filter(|old| old.entity == sight.entity);
        let Some(old) = old else { return Ok(()) };
        // It may catch up with a late state, and glide over a correction as large as its whole lead.
        let frame_ticks = 1.0 / plan.frames_a_tick as f32;
        let eased_share = (1.0 - (-1.0 / (hz * EASE_S)).exp()) * frame_ticks;
        let eased = 2.0 * lead * eased_share;
        // One that leaves a parent whose state is late makes up for that too.
        let left = successors(old.values.parent, |it| before.sights[it].values.parent);
        let left = left.filter(|it| !lineage.contains(it)).map(|it| self.worst[&it].gap);
        let late = if plan.is_clean { 0.0 } else { gap + left.sum::<f32>() + 0.1 * hz };
        let passed = ((screen.shown - before.shown) as f32).max(frame_ticks);
        let rounding = if old.values.parent.is_some() { ROUNDING_OF_A_CHILD } else { rounding };
        let mut limit = rounding + a_tick * depth * (2.0 * passed + late + eased);
        // Where its prediction ends it goes on as it was going, and where that begins it starts to catch up.
        if plan.is_clean && depth == 1.0 && old.is_predicted != sight.is_predicted {
            let speed = if sight.is_predicted { 3.5 } else { 2.0 };
            limit = rounding + (speed * a_tick * passed).max(1.5 * self.steps[&tag]);
            // A correction that has only just come has yet to move it.
            limit += eased_share * old.local.distance(old.world);
        }
        // A teleport may be late, and one who leaves its parent meanwhile makes it then.
        let was_teleported = || {
            let lineage =
                Vec::from_iter(successors(Some(tag), |it| before.sights[it].values.parent));
            let then = Frame { screen: before, ..frame };
            let first =
                lineage.iter().filter_map(|&it| last_current(then, it)).fold(first, u64::min);
            is_teleported(frame, &lineage, first)
        };
        let step = old.world.distance(sight.world);
        ensure!(
            step <= limit || is_teleported(frame, &lineage, first) || was_teleported(),
            "jumped: {tag:?} by {step}, over {limit}, from {old:?} to {sight:?}"
        );
        Ok(())
    }
}

/// The last tick in which an entity was as it is shown.
fn last_current(Frame { history, screen, .. }: Frame, tag: Tag) -> Option<u64> {
    let stamp = screen.sights[&tag].stamp?;
    let same = history.records(tag, stamp..=screen.latest).take_while(|it| it.stamp == stamp);
    Some(stamp + same.count().saturating_sub(1) as u64)
}

/// Whether any that has been in an entity's lineage since the tick `first`, here or on the server, was teleported.
fn is_teleported(Frame { history, screen, .. }: Frame, lineage: &[Tag], first: u64) -> bool {
    let moments = history.moments(first..=screen.latest);
    let past = moments.flat_map(|moment| lineage.iter().flat_map(|&it| moment.lineage(it)));
    BTreeSet::from_iter(past.chain(lineage.iter().copied())).into_iter().any(|member| {
        let mut counts = history.records(member, first..=screen.latest).map(|it| it.jumps);
        counts.next() < counts.last()
    })
}

/// On a clean link, what has moved steadily for a while is just where it was at the shown tick.
fn check_steady(
    Frame { plan, history, screen, player, .. }: Frame,
    tag: Tag,
    sight: &Sight,
) -> Result {
    let (due, first) = (screen.due(), screen.due().saturating_sub(plan.ticks(600)));
    let records = Vec::from_iter(history.records(tag, first..=screen.latest));
    let is_plain = |it: &&super::history::Record| {
        it.is_visible[player as usize] && !it.audience.has_send_rate && it.values.parent.is_none()
    };
    let [a, b, ..] = records[..] else { return Ok(()) };
    let velocity = b.world - a.world;
    let is_steady = records.len() as u64 == screen.latest + 1 - first
        && records.iter().all(is_plain)
        && records.windows(2).all(|it| (it[1].world - it[0].world).distance(velocity) < 1e-3);
    if is_steady && due < screen.latest {
        let expected = a.world + velocity * (screen.shown - first as f64) as f32;
        let error = sight.world.distance(expected);
        ensure!(error < ROUNDING, "not moving with the shown tick: {tag:?} by {error}: {sight:?}");
    }
    Ok(())
}
