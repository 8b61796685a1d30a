//! The SQLite files and the locations that are refused.

use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

/// Checks that the error names the file, and that the file is unchanged.
#[track_caller]
pub fn refusal(db: &Db) -> Error {
    let before = std::fs::read(&db.location).ok();
    let error = bare_app().open_saves(&db.location).expect_err("the file was accepted");
    assert!(error.to_string().contains("château 1.db"), "{error}");
    assert!(std::fs::read(&db.location).ok() == before);
    error
}

#[test]
fn a_foreign_file_is_refused() {
    let db = Db::sqlite();
    db.execute("CREATE TABLE recipes (name)");
    assert!(matches!(refusal(&db), Error::Foreign { .. }));
    for text in ["x", &"not a database\n".repeat(100)] {
        std::fs::write(&db.location, text).unwrap();
        assert!(matches!(refusal(&db), Error::Foreign { .. }));
    }
}

#[test]
fn a_foreign_file_keeps_the_journal_of_its_crash() {
    let (running, crashed) = (Db::sqlite(), Db::sqlite());
    let _program = running.execute("PRAGMA journal_mode = WAL; CREATE TABLE recipes (name)");
    crashed.execute("");
    for suffix in ["", "-wal"] {
        let [from, to] = [&running, &crashed].map(|db| format!("{}{suffix}", db.location));
        std::fs::copy(from, to).unwrap();
    }
    assert!(matches!(refusal(&crashed), Error::Foreign { .. }));
}

#[test]
fn a_corrupt_file_is_refused() {
    let db = Db::sqlite();
    db.write_format_1();
    let whole = std::fs::read(&db.location).unwrap();
    let kept = &whole[..whole.len() - 4096];
    for damaged in [kept.to_vec(), [kept, &[0xAB; 4096]].concat()] {
        std::fs::write(&db.location, damaged).unwrap();
        assert!(matches!(refusal(&db), Error::Corrupt { .. }));
    }
    std::fs::write(&db.location, whole).unwrap();
    db.execute("DROP TABLE log");
    assert!(matches!(refusal(&db), Error::Corrupt { .. }));
}

#[test]
fn the_journal_shrinks_again_after_a_large_save() {
    let (db, mut app) = (Db::sqlite(), game());
    app.persist::<Kill>().open_saves(&db.location).unwrap();
    (0..3).for_each(|_| _ = app.spawn((Saved, Kill("x".repeat(6 << 20)))));
    let journal = || std::fs::metadata(format!("{}-wal", db.location)).unwrap().len();
    app.tick_and_flush();
    assert!(
        std::fs::metadata(&db.location).unwrap().len() > 18 << 20,
        "it all went through the journal"
    );
    app.insert_resource(Season(1)).tick_and_flush();
    assert!(journal() <= 16 << 20);
}

#[test]
fn a_folder_is_refused() {
    let db = Db::sqlite();
    std::fs::create_dir_all(&db.location).unwrap();
    assert!(matches!(refusal(&db), Error::Storage { .. }));
}

#[test]
fn a_second_server_is_refused_until_the_first_stops() {
    let db = Db::sqlite();
    let mut first = server(&db);
    assert!(matches!(refusal(&db), Error::InUse { .. }));
    first.log_in("Ada").unwrap();
    drop(first);
    let mut second = server(&db);
    let ada = second.log_in("Ada").unwrap();
    assert!(!second.get::<Character>(ada).unwrap().is_new());
}

#[test]
#[cfg(unix)]
fn a_second_server_is_refused_whatever_has_become_of_the_lock_file() {
    let db = Db::sqlite();
    let (mut first, lock) = (server(&db), format!("{}-lock", db.location));
    std::fs::copy(&lock, db.file("copy")).unwrap();
    std::fs::remove_file(&lock).unwrap();
    assert!(matches!(refusal(&db), Error::InUse { .. }));
    std::fs::rename(db.file("copy"), &lock).unwrap();
    assert!(matches!(refusal(&db), Error::InUse { .. }));
    first.insert_resource(Season(1)).tick_and_flush();
    drop(first);
    assert_eq!(server(&db).resource::<Season>(), &Season(1));
}

#[test]
fn a_program_that_reads_the_file_does_not_keep_a_server_from_restarting() {
    let db = Db::sqlite();
    drop(server(&db));
    let _reader = db.execute("SELECT 1 FROM zones WHERE false");
    server(&db).log_in("Ada").unwrap();
}

#[test]
fn checking_a_location_opens_nothing() {
    let db = Db::sqlite();
    Database::check(&db.location).unwrap();
    assert!(!db.file("mes données").exists());
    assert_says(Database::check("mysql://127.0.0.1/world"), &["postgres://"]);
}

#[test]
fn no_location_shows_its_password() {
    // None of these gets as far as connecting.
    let mistakes = [
        "postgres://ada:s3cret@127.0.0.1/world?sslmode=maybe",
        "postgres://ada@127.0.0.1/world?password=s3cret&colour=red",
        "POSTGRESQL://ada:s3cret@127.0.0.1/world?pool_size=0",
        "postgres://ada:s3cret@x@127.0.0.1/world",
        "postgres://ada:s3cret/x@127.0.0.1/world",
        "postgres://ada:s3cret",
        "postgres://ada@127.0.0.1/world?password=x&s3cret",
        "postgres://ada@127.0.0.1/world&password=s3cret",
        "postgres:/ada:s3cret@127.0.0.1/world",
        "postgres//ada:s3cret@127.0.0.1/world",
        "ada:s3cret@127.0.0.1:5432/world",
        "mysql://ada:s3cret@127.0.0.1/world",
        "host=127.0.0.1 password=s3cret",
    ];
    for mistake in mistakes {
        let (config, error) = (SaveConfig::new(mistake), Database::open(mistake).unwrap_err());
        assert!(matches!(error, Error::Invalid(_)), "{error}");
        let shown = format!("{config:?} {} {error}", Location::from(mistake));
        assert!(!shown.contains("s3cret"), "{shown}");
    }
}
