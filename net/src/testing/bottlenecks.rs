//! Tests of QUIC's congestion control: a real server and a bot, on a virtual clock and a link with a
//! bottleneck.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::BytesMut;
use hecaton::prelude::*;
use parking_lot::Mutex;

use crate::transport::quic::driver::Driver;
use crate::transport::quic::pipes::Pipes;
use crate::transport::quic::socket::Network;
use crate::transport::quic::{Route, settings};
use crate::transport::routes::Routes;
use crate::{Bot, Identity, NetApp, Replicate, Replicated, Server, ServerConfig, Status};
use crate::{To, ToClients, Trust};

/// As often as a server reads its socket.
const STEP: Duration = Duration::from_millis(2);
const TICK_HZ: u32 = 30;
const SETTLING_TIME: Duration = Duration::from_secs(10);
const MEASURED_TIME: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
enum Bottleneck {
    None,
    /// It drops what a bucket of this size has no tokens for.
    Policer {
        bucket_bytes: f64,
    },
    /// It delays packets, and drops those that a queue of this size has no room for.
    Shaper {
        queue_bytes: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Load {
    Snapshots,
    Messages,
    /// Snapshots, and messages at a tenth of their rate, which must keep up.
    Both,
    Uploads,
}

#[derive(Clone, Copy, Debug)]
struct Case {
    load: Load,
    /// What the game would send. Rates are in bytes a second.
    demand: u32,
    bottleneck: Bottleneck,
    capacity: f64,
    round_trip_ms: u64,
    /// In both directions, after the bottleneck.
    random_loss: f64,
}

/// One direction of the link.
struct Way {
    case: Case,
    random: fastrand::Rng,
    /// The bytes in the queue, or the tokens that the bucket lacks, as of `updated`.
    level: f64,
    updated: Instant,
    flying: VecDeque<(Instant, BytesMut)>,
    sent: f64,
    carried: f64,
}

impl Way {
    fn send(&mut self, now: Instant, datagram: &[u8]) {
        let (Case { capacity, .. }, bytes) = (self.case, datagram.len() as f64);
        self.level = (self.level - capacity * (now - self.updated).as_secs_f64()).max(0.0);
        (self.updated, self.sent) = (now, self.sent + bytes);
        let level = self.level + bytes;
        let wait_s = match self.case.bottleneck {
            Bottleneck::None => 0.0,
            Bottleneck::Policer { bucket_bytes } if level <= bucket_bytes => 0.0,
            Bottleneck::Shaper { queue_bytes } if level <= queue_bytes => level / capacity,
            _ => return,
        };
        self.level = level;
        if self.random.f64() >= self.case.random_loss {
            let delay = Duration::from_millis(self.case.round_trip_ms / 2);
            self.flying.push_back((now + delay + Duration::from_secs_f64(wait_s), datagram.into()));
            self.carried += bytes;
        }
    }
}

struct Link {
    now: Instant,
    /// By the side that sends.
    ways: [Way; 2],
}

const SERVER: usize = 0;
const CLIENT: usize = 1;

fn address(side: usize) -> SocketAddr {
    ([127, 0, 0, 1], 1 + side as u16).into()
}

struct End {
    link: Arc<Mutex<Link>>,
    side: usize,
    draft: Vec<u8>,
}

impl Network for End {
    fn now(&self) -> Instant {
        self.link.lock().now
    }

    fn may_fragment(&self) -> bool {
        false
    }

    fn receive(&mut self, now: Instant, arrived: &mut Vec<(Route, BytesMut)>) -> bool {
        let route = Route { remote: address(1 - self.side), local: None };
        let flying = &mut self.link.lock().ways[1 - self.side].flying;
        while let Some((_, datagram)) = flying.pop_front_if(|first| first.0 <= now) {
            arrived.push((route, datagram));
        }
        false
    }

    fn draft(&mut self) -> &mut Vec<u8> {
        self.draft.clear();
        &mut self.draft
    }

    fn send_draft(&mut self, now: Instant, _: Route) {
        self.link.lock().ways[self.side].send(now, &self.draft);
    }

    fn flush(&mut self, _: Instant) {}
}

#[derive(Clone, PartialEq, Replicate)]
struct Noise([u32; 8]);

#[derive(Clone, Replicate)]
struct Bulk(String);

fn server(case: Case) -> App {
    let mut app = App::with_threads(&Threads::new(1).unwrap());
    app.insert_resource(Clock::new(TICK_HZ).unwrap()).replicate::<Noise>();
    app.message::<Bulk>();
    let stir = |mut all: Query<&mut Noise>, mut seed: Local<u64>| {
        *seed += 1;
        let mut random = fastrand::Rng::with_seed(*seed);
        all.iter_mut().for_each(|noise| noise.0.fill_with(|| random.u32(..)));
    };
    let mut config = ServerConfig::in_memory();
    (config.viewer.bytes_per_second, config.max_backlog_bytes) = (case.demand, usize::MAX);
    app.add_systems(Stage::Tick, stir).add_server(config).unwrap();
    for _ in
        0..if matches!(case.load, Load::Snapshots | Load::Both) { case.demand / 500 } else { 1 }
    {
        app.spawn((Replicated::EVERYWHERE, Noise([0; 8])));
    }
    app
}

/// The share of bytes that is lost once the sender has settled, and what arrives as a share of the
/// most that could.
fn run(case: Case) -> (f64, f64) {
    let (start, loaded) =
        (Instant::now(), if case.load == Load::Uploads { CLIENT } else { SERVER });
    let way = |side| Way {
        case: if side == loaded { case } else { Case { bottleneck: Bottleneck::None, ..case } },
        random: fastrand::Rng::with_seed(side as u64),
        level: 0.0,
        updated: start,
        flying: VecDeque::new(),
        sent: 0.0,
        carried: 0.0,
    };
    let link = Arc::new(Mutex::new(Link { now: start, ways: [SERVER, CLIENT].map(way) }));
    let driver = |side, server| {
        let mut config = settings::endpoint();
        config.rng_seed(Some([side as u8; 32]));
        Driver::new(End { link: link.clone(), side, draft: Vec::new() }, config, server)
    };
    let (mut app, identity) = (server(case), Identity::generate().unwrap());
    let routes = Arc::<Routes>::default();
    routes.add(None, app.resource::<Server>().arrivals.clone()).unwrap();
    let mut pipes = Pipes::new(routes, Duration::MAX, 1, Arc::default());
    let mut bots = vec![Bot::new(&app.protocol().unwrap(), "bot")];
    let mut server = driver(SERVER, identity.server_config().ok());
    let mut client = driver(CLIENT, None);
    client.connect(&Trust::from(identity.fingerprint()), address(SERVER), 0).unwrap();

    let bulk_rate = if case.load == Load::Both { case.demand / 10 } else { case.demand };
    let bulk = Bulk("x".repeat((bulk_rate / TICK_HZ) as usize));
    let (mut passed, mut ticks, mut messages) = (Duration::ZERO, 0, 0);
    while passed < SETTLING_TIME + MEASURED_TIME {
        passed += STEP;
        link.lock().now = start + passed;
        if passed == SETTLING_TIME {
            link.lock().ways.iter_mut().for_each(|way| (way.sent, way.carried) = (0.0, 0.0));
        }
        server.receive(&mut pipes);
        client.receive(&mut bots);
        if passed >= Duration::from_secs(ticks) / TICK_HZ {
            ticks += 1;
            match case.load {
                Load::Snapshots => {}
                Load::Messages | Load::Both => _ = app.send(ToClients(To::All, bulk.clone())),
                // A full outbox refuses more.
                Load::Uploads => _ = bots[0].send(&bulk),
            }
            messages += bots[0].messages::<Bulk>().count() as u64;
            app.tick().unwrap();
            server.send(&mut pipes);
            client.send(&mut bots);
        }
    }
    assert_eq!(*bots[0].status(), Status::Connected, "{case:?}");
    let late = ticks - messages;
    assert!(case.load != Load::Both || late < TICK_HZ.into(), "{late} messages wait: {case:?}");
    let Way { sent, carried, .. } = link.lock().ways[loaded];
    let most = case.capacity.min(case.demand.into()) * (1.0 - case.random_loss);
    (1.0 - carried / sent, carried / MEASURED_TIME.as_secs_f64() / most)
}

/// `most_loss` is on top of the link's own.
#[track_caller]
fn assert_settles(cases: impl IntoIterator<Item = Case>, most_loss: f64, least_use: f64) {
    let is_good = |case: &Case| {
        let (loss, used) = run(*case);
        println!("{:4.1}% lost, {:5.1}% used: {case:?}", loss * 100.0, used * 100.0);
        loss <= case.random_loss + most_loss && used >= least_use
    };
    let bad = Vec::from_iter(cases.into_iter().filter(|case| !is_good(case)));
    assert!(bad.is_empty(), "{bad:?}");
}

fn limited(bottleneck: Bottleneck) -> Case {
    let (load, demand, capacity) = (Load::Snapshots, 300_000, 100e3);
    Case { load, demand, bottleneck, capacity, round_trip_ms: 60, random_loss: 0.0 }
}

/// Short and long paths, a zone's player on half of what it is sent, and a stream.
fn varied(case: Case) -> [Case; 5] {
    [
        case,
        Case { round_trip_ms: 10, ..case },
        Case { round_trip_ms: 250, ..case },
        Case { demand: 38_000, capacity: 20e3, ..case },
        Case { load: Load::Messages, ..case },
    ]
}

#[test]
fn a_policer_is_filled_with_little_loss() {
    let policers = [4e3, 64e3].map(|bucket_bytes| limited(Bottleneck::Policer { bucket_bytes }));
    assert_settles(policers.into_iter().flat_map(varied), 0.06, 0.85);
}

#[test]
fn a_shaper_with_a_short_queue_is_filled_with_little_loss() {
    assert_settles(varied(limited(Bottleneck::Shaper { queue_bytes: 3000.0 })), 0.06, 0.85);
}

#[test]
fn snapshots_that_fill_a_limited_link_leave_room_for_messages() {
    let case = Case { load: Load::Both, ..limited(Bottleneck::Policer { bucket_bytes: 16e3 }) };
    assert_settles([case, Case { capacity: 80e3, ..case }], 0.06, 0.85);
}

#[test]
fn a_client_keeps_to_a_limit_too() {
    let links =
        [Bottleneck::Policer { bucket_bytes: 16e3 }, Bottleneck::Shaper { queue_bytes: 6000.0 }];
    assert_settles(links.map(|link| Case { load: Load::Uploads, ..limited(link) }), 0.06, 0.85);
}

#[test]
fn a_limit_is_found_behind_random_loss() {
    let case = limited(Bottleneck::Policer { bucket_bytes: 16e3 });
    assert_settles([0.05, 0.1].map(|random_loss| Case { random_loss, ..case }), 0.06, 0.85);
}

#[test]
fn random_loss_costs_little_more_than_itself() {
    let lossy = |random_loss| {
        let case = Case { capacity: 1e9, random_loss, ..limited(Bottleneck::None) };
        [case, Case { demand: 38_000, ..case }, Case { demand: 38_000, round_trip_ms: 250, ..case }]
    };
    assert_settles([0.05, 0.1, 0.15].into_iter().flat_map(lossy), 0.03, 0.9);
}
