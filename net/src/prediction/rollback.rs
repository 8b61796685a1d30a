//! Replays the shared systems from the tick at which the server disagreed.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::profiling::{plot, zone};

use super::{Births, Mispredicted, Predicted, PredictionStats, Roster, Shared, Stamp};
use crate::interpolation::Jumped;
use crate::{Client, NetApp, Replication, Timeline};

/// How long the server's entity has to arrive after the tick in which it should have been made.
const SPAWN_GRACE: Duration = Duration::from_millis(150);

/// Explanations on their way from the exclusive system, which can send no events.
#[derive(Default)]
struct Explanations(Vec<Mispredicted>);

pub fn install_rollback(app: &mut App) {
    app.insert_resource(Births::default())
        .insert_resource(PredictionStats::default())
        .insert_resource(Explanations::default())
        .require::<Predicted, Interpolated>()
        .add_systems(Stage::Receive, (reconcile, explain_rollbacks).in_set(Replication))
        .add_systems(Stage::PreTick, Births::begin_tick)
        .add_systems(Stage::PostTick, record_predictions)
        .listen::<Stamp>(|entity, _, resources| roster(resources).stamped.push(entity));
}

fn roster(resources: &mut Resources) -> &mut Roster {
    resources.get_or_insert_with(Roster::default)
}

fn record_predictions(time: Res<Time>, edit: Edit, mut roster: ResMut<Roster>) {
    roster.record(&edit, time.tick());
}

fn explain_rollbacks(mut found: ResMut<Explanations>, mut events: EventWriter<Mispredicted>) {
    events.send_all(found.0.drain(..).inspect(|explanation| tracing::info!("{explanation}")));
}

fn reconcile(mut replay: Replay) -> Result {
    let (mut edit, resources) = replay.parts();
    let Some(timeline) = resources.get::<Timeline>() else { return Ok(()) };
    let (now, lap, grace) = (timeline.began, timeline.lap(), timeline.in_ticks(SPAWN_GRACE).ceil());
    let explain = resources.get::<Client>().is_some_and(|client| client.config.explain_rollbacks);
    let all = roster(resources);
    if all.lap != lap {
        all.begin_lap(&mut edit, lap, now);
    }
    if lap.is_none() {
        all.stamped.clear();
    }
    let mut verdict = all.judge(&mut edit, now, explain);
    let replayed = verdict.start.map_or(Ok(false), |start| roll_back(&mut replay, start, now));

    let (mut edit, resources) = replay.parts();
    let wrong_spawns = roster(resources).drop_wrong_spawns(&mut edit, grace as u64, now);
    resources.get_or_insert_with(Explanations::default).0.append(&mut verdict.explanations);
    let ticks = verdict.start.map_or(0, |start| now.0 - start.0);
    let stats = resources.get_or_insert_with(PredictionStats::default);
    stats.rollbacks += u64::from(verdict.was_wrong);
    stats.corrections += u64::from(verdict.was_wrong && matches!(replayed, Ok(true)));
    (stats.replayed_ticks, stats.wrong_spawns) =
        (stats.replayed_ticks + ticks, stats.wrong_spawns + wrong_spawns);
    plot!("net: replayed ticks", ticks as f64);
    replayed.map(drop)
}

/// Takes every member back to the end of `start` and on to `now`. Returns whether one has moved.
fn roll_back(replay: &mut Replay, start: Tick, now: Tick) -> Result<bool> {
    zone!("roll back");
    let (mut edit, resources) = replay.parts();
    let Roster { members, ledgers, .. } = roster(resources);
    for member in members {
        member.place = edit.get(member.entity).copied().filter(|_| member.active);
        member.set_active(&mut edit, member.born <= start);
        if member.active && member.confirmed != Some(start) {
            ledgers.iter().for_each(|ledger| ledger.restore(&mut edit, member.entity, start));
        }
    }
    // A failure is reported, but the entities must still reach the present.
    let mut result = Ok(());
    for tick in (start.0..=now.0).map(Tick) {
        if tick > start {
            give_inputs(replay, tick);
            result = result.and(replay.run::<Predicted>(Shared, tick));
        }
        let (mut edit, resources) = replay.parts();
        end_tick(roster(resources), &mut edit, tick);
    }
    let moved = smooth(replay);
    Ok(result.map(|()| moved)?)
}

fn give_inputs(replay: &mut Replay, tick: Tick) {
    let (mut edit, resources) = replay.parts();
    resources.get_or_insert_with(Births::default).begin(tick);
    if let Some(roster) = resources.get::<Roster>() {
        for member in roster.members.iter().filter(|member| member.active) {
            (roster.replay_input)(&mut edit, resources, member.entity, tick);
        }
    }
}

/// What the server has confirmed for this tick takes the place of what was just replayed.
fn end_tick(roster: &mut Roster, edit: &mut Edit, tick: Tick) {
    for member in &mut roster.members {
        let entity = member.entity;
        if member.confirmed == Some(tick) {
            roster.ledgers.iter().for_each(|ledger| ledger.confirm(edit, entity));
            member.set_active(edit, true);
        } else if !member.active && member.born == tick && edit.get::<Stamp>(entity).is_some() {
            roster.ledgers.iter().for_each(|ledger| ledger.restore(edit, entity, tick));
            member.set_active(edit, true);
        }
    }
    roster.record(edit, tick);
}

/// Hides the moves of a replay from the screen, and returns whether there were any.
fn smooth(replay: &mut Replay) -> bool {
    let (mut edit, resources) = replay.parts();
    let (Some(roster), Some(jumped)) = (resources.get::<Roster>(), resources.get::<Jumped>())
    else {
        return false;
    };
    let mut moved = false;
    for member in roster.members.iter().filter(|member| member.active) {
        let places = member.place.zip(edit.get::<Transform>(member.entity).copied());
        let Some((before, after)) = places.filter(|(before, after)| before != after) else {
            continue;
        };
        moved = true;
        match edit.get_mut::<Interpolated>(member.entity) {
            Some(shown) if jumped.has(member.entity) => shown.teleport(),
            Some(shown) => shown.ease(&before, &after),
            None => {}
        }
    }
    moved
}
