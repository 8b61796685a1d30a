//! A game's command line. [`launch`](launch()) is the whole `main` of a prototype, and a [`Launcher`]
//! takes more commands.
//!
//! A command gets its flags and the [`Launch`], which builds the game's apps and runs them. The usual
//! commands are methods of that, so one of your own can wrap them.

mod bots;
mod context;
mod flags;
mod launcher;
mod log;
mod playing;
mod report;
mod serving;
mod signals;
mod stderr;
mod stop;

use std::process::ExitCode;

pub(crate) use bots::RandomSteering;
pub use bots::{BotsReport, LoadTest, Percentiles, RandomInput, Script, Times, Turn};
pub use clap;
pub use context::Launch;
pub use flags::{Access, Bots, Link, Player, Serve, parse_address, parse_rate};
use hecaton::App;
pub use launcher::Launcher;
pub use log::LogFormat;
pub use report::ReportFile;
pub use serving::{Listening, Ready};
pub use signals::stop_on_signal;
pub use stderr::StderrLog;
pub use stop::Stop;

/// Runs `game` as its command line says: `dev`, `serve`, `host`, `join`, `play`, `token`, `bots` or
/// `replay`. It is the whole of a `main`.
///
/// `game` is called for each app. It may insert a [`ServerConfig`](crate::ServerConfig) or a
/// [`ClientConfig`](crate::ClientConfig) as a resource, for settings of its own. A server makes its
/// certificate and token key on first use. Ctrl-C, SIGTERM and SIGHUP tell the other side, and
/// exit 0.
pub fn launch(game: impl Fn(&mut App) + Sync) -> ExitCode {
    Launcher::new(game).launch()
}
