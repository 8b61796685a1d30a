//! What a game server needs around its game.
//!
//! ```no_run
//! use hecaton::prelude::*;
//! use hecaton_hosting::{Door, Host};
//! use hecaton_net::{Identity, NetApp, ServerConfig};
//!
//! let host = Host::new();
//! host.stop_on_signal()?;
//! let _metrics = host.serve_metrics("127.0.0.1:9100".parse()?)?;
//! host.supervise("town", || {
//!     let (mut app, identity) = (App::new(), Identity::load_or_create("data")?);
//!     app.add_server(ServerConfig::listen("127.0.0.1:4433".parse()?, identity))?;
//!     host.watch("town", app.add_plugin(hecaton_hosting::shed_load(Door::default())));
//!     app.play()
//! })?;
//! # Ok::<(), hecaton::BoxError>(())
//! ```
//!
//! - A [`Host`] stops zones on a signal, restarts one that fails, judges their health, and serves
//!   their metrics.
//! - [`shed_load`] queues logins, and degrades an overloaded zone by [`Strain`].
//! - [`doze_when_empty`] slows a zone that nobody is in.
//! - [`settings`] reads a TOML file with the environment over it.
//! - [`login`] gives accounts and guests their connect tokens, over HTTP.
//! - [`Agones`] talks to the sidecar on Kubernetes.

mod agones;
mod doze;
mod endpoint;
mod error;
mod health;
mod host;
pub mod login;
mod metrics;
mod overload;
pub mod settings;

pub use agones::{Agones, GameServer, Lifecycle};
pub use doze::doze_when_empty;
pub use endpoint::MetricsEndpoint;
pub use error::Error;
pub use host::Host;
pub use overload::{Door, Strain, shed_load};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/hosting.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/login.md")]
struct LoginManual;
