//! A client's systems for input: sample it, fix it to ticks, send it, and keep the clock ahead.

use hecaton::prelude::*;
use hecaton::{Systems, short_type_name};

use super::sender::Sender;
use super::{Input, Inputs, Pace};
use crate::prediction::Roster;
use crate::{Client, FromServer, InputStats, Predicted, Replication, Timeline, ToServer};

/// The resource that takes the place of the game's input system, in a test.
pub struct Scripted<I>(pub I);

/// Goes before the systems that post messages.
pub fn install_first<I: Input>(app: &mut App) {
    app.insert_resource(Sender::<I>::default())
        .insert_resource(InputStats::default())
        .add_systems(Stage::PreTick, commit_input::<I>.named("commit input"))
        .add_systems(Stage::Frame, (send_inputs::<I>.named("send inputs"), keep_pace));
    let roster = app.resource_mut::<Roster>();
    roster.replay_input = replay_input::<I>;
    roster.set_controlled = |edit, entity, controlled| match (controlled, edit.get::<I>(entity)) {
        (true, None) => drop(edit.insert(entity, (I::default(),))),
        (false, Some(_)) => drop(edit.remove::<I>(entity)),
        _ => {}
    };
}

/// Goes after everything else that receives, so that the game aims at what it will show.
pub fn install_last<I: Input>(app: &mut App, read: Systems) {
    let is_live = |script: Option<Res<Scripted<I>>>| script.is_none();
    let sample = sample_input::<I>.named("sample input");
    app.add_systems(Stage::Receive, (read.run_if(is_live), sample).after(Replication));
}

fn sample_input<I: Input>(
    timeline: Res<Timeline>,
    (mut read, script): (EventReader<I>, Option<ResMut<Scripted<I>>>),
    mut sender: ResMut<Sender<I>>,
    mut stats: ResMut<InputStats>,
) {
    let script = script.map(|script| &mut script.into_inner().0);
    for input in read.read().iter().chain(script.as_deref()) {
        let Err(cause) = sender.sample(input, timeline.shown()) else { continue };
        stats.ignored += 1;
        // It can happen in every frame.
        if stats.ignored.is_power_of_two() {
            let (name, count) = (short_type_name::<I>(), stats.ignored);
            tracing::error!("a {name} was ignored ({count} so far): {cause}");
        }
    }
    if let Some(script) = script {
        super::presses::release(script);
    }
}

fn commit_input<I: Input>(
    (time, timeline): (Res<Time>, Res<Timeline>),
    mut sender: ResMut<Sender<I>>,
    mut controlled: Query<&mut I, With<Predicted>>,
) {
    let Some(lap) = timeline.lap() else { return sender.idle() };
    let input = sender.commit(lap as u8, time.tick(), timeline.shown());
    controlled.iter_mut().for_each(|controls| controls.clone_from(input));
}

fn replay_input<I: Input>(edit: &mut Edit, resources: &Resources, entity: Entity, tick: Tick) {
    if let Some(controls) = edit.get_mut::<I>(entity) {
        let sent = resources.get::<Sender<I>>().and_then(|sender| sender.get(tick));
        *controls = sent.cloned().unwrap_or_default();
    }
}

fn send_inputs<I: Input>(
    (time, timeline): (Res<Time>, Res<Timeline>),
    mut paces: EventReader<FromServer<Pace>>,
    mut sender: ResMut<Sender<I>>,
    mut server: EventWriter<ToServer<Inputs<I>>>,
    clock: Res<Clock>,
) {
    paces.read().iter().for_each(|pace| sender.hear(&pace.0));
    if clock.tick() != timeline.began {
        server.send(ToServer(sender.packet(timeline.now() - f64::from(time.overstep()))));
    }
}

fn keep_pace(
    (time, client): (Res<Time>, Option<Res<Client>>),
    mut paces: EventReader<FromServer<Pace>>,
    (mut timeline, mut clock): (ResMut<Timeline>, ResMut<Clock>),
) {
    // In a recording, the player's own character is one more remote entity.
    if client.is_some_and(|client| !client.is_playing_back()) {
        paces.read().iter().for_each(|pace| timeline.lead.hear(&pace.0));
        timeline.steer(&mut clock, time.overstep().into());
    }
}
