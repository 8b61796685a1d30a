//! Fuzzes a saved world. One that loads is saved and loaded again.
#![no_main]

use hecaton_persistence::{Error, PersistApp, SavedWorld};
use hecaton_persistence_fuzz::{folder_with, game};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = folder_with(bytes);
    let (input, output) = (folder.path().join("input"), folder.path().join("output"));
    if SavedWorld::load(&input).is_err() {
        return;
    }
    let mut app = game();
    if app.load_world(input).is_err() {
        return assert!(app.world().is_empty(), "a failed load changed the world");
    }
    // A circle of parents is an error.
    let _ = app.tick();
    match app.save_world(&output) {
        Ok(()) => app.load_world(output).expect("what was saved loads"),
        Err(error) => assert!(matches!(error, Error::Unsavable { .. }), "{error}"),
    }
});
