//! A zone's replication, with the transport in memory: `peers/replicate`, and a case ten times it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hecaton::Tracked;
use hecaton::prelude::*;
use hecaton::spatial::{self, Grid};
use hecaton_net::*;

use crate::replicate_workload::{
    self as workload, ENTITIES, LAST_TICK, VIEW_RADIUS, WARM_UP_TICKS,
};
use crate::report::Line;

/// The side of the square that holds the homes of [`ENTITIES`] entities.
const HOMES_M: f64 = 960.0;

trait Pose: Replicate + Tracked + Copy {
    type Yaw: Replicate + Tracked + Copy;
    const TOLERANCE: f32;
    fn new(position: [f32; 3], yaw: f32) -> (Self, Self::Yaw);
    fn get(self, yaw: Self::Yaw) -> ([f32; 3], f32);
}

macro_rules! pose {
    ($Position:ident, $Yaw:ident, $tolerance:literal, [$($position:tt)*], [$($yaw:tt)*]) => {
        #[derive(Clone, Copy, PartialEq, Replicate)]
        struct $Position($($position)* [f32; 3]);

        #[derive(Clone, Copy, PartialEq, Replicate)]
        struct $Yaw($($yaw)* f32);

        impl Pose for $Position {
            type Yaw = $Yaw;
            const TOLERANCE: f32 = $tolerance;

            fn new(position: [f32; 3], yaw: f32) -> (Self, $Yaw) {
                (Self(position), $Yaw(yaw))
            }

            fn get(self, yaw: $Yaw) -> ([f32; 3], f32) {
                (self.0, yaw.0)
            }
        }
    };
}

