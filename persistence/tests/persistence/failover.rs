//! PostgreSQL with a standby that is promoted, and behind a pooler.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::cluster::Server;
use crate::game::*;

/// Hangs the primary once its standby has all that it has, and promotes that.
fn fail_over(primary: &Server, standby: &Server) {
    catch_up(primary, standby);
    primary.signal("STOP");
    standby.run("pg_ctl -D data -w promote");
}

/// Promotes a standby that lacks all that `then` commits.
fn fail_over_late(primary: &Server, standby: &Server, then: impl FnOnce()) {
    catch_up(primary, standby);
    standby.run("pg_ctl -D data -m fast -w stop");
    then();
    primary.run("pg_ctl -D data -m immediate -w stop");
    standby.run("pg_ctl -D data -l log -w restart; pg_ctl -D data -w promote");
}

fn catch_up(primary: &Server, standby: &Server) {
    let written = primary.number("SELECT (pg_current_wal_flush_lsn() - '0/0')::int8");
    while standby.number("SELECT (pg_last_wal_replay_lsn() - '0/0')::int8") < written {
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn both(primary: &Server, standby: &Server) -> String {
    format!("{}&accept_failover_loss=true", both_with_no_loss(primary, standby))
}

fn both_with_no_loss(primary: &Server, standby: &Server) -> String {
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", primary.port, standby.port);
    format!("postgres://hecaton@{hosts}/postgres?connect_timeout=2")
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn several_postgres_hosts_need_a_synchronous_standby_and_every_save_waits_for_it() {
    let primary = Server::new("echo 'synchronous_commit = local' >> postgresql.conf");
    let standby = primary.standby();
    let url = both_with_no_loss(&primary, &standby);
    assert_says(Database::open(&url), &["synchronous_standby_names", "accept_failover_loss=true"]);

    primary.run("echo \"synchronous_standby_names = '*'\" >> data/postgresql.conf");
    primary.run("pg_ctl -D data -l log -m fast -w restart");
    let mut app = server_with(url.into());
    app.tick_and_flush();
    standby.run("pg_ctl -D data -m fast -w stop");
    app.insert_resource(Season(1)).tick().unwrap();
    assert!(app.saves().flush(Duration::from_millis(500)).is_err(), "no standby has it");
    standby.run("pg_ctl -D data -l log -w restart");
    app.tick_and_flush();
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_hung_postgres_primary_is_left_for_its_promoted_standby_and_never_used_again() {
    let primary = Server::new("");
    let standby = primary.standby();
    let mut app = server_with(both(&primary, &standby).into());
    let ada = app.log_in("Ada").unwrap();
    app.tick_and_flush();
    fail_over(&primary, &standby);
    app.set(ada, Gold(7));
    app.tick_and_flush();
    app.log_in("Bob").unwrap();
    assert_eq!(app.saves().stats().leases_lost, 0);

    primary.signal("CONT");
    app.tick_and_flush();
    let mut restarted = server_with(SaveConfig::new(both(&primary, &standby)).with_zone("cave"));
    assert_eq!(primary.number("SELECT count(*) FROM hecaton.zones"), 1);
    assert_eq!(standby.number("SELECT count(*) FROM hecaton.components WHERE value = '[7]'"), 1);

    standby.run("pg_ctl -D data -m fast stop");
    restarted.insert_resource(Season(1)).saves().hurry();
    restarted.tick_until(|it| {
        it.saves().failure().is_some_and(|it| it.to_string().contains("former primary"))
    });
    standby.run("pg_ctl -D data -l log -w restart");
    restarted.tick_and_flush();
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_postgres_promotion_gives_every_lease_its_whole_time_again() {
    let primary = Server::new("");
    let standby = primary.standby();
    let lease = Duration::from_secs(4);
    let mut town = server_with(SaveConfig::new(both(&primary, &standby)).with_lease(lease));
    town.log_in("Ada").unwrap();
    town.tick_and_flush();
    std::thread::sleep(lease);
    fail_over(&primary, &standby);

    let impatient = SaveConfig::new(standby.url()).with_lease(lease / 20);
    assert!(matches!(game().open_saves(impatient.clone()).err(), Some(Error::ZoneInUse { .. })));
    let mut cave = server_with(impatient.with_zone("cave").with_login_timeout(lease / 4));
    assert!(matches!(cave.log_in("Ada"), Err(Error::HeldElsewhere { .. })));
    cave.tick_until(|cave| cave.log_in("Ada").is_ok());
    primary.signal("CONT");
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_lagging_postgres_standby_ends_the_leases_of_the_zones_that_it_failed() {
    let primary = Server::new("");
    let standby = primary.standby();
    let zone = |name| {
        let config = SaveConfig::new(both(&primary, &standby)).with_zone(name);
        server_with(config.with_lease(Duration::from_secs(2)))
    };
    let (mut idle, mut cave, mut whole) = (zone("idle"), zone("cave"), zone("whole"));
    let ada = cave.log_in("Ada").unwrap();
    cave.despawn(ada);
    whole.log_in("Bob").unwrap();
    idle.insert_resource(Season(1));
    [&mut idle, &mut cave, &mut whole].into_iter().for_each(Drive::tick_and_flush);
    let receipt = idle.insert_resource(Season(2)).saves().receipt();
    fail_over_late(&primary, &standby, || {
        idle.tick_and_flush();
        cave.log_in("Ada").unwrap();
    });
    assert_eq!(idle.saves().durability(receipt), Durability::Durable);

    // One lost a batch and has nothing more to save. The other lost only its claim on Ada.
    idle.tick_until(|it| it.resource::<Season>() == &Season(1));
    assert_eq!(idle.saves().durability(receipt), Durability::Abandoned);
    cave.tick_until(|it| it.saves().stats().leases_lost == 1);
    whole.insert_resource(Season(3)).tick_and_flush();
    assert_eq!(whole.saves().stats().leases_lost, 0);
}

#[test]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_postgres_pooler_is_refused_unless_it_is_in_session_mode() {
    let database = Server::new("");
    for order in [0, 1] {
        let pooler =
            database.pooler(&format!("pool_mode = transaction\nserver_round_robin = {order}"));
        for _ in 0..2 {
            assert_says(Database::open(pooler.url()), &["pooler", "session mode"]);
        }
    }
    let pooler = database.pooler("pool_mode = session");
    let mut app = server_with(pooler.url().into());
    app.log_in("Ada").unwrap();
    app.spawn((Saved, Transform::IDENTITY));
    app.tick_and_flush();
}
