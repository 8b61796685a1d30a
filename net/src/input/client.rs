//! A client's systems for input: sample it, fix it to ticks, send it, and keep the clock ahead.

use hecaton::prelude::*;
use hecaton::{Systems, short_type_name};

use super::sender::Sender;
use super::{Input, InputAck, InputStats, Inputs, Relayed};
use crate::prediction::{Control, InputHooks, Predictor, Reported, StateTick};
use crate::{Client, FromServer, Predicted, Replication, Status, Timeline, ToServer};

/// The resource that takes the place of the game's input system, in a test.
pub struct Scripted<I>(pub I);

/// On a predicted entity whose input is not this client's.
#[derive(Clone)]
struct ControlledByAnother;

/// Goes before the systems that post messages.
pub fn install_first<I: Input>(app: &mut App) {
    app.insert_resource(Sender::<I>::default())
        .insert_resource(InputStats::default())
        .add_systems(Stage::PreTick, commit_input::<I>)
        .add_systems(Stage::Frame, (send_inputs::<I>, steer_clock));
    let hooks = InputHooks { set_control: set_control::<I>, replay: replay_input::<I> };
    app.resource_mut::<Predictor>().input = Some(hooks);
}

/// Goes after everything else that receives, so that the game aims at what it will show.
pub fn install_last<I: Input>(app: &mut App, read: Systems) {
    let is_live = |script: Option<Res<Scripted<I>>>| script.is_none();
    app.add_systems(Stage::Receive, (read.run_if(is_live), sample_input::<I>).after(Replication));
}

fn sample_input<I: Input>(
    timeline: Res<Timeline>,
    (mut read, script): (EventReader<I>, Option<ResMut<Scripted<I>>>),
    mut sender: ResMut<Sender<I>>,
    mut stats: ResMut<InputStats>,
) {
    let script = script.map(|script| &mut script.into_inner().0);
    for input in read.read().iter().chain(script.as_deref()) {
        // Both can happen in every frame, so they are logged less and less often.
        let name = short_type_name::<I>;
        if let Err(cause) = sender.sample(input, timeline.shown()) {
            stats.ignored += 1;
            if stats.ignored.is_power_of_two() {
                tracing::error!("a {} was ignored ({} so far): {cause}", name(), stats.ignored);
            }
        }
        let count = sender.dropped_presses;
        if std::mem::replace(&mut stats.dropped_presses, count) < count && count.is_power_of_two() {
            tracing::error!(
                "a press of {} was dropped ({count} so far), because too many are waiting: set a \
                 press only in the frame in which its key goes down",
                name()
            );
        }
    }
    if let Some(script) = script {
        super::presses::split_off_presses(script);
    }
}

fn commit_input<I: Input>(
    (time, timeline, client): (Res<Time>, Res<Timeline>, Option<Res<Client>>),
    mut sender: ResMut<Sender<I>>,
    mut controlled: Query<(&mut I, Option<&ControlledByAnother>), With<Predicted>>,
) {
    let Some(resyncs) = timeline.resyncs() else {
        let is_live = |it: Res<Client>| *it.status() == Status::Connected && !it.is_playing_back();
        return sender.idle(client.is_some_and(is_live));
    };
    sender.commit_ahead(resyncs as u8, time.tick(), timeline.input_delay_ticks(), timeline.shown());
    let input = sender.get(time.tick()).cloned().unwrap_or_default();
    for (controls, another) in &mut controlled {
        match another {
            // A replay that ended at the tick of its state has left that tick's presses.
            Some(_) => _ = super::presses::split_off_presses(controls),
            None => controls.clone_from(&input),
        }
    }
}

fn set_control<I: Input>(edit: &mut Edit, resources: &Resources, entity: Entity, control: Control) {
    edit.set(entity, (control == Control::Another).then_some(&ControlledByAnother));
    match control {
        Control::Nobody => edit.set::<I>(entity, None),
        Control::ThisClient if edit.get::<I>(entity).is_some() => {}
        Control::ThisClient => edit.set(entity, Some(&I::default())),
        Control::Another => edit.set(entity, Some(&relayed::<I>(resources, entity, None))),
    }
}

/// The best guess at another's input: what it last held. Its presses are only for their own `tick`.
fn relayed<I: Input>(resources: &Resources, entity: Entity, tick: Option<Tick>) -> I {
    let reported = Reported::of(resources);
    let Relayed::<I>(mut input) = reported.and_then(|it| it.get(entity)).unwrap_or_default();
    let state = reported.and_then(|it| it.get::<StateTick>(entity));
    if tick.zip(state).is_none_or(|(tick, state)| state.tick(tick) != tick) {
        super::presses::split_off_presses(&mut input);
    }
    input
}

fn replay_input<I: Input>(edit: &mut Edit, resources: &Resources, entity: Entity, tick: Tick) {
    let is_anothers = edit.get::<ControlledByAnother>(entity).is_some();
    if let Some(controls) = edit.get_mut::<I>(entity) {
        let sent = || resources.get::<Sender<I>>()?.get(tick).cloned();
        *controls = if is_anothers {
            relayed(resources, entity, Some(tick))
        } else {
            sent().unwrap_or_default()
        };
    }
}

fn send_inputs<I: Input>(
    (time, timeline): (Res<Time>, Res<Timeline>),
    mut acks: EventReader<FromServer<InputAck>>,
    mut sender: ResMut<Sender<I>>,
    mut server: EventWriter<ToServer<Inputs<I>>>,
    clock: Res<Clock>,
) {
    acks.read().iter().for_each(|ack| sender.acknowledge(&ack.0));
    if clock.tick() != timeline.began {
        server.send(ToServer(sender.packet(timeline.now() - f64::from(time.overstep()))));
    }
}

fn steer_clock(
    (time, client): (Res<Time>, Option<Res<Client>>),
    mut acks: EventReader<FromServer<InputAck>>,
    (mut timeline, mut clock): (ResMut<Timeline>, ResMut<Clock>),
) {
    // In a recording, the player's own character is one more remote entity.
    if let Some(client) = client.filter(|client| !client.is_playing_back()) {
        acks.read().iter().for_each(|ack| timeline.lead.measure(ack.0.lead_ticks()));
        timeline.steer(&mut clock, time.overstep().into(), client.config.input_delay);
    }
}
