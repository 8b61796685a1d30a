//! A small game to save, and ways to drive it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_persistence::{Error, Login, LoginFailed, Persist, PersistApp, Saves};
use serde::{Deserialize, Serialize};

pub const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gold(pub u32);

impl Persist for Gold {
    const NAME: &str = "gold";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sword {
    pub damage: f32,
}

impl Persist for Sword {
    const NAME: &str = "sword";
}

/// A path with spaces and accents, in a folder that does not exist yet.
pub fn new_path() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mes données").join("château 1.db");
    (folder, path)
}

pub fn bare_app() -> App {
    App::with_threads(&Threads::new(2).unwrap())
}

/// It saves only when it must, so a test decides when a batch is cut.
pub fn server(path: &Path) -> App {
    let mut app = bare_app();
    app.open_saves(path).unwrap().persist::<Gold>().persist::<Sword>().persist::<Transform>();
    app.resource_mut::<Saves>().set_interval(Duration::MAX);
    app
}

pub fn tick_until(app: &mut App, done: impl Fn(&App) -> bool) {
    let start = Instant::now();
    while !done(app) {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        app.tick().unwrap();
        std::thread::sleep(Duration::from_micros(200));
    }
}

pub fn finish_login(app: &mut App, entity: Entity) -> Result<Entity, Error> {
    tick_until(app, |app| app.get::<Login>(entity).is_none());
    app.get::<LoginFailed>(entity).map_or(Ok(entity), |failed| Err(failed.error.clone()))
}

/// A new character starts with 100 gold.
pub fn log_in(app: &mut App, name: &str) -> Result<Entity, Error> {
    let entity = app.spawn((Login::new(name), Gold(100)));
    finish_login(app, entity)
}

pub fn gold(app: &App, entity: Entity) -> u32 {
    app.get::<Gold>(entity).unwrap().0
}

pub fn set_gold(app: &mut App, entity: Entity, gold: u32) {
    app.edit().get_mut::<Gold>(entity).unwrap().0 = gold;
}

pub fn tick_and_flush(app: &mut App) {
    app.tick().unwrap();
    app.resource_mut::<Saves>().flush(PATIENCE).unwrap();
}

/// A number from the file, read as another program would.
pub fn select(path: &Path, query: &str) -> i64 {
    rusqlite::Connection::open(path).unwrap().query_row(query, [], |row| row.get(0)).unwrap()
}
