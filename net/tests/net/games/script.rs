//! What the players and the server do in each tick, as a seed picks it.

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton_net::*;

use super::game::*;
use super::history::{Audience, History, Jumps};
use super::messages::{About, Double, News, Sent};
use super::plan::Plan;
use super::predicted::Inputs;

/// Well out of sight.
const FAR: f32 = 150.0;
const MAX_ENTITIES: usize = 12;
const FIRST: Tag = Tag(Kind::Player, 0);
const SECOND: Tag = Tag(Kind::Player, 1);

pub struct Script {
    plan: Plan,
    random: Rng,
    /// The last number that an entity, a cast or a request was given.
    number: u32,
    /// How many have joined, and have not begun to leave.
    pub players: usize,
    pub has_second_left: bool,
    walks: [f32; 2],
    /// By player, the ticks of outage that are left.
    outages: [u64; 2],
    /// The ticks for which the server goes on changing every actor, so that each is rolled back.
    wind: u32,
    pub casts: [u32; 2],
    /// What was done, for the report of a failure.
    pub log: Vec<String>,
}

fn next_tick(server: &App) -> u64 {
    server.resource::<Clock>().tick().0 + 1
}

impl Script {
    pub fn new(plan: Plan, random: Rng) -> Self {
        let (players, has_second_left, walks, outages, wind, casts, log) = Default::default();
        Self { plan, random, number: 1, players, has_second_left, walks, outages, wind, casts, log }
    }

    fn note(&mut self, server: &App, what: std::fmt::Arguments) {
        self.log.push(format!("{}: {what}", next_tick(server)));
    }

