//! Folding the old part of the log into a summary.

use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::archive::{self, Entry, Record};
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    old_records_give_way_to_their_summary_in_the_logs_order,
    a_summary_may_keep_some_records_or_none,
    a_step_is_bounded_and_one_that_fails_changes_nothing,
    a_step_gives_way_to_another_compaction,
    two_compactions_beside_a_server_lose_nothing,
    a_compaction_that_is_killed_loses_nothing,
);

const HOUR: Duration = Duration::from_secs(3600);

/// A range of serial numbers. The log is whole and in order if each begins where the last ended.
#[derive(Clone, Debug, PartialEq, Persist)]
struct Span(u32, u32);

fn join(records: &[Record]) -> Result<Span, Error> {
    let spans = records.iter().map(|it| Ok(it.get::<Span>()?.unwrap()));
    let spans = spans.collect::<Result<Vec<_>, Error>>()?;
    assert!(spans.is_sorted_by(|a, b| a.1 == b.0), "{spans:?}");
    Ok(Span(spans[0].0, spans[spans.len() - 1].1))
}

fn summarise(records: Vec<Record>) -> Result<Vec<Record>, Error> {
    Ok(vec![records[records.len() - 1].with_value(&join(&records)?)?])
}

fn log(db: &Db) -> Vec<Record> {
    let mut records = Vec::new();
    let note = |entry| {
        if let Entry::Record(record) = entry {
            records.push(record);
        }
        Ok(())
    };
    archive::read(&db.location, note).unwrap();
    records
}

/// A server whose log has `count` records about Ada.
fn server_with_log(db: &Db, count: u32) -> (App, Entity) {
    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    (0..count).for_each(|n| app.saves().record(&[ada], Span(n, n + 1)).unwrap());
    app.tick_and_flush();
    (app, ada)
}

fn recent(db: &Db) -> Vec<Span> {
    let mut app = server(db);
    let ada = app.log_in("Ada").unwrap();
    app.get::<RecentRecords>(ada).unwrap().0.iter().map(|it| it.get().unwrap().unwrap()).collect()
}

fn old_records_give_way_to_their_summary_in_the_logs_order(db: &Db) {
    server_with_log(db, 2502);
    assert_eq!(archive::compact(&db.location, Duration::MAX, &summarise), Ok(0));
    // The last is old too, but comes after one that is not.
    db.execute("UPDATE log SET unix_ms = number WHERE number <> 2501");
    let boxed: Box<archive::Summary> = Box::new(summarise);
    assert_eq!(archive::compact(&db.location, HOUR, &boxed), Ok(2499));
    assert_eq!(archive::compact(&db.location, HOUR, &boxed), Ok(0));
    let log = log(db);
    assert_eq!((log.len(), log[0].unix_ms, join(&log)), (3, 2500, Ok(Span(0, 2502))));
    assert_eq!((recent(db), db.count("log_index")), (vec![Span(2501, 2502), Span(2500, 2501)], 2));
}

fn a_summary_may_keep_some_records_or_none(db: &Db) {
    server_with_log(db, 1500);
    let keep_rare = |mut records: Vec<Record>| {
        records.retain(|it| it.get::<Span>().unwrap().unwrap().0 % 600 == 7);
        Ok(records)
    };
    assert_eq!(archive::compact(&db.location, Duration::ZERO, &keep_rare), Ok(1497));
    assert_eq!(recent(db), [1207, 607, 7].map(|n| Span(n, n + 1)));
    assert_eq!(archive::compact(&db.location, Duration::ZERO, &|_| Ok(Vec::new())), Ok(3));
    assert_eq!((db.count("log"), db.count("log_index")), (0, 0));
    server_with_log(db, 1);
    assert_eq!(recent(db), [Span(0, 1)]);
}

