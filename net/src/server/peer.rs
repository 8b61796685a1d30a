//! What the server keeps for one connection.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use hecaton::Tick;
use hecaton::hecs::Entity;
use smallvec::SmallVec;

use super::messages::Outgoing;
use super::send::Recipient;
use crate::login::LoginId;
use crate::transport::pipe::Pipe;
use crate::wire::frames::Frames;
use crate::wire::notices::{Notice, Onward};
use crate::{Disconnect, Group, Ticket};

/// A tick's input mostly fits in this.
const USUAL_MESSAGE_BYTES: usize = 64;

/// One connection.
#[derive(Default)]
pub struct Peer {
    pub pipe: Pipe,
    /// Its entity, once it has been let in.
    pub client: Option<Entity>,
    pub name: String,
    /// The name and claims for the tokens that it is issued, once its own has been accepted.
    pub holder: Option<Box<Ticket>>,
    /// When it gets its next resumption ticket.
    pub ticket_due: Option<Instant>,
    /// Those of its `Viewer`, which may be gone when its last messages are addressed.
    pub groups: Vec<Group>,
    pub admission: Admission,
    /// How many more messages it may send.
    pub allowance: f32,
    pub inbox: Inbox,
    pub recipient: Recipient,
    /// Why the game is ending the connection, which stays open until its last messages are written.
    pub dismissal: OnceLock<Box<Dismissal>>,
    /// How long its end has waited for a tick.
    pub closing_for: Duration,
}

/// Why the game ends a connection, and where its client is to go.
pub struct Dismissal {
    pub reason: Disconnect,
    pub onward: Option<Onward>,
}

impl Peer {
    /// Marks the connection as ended by the game. The first reason counts.
    pub fn dismiss(&self, reason: Disconnect) {
        self.dismissal.get_or_init(|| Dismissal { reason, onward: None }.into());
    }

    pub fn notify(&self, notice: &Notice) {
        self.pipe.lock().notify(notice);
    }

    /// If it has been dismissed, writes all of its reliable messages and closes its pipe. `outgoing`
    /// must be sorted.
    pub fn close(&mut self, outgoing: &Outgoing, latest: (u32, Tick)) {
        let Some(Dismissal { reason, onward }) = self.dismissal.get().map(Box::as_ref) else {
            return;
        };
        let (ends, recipient) = (&mut *self.pipe.lock(), &mut self.recipient);
        if let Some(client) = self.client.filter(|_| ends.closed.is_none()) {
            let mut found = Vec::new();
            outgoing.find((client, &self.groups, &recipient.view), &mut found);
            outgoing.fill_outbox(&found, (&mut recipient.outbox, usize::MAX), |_| false);
            recipient.flush_reliable(latest, &mut ends.outbound);
            if let Some(onward) = onward {
                ends.notify(&Notice::Onward(onward.clone()));
            }
            ends.notify(&Notice::Farewell(reason.clone()));
        }
        ends.close(reason.clone());
    }
}

/// The state of a connection that waits to be let in.
#[derive(Default)]
pub struct Admission {
    pub waited: Duration,
    /// How many hellos it has sent.
    pub hellos: u8,
    /// The place in the queue that it was last told, and how long it had waited by then.
    pub told: (usize, Duration),
    /// Its login, from its hello until it is let in.
    pub login: Option<LoginId>,
    /// The messages that it has sent meanwhile.
    pub early: Vec<u8>,
}

/// What one connection has sent in this frame.
#[derive(Default)]
pub struct Inbox {
    /// It changes places with the pipe's, so each client keeps buffers of the size that it needs.
    pub packets: Frames,
    /// The messages in them, once the client has been let in.
    pub messages: SmallVec<[u8; USUAL_MESSAGE_BYTES]>,
    /// The server's tick when reliable messages last arrived, in this frame or an earlier one.
    pub reliable_at: Option<Tick>,
    pub ended: Option<Disconnect>,
}
