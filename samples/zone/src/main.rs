//! A sample MMO zone: a server, bot players and a full client.
//!
//! `game` and `economy` are the game. `server`, `bots` and `client` each run and measure one role, and `commands`
//! starts the roles and takes them through a run with `cues`. `window` shows a client.

mod access;
mod arguments;
mod bots;
mod characters;
mod client;
mod commands;
mod cues;
mod economy;
mod game;
mod join;
mod measure;
mod report;
mod server;
#[cfg_attr(not(feature = "window"), path = "window/absent.rs")]
mod window;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::Parser;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let own_level = if arguments.verbose { Level::DEBUG } else { Level::INFO };
    let levels = Targets::new().with_default(Level::INFO).with_target("zone", own_level);
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry().with(log).with(levels).init();
    let result = match arguments.command.unwrap_or(Command::Demo(arguments.demo)) {
        Command::Demo(demo) => commands::demo(&demo),
        Command::Serve(serve) => commands::serve(&serve),
        Command::Bots(bots) => commands::bots(&bots),
        Command::Join(join) => join::join(&join),
        Command::Token { name, data } => commands::token(&name, &data),
        Command::Audit { db } => commands::audit(&db),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
