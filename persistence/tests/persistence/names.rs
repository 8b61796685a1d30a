//! Spellings of one name.

use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    another_spelling_of_a_saved_name_is_refused,
    two_zones_cannot_make_two_spellings_at_once,
    an_old_database_keeps_both_of_its_spellings_and_so_does_its_export,
    different_names_stay_different,
);

#[track_caller]
fn taken_by<T>(outcome: Result<T, Error>) -> String {
    let Err(Error::NameTaken { taken_by, .. }) = outcome else { panic!("{:?}", outcome.err()) };
    taken_by
}

fn another_spelling_of_a_saved_name_is_refused(db: &Db) {
    let mut app = server(db);
    let zoe = app.log_in("Zoë Straße").unwrap();
    app.set(zoe, Gold(500));
    app.tick().unwrap();
    drop(app);

    let mut app = server(db);
    let spellings = [
        "zoë straße",
        "ZOË STRASSE",
        "Zoë Straße ",
        "Zoë Straße\u{2800}\u{fff9}\u{fffc}\u{1d159}",
        " Zoë\u{a0} Straße",
        "Zoe\u{308} Straße",
        "Zo\u{200b}e\u{200d}\u{308} Straße\u{fe0f}",
        "\u{202e}Ｚoë Stra\u{ad}ße\u{3164}",
    ];
    for spelling in spellings {
        assert_eq!(taken_by(app.log_in(spelling)), "Zoë Straße", "{spelling:?}");
    }
    let zoe = app.log_in("Zoë Straße").unwrap();
    app.tick_and_flush();
    assert_eq!((app.gold(zoe), db.count("characters")), (500, 1));
}

fn two_zones_cannot_make_two_spellings_at_once(db: &Db) {
    let database = Database::open(&db.location).unwrap();
    let [mut town, mut cave] =
        ["town", "cave"].map(|it| server_with(SaveConfig::new(&database).with_zone(it)));
    for number in 0..50 {
        town.spawn((Login::new(&format!("bot {number}")),));
        town.spawn((Login::new(&format!("Bot {number}")),));
        cave.spawn((Login::new(&format!("BOT {}", 49 - number)),));
    }
    town.tick_until(|town| {
        cave.tick().unwrap();
        town.all::<Login>().is_empty() && cave.all::<Login>().is_empty()
    });
    town.tick_and_flush();
    cave.tick_and_flush();
    assert_eq!(
        (db.count("characters"), db.number("SELECT count(DISTINCT lower(name)) FROM characters")),
        (50, 50)
    );
}

fn an_old_database_keeps_both_of_its_spellings_and_so_does_its_export(db: &Db) {
    db.write_format_1();
    db.execute(
        "INSERT INTO characters (name, id, zone) VALUES ('ada ', 10, 'main');
         INSERT INTO entities VALUES (10, 10); INSERT INTO components VALUES (10, 'Gold', '[7]');
         UPDATE zones SET last_id = 10",
    );
    let copy = Db::sqlite();
    db.export();
    archive::import(db.file("export"), &copy.location).unwrap();
    for db in [db, &copy] {
        let mut app = server(db);
        assert_eq!(taken_by(app.log_in("ADA")), "Ada");
        let both = ["Ada", "ada "].map(|name| app.log_in(name).unwrap());
        assert_eq!(both.map(|character| app.gold(character)), [500, 7]);
    }
}

fn different_names_stay_different(db: &Db) {
    let mut app = server(db);
    let long = "\u{fdfa}".repeat(85);
    for name in ["Zoe", "Zoë", "Zo e", "bot 1", "bot l", "Tom", "Torn", "🦀", "🦞", &long] {
        app.log_in(name).unwrap();
    }
    app.tick_and_flush();
    assert_eq!(db.count("characters"), 10);
}
