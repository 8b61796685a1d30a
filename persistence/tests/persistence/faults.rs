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
    a_login_that_fails_in_an_outage_says_nothing_of_the_database,
    a_batch_too_large_for_one_statement_is_saved_whole_or_not_at_all,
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
    assert_eq!(db.count(VALUES), 1);
}

fn a_login_that_fails_in_an_outage_says_nothing_of_the_database(db: &Db) {
    let mut app = server_with(SaveConfig::new(&db.location).with_login_timeout(PATIENCE / 60));
    db.execute("ALTER TABLE characters RENAME TO hidden");
    let refusal = app.log_in("Ada").unwrap_err();
    let expected = "the database cannot be used (the server's log says why): try again later";
    assert_eq!(format!("{refusal} {refusal:?}"), format!("{expected} {expected}"));
}

fn a_batch_too_large_for_one_statement_is_saved_whole_or_not_at_all(db: &Db) {
    let mut app = game();
    app.persist::<Kill>().open_saves(&db.location).unwrap().tick_and_flush();
    db.execute("ALTER TABLE log_index RENAME TO hidden");
    (0..4).for_each(|_| _ = app.spawn((Saved, Kill("x".repeat(11 << 20)))));
    app.saves().record(&[], Gold(1)).unwrap();
    app.tick_until(|app| app.saves().failure().is_some());
    assert_eq!(db.count(VALUES), 0);
    db.execute("ALTER TABLE hidden RENAME TO log_index");
    app.tick_and_flush();
    assert_eq!((db.count(VALUES), db.count("entities"), db.count("log")), (4, 5, 1));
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
