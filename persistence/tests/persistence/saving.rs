//! What is saved, when, and what happens when it cannot be.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::{Character, Error, Persist, PersistApp, Saves};
use serde::{Deserialize, Serialize};

use crate::server::*;

#[test]
fn many_ticks_of_changes_become_one_batch_and_no_change_becomes_none() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    let ada = log_in(&mut app, "Ada").unwrap();
    app.spawn((Gold(5), Transform::IDENTITY));
    for gold in 0..50 {
        set_gold(&mut app, ada, gold);
        app.tick().unwrap();
    }
    tick_and_flush(&mut app);
    let tick = app.resource::<Clock>().tick();
    set_gold(&mut app, ada, 49);
    tick_and_flush(&mut app);
    assert_eq!(select(&path, "SELECT batch FROM progress"), 1);
    assert_eq!(select(&path, "SELECT count(*) FROM components"), 1);
    drop(app);
    assert_eq!(server(&path).resource::<Saves>().durable_tick(), tick);
}

#[test]
fn a_change_becomes_durable_by_itself() {
    let ((_folder, path), mut app) = (new_path(), bare_app());
    app.open_saves(&path).unwrap().persist::<Gold>();
    log_in(&mut app, "Ada").unwrap();
    let joined = app.resource::<Clock>().tick();
    tick_until(&mut app, |app| app.resource::<Saves>().durable_tick() >= joined);
    assert_eq!(select(&path, "SELECT count(*) FROM components"), 1);
}

#[test]
fn an_item_that_is_handed_over_at_logout_is_not_copied() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    let (ada, bob) = (log_in(&mut app, "Ada").unwrap(), log_in(&mut app, "Bob").unwrap());
    app.edit().insert(ada, (Sword { damage: 2.0 },)).unwrap();
    tick_and_flush(&mut app);
    let sword = app.edit().remove::<Sword>(ada).unwrap();
    app.edit().insert(bob, (sword,)).unwrap();
    app.edit().despawn(ada).unwrap();
    app.tick().unwrap();
    drop(app);

    let mut app = server(&path);
    let (ada, bob) = (log_in(&mut app, "Ada").unwrap(), log_in(&mut app, "Bob").unwrap());
    assert_eq!((app.get::<Sword>(ada), app.get(bob)), (None, Some(&Sword { damage: 2.0 })));
}

/// Ada pays gold for the sword's damage in `PostTick`, between the two calls of `persist`.
#[test]
fn every_type_is_saved_from_the_same_moment() {
    let ((_folder, path), mut app) = (new_path(), bare_app());
    let sharpen = |mut all: Query<(&mut Gold, &mut Sword), With<Character>>| {
        for (gold, sword) in &mut all {
            (gold.0, sword.damage) = (gold.0 - 1, sword.damage + 1.0);
        }
    };
    app.persist::<Gold>().add_systems(Stage::PostTick, sharpen).persist::<Sword>();
    let ada = log_in(app.open_saves(&path).unwrap(), "Ada").unwrap();
    app.edit().insert(ada, (Sword { damage: 0.0 },)).unwrap();
    (0..5).for_each(|_| app.tick().unwrap());
    drop(app);

    let mut app = server(&path);
    let ada = log_in(&mut app, "Ada").unwrap();
    assert_eq!((gold(&app, ada), app.get(ada)), (96, Some(&Sword { damage: 4.0 })));
}

#[test]
fn a_locked_file_stalls_no_tick_and_loses_no_change() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    let ada = log_in(&mut app, "Ada").unwrap();
    let other_program = rusqlite::Connection::open(&path).unwrap();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    app.resource_mut::<Saves>().set_interval(Duration::ZERO);
    tick_until(&mut app, |app| app.resource::<Saves>().failure().is_some());
    let failure = app.resource_mut::<Saves>().flush(Duration::from_millis(1)).unwrap_err();
    assert!(matches!(failure, Error::Storage { .. }) && failure.to_string().contains("locked"));

    set_gold(&mut app, ada, 7);
    app.edit().despawn(ada).unwrap();
    let again = app.spawn((hecaton_persistence::Login::new("Ada"),));
    log_in(&mut app, "Bob").unwrap();
    assert!(app.get::<Character>(again).is_none(), "Ada waits for her last save");
    assert_eq!(app.resource::<Saves>().durable_tick(), Tick(0));

    drop(other_program);
    finish_login(&mut app, again).unwrap();
    assert_eq!(gold(&app, again), 7);
    assert_eq!(app.resource::<Saves>().failure(), None);
}

#[test]
fn a_batch_that_fails_halfway_leaves_nothing() {
    let (_folder, path) = new_path();
    let mut app = server(&path);
    let (ada, bob) = (log_in(&mut app, "Ada").unwrap(), log_in(&mut app, "Bob").unwrap());
    tick_and_flush(&mut app);
    let other_program = rusqlite::Connection::open(&path).unwrap();
    let fail = "CREATE TRIGGER fail BEFORE UPDATE ON components WHEN new.entity = 2
                BEGIN SELECT RAISE(FAIL, 'no room'); END";
    other_program.execute_batch(fail).unwrap();
    set_gold(&mut app, ada, 199);
    set_gold(&mut app, bob, 1);
    app.resource_mut::<Saves>().set_interval(Duration::ZERO);
    tick_until(&mut app, |app| app.resource::<Saves>().failure().is_some());
    let balances = || select(&path, "SELECT count(DISTINCT value) FROM components");
    assert_eq!(balances(), 1);
    other_program.execute_batch("DROP TRIGGER fail").unwrap();
    tick_and_flush(&mut app);
    assert_eq!(balances(), 2);
}

#[test]
fn a_value_that_cannot_be_saved_is_reported_and_stops_no_other() {
    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct Diary(String);
    impl Persist for Diary {
        const NAME: &str = "diary";
    }

    let (_folder, path) = new_path();
    let mut app = server(&path);
    let ada = log_in(app.persist::<Diary>(), "Ada").unwrap();
    app.edit().insert(ada, (Diary("x".repeat(17 << 20)),)).unwrap();
    app.tick().unwrap();
    let failure = app.resource_mut::<Saves>().flush(PATIENCE).unwrap_err();
    assert!(matches!(failure, Error::Unsavable { component, .. } if component == "diary"));
    assert_eq!(select(&path, "SELECT count(*) FROM components"), 1);
}

#[test]
fn two_types_with_one_name_are_reported_before_the_first_frame() {
    #[derive(Clone, PartialEq, Serialize, Deserialize)]
    struct Coins(u32);
    impl Persist for Coins {
        const NAME: &str = "gold";
    }

    let mut app = bare_app();
    app.persist::<Gold>().persist::<Gold>().tick().unwrap();
    let error = app.persist::<Coins>().tick().unwrap_err().to_string();
    assert!(error.contains("Gold and Coins are both saved as \"gold\""), "{error}");
}
