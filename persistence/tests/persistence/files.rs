//! The save file: its format, and the files that are refused.

use std::path::Path;

use hecaton::prelude::*;
use hecaton_persistence::{Character, Error, Persist, PersistApp, Saves, StableId};
use serde::{Deserialize, Serialize};

use crate::server::*;

const FORMAT_1: &str = include_str!("format_1.sql");

fn write_database(path: &Path, sql: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

/// Checks that the error names the file, and that the file is unchanged.
fn refusal(path: &Path) -> Error {
    let before = std::fs::read(path).ok();
    let error = bare_app().open_saves(path).err().expect("the file was accepted");
    assert!(error.to_string().contains("château 1.db"), "{error}");
    assert_eq!(std::fs::read(path).ok(), before);
    error
}

#[test]
fn format_1_loads_and_keeps_what_is_unknown() {
    let (_folder, path) = new_path();
    write_database(&path, FORMAT_1);
    let mut app = server(&path);
    assert_eq!(app.resource::<Saves>().durable_tick(), Tick(3400));
    let ada = log_in(&mut app, "Ada").unwrap();
    assert_eq!(app.get::<Character>(ada).unwrap().id(), StableId(7));
    assert_eq!((gold(&app, ada), app.get(ada)), (500, Some(&Sword { damage: 2.5 })));
    assert_eq!(app.get(ada), Some(&Transform::from_xyz(1.0, 2.0, 3.0)));
    tick_and_flush(&mut app);
    assert_eq!(select(&path, "SELECT batch FROM progress"), 13);
    assert_eq!(select(&path, "SELECT count(*) FROM components WHERE name = 'retired type'"), 1);
}

#[test]
fn a_new_field_with_a_default_just_works() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Blade {
        damage: f32,
        #[serde(default)]
        notches: u8,
    }
    impl Persist for Blade {
        const NAME: &str = "sword";
    }

    let ((_folder, path), mut app) = (new_path(), bare_app());
    write_database(&path, FORMAT_1);
    let ada = log_in(app.open_saves(&path).unwrap().persist::<Blade>(), "Ada").unwrap();
    assert_eq!(app.get(ada), Some(&Blade { damage: 2.5, notches: 0 }));
}

#[test]
fn a_newer_file_is_refused() {
    let (_folder, path) = new_path();
    write_database(&path, &format!("{FORMAT_1} PRAGMA user_version = 2"));
    assert!(matches!(refusal(&path), Error::Newer { found: 2, supported: 1, .. }));
}

#[test]
fn a_foreign_file_is_refused() {
    let (_folder, path) = new_path();
    write_database(&path, "CREATE TABLE recipes (name)");
    assert!(matches!(refusal(&path), Error::Foreign { .. }));
    for text in ["x", &"not a database\n".repeat(100)] {
        std::fs::write(&path, text).unwrap();
        assert!(matches!(refusal(&path), Error::Foreign { .. }));
    }
}

#[test]
fn a_corrupt_file_is_refused() {
    let (_folder, path) = new_path();
    write_database(&path, FORMAT_1);
    let whole = std::fs::read(&path).unwrap();
    let kept = &whole[..whole.len() - 4096];
    for damaged in [kept.to_vec(), [kept, &[0xAB; 4096]].concat()] {
        std::fs::write(&path, damaged).unwrap();
        assert!(matches!(refusal(&path), Error::Corrupt { .. }));
    }
    std::fs::write(&path, whole).unwrap();
    write_database(&path, "DROP TABLE progress");
    assert!(matches!(refusal(&path), Error::Corrupt { .. }));
}

#[test]
fn a_folder_is_refused() {
    let (_folder, path) = new_path();
    std::fs::create_dir_all(&path).unwrap();
    assert!(matches!(refusal(&path), Error::Storage { .. }));
}

#[test]
fn a_second_server_is_refused_until_the_first_stops() {
    let (_folder, path) = new_path();
    let mut first = server(&path);
    assert!(matches!(refusal(&path), Error::InUse { .. }));
    assert!(first.open_saves(&path).is_err());
    log_in(&mut first, "Ada").unwrap();
    drop(first);
    let mut second = server(&path);
    let ada = log_in(&mut second, "Ada").unwrap();
    assert!(!second.get::<Character>(ada).unwrap().is_new());
}
