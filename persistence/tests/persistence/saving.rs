//! What is saved, and when.

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    many_ticks_of_changes_become_one_batch_and_no_change_becomes_none,
    a_change_becomes_durable_by_itself,
    a_receipt_is_durable_only_once_the_purchase_is_on_disk,
    a_component_that_is_handed_over_at_logout_is_not_copied,
    every_type_is_saved_from_the_same_moment,
    a_zone_keeps_its_entities_and_resources,
);

fn many_ticks_of_changes_become_one_batch_and_no_change_becomes_none(db: &Db) {
    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    app.spawn((Gold(5), Transform::IDENTITY));
    for gold in 0..50 {
        app.set(ada, Gold(gold));
        let spark = app.spawn((Saved, SWORD));
        app.tick().unwrap();
        app.despawn(spark);
    }
    app.tick_and_flush();
    let tick = app.resource::<Clock>().tick();
    app.set(ada, Gold(49));
    app.tick_and_flush();
    assert_eq!((db.number("SELECT batch FROM zones"), db.count(VALUES)), (1, 1));
    assert_eq!(app.resource::<SaveStats>().rows, 6, "two entities with types, a name and gold");
    drop(app);
    let mut app = server(db);
    assert_eq!((app.saves().durable_tick(), app.resource::<Clock>().tick().0), (tick, tick.0 + 1));
}

fn a_change_becomes_durable_by_itself(db: &Db) {
    let mut app = game();
    app.open_saves(&db.location).unwrap().log_in("Ada").unwrap();
    let joined = app.resource::<Clock>().tick();
    app.tick_until(|app| app.saves().durable_tick() >= joined);
    assert_eq!(db.count(VALUES), 1);
    let of_nothing = app.saves().receipt();
    app.tick_until(|app| app.saves().durability(of_nothing) == Durability::Durable);
}

fn a_receipt_is_durable_only_once_the_purchase_is_on_disk(db: &Db) {
    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    let lock = db.lock();
    app.set(ada, Gold(1));
    let receipt = app.saves().hurry();
    app.tick_until(|app| app.resource::<SaveStats>().lag.as_millis() > 200);
    assert_eq!(app.saves().durability(receipt), Durability::Pending);
    drop(lock);
    app.tick_until(|app| app.saves().durability(receipt) == Durability::Durable);
    assert_eq!(db.count("components WHERE value = '[1]'"), 1);
}

fn a_component_that_is_handed_over_at_logout_is_not_copied(db: &Db) {
    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    app.set(ada, SWORD);
    app.tick_and_flush();
    let sword = app.edit().remove::<Sword>(ada).unwrap();
    app.set(bob, sword);
    app.despawn(ada);
    app.tick().unwrap();
    drop(app);

    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    assert_eq!((app.get::<Sword>(ada), app.get(bob)), (None, Some(&SWORD)));
}

/// Ada pays for the sword's damage in `PostTick`, between the two calls of `persist`.
fn every_type_is_saved_from_the_same_moment(db: &Db) {
    let mut app = bare_app();
    let sharpen = |mut all: Query<(&mut Gold, &mut Sword), With<Character>>| {
        for (gold, sword) in &mut all {
            (gold.0, sword.damage) = (gold.0 - 1, sword.damage + 1.0);
        }
    };
    app.open_saves(&db.location).unwrap();
    app.persist::<Gold>().add_systems(Stage::PostTick, sharpen).persist::<Sword>();
    let ada = app.log_in("Ada").unwrap();
    app.set(ada, Sword { damage: 0.0 });
    (0..5).for_each(|_| app.tick().unwrap());
    drop(app);

    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    assert_eq!((app.gold(ada), app.get(ada)), (96, Some(&Sword { damage: 4.0 })));
}

fn a_zone_keeps_its_entities_and_resources(db: &Db) {
    let mut app = server(db);
    assert!(app.saves().is_new());
    let chest = app.spawn((Saved, Bag, Transform::from_xyz(1.0, 2.0, 3.0)));
    app.spawn((Saved, SWORD, Parent(chest)));
    let [burnt, forgotten] = [1, 2].map(|gold| app.spawn((Saved, Gold(gold))));
    app.insert_resource(Season(3)).insert_resource(Friend(chest)).insert_resource(Gold(9));
    app.tick_and_flush();
    let id = app.saves().id_of(chest).unwrap();
    app.despawn(burnt);
    app.edit().remove::<Saved>(forgotten);
    app.resources().remove::<Gold>();
    app.resource_mut::<Season>().0 = 4;
    app.tick().unwrap();
    drop(app);

    let mut app = server(db);
    let (chest, sword) = (app.the::<Bag>(), app.the::<Sword>());
    assert!(!app.saves().is_new() && app.all::<Gold>().is_empty());
    assert_eq!((app.saves().entity(id), app.get(sword)), (Some(chest), Some(&Parent(chest))));
    assert_eq!((app.resource(), app.resource()), (&Season(4), &Friend(chest)));
    assert_eq!(app.resources().get::<Gold>(), None);
    app.tick_and_flush();
    assert_eq!(app.resource::<SaveStats>().batches, 0, "what was loaded is not saved again");
}

#[test]
fn mistakes_in_the_app_are_named() {
    #[derive(Clone, PartialEq, Persist)]
    #[persist(name = "Gold")]
    struct Coins(u32);

    let db = Db::sqlite();
    let first_tick = |app: &mut App| app.open_saves(&db.location).unwrap().tick();
    assert_says(first_tick(game().persist::<Coins>()), &["Gold and Coins are both saved as"]);
    assert_says(first_tick(game().persist::<u32>()), &["u32 has no saved name"]);
    assert_says(server(&db).persist::<Kill>().tick(), &["Kill", "before the first frame"]);
    assert_says(server(&db).open_saves(&db.location), &["once"]);
    assert_says(
        game().open_saves(SaveConfig::new(&db.location).with_zone("")),
        &["name of a zone"],
    );
    let mut unsaved = game();
    unsaved.spawn((Login::new("Ada"),));
    assert_says(unsaved.tick(), &["call open_saves"]);
}
