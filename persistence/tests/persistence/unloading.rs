//! Keyed entities that leave the world and stay in the save.

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    a_crash_at_any_moment_finds_one_sword_and_all_the_gold,
    references_follow_an_entity_out_and_back_in_a_database,
);

fn keyed_game() -> App {
    let mut app = game();
    app.persist::<SaveKey>();
    app
}

fn keyed_server(location: &str) -> App {
    let mut app = keyed_game();
    let config = SaveConfig::new(location).with_interval(std::time::Duration::MAX);
    app.open_saves(config).unwrap().tick().unwrap();
    app
}

fn load_chest(app: &mut App) -> Entity {
    let chest = app.spawn((SaveKey(1), Saved, Gold(50)));
    app.run_once(|mut edit: Edit, all: &mut Resources| load_keyed(&mut edit, all)).unwrap();
    chest
}

fn unload(app: &mut App, chest: Entity) {
    let unload = move |mut edit: Edit, all: &mut Resources| unload_keyed(&[chest], &mut edit, all);
    app.run_once(unload).unwrap();
}

fn a_crash_at_any_moment_finds_one_sword_and_all_the_gold(db: &Db) {
    let mut app = keyed_server(&db.location);
    let (ada, chest) = (app.log_in("Ada").unwrap(), load_chest(&mut app));
    app.spawn((SWORD, BelongsTo(ada)));
    app.tick_and_flush();
    let (mut chest, mut random) = (Some(chest), fastrand::Rng::with_seed(1));
    let (mut gold, mut saved_gold) = (100, 100);
    for crash in 0..12 {
        for _ in 0..8 {
            match (random.u8(..5), chest) {
                (0, _) => saved_gold = app.tick().map(|()| gold).unwrap(),
                (1, Some(it)) => {
                    unload(&mut app, it);
                    chest = None;
                }
                (_, Some(it)) => {
                    gold = random.u32(..150);
                    app.set(ada, Gold(gold));
                    app.set(it, Gold(150 - gold));
                    let sword = app.the::<Sword>();
                    app.set(sword, BelongsTo(if gold % 2 == 0 { ada } else { it }));
                }
                (_, None) => {
                    chest = Some(load_chest(&mut app));
                    assert_eq!(chest.map(|it| app.gold(it)), Some(150 - gold));
                }
            }
        }
        app.saves().flush(PATIENCE).unwrap();
        let copy = db.file(&format!("{crash}.db"));
        archive::backup(&db.location, &copy).unwrap();
        let mut restarted = keyed_server(copy.to_str().unwrap());
        let ada = restarted.log_in("Ada").unwrap();
        assert_eq!(restarted.all::<Sword>().len(), usize::from(saved_gold % 2 == 0));
        let chest = load_chest(&mut restarted);
        assert_eq!((restarted.gold(ada), restarted.gold(chest)), (saved_gold, 150 - saved_gold));
        restarted.the::<Sword>();
    }
}

/// A hero, a chest and a resource refer to each other, and the hero's bag stands on the chest. The
/// chest is unloaded before any of that is saved.
fn leave_a_chest(app: &mut App) {
    let chest = load_chest(app);
    let hero = app.spawn((Saved, Season(1), Friend(chest)));
    app.set(chest, Friend(hero));
    app.set(chest, Transform::from_xyz(4.0, 0.0, 0.0));
    app.spawn((Bag, BelongsTo(hero), Parent(chest), Transform::from_xyz(1.0, 0.0, 0.0)));
    unload(app.insert_resource(Friend(chest)), chest);
    assert!(StableId::behind(app.resource::<Friend>().0).is_some());
}

fn assert_it_comes_back(app: &mut App) {
    let (hero, bag, chest) = (app.the::<Season>(), app.the::<Bag>(), load_chest(app));
    assert_eq!((app.get(hero), app.get(chest)), (Some(&Friend(chest)), Some(&Friend(hero))));
    assert_eq!(app.resource::<Friend>().0, chest);
    assert_eq!(app.get(bag), Some(&Transform::from_xyz(5.0, 0.0, 0.0)));
    unload(app, chest);
}

