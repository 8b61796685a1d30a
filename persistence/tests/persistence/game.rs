//! A small game to save, and ways to drive it.

use std::time::{Duration, Instant};

use hecaton::Tracked;
use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::scratch::Db;

/// The rows of components and resources, without the lists of types.
pub const VALUES: &str = "components WHERE name <> '@types'";
pub const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Persist)]
pub struct Gold(pub u32);

#[derive(Clone, Debug, PartialEq, Persist)]
pub struct Sword {
    pub damage: f32,
}

#[derive(Clone, Debug, PartialEq, Persist)]
pub struct Bag;

#[derive(Clone, Debug, PartialEq, Persist)]
pub struct Friend(pub Entity);

#[derive(Clone, Debug, PartialEq, Persist)]
pub struct Season(pub u8);

#[derive(Clone, Debug, PartialEq, Persist)]
pub struct Kill(pub String);

pub const SWORD: Sword = Sword { damage: 2.5 };

pub fn bare_app() -> App {
    App::with_threads(&Threads::new(2).unwrap())
}

pub fn game() -> App {
    let mut app = bare_app();
    app.persist::<Gold>()
        .persist::<Sword>()
        .persist::<Bag>()
        .persist::<Friend>()
        .persist::<Season>();
    app
}

/// It saves only when it must, so a test decides when a batch is cut.
pub fn server_with(config: SaveConfig) -> App {
    let mut app = game();
    app.open_saves(config.with_interval(Duration::MAX)).unwrap().tick().unwrap();
    app
}

pub fn server(db: &Db) -> App {
    server_with(SaveConfig::new(&db.location))
}

pub fn instance_config(database: &Database, name: &str) -> SaveConfig {
    SaveConfig::new(database).with_zone(name).for_instance()
}

pub fn instance(database: &Database, name: &str) -> App {
    server_with(instance_config(database, name))
}

pub trait Drive {
    fn saves(&mut self) -> &mut Saves;
    fn tick_until(&mut self, done: impl FnMut(&mut App) -> bool);
    fn tick_and_flush(&mut self);
    fn finish_login(&mut self, entity: Entity) -> Result<Entity, Error>;
    /// A new character starts with 100 gold.
    fn log_in(&mut self, name: &str) -> Result<Entity, Error>;
    fn gold(&self, entity: Entity) -> u32;
    fn set<T: Tracked>(&mut self, entity: Entity, value: T);
    fn despawn(&mut self, entity: Entity);
    fn all<T: Tracked>(&mut self) -> Vec<Entity>;
    /// The one entity with a `T`.
    fn the<T: Tracked>(&mut self) -> Entity;
}

impl Drive for App {
    fn saves(&mut self) -> &mut Saves {
        self.resource_mut()
    }

    #[track_caller]
    fn tick_until(&mut self, mut done: impl FnMut(&mut App) -> bool) {
        let start = Instant::now();
        while !done(self) {
            assert!(start.elapsed() < PATIENCE, "it never happened");
            self.tick().unwrap();
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    #[track_caller]
    fn tick_and_flush(&mut self) {
        self.tick().unwrap();
        self.saves().flush(PATIENCE).unwrap();
    }

    #[track_caller]
    fn finish_login(&mut self, entity: Entity) -> Result<Entity, Error> {
        self.tick_until(|app| app.get::<Login>(entity).is_none());
        self.get::<LoginFailed>(entity).map_or(Ok(entity), |failed| Err(failed.error.clone()))
    }

    #[track_caller]
    fn log_in(&mut self, name: &str) -> Result<Entity, Error> {
        let entity = self.spawn((Login::new(name), Gold(100)));
        self.finish_login(entity)
    }

    #[track_caller]
    fn gold(&self, entity: Entity) -> u32 {
        self.get::<Gold>(entity).unwrap().0
    }

    fn set<T: Tracked>(&mut self, entity: Entity, value: T) {
        self.edit().insert(entity, (value,)).unwrap();
    }

    fn despawn(&mut self, entity: Entity) {
        self.edit().despawn(entity).unwrap();
    }

    fn all<T: Tracked>(&mut self) -> Vec<Entity> {
        self.run_once(|all: Query<Entity, With<T>>| all.iter().collect()).unwrap()
    }

    #[track_caller]
    fn the<T: Tracked>(&mut self) -> Entity {
        let all = self.all::<T>();
        assert_eq!(all.len(), 1);
        all[0]
    }
}

#[track_caller]
pub fn assert_says<T>(outcome: Result<T, impl ToString>, words: &[&str]) {
    let message = outcome.err().expect("it was accepted").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}
