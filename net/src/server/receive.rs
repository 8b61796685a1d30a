//! Takes in what clients have sent: hellos, acknowledgements and messages.

use std::time::{Duration, SystemTime};

use hecaton::{Changes, Commands, EventWriter, Local, Parallel, Res, ResMut, Time};

use super::messages::Incoming;
use super::peer::{Inbox, Peer};
use super::{Connection, Joined, Left, Server};
use crate::transport::quic::Listener;
use crate::wire::VERSION;
use crate::wire::frames::{Channel, Frames};
use crate::wire::packets::{ArchivedRequest, check_request};
use crate::{Cause, Disconnect, Logins, Protocol, ServerConfig};

/// The most messages that a client may send before it is let in.
const MAX_EARLY_BYTES: usize = 256 << 10;
/// A client may save up this many seconds of its message rate.
pub const BURST_SECONDS: f32 = 5.0;

pub fn receive_requests(
    time: Res<Time>,
    connections: Changes<Connection>,
    server: ResMut<Server>,
    (mut incoming, mut logins): (ResMut<Incoming>, ResMut<Logins>),
    mut commands: Commands,
    (mut joined, mut left): (EventWriter<Joined>, EventWriter<Left>),
    mut parallel: Local<Parallel>,
) {
    let Server { config, protocol, peers, arrivals, stats, losses, listener } = server.into_inner();
    let rate = config.max_messages_per_second as f32;
    let mut turned_away = listener.as_ref().map_or(0, Listener::take_turned_away);
    for pipe in arrivals.lock().drain(..) {
        if peers.len() < config.max_connections {
            peers.push(Peer::new(pipe, rate * BURST_SECONDS));
        } else {
            pipe.lock().close(Disconnect::full());
            turned_away += 1;
        }
    }
    if turned_away > 0 {
        stats.refusals += turned_away;
        losses.note(turned_away, None, &Disconnect::full());
    }
    // A paused game still hears its clients.
    let passed = if time.delta().is_zero() { time.step() } else { time.delta() };
    let earned = rate * passed.as_secs_f32();
    let (config, protocol) = (&*config, &*protocol);
    parallel.for_each_slice(peers, |_, peers| {
        for peer in peers {
            peer.fetch();
            peer.allowance = (peer.allowance + earned).min(rate * BURST_SECONDS);
            if peer.client.is_some() {
                peer.hear((config, protocol), None);
            }
        }
    });
    incoming.clear();
    logins.poll_tokens();
    peers.retain_mut(|peer| {
        match peer.client {
            Some(client) => incoming.push(client, &peer.inbox.messages),
            None => peer.hear((config, protocol), Some(&mut logins)),
        }
        let despawned = peer.client.is_some_and(|client| connections.get(client).is_none());
        let turn = peer.admission.turn.filter(|_| peer.inbox.ended.is_none());
        match turn.and_then(|turn| logins.take_verdict(turn)) {
            Some(Ok(connection)) => {
                peer.name.clone_from(&connection.name);
                let client = commands.spawn((connection, config.viewer.clone()));
                joined.send(Joined { client, name: peer.name.clone() });
                incoming.push(client, &std::mem::take(&mut peer.admission).early);
                peer.client = Some(client);
            }
            Some(Err(refusal)) => peer.inbox.ended = Some(refusal),
            None => {}
        }
        peer.admission.waited += if peer.client.is_none() { passed } else { Duration::ZERO };
        let reason = match peer.inbox.ended.take() {
            Some(reason) => reason,
            None if despawned => Disconnect::new(Cause::Closed, "the server ended the connection"),
            None if peer.admission.waited > config.login_timeout => {
                let late = |detail: &str| Disconnect::new(Cause::TimedOut, detail);
                match peer.admission.turn {
                    Some(_) if logins.is_full() => Disconnect::full(),
                    Some(_) => {
                        late("the server did not get to this login in time: try again later")
                    }
                    None => late("the client did not say hello in time"),
                }
            }
            None => return true,
        };
        tracing::debug!(name = peer.name, reason = reason.to_string(), "a connection ended");
        losses.note(1, peer.client.map(|_| &*peer.name), &reason);
        stats.refusals += u64::from(match reason.cause() {
            Cause::Closed => false,
            Cause::TimedOut => peer.admission.waited > config.login_timeout,
            _ => true,
        });
        peer.pipe.lock().close(reason.clone());
        peer.admission.turn.into_iter().for_each(|turn| logins.withdraw(turn));
        if let Some(client) = peer.client {
            if !despawned {
                commands.despawn(client);
            }
            left.send(Left { client, name: std::mem::take(&mut peer.name), reason });
        }
        false
    });
    losses.advance(passed);
    stats.clients = peers.iter().filter(|peer| peer.client.is_some()).count();
    stats.waiting = peers.len() - stats.clients;
}

impl Peer {
    fn fetch(&mut self) {
        let Inbox { packets, messages, ended } = &mut self.inbox;
        packets.clear();
        messages.clear();
        let mut ends = self.pipe.lock();
        std::mem::swap(&mut ends.inbound, packets);
        ended.clone_from(&ends.closed);
    }

    /// Only a connection that has yet to be let in needs `logins`.
    fn hear(&mut self, settings: (&ServerConfig, &Protocol), logins: Option<&mut Logins>) {
        let packets = std::mem::take(&mut self.inbox.packets);
        if let Err(fault) = self.read(&packets, settings, logins) {
            self.inbox.ended.get_or_insert(fault);
        }
        self.inbox.packets = packets;
    }

    fn read(
        &mut self,
        packets: &Frames,
        (config, protocol): (&ServerConfig, &Protocol),
        mut logins: Option<&mut Logins>,
    ) -> Result<(), Disconnect> {
        for (channel, packet) in packets.iter() {
            let (request, count) = check_request(packet, &protocol.kinds)?;
            self.allowance -= count.max(1) as f32;
            if self.allowance < 0.0 {
                let detail = "the client sent more messages a second than the server allows";
                return Err(Disconnect::new(Cause::Overflow, detail));
            }
            match (request, &mut logins) {
                (ArchivedRequest::Update { acks, messages }, None) => {
                    self.inbox.messages.extend_from_slice(messages);
                    for run in acks.iter() {
                        self.recipient.acknowledge(channel, run.first.into(), run.count.into());
                    }
                }
                (ArchivedRequest::Update { messages, .. }, Some(_))
                    if self.admission.turn.is_some() =>
                {
                    self.admission.early.extend_from_slice(messages);
                    if self.admission.early.len() > MAX_EARLY_BYTES {
                        let detail = "the client sent too much before it was let in";
                        return Err(Disconnect::new(Cause::Overflow, detail));
                    }
                }
                (ArchivedRequest::Hello { version, name, token, manifest }, Some(logins))
                    if channel == Channel::Reliable && self.admission.turn.is_none() =>
                {
                    check_builds(version.to_native(), manifest, protocol)?;
                    self.admission.turn =
                        Some(logins.apply(name, token, config, SystemTime::now())?);
                }
                _ => return Err(Disconnect::corrupt("a hello must come first, and only once")),
            }
        }
        Ok(())
    }
}

fn check_builds(version: u32, manifest: &str, own: &Protocol) -> Result<(), Disconnect> {
    let difference = if version == VERSION {
        own.difference(manifest, ["server", "client"])
    } else {
        Some(format!(
            "the server speaks version {VERSION} and the client {version}: update the older"
        ))
    };
    difference.map_or(Ok(()), |difference| Err(Disconnect::new(Cause::Mismatch, difference)))
}
