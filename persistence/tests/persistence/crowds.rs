//! Many instances, at once and in turn. Each test has a process of its own, to count what that uses.

use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(
    two_hundred_instances_share_threads_connections_and_commits,
    instances_that_open_and_close_leave_everything_flat,
);

/// Returns the database only in that process.
fn alone(db: &Db) -> Option<Db> {
    let parents = Db::of_parent();
    assert!(parents.is_some() || db.in_own_process().status().unwrap().success());
    parents
}

/// The process's threads, and its open files.
fn in_use() -> [usize; 2] {
    ["task", "fd"].map(|it| std::fs::read_dir(format!("/proc/self/{it}")).unwrap().count())
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split_once("VmRSS:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// How often SQLite has waited for its disk. PostgreSQL counts that only for a whole server.
fn syncs(db: &Db) -> i64 {
    if db.is_postgres() {
        return 0;
    }
    let file = rusqlite::Connection::open(&db.location).unwrap();
    let stamp: [u8; 32] = file.query_row("SELECT value FROM stamp", [], |row| row.get(0)).unwrap();
    i64::from_be_bytes(stamp.as_chunks().0[1])
}

fn open(threads: &Threads, config: SaveConfig, took: &mut Vec<Duration>) -> App {
    let mut app = App::with_threads(threads);
    app.persist::<Gold>();
    let start = Instant::now();
    app.open_saves(config).unwrap();
    took.push(start.elapsed());
    app
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn two_hundred_instances_share_threads_connections_and_commits(db: &Db) {
    let Some(db) = &alone(db) else { return };
    let (database, threads) = (Database::open(&db.location).unwrap(), Threads::new(1).unwrap());
    let (before, mut opening) = (in_use(), Vec::new());
    let mut caves = Vec::from_iter((0..200).map(|number| {
        let name = format!("cave/{number}");
        let mut cave = open(&threads, instance_config(&database, &name), &mut opening);
        let hero = cave.spawn((Login::new(&name),));
        cave.tick().unwrap();
        (cave, hero)
    }));
    for (cave, hero) in &mut caves {
        cave.finish_login(*hero).unwrap();
        cave.tick_and_flush();
    }
    let batches = |caves: &mut [(App, Entity)]| -> u64 {
        caves.iter_mut().map(|(cave, _)| cave.saves().stats().batches).sum()
    };
    let (start, earlier, mut lag) =
        (Instant::now(), (batches(&mut caves), syncs(db)), Duration::ZERO);
    for tick in 1..=90 {
        for (cave, hero) in &mut caves {
            cave.set(*hero, Gold(tick));
            cave.tick().unwrap();
            lag = lag.max(cave.saves().stats().lag);
        }
        std::thread::sleep((Duration::from_secs(1) * tick / 30).saturating_sub(start.elapsed()));
    }
    let (batches, syncs) = (batches(&mut caves) - earlier.0, syncs(db) - earlier.1);
    let ([threads, files], took) = (in_use(), start.elapsed());
    println!(
        "opening took {:?}; 90 ticks took {took:?}, with {batches} batches, {syncs} SQLite commits, a lag \
         of at most {lag:?}, {threads} threads and {files} files",
        median(opening)
    );
    assert!(threads <= before[0] + 6 && files <= before[1] + 24);
    assert!(batches >= 400 && syncs as u64 <= batches / 3);
    drop(caves);
    assert_eq!(db.count("components WHERE value = '[90]'"), 200);
}

/// `INSTANCES=10000` makes it longer.
fn instances_that_open_and_close_leave_everything_flat(db: &Db) {
    let Some(db) = &alone(db) else { return };
    let count = std::env::var("INSTANCES").map_or(200, |count| count.parse().unwrap());
    let (database, threads) = (Database::open(&db.location).unwrap(), Threads::new(1).unwrap());
    let mut opening = Vec::with_capacity(count + 50);
    let mut cycle = |count| {
        for number in 0..count {
            let config = instance_config(&database, &format!("cave/{}", number % 4));
            let mut cave = open(&threads, config, &mut opening);
            cave.spawn((Saved, Gold(1)));
            let ada = cave.log_in("Ada").unwrap();
            cave.set(ada, Gold(number as u32));
            cave.tick().unwrap();
        }
        let rows = ["zones", "characters", "entities", "components", "log"].map(|it| db.count(it));
        (rows, in_use(), resident_kib())
    };
    let (before, after) = (cycle(50), cycle(count));
    println!(
        "opening took {:?}; rows, threads, files and KiB: {before:?}, then {after:?}",
        median(opening)
    );
    assert_eq!((before.0, before.1[0]), (after.0, after.1[0]));
    // One more connection may have been opened, and the database's cache may have filled.
    assert!(after.1[1] <= before.1[1] + 8 && after.2 <= before.2 + 8192);
}
