//! An older build that loads and saves what a newer one wrote, with fields that it does not know.

use std::collections::HashMap;
use std::fmt::Debug;

use hecaton::Tracked;
use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(an_older_build_keeps_the_fields_that_it_does_not_know);

mod old {
    use super::*;

    #[derive(Clone, Debug, PartialEq, Persist)]
    pub struct Item {
        pub name: String,
        pub count: u32,
    }

    #[derive(Clone, Debug, PartialEq, Persist)]
    pub struct Pack(pub Vec<Item>, pub HashMap<u32, Item>);

    pub fn item(name: &str, count: u32) -> Item {
        Item { name: name.into(), count }
    }
}

mod new {
    use super::*;

    #[derive(Clone, Debug, PartialEq, Persist)]
    pub struct Item {
        pub name: String,
        pub count: u32,
        pub rune: Option<u32>,
    }

    #[derive(Clone, Debug, PartialEq, Persist)]
    pub struct Pack(pub Vec<Item>, pub HashMap<u32, Item>, #[persist(default)] pub u8);

    pub fn item(name: &str, count: u32, rune: impl Into<Option<u32>>) -> Item {
        Item { name: name.into(), count, rune: rune.into() }
    }
}

/// Runs a build that has `T`, with Ada logged in.
fn build<T: Persist + Tracked>(db: &Db) -> (App, Entity) {
    let mut app = bare_app();
    let ada = app.persist::<T>().open_saves(&db.location).unwrap().log_in("Ada").unwrap();
    (app, ada)
}

/// What the `New` build loads after it has saved `first`, and the `Old` one each of `later`.
fn after_rollback<New, Old>(db: &Db, first: New, later: impl IntoIterator<Item = Old>) -> New
where
    New: Persist + Tracked,
    Old: Persist + Tracked,
{
    let (mut app, ada) = build::<New>(db);
    app.set(ada, first);
    app.tick_and_flush();
    drop(app);
    let (mut app, ada) = build::<Old>(db);
    for value in later {
        app.set(ada, value);
        app.tick_and_flush();
    }
    drop(app);
    let (app, ada) = build::<New>(db);
    app.get::<New>(ada).unwrap().clone()
}

fn an_older_build_keeps_the_fields_that_it_does_not_know(db: &Db) {
    let later = [old::item("axe", 2), old::item("axe", 3)];
    assert_eq!(after_rollback(db, new::item("axe", 1, 7), later), new::item("axe", 3, 7));
}

#[test]
fn unknown_fields_follow_their_items_through_a_list() {
    let first = vec![new::item("axe", 1, 7), new::item("bow", 2, 8), new::item("cap", 3, 9)];
    let later = [
        vec![old::item("cap", 3), old::item("axe", 1), old::item("bow", 2)],
        vec![old::item("axe", 1), old::item("bow", 5)],
        vec![old::item("cap", 3), old::item("dart", 4), old::item("bow", 6), old::item("axe", 1)],
    ];
    let later = later.map(|items| old::Pack(items, HashMap::new()));
    let new::Pack(items, _, last) =
        after_rollback(&Db::sqlite(), new::Pack(first, HashMap::new(), 4), later);
    let runes = Vec::from_iter(items.iter().map(|item| (&*item.name, item.count, item.rune)));
    // The second cap is not the one that was given away.
    let expected = [("cap", 3, None), ("dart", 4, None), ("bow", 6, Some(8)), ("axe", 1, Some(7))];
    assert_eq!((runes, last), (expected.to_vec(), 4));
}

#[test]
fn unknown_fields_follow_the_keys_of_a_map() {
    let first = (0..500).map(|key| (key, new::item("gem", 1, key))).collect();
    let later = old::Pack(vec![], (1..501).map(|key| (key, old::item("ore", 2))).collect());
    let loaded = after_rollback(&Db::sqlite(), new::Pack(vec![], first, 0), [later]).1;
    assert!((1..500).all(|key| loaded[&key] == new::item("ore", 2, key)));
    assert_eq!((loaded.len(), loaded[&500].rune), (500, None));
}

#[test]
fn a_variant_keeps_its_unknown_fields_until_it_changes() {
    #[derive(Clone, Debug, PartialEq, Persist)]
    enum Mood {
        Calm,
        Angry { level: u8 },
    }
    #[derive(Clone, Debug, PartialEq, Persist)]
    #[persist(name = "Mood")]
    enum NewMood {
        Calm { since: Option<u8> },
        Angry { level: u8, since: Option<u8> },
    }
    #[derive(Clone, Debug, PartialEq, Persist)]
    struct Pet<M>(M, u8);

    let check = |first, later: Vec<Mood>, expected| {
        let later = later.into_iter().map(|mood| Pet(mood, 1));
        assert_eq!(after_rollback(&Db::sqlite(), Pet(first, 0), later), Pet(expected, 1));
    };
    let (calm, angry) =
        (|since| NewMood::Calm { since }, |level, since| NewMood::Angry { level, since });
    check(calm(Some(5)), vec![Mood::Calm], calm(Some(5)));
    check(angry(1, Some(5)), vec![Mood::Angry { level: 2 }], angry(2, Some(5)));
    check(angry(1, Some(5)), vec![Mood::Calm, Mood::Angry { level: 2 }], angry(2, None));
}

#[test]
fn a_field_that_is_renamed_or_migrated_is_not_kept_under_its_old_name() {
    #[derive(Clone, Debug, PartialEq, Persist)]
    #[persist(name = "Item")]
    struct Renamed {
        #[persist(was = "count", default = 1)]
        amount: u32,
        #[persist(was = "name", default)]
        title: String,
    }
    #[derive(Clone, Debug, PartialEq, Persist)]
    #[persist(name = "Item", version = 2, migrate = double)]
    struct Migrated {
        amount: u64,
    }
    fn double(_: u32, value: &mut migration::Value) -> Result {
        value["amount"] = (2 * value["amount"].as_u64().unwrap()).into();
        Ok(())
    }
    fn save<T: Persist + Tracked>(db: &Db, value: T) -> migration::Value {
        let (mut app, ada) = build::<T>(db);
        app.set(ada, value);
        app.tick_and_flush();
        let export = db.export();
        let line = export.lines().find(|line| line.contains("\"Item\":")).unwrap();
        line.parse::<migration::Value>().unwrap()["entity"]["components"]["Item"].take()
    }

    let db = Db::sqlite();
    save(&db, new::item("axe", 1, 7));
    let stored = save(&db, Renamed { amount: 2, title: "axe".into() });
    assert_eq!(stored, migration::json!({ "amount": 2, "title": "axe", "rune": 7 }));
    let stored = save(&db, Migrated { amount: 5 });
    assert_eq!(stored, migration::json!({ "@version": 2, "value": { "amount": 5 } }));
}

#[test]
fn a_component_that_is_removed_takes_its_unknown_fields_with_it() {
    let db = Db::sqlite();
    after_rollback::<_, old::Item>(&db, new::item("axe", 1, 7), []);
    let (mut app, ada) = build::<old::Item>(&db);
    app.edit().remove::<old::Item>(ada);
    app.tick().unwrap();
    app.set(ada, old::item("bow", 1));
    app.tick_and_flush();
    assert_eq!((db.export().contains("bow"), db.export().contains("rune")), (true, false));
}

#[test]
fn a_resource_and_a_saved_world_keep_unknown_fields() {
    fn run<T: Persist + Tracked + Debug>(db: &Db, value: T) -> (T, T) {
        let (mut server, mut alone, path) = (bare_app(), bare_app(), db.file("world.save"));
        server.insert_resource(value.clone()).persist::<T>().open_saves(&db.location).unwrap();
        server.tick().unwrap();
        let resource = std::mem::replace(server.resource_mut(), value.clone());
        server.tick_and_flush();

        alone.persist::<T>().spawn((Saved, value.clone()));
        path.exists().then(|| alone.load_world(&path).unwrap());
        let entity = alone.the::<T>();
        let component = std::mem::replace(alone.edit().get_mut(entity).unwrap(), value);
        alone.save_world(&path).unwrap();
        (resource, component)
    }

    let db = Db::sqlite();
    run(&db, new::item("axe", 1, 7));
    run(&db, old::item("axe", 2));
    let kept = new::item("axe", 2, 7);
    assert_eq!(run(&db, new::item("", 0, None)), (kept.clone(), kept));
}
