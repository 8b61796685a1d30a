//! Takes in what clients have sent: hellos, acknowledgements and messages.

use std::time::{Duration, Instant};

use hecaton::{Changes, Commands, EventWriter, Local, Parallel, Res, ResMut, Tick, Time};

use super::issuer::Issuer;
use super::messages::Incoming;
use super::peer::{Inbox, Peer};
use super::{Joined, Left, Server};
use crate::transport::CLOSE_TIMEOUT;
use crate::wire::VERSION;
use crate::wire::frames::Channel;
use crate::wire::notices::Notice;
use crate::wire::packets::{ArchivedRequest, check_request};
use crate::{Cause, Connection, Content, Disconnect, Logins, Protocol, ServerConfig, Ticket, Zone};

/// The most messages that a client may send before it is let in.
const MAX_EARLY_BYTES: usize = 256 << 10;
/// A client may save up this many seconds of its message rate.
const BURST_SECONDS: f32 = 5.0;
/// How often a client may say hello with content that is not the server's.
const MAX_HELLOS: u8 = 4;
/// A client is told its place in the queue once it has waited this long, and then at most this often.
const PLACE_INTERVAL: Duration = Duration::from_millis(250);

/// What packets are checked against, and the tick after which they arrived.
type Context<'a> = (&'a ServerConfig, &'a Protocol, Option<&'a Zone>, Tick);

/// Reads every connection's packets, lets clients in, and removes those that have ended.
pub fn receive_requests(
    (time, zone): (Res<Time>, Option<Res<Zone>>),
    connections: Changes<Connection>,
    server: ResMut<Server>,
    (mut incoming, mut logins): (ResMut<Incoming>, ResMut<Logins>),
    mut commands: Commands,
    (mut joined, mut left): (EventWriter<Joined>, EventWriter<Left>),
    mut parallel: Local<Parallel>,
) {
    let server = server.into_inner();
    accept_connections(server);
    let Server {
        config, protocol, peers, leaving, latest, outgoing, stats, losses, issuer, ..
    } = server;
    let (zone, now) = (zone.as_deref(), Instant::now());
    if issuer.zone.as_ref() != zone {
        issuer.zone = zone.cloned();
    }
    let context = (&*config, &*protocol, zone, time.tick());
    // A paused game still hears its clients.
    let passed = if time.delta().is_zero() { time.step() } else { time.delta() };
    let rate = config.max_messages_per_second as f32;
    let earned = rate * passed.as_secs_f32();
    parallel.for_each_slice(peers, |_, peers| {
        for peer in peers {
            peer.take_packets();
            peer.allowance = (peer.allowance + earned).min(rate * BURST_SECONDS);
            if peer.client.is_some() {
                peer.read_packets(context, None);
            }
        }
    });

    incoming.clear();
    logins.poll_tokens();
    logins.count_places();
    let ended = peers.extract_if(.., |peer| {
        match peer.client {
            Some(client) => {
                if connections.get(client).is_none() {
                    peer.dismiss(Disconnect::despawned());
                }
                if peer.dismissal.get().is_none() {
                    incoming.push(client, &peer.inbox.messages);
                }
            }
            None => {
                peer.read_packets(context, Some(&mut logins));
                peer.keep_informed(&logins, issuer, now);
                if let Some(connection) = peer.poll_login(&mut logins, config, passed) {
                    peer.name.clone_from(&connection.name);
                    let client = commands.spawn((connection, config.viewer.clone()));
                    joined.send(Joined { client, name: peer.name.clone() });
                    incoming.push(client, &std::mem::take(&mut peer.admission).early);
                    peer.client = Some(client);
                    // Its second ticket, so that it has a spare.
                    issuer.renew(peer, now);
                }
            }
        }
        if peer.ticket_due.is_some_and(|due| due <= now) {
            issuer.renew(peer, now);
        }
        if !peer.has_ended(time.tick(), passed) {
            return false;
        }
        peer.admission.login.into_iter().for_each(|login| logins.withdraw(login));
        if let Some(client) = peer.client.filter(|&client| connections.get(client).is_some()) {
            commands.despawn(client);
        }
        true
    });
    for peer in ended {
        let is_open = peer.inbox.ended.is_none();
        let dismissal = || Some(peer.dismissal.get()?.reason.clone());
        let Some(reason) = peer.inbox.ended.clone().or_else(dismissal) else { continue };
        // A client can close with any cause, and the game acts on this one.
        let was_sent_on = peer.dismissal.get().is_some_and(|it| it.onward.is_some());
        let is_false = reason.cause() == Cause::SentOn && !was_sent_on;
        let reason = if is_false { Disconnect::client_left() } else { reason };
        tracing::debug!(name = peer.name, reason = reason.to_string(), "a connection ended");
        losses.note(1, peer.client.map(|_| &*peer.name), &reason);
        stats.refusals += u64::from(match reason.cause() {
            Cause::Closed | Cause::SentOn => false,
            Cause::TimedOut => peer.admission.waited > config.login_timeout,
            _ => true,
        });
        if let Some(client) = peer.client {
            left.send(Left { client, name: peer.name.clone(), reason: reason.clone() });
        }
        match is_open {
            true => leaving.push(peer),
            false => peer.pipe.lock().close(reason),
        }
    }
    // A paused game has no tick to wait for.
    leaving.retain_mut(|peer| {
        let is_late = peer.closing_for >= CLOSE_TIMEOUT;
        if is_late {
            outgoing.sort();
            peer.close(outgoing, *latest);
        }
        peer.closing_for += passed;
        !is_late
    });
    losses.advance(passed);
    stats.clients = peers.iter().filter(|peer| peer.client.is_some()).count();
    stats.waiting = peers.len() - stats.clients;
}

