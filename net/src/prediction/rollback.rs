//! Replays the shared systems from the tick at which the server disagreed.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::profiling::{plot, zone};

use super::predictor::Predictor;
use super::server::StateTick;
use super::spawn_key::SpawnKeys;
use super::{Mispredicted, Predicted, PredictionStats, Shared, spawns};
use crate::client::{Mirror, add_listener};
use crate::teleport::Teleported;
use crate::{Client, Replication, Timeline};

/// How long the server's entity has to arrive after the tick in which it should have been made.
const SPAWN_GRACE: Duration = Duration::from_millis(150);

pub fn install_rollback(app: &mut App) {
    app.insert_resource(SpawnKeys::default())
        .insert_resource(PredictionStats::default())
        .require::<Predicted, Interpolated>()
        .add_systems(Stage::Receive, (reconcile, explain_rollbacks).in_set(Replication))
        .add_systems(Stage::PreTick, SpawnKeys::begin_tick)
        .add_systems(Stage::PostTick, record_predictions);
    add_listener::<StateTick>(app, Box::new(|entity, _, all| predictor(all).changed.push(entity)));
    app.resource_mut::<Mirror>().find_predicted = Some(spawns::find_predicted);
}

fn predictor(resources: &mut Resources) -> &mut Predictor {
    resources.get_or_insert_with(Predictor::default)
}

fn record_predictions(time: Res<Time>, edit: Edit, mut predictor: ResMut<Predictor>) {
    predictor.record(&edit, time.tick());
}

fn explain_rollbacks(predictor: ResMut<Predictor>, mut events: EventWriter<Mispredicted>) {
    let found = predictor.into_inner().explanations.drain(..);
    events.send_all(found.inspect(|explanation| tracing::info!("{explanation}")));
}

/// Checks this frame's states from the server, and rolls back if they call for it.
fn reconcile(mut replay: Replay) -> Result {
    let (mut edit, resources) = replay.parts();
    let Some(timeline) = resources.get::<Timeline>() else { return Ok(()) };
    let (now, resyncs, grace) =
        (timeline.began, timeline.resyncs(), timeline.in_ticks(SPAWN_GRACE).ceil());
    let explain = resources.get::<Client>().is_some_and(|client| client.config.explain_rollbacks);
    let all = predictor(resources);
    if all.resyncs != resyncs {
        all.restart(&mut edit, resyncs, now);
    }
    if resyncs.is_none() {
        all.changed.clear();
    }
    let comparison = all.compare(&mut edit, now, explain);
    let replayed = comparison.start.map_or(Ok(false), |start| roll_back(&mut replay, start, now));

    let (mut edit, resources) = replay.parts();
    let wrong_spawns = predictor(resources).drop_wrong_spawns(&mut edit, grace as u64, now);

    let ticks = comparison.start.map_or(0, |start| now.0 - start.0);
    let stats = resources.get_or_insert_with(PredictionStats::default);
    stats.rollbacks += u64::from(comparison.was_wrong);
    stats.corrections += u64::from(comparison.was_wrong && matches!(replayed, Ok(true)));
    stats.replayed_ticks += ticks;
    stats.wrong_spawns += wrong_spawns;
    plot!("net: replayed ticks", ticks as f64);
    replayed.map(drop)
}

/// Takes every predicted entity back to the end of `start` and on to `now`. Returns whether one has moved.
fn roll_back(replay: &mut Replay, start: Tick, now: Tick) -> Result<bool> {
    zone!("roll back");
    let (mut edit, resources) = replay.parts();
    let Predictor { entities, histories, .. } = predictor(resources);
    for predicted in entities {
        predicted.place = edit.get(predicted.entity).copied().filter(|_| predicted.active);
        predicted.set_active(&mut edit, predicted.first_tick <= start);
        if predicted.active && predicted.confirmed != Some(start) {
            histories.iter().for_each(|it| it.restore(&mut edit, predicted.entity, start));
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
        end_tick(predictor(resources), &mut edit, tick);
    }
    let moved = smooth(replay);
    Ok(result.map(|()| moved)?)
}

fn give_inputs(replay: &mut Replay, tick: Tick) {
    let (mut edit, resources) = replay.parts();
    resources.get_or_insert_with(SpawnKeys::default).begin(tick);
    if let Some(Predictor { entities, replay_input: Some(give), .. }) = resources.get() {
        for predicted in entities.iter().filter(|it| it.active) {
            give(&mut edit, resources, predicted.entity, tick);
        }
    }
}

/// What the server has confirmed for this tick takes the place of what was just replayed.
fn end_tick(predictor: &mut Predictor, edit: &mut Edit, tick: Tick) {
    for predicted in &mut predictor.entities {
        let entity = predicted.entity;
        if predicted.confirmed == Some(tick) {
            predictor.histories.iter().for_each(|it| it.confirm(edit, entity));
            predicted.set_active(edit, true);
        } else if !predicted.active
            && predicted.first_tick == tick
            && edit.get::<StateTick>(entity).is_some()
        {
            predictor.histories.iter().for_each(|it| it.restore(edit, entity, tick));
            predicted.set_active(edit, true);
        }
    }
    predictor.record(edit, tick);
}

/// Eases the corrections of a replay on screen, and returns whether there were any.
fn smooth(replay: &mut Replay) -> bool {
    let (mut edit, resources) = replay.parts();
    let (Some(predictor), Some(teleported)) =
        (resources.get::<Predictor>(), resources.get::<Teleported>())
    else {
        return false;
    };
    let mut moved = false;
    for predicted in predictor.entities.iter().filter(|it| it.active) {
        let places = predicted.place.zip(edit.get::<Transform>(predicted.entity).copied());
        let Some((before, after)) = places.filter(|(before, after)| before != after) else {
            continue;
        };
        moved = true;
        match edit.get_mut::<Interpolated>(predicted.entity) {
            Some(shown) if teleported.has(predicted.entity) => shown.teleport(),
            Some(shown) => shown.ease(&before, &after),
            None => {}
        }
    }
    moved
}