fn references_follow_an_entity_out_and_back_in_a_database(db: &Db) {
    let mut app = keyed_server(&db.location);
    leave_a_chest(&mut app);
    for _ in 0..2 {
        assert_it_comes_back(&mut app);
        app.tick_and_flush();
    }
    drop(app);
    assert_it_comes_back(&mut keyed_server(&db.location));
}

#[test]
fn references_follow_an_entity_out_and_back_in_a_saved_world() {
    let (folder, mut app) = (tempfile::tempdir().unwrap(), keyed_game());
    leave_a_chest(&mut app);
    for _ in 0..2 {
        assert_it_comes_back(&mut app);
        app.save_world(folder.path().join("slot")).unwrap();
        app = keyed_game();
        app.load_world(folder.path().join("slot")).unwrap();
    }
}

#[test]
fn a_character_that_leaves_as_its_parent_is_unloaded_keeps_what_it_owns() {
    let ways: [fn(&mut App, Entity); 4] = [
        |app, ada| _ = app.edit().remove::<Character>(ada),
        |app, ada| {
            app.edit().remove::<Character>(ada);
            app.set(ada, Login::new("Bob"));
        },
        |app, ada| app.despawn(ada),
        |app, ada| app.set(ada, HandOff::to("cave")),
    ];
    for leave in ways {
        let db = Db::sqlite();
        let mut app = keyed_server(&db.location);
        let (ada, chest) = (app.log_in("Ada").unwrap(), load_chest(&mut app));
        app.set(ada, Parent(chest));
        app.spawn((SWORD, BelongsTo(ada)));
        app.spawn((Bag, Saved, Parent(ada)));
        app.tick_and_flush();
        app.set(ada, Gold(7));
        leave(&mut app, ada);
        unload(&mut app, chest);
        app.tick_and_flush();
        drop(app);

        let mut app = keyed_server(&db.location);
        let ada = app.spawn((Login::new("Ada").overriding_hand_off(),));
        app.finish_login(ada).unwrap();
        assert_eq!(app.get(ada), Some(&Gold(7)));
        let (sword, bag) = (app.the::<Sword>(), app.the::<Bag>());
        assert_eq!((app.get(sword), app.get(bag)), (Some(&BelongsTo(ada)), Some(&Parent(ada))));
    }
}

#[test]
fn a_bag_that_is_dropped_as_its_owner_is_unloaded_is_kept_for_it() {
    let assert_holds_all = |app: &mut App, chest| {
        let (bag, sword) = (app.the::<Bag>(), app.the::<Sword>());
        assert_eq!(app.get(bag), Some(&BelongsTo(chest)));
        assert_eq!(app.get(sword), Some(&BelongsTo(bag)));
    };
    for is_back_before_the_round in [false, true] {
        let db = Db::sqlite();
        let mut app = keyed_server(&db.location);
        let (ada, chest) = (app.log_in("Ada").unwrap(), load_chest(&mut app));
        let bag = app.spawn((Bag, BelongsTo(chest), Parent(ada)));
        app.spawn((SWORD, BelongsTo(bag)));
        app.tick_and_flush();
        app.run_once(move |mut commands: Commands| commands.despawn(ada)).unwrap();
        assert_eq!(app.all::<Bag>(), []);
        unload(&mut app, chest);
        let early = is_back_before_the_round.then(|| load_chest(&mut app));
        app.tick_and_flush();
        let chest = early.unwrap_or_else(|| load_chest(&mut app));
        assert_holds_all(&mut app, chest);
        app.tick_and_flush();
        drop(app);

        let mut app = keyed_server(&db.location);
        let chest = load_chest(&mut app);
        assert_holds_all(&mut app, chest);
    }
}
