//! Zones that share a database: claims, hand-offs and leases.

use std::time::Duration;

use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    a_character_plays_in_one_zone_at_a_time,
    a_hand_off_moves_a_character_and_leaves_no_copy,
    a_paused_zones_late_write_is_refused_whole_and_it_reloads,
    a_hand_off_under_a_lost_lease_is_not_announced,
    a_pause_that_nobody_acts_on_loses_nothing,
    a_second_server_for_a_zone_gets_it_only_when_the_first_is_silent,
);

const SHORT: Duration = Duration::from_millis(200);

/// Zones of one process on SQLite, and as if of separate ones on PostgreSQL.
fn configs<const N: usize>(db: &Db, zones: [&str; N]) -> [SaveConfig; N] {
    let shared = Database::open(&db.location).unwrap();
    let config = || if db.is_postgres() { SaveConfig::new(&db.location) } else { (&shared).into() };
    zones.map(|zone| config().with_zone(zone))
}

fn a_character_plays_in_one_zone_at_a_time(db: &Db) {
    let [town, cave] = configs(db, ["town", "cave"]);
    let (mut town, mut cave) = (server_with(town), server_with(cave.with_login_timeout(SHORT * 5)));
    let ada = town.log_in("Ada").unwrap();
    assert!(matches!(cave.log_in("Ada"), Err(Error::HeldElsewhere { zone, .. }) if zone == "town"));

    let waiting = cave.spawn((Login::new("Ada"),));
    cave.tick().unwrap();
    town.set(ada, Gold(7));
    town.despawn(ada);
    town.tick_and_flush();
    cave.finish_login(waiting).unwrap();
    assert_eq!(cave.gold(waiting), 7);
}

fn a_hand_off_moves_a_character_and_leaves_no_copy(db: &Db) {
    let [mut town, mut cave] = configs(db, ["town", "cave"]).map(server_with);
    let ada = town.log_in("Ada").unwrap();
    town.spawn((SWORD, BelongsTo(ada)));
    town.edit().insert(ada, (Gold(7), HandOff::to("cave"))).unwrap();
    town.tick_until(|town| town.get::<HandedOff>(ada).is_some());
    assert_eq!((town.all::<Sword>(), town.all::<Gold>()), (vec![], vec![]));
    assert!(matches!(town.log_in("Ada"), Err(Error::BoundFor { zone, .. }) if zone == "cave"));
    town.tick_and_flush();

    let ada = cave.log_in("Ada").unwrap();
    assert_eq!(cave.get::<Character>(ada).unwrap().previous_zone(), Some("town"));
    assert_eq!((cave.gold(ada), cave.all::<Sword>().len()), (7, 1));
    cave.spawn((Bag, BelongsTo(ada)));
    cave.set(ada, HandOff::to("a zone that is gone"));
    cave.tick_and_flush();
    let rescued = town.spawn((Login::new("Ada").overriding_hand_off(),));
    town.finish_login(rescued).unwrap();
    assert_eq!(town.all::<BelongsTo>().len(), 2);
}

fn a_paused_zones_late_write_is_refused_whole_and_it_reloads(db: &Db) {
    let [town, cave] = configs(db, ["town", "cave"]);
    let (mut town, mut cave) = (server_with(town.with_lease(SHORT)), server_with(cave));
    let (ada, bob) = (town.log_in("Ada").unwrap(), town.log_in("Bob").unwrap());
    let chest = town.spawn((Saved, Bag, Gold(1)));
    town.insert_resource(Season(1)).tick_and_flush();

    let taken = cave.log_in("Ada").unwrap();
    cave.set(taken, Gold(55));
    cave.tick_and_flush();

    [ada, bob, chest].into_iter().for_each(|entity| town.set(entity, Gold(999)));
    town.spawn((SWORD, BelongsTo(bob)));
    town.saves().record(&[ada], Kill("wolf".into())).unwrap();
    let receipt = town.insert_resource(Season(2)).saves().hurry();
    town.tick_until(|town| town.saves().durability(receipt) == Durability::Abandoned);
    assert!(matches!(town.saves().check_room(), Err(Error::LeaseLost { .. })));
    town.finish_login(bob).unwrap();
    let chest = town.the::<Bag>();
    assert_eq!((town.gold(bob), town.gold(chest), town.resource()), (100, 1, &Season(1)));
    assert_eq!((town.all::<Sword>(), town.get::<Character>(ada)), (vec![], None));
    town.tick_and_flush();
    assert_eq!((db.count("log"), db.count("components WHERE value = '[999]'")), (0, 0));
    assert_eq!(db.count("components WHERE value = '[55]'"), 1);
}

fn a_hand_off_under_a_lost_lease_is_not_announced(db: &Db) {
    let [town, cave] = configs(db, ["town", "cave"]);
    let (mut town, mut cave) = (server_with(town.with_lease(SHORT)), server_with(cave));
    let (ada, _) = (town.log_in("Ada").unwrap(), town.log_in("Bob").unwrap());
    // The zone then has no request under way that could find out first.
    town.insert_resource(Season(1)).tick_and_flush();
    cave.log_in("Bob").unwrap();

    town.edit().insert(ada, (Gold(7), HandOff::to("cave"))).unwrap();
    town.tick().unwrap();
    town.tick_until(|town| {
        assert_eq!(town.get::<HandedOff>(ada), None);
        town.get::<Character>(ada).is_some()
    });
    assert_eq!(town.gold(ada), 100);
}

fn a_pause_that_nobody_acts_on_loses_nothing(db: &Db) {
    let mut town = server_with(SaveConfig::new(&db.location).with_lease(SHORT));
    let ada = town.log_in("Ada").unwrap();
    std::thread::sleep(SHORT * 2);
    town.set(ada, Gold(7));
    town.tick_and_flush();
    assert_eq!(db.count("components WHERE value = '[7]'"), 1);
}

fn a_second_server_for_a_zone_gets_it_only_when_the_first_is_silent(db: &Db) {
    let [first, second] = configs(db, ["town", "town"]);
    let mut first = server_with(first.with_lease(SHORT * 5));
    std::thread::scope(|scope| {
        let rival = scope.spawn(|| game().open_saves(second.clone().with_lease(SHORT * 6)).err());
        first.tick_until(|_| rival.is_finished());
        assert!(matches!(rival.join().unwrap(), Some(Error::ZoneInUse { .. })));
    });
    let mut second = server_with(second);
    first.insert_resource(Season(1)).tick().unwrap();
    assert!(matches!(first.saves().flush(PATIENCE), Err(Error::LeaseLost { .. })));
    second.insert_resource(Season(2)).tick_and_flush();
    drop(second);
    first.tick_until(|first| first.resource::<Season>().0 == 2);
}
