//! Restoring a backup, and reading one where nothing can be written.

use std::path::{Path, PathBuf};

use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    a_backup_becomes_the_database_and_what_was_there_is_kept,
    a_database_that_is_in_use_is_refused_by_name,
    a_bad_backup_restores_nothing,
);

const EXPORT: &str = include_str!("fixtures/format_1.jsonl");

/// A backup of the fixture, alone in its folder.
fn backup(db: &Db) -> PathBuf {
    let (source, backup) = (Db::sqlite(), db.file("50% of #1?/monday.db"));
    source.write_format_1();
    archive::backup(&source.location, &backup).unwrap();
    backup
}

fn files(folder: &Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(names);
    names.sort();
    names
}

fn a_backup_becomes_the_database_and_what_was_there_is_kept(db: &Db) {
    let backup = backup(db);
    assert_eq!(archive::restore(&backup, &db.location), Ok(None));
    let mut kept = Vec::new();
    for gold in [1, 2] {
        assert_eq!(db.export(), EXPORT);
        let mut app = server(db);
        let ada = app.log_in("Ada").unwrap();
        assert_eq!(app.gold(ada), 500);
        assert!(matches!(app.log_in("ADA"), Err(Error::NameTaken { .. })));
        app.set(ada, Gold(gold));
        app.tick_and_flush();
        drop(app);
        kept.push((gold, archive::restore(&backup, &db.location).unwrap().unwrap()));
    }
    for (gold, place) in kept {
        let query = format!("components WHERE name = 'Gold' AND value = '[{gold}]'");
        let found = match place.strip_prefix("the schema ") {
            Some(rest) => db.count(&format!("{}.{query}", rest.split(' ').next().unwrap())),
            None => Db { location: place.replace('"', ""), ..Db::sqlite() }.count(&query),
        };
        assert_eq!(found, 1, "{place}");
    }
    assert_eq!(files(backup.parent().unwrap()), ["monday.db"]);
}

fn a_database_that_is_in_use_is_refused_by_name(db: &Db) {
    let (backup, mut app) = (backup(db), server(db));
    let name = db.location.rsplit('/').next().unwrap();
    assert_says(archive::restore(&backup, &db.location), &[name, "in use"]);
    if !db.is_postgres() {
        std::fs::remove_file(format!("{}-lock", db.location)).unwrap();
        assert_says(archive::restore(&backup, &db.location), &[name, "in use"]);
    }
    app.insert_resource(Season(1)).tick_and_flush();
    drop(app);
    let _open = Database::open(&db.location).unwrap();
    assert_says(archive::restore(&backup, &db.location), &[name, "in use"]);
    assert_eq!(db.count(VALUES), 1);
}