/// Makes a peer of each new connection that there is room for.
fn accept_connections(server: &mut Server) {
    let Server { config, peers, arrivals, stats, losses, transport, .. } = server;
    let mut refusals = transport.as_ref().map_or(0, |port| port.take_refusals());
    for pipe in arrivals.lock().drain(..) {
        if peers.len() < config.max_connections {
            let allowance = config.max_messages_per_second as f32 * BURST_SECONDS;
            let mut peer = Peer { pipe, allowance, ..Peer::default() };
            peer.admission.waited = peer.pipe.lock().unrouted_for;
            peers.push(peer);
        } else {
            pipe.lock().close(Disconnect::full());
            refusals += 1;
        }
    }
    if refusals > 0 {
        stats.refusals += refusals;
        losses.note(refusals, None, &Disconnect::full());
    }
}

impl Peer {
    /// Replaces a waiting client's token as soon as that is spent, and tells it its place in the queue.
    fn keep_informed(&mut self, logins: &Logins, issuer: &Issuer, now: Instant) {
        let Some(applicant) = self.admission.login.and_then(|id| logins.proven(id)) else { return };
        if self.holder.is_none() {
            let Connection { name, claims, .. } = applicant.connection();
            self.holder = Some(Ticket::new(name).with_claims(claims).into());
            issuer.renew(self, now);
        }
        let ((place, told_at), waited) = (self.admission.told, self.admission.waited);
        if applicant.place != place && waited >= told_at + PLACE_INTERVAL {
            self.admission.told = (applicant.place, waited);
            self.notify(&Notice::Place(applicant.place));
        }
    }

    /// Returns who the client is, if it has just been let in. A refusal or a timeout ends it.
    fn poll_login(
        &mut self,
        logins: &mut Logins,
        config: &ServerConfig,
        passed: Duration,
    ) -> Option<Connection> {
        if self.inbox.ended.is_some() {
            return None;
        }
        let late = |detail: &str| Disconnect::new(Cause::TimedOut, detail);
        let login = self.admission.login;
        self.admission.waited += passed;
        self.inbox.ended = Some(match login.and_then(|login| logins.take_verdict(login)) {
            Some(Ok(connection)) => return Some(connection),
            Some(Err(refusal)) => refusal,
            None if self.admission.waited <= config.login_timeout => return None,
            None if login.is_none() => late("the client did not say hello in time"),
            None if logins.is_full => Disconnect::full(),
            None => late("the server did not get to this login in time: try again later"),
        });
        None
    }

