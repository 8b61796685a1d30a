//! What people do to a SQLite file and its journal, under a running server or after its crash.
#![cfg(unix)]

use std::process::Command;

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::files::refusal;
use crate::game::*;
use crate::scratch::Db;

/// In another process, as closing a file here would drop the server's locks on it.
fn copy(from: &str, to: &str) {
    assert!(Command::new("cp").args([from, to]).status().unwrap().success());
}

fn wal(db: &Db) -> String {
    format!("{}-wal", db.location)
}

/// The files that a SIGKILL would leave now.
pub fn after_a_crash(db: &Db) -> Db {
    let crashed = Db::sqlite();
    std::fs::create_dir(crashed.file("mes données")).unwrap();
    copy(&db.location, &crashed.location);
    if std::path::Path::new(&wal(db)).exists() {
        copy(&wal(db), &wal(&crashed));
    }
    crashed
}

/// Returns a running server in season 3, and a copy of its file from season 1.
fn server_and_backup(db: &Db) -> (App, String) {
    let backup = db.file("backup.db").to_str().unwrap().to_owned();
    server(db).insert_resource(Season(1)).tick_and_flush();
    copy(&db.location, &backup);
    server(db).insert_resource(Season(2)).tick_and_flush();
    let mut app = server(db);
    app.insert_resource(Season(3)).tick_and_flush();
    (app, backup)
}

fn settle(app: &mut App, season: u8) -> Durability {
    let receipt = app.insert_resource(Season(season)).saves().hurry();
    app.tick_until(|app| app.saves().durability(receipt) != Durability::Pending);
    app.saves().durability(receipt)
}

fn season(db: &Db) -> u8 {
    server(db).resource::<Season>().0
}

#[test]
fn a_save_that_is_confirmed_after_the_journal_was_deleted_survives_a_crash() {
    for suffixes in [&["-wal"][..], &["-shm"], &["-wal", "-shm"]] {
        let db = Db::sqlite();
        let mut app = server(&db);
        app.log_in("Ada").unwrap();
        app.tick_and_flush();
        suffixes
            .iter()
            .for_each(|it| std::fs::remove_file(format!("{}{it}", db.location)).unwrap());
        for next in [1, 2] {
            assert_eq!(settle(&mut app, next), Durability::Durable);
            let crashed = after_a_crash(&db);
            assert_eq!((season(&crashed), crashed.count("characters")), (next, 1));
        }
        app.log_in("Bob").unwrap();
    }
}

#[test]
fn an_idle_zone_rescues_a_deleted_journal() {
    let db = Db::sqlite();
    let mut app = server_with(SaveConfig::new(&db.location).with_lease(PATIENCE / 300));
    app.insert_resource(Season(1)).tick_and_flush();
    std::fs::remove_file(wal(&db)).unwrap();
    app.tick_until(|_| std::path::Path::new(&wal(&db)).exists());
    assert_eq!(season(&after_a_crash(&db)), 1);
}

#[test]
fn nothing_is_confirmed_on_top_of_a_journal_that_was_emptied() {
    let db = Db::sqlite();
    let (mut app, _) = server_and_backup(&db);
    assert_eq!(settle(&mut app, 6), Durability::Durable);
    std::fs::write(wal(&db), "").unwrap();
    assert_eq!(settle(&mut app, 4), Durability::Abandoned);
    app.tick_until(|app| app.saves().failure().is_none());
    assert_eq!(app.resource::<Season>(), &Season(3));
    assert_eq!((settle(&mut app, 5), season(&after_a_crash(&db))), (Durability::Durable, 5));
}

#[test]
fn a_zone_reloads_when_a_backup_is_restored_under_it() {
    let (db, format_1) = (Db::sqlite(), Db::sqlite());
    format_1.write_format_1();
    let (mut app, backup) = server_and_backup(&db);
    for (backup, restored) in [(backup, 1), (format_1.location.clone(), 3)] {
        let mut other = rusqlite::Connection::open(&db.location).unwrap();
        other.restore("main", backup, None::<fn(_)>).unwrap();
        drop(other);
        assert_eq!(settle(&mut app, 8), Durability::Abandoned);
        app.tick_until(|app| app.saves().failure().is_none());
        assert_eq!(app.resource::<Season>(), &Season(restored));
        assert_eq!((settle(&mut app, 9), season(&after_a_crash(&db))), (Durability::Durable, 9));
    }
}

