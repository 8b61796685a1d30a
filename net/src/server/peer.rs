//! What the server keeps for one connection.

use std::time::Duration;

use hecaton::hecs::Entity;
use smallvec::SmallVec;

use super::send::Recipient;
use crate::Disconnect;
use crate::login::Turn;
use crate::transport::pipe::Pipe;
use crate::wire::frames::Frames;

/// A tick's input mostly fits in this.
const USUAL_MESSAGE_BYTES: usize = 64;

/// One connection.
pub struct Peer {
    pub pipe: Pipe,
    /// Its entity, once it has been let in.
    pub client: Option<Entity>,
    pub name: String,
    pub admission: Admission,
    /// How many more messages it may send.
    pub allowance: f32,
    pub inbox: Inbox,
    pub recipient: Recipient,
}

impl Peer {
    pub fn new(pipe: Pipe, allowance: f32) -> Self {
        let (client, name, admission, inbox) = Default::default();
        Self { pipe, client, name, admission, allowance, inbox, recipient: Recipient::default() }
    }
}

/// A connection's way in.
#[derive(Default)]
pub struct Admission {
    pub waited: Duration,
    /// Its place among the logins, from its hello until it is let in.
    pub turn: Option<Turn>,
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
    pub ended: Option<Disconnect>,
}
