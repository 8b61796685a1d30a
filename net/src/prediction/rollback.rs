//! Replays the shared systems from the tick at which the server disagreed.

use std::cell::RefCell;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton::profiling::{plot, zone};
use hecaton::{Fate, Rollback};

use super::easing::{Looks, ease_changes, remember_looks};
use super::predictor::Predictor;
use super::spawn_key::SpawnKeys;
use super::{Mispredicted, Predicted, PredictionStats, Shared, spawns};
use crate::client::{self, Mirror, Reset};
use crate::interpolation::hand_over;
use crate::timeline::MAX_TICKS;
use crate::{Client, Replication, Timeline};

/// How long after its tick a packet may still come. What the server has not confirmed by then was wrong.
pub const GRACE: Duration = Duration::from_millis(150);

/// Goes before snapshots are applied.
pub fn install_first(app: &mut App) {
    app.insert_resource(Predictor::default())
        .insert_resource(Looks::default())
        .add_systems(Stage::Receive, remember_looks.in_set(Replication));
}

pub fn install_rollback(app: &mut App) {
    app.insert_resource(SpawnKeys::default())
        .insert_resource(PredictionStats::default())
        .enable_rollback::<Predicted>(Shared)
        .require::<Predicted, Interpolated>()
        .add_systems(Stage::Receive, (reconcile, explain_rollbacks).in_set(Replication))
        .add_systems(Stage::PreTick, SpawnKeys::begin_tick);
    app.resource_mut::<Mirror>().find_predicted = Some(spawns::find_predicted);
}

/// Goes after interpolation, so that every parent is where this frame shows it.
pub fn install_easing(app: &mut App) {
    app.add_systems(Stage::Receive, (ease_changes, hand_over).in_set(Replication));
}

/// Goes after all else in a tick that a replay repeats.
pub fn install_last(app: &mut App) {
    app.add_systems(Stage::PostTick, save_predictions);
}

fn save_predictions(time: Res<Time>, mut rollback: Rollback) {
    Predictor::save(&mut rollback, time.tick());
}

fn explain_rollbacks(predictor: ResMut<Predictor>, mut events: EventWriter<Mispredicted>) {
    let found = predictor.into_inner().explanations.drain(..);
    events.send_all(found.inspect(|explanation| tracing::info!("{explanation}")));
}

/// Takes one resource out of the others while `work` uses them.
fn with<R: Default + Send + Sync + 'static, T>(
    rollback: &mut Rollback,
    work: impl FnOnce(&mut R, &mut Rollback) -> T,
) -> T {
    let mut resource = std::mem::take(rollback.parts().1.get_or_insert_with(R::default));
    let result = work(&mut resource, rollback);
    *rollback.parts().1.get_or_insert_with(R::default) = resource;
    result
}

/// Checks this frame's states from the server, and rolls back if they call for it.
fn reconcile(mut rollback: Rollback) -> Result {
    let (_, resources) = rollback.parts();
    let Some(timeline) = resources.get::<Timeline>() else { return Ok(()) };
    let (now, resyncs, playhead) = (timeline.began, timeline.resyncs(), *timeline.playhead());
    let grace = timeline.in_ticks(GRACE).ceil() as u64;
    let explain = resources.get::<Client>().is_some_and(|client| client.config.explain_rollbacks);

    if resources.get::<Predictor>().is_some_and(|predictor| predictor.resyncs != resyncs) {
        with(&mut rollback, |all: &mut Predictor, it| all.restart(&mut it.parts().0, resyncs, now));
        commit(&mut rollback, |rollback, fate, touched| rollback.restart(now, fate, touched));
        Predictor::save(&mut rollback, now);
    }
    let mut released = Vec::new();
    let comparison = with(&mut rollback, |predictor: &mut Predictor, rollback| {
        let (mut edit, resources) = rollback.parts();
        predictor.release(&mut edit, resources, &mut released);
        client::reset(&released, Reset::Released, &mut edit, resources);
        let known = predictor.entities.len();
        let comparison = predictor.compare(&mut edit, resources, now, explain);
        let looks = resources.get_or_insert_with(Looks::default);
        predictor.entities[known..].iter().for_each(|new| looks.add(new.entity, &edit));
        looks.were_wrong = comparison.was_wrong;
        comparison
    });
    let replayed = comparison.start.map_or(Ok(()), |start| roll_back(&mut rollback, start, now));

    let unconfirmed = if resyncs.is_some() { playhead.latest.min(now) } else { now };
    let horizon =
        Tick(unconfirmed.0.saturating_sub(grace).max((now.0 + 1).saturating_sub(MAX_TICKS)));
    commit(&mut rollback, |rollback, fate, touched| rollback.commit(horizon, fate, touched));
    let wrong_spawns = with(&mut rollback, |predictor: &mut Predictor, rollback| {
        let (mut edit, resources) = rollback.parts();
        let table = &resources.get_or_insert_with(Mirror::default).table;
        predictor.horizon = predictor.horizon.max(horizon);
        predictor.drop_wrong_spawns(&mut edit, |entity| table.slot(entity).is_some())
    });

    let ticks = comparison.start.map_or(0, |start| now.0 - start.0);
    let stats = rollback.parts().1.get_or_insert_with(PredictionStats::default);
    stats.rollbacks += u64::from(comparison.was_wrong);
    stats.replayed_ticks += ticks;
    stats.wrong_spawns += wrong_spawns;
    plot!("net: replayed ticks", ticks as f64);
    replayed
}

