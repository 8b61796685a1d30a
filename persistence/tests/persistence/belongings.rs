//! What a character owns, and references between entities.

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    an_item_for_someone_who_has_just_left_stays_in_the_zone,
    a_character_comes_and_goes_with_all_that_it_owns,
    a_bag_that_is_traded_as_both_log_out_moves_with_its_contents,
    a_reference_follows_its_target_through_logouts_and_restarts,
    a_reference_is_saved_once_its_target_is,
    a_gift_for_someone_who_is_away_waits_in_the_zone,
    what_one_character_carries_for_another_outlasts_its_logout,
);

fn a_character_comes_and_goes_with_all_that_it_owns(db: &Db) {
    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    let bag = app.spawn((Bag, BelongsTo(ada)));
    app.spawn((SWORD, BelongsTo(bag)));
    app.spawn((Saved, Friend(bag), Parent(ada)));
    app.despawn(ada);
    app.tick().unwrap();
    assert_eq!(app.all::<Saved>(), []);

    let ada = app.log_in("Ada").unwrap();
    let (bag, sword, pet) = (app.the::<Bag>(), app.the::<Sword>(), app.the::<Friend>());
    assert_eq!((app.get(bag), app.get(sword)), (Some(&BelongsTo(ada)), Some(&BelongsTo(bag))));
    assert_eq!((app.get(pet), app.get(pet)), (Some(&Parent(ada)), Some(&Friend(bag))));
    assert!(app.saves().held_by(bag).eq([sword]) && app.saves().held_by(ada).count() == 2);

    app.despawn(bag);
    app.tick_and_flush();
    assert_eq!((app.all::<Sword>().len(), db.count("entities")), (0, 3));
}

fn a_bag_that_is_traded_as_both_log_out_moves_with_its_contents(db: &Db) {
    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    let bag = app.spawn((Bag, BelongsTo(ada)));
    app.spawn((SWORD, BelongsTo(bag)));
    app.tick_and_flush();
    app.set(bag, BelongsTo(bob));
    app.despawn(ada);
    app.despawn(bob);
    app.tick().unwrap();
    drop(app);

    let mut app = server(db);
    app.log_in("Ada").unwrap();
    assert_eq!(app.all::<BelongsTo>(), []);
    let bob = app.log_in("Bob").unwrap();
    let (bag, sword) = (app.the::<Bag>(), app.the::<Sword>());
    assert_eq!((app.get(bag), app.get(sword)), (Some(&BelongsTo(bob)), Some(&BelongsTo(bag))));
}

fn a_reference_follows_its_target_through_logouts_and_restarts(db: &Db) {
    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    let id = app.saves().id_of(bob);
    app.set(ada, Friend(bob));
    app.despawn(bob);
    app.tick().unwrap();
    assert_eq!(StableId::behind(app.get::<Friend>(ada).unwrap().0), id);
    drop(app);

    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    let absent = app.get::<Friend>(ada).unwrap().0;
    assert!(!app.edit().contains(absent) && StableId::behind(absent) == id);
    let bob = app.log_in("Bob").unwrap();
    assert_eq!(app.get(ada), Some(&Friend(bob)));
}

fn a_reference_is_saved_once_its_target_is(db: &Db) {
    let mut app = server(db);
    let (stranger, never) = (app.spawn((Bag,)), app.spawn(()));
    app.spawn((Saved, SWORD, Friend(stranger)));
    app.spawn((Saved, Gold(1), Friend(never)));
    app.tick_and_flush();
    app.set(stranger, Saved);
    app.tick().unwrap();
    drop(app);

    let mut app = server(db);
    let (bag, sword, gold) = (app.the::<Bag>(), app.the::<Sword>(), app.the::<Gold>());
    assert_eq!(
        (app.get(sword), app.get(gold)),
        (Some(&Friend(bag)), Some(&Friend(Entity::DANGLING)))
    );
}

fn a_gift_for_someone_who_is_away_waits_in_the_zone(db: &Db) {
    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    let sword = app.spawn((SWORD, Friend(bob), BelongsTo(ada)));
    app.despawn(bob);
    app.tick().unwrap();
    let away = app.get::<Friend>(sword).unwrap().0;
    app.set(sword, BelongsTo(away));
    app.tick().unwrap();
    drop(app);

    let mut app = server(db);
    let (sword, bob) = (app.the::<Sword>(), app.log_in("Bob").unwrap());
    assert_eq!(app.get(sword), Some(&BelongsTo(bob)));
    app.despawn(bob);
    app.tick().unwrap();
    assert_eq!(app.all::<Sword>(), []);
    app.log_in("Bob").unwrap();
    app.the::<Sword>();
}

fn an_item_for_someone_who_has_just_left_stays_in_the_zone(db: &Db) {
    let mut app = server(db);
    let [ada, gone, stripped] = ["Ada", "Bob", "Cy"].map(|name| app.log_in(name).unwrap());
    let swords = [(); 2].map(|()| app.spawn((SWORD, BelongsTo(ada))));
    app.despawn(gone);
    app.edit().remove::<Character>(stripped);
    app.tick_and_flush();
    app.set(swords[0], BelongsTo(gone));
    app.set(swords[1], BelongsTo(stripped));
    app.tick().unwrap();
    app.despawn(stripped);
    app.tick().unwrap();
    drop(app);
    for _ in 0..2 {
        assert_eq!(server(db).all::<Sword>().len(), 2);
    }
}

