//! A small game in memory, whose packets in one direction, or whose recording, a fuzzer edits.

mod script;

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::internal::Direction;
use hecaton_net::*;

pub use crate::script::Script;

const TICKS: u32 = 8;

#[derive(Clone, Default, PartialEq, Input)]
struct Controls {
    walk: Vec3,
}

#[derive(Clone, PartialEq, Replicate, Interpolate)]
struct Health(f32);

#[derive(Clone, PartialEq, Replicate)]
enum Order {
    Rest,
    Go(#[replicate(range = 0.0..64.0, bits = 11)] Vec2, Option<char>),
    Attack(Entity),
    Follow(Vec<Entity>, String),
}

#[derive(Clone, PartialEq, Replicate)]
struct Name(String);

#[derive(Clone, Replicate)]
struct Tree(f64, Vec<Tree>);

#[derive(Clone, Replicate)]
struct Spark(Entity, f32);

fn is_finite(tree: &Tree) -> bool {
    tree.0.is_finite() && tree.1.iter().all(is_finite)
}

fn welcome(mut joined: EventReader<Joined>, mut commands: Commands) {
    for joined in joined.read() {
        let body = (Replicated::NEARBY, Transform::IDENTITY, Controls::default());
        commands.insert(joined.client, body);
    }
}

fn walk(mut players: Query<(&mut Transform, &Controls)>) {
    for (place, controls) in &mut players {
        assert!(controls.walk.is_finite());
        place.translation += controls.walk;
    }
}

fn protocol(app: &mut App) {
    app.input(|| Controls { walk: Vec3::X }).shared(walk).server(welcome);
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Health>().interpolated();
    app.replicate::<Order>();
    app.replicate::<Parent>();
    app.replicate::<Name>().once();
    app.message::<Tree>();
    app.message::<Spark>().unreliable();
}

fn check_client(
    healths: Query<&Health>,
    places: Query<&Transform>,
    mut trees: EventReader<FromServer<Tree>>,
    mut sparks: EventReader<FromServer<Spark>>,
) {
    assert!(healths.iter().all(|health| health.0.is_finite()));
    for Transform { translation, rotation, scale } in &places {
        assert!(translation.is_finite() && rotation.is_finite() && scale.is_finite());
    }
    assert!(trees.read().iter().all(|tree| is_finite(&tree.0)));
    assert!(sparks.read().iter().all(|spark| spark.0.1.is_finite()));
}

fn check_server(
    mut trees: EventReader<FromClient<Tree>>,
    mut sparks: EventReader<FromClient<Spark>>,
) {
    assert!(trees.read().iter().all(|tree| is_finite(&tree.message)));
    assert!(sparks.read().iter().all(|spark| spark.message.1.is_finite()));
}

struct Game {
    threads: Threads,
    server: App,
    client: App,
    crowd: [Entity; 4],
}

impl Game {
    fn new() -> Result<Self> {
        let threads = Threads::new(1)?;
        let (mut server, mut client) = (App::with_threads(&threads), App::with_threads(&threads));
        server.add_plugin(protocol).add_systems(Stage::Tick, check_server);
        server.add_server(ServerConfig::in_memory())?;
        let mut config = ClientConfig::default();
        (config.budget, config.max_replica_bytes) = (Some(Budget::DRAIN_ALL), 1 << 20);
        client.add_plugin(protocol).add_systems(Stage::Frame, check_client).add_client(config)?;
        client.listen::<Health>(|_, change, _| {
            let (Change::Added(new) | Change::Changed { new, .. } | Change::Removed(new)) = change;
            assert!(new.0.is_finite());
        });
        let crowd = [(); 4].map(|()| server.spawn((Transform::IDENTITY, Name("é".into()))));
        server.edit().insert(crowd[1], (Parent(crowd[0]),))?;
        Ok(Self { threads, server, client, crowd })
    }

