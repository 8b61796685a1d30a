//! Plain functions as systems: their parameters, what those access, and how they are ordered.

pub(crate) mod access;
mod commands;
pub(crate) mod config;
pub(crate) mod context;
pub(crate) mod erased;
pub(crate) mod function;
pub(crate) mod logic;
pub(crate) mod param;
mod replay;
mod resource_params;
pub(crate) mod stateless;

pub(crate) use commands::Refusal;
pub use commands::{CommandStats, Commands};
pub use config::{IntoSystems, Systems};
pub use function::{IntoSystem, Outcome};
pub use param::{CustomParam, Local, Param, SystemParam};
pub use replay::Replay;
pub use resource_params::{Res, ResMut};
pub use stateless::Stateless;
