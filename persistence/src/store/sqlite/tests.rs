//! What only the inside can show: query plans, migrations, and a full disk.

use rusqlite::Connection;

use super::schema::{APPLICATION_ID, format, migrate};
use super::{Access, Rows, Sqlite, Store, ZoneServer, statements};
use crate::queue::messages::{Batch, Progress};
use crate::queue::unsaved::Unsaved;
use crate::settings::Settings;
use crate::{Error, StableId};

#[test]
fn every_lookup_uses_an_index() {
    let mut db = Connection::open_in_memory().unwrap();
    migrate(&mut db, "memory").unwrap();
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
    db.execute_batch(include_str!("format_1.sql")).unwrap();
    db.pragma_update(None, "application_id", APPLICATION_ID).unwrap();
    db.pragma_update(None, "user_version", 1).unwrap();
    let state = |db: &Connection| (format(db, "memory"), db.table_exists(None, "names").unwrap());
    // Format 2 makes `names`, and then fails at this table.
    db.execute_batch("CREATE TABLE stamp (value)").unwrap();
    migrate(&mut db, "memory").unwrap_err();
    assert_eq!(state(&db), (Ok(1), false));
    db.execute_batch("DROP TABLE stamp").unwrap();
    for _ in 0..2 {
        migrate(&mut db, "memory").unwrap();
        assert_eq!(state(&db), (Ok(2), true));
    }
}

#[test]
fn a_full_disk_is_reported_and_the_same_batch_is_saved_later() {
    let (folder, diary) = (tempfile::tempdir().unwrap(), "x".repeat(1 << 20));
    let sqlite = Sqlite::open(&folder.path().join("world.db"), Access::Write).unwrap();
    let server = ZoneServer::new(&Settings::default());
    let lease = sqlite.acquire(&server, true).unwrap().lease;
    let (zone, mut changes) = (StableId::new(lease.zone, 0), Unsaved::default());
    changes.place(zone, zone, true);
    *changes.slot(zone, "Diary") = Some(Box::new(diary.clone()));
    let progress = Progress { batch: 1, ..Progress::default() };
    let batch = std::sync::Arc::new(Batch { progress, changes, ..Batch::default() });
    let save_within = |pages: u32| {
        sqlite.writer().unwrap().db().pragma_update(None, "max_page_count", pages).unwrap();
        sqlite.save(&server, lease, &Rows::encode(&batch).unwrap())
    };
    let failure = save_within(50).unwrap_err();
    assert!(
        matches!(&failure, Error::Storage { place, cause, .. }
        if cause.contains("disk is full") && place.contains("world.db")),
        "{failure}"
    );
    save_within(50_000).unwrap();
    assert!(sqlite.acquire(&server, false).unwrap().entities[0].components["Diary"] == diary);
}

#[test]
fn a_closed_file_opens_again_while_a_child_process_has_the_handle_of_its_lock() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Sqlite::open(&folder.path().join("world.db"), Access::Write).unwrap();
    let _inherited = open().lock.as_ref().unwrap().file.try_clone().unwrap();
    open();
}

/// Opening it again would read every page.
#[test]
fn a_server_keeps_the_file_open_when_another_writer_starts_the_journal_over() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.db");
    let sqlite = Sqlite::open(&path, Access::Write).unwrap();
    sqlite.acquire(&ZoneServer::new(&Settings::default()), true).unwrap();
    let run = |sql| sqlite.writer().unwrap().db().execute_batch(sql);
    run("CREATE TEMP TABLE same_connection (value)").unwrap();
    let restart = "PRAGMA wal_checkpoint(FULL); INSERT INTO log_index VALUES (1, 1)";
    Connection::open(&path).unwrap().execute_batch(restart).unwrap();
    run("DROP TABLE same_connection").unwrap();
}
