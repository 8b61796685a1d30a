//! Checks that each entity is shown as the server had it in one tick, and which tick that is.

use std::collections::BTreeMap;

use hecaton::prelude::*;

use super::ensure;
use super::game::{Kind, Tag};
use super::history::Moment;
use super::screen::{Frame, Sight};

#[derive(Default)]
pub struct Check {
    /// The tick up to which an entity may be ahead of the shown one. What is predicted is as of its latest
    /// state, and when that ends it waits there for the shown tick, as it may not go back.
    ahead: BTreeMap<Tag, u64>,
    /// The first tick that arrived.
    first: Option<u64>,
}

impl Check {
    pub fn frame(&mut self, frame: Frame) -> Result {
        let Frame { plan, history, player, screen, before } = frame;
        for (&tag, sight) in &screen.sights {
            let Some(stamp) = sight.stamp else {
                ensure!(tag.0 == Kind::Bomb && sight.is_predicted, "no stamp: {tag:?} {sight:?}");
                continue;
            };
            let old = before.sights.get(&tag).and_then(|old| old.stamp);
            ensure!(old <= Some(stamp), "went back: {tag:?} from {old:?} to {sight:?}");
            let mut since = history
                .moments(old.unwrap_or(stamp.saturating_sub(plan.hz.into()))..=sight.confirmed);
            let was_predicted = before.sights.get(&tag).is_some_and(|old| old.is_predicted);
            if was_predicted || since.any(|moment| moment.may_predict(player, tag)) {
                self.ahead.insert(tag, screen.latest);
            }
            let limit = screen.due().max(self.ahead.get(&tag).copied().unwrap_or(0));
            ensure!(stamp <= limit, "shown early: {tag:?} {sight:?}");
            check_values(frame, tag, sight, stamp)?;
            check_children(frame, tag)?;
        }
        if screen.latest > 0 && !screen.sights.is_empty() {
            self.first.get_or_insert(screen.latest);
        }
        if plan.is_clean && self.first.is_some_and(|first| first <= screen.due()) {
            check_exactly(frame)?;
        }
        Ok(())
    }
}

fn check_values(frame: Frame, tag: Tag, sight: &Sight, stamp: u64) -> Result {
    let Frame { history, player, screen, .. } = frame;
    let mut same = history.records(tag, stamp..=screen.latest).take_while(|it| it.stamp == stamp);
    let record = same.find(|record| record.is_visible[player as usize]);
    let record = record.ok_or_else(|| format!("leaked: {tag:?} {sight:?}"))?;
    let mut expected = record.values_for(player);
    if sight.is_predicted {
        expected.actor.clone_from(&sight.values.actor);
        expected.fuse.clone_from(&sight.values.fuse);
        expected.has_shield = sight.values.has_shield;
    }
    // A client marks a coin ahead of the server.
    expected.is_marked |= tag.0 == Kind::Coin && sight.values.is_marked;
    ensure!(sight.values == expected, "not of one tick: {tag:?} should be {expected:?}: {sight:?}");
    let is_owner = record.owner == Some(player);
    ensure!(sight.is_owned == is_owner, "wrong owner: {tag:?} {sight:?}");
    Ok(())
}

/// A child that the entity had whenever the client could see it must be there with it.
fn check_children(Frame { history, player, screen, .. }: Frame, parent: Tag) -> Result {
    let mut moments = history
        .moments(0..=screen.latest)
        .filter(|it| it.0.get(&parent).is_some_and(|it| it.is_visible[player as usize]));
    let Some(first) = moments.next() else { return Ok(()) };
    let is_child = |moment: &Moment, tag: &Tag| {
        moment
            .0
            .get(tag)
            .is_some_and(|it| it.values.parent == Some(parent) && !it.audience.is_private)
    };
    let mut missing = Vec::from_iter(
        first.0.keys().filter(|it| !screen.sights.contains_key(it) && is_child(first, it)),
    );
    while let Some(moment) = moments.next().filter(|_| !missing.is_empty()) {
        missing.retain(|tag| is_child(moment, tag));
    }
    // The client may have seen one go to another parent, while the departure of this one is late.
    missing.retain(|&&tag| {
        let seen =
            history.records(tag, 0..=screen.latest).filter(|it| it.is_visible[player as usize]);
        seen.last().is_none_or(|it| it.values.parent == Some(parent))
    });
    ensure!(missing.is_empty(), "shown in part: {parent:?} lacks {missing:?}");
    Ok(())
}

/// On a clean link, all that is never predicted is just as it was in the shown tick.
fn check_exactly(Frame { plan, history, player, screen, .. }: Frame) -> Result {
    let first = screen.due().saturating_sub(plan.grace());
    let (due, waiting) = (screen.due(), || history.moments(first..=screen.latest));
    let known = history.moments(due..=due).flat_map(|moment| moment.0.keys());
    for &tag in known.chain(screen.sights.keys()).filter(|tag| tag.0 == Kind::Prop) {
        let expected = history.get(due, tag).filter(|it| it.is_visible[player as usize]);
        let sight = screen.sights.get(&tag);
        // It comes and goes with its tree, which has another time if a member is predicted.
        let has_predicted_kin = || {
            waiting().any(|moment| {
                let root = moment.lineage(tag).last();
                moment
                    .0
                    .keys()
                    .any(|&it| moment.may_predict(player, it) && moment.lineage(it).last() == root)
            })
        };
        match (expected, sight) {
            (Some(record), Some(sight)) => {
                let is_exact = record.audience.has_send_rate || sight.stamp == Some(record.stamp);
                // It cannot be shown in a parent that has come or gone at that other time.
                let lacks_parent =
                    record.values.parent.is_some_and(|it| !screen.sights.contains_key(&it));
                ensure!(
                    is_exact || (lacks_parent && has_predicted_kin()),
                    "not at the shown tick: {tag:?} is from {}: {sight:?}",
                    record.stamp
                );
            }
            (None, None) => {}
            _ => {
                ensure!(has_predicted_kin(), "arrived or left out of time: {tag:?} {sight:?}");
            }
        }
    }
    Ok(())
}
