//! Zones that start new each time, and keep only their characters.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    an_instance_starts_new_whatever_had_its_name,
    a_character_keeps_what_it_takes_and_what_it_leaves_ends,
    what_a_silent_instance_left_goes_when_its_name_is_next_used,
    an_instance_is_refused_a_name_that_is_taken,
    an_instance_whose_saves_fail_fails_no_other,
);

fn rows(db: &Db) -> [i64; 3] {
    ["zones", "entities", "components"].map(|table| db.count(table))
}

fn an_instance_starts_new_whatever_had_its_name(db: &Db) {
    let (database, mut ids) = (Database::open(&db.location).unwrap(), Vec::new());
    for _ in 0..3 {
        let mut cave = instance(&database, "cave/0");
        assert!(cave.saves().is_new() && cave.saves().is_instance());
        assert_eq!(cave.saves().durable_tick(), Tick(0));
        assert_eq!(cave.resource::<Clock>().tick(), Tick(1));
        assert!(cave.all::<Saved>().is_empty() && cave.resources().get::<Season>().is_none());
        let chest = cave.insert_resource(Season(1)).spawn((Saved, Bag, Gold(0)));
        cave.tick_and_flush();
        for gold in 1..20 {
            cave.set(chest, Gold(gold));
            cave.tick_and_flush();
        }
        assert_eq!((cave.saves().stats().batches, rows(db)), (1, [1, 0, 0]));
        ids.push(cave.saves().id_of(chest).unwrap());
    }
    assert!(ids.is_sorted_by(|a, b| a < b), "{ids:?}");
}

fn a_character_keeps_what_it_takes_and_what_it_leaves_ends(db: &Db) {
    db.write_format_1();
    db.execute("INSERT INTO components VALUES (8, 'hecaton.Rune', '[1]')");
    let database = Database::open(&db.location).unwrap();
    let (mut town, mut cave) = (server_with((&database).into()), instance(&database, "cave/0"));
    let ada = town.log_in("Ada").unwrap();
    town.spawn((Season(9), BelongsTo(ada)));
    town.set(ada, HandOff::to("cave/0"));
    town.tick_until(|town| town.get::<HandedOff>(ada).is_some());

    let ada = cave.log_in("Ada").unwrap();
    let (sword, token) = (cave.the::<Sword>(), cave.the::<Season>());
    let bag = cave.spawn((Saved, Bag, Gold(1), Friend(ada)));
    cave.spawn((Gold(33), BelongsTo(bag)));
    [sword, token].into_iter().for_each(|item| _ = cave.edit().remove::<BelongsTo>(item));
    cave.tick_and_flush();
    cave.set(bag, Gold(2));
    cave.edit().remove::<Friend>(bag);
    cave.tick_and_flush();
    [bag, sword].into_iter().for_each(|item| cave.set(item, BelongsTo(ada)));
    cave.saves().record(&[ada], Kill("bat".into())).unwrap();
    cave.set(ada, HandOff::to("main"));
    cave.tick_until(|cave| cave.get::<HandedOff>(ada).is_some());
    drop(cave);

    let ada = town.log_in("Ada").unwrap();
    let bag = town.the::<Bag>();
    let coins = town.saves().held_by(bag).next().unwrap();
    assert_eq!((town.gold(bag), town.get::<Friend>(bag), town.gold(coins)), (2, None, 33));
    assert_eq!((town.all::<Sword>().len(), town.all::<Season>().len()), (1, 0));
    assert_eq!(town.get::<RecentRecords>(ada).unwrap().0[0].zone, "cave/0");
    let with = |rest: &str| db.count(&format!("components WHERE {rest}"));
    assert_eq!((with("value = '[9]'"), with("name = 'hecaton.Rune'")), (0, 1));
    assert_eq!(db.count("entities WHERE root NOT IN (0, 7)"), 0);
}

fn what_a_silent_instance_left_goes_when_its_name_is_next_used(db: &Db) {
    let database = Database::open(&db.location).unwrap();
    drop(instance(&database, "cave/0"));
    db.execute(
        "INSERT INTO entities VALUES (5, 0); INSERT INTO components VALUES (5, 'Gold', '7')",
    );
    let mut cave = instance(&database, "cave/0");
    assert_eq!((cave.saves().is_new(), cave.all::<Saved>(), rows(db)), (true, vec![], [1, 0, 0]));
}

