//! Two zones and a real database, under seeded faults on a virtual clock: commits and loads that
//! fail, come late or go unanswered, values that cannot be saved, quick re-logins, hand-offs, pauses
//! past the lease, and crashes. In some runs, one of the two is an instance.
//!
//! Every action of the game, called a deed, is in the log. So after any write, replaying the log must give exactly the
//! saved entities. A torn save, a repeated one, a stale zone's write or an older login all break that.

mod audit;
mod game;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use audit::Audit;
use fastrand::Rng;
use game::Game;
use hecaton::Threads;
use wire::Wire;

use crate::queue::messages::{Reply, Request};
use crate::settings::Settings;
use crate::store::{Store, ZoneServer};
use crate::{Database, Durability, Error, link};

const ZONES: [&str; 2] = ["east", "west"];
const WITH_INSTANCE: [&str; 2] = ["east", INSTANCE];
const INSTANCE: &str = "west/0";
const TICK: Duration = Duration::from_millis(33);
const STORMY_TICKS: u32 = 900;
const CALM_TICKS: u32 = 150;

/// How often each thing happened, to show that the seeds reach it.
#[derive(Debug, Default, PartialEq)]
struct Tally {
    saves: u32,
    failed: u32,
    ambiguous: u32,
    late: u32,
    late_loads: u32,
    refused: u32,
    set_aside: u32,
    fenced: u32,
    crashes: u32,
    confirmed: u32,
    re_logins: u32,
    hand_offs: u32,
}

struct Zone {
    game: Game,
    wire: Wire,
    server: ZoneServer,
    paused_ticks: u32,
}

struct Simulation {
    store: Arc<dyn Store>,
    threads: Threads,
    random: Rng,
    names: [&'static str; 2],
    zones: Vec<Zone>,
    /// Saves and loads that were reported as failed, and have yet to reach the database.
    stragglers: Vec<(ZoneServer, Request)>,
    /// Failed loads that reach the database only when everyone has logged out.
    last_loads: Vec<(ZoneServer, Request)>,
    audit: Audit,
    deeds: u64,
    tally: Tally,
}

impl Simulation {
    fn start(&self, name: &str) -> Zone {
        // No lease runs out by the real clock.
        let settings =
            Settings { zone: name.into(), is_instance: name == INSTANCE, ..Settings::default() };
        let server = ZoneServer { lease: Duration::from_secs(3600), ..ZoneServer::new(&settings) };
        let leased = self.store.acquire(&server, true).unwrap();
        let wire = Wire::new(leased.lease);
        let game = Game::new(&self.threads, settings, leased, wire.clone());
        Zone { game, wire, server, paused_ticks: 0 }
    }

    fn expire_lease(&self, zone: &Zone) {
        let silent = ZoneServer { lease: Duration::ZERO, ..zone.server.clone() };
        let _ = self.store.renew(&silent, zone.wire.lock().lease);
    }

    fn execute(&mut self, server: &ZoneServer, request: &Request) -> Reply {
        let reply = link::execute(&*self.store, server, request);
        if let Reply::Saved(outcome) = &reply {
            self.audit = Audit::check(&*self.store);
            match outcome {
                Ok(written) => {
                    self.tally.saves += 1;
                    self.tally.set_aside += written.set_aside.len() as u32;
                }
                Err(Error::LeaseLost { .. }) => self.tally.fenced += 1,
                Err(Error::Unsavable { .. }) => self.tally.refused += 1,
                Err(error) => panic!("{error}"),
            }
        }
        reply
    }

    /// Carries out some of a zone's requests. They overtake each other, as on a pool of connections.
    fn serve(&mut self, at: usize, is_stormy: bool) {
        let (wire, server) = (self.zones[at].wire.clone(), self.zones[at].server.clone());
        let mut wire = wire.lock();
        let saves = wire.requests.iter().filter(|it| matches!(it, Request::Save(..)));
        assert!(saves.count() <= 1, "two batches are in flight");
        let due = wire.requests.extract_if(.., |_| !is_stormy || self.random.u8(..3) == 0);
        for request in due.collect::<Vec<_>>() {
            let fate = if is_stormy { self.random.u8(..12) } else { u8::MAX };
            let answer = (fate > 1).then(|| self.execute(&server, &request));
            if let Some(Reply::Acquired(Ok(leased))) = &answer {
                wire.lease = leased.lease;
            }
            let reply = answer.filter(|_| fate > 2).unwrap_or_else(|| wire::failure(&request));
            wire.replies.push_back(reply);
            match (fate, &request) {
                (0, Request::Save(..)) => self.tally.failed += 1,
                (0, Request::Load(_)) => self.last_loads.push((server.clone(), request)),
                (1, Request::Save(..) | Request::Load(_)) => {
                    self.stragglers.push((server.clone(), request));
                }
                (2, Request::Save(..)) => self.tally.ambiguous += 1,
                _ => {}
            }
        }
    }

    fn crash(&mut self, at: usize) {
        let zone = self.zones.remove(at);
        let sent = std::mem::take(&mut zone.wire.lock().requests);
        let sent = sent.into_iter().filter(|it| matches!(it, Request::Save(..) | Request::Load(_)));
        self.stragglers.extend(sent.map(|request| (zone.server.clone(), request)));
        zone.wire.lock().replies.clear();
        self.expire_lease(&zone);
        self.zones.insert(at, self.start(self.names[at]));
        self.tally.crashes += 1;
    }