    /// The same in every play: arrivals, deltas, full values, tails, patches, departures and messages.
    fn change(&mut self, tick: u32) -> Result {
        let [a, b, c, d] = self.crowd;
        let order = match tick % 4 {
            0 => Order::Follow(vec![a, d], "me".into()),
            1 => Order::Go(Vec2::splat(tick as f32), Some('x')),
            2 => Order::Attack(d),
            _ => Order::Rest,
        };
        let audience = if tick % 3 == 2 { Replicated::PRIVATE } else { Replicated::NEARBY };
        let place = Transform::from_xyz(tick as f32 / 8.0, 0.0, 0.0);
        let mut edit = self.server.edit();
        edit.insert(a, (Replicated::NEARBY, place, Health(3e38 - tick as f32 * 1e33)))?;
        let queue = (tick..tick + 12 + tick % 2).map(|at| self.crowd[at as usize % 3]).collect();
        edit.insert(b, (Replicated::NEARBY, place, Order::Follow(queue, tick.to_string())))?;
        edit.insert(c, (Replicated::NEARBY, order))?;
        edit.insert(d, (audience,))?;
        drop(edit);
        if tick % 3 == 1 {
            let tree = Tree(1.0, vec![Tree(2.0, Vec::new())]);
            self.server
                .send(ToClients(To::All, tree.clone()))
                .send(ToClients(To::All, Spark(a, 1.0)));
            self.client.send(ToServer(tree)).send(ToServer(Spark(Entity::DANGLING, 1.0)));
        }
        Ok(())
    }

    fn play(&mut self, direction: Direction, mut script: Script, tape: Option<&Path>) -> Result {
        let mut link = MemoryLink::new(self.server.resource(), 0);
        link.set_tap(move |to, _, packet| {
            if to == direction {
                script.edit(packet);
            }
        });
        let client = self.client.resource_mut::<Client>();
        client.connect_in_memory(&mut link, "Ada");
        tape.map_or(Ok(()), |tape| client.record(tape))?;
        let step = self.client.resource::<Clock>().step();
        for tick in 0..TICKS {
            self.change(tick)?;
            link.carry(Duration::ZERO);
            self.server.tick()?;
            link.carry(Duration::ZERO);
            self.client.advance(step)?;
            if matches!(self.client.resource::<Client>().status(), Status::Disconnected(_)) {
                break;
            }
        }
        self.client.resource_mut::<Client>().finish_recording()?;
        drop(link);
        self.end()
    }

    fn play_back(&mut self, tape: &Path) -> Result {
        if self.client.resource_mut::<Client>().play_back(tape).is_err() {
            return Ok(());
        }
        let step = self.client.resource::<Clock>().step();
        (0..TICKS + 2).try_for_each(|_| self.client.advance(step))?;
        self.end()
    }

    fn end(&mut self) -> Result {
        self.client.resource_mut::<Client>().disconnect();
        self.server.tick()?;
        self.client.advance(self.client.resource::<Clock>().step())?;
        self.client.resource_mut::<Clock>().set_tick(Tick(0));
        let left = (self.client.world().len(), self.server.world().len() as usize);
        assert_eq!(left, (0, self.crowd.len()), "a connection left something behind");
        Ok(())
    }
}

fn with_game(play: impl FnOnce(&mut Game) -> Result + Send) {
    thread_local!(static GAME: RefCell<Game> = RefCell::new(Game::new().expect("the game starts")));
    GAME.with_borrow_mut(|game| {
        let threads = game.threads.clone();
        threads.jobs().run(|| play(game)).expect("no frame fails");
    });
}

/// Plays one connection, with `script`'s edits to the packets that go in `direction`.
pub fn play(direction: Direction, script: &[u8]) {
    with_game(|game| game.play(direction, Script::new(script), None));
}

/// Recordings of one connection: this build's, one that takes converting because a range and a name
/// differ, and one of version 1. It writes over `scratch`.
pub fn recordings(scratch: &Path) -> [Vec<u8>; 3] {
    with_game(|game| game.play(Direction::ToClient, Script::new(&[]), Some(scratch)));
    let own = std::fs::read(scratch).expect("the recording is there");
    let mut other = own.clone();
    for (old, new) in [(&b"64.0"[..], &b"32.0"[..]), (b"\"Name\"", b"\"Nick\"")] {
        let at = own.windows(old.len()).position(|it| it == old).expect("the manifest has it");
        other[at..][..new.len()].copy_from_slice(new);
    }
    [own, other, include_bytes!("recording-1.rec").into()]
}

/// Plays the start of a recording, unless it is refused.
pub fn play_back(tape: &Path) {
    with_game(|game| game.play_back(tape));
}
