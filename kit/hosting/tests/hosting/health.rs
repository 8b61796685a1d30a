//! When Agones hears that a process is healthy, and what the metrics say meanwhile.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_hosting::{Host, Lifecycle};
use hecaton_net::Testbed;
use hecaton_persistence::{Database, Persist, PersistApp, SaveConfig, SaveStats};
use parking_lot::Mutex;

use crate::agones::sidecar;
use crate::{eventually, reading, small_app};

#[derive(Clone, PartialEq, Persist)]
struct Score(u32);

/// A zone that changes its score in every tick.
fn scoring(config: SaveConfig) -> App {
    let mut app = small_app();
    app.insert_resource(Score(0)).persist::<Score>().open_saves(config).unwrap();
    app.add_systems(Stage::Tick, |mut score: ResMut<Score>| score.0 += 1);
    app
}

struct Sidecar {
    calls: Arc<Mutex<Vec<String>>>,
    _lifecycle: Lifecycle,
}

impl Sidecar {
    fn of(host: &Host) -> Self {
        let (agones, calls) = sidecar(0);
        Self { calls, _lifecycle: agones.attend(host).unwrap() }
    }

    #[track_caller]
    fn hears_health(&self, mut step: impl FnMut()) {
        // One call may have been on its way.
        let before = self.calls.lock().len();
        eventually(|| (step(), self.calls.lock().len() >= before + 2).1);
    }

    #[track_caller]
    fn hears_nothing(&self, mut step: impl FnMut()) {
        let mut calls_after = |time| {
            let start = Instant::now();
            eventually(|| (step(), start.elapsed() > time).1);
            self.calls.lock().len()
        };
        let before = calls_after(Duration::from_millis(500));
        assert_eq!(calls_after(Duration::from_millis(2500)), before);
    }
}

/// Stops the host when a test ends, even by a panic.
struct Stopper<'a>(&'a Host);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

fn read(host: &Host, name: &str) -> Option<f64> {
    reading(&host.metrics(), &format!(r#"hecaton_{name}{{zone="main"}}"#))
}

#[test]
fn a_zone_that_lost_its_lease_is_not_healthy_until_it_has_it_back() {
    let (host, folder) = (Host::new(), tempfile::tempdir().unwrap());
    let database = Database::open(folder.path().join("world.db")).unwrap();
    let mut first = scoring(SaveConfig::new(&database).with_lease(Duration::from_millis(100)));
    host.watch("main", &mut first);
    first.tick().unwrap();
    let mut second = scoring(SaveConfig::new(&database));
    let mut step = |first: &mut App| first.tick().and_then(|()| second.tick()).unwrap();
    eventually(|| (step(&mut first), first.resource::<SaveStats>().leases_lost > 0).1);
    let sidecar = Sidecar::of(&host);
    sidecar.hears_nothing(|| step(&mut first));
    assert_eq!(read(&host, "healthy"), Some(0.0));

    drop(second);
    sidecar.hears_health(|| first.tick().unwrap());
    eventually(|| (first.tick().unwrap(), read(&host, "healthy") == Some(1.0)).1);
}

#[test]
fn a_zone_that_cannot_load_its_world_is_not_healthy_though_it_ticks() {
    let (host, folder) = (Host::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("world.db");
    scoring(SaveConfig::new(&path)).tick().unwrap();
    let spoil = "UPDATE components SET value = '\"text\"' WHERE name <> '@types'";
    assert_eq!(rusqlite::Connection::open(&path).unwrap().execute(spoil, []).unwrap(), 1);
    let mut app = scoring(SaveConfig::new(&path));
    host.watch("main", &mut app);
    assert!(app.tick().unwrap_err().to_string().contains("cannot be read"));
    Sidecar::of(&host).hears_nothing(|| app.tick().unwrap());
}

#[test]
fn a_zone_that_keeps_failing_is_not_healthy_however_far_each_start_gets() {
    for ticks in [None, Some(0), Some(3)] {
        let host = Host::new();
        let start = || -> Result {
            let (ticks, mut app) = (ticks.ok_or("the port is taken")?, small_app());
            host.watch("main", &mut app);
            (0..ticks).try_for_each(|_| app.tick())?;
            Err("a bug".into())
        };
        std::thread::scope(|scope| {
            let _stopper = Stopper(&host);
            scope.spawn(|| host.supervise("main", start));
            eventually(|| read(&host, "zone_failures_total") >= Some(1.0));
            Sidecar::of(&host).hears_nothing(|| assert_eq!(read(&host, "healthy"), Some(0.0)));
        });
    }
}

#[test]
fn a_zone_that_fails_once_is_healthy_again() {
    let (host, mut has_failed) = (Host::new(), false);
    let start = || {
        if !std::mem::replace(&mut has_failed, true) {
            return Err("a bug".into());
        }
        let mut app = small_app();
        host.watch("main", &mut app);
        app.play()
    };
    std::thread::scope(|scope| {
        let _stopper = Stopper(&host);
        scope.spawn(|| host.supervise("main", start));
        eventually(|| read(&host, "zone_failures_total") == Some(1.0));
        Sidecar::of(&host).hears_health(|| {});
    });
}

#[test]
fn changes_that_wait_for_the_database_keep_the_process_alive_even_beside_a_dead_zone() {
    let (host, folder) = (Host::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("world.db");
    let mut app = scoring(SaveConfig::new(&path));
    host.watch("main", &mut app);
    let tick_until = |app: &mut App, is_failing| {
        eventually(|| (app.tick().unwrap(), app.resource::<SaveStats>().failing == is_failing).1);
    };
    let blocker = rusqlite::Connection::open(&path).unwrap();
    blocker.execute_batch("BEGIN IMMEDIATE").unwrap();
    tick_until(&mut app, true);
    let sidecar = Sidecar::of(&host);
    sidecar.hears_health(|| app.tick().unwrap());

    host.watch("dead", &mut small_app());
    sidecar.hears_health(|| app.tick().unwrap());
    drop(blocker);
    tick_until(&mut app, false);
    sidecar.hears_nothing(|| app.tick().unwrap());
}

#[test]
fn a_failed_zone_shows_no_players_and_none_of_its_old_figures() {
    let host = Host::new();
    let run = || -> Result {
        let mut bed = Testbed::new(|_| {})?;
        host.watch("main", &mut bed.server);
        bed.join("Ada")?;
        bed.run(Duration::from_millis(500))?;
        host.stop();
        Err(format!("with {:?} players", read(&host, "players")).into())
    };
    assert!(host.supervise("main", run).unwrap_err().to_string().contains("Some(1.0) players"));
    let now = ["players", "healthy", "tick", "strain", "save_failing"].map(|it| read(&host, it));
    assert_eq!(now, [Some(0.0), Some(0.0), None, None, None]);
}
