//! Saves from other versions of a game, and of this crate.

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    format_1_loads_and_keeps_what_is_unknown,
    format_2_loads,
    a_type_can_be_renamed_and_gain_fields,
    migrations_run_in_turn_and_an_older_build_refuses_the_result,
    a_rename_with_no_former_name_is_refused_both_ways,
    a_type_can_be_added_and_removed_beside_others_of_its_shape,
    a_newer_format_is_refused_untouched,
    servers_that_start_at_once_make_the_tables_once,
);

/// A later build of the game, which has `T` in place of `Sword`.
fn later_build<T: Persist + hecaton::Tracked>(db: &Db) -> App {
    let mut app = bare_app();
    app.persist::<T>().open_saves(&db.location).unwrap();
    app
}

fn format_1_loads_and_keeps_what_is_unknown(db: &Db) {
    db.write_format_1();
    let mut app = server(db);
    assert_eq!((app.saves().durable_tick(), app.resource()), (Tick(3400), &Season(3)));
    let ada = app.log_in("Ada").unwrap();
    let (sword, statue) = (app.the::<Sword>(), app.the::<Friend>());
    assert_eq!((app.saves().id_of(ada), app.gold(ada)), (Some(StableId(7)), 500));
    assert_eq!((app.get(sword), app.get(sword)), (Some(&SWORD), Some(&BelongsTo(ada))));
    assert_eq!(app.get(statue), Some(&Friend(ada)));
    assert_eq!(app.get(ada), Some(&Transform::from_xyz(1.0, 2.0, 3.0)));
    assert_eq!(app.get::<RecentRecords>(ada).unwrap().0[0].get(), Ok(Some(Kill("wolf".into()))));
    app.set(ada, Gold(1));
    app.despawn(ada);
    app.tick_and_flush();
    assert_eq!(db.number("SELECT batch FROM zones"), 13);
    assert_eq!(db.count("components WHERE name = 'Retired'"), 1);
}

fn format_2_loads(db: &Db) {
    #[derive(Clone, Debug, PartialEq, Persist)]
    struct Reach(#[persist(serde)] Option<f32>);

    db.write_format_2();
    let mut app = game();
    app.persist::<Reach>().open_saves(&db.location).unwrap();
    assert!(matches!(app.log_in("ADA"), Err(Error::NameTaken { .. })));
    assert!(matches!(app.log_in("Ada"), Err(Error::SetAside { .. })));
    let ada = app.spawn((Login::new("Ada").accepting_losses(),));
    app.finish_login(ada).unwrap();
    assert_eq!((app.gold(ada), app.get(ada)), (500, Some(&Reach(Some(f32::INFINITY)))));
    assert_eq!(app.get::<Season>(ada), None, "it was set aside");
    app.set(ada, Gold(1));
    app.tick_and_flush();
    assert_eq!(db.count("components WHERE value = '[1]'"), 1);
}

fn a_type_can_be_renamed_and_gain_fields(db: &Db) {
    #[derive(Clone, Debug, PartialEq, Persist)]
    #[persist(was = "Sword")]
    struct Blade {
        #[persist(was = "damage")]
        harm: f64,
        #[persist(default = 3)]
        notches: u8,
        name: Option<String>,
    }

    db.write_format_1();
    for _ in 0..2 {
        let mut app = later_build::<Blade>(db);
        app.log_in("Ada").unwrap();
        let blade = app.the::<Blade>();
        assert_eq!(app.get(blade), Some(&Blade { harm: 2.5, notches: 3, name: None }));
        drop(app);
        let named = |name| db.count(&format!("components WHERE name = '{name}'"));
        assert_eq!((named("Sword"), named("Blade")), (0, 1));
    }
}

fn migrations_run_in_turn_and_an_older_build_refuses_the_result(db: &Db) {
    #[derive(Clone, Debug, PartialEq, Persist)]
    #[persist(name = "Sword", version = 3, migrate = upgrade)]
    struct Dice(u32, u32);

    fn upgrade(from: u32, value: &mut migration::Value) -> Result {
        *value = match from {
            1 => migration::json!(value["damage"].as_f64().ok_or("no damage")? as u32 * 10),
            _ => migration::json!([1, value]),
        };
        Ok(())
    }

    db.write_format_1();
    let mut app = later_build::<Dice>(db);
    app.log_in("Ada").unwrap();
    let dice = app.the::<Dice>();
    assert_eq!(app.get(dice), Some(&Dice(1, 20)));
    app.set(dice, Dice(2, 6));
    app.tick().unwrap();
    drop(app);

    assert_says(server(db).log_in("Ada"), &["version 3", "newer build"]);
    let mut app = later_build::<Dice>(db);
    app.log_in("Ada").unwrap();
    let dice = app.the::<Dice>();
    assert_eq!(app.get(dice), Some(&Dice(2, 6)));
}

fn a_newer_format_is_refused_untouched(db: &Db) {
    db.write_format_1();
    let set_format = |format| match db.is_postgres() {
        true => db.execute(&format!("UPDATE format SET version = {format}")),
        false => db.execute(&format!("PRAGMA user_version = {format}")),
    };
    set_format(3);
    let refusal = game().open_saves(&db.location).err();
    assert!(matches!(refusal, Some(Error::Newer { found: 3, supported: 2, .. })));
    set_format(1);
    assert_eq!(db.export(), include_str!("fixtures/format_1.jsonl"));
}

fn servers_that_start_at_once_make_the_tables_once(db: &Db) {
    let start = std::sync::Barrier::new(4);
    let open = || (start.wait(), Database::open(&db.location)).1;
    let opened = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(open)).map(|it| it.join().unwrap())
    });
    let refusals: Vec<_> = opened.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    assert!(refusals.iter().all(|error| matches!(error, Error::InUse { .. })), "{refusals:?}");
    assert_eq!(refusals.len(), if db.is_postgres() { 0 } else { 3 });
    drop(opened);
    server(db).log_in("Ada").unwrap();
}

