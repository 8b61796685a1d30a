//! Logging in and out.

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    a_character_keeps_its_id_and_components_across_a_restart,
    a_character_that_is_still_loading_is_never_saved,
    a_login_in_the_tick_of_the_logout_reads_the_last_change,
    removing_character_logs_out_and_leaves_no_copy_on_the_entity,
    a_second_login_under_one_name_is_refused,
    a_thousand_logins_are_loaded_in_a_few_requests_off_the_job_threads,
    a_login_brings_the_latest_records_about_the_character,
    an_unreadable_character_is_refused_alone_and_left_as_it_is,
);

fn a_character_keeps_its_id_and_components_across_a_restart(db: &Db) {
    let name = "Zoë'); DROP TABLE \"characters\";\\ {a,b}--";
    let place = Transform::from_xyz(0.1, -2.0, 3e9).with_rotation(Quat::from_rotation_y(1.0));
    let mut app = server(db);
    let (first, other) = (app.log_in(name).unwrap(), app.log_in("other").unwrap());
    let ids = [first, other].map(|entity| app.get::<Character>(entity).unwrap().id());
    assert!(app.get::<Character>(first).unwrap().is_new());
    app.edit().insert(first, (place, Sword { damage: f32::INFINITY })).unwrap();
    app.tick().unwrap();
    drop(app);

    let mut app = server(db);
    let newcomer = app.log_in("newcomer").unwrap();
    assert!(!ids.contains(&app.get::<Character>(newcomer).unwrap().id()));
    let again = app.spawn((Login::new(name),));
    app.finish_login(again).unwrap();
    let character = app.get::<Character>(again).unwrap();
    assert_eq!((character.id(), character.name(), character.is_new()), (ids[0], name, false));
    assert_eq!(app.get(again), Some(&place));
    assert_eq!(app.get(again), Some(&Sword { damage: f32::INFINITY }));
    assert_eq!(app.gold(again), 100, "a starting value that never changed is saved too");
}

fn a_character_that_is_still_loading_is_never_saved(db: &Db) {
    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    app.set(ada, Gold(7));
    app.despawn(ada);
    app.tick_and_flush();
    for name in ["Ada", "never played"] {
        let loading = app.spawn((Login::new(name), Gold(100), Saved));
        app.spawn((SWORD, BelongsTo(loading)));
        app.tick_and_flush();
        app.set(loading, Gold(999));
        app.despawn(loading);
        app.tick_and_flush();
    }
    let ada = app.log_in("Ada").unwrap();
    assert_eq!(app.gold(ada), 7);
    assert_eq!((db.count("characters"), db.count(VALUES)), (1, 1));
}

fn a_login_in_the_tick_of_the_logout_reads_the_last_change(db: &Db) {
    let mut app = server(db);
    for round in 0..10 {
        let ada = app.log_in("Ada").unwrap();
        assert_eq!(app.gold(ada), 100 + round);
        app.set(ada, Gold(101 + round));
        app.despawn(ada);
    }
}

fn removing_character_logs_out_and_leaves_no_copy_on_the_entity(db: &Db) {
    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    app.set(ada, SWORD);
    app.edit().remove::<Character>(ada);
    app.tick().unwrap();
    assert_eq!(app.get::<Sword>(ada), None);
    app.set(ada, Gold(0));
    let again = app.log_in("Ada").unwrap();
    assert_eq!((app.gold(again), app.get(again)), (100, Some(&SWORD)));
}

fn a_second_login_under_one_name_is_refused(db: &Db) {
    let mut app = server(db);
    let twins = [(); 2].map(|()| app.spawn((Login::new("Ada"),)));
    app.finish_login(twins[0]).unwrap();
    assert!(matches!(app.finish_login(twins[1]), Err(Error::AlreadyLoggedIn { .. })));
    assert!(matches!(app.log_in("Ada"), Err(Error::AlreadyLoggedIn { .. })));
    app.set(twins[0], Login::new("Bob"));
    assert!(matches!(app.finish_login(twins[0]), Err(Error::AlreadyLoggedIn { .. })));
    app.set(twins[0], Gold(5));
    app.despawn(twins[0]);
    let ada = app.log_in("Ada").unwrap();
    assert_eq!(app.gold(ada), 5, "the refusals did the first login no harm");
}

