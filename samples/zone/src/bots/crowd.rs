//! Drives the bots tick by tick, takes them from zone to zone, and measures what they are sent.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::{Bot, NetApp, Protocol, Received, Status, Swarm, Token};

use super::driver::{Driver, Heard, own};
use crate::access::Access;
use crate::atlas::Transfer;
use crate::game::economy::Shopper;
use crate::game::{self, Gait, Map, TICK_HZ};
use crate::measure::{GapMeter, NEAR_M, Sightings, Times};
use crate::terrain::{Ground, Terrain};

/// About this many of the bots, from the first to join to the last, measure gaps and responses.
const SAMPLED: usize = 32;
const RECEIVE_INTERVAL: Duration = Duration::from_millis(2);

/// How many bots there are, and how they behave.
#[derive(Clone, Copy)]
pub struct Habits {
    pub count: u32,
    pub seed: u64,
    /// For each bot.
    pub deals_per_s: f32,
    /// For the whole crowd.
    pub rejoins_per_s: f32,
}

pub struct Crowd {
    pub swarm: Swarm,
    pub shopper: Shopper,
    pub heard: Heard,
    pub transfers: usize,
    pub gaps: GapMeter,
    pub responses: Times,
    access: Access,
    protocol: Protocol,
    habits: Habits,
    map: Option<Map>,
    drivers: Vec<Driver>,
    /// One for each sampled bot.
    sightings: Vec<Sightings>,
    /// The totals of connections that have been replaced.
    retired: [u64; 3],
    random: fastrand::Rng,
    start: Instant,
    next_send: Instant,
}

fn counts(received: &Received) -> [u64; 3] {
    [received.ticks, received.datagrams, received.datagrams_sent]
}

fn stride(count: u32) -> usize {
    (count as usize).div_ceil(SAMPLED).max(1)
}

fn new_bot(protocol: &Protocol, token: Token, is_sampled: bool) -> Bot {
    let mut bot = Bot::new(protocol, token);
    if is_sampled {
        bot.watch::<Transform>();
        bot.watch::<Gait>();
    }
    bot
}

fn token(access: &Access, index: usize) -> Result<Token> {
    access.token(&format!("bot-{}", index + 1))
}

impl Crowd {
    pub fn new(
        access: &Access,
        (terrain, ground): (&Terrain, Option<&Ground>),
        habits: Habits,
    ) -> Result<Self> {
        let mut app = App::with_threads(&Threads::new(1)?);
        terrain.add_to(app.insert_resource(Clock::new(TICK_HZ)?).add_plugin(game::protocol));
        let protocol = app.protocol()?;
        let (all, stride) = (0..habits.count as usize, stride(habits.count));
        let bot = |at: usize| Ok(new_bot(&protocol, token(access, at)?, at.is_multiple_of(stride)));
        let bots = all.clone().map(bot).collect::<Result<_>>()?;
        let mut random = fastrand::Rng::with_seed(!habits.seed);
        Ok(Self {
            swarm: Swarm::connect(access.address, access.trust, bots)?,
            shopper: Shopper::new(habits.seed, habits.deals_per_s),
            heard: Heard::default(),
            transfers: 0,
            gaps: GapMeter::default(),
            responses: Times::default(),
            access: access.clone(),
            protocol,
            habits,
            map: ground.map(|ground| Map::new(ground.navigation.clone())),
            drivers: all.clone().map(|_| Driver::new(random.u64(..))).collect(),
            sightings: all.step_by(stride).map(|_| Sightings::default()).collect(),
            retired: [0; 3],
            random,
            start: Instant::now(),
            next_send: Instant::now(),
        })
    }

    pub fn reset_meters(&mut self) {
        (self.gaps, self.responses) = Default::default();
        self.sightings.fill_with(Sightings::default);
    }

    /// Counts the waits of the moving entities that are still owed an update, since `start` at most.
    pub fn close_gaps(&mut self, start: Instant) {
        let (now, usual) = (Instant::now(), self.gaps.report());
        let sampled = self.swarm.bots().iter().step_by(stride(self.habits.count));
        for (bot, sightings) in sampled.zip(&self.sightings) {
            let Some(own) = own::<Transform>(bot) else { continue };
            for seen in
                bot.entities().filter(|seen| seen.get().is_some_and(|it: Gait| it != Gait::Idle))
            {
                let gap = now - sightings.last(seen.id()).unwrap_or(start);
                let place = seen.get::<Transform>().unwrap_or(own).translation;
                self.gaps.record_unfinished(gap, &usual, own.translation, place);
            }
        }
    }

    /// The ticks heard of, the datagrams that arrived and those that were sent, over all bots.
    pub fn totals(&self) -> [u64; 3] {
        let add = |sum: [u64; 3], more: [u64; 3]| std::array::from_fn(|at| sum[at] + more[at]);
        self.swarm.bots().iter().map(|bot| counts(bot.received())).fold(self.retired, add)
    }

    /// Takes in what has arrived, and then sends if a tick is due or sleeps a little.
    pub fn step(&mut self) -> Result {
        self.swarm.receive();
        let now = Instant::now();
        self.measure(now);
        if now < self.next_send {
            std::thread::sleep(RECEIVE_INTERVAL.min(self.next_send - now));
            return Ok(());
        }
        self.next_send = now.max(self.next_send + Duration::from_secs(1) / TICK_HZ);
        let leaving = self.habits.rejoins_per_s / TICK_HZ as f32 / self.habits.count as f32;
        for index in 0..self.drivers.len() {
            let bot = &mut self.swarm.bots_mut()[index];
            let transfer = bot.messages::<Transfer>().next();
            if let Some(transfer) = transfer {
                let (address, token) = transfer.destination()?;
                self.rejoin(index, address, token);
                self.transfers += 1;
            } else if *bot.status() != Status::Connected {
                continue;
            } else if self.random.f32() < leaving {
                self.rejoin(index, self.access.address, token(&self.access, index)?);
            } else {
                self.drivers[index].drive(
                    bot,
                    self.map.as_mut(),
                    self.start,
                    now,
                    &mut self.heard,
                )?;
                self.shopper.act(bot)?;
            }
        }
        self.swarm.send();
        Ok(())
    }

    fn rejoin(&mut self, index: usize, address: SocketAddr, token: Token) {
        let stride = stride(self.habits.count);
        let bot = new_bot(&self.protocol, token, index.is_multiple_of(stride));
        let old = counts(self.swarm.replace(index, bot, address).received());
        self.retired.iter_mut().zip(old).for_each(|(sum, count)| *sum += count);
        self.drivers[index] = Driver::new(self.random.u64(..));
        if index.is_multiple_of(stride) {
            self.sightings[index / stride] = Sightings::default();
        }
    }

    fn measure(&mut self, now: Instant) {
        let all = self.swarm.bots_mut().iter_mut().zip(&mut self.drivers);
        for ((bot, driver), sightings) in
            all.step_by(stride(self.habits.count)).zip(&mut self.sightings)
        {
            driver.response(bot, now).into_iter().for_each(|time| self.responses.record(time));
            let own = own::<Transform>(bot);
            bot.take_updates(|seen, arrived| {
                let gap = sightings.note(seen.id(), seen.get().unwrap_or_default(), now);
                // One that comes whole from afar may have been out of view. One nearby was only stale.
                if let (Some(gap), Some(own), Some(other)) = (gap, own, seen.get::<Transform>())
                    && (!arrived || own.translation.distance(other.translation) <= NEAR_M)
                {
                    self.gaps.record(gap, own.translation, other.translation);
                }
            });
        }
    }
}