/// Lets `make_final` end the prediction of some ticks. The server has had its say on those, so whatever
/// their commands did to its entities gives way to that.
fn commit(
    rollback: &mut Rollback,
    make_final: impl FnOnce(&mut Rollback, &dyn Fn(Entity) -> Fate, &mut Vec<Entity>),
) {
    let (mut touched, returned) = (Vec::new(), RefCell::new(Vec::new()));
    with(rollback, |mirror: &mut Mirror, rollback| {
        // One that the server reports on needs no guess: its next state or its departure will tell.
        let fate = |entity| match mirror.table.slot(entity) {
            None => Fate::Gone,
            Some(_) if mirror.gates.predicted.contains(&entity) => Fate::Undecided,
            Some(_) => {
                returned.borrow_mut().push(entity);
                Fate::Returns
            }
        };
        make_final(rollback, &fate, &mut touched);
    });
    let (mut edit, resources) = rollback.parts();
    client::reset(&returned.into_inner(), Reset::Undone, &mut edit, resources);
    client::reset(&touched, Reset::Committed, &mut edit, resources);
}

/// Takes all that is predicted back to the end of `start`, and on to `now`.
fn roll_back(rollback: &mut Rollback, start: Tick, now: Tick) -> Result {
    zone!("roll back");
    let mut touched = Vec::new();
    rollback.restore(start, &mut touched);
    let (mut edit, resources) = rollback.parts();
    client::reset(&touched, Reset::Undone, &mut edit, resources);
    with(rollback, |predictor: &mut Predictor, rollback| {
        predictor.list(&rollback.parts().0, start);
        for predicted in &predictor.entities {
            let has_begun = predicted.first_tick <= start;
            rollback.parts().0.set(predicted.entity, has_begun.then_some(&Predicted));
            if has_begun && predicted.has_history {
                rollback.restore_entity(predicted.entity, start);
            }
        }
    });
    // A failure is reported, but the entities must still reach the present.
    let mut result = Ok(());
    for tick in (start.0..=now.0).map(Tick) {
        if tick > start {
            give_inputs(rollback, tick);
            result = result.and(rollback.replay(tick));
        }
        with(rollback, |predictor: &mut Predictor, rollback| end_tick(predictor, rollback, tick));
        Predictor::save(rollback, tick);
    }
    Ok(result?)
}

fn give_inputs(rollback: &mut Rollback, tick: Tick) {
    let (mut edit, resources) = rollback.parts();
    resources.get_or_insert_with(SpawnKeys::default).begin(tick);
    if let Some(Predictor { entities, input: Some(input), .. }) = resources.get() {
        entities.iter().for_each(|it| (input.replay)(&mut edit, resources, it.entity, tick));
    }
}

/// What the server has confirmed for this tick takes the place of what was just replayed.
fn end_tick(predictor: &mut Predictor, rollback: &mut Rollback, tick: Tick) {
    for predicted in &mut predictor.entities {
        let entity = predicted.entity;
        let is_confirmed = predicted.confirmed == Some(tick);
        // Once a state that cannot be used yet has taken its place, only the history has it.
        let has_state = is_confirmed && predicted.has_state(rollback.parts().1);
        if has_state && rollback.parts().0.may_return(entity) {
            rollback.revive(entity);
            let (mut edit, resources) = rollback.parts();
            client::reset(&[entity], Reset::Undone, &mut edit, resources);
        }
        // A predicted spawn begins only if the replay makes it, unless the server has.
        let may_begin = predicted.key.is_none() || predicted.is_remote();
        let is_marked = rollback.parts().0.get::<Predicted>(entity).is_some();
        let begins = predicted.first_tick == tick && may_begin && !is_marked;
        if (begins || (is_confirmed && !has_state)) && predicted.has_history {
            rollback.restore_entity(entity, tick);
        }
        let (mut edit, resources) = rollback.parts();
        if has_state {
            predictor.components.iter().for_each(|it| it.confirm(&mut edit, resources, entity));
        }
        if begins || is_confirmed {
            edit.set(entity, Some(&Predicted));
        }
        predicted.has_history |= is_confirmed;
    }
}
