//! What only the inside can show: query plans, migrations, and a full disk.

use std::sync::Arc;
use std::time::Duration;

use hecaton::prelude::*;
use rusqlite::Connection;

use super::schema::{MIGRATIONS, Migration, migrate};
use super::{Access, Sqlite, statements};
use crate::{Database, Persist, PersistApp, Saves};

#[test]
fn every_lookup_uses_an_index() {
    let mut db = Connection::open_in_memory().unwrap();
    migrate(&mut db, "memory", MIGRATIONS).unwrap();
    for lookup in statements::LOOKUPS {
        let mut plan = db.prepare(&format!("EXPLAIN QUERY PLAN {lookup}")).unwrap();
        let steps: Vec<String> = plan.raw_query().mapped(|row| row.get(3)).flatten().collect();
        let is_search = |step: &String| step.starts_with("SEARCH") && !step.contains("AUTOMATIC");
        assert!(!steps.is_empty() && steps.iter().all(is_search), "{lookup}: {steps:?}");
    }
}

#[test]
fn a_migration_is_whole_or_absent_and_runs_once() {
    let mut db = Connection::open_in_memory().unwrap();
    let state = |db: &Connection| {
        let query =
            "SELECT user_version, (SELECT count(*) FROM sqlite_schema WHERE name = 'guilds')
                     FROM pragma_user_version";
        db.query_row(query, [], |row| <(i32, i32)>::try_from(row)).unwrap()
    };
    let (first, second): (_, Migration) =
        (MIGRATIONS[0], |db| db.execute_batch("CREATE TABLE guilds (name)"));
    migrate(&mut db, "memory", &[first]).unwrap();
    migrate(&mut db, "memory", &[first, second, |db| db.execute_batch("NOT SQL")]).unwrap_err();
    assert_eq!(state(&db), (1, 0));
    for _ in 0..2 {
        migrate(&mut db, "memory", &[first, second]).unwrap();
        assert_eq!(state(&db), (2, 1));
    }
}

#[test]
fn a_full_disk_is_reported_and_drops_no_change() {
    #[derive(Clone, PartialEq, Persist)]
    struct Diary(String);

    let (folder, diary) = (tempfile::tempdir().unwrap(), Diary("x".repeat(1 << 20)));
    let path = folder.path().join("world.db");
    let sqlite = Arc::new(Sqlite::open(&path, Access::Write).unwrap());
    let database = Database { store: sqlite.clone(), location: path.into() };
    let limit_pages =
        |pages: u32| sqlite.writer().unwrap().db().pragma_update(None, "max_page_count", pages);
    let mut app = App::new();
    app.insert_resource(diary.clone()).persist::<Diary>().open_saves(&database).unwrap();
    limit_pages(50).unwrap();
    while app.resource::<Saves>().failure().is_none() {
        app.tick().unwrap();
        assert_eq!(app.resource::<Saves>().durable_tick(), Tick(0));
        std::thread::sleep(Duration::from_millis(1));
    }
    let failure = app.resource::<Saves>().failure().unwrap().to_string();
    assert!(failure.contains("disk is full") && failure.contains("world.db"), "{failure}");

    limit_pages(50_000).unwrap();
    app.resource_mut::<Saves>().flush(Duration::from_secs(60)).unwrap();
    drop(app);
    let mut app = App::new();
    app.persist::<Diary>().open_saves(&database).unwrap().tick().unwrap();
    assert!(*app.resource::<Diary>() == diary);
}
