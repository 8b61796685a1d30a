//! Carries out a client's session over QUIC: it asks the destination and connects when the dialer says.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::inbound::Inbound;
use super::{Client, Status};
use crate::errand::Errand;
use crate::session::{Action, Dialer, Pass};
use crate::transport::quic::{QuicClient, Timeouts, settings};
use crate::{Cause, Credentials, Destination, Disconnect, Error, Invitation, Trust};

#[derive(Default)]
pub struct Joining {
    destination: Option<Destination>,
    /// That of the session under way, or of the connection that `connect` made.
    active: Option<Dialer<Trust>>,
    /// Whether the tickets in `active` come of the present destination, and so are worth keeping.
    is_resumable: bool,
    /// That of the last session, for its tickets.
    ended: Option<Dialer<Trust>>,
    asking: Option<Errand<Invitation>>,
    /// Has the notices of the connection that was dialled.
    inbound: Option<Arc<Inbound>>,
}

impl Joining {
    pub fn dialer(&self) -> Option<&Dialer<Trust>> {
        self.active.as_ref()
    }

    /// Returns why the session is over, unless it goes on.
    pub fn handle_end(&mut self, reason: &Disconnect, was_in: bool) -> Result<(), Disconnect> {
        let notices = self.inbound.take().map(|it| std::mem::take(&mut *it.notices.lock()));
        let Some(dialer) = &mut self.active else { return Err(reason.clone()) };
        let told = (notices.unwrap_or_default(), was_in);
        dialer.handle_end(Instant::now(), reason.clone(), told).inspect_err(|_| self.retire())
    }

    /// Ends the session, and keeps the tickets that its connection has been sent.
    pub fn stop(&mut self, was_in: bool) {
        if self.handle_end(&Disconnect::client_left(), was_in).is_ok() {
            self.retire();
        }
    }

    fn retire(&mut self) {
        self.asking = None;
        if let Some(mut dialer) = self.active.take().filter(|_| self.is_resumable) {
            dialer.stop();
            self.ended = Some(dialer);
        }
    }

    /// The next connection to make, if one is due. An error ends the session.
    fn poll(&mut self) -> Result<Option<(Pass<Trust>, Option<Duration>)>, Disconnect> {
        let (Some(dialer), now) = (&mut self.active, Instant::now()) else { return Ok(None) };
        loop {
            if let Some(answer) = self.asking.as_ref().and_then(Errand::poll) {
                self.asking = None;
                let failed =
                    |error: io::Error| Disconnect::new(Cause::Unreachable, error.to_string());
                dialer.handle_answer(now, answer.map(|it| it.0).map_err(failed))?;
            }
            match dialer.poll(now, true) {
                None => return Ok(None),
                Some(Action::Dial(pass, silence)) => return Ok(Some((pass, silence))),
                Some(Action::GiveUp(reason)) => return Err(reason),
                Some(Action::Ask) => {
                    let fix = "there is no server to join: call `set_destination` first";
                    let missing = || Errand::done(Err(io::Error::other(fix)));
                    self.asking =
                        Some(self.destination.as_ref().map_or_else(missing, Destination::ask));
                }
            }
        }
    }
}

impl Client {
    /// Says where [`join`](Self::join) goes, and forgets the resumption tickets so far. A connection
    /// that is under way goes on.
    pub fn set_destination(&mut self, destination: impl Into<Destination>) {
        let joining = &mut self.joining;
        (joining.destination, joining.ended) = (Some(destination.into()), None);
        joining.is_resumable = false;
    }

    /// Begins a session at the [destination](Self::set_destination), in place of any connection, and
    /// returns at once. A failure becomes the [status](Self::status).
    ///
    /// Until [`disconnect`](Self::disconnect), the client follows a server that sends it on, and
    /// [rejoins](crate::ClientConfig::rejoin_for) after a lost link or a restart. A later `join` goes
    /// back to the last server with a resumption ticket, and asks the destination only if that fails.
    pub fn join(&mut self) {
        self.disconnect();
        let (joining, patience) = (&mut self.joining, self.config.rejoin_for);
        let ended = joining.ended.take();
        let mut dialer = ended.unwrap_or_else(|| Dialer::new(patience, fastrand::u64(..)));
        dialer.join(Instant::now());
        (joining.active, joining.is_resumable) = (Some(dialer), true);
        self.epoch += 1;
        self.status = Status::Connecting;
        self.drive_session();
    }

    /// Starts one connection over QUIC, in place of any before, and returns at once. `trust`
    /// is a [`Fingerprint`](crate::Fingerprint) or a [`Trust`], and `credentials` are a name or a
    /// [`Token`](crate::Token). It follows a server that [sends it on](crate::Server::send_on), but unlike
    /// [`join`](Self::join) it never rejoins.
    pub fn connect(
        &mut self,
        address: SocketAddr,
        trust: impl Into<Trust>,
        credentials: impl Into<Credentials>,
    ) -> Result<(), Error> {
        self.disconnect();
        let Invitation(pass) = Invitation::new(&address.to_string(), trust, credentials);
        let failed = |cause| Error::Socket { action: "connect to", address, cause };
        self.dial(&pass, None).map_err(failed)?;
        self.joining.active = Some(Dialer::following(pass, Instant::now()));
        self.joining.is_resumable = false;
        Ok(())
    }

    /// Does what the session has due.
    pub(super) fn drive_session(&mut self) {
        if let Some(dialer) = &mut self.joining.active {
            dialer.patience = self.config.rejoin_for;
        }
        match self.joining.poll() {
            Ok(None) => {}
            Ok(Some((pass, silence))) => {
                if let Err(cause) = self.dial(&pass, silence) {
                    self.lose(settings::cannot_reach(&pass.address, &cause));
                }
            }
            Err(reason) => {
                self.joining.retire();
                self.end(reason);
            }
        }
    }

    /// Lets go of a connection that the session outlives. A recording ends with the first that got in.
    pub(super) fn await_next(&mut self, reason: &Disconnect) {
        if self.status == Status::Connected {
            tracing::info!(reason = reason.to_string(), "the client is connecting again");
        } else if let Some(link) = &mut self.link {
            self.recording = link.recording.take();
        }
        self.detach(reason);
        self.status = Status::Connecting;
    }

    fn dial(&mut self, pass: &Pass<Trust>, silence: Option<Duration>) -> io::Result<()> {
        let mut link = self.new_link(pass.credentials.clone(), true);
        let (inbound, handshake) = (link.inbound.clone(), self.config.connect_timeout);
        let timeouts = Timeouts { silence: silence.unwrap_or(handshake), handshake };
        let server = (&*pass.address, &pass.trust);
        link.transport =
            Box::new(QuicClient::connect(server, timeouts, inbound.clone(), &self.recorder)?);
        let validate = move || inbound.validate_until_closed();
        link.worker =
            Some(hecaton::profiling::spawn_thread("net inbound", &self.recorder, validate)?);
        self.joining.inbound = Some(link.inbound.clone());
        self.attach(link);
        self.restart_recording();
        Ok(())
    }
}
