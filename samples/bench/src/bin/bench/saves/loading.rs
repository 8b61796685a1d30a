//! Loading one character, in a database and in one ten times its size.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::*;

use super::market::{Gold, Item};
use super::scratch::{Backend, Scratch};
use crate::ecs_workload::median;
use crate::report::Line;

const CHARACTERS: [usize; 2] = [500, 5000];
const RECORDS_EACH: usize = 400;
const ITEMS_EACH: usize = 10;
const LOGINS: usize = 400;

/// The characters' records are interleaved, and so are their items.
fn populate(database: &Scratch, characters: usize) -> Result {
    drop(Database::open(&database.location)?);
    let (records, entities) = (characters * RECORDS_EACH, characters * (1 + ITEMS_EACH));
    let count = |to| {
        format!("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {to})")
    };
    let (each_entity, each_record) = (count(entities), count(records));
    let owner = format!("((i - 1) % {characters} + 1)");
    database.connect()?.execute(&format!(
        r#"BEGIN;
        INSERT INTO zones (id, name, batch, tick, last_id) VALUES (0, 'main', 0, 0, {entities});
        {each_entity} INSERT INTO entities SELECT i, {owner} FROM n;
        INSERT INTO characters SELECT 'player ' || id, id, 'main', NULL FROM entities WHERE id = root;
        INSERT INTO components SELECT id, 'Gold', '[1000]' FROM characters;
        INSERT INTO components SELECT id, 'Item', '{{"kind":1}}' FROM entities WHERE id <> root;
        INSERT INTO components SELECT id, 'hecaton.BelongsTo', '' || root FROM entities WHERE id <> root;
        {each_record} INSERT INTO log (zone, tick, unix_ms, name, about, value)
        SELECT 'main', i, i, 'Kill', '[' || {owner} || ']', '{{"mob":"wolf","gold":12}}' FROM n;
        {each_record} INSERT INTO log_index SELECT (i - 1) / {RECORDS_EACH} + 1,
            (i - 1) % {RECORDS_EACH} * {characters} + (i - 1) / {RECORDS_EACH} + 1 FROM n;
        COMMIT"#
    ))
}

pub fn run(threads: &Threads, backend: &Backend) -> Result {
    let mut sides = Vec::new();
    for characters in CHARACTERS {
        let (database, mut app) = (Scratch::new(backend)?, App::with_threads(threads));
        populate(&database, characters)?;
        app.persist::<Gold>().persist::<Item>().open_saves(&database.location)?;
        let mut order: Vec<_> = (1..=characters).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut order);
        sides.push((app, order, Vec::new(), database));
    }
    for login in 0..LOGINS {
        for (app, order, times, _) in &mut sides {
            let player = app.spawn((Login::new(&format!("player {}", order[login])),));
            while app.get::<Login>(player).is_some() {
                app.tick()?;
                std::thread::sleep(Duration::from_millis(1));
            }
            times.push(super::ms(app.resource::<SaveStats>().last_load));
        }
    }
    for (mut app, order, times, _database) in sides {
        let loaded = app.run_once(|items: Query<&Item>, recent: Query<&RecentRecords>| {
            items.iter().count() + recent.iter().map(|recent| recent.0.len()).sum::<usize>()
        })?;
        drop(app);
        let case = format!("{}-load-{}", backend.name(), order.len());
        Line::new("saves", &case, threads, median(times), loaded as f64).print()?;
    }
    Ok(())
}
