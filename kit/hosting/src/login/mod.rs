//! An HTTP endpoint that gives a player a server's address, its fingerprint and a connect token.
//!
//! ```
//! use hecaton_hosting::login::{self, Endpoint, Gate, Proof, Settings};
//! use hecaton_net::{Identity, TokenKey};
//!
//! let mut settings = Settings::default();
//! (settings.listen, settings.guests) = ("127.0.0.1:0".parse()?, true);
//! let gate = Gate::new(TokenKey::generate()?, Identity::generate()?, "town", "0.0.0.0:4433");
//! let endpoint = Endpoint::start(&settings, gate)?;
//!
//! # let folder = tempfile::tempdir()?;
//! let answer = login::ask(endpoint.url(), &Proof::guest("Ada", &folder))?;
//! assert_eq!(answer.address, "127.0.0.1:4433");
//! assert!(answer.token.name().starts_with("Ada#"));
//! # Ok::<(), hecaton::BoxError>(())
//! ```
//!
//! The endpoint stores nothing: a character's name is computed from its player's [`Proof`].
//! docs/login.md gives the format and the limits.

mod address;
mod client;
mod fuzz;
mod gate;
mod id_token;
mod limits;
mod names;
mod proof;
mod provider;
mod server;
mod settings;
mod signatures;
mod tls;
mod url;
mod wire;

pub use client::{Answer, ask, ask_with_authority, destination};
#[doc(hidden)]
pub use fuzz::fuzz;
pub use gate::Gate;
pub use names::account_name;
pub use proof::Proof;
pub use server::Endpoint;
pub use settings::Settings;
