//! Backups, exports and imports.

use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    an_export_from_sqlite_becomes_the_same_world,
    a_bad_export_is_named_by_its_line_and_imports_nothing,
    a_backup_of_a_running_server_is_one_moment_and_can_be_played,
);

const EXPORT: &str = include_str!("fixtures/format_1.jsonl");

fn an_export_from_sqlite_becomes_the_same_world(db: &Db) {
    let source = Db::sqlite();
    source.write_format_1();
    assert_eq!(source.export(), EXPORT);
    let edited = format!("\u{feff}{}\r\n", EXPORT.replace('\n', "\r\n"));
    std::fs::write(db.file("lines"), edited).unwrap();
    archive::import(db.file("lines"), &db.location).unwrap();
    assert_eq!(db.export(), EXPORT);
    assert_says(archive::import(db.file("lines"), &db.location), &["already holds a world"]);

    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    assert_eq!((app.gold(ada), app.get::<RecentRecords>(ada).unwrap().0.len()), (500, 1));
    assert_eq!(app.saves().id_of(bob), Some(StableId(10)));
}

fn a_bad_export_is_named_by_its_line_and_imports_nothing(db: &Db) {
    let cases = [
        (EXPORT.replace("{\"end\":7}\n", ""), "cut short"),
        (EXPORT.replace("\"end\":7", "\"end\":8"), "counts 8 entries"),
        (EXPORT.replace("\"root\":7", "\"rot\":7"), "line 5"),
        (EXPORT.replace("\"id\":9", "\"id\":10"), "given out the id 10"),
        (EXPORT.replace("\"id\":9", "\"id\":8"), "second use"),
        (EXPORT.replace("_save\":1", "_save\":2"), "format 2"),
        (EXPORT.repeat(2), "past the end"),
        ("name,gold\nAda,5\n".into(), "not a Hecaton save"),
    ];
    for (text, cause) in cases {
        std::fs::write(db.file("lines"), text).unwrap();
        assert_says(archive::import(db.file("lines"), &db.location), &[cause]);
        assert_eq!(db.count("zones") + db.count("entities"), 0);
    }
}

fn a_backup_of_a_running_server_is_one_moment_and_can_be_played(db: &Db) {
    let mut app = game();
    let purses: Vec<_> = (0..5000).map(|_| app.spawn((Saved, Gold(1000)))).collect();
    app.open_saves(SaveConfig::new(&db.location).with_interval(Default::default())).unwrap();
    app.tick_and_flush();
    let (first, last, backup) = (purses[0], purses[4999], db.file("backups/monday.db"));
    std::thread::scope(|scope| {
        let copying = scope.spawn(|| archive::backup(&db.location, &backup));
        app.tick_until(|app| {
            app.set(first, Gold(app.gold(first).wrapping_sub(1)));
            app.set(last, Gold(app.gold(last) + 1));
            copying.is_finished()
        });
        copying.join().unwrap().unwrap();
    });
    assert_says(archive::backup(&db.location, &backup), &["monday.db", "exists"]);

    let mut copy = server_with(backup.into());
    let held = copy.all::<Gold>().into_iter().map(|purse| copy.gold(purse));
    assert_eq!(held.fold(0, u32::wrapping_add), 5_000_000);
}

#[test]
fn an_export_in_another_encoding_is_refused_by_that_name() {
    let db = Db::sqlite();
    let refuses = |bytes: Vec<u8>, words: &[&str]| {
        std::fs::write(db.file("lines"), bytes).unwrap();
        assert_says(archive::import(db.file("lines"), &db.location), words);
    };
    for text in [EXPORT.into(), format!("\u{feff}{}", EXPORT.replace('\n', "\r\n"))] {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            refuses(text.encode_utf16().flat_map(order).collect(), &["UTF-16", "as UTF-8"]);
            assert_says(SavedWorld::load(db.file("lines")), &["lines", "UTF-16"]);
        }
        refuses(text.chars().flat_map(|it| u32::from(it).to_le_bytes()).collect(), &["UTF-32"]);
    }
    let latin_1 = EXPORT.replace("Ada", "Zoë").chars().map(|letter| letter as u8).collect();
    refuses(latin_1, &["line 3", "not UTF-8"]);
    assert_eq!(db.count("zones"), 0);
}

#[test]
fn an_export_replaces_no_other_kind_of_file() {
    let db = Db::sqlite();
    db.write_format_1();
    assert_says(archive::export(&db.location, &db.location), &["left as it is"]);
    assert_says(archive::export(db.file("absent.db"), db.file("lines")), &["absent.db"]);
    assert!(!db.file("absent.db").exists() && !db.file("lines").exists());
    assert_eq!(db.export(), EXPORT);
}
