//! A sample MMO zone: a server, bot players and a full client.
//!
//! `game` and `economy` are the game, and `terrain` and `town` what it is played on.
//! `server`, `bots` and `client` each run and measure one role.
//! `commands`, `serve` and `join` start the roles, and take them through a run with `cues`. `window`
//! shows a client.

mod access;
mod arguments;
mod atlas;
mod bots;
mod characters;
mod check;
mod client;
mod commands;
mod cues;
mod fir;
mod game;
mod heap;
mod join;
mod log;
mod measure;
mod report;
mod serve;
mod server;
mod settings;
mod terrain;
mod town;
#[cfg_attr(not(feature = "window"), path = "window/absent.rs")]
mod window;

use std::io::Write;
use std::process::ExitCode;

use arguments::{Arguments, Bots, Command, Join};
use clap::Parser;
use hecaton::Result;
use log::Logger;
use settings::{Log, Settings};

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut logger = match Logger::new() {
        Ok(logger) => logger,
        Err(error) => {
            let _ = writeln!(std::io::stderr(), "error: {error}");
            return ExitCode::FAILURE;
        }
    };
    let outcome = run(arguments, &mut logger);
    logger.finish(outcome.as_ref().err());
    outcome.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(arguments: Arguments, logger: &mut Logger) -> Result {
    let command = arguments.command.unwrap_or(Command::Demo(arguments.demo));
    let settings = match &command {
        Command::Demo(demo) => demo.zone.settings()?,
        Command::Serve(serve) => serve.settings()?,
        Command::Config { file } => Settings::load(file.as_deref())?,
        Command::Bots(Bots { data, level, .. }) | Command::Join(Join { data, level, .. }) => {
            let given = Settings::load(None)?;
            let level = level.clone().unwrap_or(given.level);
            Settings { data: data.clone().unwrap_or(given.data), level, ..given }
        }
        Command::Token { data, .. } => {
            let given = Settings::load(None)?;
            Settings { data: data.clone().unwrap_or(given.data), ..given }
        }
        Command::Replay(_) | Command::Audit { .. } => Settings::default(),
    };
    // Whoever checks a file reads the answer themselves.
    let is_json = settings.log == Log::Json && !matches!(command, Command::Config { .. });
    logger.start(is_json, arguments.verbose);
    if arguments.tracy {
        hecaton::profiling::start_tracy()?;
    }
    match command {
        Command::Demo(demo) => commands::demo(&demo, &settings),
        Command::Serve(serve) => serve::serve(&serve, &settings),
        Command::Bots(bots) => commands::bots(&bots, &settings),
        Command::Join(join) => join::join(&join, &settings),
        Command::Replay(replay) => commands::replay(&replay),
        Command::Token { name, zone, .. } => {
            commands::token(&name, zone.as_deref(), &settings.data)
        }
        Command::Audit { db } => commands::audit(&db),
        Command::Config { .. } => commands::config(&settings),
    }
}