fn an_instance_is_refused_a_name_that_is_taken(db: &Db) {
    db.write_format_1();
    let (database, before) = (Database::open(&db.location).unwrap(), db.export());
    for _ in 0..2 {
        let config = instance_config(&database, "main");
        assert_says(game().open_saves(config), &["\"main\"", "saved world"]);
    }
    assert_eq!(db.export(), before);
    let mut first = instance(&database, "cave/0");
    let second = game().open_saves(instance_config(&database, "cave/0")).err();
    assert!(matches!(second, Some(Error::ZoneInUse { .. })));
    first.log_in("Ada").unwrap();
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn a_name_is_free_at_once_although_postgres_did_not_end_its_lease() {
    let db = Db::postgres();
    let database = Database::open(&db.location).unwrap();
    let config = instance_config(&database, "cave/0").with_lease(Duration::from_secs(3600));
    let mut cave = server_with(config.clone());
    cave.log_in("Ada").unwrap();
    cave.tick_and_flush();
    db.execute("ALTER TABLE zones ADD CONSTRAINT no_release CHECK (token IS NOT NULL)");
    drop(cave);
    server_with(config.with_lease(Duration::from_secs(1))).log_in("Ada").unwrap();
}

fn an_instance_whose_saves_fail_fails_no_other(db: &Db) {
    let database = Database::open(&db.location).unwrap();
    let (obstruct, clear) = match db.is_postgres() {
        true => (
            "ALTER TABLE components ADD CONSTRAINT unlucky CHECK (value <> '[13]')",
            "ALTER TABLE components DROP CONSTRAINT unlucky",
        ),
        false => (
            "CREATE TRIGGER unlucky BEFORE INSERT ON components WHEN new.value = '[13]'
             BEGIN SELECT RAISE(FAIL, 'unlucky'); END",
            "DROP TRIGGER unlucky",
        ),
    };
    db.execute(obstruct);
    let mut caves = [12, 13, 14].map(|gold| {
        let config = instance_config(&database, &format!("cave/{gold}"));
        let mut cave = game();
        cave.open_saves(config.with_interval(Duration::from_millis(60))).unwrap();
        let hero = cave.log_in(&gold.to_string()).unwrap();
        cave.tick_and_flush();
        (cave, hero, gold)
    });
    // All three are then due at once, and none is hurried, so they make one group.
    std::thread::sleep(Duration::from_millis(60));
    for (cave, hero, gold) in &mut caves {
        cave.set(*hero, Gold(*gold));
        cave.tick().unwrap();
    }
    let [(first, ..), (unlucky, ..), (last, ..)] = &mut caves;
    unlucky.tick_until(|cave| cave.saves().stats().failures >= 2);
    for cave in [first, last] {
        cave.tick_and_flush();
        assert_eq!(cave.saves().stats().failures, 0);
    }
    let saved = || db.count("components WHERE value IN ('[12]', '[13]', '[14]')");
    assert_eq!(saved(), 2);
    db.execute(clear);
    unlucky.tick_and_flush();
    assert_eq!(saved(), 3);
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn an_instance_that_waits_for_a_lock_in_postgres_stalls_no_other() {
    let db = Db::postgres();
    let database = Database::open(&db.location).unwrap();
    let mut pit = instance(&database, "pit/0");
    let ada = pit.log_in("Ada").unwrap();
    pit.tick_and_flush();
    let _lock = db.execute("BEGIN; SELECT FROM components FOR UPDATE");
    pit.set(ada, Gold(7));
    pit.tick().unwrap();
    assert!(pit.saves().flush(Duration::from_millis(50)).is_err());
    for mut other in [instance(&database, "cave/0"), server_with((&database).into())] {
        let name = other.saves().zone().to_owned();
        other.log_in(&name).unwrap();
        other.tick_and_flush();
    }
    // Its first wait for the lock, of 5 s, has not ended.
    assert!(matches!(pit.saves().flush(Duration::from_millis(1)), Err(Error::Timeout(_))));
}

#[test]
fn an_instance_that_hangs_in_a_save_stalls_no_other() {
    static IS_STUCK: AtomicBool = AtomicBool::new(false);

    #[derive(Clone, PartialEq, serde::Deserialize)]
    struct Tar;
    impl serde::Serialize for Tar {
        fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            while IS_STUCK.load(SeqCst) {
                std::thread::sleep(Duration::from_millis(1));
            }
            out.serialize_unit()
        }
    }
    #[derive(Clone, PartialEq, Persist)]
    struct Boots(#[persist(serde)] Tar);

    let db = Db::sqlite();
    let (database, mut pit) = (Database::open(&db.location).unwrap(), game());
    pit.persist::<Boots>().open_saves(instance_config(&database, "pit/0")).unwrap();
    let ada = pit.log_in("Ada").unwrap();
    IS_STUCK.store(true, SeqCst);
    pit.set(ada, Boots(Tar));
    pit.tick().unwrap();
    assert!(matches!(pit.saves().flush(Duration::from_millis(50)), Err(Error::Timeout(_))));
    for mut other in [instance(&database, "cave/0"), server_with((&database).into())] {
        other.log_in("Bob").unwrap();
        other.tick_and_flush();
    }
    IS_STUCK.store(false, SeqCst);
    pit.tick_and_flush();
}

#[test]
fn a_file_is_closed_with_its_last_instance() {
    let db = Db::sqlite();
    for _ in 0..10 {
        server_with(SaveConfig::new(&db.location).for_instance()).log_in("Ada").unwrap();
    }
}
