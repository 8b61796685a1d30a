//! Decides when a session connects, where to, and with which token. It does no I/O and keeps no clock.
//!
//! A session holds up to three kinds of *pass*. *Tickets* came from the last server, and go first. The
//! *invitation* is the destination's answer, and is asked for when there is no ticket, or when the
//! tickets' server has been silent for a while. The *way back* is a ticket of the server that sent the
//! client on, for when the other two fail. A pass is kept until it is known to be spent or is refused,
//! because an attempt that broke may never have reached the server.
//!
//! QUIC repeats a handshake at doubling intervals, so a long attempt would notice a server's return
//! late. An attempt that can be repeated therefore ends after `MAX_SILENCE`, and with `MAX_BACKOFF`
//! between two, a server that is back hears from each client within 2.5 s.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::wire::notices::{KEPT_TICKETS, Notices, Onward};
use crate::{Cause, Credentials, Disconnect, Token};

const MAX_SILENCE: Duration = Duration::from_secs(2);
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
const MAX_BACKOFF: Duration = Duration::from_millis(1500);
/// The patience with a server that has stopped in good order.
const STOP_PATIENCE: Duration = Duration::from_secs(10);
/// Any longer patience counts as this, which no clock overflows on.
const MAX_PATIENCE: Duration = Duration::from_secs(365 * 24 * 3600);
/// The destination is asked once a server has been away for this long, and then at twice this interval.
const ASK_DELAY: Duration = Duration::from_secs(5);

/// What one connection takes. `T` says which certificates to trust.
#[derive(Clone)]
pub struct Pass<T> {
    pub address: Arc<str>,
    pub trust: T,
    pub credentials: Credentials,
}

impl<T: Clone> Pass<T> {
    fn with_token(&self, token: Token) -> Self {
        Self { credentials: token.into(), ..self.clone() }
    }
}

/// What the dialer's owner is to do.
pub enum Action<T> {
    /// Ask the destination, and pass on what it says to [`Dialer::handle_answer`].
    Ask,
    /// Connect, and call [`Dialer::handle_end`] when that connection ends. With a duration, end it
    /// if the server has not answered by then.
    Dial(Pass<T>, Option<Duration>),
    /// The session is over.
    GiveUp(Disconnect),
}

/// Why a session is connecting.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Goal {
    #[default]
    Join,
    Rejoin,
    Transfer,
}

/// The attempts to get one connection.
#[derive(Default)]
struct Effort {
    goal: Goal,
    /// What it gives up with: why the last connection ended, or else why the first attempt failed.
    reason: Option<Disconnect>,
    /// Until when a failed attempt is repeated, if it is.
    deadline: Option<Instant>,
    ask_at: Option<Instant>,
    is_asking: bool,
    skips_tickets: bool,
    backoffs: u32,
}

