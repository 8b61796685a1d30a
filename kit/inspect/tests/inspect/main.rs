//! The inspector, in one process and across a socket.

mod attaching;
mod editing;
mod sketching;

use hecaton::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Health {
    left: u32,
    regrowth: f32,
}

/// An app with one wolf.
fn den() -> (App, Entity) {
    let mut app = App::with_threads(&Threads::new(1).unwrap());
    let wolf = (hecaton::Name::new("Grey wolf"), Health { left: 7, regrowth: 0.5 });
    let wolf = app.register::<Health>().spawn(wolf);
    (app, wolf)
}
