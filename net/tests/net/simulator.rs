//! A random game over random bad links, checked against a plain model of who may see what.
//! `SIMULATOR_SEEDS=FIRST..END` runs more, or one again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_net::*;

use crate::rig::*;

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

/// On the server, the plain form of an entity's `Replicated`.
#[derive(Clone, Copy)]
struct Audience {
    reach: u8,
    group: Option<Group>,
}

/// An entity as one client should have it. The health of a restless one is the tick.
#[derive(Clone, Debug, PartialEq)]
struct Seen {
    place: Option<Transform>,
    health: Option<Health>,
    label_bytes: Option<usize>,
    secret: Option<Secret>,
    owned: bool,
}

fn seen(app: &App, entity: Entity, owned: bool, secret: bool) -> Seen {
    Seen {
        place: app.get(entity).copied(),
        health: app.get(entity).copied(),
        label_bytes: app.get::<Label>(entity).map(|label| label.0.len()),
        secret: app.get(entity).copied().filter(|_| secret),
        owned,
    }
}

/// One connection's past.
#[derive(Default)]
struct Model {
    name: String,
    visible: BTreeMap<u32, Entity>,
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
    models: Vec<Model>,
}

impl Simulation {
    fn place(&mut self) -> Transform {
        Transform::from_xyz(self.random.i32(-40..40) as f32, 0.0, self.random.i32(-10..10) as f32)
    }

    fn set_audience(&mut self, entity: Entity) {
        let audience = Audience {
            reach: self.random.u8(..8),
            group: self.random.bool().then(|| Group(self.random.u64(..3))),
        };
        let reach =
            [Replicated::EVERYWHERE, Replicated::PRIVATE].into_iter().nth(audience.reach.into());
        let replicated =
            audience.group.into_iter().fold(reach.unwrap_or_default(), Replicated::in_group);
        self.rig.server.edit().insert(entity, (audience, replicated)).unwrap();
    }

    fn spawn(&mut self) {
        self.next_tag += 1;
        let place = self.place();
        let entity = self.rig.server.spawn((Tag(self.next_tag), place));
        self.set_audience(entity);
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
                2..5 => self.set_audience(entity),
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
                30..33 if other != entity && server.get::<Tag>(other).is_some() => {
                    let above =
                        |&child: &Entity| server.get::<Parent>(child).map(|parent| parent.0);
                    if std::iter::successors(Some(other), above).all(|ancestor| ancestor != entity)
                    {
                        self.rig.set(entity, Parent(other));
                    }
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
        let Some(viewer) = server.get::<Viewer>(*client) else { return };
        let (index, before) =
            (server.resource::<SpatialIndex>(), std::mem::take(&mut model.visible));
        for &entity in &self.entities {
            let (Some(&Tag(tag)), Some(audience)) =
                (server.get(entity), server.get::<Audience>(entity))
            else {
                continue;
            };
            let radius =
                viewer.radius + if before.contains_key(&tag) { viewer.hysteresis } else { 0.0 };
            let within = |eye: Vec3| {
                eye.xz().distance_squared(index.position(entity).unwrap().xz()) <= radius * radius
            };
            let is_near = radius.is_infinite() || index.position(*client).is_some_and(within);
            let owned = server.get(entity) == Some(&Owner(*client));
            let shares_a_group = audience.group.is_some_and(|group| viewer.groups.contains(&group));
            if owned || shares_a_group || audience.reach == 0 || (audience.reach > 1 && is_near) {
                model.visible.insert(tag, entity);
                let (states, now) =
                    (model.allowed.entry(tag).or_default(), seen(server, entity, owned, owned));
                states.extend((states.last() != Some(&now)).then_some(now));
            }
        }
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
        let mut is_final = held.keys().eq(model.visible.keys());
        for (tag, &entity) in &held {
            let now = seen(&player.app, entity, player.app.get::<Owned>(entity).is_some(), true);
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
        players.map(|player| self.check(player)).collect::<BTreeSet<_>>() == [true].into()
    }
}

/// Returns how many entities the players ended with.
fn simulate(threads: &Threads, seed: u64) -> usize {
    let (mut random, mut config) = (Rng::with_seed(seed), ServerConfig::in_memory());
    (config.history, config.viewer) = (Some(STEP * random.u32(2..40)), Viewer::within(10.0, 0.0));
    let (rig, models) =
        (Rig::on(threads.clone(), 2, protocol, config), vec![Model::default(), Model::default()]);
    let scale = if seed.is_multiple_of(CROWDED_SEEDS) { 20 } else { 1 };
    let mut game = Simulation { random, rig, entities: Vec::new(), scale, next_tag: 0, models };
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
