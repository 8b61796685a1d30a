//! A single-player game in one file.

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

const FORMAT_1: &str = include_str!("fixtures/format_1.save");

#[test]
fn loading_puts_the_world_back_as_it_was_saved() {
    let (db, mut app) = (Db::sqlite(), game());
    let (file, camera) = (db.file("mes parties/slot 1.save"), app.spawn((Transform::IDENTITY,)));
    let hero = app.spawn((Saved, Gold(5), Transform::from_xyz(1.0, 2.0, 3.0)));
    let bag = app.spawn((Bag, BelongsTo(hero)));
    app.spawn((Saved, SWORD, Parent(hero), Friend(bag)));
    app.insert_resource(Friend(hero)).tick().unwrap();
    app.save_world(&file).unwrap();
    app.set(hero, Gold(0));
    app.spawn((Saved, Bag));
    app.tick().unwrap();

    app.insert_resource(Season(1)).load_world(&file).unwrap();
    assert_eq!(app.resources().get::<Season>(), None);
    assert!(app.edit().contains(camera));
    let mut fresh = game();
    fresh.load_world(&file).unwrap();
    for mut app in [app, fresh] {
        app.tick().unwrap();
        let (hero, bag, sword) = (app.the::<Gold>(), app.the::<Bag>(), app.the::<Sword>());
        assert_eq!((app.gold(hero), app.resource::<Clock>().tick()), (5, Tick(2)));
        assert_eq!((app.get(sword), app.get(sword)), (Some(&Parent(hero)), Some(&Friend(bag))));
        assert_eq!((app.get(bag), app.resource()), (Some(&BelongsTo(hero)), &Friend(hero)));
        assert_eq!(
            app.get::<GlobalTransform>(hero).unwrap().translation(),
            Vec3::new(1.0, 2.0, 3.0)
        );
    }
}

#[test]
fn format_1_loads_and_is_saved_again_with_what_is_unknown() {
    let (db, mut app) = (Db::sqlite(), game());
    std::fs::write(db.file("save"), FORMAT_1).unwrap();
    app.load_world(db.file("save")).unwrap();
    let (hero, sword) = (app.the::<Gold>(), app.the::<Sword>());
    assert_eq!(app.get(sword), Some(&BelongsTo(hero)));
    app.set(hero, Gold(499));
    app.save_world(db.file("save")).unwrap();
    assert_eq!(std::fs::read_to_string(db.file("save")).unwrap(), FORMAT_1.replace("500", "499"));
    assert_eq!(std::fs::read_dir(db.folder.path()).unwrap().count(), 1, "no draft is left");
}

#[test]
fn a_bad_file_leaves_the_world_as_it_was() {
    let (db, mut app) = (Db::sqlite(), game());
    let hero = app.spawn((Saved, Gold(5)));
    assert_says(app.load_world(db.file("slot")), &["slot"]);
    let cases = [
        (FORMAT_1[..FORMAT_1.len() / 2].to_owned(), "corrupt"),
        (FORMAT_1.replace("2.5", "true"), "field damage"),
        (FORMAT_1.replace("\"id\":2", "\"id\":1"), "entity 1 twice"),
        (include_str!("fixtures/format_1.jsonl").into(), "export of a server"),
        (String::new(), "not a Hecaton save"),
    ];
    for (text, cause) in cases {
        std::fs::write(db.file("slot"), text).unwrap();
        assert_says(app.load_world(db.file("slot")), &["slot", cause]);
        assert_eq!(app.all::<Saved>(), [hero]);
    }
}

#[test]
fn a_failed_save_leaves_the_old_file() {
    let (db, mut app) = (Db::sqlite(), game());
    for old in ["my thesis", &FORMAT_1.replace("_save\":1", "_save\":2")] {
        std::fs::write(db.file("slot"), old).unwrap();
        assert!(app.save_world(db.file("slot")).is_err());
        assert_eq!(std::fs::read_to_string(db.file("slot")).unwrap(), old);
    }
    std::fs::write(db.file("slot"), FORMAT_1).unwrap();
    app.persist::<Kill>().spawn((Saved, Kill("x".repeat(17 << 20))));
    assert_says(app.save_world(db.file("slot")), &["16 MiB"]);
    assert_eq!(std::fs::read_to_string(db.file("slot")).unwrap(), FORMAT_1);
}

#[test]
fn a_reader_never_sees_half_a_file() {
    let (db, mut app) = (Db::sqlite(), game());
    (0..2000).for_each(|gold| _ = app.spawn((Saved, Gold(gold))));
    app.save_world(db.file("slot")).unwrap();
    std::thread::scope(|scope| {
        let saving = scope.spawn(|| (0..10).for_each(|_| app.save_world(db.file("slot")).unwrap()));
        while !saving.is_finished() {
            SavedWorld::load(db.file("slot")).unwrap();
        }
    });
}
