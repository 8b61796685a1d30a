//! Fuzzes a stored value. One that is read is written and read again.
#![no_main]

use std::cell::RefCell;

use hecaton::prelude::*;
use hecaton_persistence::{Error, Persist, SavedWorld};
use hecaton_persistence_fuzz::{Everything, game};

fn save_and_load(mut edit: Edit, resources: &mut Resources) -> Result<(), Error> {
    match SavedWorld::capture(&mut edit, resources) {
        Err(Error::Unsavable { .. }) => Ok(()),
        world => world?.restore(&mut edit, resources),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(json) = serde_json::from_slice(bytes) else { return };
    let Ok(value) = Everything::read(&json) else { return };
    thread_local!(static APP: RefCell<App> = RefCell::new(game()));
    APP.with_borrow_mut(|app| {
        let outcome = app.insert_resource(value).run_once(save_and_load).expect("the system runs");
        outcome.expect("what was written is read");
    });
});
