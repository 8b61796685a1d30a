//! A game as a service: saved characters, several zones, instances, settings, metrics and restarts.
//!
//! ```no_run
//! use hecaton::prelude::*;
//! use hecaton_hosting::{Hosted, HostingApp};
//! use hecaton_net::{Launcher, NetApp, Replicated};
//!
//! fn main() -> std::process::ExitCode {
//!     Launcher::new(game).hosted().launch()
//! }
//!
//! fn game(app: &mut App) {
//!     app.replicate::<Transform>();
//!     app.characters((Replicated::NEARBY, Transform::IDENTITY));
//! }
//! ```
//!
//! - [`Hosted`] adds all that follows to a game's command line, with its [`settings`].
//! - [`HostingApp::characters`] logs players in and out, and [`Travel`] takes them to other zones and
//!   into instances.
//! - [`login`] gives accounts and guests their connect tokens, over HTTP.
//! - [`Series`] adds to the metrics, and [`Strain`] says when to shed load.
//! - A [`Host`], [`shed_load`], [`doze_when_empty`] and [`Agones`] are the parts, for a `main` of your own.

mod agones;
mod characters;
mod doze;
mod endpoint;
mod error;
mod health;
mod host;
mod instances;
mod launcher;
pub mod login;
mod metrics;
mod overload;
mod process;
mod realm;
pub mod settings;

pub use agones::{Agones, GameServer, Lifecycle};
pub use characters::{Defaults, Departed, HostingApp, Travel, TravelFailed, Travelling};
pub use doze::doze_when_empty;
pub use endpoint::MetricsEndpoint;
pub use error::Error;
pub use host::Host;
pub use instances::InstanceId;
pub use launcher::{Hosted, Join, database};
pub use metrics::Series;
pub use overload::{Door, Strain, shed_load};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/hosting.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/login.md")]
struct LoginManual;
