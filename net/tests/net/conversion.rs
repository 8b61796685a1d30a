//! Recordings that another build made.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hecaton::Tracked;
use hecaton::prelude::*;
use hecaton_net::*;

use crate::rig::*;

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Gauges {
    #[replicate(range = 0.0..=100.0, bits = 8)]
    health: f32,
    #[replicate(range = -1.0..=1.0, bits = 1)]
    lean: f32,
    #[replicate(range = -10.0..=100.0, bits = 10)]
    heat: Vec2,
    #[replicate(range = -0.1..0.7, bits = 5)]
    trim: Option<f32>,
    #[replicate(angle, bits = 30)]
    heading: f32,
}

#[derive(Clone, Debug, PartialEq, Replicate)]
enum Order {
    Rest,
    Go(#[replicate(range = -1.0..=3.0, bits = 6)] Vec3, Quat),
    Sequence(Vec<Order>, Option<char>),
    Wait { time: Duration, until: Tick },
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Pack {
    names: Vec<String>,
    counts: BTreeMap<String, (u32, i8)>,
    #[replicate(range = 0.0..=1.0, bits = 4)]
    wear: Vec<f32>,
    numbers: (i64, f64, IVec2, [bool; 2]),
}

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Hit(String, #[replicate(range = 0.0..=50.0, bits = 7)] f32);

#[derive(Clone, Debug, PartialEq, Replicate)]
struct Wind(#[replicate(range = -30.0..=30.0, bits = 9)] f32);

fn component<T: Replicate + Tracked>(app: &mut App) {
    app.replicate::<T>();
}

fn message<M: Replicate + Clone>(app: &mut App) {
    app.message::<M>();
    app.on_client(record::<FromServer<M>>);
}

/// The types of the game that the fixtures were recorded in.
const TYPES: [(&str, fn(&mut App)); 10] = [
    ("Tag", component::<Tag>),
    ("Gauges", component::<Gauges>),
    ("Transform", component::<Transform>),
    ("Order", component::<Order>),
    ("Pack", component::<Pack>),
    ("Target", component::<Target>),
    ("Birth", |app| _ = app.replicate::<Birth>().once()),
    ("Wind", |app| _ = app.replicate_resource::<Wind>()),
    ("Hit", message::<Hit>),
    ("Chat", message::<Chat>),
];

fn game(app: &mut App) {
    TYPES.iter().for_each(|(_, register)| register(app));
}

fn without(name: &str, app: &mut App) {
    TYPES.iter().filter(|it| it.0 != name).for_each(|(_, register)| register(app));
}

/// The same game, later: it has more types, and in another order.
fn grown(app: &mut App) {
    app.add_plugin(component::<Label>).add_plugin(message::<Spark>);
    TYPES.iter().rev().for_each(|(_, register)| register(app));
}

/// Adds a line for each value that the client has in this tick.
fn note(tick: usize, app: &mut App, lines: &mut Vec<String>) {
    fn all<T: Tracked + Debug>(app: &mut App) -> Vec<String> {
        let mut all = app.world().query::<(&Tag, &T)>();
        all.iter().map(|(tag, value)| format!("{} {value:?}", tag.0)).collect()
    }
    fn heard<M: Replicate + Debug>(app: &mut App) -> Vec<String> {
        let heard = app.resources().get_mut::<Heard<FromServer<M>>>();
        heard.into_iter().flat_map(|it| it.0.drain(..)).map(|it| format!("{:?}", it.0)).collect()
    }
    let lists = [
        all::<Gauges>,
        all::<other::Gauges>,
        all::<Transform>,
        all::<Order>,
        all::<Pack>,
        all::<Birth>,
        heard::<Hit>,
        heard::<Chat>,
    ];
    let mut now: Vec<_> = lists.iter().flat_map(|list| list(app)).collect();
    let targets: Vec<_> = app.world().query::<&Target>().iter().copied().collect();
    now.extend(targets.iter().map(|target| format!("Target({:?})", app.get::<Tag>(target.0))));
    now.extend(app.resources().get::<Wind>().map(|wind| format!("{wind:?}")));
    now.sort_unstable();
    lines.extend(now.iter().map(|line| format!("{tick}: {line}")));
}

const TICKS: usize = 8;

/// Records arrivals, deltas, patches, removals, departures and messages, and returns what the client had.
fn record_game(path: &Path) -> Vec<String> {
    let mut rig = Rig::with(0, game, ServerConfig::in_memory());
    let (mut app, mut link) = (client_app(&rig.threads, game), rig.link());
    app.resource_mut::<Client>().connect_in_memory(&mut link, "Ada");
    app.resource_mut::<Client>().record(path).unwrap();
    rig.players.push(Player { app, link, connection: Entity::DANGLING });
    let ([a, b], mut lines) = ([1, 2].map(|tag| rig.spawn(tag, 0.0)), Vec::new());
    rig.set(a, Target(b));
    for tick in 0..TICKS {
        let t = tick as f32;
        let go = Order::Go(Vec3::new(-1.0, t / 3.0, 3.0), Quat::from_rotation_y(t));
        let order = match tick % 4 {
            0 => Order::Sequence(vec![Order::Sequence(vec![go, Order::Rest], None)], Some('é')),
            1 => Order::Wait { time: Duration::MAX / (1 << (4 * tick)), until: Tick(9) },
            _ => go,
        };
        let (heat, trim) = (Vec2::new(0.0, 98.0 + t / 2.0), (tick != 3).then_some(t / 10.0));
        rig.set(a, Gauges { health: 100.0 - t, lean: 1.0 - t / 3.0, heat, trim, heading: -t });
        rig.set(a, at(65_533.3 + t).with_scale(Vec3::new(0.01, -20.3, 500.0)));
        rig.set(a, Birth(tick as u32));
        rig.set(b, order);
        let pack = Pack {
            names: vec!["Zoë".into(); tick / 2],
            counts: (tick..tick + 7).map(|it| (format!("ore {it}"), (7, -1))).collect(),
            wear: vec![1.0, t / 9.0],
            numbers: (i64::MIN, 0.1, IVec2::NEG_ONE, [true, false]),
        };
        match tick {
            4 => _ = rig.server.edit().remove::<Pack>(b),
            _ => rig.set(b, pack),
        }
        rig.set(b, if tick == 6 { Replicated::PRIVATE } else { Replicated::NEARBY });
        rig.server.insert_resource(Wind(t * 5.0));
        rig.server.send(ToClients(To::All, Hit("arrow".into(), 48.0 + t / 2.0)));
        rig.server.send(ToClients(To::All, Chat(tick.to_string())));
        rig.run(1);
        note(tick, &mut rig.players[0].app, &mut lines);
    }
    rig.players[0].client().finish_recording().unwrap();
    lines
}

fn play(path: &Path, game: fn(&mut App)) -> Result<Vec<String>> {
    let (mut app, mut lines) = (client_app(&Threads::new(1)?, game), Vec::new());
    app.resource_mut::<Client>().config.max_replica_bytes = 1 << 20;
    app.resource_mut::<Client>().play_back(path)?;
    for tick in 0..TICKS {
        app.tick()?;
        if let Some(reason) = ended(&app) {
            return Err(reason.clone().into());
        }
        note(tick, &mut app, &mut lines);
    }
    Ok(lines)
}

/// The recording of one version, and what the client that made it had.
fn fixture(version: u32) -> (PathBuf, Vec<String>) {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/net/gauges-{version}.rec"));
    let lived = std::fs::read_to_string(path.with_extension("txt")).unwrap();
    (path, lived.lines().map(String::from).collect())
}

fn lacking(name: &str, mut lines: Vec<String>) -> Vec<String> {
    lines.retain(|line| !line.contains(name));
    lines
}

mod other {
    use super::*;

    /// Only its ranges and bits differ.
    #[derive(Clone, Debug, PartialEq, Replicate)]
    pub struct Gauges {
        #[replicate(range = 0.0..=10.0, bits = 2)]
        health: f32,
        lean: f32,
        #[replicate(angle, bits = 3)]
        heat: Vec2,
        trim: Option<f32>,
        #[replicate(range = -4.0..4.0, bits = 12)]
        heading: f32,
    }

    #[derive(Clone, PartialEq, Replicate)]
    pub struct Birth(f32);

    #[derive(Clone, Replicate)]
    pub struct Chat(Vec<u8>);
}

/// `SAVE_GAUGES=tests/net/gauges-N.rec` makes the fixture of a new version.
#[test]
fn a_new_recording_plays_in_its_own_game_and_in_one_with_more_types_in_another_order() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let lived = record_game(file.path());
    if let Some(path) = std::env::var_os("SAVE_GAUGES").map(PathBuf::from) {
        std::fs::write(&path, std::fs::read(&file).unwrap()).unwrap();
        std::fs::write(path.with_extension("txt"), lived.join("\n") + "\n").unwrap();
    }
    assert_eq!(play(file.path(), game).unwrap(), lived);
    assert_eq!(play(file.path(), grown).unwrap(), lived);
}

#[test]
fn every_version_plays_with_the_values_that_were_recorded() {
    for (path, lived) in [1, 2, 3].map(fixture) {
        assert_eq!(play(&path, game).unwrap(), lived);
        assert_eq!(play(&path, grown).unwrap(), lived);
    }
    assert!(fixture(1).1[1].contains("health: 99.609375"));
    assert!(fixture(2).1[1].contains("health: 100.0"));
}

#[test]
fn a_component_whose_ranges_have_changed_plays_with_the_values_that_were_recorded() {
    let (path, lived) = fixture(2);
    let game = |app: &mut App| without("Gauges", app.add_plugin(component::<other::Gauges>));
    assert_eq!(play(&path, game).unwrap(), lived);
}

#[test]
fn a_message_that_the_game_lacks_is_skipped() {
    for (path, lived) in [1, 2, 3].map(fixture) {
        assert_eq!(play(&path, |app| without("Hit", app)).unwrap(), lacking("Hit", lived));
    }
}

#[test]
fn a_component_that_the_game_lacks_is_skipped_or_in_version_1_refused_by_name() {
    let games: [(_, fn(&mut App)); 2] =
        [("Pack", |app| without("Pack", app)), ("Gauges", |app| without("Gauges", app))];
    for (name, game) in games {
        let (path, lived) = fixture(2);
        assert_eq!(play(&path, game).unwrap(), lacking(name, lived));
        assert!(play(&fixture(1).0, game).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn a_changed_or_ambiguous_type_is_refused_by_name() {
    let games: [(_, fn(&mut App)); 3] = [
        ("component Birth", |app| without("Birth", app.add_plugin(component::<other::Birth>))),
        ("message Chat", |app| without("Chat", app.add_plugin(message::<other::Chat>))),
        ("component Birth", |app| game(app.add_plugin(component::<other::Birth>))),
    ];
    for (path, _) in [1, 2, 3].map(fixture) {
        for (name, game) in games {
            let refusal = play(&path, game).unwrap_err().to_string();
            assert!(refusal.contains(name), "{refusal}");
        }
    }
}

#[test]
fn a_damaged_recording_of_any_version_never_panics() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (path, _) in [1, 2, 3].map(fixture) {
        let (whole, mut refused) = (std::fs::read(path).unwrap(), 0);
        for seed in 0..300 {
            let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), whole.clone());
            let byte = &mut bytes[random.usize(..whole.len())];
            *byte = if byte.is_ascii_digit() { random.digit(10) as u8 } else { random.u8(..) };
            std::fs::write(&file, bytes).unwrap();
            refused += usize::from(play(file.path(), grown).is_err());
        }
        assert!((30..270).contains(&refused), "{refused}");
    }
}

#[test]
fn a_recording_with_a_pause_of_hours_plays_up_to_it() {
    let ((path, lived), file) = (fixture(1), tempfile::NamedTempFile::new().unwrap());
    let late_packet = [&10_000_000_000_u64.to_le_bytes()[..], &[0; 5]].concat();
    std::fs::write(&file, [std::fs::read(path).unwrap(), late_packet].concat()).unwrap();
    let (mut app, mut lines) = (client_app(&Threads::new(1).unwrap(), game), Vec::new());
    app.resource_mut::<Client>().play_back(file.path()).unwrap();
    for tick in 0..TICKS {
        app.tick().unwrap();
        note(tick, &mut app, &mut lines);
    }
    app.tick().unwrap();
    assert_eq!((lines, ended(&app).map(Disconnect::cause)), (lived, Some(Cause::Corrupt)));
}

#[test]
fn a_full_queue_delays_a_recording_and_drops_none_of_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    record_game(file.path());
    let mut app = client_app(&Threads::new(1).unwrap(), game);
    let client = app.resource_mut::<Client>();
    client.config.max_queued_packets = 1;
    client.play_back(file.path()).unwrap();
    (0..4 * TICKS).for_each(|_| app.tick().unwrap());
    assert_eq!(ended(&app).map(Disconnect::cause), Some(Cause::Closed));
    assert_eq!(app.resource::<ClientStats>().received.datagrams, TICKS as u64);
}
