//! A player's input: sampled each frame, fixed to a tick, sent with redundancy and buffered.
//!
//! `sender` and `buffer` are the two ends, and do no I/O. `client` and `server` run them in an app,
//! and `pilot` runs a sender for a bot.

mod axes;
mod buffer;
pub mod client;
mod packet;
mod pilot;
mod presses;
mod sender;
pub mod server;

pub use axes::{Probe, ProbeAxes, ProbeOther};
pub use packet::{Inputs, PARTS, Pace};
pub use pilot::Pilot;
pub use presses::take_press;

use crate::Replicate;

/// What a player wants in one tick. Derive it, which derives [`Replicate`] too, and register it with
/// [`NetApp::input`](crate::NetApp::input).
///
/// It is a component. Give it to an entity on the server, and in each tick it holds the input of
/// that entity's [`Owner`](crate::Owner), there and on the owner's client alike.
///
/// A field is *held*: a tick has its latest value, and keeps it if the next is late. A field with
/// `#[input(press)]` is a *press*: each frame in which it is not its default reaches exactly one tick.
///
/// A float with no `#[replicate(..)]` of its own is an axis, from -1 to 1, and so is each part of a
/// vector. An input with a number outside that or its own range is ignored, apart from its presses:
/// the one before holds, the client logs an error, and [`InputStats`](crate::InputStats) counts it. A
/// float in a nested struct is no axis, and may be any finite number unless it has a range.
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
///     jump: bool,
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
    /// Moves over each press that this lacks.
    #[doc(hidden)]
    fn take_presses(&mut self, from: &mut Self);

    /// The name of a field with an axis out of range.
    #[doc(hidden)]
    fn stray_field(&self) -> Option<&'static str>;
}

/// An input, and the server tick that its player was looking at.
#[derive(Clone, Default)]
struct Timed<I> {
    input: I,
    seen: f64,
}
