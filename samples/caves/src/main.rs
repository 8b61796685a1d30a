//! A load test for instances, as a hosted game with no window. Players wait in a town, go into a cave of
//! their party's own, pass gems to each other there, and come back.
//!
//! ```sh
//! caves serve --metrics 127.0.0.1:9100
//! caves bots 127.0.0.1:4433 --count 200
//! caves audit
//! ```

mod gems;
mod levels;
mod trips;

use std::path::PathBuf;

use hecaton::prelude::*;
use hecaton_collision::{Character, Controller, Footing, Solids};
use hecaton_hosting::{Hosted, HostingApp};
use hecaton_net::{Input, Launcher, NetApp, Owned, Replicated};
use hecaton_scene::{Level, SceneApp};
use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, Serialize)]
#[serde(default)]
struct Settings {
    /// The level of a cave, in place of a generated one.
    cave: Option<PathBuf>,
    /// The players who go in together.
    party: usize,
    /// In each cave.
    mobs: u64,
    /// How long a player stays in the town, and in a cave.
    town_ms: u64,
    cave_ms: u64,
    /// A player, and the zone or `cave` that panics a second after it comes, to rehearse a failure.
    jinx: Option<(String, String)>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { cave: None, party: 1, mobs: 200, town_ms: 1000, cave_ms: 60_000, jinx: None }
    }
}

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
}

fn main() -> Result<std::process::ExitCode> {
    let (town, cave) = (levels::hall("town", 0)?, levels::hall("cave", 6)?);
    let launcher = Launcher::new(|app| game(app, &town, &cave));
    let flags = &[("party", "The players who go in together"), ("mobs", "The mobs in each cave")];
    Ok(launcher
        .hosted_with::<Settings>(flags)
        .command(gems::audit)
        .default_command("serve")
        .launch())
}

fn game(app: &mut App, town: &Level, cave: &Level) -> Result {
    app.insert_resource(Clock::new(30)?);
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Footing>().predicted().owner_only();
    app.require::<Footing, Character>().add_level(town.clone());
    match app.resource::<Settings>().cave.clone() {
        Some(file) => app.load_level_for(trips::CAVE, file),
        None => app.add_level_for(trips::CAVE, cave.clone()),
    };
    app.characters((
        Replicated::NEARBY,
        Transform::IDENTITY,
        Footing::default(),
        Controls::default(),
    ));
    app.input(Controls::default).shared(walk).client(say_where);
    app.add_plugin(gems::plugin).on_server(trips::plugin);
    Ok(())
}

fn walk(
    time: Res<Time>,
    solids: Res<Solids>,
    mut players: Query<(&Controls, &mut Transform, &mut Footing)>,
) {
    for (controls, place, footing) in &mut players {
        let velocity = controls.walk.with_y(0.0).clamp_length_max(1.0) * 4.0;
        Controller::default().advance(
            &solids,
            &mut place.translation,
            footing,
            velocity,
            time.delta_secs(),
        );
    }
}

/// All that a player is shown.
fn say_where(
    own: Query<(Entity, &Transform), With<Owned>>,
    level: Res<Level>,
    mut last: Local<Option<Entity>>,
) {
    if let Some((_, place)) = own.single().filter(|own| last.replace(own.0) != Some(own.0)) {
        println!("in the {} at {:.0}", level.name(), place.translation.xz());
    }
}
