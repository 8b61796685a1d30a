//! A sample MMO zone: a server, bot players and a full client.
//!
//! `game` is the game. `server`, `bots` and `client` each run and measure one role, and `commands`
//! starts the roles and takes them through a run with `cues`.

mod access;
mod arguments;
mod bots;
mod characters;
mod client;
mod commands;
mod cues;
mod game;
mod measure;
mod report;
mod server;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::Parser;

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let result = match arguments.command.unwrap_or(Command::Demo(arguments.demo)) {
        Command::Demo(demo) => commands::demo(&demo),
        Command::Serve(serve) => commands::serve(&serve),
        Command::Bots(bots) => commands::bots(&bots),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
