//! A process that is killed while its characters enter and leave instances.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_persistence::archive::{self, Entry};
use hecaton_persistence::*;

use crate::game::*;
use crate::scratch::Db;

on_both!(after_every_kill_there_is_one_of_each_character_and_item_and_all_can_play);

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const LEASE: Duration = Duration::from_secs(3600);

#[derive(Clone, PartialEq, Persist)]
struct Took(Entity);

/// Starts the town, and brings everybody there from wherever they were.
fn reopen(db: &Db) -> (Database, App) {
    let (database, mut town) = (Database::open(&db.location).unwrap(), game());
    let config = SaveConfig::new(&database).with_zone("town").with_lease(LEASE);
    town.open_saves(config.with_login_timeout(Duration::from_secs(5))).unwrap();
    for login in NAMES.map(|name| town.spawn((Login::new(name).overriding_hand_off(),))) {
        town.finish_login(login).unwrap();
    }
    (database, town)
}

/// Takes the entities whose characters have left, and returns who went where.
fn departures(app: &mut App) -> Vec<HandedOff> {
    let gone = app.all::<HandedOff>().into_iter();
    gone.filter_map(|entity| app.edit().remove(entity)).collect()
}

/// Each character goes to an instance of its own, takes a sword there, and comes back.
fn come_and_go(db: &Db) {
    let ((database, mut town), threads) = (reopen(db), Threads::new(1).unwrap());
    let (mut caves, start) = (Vec::new(), Instant::now());
    println!("playing");
    while start.elapsed() < PATIENCE {
        for hero in town.all::<Character>().into_iter().filter(|_| fastrand::u8(..16) == 0) {
            let cave = format!("cave/{}", town.get::<Character>(hero).unwrap().name());
            town.set(hero, HandOff::to(&cave));
        }
        town.tick().unwrap();
        for HandedOff { name, zone, .. } in departures(&mut town) {
            let (config, mut cave) =
                (instance_config(&database, &zone), App::with_threads(&threads));
            let config = config.with_lease(LEASE).with_interval(Duration::from_millis(5));
            cave.persist::<Sword>().open_saves(config).unwrap().spawn((Login::new(&name),));
            let swords = [(); 2].map(|()| cave.spawn((Saved, SWORD)));
            caves.push((cave, swords[0]));
        }
        caves.retain_mut(|(cave, sword)| {
            match cave.all::<Character>().pop().filter(|_| fastrand::u8(..4) == 0) {
                Some(hero) if cave.get::<BelongsTo>(*sword).is_none() => {
                    cave.saves().record(&[hero], Took(*sword)).unwrap();
                    cave.set(*sword, BelongsTo(hero));
                }
                Some(hero) => cave.set(hero, HandOff::to("town")),
                None => {}
            }
            cave.tick().unwrap();
            departures(cave).pop().map(|it| town.spawn((Login::new(&it.name),))).is_none()
        });
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// `KILLS=200` makes it longer.
fn after_every_kill_there_is_one_of_each_character_and_item_and_all_can_play(db: &Db) {
    if let Some(db) = Db::of_parent() {
        return come_and_go(&db);
    }
    let kills = std::env::var("KILLS").map_or(5, |kills| kills.parse().unwrap());
    let (mut random, mut before) = (fastrand::Rng::with_seed(kills), BTreeSet::new());
    reopen(db);
    for kill in 1.. {
        let mut server = db.in_own_process().stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().ends_with("playing")));
        std::thread::sleep(Duration::from_millis(random.u64(..400)));
        assert!(server.try_wait().unwrap().is_none());
        server.kill().and_then(|()| server.wait()).unwrap();

        let (mut characters, mut held, mut taken) = (0, BTreeSet::new(), BTreeSet::new());
        let note = |entry| {
            match entry {
                Entry::Character(_) => characters += 1,
                Entry::Entity(it) => held.extend(it.get::<Sword>()?.map(|_| (it.id, it.root))),
                Entry::Record(it) => {
                    let sword = StableId::behind(it.get::<Took>()?.unwrap().0).unwrap();
                    assert!(taken.iter().all(|&(id, _)| id != sword), "an id was used again");
                    taken.insert((sword, it.about[0]));
                }
                _ => {}
            }
            Ok(())
        };
        archive::read(&db.location, note).unwrap();
        assert_eq!((characters, &held), (NAMES.len(), &taken), "kill {kill}");
        assert!(held.is_superset(&before));
        assert_eq!(reopen(db).1.all::<Sword>().len(), held.len());
        before = held;
        if kill >= kills && !before.is_empty() {
            return println!("{kill} kills, and {} swords", before.len());
        }
        assert!(kill < kills + 50, "nobody has taken a sword");
    }
}