pose!(Position, Yaw, 0.0, [], []);
pose!(
    Position16, Yaw16, 0.01,
    [#[replicate(range = 0.0..1024.0, bits = 16)]], [#[replicate(range = 0.0..std::f32::consts::TAU, bits = 16)]]
);

#[derive(Clone, Copy, PartialEq, Replicate)]
struct Health(u32);

#[derive(Clone, Copy)]
struct Case {
    clients: usize,
    entities: usize,
    radius: f32,
    /// Whether client 0 has a listener on its positions.
    listens: bool,
}

pub fn run(threads: &Threads) -> Result {
    let all = Case { clients: 100, entities: ENTITIES, radius: f32::INFINITY, listens: false };
    let view = Case { clients: 1000, radius: VIEW_RADIUS, ..all };
    measure::<Position>("all_100", all, threads)?;
    measure::<Position>("view_1000", view, threads)?;
    measure::<Position16>("all_100_q16", all, threads)?;
    measure::<Position16>("view_1000_q16", view, threads)?;
    measure::<Position16>("all_100_q16_listening", Case { listens: true, ..all }, threads)?;
    measure::<Position>(
        "view_10000",
        Case { clients: 10_000, entities: 10 * ENTITIES, ..view },
        threads,
    )
}

impl Case {
    fn stretch(&self) -> f64 {
        (self.entities as f64 / ENTITIES as f64).sqrt()
    }

    /// The workload's pose, with the homes spread out to keep its density.
    fn pose(&self, i: usize, tick: u32) -> ([f32; 3], f32) {
        let ([x, y, z], yaw) = workload::pose(i, tick);
        let more =
            |step: f64| (HOMES_M * (self.stretch() - 1.0) * (0.5 + i as f64 * step).fract()) as f32;
        ([x + more(0.754_877_666_2), y, z + more(0.569_840_291_0)], yaw)
    }

    /// The workload's health, which has no values for more entities than its own.
    fn health(i: usize, tick: u32) -> Health {
        Health(workload::health(i % ENTITIES, tick))
    }
}

fn app<P: Pose>(threads: &Threads) -> Result<App> {
    let mut app = App::with_threads(threads);
    app.insert_resource(Clock::new(30)?);
    app.replicate::<P>();
    app.replicate::<P::Yaw>();
    app.replicate::<Health>();
    Ok(app)
}

/// Clients are named for the entities that they look from.
fn server<P: Pose>(case: Case, threads: &Threads) -> Result<App> {
    let (mut app, mut config) = (app::<P>(threads)?, ServerConfig::in_memory());
    config.viewer = Viewer::within(case.radius, 0.0).with_bytes_per_second(u32::MAX);
    let grid = Grid::new(Vec2::ZERO, Vec2::splat(1024.0 * case.stretch() as f32), 32.0)?;
    app.add_plugin(spatial::plugin(grid)).add_server(config)?;
    let spawn = |i| {
        let (position, yaw) = case.pose(i, 0);
        let ((place, yaw), transform) =
            (P::new(position, yaw), Transform::from_translation(position.into()));
        app.spawn((Replicated::NEARBY, i, transform, place, yaw, Case::health(i, 0)))
    };
    let eyes: Vec<Entity> = (0..case.entities).map(spawn).collect();
    let look = move |mut joined: EventReader<Joined>, mut viewers: Query<&mut Viewer>| -> Result {
        for joined in joined.read().iter().filter(|_| case.radius.is_finite()) {
            viewers.get_mut(joined.client).ok_or("no viewer")?.eye =
                Some(eyes[joined.name.parse::<usize>()?]);
        }
        Ok(())
    };
    app.add_systems(Stage::Tick, look);
    Ok(app)
}

fn timed(app: &mut App, frame: fn(&mut App) -> Result<(), hecaton::Error>) -> Result<f64> {
    let start = Instant::now();
    frame(app)?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

fn measure<P: Pose>(name: &str, case: Case, threads: &Threads) -> Result {
    let mut server = server::<P>(case, threads)?;
    let (mut client, mut config) = (app::<P>(threads)?, ClientConfig::default());
    config.budget = Some(Budget::DRAIN_ALL);
    client.add_client(config)?;
    let heard = Arc::new(AtomicU64::new(0));
    if case.listens {
        let heard = heard.clone();
        client.listen::<P>(move |_, change, _| {
            let moved = matches!(change, Change::Changed { old, new } if old != new);
            heard.store(heard.load(Relaxed) + u64::from(moved), Relaxed);
        });
    }
    let mut link = MemoryLink::new(server.resource(), 0);
    client.resource_mut::<Client>().connect_in_memory(&mut link, "0");
    let protocol = server.protocol()?;
    let bot =
        |c: usize| (Bot::new(&protocol, c.to_string()), MemoryLink::new(server.resource(), 0));
    let mut bots: Vec<_> = (1..case.clients).map(bot).collect();

    let (mut server_ms, mut apply_ms, mut warm_bytes) = (Vec::new(), Vec::new(), 0);
    for tick in 1..=LAST_TICK {
        // The others apply the last tick's snapshots, and then everyone's acknowledgements go.
        link.carry(Duration::ZERO);
        for (bot, link) in &mut bots {
            (0..2).for_each(|_| link.carry_bot(Duration::ZERO, bot));
        }
        server.run_once(
            move |mut all: Query<(&usize, &mut Transform, &mut P, &mut P::Yaw, &mut Health)>| {
                for (&i, transform, place, yaw, health) in &mut all {
                    let pose = case.pose(i, tick);
                    (transform.translation, (*place, *yaw)) =
                        (pose.0.into(), P::new(pose.0, pose.1));
                    *health = Case::health(i, tick);
                }
            },
        )?;
        let sending = timed(&mut server, App::tick)?;
        link.carry(Duration::ZERO);
        let applying = timed(&mut client, |client| client.advance(Duration::ZERO))?;
        if tick > WARM_UP_TICKS {
            server_ms.push(sending);
            apply_ms.push(applying);
        } else {
            warm_bytes = server.resource::<Server>().stats().bytes_sent;
        }
    }

    bots.iter_mut().for_each(|(bot, link)| link.carry_bot(Duration::ZERO, bot));
    let truth = Truth::of(&server);
    if bots.iter().any(|(bot, _)| truth.bot_mismatches(bot) > 0) {
        return Err(format!("{name}: a change did not reach every viewer in its tick").into());
    }
    if case.listens && heard.load(Relaxed) < (case.entities * server_ms.len()) as u64 {
        return Err(format!("{name}: the listener missed updates").into());
    }
    let (seen, checksum) = verify::<P>(&case, &mut client)?;
    let visible = seen + bots.iter().map(|(bot, _)| bot.entities().count()).sum::<usize>();
    let bytes = server.resource::<Server>().stats().bytes_sent - warm_bytes;
    let bytes = bytes as f64 / (case.clients * server_ms.len()) as f64;
    Line::new("replicate", name, threads, median(server_ms), (checksum * 100.0).round() / 100.0)
        .with("visibility_ms", 0.0)
        .with("client_apply_ms", (median(apply_ms) * 1e4).round() / 1e4)
        .with("bytes_per_client_tick", (bytes * 10.0).round() / 10.0)
        .with("mean_visible", visible as f64 / case.clients as f64)
        .with("client_entities", seen)
        .print()
}

/// Compares client 0 with the formulas, and returns its entity count and checksum.
fn verify<P: Pose>(case: &Case, client: &mut App) -> Result<(usize, f64)> {
    let mut held = client.run_once(|all: Query<(&Remote, &P, &P::Yaw, &Health)>| {
        let values = |(remote, place, yaw, health): (&Remote, &P, &P::Yaw, &Health)| {
            (remote.id, place.get(*yaw), *health)
        };
        all.iter().map(values).collect::<Vec<_>>()
    })?;
    // Ids were taken in the order of the entities.
    held.sort_by_key(|values| values.0);
    let pose = |i| case.pose(i, LAST_TICK);
    let in_view = |&i: &usize| case.radius.is_infinite() || workload::in_view(pose(0).0, pose(i).0);
    let visible: Vec<usize> = (0..case.entities).filter(in_view).collect();
    if visible.len() != held.len() {
        return Err(format!("client 0 holds {} entities, not {}", held.len(), visible.len()).into());
    }
    let mut checksum = 0.0;
    for (&i, &(_, (position, yaw), health)) in visible.iter().zip(&held) {
        let mut pairs = position.into_iter().zip(pose(i).0).chain([(yaw, pose(i).1)]);
        if pairs.any(|(got, wanted)| (got - wanted).abs() > P::TOLERANCE)
            || health != Case::health(i, LAST_TICK)
        {
            return Err(format!("client 0 has the wrong values for entity {i}").into());
        }
        checksum += workload::checksum_term(position, yaw, health.0);
    }
    Ok((held.len(), checksum))
}