    fn step(&mut self, at: usize, is_stormy: bool) {
        self.serve(at, is_stormy);
        self.zones[at].wire.lock().now += TICK;
        match (self.zones[at].paused_ticks, self.random.u32(..500)) {
            (0, 0) if is_stormy => return self.crash(at),
            (0, 1..=2) if is_stormy => {
                self.zones[at].paused_ticks = self.random.u32(5..40);
                return self.expire_lease(&self.zones[at]);
            }
            (0, _) => {}
            _ => return self.zones[at].paused_ticks -= 1,
        }
        let (game, neighbour) = (&mut self.zones[at].game, self.names[1 - at]);
        if is_stormy {
            self.tally.re_logins += u32::from(game.come_and_go(&mut self.random, neighbour));
            self.deeds += 1;
            game.act(&mut self.random, self.deeds);
            self.tally.re_logins += u32::from(game.come_and_go(&mut self.random, neighbour));
        }
        game.correct_purse(&mut self.random);
        let handed_off = game.tick();
        for (deed, durability) in game.take_settled() {
            if durability == Durability::Durable {
                assert!(self.audit.deeds.contains(&deed), "deed {deed} was confirmed too soon");
                self.tally.confirmed += 1;
            }
        }
        for name in handed_off {
            self.zones[1 - at].game.log_in(&name);
            self.tally.hand_offs += 1;
        }
    }

    fn run(&mut self, ticks: u32, is_stormy: bool) {
        for _ in 0..ticks {
            (0..ZONES.len()).for_each(|at| self.step(at, is_stormy));
            let due = self.stragglers.extract_if(.., |_| self.random.u8(..16) == 0);
            let due = due.collect();
            self.deliver_late(due);
        }
    }

    fn deliver_late(&mut self, requests: Vec<(ZoneServer, Request)>) {
        for (server, request) in requests {
            match self.execute(&server, &request) {
                Reply::Saved(_) => self.tally.late += 1,
                _ => self.tally.late_loads += 1,
            }
        }
    }
}

fn simulate(seed: u64, database: &Database, tally: Tally) -> Tally {
    println!("seed {seed}");
    let mut all = Simulation {
        store: database.store.clone(),
        threads: Threads::new(1).unwrap(),
        random: Rng::with_seed(seed),
        names: if seed % 3 == 2 { WITH_INSTANCE } else { ZONES },
        zones: Vec::new(),
        stragglers: Vec::new(),
        last_loads: Vec::new(),
        audit: Audit::default(),
        deeds: 0,
        tally,
    };
    all.zones = all.names.map(|name| all.start(name)).into();
    all.run(STORMY_TICKS, true);
    all.run(CALM_TICKS, false);
    for zone in &mut all.zones {
        let dropped = zone.game.deeds_under_this_lease().find(|it| !all.audit.deeds.contains(it));
        assert_eq!(dropped, None, "a change was dropped");
        zone.game.log_everyone_out();
    }
    // No claim is left behind: one zone can have every character.
    all.run(10, false);
    let last_loads = std::mem::take(&mut all.last_loads);
    all.deliver_late(last_loads);
    all.zones[0].game.summon_everyone();
    all.run(30, false);
    assert_eq!(all.zones[0].game.characters().len(), game::NAMES.len());
    all.tally
}

/// `SIMULATOR_SEEDS=0..1000` runs other seeds.
fn simulate_seeds(default: std::ops::Range<u64>, open: impl Fn(u64) -> Database) {
    let range = |text: String| {
        let (first, end) = text.split_once("..").expect("SIMULATOR_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    };
    let chosen = std::env::var("SIMULATOR_SEEDS").ok().map(range);
    let seeds = chosen.clone().unwrap_or(default);
    let tally = seeds.fold(Tally::default(), |tally, seed| simulate(seed, &open(seed), tally));
    println!("{tally:?}");
    let Tally { failed, ambiguous, late, late_loads, refused, fenced, crashes, .. } = tally;
    let faults = [failed, ambiguous, late, late_loads, refused, fenced, crashes];
    let counts =
        [&faults[..], &[tally.set_aside, tally.confirmed, tally.re_logins, tally.hand_offs]]
            .concat();
    assert!(chosen.is_some() || counts.iter().all(|&count| count >= 3), "{tally:?}");
}

/// Uses a folder in memory if there is one, because syncing a disk would take most of the time.
fn scratch_folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

#[test]
fn the_log_always_explains_the_save_on_sqlite() {
    let folder = scratch_folder();
    simulate_seeds(0..9, |seed| Database::open(folder.path().join(seed.to_string())).unwrap());
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs a PostgreSQL server: run it with .ci/postgres"]
fn the_log_always_explains_the_save_on_postgres() {
    let server = std::env::var("HECATON_POSTGRES").expect("HECATON_POSTGRES is a server's URL");
    simulate_seeds(100..104, |seed| {
        let name = format!("simulation_{}_{seed}", std::process::id());
        let mut admin = postgres::Client::connect(&server, postgres::NoTls).unwrap();
        admin.batch_execute(&format!("CREATE DATABASE {name}")).unwrap();
        Database::open(format!("{}/{name}", server.rsplit_once('/').unwrap().0)).unwrap()
    });
}

#[test]
fn a_seed_replays() {
    let folder = scratch_folder();
    let run =
        |file| simulate(7, &Database::open(folder.path().join(file)).unwrap(), Tally::default());
    assert_eq!(run("first"), run("second"));
}