    fn next_number(&mut self) -> u32 {
        self.number += 1;
        self.number
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn populate(&mut self, server: &mut App) {
        (0..3).for_each(|_| self.spawn(server));
    }

    pub fn tick(&mut self, bed: &mut Testbed) {
        (0..self.players).for_each(|player| self.play(bed, player));
        let server = &mut bed.server;
        if self.wind > 0 {
            self.wind -= 1;
            let mut edit = server.edit();
            for actor in Vec::from_iter(edit.entities_with::<Actor>()) {
                edit.get_mut::<Actor>(actor).unwrap().hash ^= 1;
            }
        }
        // The history is the script's view of the world, so at most one thing changes in a tick.
        match self.random.u8(..12) {
            0 => self.spawn(server),
            1 => self.despawn(server),
            2 | 3 => self.reparent(server),
            4 => self.teleport(server),
            5 | 6 => self.hand_over(server),
            7 => self.change_audience(server),
            8 => self.change_values(server),
            9 | 10 if !self.plan.is_calm => self.interfere(server),
            _ => {}
        }
        if self.one_in(6) {
            self.tell(server);
        }
    }

    /// Has the second player leave, or be thrown out, unless it would take the first one along.
    pub fn dismiss_second(&mut self, bed: &mut Testbed) {
        let last = bed.server.resource::<History>().last();
        if self.has_second_left || last.lineage(FIRST).any(|it| it == SECOND) {
            return;
        }
        match (last.0.get(&SECOND).map(|it| it.entity), self.random.bool()) {
            (Some(entity), true) => bed.server.resource::<Server>().disconnect(entity, "bye"),
            _ => bed.client(1).resource_mut::<Client>().disconnect(),
        }
        bed.link(1).outage = false;
        (self.players, self.has_second_left) = (1, true);
        self.note(&bed.server, format_args!("player 1 leaves"));
    }

    /// Lets go of everything.
    pub fn stop(&mut self, bed: &mut Testbed) {
        self.note(&bed.server, format_args!("stop"));
        for player in 0..self.players {
            bed.set_input(player, Controls { player: Some(player as u32), ..Controls::default() });
            bed.link(player).outage = false;
        }
        bed.conditions.loss = 0.0;
        let mut edit = bed.server.edit();
        for entity in Vec::from_iter(edit.entities_with::<Velocity>()) {
            if !self.plan.is_calm || edit.get::<Predicted>(entity).is_none() {
                edit.remove::<Velocity>(entity);
            }
        }
    }

    fn play(&mut self, bed: &mut Testbed, player: usize) {
        if self.one_in(8) {
            self.walks[player] = self.random.i8(-1..=1).into();
        }
        // The model knows of a cast from the tick that first predicts it.
        let may_cast = bed.client(player).resource::<Inputs>().has_begun();
        let controls = Controls {
            player: Some(player as u32),
            walk: self.walks[player],
            cast: if self.one_in(6) && may_cast { self.next_number() as u16 } else { 0 },
            throw: self.one_in(12),
            grab: self.one_in(12),
        };
        self.casts[player] += u32::from(controls.cast != 0);
        bed.set_input(player, controls);
        if self.one_in(30) {
            let (number, client) = (self.next_number(), bed.client(player));
            client.run_once(move |mut ask: Requester<Double>| ask.send(Double(number))).unwrap();
            client.resource_mut::<Sent>().requests.push(number);
        }
        self.outages[player] = self.outages[player].saturating_sub(1);
        if !self.plan.is_clean && self.one_in(60) {
            let ticks = self.plan.ticks(self.random.u64(50..700));
            self.outages[player] = ticks;
            self.note(&bed.server, format_args!("player {player} is cut off for {ticks} ticks"));
        }
        bed.link(player).outage = self.outages[player] > 0;
    }

    /// One of the entities of these kinds. In a calm game, none that is predicted.
    fn pick(&mut self, server: &App, kinds: &[Kind]) -> Option<(Tag, Entity)> {
        let last = server.resource::<History>().last();
        // A player who is leaving goes at the start of a frame, with all that is below it.
        let stays = |tag: &Tag| !self.has_second_left || last.lineage(*tag).all(|it| it != SECOND);
        let all = last.0.iter();
        let is_fit =
            |tag: &Tag| kinds.contains(&tag.0) && (!self.plan.is_calm || tag.0 == Kind::Prop);
        let fit = Vec::from_iter(
            all.filter(|it| is_fit(it.0) && stays(it.0)).map(|it| (*it.0, it.1.entity)),
        );
        self.random.choice(fit)
    }

    fn place(&mut self, may_be_far: bool) -> Vec3 {
        let x = if may_be_far && self.one_in(3) { FAR } else { 0.0 };
        Vec3::new(x + self.random.f32() * 30.0 - 15.0, 0.0, self.random.f32() * 30.0 - 15.0)
    }

    fn velocity(&mut self) -> Velocity {
        Velocity([Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::ZERO][self.random.usize(..4)] * SPEED)
    }

    fn audience(&mut self, may_be_private: bool) -> (Audience, Replicated) {
        let reach = self.random.u8(..6);
        let audience = Audience {
            is_everywhere: reach == 0,
            is_private: reach == 1 && may_be_private,
            access: self.one_in(2).then(|| self.random.u32(..2)),
            has_send_rate: !self.plan.is_clean && self.one_in(6),
        };
        let mut replicated = match audience {
            Audience { is_everywhere: true, .. } => Replicated::EVERYWHERE,
            Audience { is_private: true, .. } => Replicated::PRIVATE,
            _ => Replicated::NEARBY,
        };
        if let Some(player) = audience.access {
            replicated = replicated.with_group_access(Group(player.into()));
        }
        if audience.has_send_rate {
            replicated = replicated.with_send_rate(5.0);
        }
        (audience, replicated.with_priority([1.0, 1.0, 0.0, 4.0][self.random.usize(..4)]))
    }

    fn spawn(&mut self, server: &mut App) {
        if server.edit().entities_with::<Tag>().count() >= MAX_ENTITIES {
            return;
        }
        let kinds = [Kind::Prop, Kind::Prop, Kind::Prop, Kind::Cart, Kind::Ball, Kind::Coin];
        let kind = kinds[self.random.usize(..kinds.len())];
        let mut tree = vec![self.spawn_one(server, kind, None)];
        while self.plan.has_hierarchies && kind != Kind::Coin && tree.len() < 4 && self.one_in(2) {
            let parent = tree[self.random.usize(..tree.len())];
            tree.push(self.spawn_one(server, Kind::Prop, Some(parent)));
        }
        if kind != Kind::Coin && self.one_in(2) {
            self.tell_about(server, tree[tree.len() - 1]);
        }
    }

    fn spawn_one(
        &mut self,
        server: &mut App,
        kind: Kind,
        parent: Option<(Tag, Entity)>,
    ) -> (Tag, Entity) {
        let tag = Tag(kind, self.next_number());
        let mut place = Transform::from_translation(self.place(kind == Kind::Prop));
        place.rotate_y(f32::from(self.random.u8(..3)));
        let (audience, replicated) = self.audience(kind != Kind::Coin);
        // In a narrow link, a few of these fill a datagram.
        let bag = Bag(vec![1; self.random.usize(..60)]);
        let entity =
            server.spawn((tag, place, audience, replicated, bag, Secret(tag.1), Orders(tag.1)));
        let mut edit = server.edit();
        edit.set(entity, parent.map(|parent| Parent(parent.1)).as_ref());
        match kind {
            Kind::Cart => edit.insert(entity, actor(tag)).unwrap(),
            Kind::Ball => {
                let reach =
                    PredictedWithin(place.translation.length() + self.random.f32() * 4.0 - 2.0);
                // A calm game cannot stop it, so it has to lie still.
                let velocity =
                    if self.plan.is_calm { Velocity(Vec3::ZERO) } else { self.velocity() };
                edit.insert(entity, (velocity, PredictedWithin(reach.0.max(0.0)))).unwrap();
            }
            Kind::Prop if self.one_in(2) => edit.insert(entity, (self.velocity(),)).unwrap(),
            _ => {}
        }
        let (at, parent) = (place.translation, parent.map(|parent| parent.0));
        self.note(server, format_args!("spawn {tag:?} at {at:.1} in {parent:?}, {audience:?}"));
        (tag, entity)
    }

    fn despawn(&mut self, server: &mut App) {
        let kinds = [Kind::Prop, Kind::Cart, Kind::Ball, Kind::Bomb, Kind::Coin];
        let Some((tag, entity)) = self.pick(server, &kinds) else { return };
        let last = server.resource::<History>().last();
        // To despawn a player would end its connection.
        if ![FIRST, SECOND].into_iter().any(|player| last.lineage(player).any(|it| it == tag)) {
            server.edit().despawn(entity).unwrap();
            self.note(server, format_args!("despawn {tag:?}"));
        }
    }

    fn reparent(&mut self, server: &mut App) {
        let child = self.pick(server, &[Kind::Prop, Kind::Player, Kind::Cart, Kind::Ball]);
        let Some((tag, child)) = child.filter(|_| self.plan.has_hierarchies) else { return };
        let parent = self.pick(server, &[Kind::Prop, Kind::Player, Kind::Cart]);
        let last = server.resource::<History>().last();
        let parent = parent.filter(|parent| last.lineage(parent.0).all(|it| it != tag));
        let parent = parent.filter(|_| !self.one_in(3));
        let shift = move |mut commands: Commands| match parent {
            Some((_, parent)) => commands.attach(child, parent, Keep::World),
            None => commands.detach(child, Keep::World),
        };
        server.run_once(shift).unwrap();
        self.note(server, format_args!("put {tag:?} in {:?}", parent.map(|parent| parent.0)));
    }

    fn teleport(&mut self, server: &mut App) {
        let kinds = [Kind::Prop, Kind::Player, Kind::Cart, Kind::Ball];
        let Some((tag, entity)) = self.pick(server, &kinds) else { return };
        let (place, mut edit) = (self.place(true), server.edit());
        let Jumps(count) = edit.get(entity).copied().unwrap_or_default();
        edit.insert(entity, (Jumps(count + 1),)).unwrap();
        edit.get_mut::<Transform>(entity).unwrap().translation = place;
        server.run_once(move |mut commands: Commands| commands.teleport(entity)).unwrap();
        self.note(server, format_args!("teleport {tag:?} to {place:.1}"));
    }

    fn hand_over(&mut self, server: &mut App) {
        let kinds: &[Kind] = if self.one_in(3) { &[Kind::Prop, Kind::Ball] } else { &[Kind::Cart] };
        let Some((tag, entity)) = self.pick(server, kinds) else { return };
        let player = Tag(Kind::Player, self.random.u32(..3));
        let owner = server.resource::<History>().last().0.get(&player).map(|it| Owner(it.entity));
        server.edit().set(entity, owner.as_ref());
        self.note(server, format_args!("give {tag:?} to {:?}", owner.and(Some(player))));
    }

    fn change_audience(&mut self, server: &mut App) {
        let kinds = [Kind::Prop, Kind::Cart, Kind::Ball];
        let Some((tag, entity)) = self.pick(server, &kinds) else { return };
        let (audience, replicated) = self.audience(true);
        server.edit().insert(entity, (audience, replicated)).unwrap();
        self.note(server, format_args!("make {tag:?} {audience:?}"));
    }

    fn change_values(&mut self, server: &mut App) {
        let kinds = [Kind::Prop, Kind::Cart, Kind::Ball, Kind::Coin];
        let Some((tag, entity)) = self.pick(server, &kinds) else { return };
        let (number, mut edit) = (self.next_number(), server.edit());
        let Bag(bag) = edit.get_mut(entity).unwrap();
        match self.random.usize(..=bag.len()) {
            0 => bag.push(number as u8),
            slot if self.random.bool() => bag[slot - 1] = number as u8,
            slot => _ = bag.remove(slot - 1),
        }
        edit.set(entity, self.random.bool().then_some(&Secret(number)));
        edit.set(entity, self.random.bool().then_some(&Orders(number)));
        edit.set(entity, self.random.bool().then_some(&Marked));
        if matches!(tag.0, Kind::Prop | Kind::Ball) {
            edit.insert(entity, (self.velocity(),)).unwrap();
        }
        self.note(server, format_args!("change {tag:?}"));
    }

    /// Does what no client can predict.
    fn interfere(&mut self, server: &mut App) {
        let kinds = [Kind::Player, Kind::Cart, Kind::Ball, Kind::Bomb];
        let Some((tag, entity)) = self.pick(server, &kinds) else { return };
        let (mut edit, is_on) = (server.edit(), self.random.bool());
        let what = match (tag.0, self.random.u8(..5)) {
            (Kind::Bomb, _) => {
                edit.insert(entity, (Fuse(self.random.u32(1..10)),)).unwrap();
                "fuse"
            }
            (Kind::Ball, _) | (_, 0) => {
                let reach = if is_on { PredictedWithin::SIGHT } else { PredictedWithin(0.0) };
                edit.insert(entity, (reach,)).unwrap();
                "prediction by others"
            }
            (_, 1) => {
                edit.get_mut::<Actor>(entity).unwrap().is_armed = is_on;
                "arms"
            }
            (_, 2) => {
                edit.set(entity, is_on.then_some(&Shield));
                server.resource_mut::<Score>().0 += 100;
                "shield and score"
            }
            _ => {
                self.wind = self.random.u32(1..12);
                "wind"
            }
        };
        self.note(server, format_args!("set the {what} of {tag:?}: {is_on}"));
    }

    fn tell(&mut self, server: &mut App) {
        if let Some(named) = self.pick(server, &[Kind::Prop, Kind::Player, Kind::Cart, Kind::Ball])
        {
            self.tell_about(server, named);
        }
        let tick = next_tick(server);
        server.send(ToClients(To::All, News(tick))).resource_mut::<Sent>().news.push(tick);
    }

    fn tell_about(&mut self, server: &mut App, (tag, entity): (Tag, Entity)) {
        let tick = next_tick(server);
        server.send(ToClients(To::All, About(entity, tag, tick)));
        server.resource_mut::<Sent>().abouts.push((tag, tick));
        self.note(server, format_args!("tell about {tag:?}"));
    }
}