#[test]
fn a_vacuum_or_a_checkpoint_by_another_program_costs_nothing() {
    let db = Db::sqlite();
    let (mut app, _) = server_and_backup(&db);
    for (next, chore) in (4..).zip(["VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM"]) {
        db.execute(chore);
        assert_eq!(season(&after_a_crash(&db)), next - 1);
        assert_eq!(
            (settle(&mut app, next), season(&after_a_crash(&db))),
            (Durability::Durable, next)
        );
    }
}

#[test]
fn a_backup_that_is_copied_over_a_running_server_stays_whole() {
    let db = Db::sqlite();
    let (mut app, backup) = server_and_backup(&db);
    copy(&backup, &db.location);
    let receipt = app.insert_resource(Season(4)).saves().hurry();
    app.tick_until(|app| app.saves().failure().is_some());
    assert_eq!(app.saves().durability(receipt), Durability::Pending);
    drop(app);
    assert_says(Err::<(), _>(refusal(&db)), &["move the -wal, -shm and -lock files away"]);
    assert!(std::fs::read(&db.location).unwrap() == std::fs::read(backup).unwrap());
    for suffix in ["-wal", "-shm", "-lock"] {
        std::fs::remove_file(format!("{}{suffix}", db.location)).unwrap();
    }
    assert_eq!(season(&db), 1);
}

#[test]
fn a_file_that_is_not_its_journals_own_is_refused_and_both_are_kept() {
    let (db, format_1) = (Db::sqlite(), Db::sqlite());
    format_1.write_format_1();
    let (_running, old_copy) = server_and_backup(&db);
    let [archived, empty] =
        ["archived.db", "empty.db"].map(|it| db.file(it).to_str().unwrap().to_owned());
    archive::backup(&db.location, &archived).unwrap();
    std::fs::write(&empty, "").unwrap();
    for impostor in
        [Some(old_copy), Some(archived), Some(format_1.location.clone()), Some(empty), None]
    {
        let crashed = after_a_crash(&db);
        let journal = std::fs::read(wal(&crashed)).unwrap();
        std::fs::rename(&crashed.location, crashed.file("own.db")).unwrap();
        impostor.iter().for_each(|impostor| copy(impostor, &crashed.location));
        assert_says(Err::<(), _>(refusal(&crashed)), &["-wal"]);
        assert_says(archive::export(&crashed.location, crashed.file("export")), &["-wal"]);
        assert!(std::fs::read(wal(&crashed)).unwrap() == journal, "{impostor:?}");
        std::fs::rename(crashed.file("own.db"), &crashed.location).unwrap();
        assert_eq!(season(&crashed), 3);
    }
}

#[test]
fn a_crash_at_any_point_between_checkpoints_leaves_files_that_belong_together() {
    let (db, mut app) = (Db::sqlite(), game());
    app.persist::<Kill>().open_saves(&db.location).unwrap();
    for next in 0..12 {
        app.spawn((Saved, Kill("x".repeat(1 << 20))));
        assert_eq!(
            (settle(&mut app, next), season(&after_a_crash(&db))),
            (Durability::Durable, next)
        );
    }
}

#[test]
fn a_journal_that_was_deleted_or_cut_short_after_a_crash_is_missed() {
    let db = Db::sqlite();
    let (mut app, _) = server_and_backup(&db);
    assert_eq!(settle(&mut app, 4), Durability::Durable);
    let (crashed, lock) = (after_a_crash(&db), format!("{}-lock", db.location));
    let (note, journal) = (std::fs::read(&lock).unwrap(), std::fs::read(wal(&crashed)).unwrap());
    let journal_bytes = committed_bytes(&journal);
    drop(app);
    let crash = |kept: usize| {
        copy(&crashed.location, &db.location);
        std::fs::write(&lock, &note).unwrap();
        if kept > 0 {
            std::fs::write(wal(&db), &journal[..kept]).unwrap();
        }
    };
    // The last two pages are the commit that follows each save.
    for kept in [0, journal_bytes - 2 * (24 + 4096) - 1] {
        crash(kept);
        assert_says(Err::<(), _>(refusal(&db)), &["latest saves", "-accept-loss"]);
    }
    crash(journal.len());
    assert_eq!(season(&db), 4);
    crash(0);
    std::fs::write(format!("{}-accept-loss", db.location), "").unwrap();
    assert_eq!([season(&db), season(&db)], [3, 3]);
}

/// SQLite reuses a journal from its start. The frames in use have the salt of its header.
fn committed_bytes(journal: &[u8]) -> usize {
    let frames =
        journal[32..].chunks(24 + 4096).take_while(|frame| frame[8..16] == journal[16..24]);
    32 + frames.map(<[u8]>::len).sum::<usize>()
}

