//! A server and its clients in memory, on a virtual clock.

use std::time::Duration;

use hecaton::Tracked;
use hecaton::prelude::*;
use hecaton_net::*;

pub const STEP: Duration = Duration::from_nanos(1_000_000_000 / 30);

/// Tells entities apart on both sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Replicate)]
pub struct Tag(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub struct Health(pub f32);

#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Label(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub struct Target(pub Entity);

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub struct Secret(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub struct Birth(pub u32);

#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Weather(pub u8);

#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Chat(pub String);

#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Spark(pub Entity, pub f32);

pub fn protocol(app: &mut App) {
    app.replicate::<Tag>();
    app.replicate::<Transform>();
    app.replicate::<Health>();
    app.replicate::<Label>();
    app.replicate::<Target>();
    app.replicate::<Parent>();
    app.replicate::<Secret>().owner_only();
    app.replicate::<Birth>().once();
    app.message::<Chat>();
    app.message::<Spark>().unreliable();
    app.on_server(record::<FromClient<Chat>>).on_client(record::<FromServer<Chat>>);
}

pub fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub fn at(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}

/// Every event of one type that an app has had.
pub struct Heard<E>(pub Vec<E>);

pub fn record<E: Clone + Send + Sync + 'static>(app: &mut App) {
    let keep = |mut events: EventReader<E>, mut heard: ResMut<Heard<E>>| {
        heard.0.extend_from_slice(events.read());
    };
    app.insert_resource(Heard::<E>(Vec::new())).add_systems(Stage::Frame, keep);
}

pub fn take<E: Send + Sync + 'static>(app: &mut App) -> Vec<E> {
    std::mem::take(&mut app.resource_mut::<Heard<E>>().0)
}

pub fn new_app(threads: &Threads, protocol: fn(&mut App)) -> App {
    let mut app = App::with_threads(threads);
    protocol(app.insert_resource(Clock::new(30).unwrap()));
    app
}

pub fn server_app(threads: &Threads, protocol: fn(&mut App), config: ServerConfig) -> App {
    let mut app = new_app(threads, protocol);
    app.add_server(config).unwrap().add_plugin(record::<Left>);
    app
}

pub fn client_app(threads: &Threads, protocol: fn(&mut App)) -> App {
    let (mut app, mut config) = (new_app(threads, protocol), ClientConfig::default());
    config.budget = Some(Budget::DRAIN_ALL);
    app.add_client(config).unwrap();
    app
}

pub fn connection(server: &mut App, name: &str) -> Option<Entity> {
    let mut all = server.world().query::<(Entity, &Connection)>();
    all.iter().find(|(_, connection)| connection.name == name).map(|(entity, _)| entity)
}

pub fn tags(app: &mut App) -> Vec<u32> {
    let mut tags: Vec<_> = app.world().query::<&Tag>().iter().map(|tag| tag.0).collect();
    tags.sort_unstable();
    tags
}

pub fn ended(client: &App) -> Option<&Disconnect> {
    match client.resource::<Client>().status() {
        Status::Disconnected(reason) => Some(reason),
        _ => None,
    }
}

pub struct Player {
    pub app: App,
    pub link: MemoryLink,
    /// Its entity on the server.
    pub connection: Entity,
}

impl Player {
    pub fn tags(&mut self) -> Vec<u32> {
        tags(&mut self.app)
    }

    pub fn find(&mut self, tag: u32) -> Option<Entity> {
        let mut all = self.app.world().query::<(Entity, &Tag)>();
        all.iter().find(|(_, found)| found.0 == tag).map(|(entity, _)| entity)
    }

    pub fn get<T: Tracked>(&mut self, tag: u32) -> Option<T> {
        let entity = self.find(tag)?;
        self.app.get(entity).cloned()
    }

    pub fn stats(&self) -> &ClientStats {
        self.app.resource()
    }

    pub fn client(&mut self) -> &mut Client {
        self.app.resource_mut()
    }

    pub fn chats(&mut self) -> Vec<String> {
        take::<FromServer<Chat>>(&mut self.app).into_iter().map(|chat| chat.0.0).collect()
    }
}

pub struct Rig {
    pub threads: Threads,
    pub server: App,
    pub players: Vec<Player>,
    pub now: Duration,
    protocol: fn(&mut App),
}

impl Rig {
    pub fn new(players: usize) -> Self {
        Self::with(players, protocol, ServerConfig::in_memory())
    }

    pub fn with(players: usize, protocol: fn(&mut App), config: ServerConfig) -> Self {
        Self::on(Threads::new(1).unwrap(), players, protocol, config)
    }

    pub fn on(
        threads: Threads,
        players: usize,
        protocol: fn(&mut App),
        config: ServerConfig,
    ) -> Self {
        let server = server_app(&threads, protocol, config);
        let mut rig = Self { threads, server, players: Vec::new(), now: Duration::ZERO, protocol };
        (0..players).for_each(|_| rig.join(rig.protocol));
        rig
    }

    /// Adds a player whose name is its number, and runs until the server has heard from it.
    pub fn join(&mut self, protocol: fn(&mut App)) {
        let (mut app, mut link) = (client_app(&self.threads, protocol), self.link());
        let player = self.players.len();
        app.resource_mut::<Client>().connect_in_memory(&mut link, player.to_string());
        self.players.push(Player { app, link, connection: Entity::DANGLING });
        self.greet(player);
    }

    pub fn link(&self) -> MemoryLink {
        MemoryLink::new(self.server.resource(), self.players.len() as u64)
    }

    pub fn reconnect(&mut self, player: usize) {
        let (mut link, name) = (self.link(), player.to_string());
        self.players[player].client().connect_in_memory(&mut link, &name);
        self.players[player].link = link;
        self.greet(player);
    }

    fn greet(&mut self, player: usize) {
        let name = player.to_string();
        self.run(1);
        self.players[player].connection =
            connection(&mut self.server, &name).unwrap_or(Entity::DANGLING);
    }

    pub fn spawn(&mut self, tag: u32, x: f32) -> Entity {
        self.server.spawn((Replicated::NEARBY, Tag(tag), at(x)))
    }

    pub fn set(&mut self, entity: Entity, component: impl Send + Sync + 'static) {
        self.server.edit().insert(entity, (component,)).unwrap();
    }

    /// Makes a player look from `x`.
    pub fn look(&mut self, player: usize, x: f32, viewer: Viewer) {
        let body = (Replicated::NEARBY, at(x), viewer);
        self.server.edit().insert(self.players[player].connection, body).unwrap();
    }

    pub fn carry(&mut self) {
        self.players.iter_mut().for_each(|player| player.link.carry(self.now));
    }

    /// A tick of the server, whose packets arrive if the link has no delay, and no client's frame.
    pub fn tick_server(&mut self) {
        self.now += STEP;
        self.carry();
        self.server.tick().unwrap();
        self.carry();
    }

    pub fn run(&mut self, ticks: usize) {
        for _ in 0..ticks {
            self.tick_server();
            self.players.iter_mut().for_each(|player| player.app.tick().unwrap());
        }
    }

    pub fn mismatches(&mut self) -> usize {
        let truth = Truth::of(&self.server);
        self.players.iter_mut().map(|player| truth.client_mismatches(&mut player.app)).sum()
    }
}
