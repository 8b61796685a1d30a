//! A game's server and clients in memory, on a virtual clock, for its own tests.

use std::time::Duration;

use hecaton::prelude::*;
use tempfile::TempDir;

use crate::input::client::Scripted;
use crate::{
    Budget, Client, ClientConfig, Conditions, Connection, Credentials, DataFolder, Input, Logins,
    MemoryLink, NetApp, Remote, ServerConfig, server,
};

const PATIENCE: Duration = Duration::from_secs(60);

/// Runs a game as [`launch`](crate::launch()) would, with no socket, window or waiting. The same calls
/// always give the same result. Clients are numbered from 0, in the order in which they join. The
/// [`DataFolder`] is a temporary one, unless the game inserts another.
///
/// ```
/// # use std::time::Duration;
/// # use hecaton::prelude::*;
/// # use hecaton_net::*;
/// # #[derive(Clone, Default, PartialEq, Input)]
/// # struct Controls { walk: Vec3 }
/// # fn game(app: &mut App) {
/// #     app.replicate::<Transform>().predicted();
/// #     app.input(Controls::default).shared(|time: Res<Time>, mut all: Query<(&mut Transform, &Controls)>| {
/// #         all.iter_mut().for_each(|(place, controls)| place.translation += controls.walk * time.delta_secs());
/// #     });
/// #     app.server(|mut joined: EventReader<Joined>, mut commands: Commands| for joined in joined.read() {
/// #         commands.insert(joined.client, (Replicated::NEARBY, Transform::IDENTITY, Controls::default()));
/// #     });
/// # }
/// let mut bed = Testbed::new(game)?;
/// bed.conditions = Conditions::new(Duration::from_millis(150), Duration::ZERO, 0.05);
/// let ada = bed.join("Ada")?;
/// bed.run(Duration::from_secs(1))?;
///
/// bed.set_input(ada, Controls { walk: Vec3::X });
/// bed.run(Duration::from_secs(2))?;
/// let player = bed.connection(ada).unwrap();
/// assert!(bed.server.get::<Transform>(player).unwrap().translation.x > 1.5);
/// assert_eq!(bed.client(ada).resource::<PredictionStats>().corrections, 0);
/// # Ok::<(), hecaton::BoxError>(())
/// ```
pub struct Testbed {
    /// The server's app.
    pub server: App,
    /// The delay and loss of every link.
    pub conditions: Conditions,
    /// The length of a frame, on both sides. 1/120 s at first.
    pub frame: Duration,
    /// Picks the delays and losses of the links that are made from now on.
    pub seed: u64,
    game: Box<dyn Fn(&mut App) -> Result + Send>,
    threads: Threads,
    players: Vec<Player>,
    now: Duration,
    /// Last, so that the apps have closed their files when it is deleted.
    _data: TempDir,
}

hecaton::opaque_debug!(Testbed);

struct Player {
    app: App,
    link: MemoryLink,
    name: String,
}

impl Testbed {
    /// A server for `game`, with no client yet. It takes the game's `ServerConfig` resource if there is one.
    /// `game` may return a `Result`.
    pub fn new<O: hecaton::Outcome>(game: impl Fn(&mut App) -> O + Send + 'static) -> Result<Self> {
        let threads = Threads::new(1)?;
        let mut server = App::with_threads(&threads);
        let data = TempDir::new()?;
        let folder = DataFolder(data.path().into());
        let game =
            Box::new(move |app: &mut App| game(app.insert_resource(folder.clone())).into_result());
        game(&mut server)?;
        let config = server.resources().remove().unwrap_or_else(ServerConfig::in_memory);
        server.add_server(ServerConfig { socket: None, ..config })?;
        let (conditions, seed, players, now) = Default::default();
        let frame = Duration::from_secs(1) / 120;
        Ok(Self { server, conditions, frame, seed, game, threads, players, now, _data: data })
    }

    /// Adds a client, which connects as time passes, and returns its number.
    pub fn join(&mut self, credentials: impl Into<Credentials>) -> Result<usize> {
        let (mut app, credentials) = (App::with_threads(&self.threads), credentials.into());
        (self.game)(&mut app)?;
        let config: ClientConfig = app.resources().remove().unwrap_or_default();
        // A budget goes by the wall clock.
        app.add_client(ClientConfig {
            budget: config.budget.map(|_| Budget::DRAIN_ALL),
            ..config
        })?;
        let seed = self.seed.rotate_left(16) ^ self.players.len() as u64;
        let (mut link, name) =
            (MemoryLink::new(self.server.resource(), seed), credentials.name.clone());
        app.resource_mut::<Client>().connect_in_memory(&mut link, credentials);
        self.players.push(Player { app, link, name });
        Ok(self.players.len() - 1)
    }

    /// One client's app.
    ///
    /// # Panics
    /// If there is no such client. So do the others that take a number.
    pub fn client(&mut self, client: usize) -> &mut App {
        &mut self.players[client].app
    }

    /// One client's link, to cut or to narrow.
    pub fn link(&mut self, client: usize) -> &mut MemoryLink {
        &mut self.players[client].link
    }

    /// Takes over from the game's input system. What is held stays so, and each press happens once.
    /// Call it before the first frame if that system needs a window.
    pub fn set_input(&mut self, client: usize, input: impl Input) {
        self.client(client).insert_resource(Scripted(input));
    }

    /// A client's [`Connection`] entity on the server, while it has one.
    pub fn connection(&mut self, client: usize) -> Option<Entity> {
        let name = self.players[client].name.clone();
        let find = move |all: Query<(Entity, &Connection)>| {
            Some(all.iter().find(|found| found.1.name == name)?.0)
        };
        self.server.run_once(find).ok()?
    }

    /// The entity that stands for one of the server's on a client, while the client holds it.
    pub fn replica(&mut self, client: usize, entity: Entity) -> Option<Entity> {
        let id = server::net_id(self.server.resources(), entity)?;
        let find =
            move |all: Query<(Entity, &Remote)>| Some(all.iter().find(|found| found.1.id == id)?.0);
        self.client(client).run_once(find).ok()?
    }

    /// Runs one frame on each side.
    pub fn step(&mut self) -> Result {
        self.now += self.frame;
        self.carry();
        self.server.advance(self.frame)?;
        // So that a disk's speed changes no result.
        while self.server.resources().get::<Logins>().is_some_and(Logins::waits_for_disk) {
            std::thread::sleep(Duration::from_micros(100));
        }
        self.carry();
        Ok(self.players.iter_mut().try_for_each(|player| player.app.advance(self.frame))?)
    }

    /// Runs frames until `time` has passed.
    pub fn run(&mut self, time: Duration) -> Result {
        (0..time.div_duration_f64(self.frame).round() as u64).try_for_each(|_| self.step())
    }

    /// Runs frames until `is_done`, and fails if that takes a minute of game time. It sleeps for a
    /// millisecond after each, so it can wait for what keeps real time, such as a login's database.
    pub fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) -> Result {
        let deadline = self.now + PATIENCE;
        while !is_done(self) {
            if self.now >= deadline {
                return Err(
                    format!("what run_until waits for did not happen in {PATIENCE:?}").into()
                );
            }
            self.step()?;
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    fn carry(&mut self) {
        for Player { link, .. } in &mut self.players {
            link.conditions = self.conditions;
            link.carry(self.now);
        }
    }
}