#[test]
fn a_file_that_was_moved_without_its_journal_is_refused_until_the_loss_is_accepted() {
    let (db, mut app) = (Db::sqlite(), game());
    app.persist::<Kill>().open_saves(&db.location).unwrap();
    for next in 0..8 {
        // These fill the journal, so that SQLite makes checkpoints of its own.
        app.spawn((Saved, Kill("x".repeat(1 << 20))));
        if next == 6 {
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)");
        }
        assert_eq!(settle(&mut app, next), Durability::Durable);
        let moved = after_a_crash(&db);
        std::fs::rename(wal(&moved), moved.file("left behind")).unwrap();
        assert_says(archive::export(&moved.location, moved.file("export")), &["latest saves"]);
        assert_says(Err::<(), _>(refusal(&moved)), &["latest saves", "-accept-loss"]);
        if next % 2 == 0 {
            std::fs::rename(moved.file("left behind"), wal(&moved)).unwrap();
            assert_eq!(season(&moved), next);
        } else {
            let consent = format!("{}-accept-loss", moved.location);
            std::fs::write(&consent, "").unwrap();
            let accepted = server(&moved).saves().durable_tick();
            assert!(!std::fs::exists(consent).unwrap(), "it counts once");
            assert!(server(&moved).saves().durable_tick() >= accepted);
        }
    }
}

#[test]
fn a_file_that_another_program_closed_after_a_crash_needs_no_journal() {
    let db = Db::sqlite();
    let (mut app, _) = server_and_backup(&db);
    assert_eq!(settle(&mut app, 4), Durability::Durable);
    let crashed = after_a_crash(&db);
    assert_eq!(crashed.count("zones"), 1);
    assert!(!std::fs::exists(wal(&crashed)).unwrap());
    assert_eq!(season(&crashed), 4);
}

#[test]
fn a_journal_is_not_replayed_over_a_backup_from_its_own_time() {
    let db = Db::sqlite();
    let (mut app, _) = server_and_backup(&db);
    assert_eq!(settle(&mut app, 4), Durability::Durable);
    let backups = ["online.db", "vacuumed.db"].map(|it| db.file(it).to_str().unwrap().to_owned());
    rusqlite::Connection::open(&db.location)
        .unwrap()
        .backup("main", &backups[0], None::<fn(_)>)
        .unwrap();
    db.execute(&format!("VACUUM INTO '{}'", backups[1]));
    assert_eq!(settle(&mut app, 5), Durability::Durable);
    for backup in backups {
        let crashed = after_a_crash(&db);
        copy(&backup, &crashed.location);
        assert_says(Err::<(), _>(refusal(&crashed)), &["another file or another time"]);
        std::fs::remove_file(wal(&crashed)).unwrap();
        let mut restored = server(&crashed);
        assert_eq!(restored.resource::<Season>(), &Season(4));
        assert_eq!(settle(&mut restored, 6), Durability::Durable);
        assert_eq!(season(&after_a_crash(&crashed)), 6);
    }
}

#[test]
fn play_fails_if_the_last_save_does() {
    let db = Db::sqlite();
    let mut app = server(&db);
    app.insert_resource(Season(1)).insert_resource(Exit).tick().unwrap();
    std::fs::rename(&db.location, db.file("elsewhere")).unwrap();
    assert_says(app.play(), &["not all saved", "it is gone"]);
    std::fs::rename(db.file("elsewhere"), &db.location).unwrap();
    app.play().unwrap();
    assert_eq!(season(&after_a_crash(&db)), 1);
}

#[test]
fn a_new_database_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let db = Db::sqlite();
    let _app = server(&db);
    let modes = [db.location.clone(), wal(&db)]
        .map(|it| std::fs::metadata(it).unwrap().permissions().mode());
    assert_eq!(modes.map(|mode| mode & 0o777), [0o600; 2]);
}

#[test]
fn a_backup_that_sqlite_makes_in_the_middle_of_a_save_needs_no_journal() {
    let db = Db::sqlite();
    let (_running, _) = server_and_backup(&db);
    // The main file is the database as it was just after the last save's commit.
    let (moment, backup) = (after_a_crash(&db), Db::sqlite());
    std::fs::remove_file(wal(&moment)).unwrap();
    backup.execute("");
    rusqlite::Connection::open(&moment.location)
        .unwrap()
        .backup("main", &backup.location, None::<fn(_)>)
        .unwrap();
    assert_says(Err::<(), _>(refusal(&moment)), &["latest saves"]);
    assert_eq!(season(&backup), 3);
}
