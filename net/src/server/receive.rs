//! Takes in what clients have sent: hellos, acknowledgements and messages.

use std::time::Duration;

use hecaton::{Changes, Commands, EventWriter, Res, ResMut, Time};

use super::mail::Incoming;
use super::{Connection, Joined, Left, Peer, Server};
use crate::wire::frames::{Channel, Frames};
use crate::wire::packets::{ArchivedRequest, check_request};
use crate::wire::{MAX_NAME_BYTES, VERSION};
use crate::{Cause, Disconnect, Protocol};

/// A connection that has not said hello by then loses its place.
const HELLO_TIMEOUT: Duration = Duration::from_secs(20);
/// A client may save up this many seconds of its message rate.
pub const BURST_SECONDS: f32 = 5.0;
/// Acknowledgements wait for the send, which has the client's slots in cache, unless this many do.
const MAX_WAITING_ACKS: usize = 256;

pub fn receive_requests(
    time: Res<Time>,
    connections: Changes<Connection>,
    server: ResMut<Server>,
    mut incoming: ResMut<Incoming>,
    mut commands: Commands,
    (mut joined, mut left): (EventWriter<Joined>, EventWriter<Left>),
) {
    let Server { config, protocol, peers, arrivals, inbound, stats, .. } = server.into_inner();
    let rate = config.max_messages_per_second as f32;
    for pipe in arrivals.lock().drain(..) {
        if peers.len() < config.max_connections {
            peers.push(Peer::new(pipe, rate * BURST_SECONDS));
        } else {
            pipe.lock()
                .close(Disconnect::new(Cause::Refused, "the server is full: try again later"));
        }
    }
    // A paused game still hears its clients.
    let passed = if time.delta().is_zero() { time.step() } else { time.delta() };
    let earned = rate * passed.as_secs_f32();
    incoming.clear();
    peers.retain_mut(|peer| {
        inbound.clear();
        let closed = {
            let mut ends = peer.pipe.lock();
            std::mem::swap(&mut ends.inbound, inbound);
            ends.closed.clone()
        };
        peer.allowance = (peer.allowance + earned).min(rate * BURST_SECONDS);
        let despawned = peer.client.is_some_and(|client| connections.get(client).is_none());
        let heard = peer.hear(inbound, protocol, &mut incoming, |name| {
            let connection = Connection { name: name.to_owned() };
            let client = commands.spawn((connection, config.viewer.clone()));
            joined.send(Joined { client, name: name.to_owned() });
            client
        });
        // Each client gets its own buffer back, which is the size that it needs.
        if let Some(mut ends) = peer.pipe.try_lock().filter(|ends| ends.inbound.is_empty()) {
            inbound.clear();
            std::mem::swap(&mut ends.inbound, inbound);
        }
        peer.waited += if peer.client.is_none() { passed } else { Duration::ZERO };
        let reason = match closed.or(heard.err()) {
            Some(reason) => reason,
            None if despawned => Disconnect::new(Cause::Closed, "the server ended the connection"),
            None if peer.waited > HELLO_TIMEOUT => {
                Disconnect::new(Cause::TimedOut, "the client did not say hello in time")
            }
            None => return true,
        };
        tracing::debug!(name = ?peer.name, %reason, "a connection ended");
        peer.pipe.lock().close(reason.clone());
        if let Some(client) = peer.client {
            if !despawned {
                commands.despawn(client);
            }
            left.send(Left { client, name: std::mem::take(&mut peer.name), reason });
        }
        false
    });
    stats.clients = peers.iter().filter(|peer| peer.client.is_some()).count();
}

impl Peer {
    fn hear(
        &mut self,
        packets: &Frames,
        protocol: &Protocol,
        incoming: &mut Incoming,
        mut admit: impl FnMut(&str) -> hecaton::hecs::Entity,
    ) -> Result<(), Disconnect> {
        for (channel, packet) in packets.iter() {
            let (request, count) = check_request(packet, &protocol.kinds)?;
            self.allowance -= count.max(1) as f32;
            if self.allowance < 0.0 {
                let detail = "the client sent more messages a second than the server allows";
                return Err(Disconnect::new(Cause::Overflow, detail));
            }
            match (request, self.client) {
                (ArchivedRequest::Update { acks, messages }, Some(client)) => {
                    incoming.push(client, messages);
                    let runs = acks.iter().map(|run| (channel, run.first.into(), run.count.into()));
                    self.acks.extend(runs);
                    if self.acks.len() > MAX_WAITING_ACKS {
                        self.take_acks();
                    }
                }
                (ArchivedRequest::Hello { version, name, manifest }, None)
                    if channel == Channel::Reliable =>
                {
                    check_hello(version.to_native(), name, manifest, protocol)?;
                    self.name = name.get().to_owned();
                    self.client = Some(admit(name));
                }
                _ => return Err(Disconnect::corrupt("a hello must come first, and only once")),
            }
        }
        Ok(())
    }

    pub(super) fn take_acks(&mut self) {
        for (channel, first, count) in self.acks.drain(..) {
            self.view.acknowledge(channel, first, count);
        }
    }
}

fn check_hello(version: u32, name: &str, manifest: &str, own: &Protocol) -> Result<(), Disconnect> {
    let difference = if version == VERSION {
        own.difference(manifest)
    } else {
        Some(format!(
            "the server speaks version {VERSION} and the client {version}: update the older"
        ))
    };
    if let Some(difference) = difference {
        return Err(Disconnect::new(Cause::Mismatch, difference));
    }
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(char::is_control) {
        let detail = format!("use a name of 1 to {MAX_NAME_BYTES} bytes with no control character");
        return Err(Disconnect::new(Cause::Refused, detail));
    }
    Ok(())
}