    /// Whether the game is to hear now that the connection has ended. A client that leaves keeps its
    /// entity until a tick has had its last reliable messages, which the game may need it for.
    fn has_ended(&mut self, tick: Tick, passed: Duration) -> bool {
        match &self.inbox.ended {
            _ if self.dismissal.get().is_some() => true,
            Some(reason) if reason.is_orderly() && self.inbox.reliable_at == Some(tick) => {
                self.closing_for += passed;
                self.closing_for >= CLOSE_TIMEOUT
            }
            ended => ended.is_some(),
        }
    }

    /// Swaps the pipe's packets into the inbox.
    fn take_packets(&mut self) {
        let Inbox { packets, messages, ended, .. } = &mut self.inbox;
        packets.clear();
        messages.clear();
        let mut ends = self.pipe.lock();
        std::mem::swap(&mut ends.inbound, packets);
        ended.clone_from(&ends.closed);
    }

    /// A bad packet ends the connection. Only one that has yet to be let in needs `logins`.
    fn read_packets(&mut self, context: Context, logins: Option<&mut Logins>) {
        if let Err(fault) = self.read(context, logins) {
            self.inbox.ended.get_or_insert(fault);
        }
    }

    fn read(
        &mut self,
        context: Context,
        mut logins: Option<&mut Logins>,
    ) -> Result<(), Disconnect> {
        let (config, protocol, zone, tick) = context;
        for (channel, packet) in self.inbox.packets.iter() {
            let (request, count) = check_request(packet, &protocol.kinds)?;
            self.allowance -= count.max(1) as f32;
            if self.allowance < 0.0 {
                let detail = "the client sent more messages a second than the server allows";
                return Err(Disconnect::new(Cause::Overflow, detail));
            }
            match (request, &mut logins) {
                (ArchivedRequest::Update { acks, messages }, None) => {
                    self.inbox.messages.extend_from_slice(messages);
                    if channel == Channel::Reliable && count > 0 {
                        self.inbox.reliable_at = Some(tick);
                    }
                    for run in acks.iter() {
                        self.recipient.acknowledge(channel, run.first.into(), run.count.into());
                    }
                }
                (ArchivedRequest::Update { messages, .. }, Some(_))
                    if self.admission.hellos > 0 =>
                {
                    self.admission.early.extend_from_slice(messages);
                    if self.admission.early.len() > MAX_EARLY_BYTES {
                        let detail = "the client sent too much before it was let in";
                        return Err(Disconnect::new(Cause::Overflow, detail));
                    }
                }
                (ArchivedRequest::Hello { version, name, token, manifest }, Some(logins))
                    if channel == Channel::Reliable && self.admission.login.is_none() =>
                {
                    self.admission.hellos += 1;
                    let version = version.to_native();
                    if let Err(mismatch) = check_builds(version, manifest, protocol) {
                        // If only its content differs, the client may have the server's too.
                        let (types, content) = Content::split(&protocol.manifest);
                        let is_same_build =
                            (version, Content::split(manifest).0) == (VERSION, types);
                        if !is_same_build || self.admission.hellos >= MAX_HELLOS {
                            return Err(mismatch);
                        }
                        self.pipe.lock().notify(&Notice::Content(content));
                        continue;
                    }
                    let (key, has_socket) = (config.tokens.as_ref(), config.socket.is_some());
                    let login = logins.apply((&**name, &**token), (key, zone), has_socket)?;
                    self.admission.login = Some(login);
                }
                _ => return Err(Disconnect::corrupt("a hello must come first, and only once")),
            }
        }
        Ok(())
    }
}

fn check_builds(version: u32, manifest: &str, own: &Protocol) -> Result<(), Disconnect> {
    let difference = if version == VERSION {
        own.difference(manifest)
    } else {
        Some(format!(
            "the server speaks version {VERSION} and the client {version}: update the older"
        ))
    };
    difference.map_or(Ok(()), |difference| Err(Disconnect::new(Cause::Mismatch, difference)))
}
