//! What happens when a save cannot be made.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    a_locked_database_stalls_no_tick_and_loses_no_change,
    a_batch_that_fails_halfway_leaves_nothing_and_is_applied_once,
    past_the_backlog_logins_and_records_are_refused,
    an_unreadable_zone_stops_the_server_and_is_left_as_it_is,
    a_value_that_cannot_be_saved_holds_back_its_whole_tick_until_it_is_corrected,
    saving_resumes_when_what_cannot_be_saved_is_gone,
    a_value_can_be_corrected_after_its_character_has_left,
);

fn a_locked_database_stalls_no_tick_and_loses_no_change(db: &Db) {
    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    let lock = db.lock();
    app.saves().hurry();
    app.tick_until(|app| app.saves().failure().is_some());
    assert_says(app.saves().flush(Duration::from_millis(1)), &["lock"]);

    app.set(ada, Gold(7));
    app.despawn(ada);
    let again = app.spawn((Login::new("Ada"),));
    (0..20).for_each(|_| app.tick().unwrap());
    assert!(app.get::<Login>(again).is_some(), "Ada waits for her last save");
    assert_eq!(app.saves().durable_tick(), Tick(0));

    drop(lock);
    app.finish_login(again).unwrap();
    assert_eq!((app.gold(again), app.saves().failure()), (7, None));
}

