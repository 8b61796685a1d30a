//! F5 saves the game, and F9 loads it.

use std::path::PathBuf;

use hecaton::prelude::*;
use hecaton_persistence::{PersistApp, SavedWorld};
use hecaton_viewer::{Corner, Draw, Key, UserInput};

use crate::rules::{Fighter, Knight};

pub struct Slot {
    pub file: PathBuf,
    /// How the last save or load went.
    pub outcome: String,
}

pub fn plugin(app: &mut App) {
    let asked = |input: Res<UserInput>| input.just_pressed(Key::F5) || input.just_pressed(Key::F9);
    app.persist::<Knight>().persist::<Fighter>();
    app.insert_resource(Slot { file: "horde.save".into(), outcome: String::new() })
        .add_systems(Stage::Receive, save_or_load.run_if(asked))
        .add_systems(Stage::Frame, |draw: Draw, slot: Res<Slot>| {
            draw.text(Corner::TopRight, &slot.outcome)
        });
}

fn save_or_load(mut edit: Edit, resources: &mut Resources) -> Result {
    let file = resources.get::<Slot>().ok_or("no slot")?.file.clone();
    let done = if resources.get::<UserInput>().is_some_and(|input| input.just_pressed(Key::F5)) {
        SavedWorld::capture(&mut edit, resources)
            .and_then(|world| world.save(&file))
            .map(|()| "Saved")
    } else {
        SavedWorld::load(&file)
            .and_then(|world| world.restore(&mut edit, resources))
            .map(|()| "Loaded")
    };
    let outcome =
        done.map_or_else(|fault| fault.to_string(), |verb| format!("{verb} {}", file.display()));
    resources.insert(Slot { file, outcome });
    Ok(())
}