fn a_bad_backup_restores_nothing(db: &Db) {
    server(db).insert_resource(Season(1)).tick_and_flush();
    let (backup, before) = (backup(db), db.export());
    let whole = std::fs::read(&backup).unwrap();
    let refuses = |words: &[&str]| {
        assert_says(archive::restore(&backup, &db.location), words);
        assert_eq!(db.export(), before);
    };
    // Its pages are sound, and the fault shows only at its last table.
    rusqlite::Connection::open(&backup).unwrap().execute_batch("DROP TABLE log").unwrap();
    refuses(&["monday.db", "corrupt"]);
    for (bytes, cause) in [(&whole[..whole.len() / 2], "corrupt"), (b"", "not a Hecaton save")] {
        std::fs::write(&backup, bytes).unwrap();
        refuses(&["monday.db", cause]);
    }
    std::fs::remove_file(&backup).unwrap();
    refuses(&["monday.db"]);
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_postgres_schema_is_kept_if_damaged_used_if_empty_and_refused_if_foreign() {
    let db = Db::postgres();
    let backup = backup(&db);
    db.execute("CREATE SCHEMA hecaton; CREATE TABLE recipes (name text)");
    assert!(matches!(archive::restore(&backup, &db.location), Err(Error::Foreign { .. })));
    db.execute("DROP TABLE recipes");
    Database::open(&db.location).unwrap();
    assert_eq!(archive::restore(&backup, &db.location), Ok(None));
    for table in ["zones", "format"] {
        db.execute(&format!("DROP TABLE {table} CASCADE"));
        assert!(archive::restore(&backup, &db.location).unwrap().is_some());
        assert_eq!(db.export(), EXPORT);
    }
}

#[test]
#[cfg(unix)]
fn whatever_a_disaster_has_left_of_a_file_is_kept_and_replaced() {
    use crate::journals::after_a_crash;

    let running = Db::sqlite();
    let (backup, mut app) = (backup(&running), server(&running));
    app.insert_resource(Season(1)).tick_and_flush();
    app.insert_resource(Season(2)).tick_and_flush();
    let (gone, empty, noise) = (None, Some(Vec::new()), Some(vec![0xAB; 50_000]));
    let another = Some(std::fs::read(&backup).unwrap());
    let disasters = [("", &gone), ("", &empty), ("", &noise), ("", &another), ("-wal", &gone)];
    for (part, bytes) in disasters {
        let db = after_a_crash(&running);
        let path = |part| format!("{}{part}", db.location);
        std::fs::write(path("-lock"), "").unwrap();
        std::fs::remove_file(path(part)).unwrap();
        bytes.iter().for_each(|bytes| std::fs::write(path(part), bytes).unwrap());
        let read = |file: &str| {
            ["", "-wal"].map(|it| std::fs::read(format!("{file}{it}")).unwrap_or_default())
        };
        let remains = read(&db.location);
        let kept = archive::restore(&backup, &db.location).unwrap().unwrap();
        assert!(
            read(&kept.replace('"', "")) == remains,
            "{part} {:?}",
            bytes.as_ref().map(Vec::len)
        );
        assert_eq!(server(&db).resource::<Season>(), &Season(3));
    }
    let crashed = after_a_crash(&running);
    let kept = archive::restore(&backup, &crashed.location).unwrap().unwrap();
    assert_eq!(server_with(kept.replace('"', "").into()).resource::<Season>(), &Season(2));
}

#[test]
fn a_restore_replaces_no_other_kind_of_file() {
    let db = Db::sqlite();
    let backup = backup(&db);
    db.execute("CREATE TABLE recipes (name)");
    for _ in 0..2 {
        assert_says(archive::restore(&backup, &db.location), &["château", "move it away"]);
    }
    assert_eq!(files(&db.file("mes données")), ["château 1.db"]);
    assert_says(archive::restore(&backup, db.file("mes données")), &["not a Hecaton save"]);
    assert_says(archive::restore(&backup, &backup), &["both the backup and the database"]);
}

#[test]
fn a_backup_is_not_put_beside_another_files_journal() {
    let db = Db::sqlite();
    db.write_format_1();
    std::fs::write(db.file("monday.db-wal"), "saves").unwrap();
    assert_says(archive::backup(&db.location, db.file("monday.db")), &["monday.db-wal", "exists"]);
}

/// Adds a backup as 0.1.0 made them, which is in WAL mode, and returns their folder.
fn two_backups(db: &Db) -> PathBuf {
    let backup = backup(db);
    let older = backup.with_file_name("older.db");
    std::fs::copy(&backup, &older).unwrap();
    rusqlite::Connection::open(older).unwrap().execute_batch("PRAGMA journal_mode = WAL").unwrap();
    backup.parent().unwrap().into()
}

#[test]
fn reading_a_backup_makes_no_file_beside_it() {
    let db = Db::sqlite();
    let folder = two_backups(&db);
    for name in files(&folder) {
        archive::export(folder.join(name), db.file("export")).unwrap();
        assert_eq!(std::fs::read_to_string(db.file("export")).unwrap(), EXPORT);
    }
    assert_eq!(files(&folder), ["monday.db", "older.db"]);
}

#[test]
fn a_backup_that_changes_as_it_is_read_is_an_error() {
    let db = Db::sqlite();
    let backup = backup(&db);
    let touch = |_| {
        let file = std::fs::File::options().write(true).open(&backup).unwrap();
        file.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
        Ok(())
    };
    assert_says(archive::read(&backup, touch), &["changed as it was read"]);
}

/// Root can write whatever the permissions are, so it reads through a read-only mount of its own.
#[test]
#[cfg(target_os = "linux")]
fn backups_and_a_stopped_servers_files_are_read_on_read_only_storage() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::process::Command;

    if let Some(Db { location, .. }) = Db::of_parent() {
        let folder = Path::new(&location);
        assert!(std::fs::write(folder.join("probe"), "").is_err());
        for name in ["monday.db", "older.db", "stopped.db"] {
            let db = Db::sqlite();
            archive::restore(folder.join(name), &db.location).unwrap();
            assert_eq!(db.export(), EXPORT);
        }
        return;
    }
    let db = Db::sqlite();
    let folder = two_backups(&db);
    std::fs::copy(folder.join("monday.db"), folder.join("stopped.db")).unwrap();
    Database::open(folder.join("stopped.db")).unwrap();
    let inside = Db { location: folder.to_str().unwrap().into(), ..Db::sqlite() };
    let mut reader = inside.in_own_process();
    let allow = |path: &Path, mode| std::fs::set_permissions(path, PermissionsExt::from_mode(mode));
    if folder.metadata().unwrap().uid() == 0 {
        let mut mounted = Command::new("unshare");
        mounted.args(["--mount", "sh", "-ec", r#"mount --bind -o ro "$0" "$0"; exec "$@""#]);
        mounted.arg(&folder).arg(reader.get_program()).args(reader.get_args());
        mounted.envs(reader.get_envs().filter_map(|(name, value)| Some((name, value?))));
        reader = mounted;
        // Root in a container may be unable to mount anything.
        if !Command::new("unshare").args(["--mount", "true"]).status().is_ok_and(|it| it.success())
        {
            return eprintln!("skipped: root cannot make read-only storage here");
        }
    }
    files(&folder).iter().for_each(|name| allow(&folder.join(name), 0o400).unwrap());
    allow(&folder, 0o500).unwrap();
    let status = reader.status().unwrap();
    allow(&folder, 0o700).unwrap();
    assert!(status.success());
}