fn a_batch_that_fails_halfway_leaves_nothing_and_is_applied_once(db: &Db) {
    let mut app = server(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    app.tick_and_flush();
    let (obstruct, clear) = match db.is_postgres() {
        true => (
            "ALTER TABLE log_index ADD CONSTRAINT no_room CHECK (false)",
            "ALTER TABLE log_index DROP CONSTRAINT no_room",
        ),
        false => (
            "CREATE TRIGGER no_room BEFORE INSERT ON log_index BEGIN SELECT RAISE(FAIL, 'no_room'); END",
            "DROP TRIGGER no_room",
        ),
    };
    db.execute(obstruct);
    app.set(ada, Gold(199));
    app.set(bob, Gold(1));
    app.saves().record(&[ada, bob], Kill("trade".into())).unwrap();
    app.saves().hurry();
    app.tick_until(|app| app.resource::<SaveStats>().failures >= 2);
    let state = || (db.count("components WHERE value = '[100]'"), db.count("log"));
    assert_eq!(state(), (2, 0));
    db.execute(clear);
    app.tick_and_flush();
    assert_eq!(state(), (0, 1));
}

fn past_the_backlog_logins_and_records_are_refused(db: &Db) {
    let mut app = server_with(SaveConfig::new(&db.location).with_max_backlog(50));
    let ada = app.log_in("Ada").unwrap();
    app.tick_and_flush();
    let lock = db.lock();
    let mut accepted = 0;
    for gold in 0..200 {
        app.set(ada, Gold(gold));
        accepted += i64::from(app.saves().record(&[ada], Kill("rat".into())).is_ok());
        app.saves().hurry();
        app.tick().unwrap();
    }
    assert!((45..=50).contains(&accepted) && app.resource::<SaveStats>().backlog <= 52);
    assert!(matches!(app.log_in("Bob"), Err(Error::Backlog { limit: 50, .. })));
    drop(lock);
    app.tick_and_flush();
    assert_eq!((db.count("log"), db.count("components WHERE value = '[199]'")), (accepted, 1));
    app.log_in("Bob").unwrap();
}

fn an_unreadable_zone_stops_the_server_and_is_left_as_it_is(db: &Db) {
    db.write_format_1();
    db.execute("UPDATE components SET value = '[300]' WHERE name = 'Season'");
    let (before, mut app) = (db.export(), game());
    assert_says(app.open_saves(&db.location).unwrap().tick(), &["Season", "300 is not of type u8"]);
    app.insert_resource(Season(0)).spawn((Saved, SWORD));
    assert_says(app.log_in("Ada"), &["Season"]);
    drop(app);
    assert_eq!(db.export(), before);
}

#[test]
fn a_file_that_is_moved_away_is_reported_until_it_is_back() {
    let db = Db::sqlite();
    let mut app = server(&db);
    std::fs::rename(db.file("mes données"), db.file("elsewhere")).unwrap();
    app.insert_resource(Season(1)).saves().hurry();
    app.tick_until(|app| app.saves().failure().is_some());
    std::fs::create_dir(db.file("mes données")).unwrap();
    std::fs::copy(db.file("elsewhere/château 1.db"), &db.location).unwrap();
    app.tick_until(|app| {
        app.saves().failure().is_some_and(|it| it.to_string().contains("another file"))
    });
    std::fs::remove_dir_all(db.file("mes données")).unwrap();
    std::fs::rename(db.file("elsewhere"), db.file("mes données")).unwrap();
    app.tick_and_flush();
    assert_eq!(db.count("components"), 1);
}

/// It cannot be saved with NaN.
#[derive(Clone, Debug, PartialEq, Persist)]
struct Purse(u32, #[persist(serde)] f32);

fn server_with_purses(db: &Db) -> App {
    let mut app = game();
    let config =
        SaveConfig::new(&db.location).with_interval(Duration::MAX).with_lease(PATIENCE / 300);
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

fn a_value_that_cannot_be_saved_holds_back_its_whole_tick_until_it_is_corrected(db: &Db) {
    let mut app = server_with_purses(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    app.set(ada, Purse(50, 0.0));
    app.tick_and_flush();
    let before = db.export();

    app.set(ada, Purse(0, f32::NAN));
    app.set(bob, Gold(150));
    app.saves().record(&[ada, bob], Kill("gift".into())).unwrap();
    let receipt = app.saves().receipt();
    let id = refused_id(&mut app, &["\"Purse\"", "entity"]).unwrap();
    assert_eq!(app.saves().entity(id), Some(ada));
    assert!(!app.saves().correct(id, Purse(1, 0.0)), "Ada is corrected in the world");
    app.tick_until(|app| {
        let gold = app.gold(bob);
        app.set(bob, Gold(gold + 1));
        let stats = app.saves().stats();
        assert!(stats.failing && stats.backlog <= 5, "{stats:?}");
        stats.failures >= 3
    });
    assert_eq!((app.saves().durability(receipt), db.export()), (Durability::Pending, before));

    app.set(ada, Purse(0, 1.0));
    app.tick_until(|app| app.saves().durability(receipt) == Durability::Durable);
    app.tick_and_flush();
    let gold = app.gold(bob);
    drop(app);
    let mut app = server_with_purses(db);
    let (ada, bob) = (app.log_in("Ada").unwrap(), app.log_in("Bob").unwrap());
    assert_eq!((app.get(ada), app.gold(bob), db.count("log")), (Some(&Purse(0, 1.0)), gold, 1));
}

fn saving_resumes_when_what_cannot_be_saved_is_gone(db: &Db) {
    let mut app = server_with_purses(db);
    let book = app.spawn((Saved, Gold(1), Kill("x".repeat(17 << 20))));
    refused_id(&mut app, &["\"Kill\"", "16 MiB"]);
    app.despawn(book);
    app.tick_until(|app| app.saves().failure().is_none());
    assert_eq!((db.count("entities"), db.count("components")), (1, 0));

    app.insert_resource(Purse(1, f32::NAN)).insert_resource(Season(1));
    assert_eq!(refused_id(&mut app, &["\"Purse\" of the zone"]), None);
    app.run_once(|all: &mut Resources| all.remove::<Purse>().is_some()).unwrap();
    app.tick_and_flush();
    assert_eq!(db.count("components"), 1);
}

fn a_value_can_be_corrected_after_its_character_has_left(db: &Db) {
    let mut app = server_with_purses(db);
    let ada = app.log_in("Ada").unwrap();
    app.spawn((Purse(5, f32::NAN), BelongsTo(ada)));
    app.despawn(ada);
    let again = app.spawn((Login::new("Ada"),));
    let id = refused_id(&mut app, &["\"Purse\""]).unwrap();
    assert!(app.saves().entity(id).is_none() && !app.saves().correct(id, Gold(1)));
    assert!(app.saves().correct(id, Purse(5, 0.0)));
    app.saves().flush(PATIENCE).unwrap();
    assert!(!app.saves().correct(id, Purse(6, 0.0)), "the zone has let go of Ada");
    app.finish_login(again).unwrap();
    let purse = app.the::<Purse>();
    assert_eq!(app.get(purse), Some(&Purse(5, 0.0)));
}

#[test]
fn a_record_that_cannot_be_saved_is_refused_at_once() {
    let db = Db::sqlite();
    let mut app = server(&db);
    assert_says(app.saves().record(&[], Purse(1, f32::NAN)), &["\"Purse\" of the log"]);
    assert_says(app.saves().record(&[], Kill("x".repeat(1 << 20))), &["1 MiB"]);
    app.tick_and_flush();
    assert_eq!(db.count("log"), 0);
}

#[test]
fn a_panic_while_saves_are_collected_saves_no_half_tick() {
    #[derive(PartialEq, Persist)]
    struct Cursed;
    impl Clone for Cursed {
        fn clone(&self) -> Self {
            panic!("it cannot be copied")
        }
    }

    let (db, mut app) = (Db::sqlite(), game());
    app.insert_resource(Gold(1)).persist::<Cursed>().open_saves(&db.location).unwrap();
    app.tick_and_flush();
    app.insert_resource(Gold(0)).insert_resource(Cursed);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| app.tick())).is_err());
    assert_says(app.saves().flush(PATIENCE), &["panic"]);
    drop(app);
    assert_eq!(db.count("components WHERE value = '[1]'"), 1);
}
