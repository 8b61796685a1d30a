//! A player's input: sampled each frame, fixed to a tick, sent with redundancy and buffered.
//!
//! Input travels in datagrams, so that a lost packet delays no later one. Held values only need to be
//! fresh, and each packet repeats the last few ticks. Presses must arrive exactly once, so they are
//! numbered: the client repeats each until it is acknowledged, and the server takes them only in order.
//!
//! `sender` and `buffer` are the two ends, and do no I/O. `client` and `server` run them in an app.

mod buffer;
pub mod client;
mod packet;
mod presses;
mod sender;
pub mod server;

pub use packet::{InputAck, Inputs};
pub use presses::take_press;
pub use sender::Sender;

use crate::Replicate;

/// What a player wants in one tick. Derive it, which derives [`Replicate`] too, and register it with
/// [`NetApp::input`](crate::NetApp::input).
///
/// It is a component. Give it to an entity on the server, and in each tick it holds the input of
/// that entity's [`Owner`](crate::Owner), there and on the owner's client alike.
///
/// A field is *held*: a tick has its latest value, and keeps it if the next is late. A field with
/// `#[input(press)]` is a *press*: each frame in which it is not its default reaches exactly one tick,
/// however many packets are lost, for as long as the client is connected.
///
/// A float with no `#[replicate(..)]` of its own is an axis, from -1 to 1, at any depth: in a vector, a
/// list or a nested struct. An input with a number outside that or its own range is ignored, apart from
/// its presses: the one before holds, the client logs an error, and [`InputStats`] counts it.
///
/// ```
/// use hecaton::prelude::*;
/// use hecaton_net::Input;
///
/// #[derive(Clone, Default, PartialEq, Input)]
/// struct Controls {
///     walk: Vec2,
///     #[replicate(angle, bits = 12)]
///     heading: f32,
///     #[input(press)]
///     teleport: bool,
///     /// The direction of a shot.
///     #[input(press)]
///     fire: Option<Vec3>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input",
    note = "add `#[derive(Clone, Default, PartialEq, Input)]` to it"
)]
pub trait Input: Replicate + Clone + Default + PartialEq {
    /// Moves each press of `from` into this, unless this has one in that field already.
    #[doc(hidden)]
    fn take_presses(&mut self, from: &mut Self);

    /// The name of a field with an axis out of range.
    #[doc(hidden)]
    fn invalid_axis(&self) -> Option<&'static str>;
}

/// The resource with one side's totals for input.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct InputStats {
    /// Ticks that ran before a client's input for them had arrived, summed over clients. 0 on a client.
    pub late: u64,
    /// Packets that were ignored for a number out of range, or a tick too far ahead. On a client,
    /// the frames whose input was.
    pub ignored: u64,
    /// Frames whose presses a client dropped, because too many were waiting already. 0 on a server.
    pub dropped_presses: u64,
}

/// An entity's input in the tick of its state, for the clients that predict it and do not own it.
#[derive(Clone, Default, PartialEq, Replicate)]
pub struct Relayed<I>(I);

/// An input, and the server tick that its player was looking at.
#[derive(Clone, Default)]
struct Timed<I> {
    input: I,
    seen: f64,
}
