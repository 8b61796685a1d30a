//! A session is a player's stay in a world, over any number of connections. `destination` says where
//! it begins, and `dialer` decides when and where to connect, for clients and bots alike.

#[cfg(feature = "quic")]
mod destination;
mod dialer;

#[cfg(feature = "quic")]
pub use destination::{Destination, Invitation};
#[cfg(feature = "quic")]
pub use dialer::{Action, Pass};
pub use dialer::{Dialer, Goal};
