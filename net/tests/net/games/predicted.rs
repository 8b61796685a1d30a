//! Checks what a client predicts: it is the server's last state, and the ticks since on top of that.

use std::collections::BTreeMap;

use hecaton::prelude::*;
use hecaton_net::*;

use super::ensure;
use super::game::{Controls, Height, Kind, Tag, surroundings};
use super::ledger::{self, Me};
use super::screen::{Frame, Sight};

/// What a client's own character was given in the ticks that ran for the first time.
#[derive(Clone, Default)]
pub struct Inputs {
    /// Of the ticks since the clock was last set and the lift was predicted.
    ticks: BTreeMap<u64, Controls>,
    pub casts: u32,
    last_casts: u32,
    pub resyncs: u32,
}

impl Inputs {
    pub fn has_begun(&self) -> bool {
        !self.ticks.is_empty()
    }
}

pub fn install(app: &mut App) {
    app.insert_resource(Inputs::default()).add_systems(Stage::PostTick, note_input);
}

fn note_input(
    (time, me, mut inputs): (Res<Time>, Res<Me>, ResMut<Inputs>),
    actors: Query<(&Tag, &Controls), With<Predicted>>,
    lifts: Query<&Height, With<Predicted>>,
) {
    let own = actors.iter().find(|it| *it.0 == Tag(Kind::Player, me.0));
    let Some((_, controls)) = own.filter(|_| lifts.single().is_some()) else { return };
    if inputs.ticks.last_key_value().is_some_and(|last| last.0 + 1 != time.tick().0) {
        inputs.ticks.clear();
        inputs.resyncs += 1;
    }
    inputs.ticks.insert(time.tick().0, controls.clone());
    inputs.last_casts = u32::from(controls.cast != 0);
    inputs.casts += inputs.last_casts;
}

#[derive(Default)]
pub struct Check {
    /// The state that each actor's prediction must start from, where that is known.
    bases: BTreeMap<Tag, u64>,
    /// The rollbacks and the server's late inputs when the character's prediction first had a base.
    pub at_start: Option<(u64, u64)>,
}

impl Check {
    pub fn frame(&mut self, frame: Frame, app: &mut App, late: u64) -> Result {
        let Frame { plan, screen, before, player, .. } = frame;
        let Inputs { casts, last_casts, .. } = *app.resource();
        let counts = ledger::read(app, last_casts);
        ensure!(counts.iter().all(|it| it.1 == casts), "not restored: {casts} casts, {counts:?}");

        let inputs = &app.resource::<Inputs>().ticks;
        let first = inputs.first_key_value().map_or(u64::MAX, |first| *first.0);
        let is_running = inputs.last_key_value().is_some_and(|last| *last.0 == screen.now);
        let mut bases = BTreeMap::new();
        for (&tag, sight) in screen.sights.iter().filter(|it| it.1.values.actor.is_some()) {
            let tick = sight.confirmed;
            // A state waits for its parent to be shown, and one that has left may be about to go.
            let has_left =
                (tick..=screen.latest).any(|it| !frame.history.is_visible(it, tag, player));
            if sight.stamp != Some(tick) || has_left {
                continue;
            }
            let record = frame.history.get(tick, tag).unwrap();
            let is_own_input = sight.controls.as_ref().is_some_and(|it| it.player == Some(player));
            ensure!(
                !is_own_input || record.owner == Some(player),
                "kept control: {tag:?} {sight:?}"
            );
            // A client cannot go back to a state that others have overtaken by more than the grace.
            let is_in_time = (before.latest.saturating_sub(plan.grace() - 1)..=before.now)
                .contains(&tick)
                && before.sights.get(&tag).is_none_or(|old| old.stamp != sight.stamp);
            if is_running && tick > first && (is_in_time || self.bases.get(&tag) == Some(&tick)) {
                let is_own = record.owner == Some(player);
                ensure!(sight.is_predicted || !is_own, "not predicted: {tag:?} {sight:?}");
                if sight.is_predicted {
                    check_actor(frame, (tag, sight), inputs)?;
                    bases.insert(tag, tick);
                }
            }
        }
        self.bases = bases;

        let rollbacks = app.resource::<PredictionStats>().rollbacks;
        if self.bases.contains_key(&Tag(Kind::Player, player)) {
            let (old, was_late) = *self.at_start.get_or_insert((rollbacks, late));
            let is_calm = plan.is_calm && player == 0 && late == was_late;
            ensure!(!is_calm || rollbacks == old, "rolled back for nothing");
        }
        Ok(())
    }
}

/// Runs an actor from its last state to the predicted tick. Another's input is what it last held.
fn check_actor(
    frame: Frame,
    (tag, sight): (Tag, &Sight),
    inputs: &BTreeMap<u64, Controls>,
) -> Result {
    let record = frame.history.get(sight.confirmed, tag).unwrap();
    let held = Controls { cast: 0, ..record.controls.clone().unwrap() };
    let ((mut actor, mut dice), mut has_shield) =
        (record.values.actor.clone().unwrap(), record.values.has_shield);
    for tick in sight.confirmed + 1..=frame.screen.now {
        let controls = if record.owner == Some(frame.player) { &inputs[&tick] } else { &held };
        actor.think(controls, &mut dice, has_shield, surroundings(frame.plan, tick));
        has_shield ^= controls.cast != 0;
    }
    let expected = (Some((actor, dice)), has_shield);
    ensure!(
        (sight.values.actor.clone(), sight.values.has_shield) == expected,
        "predicted wrongly: {tag:?} should be {expected:?}: {sight:?}"
    );
    Ok(())
}
