//! A random game over random bad links, checked against a plain model of who may see what.
//! `SIMULATOR_SEEDS=FIRST..END` runs more, or one again.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_net::*;

use crate::lists::Shelf;
use crate::rig::*;
use crate::roles::{self, Feint, Orders, Spin};

const PLAYED_TICKS: usize = 60;
const MAX_DRAIN_TICKS: usize = 200;
/// One seed in this many has a crowd that takes many datagrams.
const CROWDED_SEEDS: u64 = 50;

/// Calls `each` for the seeds that the environment variable names, or for `default`, and sums it.
pub fn for_seeds(variable: &str, default: Range<u64>, each: fn(&Threads, u64) -> usize) -> usize {
    let seeds = std::env::var(variable).map_or(default, |text| {
        let (first, end) = text.split_once("..").expect("seeds are FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let threads = Threads::new(1).unwrap();
    let run = |seed| {
        catch_unwind(AssertUnwindSafe(|| each(&threads, seed)))
            .unwrap_or_else(|_| panic!("seed {seed}"))
    };
    threads.jobs().run(|| seeds.map(run).sum())
}

const EVERYWHERE: u8 = 0;
const PRIVATE: u8 = 1;

/// On the server, the plain form of an entity's `Replicated`.
#[derive(Clone, Copy)]
struct Audience {
    /// `EVERYWHERE`, `PRIVATE`, or anything else for nearby.
    reach: u8,
    group: Option<Group>,
    access: Option<Group>,
}

/// A message about an entity, with its tag and the tick. It is registered as reliable and as unreliable.
#[derive(Clone, Replicate)]
struct About<const IS_RELIABLE: bool>(Entity, u32, u32);

fn game(app: &mut App) {
    app.add_plugin(roles::game).message::<About<true>>();
    app.message::<About<false>>().unreliable();
    app.replicate::<Shelf>();
    app.on_client(record::<FromServer<About<true>>>).on_client(record::<FromServer<About<false>>>);
}

/// An entity as one client should have it. The health of a restless one is the tick.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    place: Option<Transform>,
    health: Option<Health>,
    label_bytes: Option<usize>,
    shelf: Option<Shelf>,
    secret: Option<Secret>,
    spin: Option<Spin>,
    orders: Option<Orders>,
    feint: Option<Feint>,
    owned: bool,
}

impl Seen {
    fn of(app: &App, entity: Entity, owned: bool) -> Self {
        Self {
            place: app.get(entity).copied(),
            health: app.get(entity).copied(),
            label_bytes: app.get::<Label>(entity).map(|label| label.0.len()),
            shelf: app.get(entity).cloned(),
            secret: app.get(entity).copied(),
            spin: app.get(entity).copied(),
            orders: app.get(entity).copied(),
            feint: app.get(entity).copied(),
            owned,
        }
    }

    /// What a client in this role is sent of it.
    fn by(self, predicts: bool, is_member: bool) -> Self {
        Self {
            secret: self.secret.filter(|_| self.owned),
            spin: self.spin.filter(|_| predicts),
            orders: self.orders.filter(|_| is_member),
            feint: self.feint.filter(|_| predicts && is_member),
            ..self
        }
    }
}

/// An entity and its ancestors, as far as they are replicated.
fn upwards(server: &App, entity: Entity) -> impl Iterator<Item = (Entity, Audience)> {
    successors(Some(entity), |&child| server.get::<Parent>(child).map(|parent| parent.0))
        .map_while(|entity| Some((entity, *server.get(entity)?)))
}

/// The top of an entity's section: the first private entity above it, or else the root.
fn head(server: &App, entity: Entity) -> Entity {
    let private = upwards(server, entity).find(|(_, audience)| audience.reach == PRIVATE);
    private.or(upwards(server, entity).last()).unwrap().0
}

/// One connection's past.
#[derive(Default)]
struct Model {
    name: String,
    visible: BTreeMap<u32, Entity>,
    /// The tick since which each of those has been visible.
    since: BTreeMap<u32, u32>,
    predicted: BTreeSet<u32>,
    /// Every state in which it was allowed to see each entity.
    allowed: BTreeMap<u32, Vec<Seen>>,
    last_chat: Option<usize>,
}

struct Simulation {
    random: Rng,
    rig: Rig,
    entities: Vec<Entity>,
    /// The entities are kept at 12 times this, and the congestion windows grow with it.
    scale: usize,
    next_tag: u32,
    /// The steps so far.
    tick: u32,
    models: Vec<Model>,
}

impl Simulation {
    fn place(&mut self) -> Transform {
        Transform::from_xyz(self.random.i32(-40..40) as f32, 0.0, self.random.i32(-10..10) as f32)
    }

    fn set_audience(&mut self, entity: Entity) {
        let random = &mut self.random;
        let mut group = || random.bool().then(|| Group(random.u64(..3)));
        let audience = Audience { group: group(), access: group(), reach: random.u8(..8) };
        let reach =
            [Replicated::EVERYWHERE, Replicated::PRIVATE].into_iter().nth(audience.reach.into());
        let replicated =
            audience.group.into_iter().fold(reach.unwrap_or_default(), Replicated::in_group);
        let replicated =
            audience.access.into_iter().fold(replicated, Replicated::with_group_access);
        let replicated = replicated
            .with_priority(random.choice([1.0, 1.0, 0.0, 0.5, 4.0, 50.0]).unwrap())
            .with_send_rate(random.choice([f32::INFINITY, f32::INFINITY, 6.0, 12.0]).unwrap());
        self.rig.server.edit().insert(entity, (audience, replicated)).unwrap();
    }

    fn spawn(&mut self) {
        self.next_tag += 1;
        let place = self.place();
        let entity = self.rig.server.spawn((Tag(self.next_tag), place));
        // The others are parents that are not sent.
        if !self.next_tag.is_multiple_of(11) {
            self.set_audience(entity);
        }
        self.entities.push(entity);
    }

    fn change_world(&mut self, tick: usize) {
        self.entities.retain(|&entity| self.rig.server.get::<Tag>(entity).is_some());
        while self.entities.len() < 12 * self.scale {
            self.spawn();
        }
        for entity in self.entities.clone() {
            let other = self.entities[self.random.usize(..self.entities.len())];
            let roll = self.random.u32(..200);
            let (server, player) = (&mut self.rig.server, self.random.usize(..self.models.len()));
            let Some(&Tag(tag)) = server.get(entity) else { continue };
            if tag % 3 != 0 {
                let step = self.random.i32(-200..200) as f32 / 128.0;
                server.edit().get_mut::<Transform>(entity).unwrap().translation.x += step;
                self.rig.set(entity, Health(tick as f32));
            }
            let server = &mut self.rig.server;
            match roll {
                0 | 1 => server.edit().despawn(entity).unwrap(),
                2..5 if server.get::<Audience>(entity).is_some() => self.set_audience(entity),
                5..10 => {
                    let place = self.place();
                    self.rig.set(entity, place);
                }
                10..13 => self.rig.set(entity, Label("x".repeat(self.random.usize(..7).pow(4)))),
                13 => _ = server.edit().remove::<Label>(entity),
                14..20 => self.rig.set(entity, Secret(self.random.u32(..))),
                20..23 => self.rig.set(entity, Owner(self.rig.players[player].connection)),
                23..26 => self.rig.set(entity, Target(other)),
                26..30 => _ = server.edit().remove::<Parent>(entity),
                30..38 if other != entity && server.get::<Tag>(other).is_some() => {
                    let above =
                        |&child: &Entity| server.get::<Parent>(child).map(|parent| parent.0);
                    if successors(Some(other), above).all(|ancestor| ancestor != entity) {
                        self.rig.set(entity, Parent(other));
                    }
                }
                38..48 => {
                    let number = self.random.u32(..);
                    server.edit().insert(entity, (Spin(number), Feint(number))).unwrap();
                }
                48..58 => self.rig.set(entity, Orders(self.random.u32(..))),
                58 => _ = server.edit().remove::<Orders>(entity),
                // In a crowd, a client with no eye can own more entities than it looks from.
                59..64 if self.scale == 1 => {
                    self.rig.set(entity, PredictedWithin(self.random.u32(..30) as f32));
                }
                64 => self.rig.set(entity, PredictedWithin::SIGHT),
                65 => _ = server.edit().remove::<PredictedWithin>(entity),
                66 => _ = server.edit().remove::<Owner>(entity),
                67..77 => {
                    _ = server.send(ToClients(To::All, About::<true>(entity, tag, self.tick)))
                }
                77..87 => {
                    _ = server.send(ToClients(To::All, About::<false>(entity, tag, self.tick)))
                }
                87 => _ = server.edit().remove::<Shelf>(entity),
                88..180 if tag.is_multiple_of(4) => {
                    let shelf: Shelf = server.get(entity).cloned().unwrap_or_default();
                    self.rig.set(entity, shelf.edited(&mut self.random));
                }
                _ => {}
            }
        }
        self.rig.server.send(ToClients(To::All, Chat(tick.to_string())));
    }

    fn connect(&mut self, player: usize) {
        let random = &mut self.random;
        let mut link = MemoryLink::new(self.rig.server.resource(), random.u64(..));
        link.conditions =
            Conditions::new(ms(random.u64(..300)), ms(random.u64(..200)), random.f64() * 0.4)
                .with_duplication(random.f64() * 0.3);
        (link.datagram_bytes, link.window_bytes) =
            (random.usize(150..1400), self.scale << random.u32(9..16));
        self.models[player] = Model { name: random.u64(..).to_string(), ..Model::default() };
        self.rig.players[player].client().connect_in_memory(&mut link, &self.models[player].name);
        (self.rig.players[player].link, self.rig.players[player].connection) =
            (link, Entity::DANGLING);
    }

    fn change_link(&mut self, player: usize) {
        let (client, roll) = (self.rig.players[player].connection, self.random.u32(..120));
        let link = &mut self.rig.players[player].link;
        link.outage &= self.random.u8(..12) > 0;
        match roll {
            0 => self.connect(player),
            1 | 2 => link.outage = true,
            3 => link.datagram_bytes = self.random.usize(150..1400),
            4..24 if client != Entity::DANGLING => {
                let radius = if roll == 4 { f32::INFINITY } else { self.random.u32(5..30) as f32 };
                let viewer = Viewer::within(radius, self.random.u32(..5) as f32);
                let x = self.place().translation.x;
                let viewer = viewer.in_group(Group(self.random.u64(..5)));
                self.rig.look(player, x, viewer);
            }
            _ => {}
        }
    }

    /// Works out what a player may see after the tick that has just run.
    fn model(&mut self, player: usize) {
        let (server, model) = (&mut self.rig.server, &mut self.models[player]);
        let client = &mut self.rig.players[player].connection;
        if *client == Entity::DANGLING {
            *client = connection(server, &model.name).unwrap_or(*client);
        }
        let (server, client) = (&*server, *client);
        let Some(viewer) = server.get::<Viewer>(client) else { return };
        let index = server.resource::<SpatialIndex>();
        let ground = |entity| index.position(entity).map(|at| at.xz());
        let all = self.entities.iter().filter_map(|&entity| {
            Some((entity, server.get::<Tag>(entity)?.0, *server.get::<Audience>(entity)?))
        });
        let is_owned = |entity| server.get(entity) == Some(&Owner(client));
        let is_in =
            |group: Option<Group>| group.is_some_and(|group| viewer.groups.contains(&group));

        let before = std::mem::take(&mut model.visible);
        let held = all.clone().filter(|it| before.contains_key(&it.1));
        let held: BTreeSet<_> = held.map(|it| head(server, it.0)).collect();
        let mut sections = BTreeSet::new();
        for (entity, _, audience) in all.clone() {
            let was_held = held.contains(&head(server, entity));
            let radius = viewer.radius + if was_held { viewer.hysteresis } else { 0.0 };
            let within =
                |eye: Vec2| eye.distance_squared(ground(entity).unwrap()) <= radius * radius;
            let is_near = radius.is_infinite() || ground(client).is_some_and(within);
            let is_public = upwards(server, entity).all(|(_, above)| above.reach != PRIVATE);
            let is_in_reach = is_public && (audience.reach == EVERYWHERE || is_near);
            if is_owned(entity) || is_in(audience.group) || is_in_reach {
                sections.extend(upwards(server, entity).map(|(above, _)| head(server, above)));
            }
        }

        let own = all.clone().filter(|it| is_owned(it.0)).filter_map(|it| ground(it.0));
        let eyes = ground(client).map_or_else(|| own.collect(), |eye| vec![eye]);
        let predicted = std::mem::take(&mut model.predicted);
        for (entity, tag, audience) in all.filter(|it| sections.contains(&head(server, it.0))) {
            let is_within = |&PredictedWithin(radius): &_| {
                let radius = if predicted.contains(&tag) { radius * 1.1 + 1.0 } else { radius };
                let at = ground(entity).unwrap();
                eyes.is_empty() || eyes.iter().any(|eye| eye.distance(at) <= radius)
            };
            let owned = is_owned(entity);
            let predicts = owned || server.get(entity).is_some_and(is_within);
            let is_member = owned || is_in(audience.group) || is_in(audience.access);
            let mut now = Seen::of(server, entity, owned).by(predicts, is_member);
            if upwards(server, entity).count() == 1 && server.get::<Predicted>(entity).is_none() {
                now.place = index.position(entity).map(Transform::from_translation);
            }
            model.visible.insert(tag, entity);
            model.since.entry(tag).or_insert(self.tick);
            model.predicted.extend(predicts.then_some(tag));
            let states = model.allowed.entry(tag).or_default();
            states.extend((states.last() != Some(&now)).then_some(now));
        }
        model.since.retain(|tag, _| model.visible.contains_key(tag));
    }

    /// Checks what a player holds, and returns whether that is exactly what it should end with.
    fn check(&mut self, player: usize) -> bool {
        let (model, server, player) =
            (&mut self.models[player], &self.rig.server, &mut self.rig.players[player]);
        assert_eq!(ended(&player.app), None);
        for chat in player.chats() {
            let number = chat.parse().unwrap();
            assert!(model.last_chat.replace(number).is_none_or(|last| number == last + 1));
        }
        let all = player.app.world().query_mut::<(Entity, &Tag)>().into_iter();
        let all: Vec<_> = all.map(|(entity, tag)| (tag.0, entity)).collect();
        let held: BTreeMap<_, _> = all.iter().copied().collect();
        assert_eq!(held.len(), all.len(), "a clone");
        let reliable = take::<FromServer<About<true>>>(&mut player.app).into_iter();
        let unreliable = take::<FromServer<About<false>>>(&mut player.app).into_iter();
        let named = reliable.map(|FromServer(About(entity, tag, tick))| (entity, tag, tick));
        for (entity, tag, tick) in named.chain(unreliable.map(|FromServer(it)| (it.0, it.1, it.2)))
        {
            let has_stayed = model.since.get(&tag).is_some_and(|&since| since <= tick);
            assert!(!has_stayed || held.get(&tag) == Some(&entity), "{tag} came after its message");
        }
        let mut is_final = held.keys().eq(model.visible.keys());
        for (tag, &entity) in &held {
            let now = Seen::of(&player.app, entity, player.app.get::<Owned>(entity).is_some());
            let allowed = model.allowed.get(tag).map_or(&[][..], Vec::as_slice);
            assert!(
                allowed.iter().rev().any(|state| *state == now),
                "{tag} was never visible as {now:?}"
            );
            let Some(&original) = model.visible.get(tag) else { continue };
            let own = |target: Entity| held.get(&server.get::<Tag>(target)?.0).copied();
            let target = server
                .get::<Target>(original)
                .map(|it| Target(own(it.0).unwrap_or(Entity::DANGLING)));
            let parent = server.get::<Parent>(original).and_then(|it| own(it.0)).map(Parent);
            is_final &= allowed.last() == Some(&now)
                && (player.app.get(entity), player.app.get(entity))
                    == (target.as_ref(), parent.as_ref());
        }
        is_final
    }

    /// Returns whether every player has what it should end with.
    fn step(&mut self) -> bool {
        self.rig.run(1);
        let players = 0..self.models.len();
        players.clone().for_each(|player| self.model(player));
        self.tick += 1;
        players.map(|player| self.check(player)).collect::<BTreeSet<_>>() == [true].into()
    }
}

/// Returns how many entities the players ended with.
fn simulate(threads: &Threads, seed: u64) -> usize {
    let (mut random, mut config) = (Rng::with_seed(seed), ServerConfig::in_memory());
    (config.history, config.viewer) = (Some(STEP * random.u32(2..40)), Viewer::within(10.0, 0.0));
    let (rig, models) =
        (Rig::on(threads.clone(), 2, self::game, config), vec![Model::default(), Model::default()]);
    let scale = if seed.is_multiple_of(CROWDED_SEEDS) { 20 } else { 1 };
    let mut game =
        Simulation { random, rig, entities: Vec::new(), scale, next_tag: 0, tick: 0, models };
    (0..2).for_each(|player| game.connect(player));
    for tick in 0..PLAYED_TICKS {
        game.change_world(tick);
        (0..2).for_each(|player| game.change_link(player));
        game.step();
    }
    // The links stay as bad as they were. Once right, replicas must stay so while late packets land.
    game.rig.players.iter_mut().for_each(|player| player.link.outage = false);
    let mut settled = 0;
    for _ in 0..MAX_DRAIN_TICKS {
        let is_connected = |player: &mut Player| *player.client().status() == Status::Connected;
        let is_right = game.step() && game.rig.players.iter_mut().all(is_connected);
        settled = if is_right { settled + 1 } else { 0 };
        if settled >= 8 && game.rig.mismatches() == 0 {
            return game.models.iter().map(|model| model.visible.len()).sum();
        }
    }
    panic!("the replicas did not converge");
}

#[test]
fn replicas_hold_only_what_they_may_see_and_converge_exactly() {
    assert!(for_seeds("SIMULATOR_SEEDS", 0..300, simulate) > 0);
}
