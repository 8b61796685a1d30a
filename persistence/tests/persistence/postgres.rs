//! What only PostgreSQL has: the pool, a server that goes away, and its own query plans.

use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

const OURS: &str = "pg_stat_activity WHERE application_name = 'hecaton'";

pub fn sessions(db: &Db) -> String {
    format!("{OURS} AND datname = '{}'", db.location.rsplit('/').next().unwrap())
}

/// The fixture's rows, under this build's own tables and functions.
fn small_world() -> Db {
    let db = Db::postgres();
    Database::open(&db.location).unwrap();
    db.execute(include_str!("fixtures/format_1_rows.sql"));
    db
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn zones_share_a_pool_of_the_given_size() {
    let db = Db::postgres();
    let database = Database::open(format!("{}?pool_size=2", db.location)).unwrap();
    let mut zones =
        ["a", "b", "c", "d"].map(|zone| server_with(SaveConfig::new(&database).with_zone(zone)));
    for (at, zone) in zones.iter_mut().enumerate() {
        (0..300).for_each(|n| _ = zone.spawn((Login::new(&format!("{at} {n}")),)));
        zone.tick().unwrap();
    }
    for zone in &mut zones {
        zone.tick_until(|zone| zone.resource::<SaveStats>().characters == 300);
        zone.tick_and_flush();
    }
    assert_eq!((db.count(&sessions(&db)), db.count("characters")), (2, 1200));
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_lost_database_is_reported_and_saving_resumes() {
    let (db, admin) = (Db::postgres(), Db::postgres_server());
    let name = db.location.rsplit('/').next().unwrap();
    let mut app = server(&db);
    let ada = app.log_in("Ada").unwrap();
    admin.execute(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"));
    admin.execute(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {}", sessions(&db)));
    app.set(ada, Gold(7));
    let (receipt, bob) = (app.saves().hurry(), app.spawn((Login::new("Bob"),)));
    app.tick_until(|app| app.resource::<SaveStats>().failures >= 3);
    assert_says(app.saves().failure().map_or(Ok(()), Err), &[name, "not currently accepting"]);

    admin.execute(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS true"));
    app.tick_until(|app| app.saves().durability(receipt) == Durability::Durable);
    app.finish_login(bob).unwrap();
    assert_eq!(db.count("components WHERE value = '[7]'"), 1);
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_deadlocked_save_is_retried() {
    let db = Db::postgres();
    let mut app = server(&db);
    let ada = app.log_in("Ada").unwrap();
    app.tick_and_flush();
    let mut other = db.postgres_client();
    other
        .batch_execute("SET deadlock_timeout = '1min'; BEGIN; UPDATE components SET value = value")
        .unwrap();
    app.set(ada, Gold(7));
    app.saves().hurry();
    app.tick_until(|_| db.count(&format!("{} AND wait_event_type = 'Lock'", sessions(&db))) > 0);
    other.batch_execute("UPDATE zones SET name = name; COMMIT").unwrap();
    app.tick_until(|app| app.saves().failure().is_some());
    app.tick_and_flush();
    assert_eq!(db.count("components WHERE value = '[7]'"), 1);
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn refusals_name_the_cause_and_never_the_password() {
    let db = Db::postgres();
    let (user, address) = db.location.rsplit_once('@').unwrap();
    let password = user.rsplit(':').next().unwrap();
    db.execute("CREATE SCHEMA hecaton; CREATE TABLE recipes (name text)");
    let cases = [
        (format!("{user}x@{address}"), "check the user, the password"),
        (format!("{}_absent", db.location), "create that database"),
        (db.location.clone(), "not a Hecaton save"),
    ];
    for (url, cause) in cases {
        let message = Database::open(url).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains(address), "{message}");
        assert!(!message.contains(password), "{message}");
    }
    assert_eq!(db.count("pg_tables WHERE schemaname = 'hecaton'"), 1);
}

/// The plans are made while the tables are empty, as on a server's first day.
#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn loading_and_saving_read_only_their_own_rows_through_indexes() {
    let db = small_world();
    let play = "SELECT * FROM log_in(0, 0, 1, '{Ada,ada}', '{ada,ada}', 20);
        SELECT save(0, 0, 13, 1, 9, 0, '{9}', '{8}', '{7}', '{7}', '{Retired}', '{7}', '{Gold}', '{[1]}',
                    '{Ada}', '{7}', '{NULL}', '{Ada}', '{main}', '{1}', '{1}', '{Kill}', '{[7]}', '{1}')";
    let mut client = db.postgres_client();
    client.batch_execute(&format!("ANALYZE; BEGIN; {play}; ROLLBACK")).unwrap();
    db.execute(
        "INSERT INTO characters SELECT n, n, 'main' FROM generate_series(100, 5000) n;
         INSERT INTO names SELECT name, name FROM characters WHERE id > 9;
         INSERT INTO claims SELECT name, 0, 0 FROM characters;
         INSERT INTO entities SELECT id, id FROM characters WHERE id > 9;
         INSERT INTO components SELECT id, 'Gold', '[1]' FROM characters WHERE id > 9;
         SELECT append('{main}', '{1}', '{1}', '{Kill}', ARRAY[format('[%s]', id)], '{1}') FROM characters",
    );
    client.batch_execute(&format!("BEGIN; {play}")).unwrap();
    let read = "SELECT relname::text, pg_stat_get_xact_tuples_returned(oid) FROM pg_class
                WHERE relnamespace = 'hecaton'::regnamespace AND pg_stat_get_xact_numscans(oid) > 0";
    let read: Vec<(String, i64)> =
        client.query(read, &[]).unwrap().iter().map(|row| (row.get(0), row.get(1))).collect();
    let is_index = |name: &str| name.ends_with("key") || name == "entities_by_root";
    assert!(read.len() >= 7 && read.iter().all(|it| is_index(&it.0) && it.1 < 100), "{read:?}");
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_zone_whose_saves_fail_keeps_its_lease() {
    let db = Db::postgres();
    let mut app =
        server_with(SaveConfig::new(&db.location).with_lease(std::time::Duration::from_secs(1)));
    app.tick_and_flush();
    db.execute("ALTER TABLE components ADD CONSTRAINT no_room CHECK (false) NOT VALID");
    app.insert_resource(Season(1)).saves().hurry();
    app.tick_until(|app| app.saves().failure().is_some());
    let renewed = || db.number("SELECT (extract(epoch FROM renewed) * 1000)::int8 FROM zones");
    let before = renewed();
    app.tick_until(|_| renewed() > before);
    app.tick().unwrap();
    assert!(app.saves().failure().is_some());
    db.execute("ALTER TABLE components DROP CONSTRAINT no_room");
    app.tick_and_flush();
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_load_that_outlives_its_login_leaves_no_claim() {
    let db = small_world();
    let load = "SELECT * FROM load(0, 0, 5, '{Ada}', 20)";
    let none = |count| vec!["'{}'"; count].join(", ");
    let release = format!("SELECT save(0, 0, 13, 1, 9, 5, {}, '{{Ada}}', {})", none(11), none(6));
    let mut slow = db.postgres_client();
    slow.batch_execute(&format!("BEGIN; {load}")).unwrap();
    std::thread::scope(|scope| {
        let save = scope.spawn(|| drop(db.execute(&release)));
        let waiting =
            "pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        while !save.is_finished() && db.count(waiting) == 0 {}
        slow.batch_execute("COMMIT").unwrap();
    });
    assert_eq!(db.count("claims"), 0, "it was under way during the save");
    db.execute(load);
    assert_eq!(db.count("claims"), 0, "it began after the save");
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_database_that_cannot_hold_every_letter_is_refused() {
    let (admin, name) = (Db::postgres_server(), format!("latin_{}", fastrand::u64(..)));
    admin.execute(&format!("CREATE DATABASE {name} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0"));
    let url = format!("{}/{name}", admin.location.rsplit_once('/').unwrap().0);
    assert_says(Database::open(url), &["LATIN1", "UTF8"]);
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_connection_that_cannot_write_is_made_again() {
    let (db, admin) = (Db::postgres(), Db::postgres_server());
    let alter = format!("ALTER DATABASE {}", db.location.rsplit('/').next().unwrap());
    let mut app = server(&db);
    admin.execute(&format!("{alter} SET default_transaction_read_only = on"));
    admin.execute(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {}", sessions(&db)));
    app.insert_resource(Season(1)).saves().hurry();
    app.tick_until(|app| {
        app.saves().failure().is_some_and(|it| it.to_string().contains("standby"))
    });
    admin.execute(&format!("{alter} RESET ALL"));
    app.tick_and_flush();
    assert_eq!(db.count(VALUES), 1);
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_host_that_does_not_answer_is_passed_over() {
    let db = Db::postgres();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (silent, wait) = (listener.local_addr().unwrap(), std::time::Duration::from_millis(200));
    // With its queue full, it ignores whoever comes next.
    assert!((0..10_000).any(|_| std::net::TcpStream::connect_timeout(&silent, wait).is_err()));
    let both = db.location.replace('@', &format!("@{silent},"));
    Database::open(format!("{both}?connect_timeout=2&accept_failover_loss=true")).unwrap();
}