fn what_one_character_carries_for_another_outlasts_its_logout(db: &Db) {
    let mut app = server(db);
    for way in 0..5 {
        let name = format!("Ada {way}");
        let (ada, bob) = (app.log_in(&name).unwrap(), app.log_in("Bob").unwrap());
        let parent = match way {
            0 => app.spawn((Parent(bob),)),
            1 => app.spawn((BelongsTo(bob),)),
            _ => bob,
        };
        let bag = app.spawn((Bag, BelongsTo(ada), Parent(parent)));
        app.spawn((SWORD, BelongsTo(bag)));
        app.spawn((Saved, Season(1), Parent(bag)));
        let boat = app.spawn((Saved,));
        app.set(bob, Parent(boat));
        if way != 2 {
            app.tick_and_flush();
        }
        app.set(ada, Friend(bag));
        app.set(bag, Gold(3));
        if way == 3 {
            app.edit().remove::<Character>(bob);
            app.tick().unwrap();
        }
        if way != 4 {
            app.despawn(bob);
        }
        app.despawn(boat);
        (0..=u8::from(way == 1)).for_each(|_| app.tick().unwrap());

        let check = |app: &mut App, ada| {
            let (bag, sword, charm) = (app.the::<Bag>(), app.the::<Sword>(), app.the::<Season>());
            assert_eq!((app.get(bag), app.get::<Parent>(bag)), (Some(&BelongsTo(ada)), None));
            assert_eq!((app.get(ada), app.gold(bag)), (Some(&Friend(bag)), 3));
            assert_eq!(
                (app.get(sword), app.get(charm)),
                (Some(&BelongsTo(bag)), Some(&Parent(bag)))
            );
            assert!(app.saves().held_by(ada).eq([bag]) && app.saves().held_by(bag).count() == 2);
        };
        check(&mut app, ada);
        app.despawn(ada);
        let ada = app.log_in(&name).unwrap();
        check(&mut app, ada);
        app.despawn(ada);
        app.tick_and_flush();
        assert_eq!(app.all::<Saved>(), []);
    }
    assert_eq!(db.count("components WHERE name = 'Bag'"), 5);
}

#[test]
fn a_child_is_deleted_with_a_saved_parent_whoever_owns_it() {
    let db = Db::sqlite();
    let mut app = server(&db);
    let ada = app.log_in("Ada").unwrap();
    let cart = app.spawn((Saved,));
    let bag = app.spawn((Bag, Saved, Parent(cart)));
    app.spawn((SWORD, BelongsTo(ada), Parent(bag)));
    app.tick_and_flush();
    app.despawn(cart);
    app.tick_and_flush();
    assert_eq!((app.all::<Saved>(), db.count("entities")), (vec![ada], 2));
}

#[test]
fn a_circle_of_containers_is_reported_and_kept() {
    let db = Db::sqlite();
    let mut app = server(&db);
    let outer = app.spawn((Bag, Saved));
    let inner = app.spawn((Bag, BelongsTo(outer)));
    app.set(outer, BelongsTo(inner));
    assert_says(app.tick(), &["belongs to itself"]);
    app.tick_and_flush();
    assert_eq!(db.count("components WHERE name = 'Bag'"), 2);
}

#[test]
fn containers_nest_to_any_depth() {
    let db = Db::sqlite();
    let mut app = server(&db);
    let ada = app.log_in("Ada").unwrap();
    (0..20_000).fold(ada, |holder, _| app.spawn((Bag, BelongsTo(holder))));
    app.despawn(ada);
    app.log_in("Ada").unwrap();
    assert_eq!(app.all::<Bag>().len(), 20_000);
}

#[test]
fn an_item_that_is_given_to_an_unsaved_holder_or_its_bag_is_kept_and_listed() {
    for (is_in_bag, thief_dies) in [(false, false), (true, false), (true, true)] {
        let db = Db::sqlite();
        let mut app = server(&db);
        let (ada, thief) = (app.log_in("Ada").unwrap(), app.spawn(()));
        let (sword, bag) = (app.spawn((SWORD, BelongsTo(ada))), app.spawn((Bag, BelongsTo(thief))));
        app.tick_and_flush();
        app.set(sword, BelongsTo(if is_in_bag { bag } else { thief }));
        app.tick().unwrap();
        thief_dies.then(|| app.despawn(thief));
        app.tick().unwrap();
        assert!(app.saves().strays().eq([sword]));
        drop(app);

        let mut app = server(&db);
        let (sword, ada) = (app.the::<Sword>(), app.log_in("Ada").unwrap());
        assert!(app.saves().strays().eq([sword]) && app.all::<Bag>().is_empty());
        app.set(sword, BelongsTo(ada));
        app.tick().unwrap();
        assert_eq!(app.saves().strays().count(), 0);
    }
}

#[test]
fn a_saved_world_keeps_an_item_that_is_given_to_an_unsaved_holder() {
    let (db, mut app) = (Db::sqlite(), game());
    let (hero, thief) = (app.spawn((Saved,)), app.spawn(()));
    let sword = app.spawn((SWORD, BelongsTo(hero)));
    app.spawn((Bag, BelongsTo(thief)));
    app.save_world(db.file("slot")).unwrap();
    app.set(sword, BelongsTo(thief));
    for _ in 0..2 {
        app.save_world(db.file("slot")).unwrap();
        app = game();
        app.load_world(db.file("slot")).unwrap();
        assert_eq!((app.all::<Sword>().len(), app.all::<Bag>().len()), (1, 0));
    }
}
