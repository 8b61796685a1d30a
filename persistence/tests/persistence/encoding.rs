//! The exact JSON that a value is stored as, and what else each type accepts when it is read.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use hecaton::Tracked;
use hecaton::glam::{DVec2, IVec2};
use hecaton::prelude::*;
use hecaton_persistence::archive::EntityEntry;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

fn stored<T: Persist + Tracked>(value: T) -> String {
    let (db, mut app) = (Db::sqlite(), bare_app());
    app.insert_resource(value).persist::<T>().open_saves(&db.location).unwrap().tick_and_flush();
    let file = rusqlite::Connection::open(&db.location).unwrap();
    file.query_row("SELECT value FROM components WHERE name <> '@types'", [], |row| row.get(0))
        .unwrap()
}

fn read<T: Persist>(json: &str) -> Result<T, Error> {
    let entity = format!(r#"{{"id": 1, "root": 1, "components": {{"{}": {json}}}}}"#, T::NAME);
    serde_json::from_str::<EntityEntry>(&entity).unwrap().get().map(Option::unwrap)
}

#[track_caller]
fn assert_stored_as<T: Persist + Tracked + std::fmt::Debug>(value: T, json: &str) {
    assert_eq!(read::<T>(json).unwrap(), value);
    assert_eq!(stored(value), json);
}

#[derive(Clone, Debug, PartialEq, Persist)]
struct One<S>(S);

#[derive(Clone, Debug, PartialEq, Persist)]
enum Shape {
    Dot,
    Empty(),
    #[persist(name = "Round", was = "Disc")]
    Circle(f32),
    Hidden(#[persist(skip)] u8),
    Nested {
        inner: Option<Box<Self>>,
    },
}

#[derive(Clone, Debug, PartialEq, Persist)]
#[persist(version = 2, migrate = to_list)]
struct Level(u8);

fn to_list(_from: u32, value: &mut migration::Value) -> Result {
    *value = migration::json!([value["level"]]);
    Ok(())
}

#[test]
fn structs_and_variants_keep_their_stored_form() {
    assert_stored_as(Bag, "{}");
    assert_stored_as(SWORD, r#"{"damage":2.5}"#);
    assert_stored_as(One((Shape::Dot, Shape::Empty())), r#"[["Dot","Empty"]]"#);
    assert_stored_as(
        One([Shape::Circle(0.1), Shape::Hidden(0)]),
        r#"[[{"Round":[0.1]},{"Hidden":[]}]]"#,
    );
    let inner = Some(Box::new(Shape::Nested { inner: None }));
    assert_stored_as(Shape::Nested { inner }, r#"{"Nested":{"inner":{"Nested":{"inner":null}}}}"#);
    assert_stored_as(Level(3), r#"{"@version":2,"value":[3]}"#);
    assert_stored_as(One(Some(Box::new(Level(3)))), r#"[{"@version":2,"value":[3]}]"#);
}

#[test]
fn built_in_types_keep_their_stored_form() {
    let floats = vec![0.0, 1.5, 1e30, 1e-30, f32::NEG_INFINITY];
    assert_stored_as(One(floats), r#"[[0.0,1.5,1e+30,1.0000000031710769e-30,"-inf"]]"#);
    assert_stored_as(One([None, Some(None), Some(Some(1_u8))]), "[[null,[null],[1]]]");
    assert_stored_as(One(BTreeMap::from([('a', VecDeque::from([true]))])), r#"[[["a",[true]]]]"#);
    let text = (Arc::<str>::from("a\"b"), Box::<str>::from("é"));
    assert_stored_as(One((text, Duration::new(1, 2))), r#"[[["a\"b","é"],[1,2]]]"#);
    let engine = (IVec2::new(1, -2), DVec2::INFINITY, Tick(3), StableId(4), Entity::DANGLING);
    assert_stored_as(One(engine), r#"[[[1,-2],["inf","inf"],3,4,null]]"#);
    let place = "[[[1.0,2.0,3.0],[0.0,0.0,0.0,1.0],[1.0,1.0,1.0]]]";
    assert_stored_as(One(Transform::from_xyz(1.0, 2.0, 3.0)), place);
    assert_eq!(stored(Sword { damage: f32::NAN }), r#"{"damage":"NaN"}"#);
}

#[test]
fn a_value_from_an_earlier_shape_of_its_type_is_read() {
    type Title = Option<String>;

    #[derive(Debug, PartialEq, Persist)]
    struct Hero {
        #[persist(was = "hp", default = 9)]
        health: u8,
        title: Title,
    }

    assert_eq!(read("{}"), Ok(Hero { health: 9, title: None }));
    assert_eq!(read(r#"{"hp": 1, "health": 2, "gone": 3}"#), Ok(Hero { health: 2, title: None }));
    assert_eq!(read("{}"), Ok(One(None::<u8>)), "a unit struct gained a field");
    assert_eq!(read("[1, 2]"), Ok(One(1_u8)), "a tuple lost its last field");
    assert_eq!(read(r#""Nested""#), Ok(Shape::Nested { inner: None }));
    assert_eq!(read(r#"{"Dot": [1]}"#), Ok(Shape::Dot));
    assert_eq!(read(r#"{"Disc": [1]}"#), Ok(Shape::Circle(1.0)));
    assert_eq!(read(r#"[{"level": 4}]"#), Ok(One(Level(4))));
}

#[test]
fn a_value_that_does_not_fit_is_refused_with_its_field_and_the_fix() {
    assert_says(read::<One<Sword>>("[{}]"), &["field 0: field damage", "#[persist(default)]"]);
    assert_says(read::<Sword>("[2.5]"), &["not a struct", "migrate"]);
    assert_says(read::<Season>("[256]"), &["field 0", "256 is not of type u8"]);
    assert_says(read::<Shape>(r#""Star""#), &["no variant \"Star\"", "was ="]);
    assert_says(read::<One<[u8; 2]>>("[[1]]"), &["a list of 2"]);
}

#[test]
fn serdes_derives_on_the_same_type_change_nothing() {
    use serde::{Deserialize, Serialize};

    #[derive(Clone, Debug, PartialEq, Persist, Serialize, Deserialize)]
    #[serde(rename_all = "UPPERCASE")]
    struct Both {
        #[persist(name = "saved")]
        value: u8,
    }

    let sent = Both { value: 1 }.serialize(serde_json::value::Serializer).unwrap();
    assert_eq!(sent.to_string(), r#"{"VALUE":1}"#);
    assert_stored_as(Both::deserialize(sent).unwrap(), r#"{"saved":1}"#);
}

#[test]
fn a_value_is_at_most_100_levels_deep() {
    let nest = |inner, _| Shape::Nested { inner: Some(Box::new(inner)) };
    let (db, deepest) = (Db::sqlite(), (0..50).fold(Shape::Dot, nest));
    let mut app = server(&db);
    app.saves().record(&[], deepest.clone()).unwrap();
    assert_says(app.saves().record(&[], One(deepest)), &["nested over 100 deep"]);
}

#[test]
fn a_value_that_panics_as_it_is_written_does_not_damage_the_next() {
    #[derive(Clone, PartialEq, Persist)]
    struct Trap(u8, #[persist(serde)] Spring);

    #[derive(Clone, PartialEq, serde::Deserialize)]
    struct Spring;

    impl serde::Serialize for Spring {
        fn serialize<S: serde::Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
            panic!("it is sprung")
        }
    }

    let (db, mut app) = (Db::sqlite(), game());
    app.persist::<Trap>().open_saves(&db.location).unwrap().insert_resource(Trap(1, Spring));
    app.spawn((Saved, Gold(7)));
    app.tick().unwrap();
    assert_says(app.saves().flush(PATIENCE), &["\"Trap\"", "panicked"]);
    assert_eq!(db.count("components WHERE name = 'Gold' AND value = '[7]'"), 1);
}