fn a_step_is_bounded_and_one_that_fails_changes_nothing(db: &Db) {
    let (mut app, _) = server_with_log(db, 1001);
    let refuse = |records: Vec<Record>| Err(Error::Invalid(format!("{} records", records.len())));
    let compact =
        |summary: &archive::Summary| archive::compact(&db.location, Duration::ZERO, summary);
    assert_says(compact(&refuse), &["1000 records"]);
    assert_says(compact(&|all| Ok([all.clone(), all].concat())), &["2000 records of 1000"]);
    db.execute("ALTER TABLE log_index RENAME TO hidden");
    compact(&summarise).unwrap_err();
    db.execute("ALTER TABLE hidden RENAME TO log_index");
    assert_eq!(compact(&|_| Ok(Vec::new())), Ok(1001));

    (0..5).for_each(|_| app.saves().record(&[], Kill("x".repeat(1_000_000))).unwrap());
    app.tick_and_flush();
    assert_says(compact(&refuse), &["4 records"]);
    let grow = |all: Vec<Record>| Ok(vec![all[0].with_value(&Kill("x".repeat(5_000_000)))?]);
    assert_eq!(compact(&grow), Ok(3));
    assert_says(compact(&refuse), &["1 records"]);
}

fn a_step_gives_way_to_another_compaction(db: &Db) {
    server_with_log(db, 1500);
    let (location, calls) = (db.location.clone(), AtomicU32::new(0));
    let overtaken = move |records| {
        if calls.fetch_add(1, Relaxed) == 0 {
            assert_eq!(archive::compact(&location, Duration::ZERO, &summarise), Ok(1499));
        }
        summarise(records)
    };
    assert_eq!(archive::compact(&db.location, Duration::ZERO, &overtaken), Ok(0));
    assert_eq!(join(&log(db)), Ok(Span(0, 1500)));
}

fn two_compactions_beside_a_server_lose_nothing(db: &Db) {
    let mut count = 8000;
    let (mut app, ada) = server_with_log(db, count);
    std::thread::scope(|scope| {
        let compact = || archive::compact(&db.location, Duration::ZERO, &summarise).unwrap();
        let both = [(); 2].map(|()| scope.spawn(compact));
        app.tick_until(|app| {
            app.saves().record(&[ada], Span(count, count + 1)).unwrap();
            app.tick_and_flush();
            count += 1;
            assert_eq!(join(&log(db)), Ok(Span(0, count)));
            both.iter().all(|it| it.is_finished())
        });
    });
    assert!(db.count("log") <= i64::from(count) - 7999);
    assert_eq!(app.saves().stats().leases_lost, 0);
}

fn a_compaction_that_is_killed_loses_nothing(db: &Db) {
    if let Some(db) = Db::of_parent() {
        let announce = |records| {
            println!("folding");
            summarise(records)
        };
        archive::compact(&db.location, Duration::ZERO, &announce).unwrap();
        return;
    }
    let (mut random, _running) = (fastrand::Rng::with_seed(1), server_with_log(db, 12_000));
    for _ in 0..6 {
        let mut child = db.in_own_process().stdout(Stdio::piped()).spawn().unwrap();
        let mut lines =
            std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
        assert!(lines.any(|line| line.unwrap().ends_with("folding")));
        std::thread::sleep(Duration::from_millis(random.u64(..40)));
        child.kill().and_then(|()| child.wait()).unwrap();
        let log = log(db);
        assert_eq!(join(&log), Ok(Span(0, 12_000)));
        assert_eq!(
            log.iter().filter(|it| !it.about.is_empty()).count() as i64,
            db.count("log_index")
        );
    }
}

#[test]
fn a_compaction_makes_no_database_and_upgrades_none() {
    let db = Db::sqlite();
    assert_says(archive::compact(&db.location, HOUR, &summarise), &["château 1.db"]);
    assert!(!db.file("mes données").exists());
    db.write_format_1();
    assert_eq!(archive::compact(&db.location, Duration::ZERO, &|_| Ok(Vec::new())), Ok(1));
    assert_eq!(db.number("PRAGMA user_version"), 1);
}

#[test]
#[cfg(unix)]
fn a_save_after_a_compaction_survives_a_crash() {
    let db = Db::sqlite();
    let (mut app, ada) = server_with_log(&db, 10);
    db.execute("PRAGMA wal_checkpoint(PASSIVE)");
    assert_eq!(archive::compact(&db.location, Duration::ZERO, &summarise), Ok(9));
    assert_eq!(join(&log(&crate::journals::after_a_crash(&db))), Ok(Span(0, 10)));
    app.saves().record(&[ada], Span(10, 11)).unwrap();
    app.tick_and_flush();
    assert_eq!(recent(&crate::journals::after_a_crash(&db)), [Span(10, 11)]);
}
