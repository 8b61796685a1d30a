//! Where a child is when it is loaded without its parent.

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(a_child_that_is_loaded_without_its_parent_is_where_it_was_last);

const LOCAL: Transform = Transform::from_xyz(1.0, 0.0, 0.0);

/// A child at `LOCAL` is then at `(x, 0, -2)`.
fn turned(x: f32) -> Transform {
    let turn = Quat::from_rotation_y(std::f32::consts::FRAC_PI_2);
    Transform::from_xyz(x, 0.0, 0.0).with_rotation(turn).with_scale(Vec3::splat(2.0))
}

#[track_caller]
fn assert_bag_is_a_root_under(app: &mut App, parent: Transform) {
    let bag = app.the::<Bag>();
    let (found, expected) =
        (app.get::<Transform>(bag).unwrap(), parent.to_affine() * LOCAL.to_affine());
    assert!(found.to_affine().abs_diff_eq(expected, 1e-4), "{found:?}");
    assert_eq!(app.get::<Parent>(bag), None);
}

#[test]
fn a_child_stays_where_it_was_when_its_parent_logs_out() {
    let db = Db::sqlite();
    let mut app = server(&db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    let bag = app.spawn((Bag, BelongsTo(ada), Parent(bob), LOCAL));
    app.spawn((SWORD, Saved, Parent(bag), LOCAL));
    app.tick().unwrap();
    app.set(bob, turned(50.0));
    app.despawn(bob);
    app.tick().unwrap();
    assert_bag_is_a_root_under(&mut app, turned(50.0));
    let sword = app.the::<Sword>();
    assert_eq!(app.get(sword), Some(&LOCAL), "its own parent came back");

    app.tick_and_flush();
    assert_eq!(db.count("components WHERE name = '@world'"), 0);
    app.despawn(ada);
    app.log_in("Ada").unwrap();
    assert_bag_is_a_root_under(&mut app, turned(50.0));
}

#[test]
fn a_child_stays_where_it_was_when_an_unsaved_parent_is_despawned() {
    let db = Db::sqlite();
    let mut app = server(&db);
    let (ada, horse) = (app.log_in("Ada").unwrap(), app.spawn((turned(20.0),)));
    app.spawn((Bag, BelongsTo(ada), Parent(horse), LOCAL));
    app.tick().unwrap();
    app.despawn(horse);
    app.tick().unwrap();
    assert_bag_is_a_root_under(&mut app, turned(20.0));
}

fn a_child_that_is_loaded_without_its_parent_is_where_it_was_last(db: &Db) {
    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    app.spawn((Bag, BelongsTo(ada), Parent(bob), LOCAL));
    for x in [10.0, 30.0] {
        app.set(bob, turned(x));
        app.tick_and_flush();
    }
    let batch = db.number("SELECT batch FROM zones");
    app.tick_and_flush();
    assert_eq!(db.number("SELECT batch FROM zones"), batch, "nothing has moved");
    drop(app);

    let mut app = server(db);
    let (bob, _) = (app.log_in("Bob").unwrap(), app.log_in("Ada").unwrap());
    let bag = app.the::<Bag>();
    assert_eq!((app.get(bag), app.get(bag)), (Some(&Parent(bob)), Some(&LOCAL)));
    drop(app);

    let mut app = server(db);
    app.log_in("Ada").unwrap();
    assert_bag_is_a_root_under(&mut app, turned(30.0));
}

#[test]
fn a_child_that_is_saved_with_its_parent_needs_no_world_transform() {
    let db = Db::sqlite();
    let mut app = server(&db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    let cart = app.spawn((BelongsTo(ada), turned(5.0)));
    app.spawn((Bag, BelongsTo(ada), Parent(cart), LOCAL));
    for (owner, rows) in [(ada, 0), (bob, 1), (ada, 0)] {
        app.set(cart, BelongsTo(owner));
        app.tick_and_flush();
        assert_eq!(db.count("components WHERE name = '@world'"), rows);
    }
}

#[test]
fn a_saved_world_has_the_child_of_an_unsaved_parent_where_it_was() {
    let (db, mut app) = (Db::sqlite(), game());
    let horse = app.spawn((turned(20.0),));
    app.spawn((Bag, Saved, Parent(horse), LOCAL));
    app.save_world(db.file("world.save")).unwrap();
    app.load_world(db.file("world.save")).unwrap();
    assert_bag_is_a_root_under(&mut app, turned(20.0));
}
