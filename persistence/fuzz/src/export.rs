//! Fuzzes an export. One that imports is played, and then exported and imported again.
#![no_main]

use std::path::Path;

use hecaton_persistence::*;
use hecaton_persistence_fuzz::{folder_with, game};

/// A tick may report what is wrong with the world.
fn play(database: &Path) {
    let mut app = game();
    if app.open_saves(database).is_err() {
        return;
    }
    let ada = app.spawn((Login::new("Ada"),));
    while app.get::<Login>(ada).is_some() {
        let _ = app.tick();
    }
    let _ = app.edit().despawn(ada);
    let _ = app.tick();
    // Dropping the app would try a save that cannot be made for ten seconds.
    if app.resource_mut::<Saves>().flush(std::time::Duration::from_secs(1)).is_err() {
        assert!(app.resource::<Saves>().stats().failures == 0, "a save failed");
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = folder_with(bytes);
    let [input, first, output, second] =
        ["input", "first", "output", "second"].map(|name| folder.path().join(name));
    if archive::import(input, &first).is_ok() {
        play(&first);
        archive::export(first, &output).expect("what was imported exports");
        archive::import(output, second).expect("what was exported imports");
    }
});