#[derive(Clone, Debug, PartialEq, Persist)]
struct Coins(u32);

fn a_rename_with_no_former_name_is_refused_both_ways(db: &Db) {
    #[derive(Clone, Debug, PartialEq, Persist)]
    #[persist(name = "Coins", was = "Gold")]
    struct Renamed(u32);

    db.write_format_1();
    let build = |add: fn(&mut App) -> &mut App| {
        let mut app = bare_app();
        add(app.persist::<Season>().persist::<Friend>()).open_saves(&db.location).unwrap();
        app
    };
    let assert_refused = || {
        let mut app = build(|app| app.persist::<Coins>());
        assert_says(app.log_in("Ada"), &["\"Gold\"", "was = \"Gold\"", "retire(\"Gold\")"]);
    };
    assert_refused();
    server(db).log_in("Ada").unwrap();
    let mut app = build(|app| app.persist::<Coins>());
    assert_says(app.log_in("Ada"), &["Coins is new", "was = \"Gold\""]);
    drop(app);

    let mut app = build(|app| app.persist::<Renamed>());
    let ada = app.log_in("Ada").unwrap();
    assert_eq!(app.get(ada), Some(&Renamed(500)));
    drop(app);
    assert_says(server(db).log_in("Ada"), &["\"Coins\"", "Gold is new"]);
}

fn a_type_can_be_added_and_removed_beside_others_of_its_shape(db: &Db) {
    #[derive(Clone, Debug, PartialEq, Persist)]
    struct Fame(u32);

    let with_coins = || {
        let mut app = game();
        let ada = app.persist::<Coins>().open_saves(&db.location).unwrap().log_in("Ada").unwrap();
        (app, ada)
    };
    server(db).log_in("Ada").unwrap();
    let (mut app, ada) = with_coins();
    app.set(ada, Coins(3));
    app.tick_and_flush();
    drop(app);
    // Ada has no `Season`, which could read those coins.
    server(db).log_in("Ada").unwrap();

    assert!(game().persist::<Fame>().open_saves(&db.location).unwrap().log_in("Ada").is_err());
    game()
        .persist::<Fame>()
        .retire("Coins")
        .open_saves(&db.location)
        .unwrap()
        .log_in("Ada")
        .unwrap();
    let (app, ada) = with_coins();
    assert_eq!(app.get(ada), Some(&Coins(3)));
}

#[test]
fn a_zone_or_a_saved_world_with_a_renamed_resource_is_refused() {
    let (db, mut app) = (Db::sqlite(), game());
    app.insert_resource(Gold(5)).save_world(db.file("slot")).unwrap();
    server(&db).insert_resource(Gold(5)).tick_and_flush();
    let says = ["\"Gold\"", "Coins is new"];
    assert_says(bare_app().persist::<Coins>().load_world(db.file("slot")), &says);
    assert_says(later_build::<Coins>(&db).tick(), &says);
    bare_app().persist::<Season>().load_world(db.file("slot")).unwrap();
    assert_eq!(server(&db).resource::<Gold>(), &Gold(5));
}