fn a_thousand_logins_are_loaded_in_a_few_requests_off_the_job_threads(db: &Db) {
    for returning in [false, true] {
        let mut app = server(db);
        let login = |n| (Login::new(&format!("bot {n}")), Gold(if returning { 0 } else { n }));
        let bots: Vec<_> = (0..1000).map(|n| app.spawn(login(n))).collect();
        app.tick_until(|app| app.resource::<SaveStats>().characters == 1000);
        assert!(bots.iter().map(|&bot| app.gold(bot)).eq(0..1000));
        let trace = app.recorder().trace(PATIENCE);
        let loads: Vec<_> = trace.spans.iter().filter(|s| s.name == "load characters").collect();
        assert_eq!(loads.len(), 8);
        assert!(loads.iter().all(|load| trace.threads[load.thread] == "save-loader"));
    }
}

fn a_login_brings_the_latest_records_about_the_character(db: &Db) {
    let mut app = server_with(SaveConfig::new(&db.location).with_recent_records(3));
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    for n in 0..5 {
        app.saves().record(&[ada, ada], Kill(format!("wolf {n}"))).unwrap();
        app.saves().record(&[bob], Kill("rat".into())).unwrap();
        app.tick().unwrap();
    }
    app.saves().record(&[bob, ada], Kill("d'\0\"ragon".into())).unwrap();
    app.despawn(ada);
    let ada = app.log_in("Ada").unwrap();
    let recent = app.get::<RecentRecords>(ada).unwrap().0.iter();
    let kills: Vec<_> = recent.map(|record| record.get::<Kill>().unwrap().unwrap().0).collect();
    assert_eq!(kills, ["d'\0\"ragon", "wolf 4", "wolf 3"]);
    assert_eq!(db.count("log"), 11);
}

fn an_unreadable_character_is_refused_alone_and_left_as_it_is(db: &Db) {
    db.write_format_1();
    for (value, cause) in [("{\"damage\":\"sharp\"}", "field damage"), ("{oops", "not valid JSON")]
    {
        db.execute(&format!("UPDATE components SET value = '{value}' WHERE name = 'Sword'"));
        let mut app = server(db);
        let [ada, bob] = ["Ada", "Bob"].map(|name| app.spawn((Login::new(name), Gold(0))));
        assert_says(app.finish_login(ada), &["\"Sword\" of \"Ada\"", cause]);
        app.finish_login(bob).unwrap();
        assert_eq!((app.gold(ada), app.all::<Sword>().len()), (0, 0));
        drop(app);
        assert_eq!(db.count(&format!("components WHERE value IN ('{value}', '[500]')")), 2);
    }
}

#[test]
fn a_bad_name_is_refused() {
    let db = Db::sqlite();
    let mut app = server(&db);
    for name in [String::new(), "x".repeat(257), "a\0b".into()] {
        assert_says(app.log_in(&name), &["1 to 256 bytes"]);
    }
}

#[test]
fn logins_past_the_limit_are_refused() {
    let db = Db::sqlite();
    let mut app = server(&db);
    let all: Vec<_> = (0..=65_536).map(|n| app.spawn((Login::new(&n.to_string()),))).collect();
    assert_says(app.finish_login(all[65_536]), &["65536 characters"]);
    app.finish_login(all[0]).unwrap();
}

/// Ada gives Bob her gold and her sword, and `leave`s in the same tick.
fn give_and_leave(db: &Db, leave: fn(&mut World, Entity)) -> Result<(), hecaton::Error> {
    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    app.set(ada, SWORD);
    app.tick_and_flush();
    app.set(ada, Gold(0));
    app.edit().insert(bob, (Gold(200), SWORD)).unwrap();
    app.world().remove_one::<Sword>(ada).unwrap();
    leave(app.world(), ada);
    app.tick()
}

fn possessions(db: &Db) -> [(u32, bool); 2] {
    let mut app = server(db);
    let both = ["Ada", "Bob"].map(|name| app.log_in(name).unwrap());
    both.map(|it| (app.gold(it), app.get::<Sword>(it).is_some()))
}

#[test]
fn a_logout_through_the_world_keeps_that_ticks_changes() {
    let ways: [fn(&mut World, Entity); 3] = [
        |world, ada| world.despawn(ada).unwrap(),
        |world, ada| drop(world.take(ada)),
        |world, _| world.clear(),
    ];
    for leave in ways {
        let db = Db::sqlite();
        give_and_leave(&db, leave).unwrap();
        assert_eq!(possessions(&db), [(0, false), (200, true)]);
    }
}

#[test]
fn a_logout_that_cannot_be_seen_saves_nothing_of_its_tick() {
    let ways: [fn(&mut World, Entity); 2] = [
        |world, ada| hecaton::hecs::World::despawn(world, ada).unwrap(),
        |world, _| **world = hecaton::hecs::World::new(),
    ];
    for leave in ways {
        let db = Db::sqlite();
        assert_says(give_and_leave(&db, leave), &["saving has stopped"]);
        assert_eq!(possessions(&db), [(100, true), (100, false)]);
    }
}
