//! A value that cannot be saved costs only itself.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    everything_else_is_saved_and_what_was_given_away_is_not_copied,
    a_corrected_value_is_saved_again,
    the_failure_ends_when_the_value_is_gone,
    a_value_can_be_corrected_as_its_character_leaves,
    a_character_that_leaves_with_one_comes_back_only_if_the_game_accepts_the_loss,
    a_loss_in_what_a_character_holds_must_be_accepted_too,
    a_zone_that_is_loaded_without_a_value_says_so_and_saves_on,
);

#[derive(Clone, Debug, PartialEq, Persist)]
struct Purse(u32, #[persist(serde)] Seam);

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Seam {
    Whole,
    #[serde(skip)]
    Torn,
}

fn server_with_purses(db: &Db) -> App {
    let mut app = game();
    let config = SaveConfig::new(&db.location).with_interval(Duration::MAX);
    app.persist::<Purse>().persist::<Kill>().open_saves(config).unwrap().tick_and_flush();
    app
}

#[track_caller]
fn refused_id(app: &mut App, words: &[&str]) -> Option<StableId> {
    app.tick().unwrap();
    let outcome = app.saves().flush(PATIENCE);
    assert_says(outcome.clone(), words);
    let Err(Error::Unsavable { id, .. }) = outcome else { panic!("{outcome:?}") };
    id
}

fn everything_else_is_saved_and_what_was_given_away_is_not_copied(db: &Db) {
    let mut app = server_with_purses(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    app.set(ada, Purse(50, Seam::Whole));
    app.tick_and_flush();

    app.edit().insert(ada, (Purse(0, Seam::Torn), SWORD)).unwrap();
    app.saves().record(&[ada, bob], Kill("gift".into())).unwrap();
    for gold in [150, 151, 152] {
        app.set(bob, Gold(gold));
        let receipt = app.saves().hurry();
        app.tick_until(|app| app.saves().durability(receipt) == Durability::Durable);
    }
    let id = refused_id(&mut app, &["\"Purse\"", "entity"]).unwrap();
    assert_eq!((app.saves().entity(id), app.saves().stats().failures), (Some(ada), 1));
    drop(app);

    let mut app = server_with_purses(db);
    let (ada, bob) =
        (app.spawn((Login::new("Ada"), Purse(50, Seam::Whole))), app.log_in("Bob").unwrap());
    assert!(matches!(app.finish_login(ada), Err(Error::SetAside { .. })), "her purse was refilled");
    assert_eq!((app.gold(bob), db.count("components WHERE name = 'Sword'")), (152, 1));
    let last = "components WHERE name = '@last Purse' AND value = '[50,\"Whole\"]'";
    assert_eq!((db.count(last), db.count("log")), (1, 1));
}

fn a_corrected_value_is_saved_again(db: &Db) {
    let mut app = server_with_purses(db);
    let ada = app.log_in("Ada").unwrap();
    app.set(ada, Purse(5, Seam::Torn));
    let id = refused_id(&mut app, &["\"Purse\""]).unwrap();
    assert!(!app.saves().correct(id, Purse(1, Seam::Whole)), "Ada is corrected in the world");
    app.set(ada, Purse(6, Seam::Torn));
    refused_id(&mut app, &["\"Purse\""]);
    assert_eq!(db.count("components WHERE name = '@last Purse'"), 1);
    app.set(ada, Purse(6, Seam::Whole));
    app.despawn(ada);
    let ada = app.log_in("Ada").unwrap();
    assert_eq!((app.get(ada).cloned(), app.saves().failure()), (Some(Purse(6, Seam::Whole)), None));
    assert_eq!(db.count("components WHERE name = '@last Purse'"), 0);
}

fn the_failure_ends_when_the_value_is_gone(db: &Db) {
    let mut app = server_with_purses(db);
    let book = app.spawn((Saved, Gold(1), Kill("x".repeat(17 << 20))));
    refused_id(&mut app, &["\"Kill\"", "16 MiB"]);
    app.despawn(book);
    app.tick_and_flush();
    assert_eq!((db.count("entities"), db.count(VALUES)), (1, 0));

    app.insert_resource(Purse(1, Seam::Torn)).insert_resource(Season(1));
    assert_eq!(refused_id(&mut app, &["\"Purse\" of the zone"]), None);
    app.run_once(|all: &mut Resources| all.remove::<Purse>().is_some()).unwrap();
    app.tick_and_flush();
    assert_eq!(db.count(VALUES), 1);
}

fn a_value_can_be_corrected_as_its_character_leaves(db: &Db) {
    let mut app = server_with_purses(db);
    let ada = app.log_in("Ada").unwrap();
    app.spawn((Purse(5, Seam::Torn), BelongsTo(ada)));
    app.despawn(ada);
    let again = app.spawn((Login::new("Ada"),));
    app.tick_until(|app| app.saves().failure().is_some());
    let Some(&Error::Unsavable { id: Some(id), .. }) = app.saves().failure() else { panic!() };
    assert!(app.saves().entity(id).is_none() && !app.saves().correct(id, Gold(1)));
    assert!(app.saves().correct(id, Purse(5, Seam::Whole)));
    app.saves().flush(PATIENCE).unwrap();
    assert!(!app.saves().correct(id, Purse(6, Seam::Whole)), "the zone has let go of Ada");
    app.finish_login(again).unwrap();
    let purse = app.the::<Purse>();
    assert_eq!(app.get(purse), Some(&Purse(5, Seam::Whole)));
}

fn a_character_that_leaves_with_one_comes_back_only_if_the_game_accepts_the_loss(db: &Db) {
    let mut app = server_with_purses(db);
    let ada = app.log_in("Ada").unwrap();
    app.edit().insert(ada, (Purse(5, Seam::Torn), Gold(7))).unwrap();
    app.despawn(ada);
    assert_says(app.log_in("Ada"), &["\"Purse\" of \"Ada\"", "accepting_losses"]);
    let ada = app.spawn((Login::new("Ada").accepting_losses(),));
    app.finish_login(ada).unwrap();
    assert_eq!((app.gold(ada), app.get::<Purse>(ada)), (7, None));
    app.despawn(ada);
    app.log_in("Ada").unwrap();
    assert_eq!(app.saves().failure(), None);
}

fn a_loss_in_what_a_character_holds_must_be_accepted_too(db: &Db) {
    let mut app = server_with_purses(db);
    let ada = app.log_in("Ada").unwrap();
    app.spawn((Bag, Purse(5, Seam::Torn), BelongsTo(ada)));
    app.despawn(ada);
    assert!(matches!(app.log_in("Ada"), Err(Error::SetAside { .. })));
    let ada = app.spawn((Login::new("Ada").accepting_losses(),));
    app.finish_login(ada).unwrap();
    let bag = app.the::<Bag>();
    assert_eq!(app.get::<Purse>(bag), None);
    app.despawn(ada);
    app.log_in("Ada").unwrap();
    assert_eq!(db.count("components WHERE name = '@last Purse'"), 0);
}

fn a_zone_that_is_loaded_without_a_value_says_so_and_saves_on(db: &Db) {
    let mut app = server_with_purses(db);
    app.spawn((Saved, Bag, Purse(5, Seam::Torn)));
    let id = refused_id(&mut app, &["\"Purse\""]);
    drop(app);

    let mut app = server_with_purses(db);
    let (bag, failure) = (app.the::<Bag>(), app.saves().failure().cloned().unwrap());
    assert!(matches!(failure, Error::Unsavable { id: lacking, .. } if lacking == id));
    assert_says(Err::<(), _>(failure), &["loaded without", "@last Purse"]);
    app.set(bag, Purse(6, Seam::Whole));
    app.tick_and_flush();
    drop(app);

    let mut app = server_with_purses(db);
    let bag = app.the::<Bag>();
    assert_eq!((app.get(bag).cloned(), app.saves().failure()), (Some(Purse(6, Seam::Whole)), None));
}

#[test]
fn a_record_that_cannot_be_saved_is_refused_at_once() {
    let db = Db::sqlite();
    let mut app = server(&db);
    assert_says(app.saves().record(&[], Purse(1, Seam::Torn)), &["\"Purse\" of the log"]);
    assert_says(app.saves().record(&[], Kill("x".repeat(1 << 20))), &["1 MiB"]);
    app.tick_and_flush();
    assert_eq!(db.count("log"), 0);
}

#[test]
fn a_corrected_value_keeps_the_fields_that_this_build_does_not_know() {
    let db = Db::sqlite();
    let mut app = server_with_purses(&db);
    let ada = app.log_in("Ada").unwrap();
    app.set(ada, Purse(1, Seam::Whole));
    app.tick_and_flush();
    drop(app);
    db.execute(r#"UPDATE components SET value = '[1,"Whole",7]' WHERE name = 'Purse'"#);

    let mut app = server_with_purses(&db);
    let ada = app.log_in("Ada").unwrap();
    let id = app.saves().id_of(ada).unwrap();
    app.set(ada, Purse(5, Seam::Torn));
    app.despawn(ada);
    app.tick_until(|app| app.saves().failure().is_some());
    assert!(app.saves().correct(id, Purse(5, Seam::Whole)));
    app.saves().flush(PATIENCE).unwrap();
    assert_eq!(db.count(r#"components WHERE value = '[5,"Whole",7]'"#), 1);
}