impl Effort {
    fn persist(&mut self, now: Instant, patience: Duration) {
        if !patience.is_zero() {
            self.deadline = Some(now + patience.min(MAX_PATIENCE));
            self.ask_at = Some(now + ASK_DELAY);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Ticket,
    NewInvitation,
    /// One that an earlier attempt may have spent.
    TriedInvitation,
}

enum Phase<T> {
    Idle,
    Waiting { until: Instant },
    Dialled { pass: Pass<T>, source: Source, at: Instant },
}

pub struct Dialer<T> {
    /// How long it tries to get a connection back.
    pub patience: Duration,
    has_destination: bool,
    /// The newest is last. All are for one address.
    tickets: Vec<Pass<T>>,
    invitation: Option<(Pass<T>, Source)>,
    way_back: Option<Pass<T>>,
    phase: Phase<T>,
    effort: Effort,
    random: fastrand::Rng,
}

impl<T: Clone> Dialer<T> {
    /// One with no session yet. `seed` picks its backoffs.
    pub fn new(patience: Duration, seed: u64) -> Self {
        Self {
            patience,
            has_destination: true,
            tickets: Vec::new(),
            invitation: None,
            way_back: None,
            phase: Phase::Idle,
            effort: Effort::default(),
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// One for a connection that its owner has made. It only follows a server that sends it on.
    pub fn following(pass: Pass<T>, now: Instant) -> Self {
        let phase = Phase::Dialled { pass, source: Source::NewInvitation, at: now };
        Self { has_destination: false, phase, ..Self::new(Duration::ZERO, 0) }
    }

    /// Begins a session, with the tickets of the last.
    pub fn join(&mut self, now: Instant) {
        (self.effort, self.invitation) = (Effort::default(), None);
        self.phase = Phase::Waiting { until: now };
    }

    /// Ends the session, and keeps its tickets.
    pub fn stop(&mut self) {
        self.phase = Phase::Idle;
    }

    /// Why it made, or is about to make, its latest attempt.
    pub fn goal(&self) -> Goal {
        self.effort.goal
    }

    /// Why the last connection was lost, or an attempt has failed.
    pub fn setback(&self) -> Option<&Disconnect> {
        self.effort.reason.as_ref()
    }

    /// Whether it has a connection or an attempt under way.
    pub fn has_dialled(&self) -> bool {
        matches!(self.phase, Phase::Dialled { .. })
    }

    /// The next thing to do, if any is due. Unless `may_dial`, it only gives up.
    pub fn poll(&mut self, now: Instant, may_dial: bool) -> Option<Action<T>> {
        let Phase::Waiting { until } = self.phase else { return None };
        let left = self.effort.deadline.map(|deadline| deadline.saturating_duration_since(now));
        if let (Some(Duration::ZERO), Some(reason)) = (left, &self.effort.reason) {
            self.phase = Phase::Idle;
            return Some(Action::GiveUp(reason.clone()));
        } else if now < until || !may_dial {
            return None;
        }
        let has_none = self.ticket().is_none() && self.invitation.is_none();
        let effort = &mut self.effort;
        if !effort.is_asking && (has_none || effort.ask_at.is_some_and(|at| at <= now)) {
            (effort.is_asking, effort.ask_at) = (true, effort.ask_at.map(|_| now + 2 * ASK_DELAY));
            return Some(Action::Ask);
        }
        let (pass, source) = match &mut self.invitation {
            Some((pass, source)) => {
                (pass.clone(), std::mem::replace(source, Source::TriedInvitation))
            }
            None => (self.ticket()?.clone(), Source::Ticket),
        };
        let silence = match left {
            Some(left) if self.effort.reason.is_some() => Some(left.min(MAX_SILENCE)),
            Some(_) => Some(MAX_SILENCE),
            // The destination is next.
            None => (source == Source::Ticket && self.goal() == Goal::Join).then_some(MAX_SILENCE),
        };
        self.phase = Phase::Dialled { pass: pass.clone(), source, at: now };
        Some(Action::Dial(pass, silence))
    }

    /// Takes what the destination has said. An error ends the session.
    pub fn handle_answer(
        &mut self,
        now: Instant,
        answer: Result<Pass<T>, Disconnect>,
    ) -> Result<(), Disconnect> {
        self.effort.is_asking = false;
        let is_stuck = matches!(self.phase, Phase::Waiting { .. })
            && self.ticket().is_none()
            && self.invitation.is_none();
        match answer {
            // A ticket for that address is better, as it has the route.
            Ok(pass) if self.ticket().is_some_and(|ticket| ticket.address == pass.address) => {}
            Ok(pass) => self.invitation = Some((pass, Source::NewInvitation)),
            Err(reason) if is_stuck && self.effort.deadline.is_none() => {
                self.stop();
                return Err(reason);
            }
            Err(reason) if is_stuck => {
                self.effort.reason.get_or_insert(reason);
                self.phase = Phase::Waiting { until: now + self.backoff() };
            }
            Err(_) => {}
        }
        Ok(())
    }

    /// Takes the end of the connection that it dialled, with that one's notices and whether the client
    /// had been let in. An error ends the session.
    pub fn handle_end(
        &mut self,
        now: Instant,
        reason: Disconnect,
        (notices, was_in): (Notices, bool),
    ) -> Result<(), Disconnect> {
        let Phase::Dialled { pass, source, at } = std::mem::replace(&mut self.phase, Phase::Idle)
        else {
            return Err(reason);
        };
        let Notices { tickets, content, onward, .. } = notices;
        if was_in || !tickets.is_empty() || onward.is_some() {
            self.discard(&pass);
            self.tickets.retain(|old| old.address == pass.address);
            self.tickets.extend(tickets.into_iter().map(|token| pass.with_token(token)));
            self.tickets.drain(..self.tickets.len().saturating_sub(KEPT_TICKETS));
            (self.invitation, self.way_back, self.effort.skips_tickets) = (None, None, false);
        }
        let pause = if let Some(onward) = onward {
            // A destination that only sends the client back to a dead zone must not renew its patience.
            let is_bounce = source != Source::Ticket
                && self.effort.deadline.is_some()
                && self.effort.reason.is_some()
                && now < at + ASK_DELAY;
            if !is_bounce {
                let patience = if self.has_destination { self.patience } else { Duration::ZERO };
                self.begin(Goal::Transfer, now, patience);
            }
            self.turn_to(pass, onward);
            Duration::ZERO
        } else if !self.has_destination {
            return Err(reason);
        } else if was_in {
            self.handle_loss(now, reason)?
        } else if is_refused_pass(&reason) {
            self.handle_refused_pass(&pass, source, reason)?;
            Duration::ZERO
        } else {
            if content.is_some() && self.effort.deadline.is_none() {
                // The game is loading that content, for longer than the server waits.
                self.effort.persist(now, self.patience);
            }
            self.handle_failure(source, reason)?
        };
        self.phase = Phase::Waiting { until: now + pause };
        Ok(())
    }

    fn begin(&mut self, goal: Goal, now: Instant, patience: Duration) {
        self.effort = Effort { goal, ..Effort::default() };
        self.effort.persist(now, patience);
    }

    fn turn_to(&mut self, from: Pass<T>, Onward { address, token }: Onward) {
        let address = address.map_or(from.address, Into::into);
        self.way_back = self.tickets.pop();
        self.tickets = vec![Pass { address, trust: from.trust, credentials: token.into() }];
    }

    /// Returns how long to wait before rejoining.
    fn handle_loss(&mut self, now: Instant, reason: Disconnect) -> Result<Duration, Disconnect> {
        let has_stopped = reason == Disconnect::server_stopped();
        if self.patience.is_zero() || !(has_stopped || reason.is_lost_link()) {
            return Err(reason);
        }
        let patience = if has_stopped { self.patience.min(STOP_PATIENCE) } else { self.patience };
        self.begin(Goal::Rejoin, now, patience);
        self.effort.reason = Some(reason);
        Ok(self.backoff())
    }

    /// It fails once the destination's own answer is refused, and nothing else is left.
    fn handle_refused_pass(
        &mut self,
        pass: &Pass<T>,
        source: Source,
        reason: Disconnect,
    ) -> Result<(), Disconnect> {
        self.discard(pass);
        if source != Source::Ticket {
            self.invitation = self.way_back.take().map(|pass| (pass, Source::NewInvitation));
        }
        if source != Source::NewInvitation || self.invitation.is_some() || self.ticket().is_some() {
            return Ok(());
        }
        // A spent token is no news to a player whose connection was lost, but a new certificate is.
        let earlier = self.effort.reason.take().filter(|_| reason.cause() != Cause::Untrusted);
        Err(earlier.unwrap_or(reason))
    }

    /// Returns how long to wait before the next attempt.
    fn handle_failure(
        &mut self,
        source: Source,
        reason: Disconnect,
    ) -> Result<Duration, Disconnect> {
        let cause = reason.cause();
        let may_pass = matches!(cause, Cause::TimedOut | Cause::Unreachable | Cause::Full)
            || (cause == Cause::Closed && reason != Disconnect::despawned());
        let is_retried = may_pass && self.effort.deadline.is_some();
        if !is_retried && (source, cause) != (Source::Ticket, Cause::Unreachable) {
            return Err(reason);
        }
        // A server that is full is back, so why it was lost is no longer the news.
        self.effort.reason.take_if(|_| cause == Cause::Full);
        self.effort.reason.get_or_insert(reason);
        self.effort.skips_tickets |= !is_retried;
        if source != Source::Ticket && self.ticket().is_some() {
            // The tickets' server has had no attempt meanwhile.
            self.invitation = None;
            return Ok(Duration::ZERO);
        }
        Ok(if is_retried { self.backoff() } else { Duration::ZERO })
    }

    fn ticket(&self) -> Option<&Pass<T>> {
        self.tickets.last().filter(|_| !self.effort.skips_tickets)
    }

    fn discard(&mut self, pass: &Pass<T>) {
        self.tickets.retain(|ticket| ticket.credentials.token != pass.credentials.token);
    }

    /// It doubles, and is jittered so that those who were dropped together do not return together.
    fn backoff(&mut self) -> Duration {
        let most = MAX_BACKOFF.min(FIRST_BACKOFF * (1 << self.effort.backoffs.min(8)));
        self.effort.backoffs += 1;
        most.mul_f64(0.25 + 0.75 * self.random.f64())
    }
}

/// Whether another token, or another certificate to trust, might get in.
fn is_refused_pass(reason: &Disconnect) -> bool {
    use Cause::{TokenExpired, TokenInvalid, TokenReplayed, Untrusted};
    matches!(reason.cause(), TokenInvalid | TokenExpired | TokenReplayed | Untrusted)
}

#[cfg(test)]
mod tests;
