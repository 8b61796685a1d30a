//! Requests: a client asks, the server answers, and each request has exactly one outcome.
//!
//! A request and its response are ordinary reliable messages that share an id. `pending` is the
//! asking side's table of ids, which `client` drives in an app and `bot` without one. An outcome is
//! made only by removing an id from that table, and no id is used twice, so a late response finds
//! nothing. `server` hands each request to the game with a `reply`, which responds when it is used
//! or dropped.

mod bot;
pub mod client;
mod outcome;
mod pending;
pub mod registry;
mod reply;
pub mod server;
pub mod wire;

use std::time::Duration;

pub use bot::BotRequester;
pub use client::Requester;
pub use outcome::{Completed, RequestError, RequestId};
pub use reply::Reply;
pub use server::Responder;

use crate::Replicate;

/// What a client asks of the server, with the types that come back. Derive it, which also derives
/// [`Replicate`], and register it with [`NetApp::request`](crate::NetApp::request). A [`Requester`]
/// sends it, a [`Responder`] answers it, and the client gets the event [`Completed`].
///
/// ```
/// # use std::time::Duration;
/// # use hecaton::prelude::*;
/// # use hecaton_net::*;
/// #[derive(Clone, Request)]
/// #[request(answer = Entity, error = String, timeout = Duration::from_secs(30), max_pending = 1)]
/// struct FoundGuild { name: String }
///
/// // Every option may be left out.
/// #[derive(Clone, Request)]
/// struct Ping;
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a request",
    note = "give it `#[derive(Clone, Request)]` and `#[request(answer = TYPE, error = TYPE)]`"
)]
pub trait Request: Replicate + Clone {
    /// What the server sends when it has done what was asked. The option `answer`, or else `()`.
    type Answer: Replicate + Clone;
    /// What the server's game sends when it refuses. The option `error`, or else `()`.
    type Error: Replicate + Clone;
    /// How long a client waits, whatever the speed of its `Clock`. The option `timeout`, or else 10 s.
    const TIMEOUT: Duration = Duration::from_secs(10);
    /// How many of this type one client may have pending, counted on each side. The option
    /// `max_pending`, or else 64.
    const MAX_PENDING: usize = 64;
}
