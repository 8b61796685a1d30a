//! The server's role: it ticks the game, and measures the ticks.

use std::fs::File;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use hecaton::Hitches;
use hecaton::prelude::*;
use hecaton_hosting::{Door, Host, Strain, doze_when_empty, shed_load};
use hecaton_net::{Conditions, Identity, NetApp, Server, ServerConfig, TokenKey, Truth};
use hecaton_persistence::{Database, PersistApp, SaveConfig, Saves};

use crate::atlas::Atlas;
use crate::cues::{Cues, Phase};
use crate::game::{self, Borders, Kind, Rules};
use crate::measure::{CrowdMeter, FrameMeter, ThreadSet, mean, resident_mb, sample_crowd};
use crate::report::ServerReport;
use crate::settings::Zone;
use crate::terrain::Terrain;

const SPARE_FILES: usize = 12;
const TOO_MANY_OPEN_FILES: i32 = 24;
const SAVE_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than another zone takes to notice that a client has gone silent.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);
const DOZE_AFTER: Duration = Duration::from_secs(60);
/// Ticks from the pause until its last changes are in a snapshot, even under strain.
const SETTLE_TICKS: u32 = 10;

pub fn new_app(threads: usize, terrain: &Terrain) -> Result<App> {
    let threads = Threads::builder().pool("jobs", threads).pool("background", 1).build()?;
    let mut app = App::with_threads(&threads);
    app.insert_resource(Clock::new(game::TICK_HZ)?).add_plugin(game::protocol);
    terrain.add_to(&mut app);
    Ok(app)
}

/// What the zones of one process share.
pub struct Realm {
    pub identity: Identity,
    pub key: TokenKey,
    pub database: Database,
    pub atlas: Atlas,
    pub terrain: Terrain,
    pub host: Host,
    /// Each zone keeps its traces in a folder of its own, in this one.
    pub hitches: PathBuf,
    pub conditions: Conditions,
}

pub struct ZoneServer {
    pub app: App,
    threads: ThreadSet,
    pub address: SocketAddr,
}

impl ZoneServer {
    pub fn new(zone: &Zone, rules: Rules, realm: &Realm) -> Result<Self> {
        // With TRACY_PORT set, the first recorder starts the profiler's threads, which are not the server's.
        hecaton::profiling::Recorder::new();
        check_spare_files()?;
        let others = ThreadSet::all();
        let mut app = new_app(zone.threads, &realm.terrain)?;
        let mut config = ServerConfig::listen(zone.listen, realm.identity.clone());
        (config.tokens, config.conditions) = (Some(realm.key.clone()), realm.conditions);
        (config.viewer, config.socket_threads) = (game::viewer(), zone.socket_threads);
        let (mut door, step) = (Door::default(), app.resource::<Clock>().step());
        door.max_players = zone.max_players;
        let borders = Borders {
            zone: zone.name.clone(),
            atlas: realm.atlas.clone(),
            neighbours: zone.neighbours.clone(),
        };
        game::install(&mut app, rules, borders)?;
        if realm.terrain.level().is_some() {
            app.add_systems(Stage::PostTick, sample_crowd);
        }
        app.stop_propagating()
            .insert_resource(CrowdMeter::default())
            .add_plugin(shed_load(door))
            .add_plugin(doze_when_empty(DOZE_AFTER))
            .insert_resource(Hitches::new(realm.hitches.join(&zone.name), step))
            .add_server(config)?
            .open_saves(
                SaveConfig::new(&realm.database)
                    .with_zone(&zone.name)
                    .with_interval(zone.save_every)
                    .with_login_timeout(LOGIN_TIMEOUT),
            )?;
        realm.host.watch(&zone.name, &mut app);
        let address = app.resource::<Server>().address().ok_or("the server has no socket")?;
        realm.atlas.place(zone, address);
        Ok(Self { app, threads: others.started_since(), address })
    }

