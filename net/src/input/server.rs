//! The server's systems for input: buffer what arrives, and hand each tick's to what its sender owns.

use std::time::Duration;

use hecaton::prelude::*;

use super::buffer::Buffer;
use super::{Input, InputAck, InputStats, Inputs, Relayed};
use crate::prediction::StateTick;
use crate::{
    Connection, FromClient, Owner, Predicted, PredictedTogether, PredictedWithin, Replication,
    SeenAt, To, ToClients,
};

/// A client that has been silent for this long lets go of its controls.
const MAX_SILENCE: Duration = Duration::from_millis(250);
/// Each client is acknowledged once in this many ticks.
const ACK_TICKS: u64 = 8;

type Owned = Either<With<Owner>, With<Connection>>;

/// Goes before the systems that quantise.
pub fn install_first<I: Input>(app: &mut App) {
    let marks = (predict_controlled::<I>, mark_controlled::<I>, relay_inputs::<I>).chain();
    app.insert_resource(InputStats::default())
        .require::<Connection, Buffer<I>>()
        .require::<I, SeenAt>()
        .require::<PredictedWithin, Relayed<I>>()
        .require::<PredictedTogether, Relayed<I>>()
        .add_systems(Stage::PreTick, (let_go::<I>, feed_inputs::<I>))
        .add_systems(Stage::PostTick, marks.in_set(Replication));
}

/// Goes after the systems that deliver messages.
pub fn install<I: Input>(app: &mut App) {
    app.add_systems(Stage::Receive, buffer_inputs::<I>.in_set(Replication));
}

fn buffer_inputs<I: Input>(
    time: Res<Time>,
    mut packets: EventReader<FromClient<Inputs<I>>>,
    mut buffers: Query<&mut Buffer<I>>,
    mut stats: ResMut<InputStats>,
) {
    for packet in packets.read() {
        if let Some(buffer) = buffers.get_mut(packet.client) {
            stats.ignored += u64::from(!buffer.receive(&packet.message, time.tick()));
        }
    }
}

/// An entity that has lost its owner stops acting on that one's input, unless the game has given it another.
fn let_go<I: Input>(
    owners: Changes<Owner>,
    buffers: Query<&Buffer<I>>,
    mut orphans: Query<(&mut I, &mut SeenAt), Without<Owner>>,
) {
    for gone in owners.removed() {
        if let Some((input, seen)) = orphans.get_mut(gone.entity) {
            *seen = SeenAt::default();
            if buffers.get(gone.value.0).is_none_or(|buffer| buffer.current.input == *input) {
                *input = I::default();
            }
        }
    }
}

fn feed_inputs<I: Input>(
    time: Res<Time>,
    mut buffers: Query<(Entity, &mut Buffer<I>)>,
    mut controlled: Query<(Entity, Option<&Owner>, &mut I, &mut SeenAt), Owned>,
    (mut stats, mut acks): (ResMut<InputStats>, EventWriter<ToClients<InputAck>>),
) {
    let (tick, max_silence) =
        (time.tick(), MAX_SILENCE.div_duration_f32(time.step()).ceil() as u32);
    for (client, buffer) in &mut buffers {
        stats.late += u64::from(buffer.advance(tick, max_silence));
        let due = (tick.0 + u64::from(client.id())).is_multiple_of(ACK_TICKS);
        acks.send_all(buffer.ack(due).map(|ack| ToClients(To::Client(client), ack)));
    }
    for (entity, owner, input, seen) in &mut controlled {
        (*input, *seen) = match buffers.get_mut(owner.map_or(entity, |owner| owner.0)) {
            Some((_, buffer)) => {
                (buffer.current.input.clone(), SeenAt::from_tick(buffer.current.seen))
            }
            None => Default::default(),
        };
    }
}

fn predict_controlled<I: Input>(
    new: Query<Entity, (With<I>, Owned, Without<Predicted>)>,
    mut commands: Commands,
) {
    new.iter().for_each(|entity| commands.insert(entity, (Predicted,)));
}

fn mark_controlled<I: Input>(mut all: Query<(&mut StateTick, hecaton::hecs::Satisfies<&I>)>) {
    all.iter_mut().for_each(|(state, has_input)| state.controlled = has_input);
}

fn relay_inputs<I: Input>(mut all: Query<(&I, &mut Relayed<I>)>) {
    all.iter_mut().for_each(|(input, relayed)| relayed.0.clone_from(input));
}
