//! A third-person multiplayer fight. Try `cargo run -p arena -- dev --clients 2 --lag 150ms`.
//!
//! `level` and `fighter` run on both sides, `referee` on the server, and `screen` on a client.

mod fighter;
mod level;
mod referee;
mod screen;
#[cfg(test)]
mod tests;

use fighter::{Bolt, Health, Name, Pace, Reload, Score, Swing};
use hecaton::prelude::*;
use hecaton_collision::{Footing, Limbs};
use hecaton_net::{NetApp, launch};

fn main() -> std::process::ExitCode {
    launch(game)
}

fn game(app: &mut App) {
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Pace>().predicted().interpolated();
    app.replicate::<Swing>().predicted().interpolated();
    app.replicate::<Footing>().predicted();
    app.replicate::<Reload>().predicted().owner_only();
    app.replicate::<Bolt>().predicted();
    app.replicate::<Health>();
    app.replicate::<Score>();
    app.replicate::<Name>().once();

    app.add_plugin(hecaton_collision::plugin)
        .add_systems(Stage::Startup, (level::build_level, fighter::build_rig))
        .input(screen::read_controls)
        .shared((fighter::move_fighters, fighter::throw_bolts, fighter::move_bolts))
        .compensate::<Limbs>()
        .on_server(referee::plugin)
        .on_server(hecaton_inspect::listen_if_asked)
        .on_client(screen::plugin);
}
