//! Settings from a TOML file, with environment variables over it. A [hosted](crate::Hosted) game has
//! all this done for it, and these functions are for a `main` of your own.
//!
//! ```
//! use hecaton_hosting::settings::{self, Within};
//!
//! #[derive(Default, serde::Deserialize, serde::Serialize)]
//! #[serde(default, deny_unknown_fields)]
//! struct Settings {
//!     mobs: Within<0, 5000>,
//! }
//!
//! let error = settings::parse::<Settings>("game.toml", "\nmob = 3").err().unwrap();
//! assert_eq!(error.to_string(), "game.toml, line 2: there is no key `mob`: the nearest is `mobs`");
//!
//! let from_file = settings::parse("game.toml", "mobs = 3")?;
//! let settings: Settings = settings::overlay(from_file, "GAME", std::env::vars_os())?;
//! assert_eq!(settings.mobs.get(), 3);
//! # Ok::<(), hecaton_hosting::Error>(())
//! ```
//!
//! `cargo fuzz run settings`, in this crate's folder, fuzzes both.

mod file;
mod host;
mod layers;
mod variables;
mod within;

pub use file::{load, parse};
pub use host::{HostSettings, ZoneSettings};
pub(crate) use layers::{Layers, with_overrides};
pub use variables::overlay;
pub(crate) use variables::set;
pub use within::Within;

use crate::Error;

fn refusal(place: impl ToString, cause: impl ToString) -> Error {
    Error::Setting { place: place.to_string(), cause: cause.to_string() }
}