    pub fn run(mut self, cues: &Cues) -> Result<ServerReport> {
        check_spare_files()?;
        let report = self.app.run_in_pool(|app| -> Result<_> {
            // The first tick spawns the mobs, before anybody is there to notice.
            app.tick()?;
            let mut joining = FrameMeter::start(app);
            while !cues.reached(Phase::Timed) {
                tick(app, |app| joining.update(app))?;
            }
            let join_tick_ms = app.resource::<Rules>().observer.map(|_| joining.percentiles());
            let report = ServerReport { join_tick_ms, ..measure(app, cues, &self.threads)? };
            app.resource_mut::<Rules>().paused = true;
            let (paused, mut ticks) = (Instant::now(), 0);
            while !cues.reached(Phase::Over) {
                tick(app, |app| Ok(app.update()?))?;
                ticks += 1;
                if ticks == SETTLE_TICKS {
                    cues.truth.get_or_init(|| (Truth::of(app), paused));
                }
            }
            Ok(report)
        })?;
        self.app.resource_mut::<Saves>().flush(SAVE_TIMEOUT)?;
        Ok(report)
    }
}

/// SQLite opens files as it goes, and does not say why one fails.
fn check_spare_files() -> Result {
    let Ok(any) = std::env::current_exe() else { return Ok(()) };
    match (0..SPARE_FILES).map(|_| File::open(&any)).collect::<std::io::Result<Vec<_>>>() {
        Err(cause) if cfg!(unix) && cause.raw_os_error() == Some(TOO_MANY_OPEN_FILES) => {
            Err(format!("{cause}: raise the limit on open files, with `ulimit -n`").into())
        }
        _ => Ok(()),
    }
}

/// Runs a frame, and sleeps until the next tick is due.
fn tick(app: &mut App, frame: impl FnOnce(&mut App) -> Result) -> Result {
    let start = Instant::now();
    frame(app)?;
    let clock = app.resource::<Clock>();
    let due = clock.until_next_tick().div_f64(clock.speed());
    std::thread::sleep(due.saturating_sub(start.elapsed()));
    Ok(())
}

fn measure(app: &mut App, cues: &Cues, threads: &ThreadSet) -> Result<ServerReport> {
    let totals = |app: &App| {
        (
            app.resource::<Clock>().tick().0,
            app.resource::<Server>().stats().bytes_sent,
            threads.cpu_time(),
        )
    };
    let (before, mut meter, mut client_frames) = (totals(app), FrameMeter::start(app), 0);
    let mut strain = Strain::None;
    app.resource_mut::<CrowdMeter>().take_report();
    while cues.is_timed() {
        tick(app, |app| meter.update(app))?;
        strain = strain.max(*app.resource());
        client_frames += app.resource::<Server>().stats().clients as u64;
    }
    let after = totals(app);
    let ticks = (after.0 - before.0) as f64;
    let cpu = after.2.zip(before.2).map(|(after, before)| after.saturating_sub(before));
    let bytes = (after.1 - before.1) as f64;
    let mean_clients = mean(client_frames as f64, meter.frames as f64);
    let bytes_per_client = mean_clients.and_then(|clients| mean(bytes, clients));
    let observers = usize::from(app.resource::<Rules>().observer.is_some());
    Ok(ServerReport {
        hz: meter.rate(ticks),
        tick_ms: meter.percentiles(),
        join_tick_ms: None,
        strain: strain as u8,
        cpu_ms_per_tick: cpu.and_then(|cpu| mean(cpu.as_secs_f64() * 1e3, ticks)),
        bytes_per_client_s: bytes_per_client.and_then(|bytes| meter.rate(bytes)),
        crowd: app.resource_mut::<CrowdMeter>().take_report(),
        rss_mb: resident_mb(),
        stages_ms: meter.stages_ms(app),
        players: game::count(app, Kind::Player)?.saturating_sub(observers),
        mobs: game::count(app, Kind::Mob)?,
    })
}
