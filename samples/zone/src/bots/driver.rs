//! One bot's mind: it wanders, hunts the mobs that it comes across, and chats.

use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::Bot;
use hecaton_net::launch::Turn;

use crate::game::{
    BLADE_M, Chat, Effect, Gait, Health, Kind, Map, Reach, Route, Say, Script, Steer, TICK_HZ,
    heading_of,
};

const NOTICE_M: f32 = 10.0;
/// It looks round this often, and at no more than this many.
const LOOK_TICKS: u32 = TICK_HZ;
const MOST_LOOKED_AT: usize = 256;
const TICKS_FOR_EACH_LINE: u32 = 60 * TICK_HZ;
const LINES: [&str; 4] = ["Well met", "Anyone selling a gem?", "Orcs to the north", "Back soon"];

/// What bots have been told of.
#[derive(Default)]
pub struct Heard {
    pub lines: usize,
    pub blows: usize,
}

pub struct Driver {
    script: Script,
    route: Route,
    random: fastrand::Rng,
    /// The way to the mob that it hunts, when it last looked.
    prey: Option<Vec3>,
    /// The gait that it wants, and when it began to, until it has seen its character take it.
    wanted: (Gait, Option<Instant>),
}

impl Driver {
    pub fn new(seed: u64) -> Self {
        let (script, random) = (Script::new(seed, 0.1), fastrand::Rng::with_seed(!seed));
        Self { script, route: Route::new(seed), random, prey: None, wanted: (Gait::Idle, None) }
    }

    pub fn drive(&mut self, turn: &mut Turn, map: Option<&mut Map>, heard: &mut Heard) -> Result {
        let bot = &mut *turn.bot;
        heard.lines += bot.messages::<Chat>().count();
        heard.blows += bot.messages::<Effect>().count();
        let pace = if self.prey.is_some() { LOOK_TICKS / 3 } else { LOOK_TICKS };
        if self.random.u32(..pace) == 0 {
            self.prey = nearest_mob(bot, map.as_deref());
        }
        let hunt = |way: Vec3| Steer {
            heading: heading_of(way),
            gait: if way.length() < 2.0 * BLADE_M { Gait::Walk } else { Gait::Run },
            attack: way.length() < 1.5 * BLADE_M && self.random.u32(..8) == 0,
        };
        let mut steer = self.prey.map(hunt).unwrap_or_else(|| self.script.next());
        if self.prey.is_some() {
            self.route.abandon();
        } else if let Some(map) = map {
            // Until it knows where it is, it might run off a ledge.
            let known = own::<Transform>(bot).map(|place| place.translation).zip(own::<Reach>(bot));
            steer = known.map(|known| self.route.steer(steer, known, map)).unwrap_or_default();
        }
        if steer.gait != self.wanted.0 {
            let is_visible = own::<Gait>(bot).is_some_and(|gait| gait != steer.gait);
            self.wanted = (steer.gait, is_visible.then(Instant::now));
        }
        if self.random.u32(..TICKS_FOR_EACH_LINE) == 0 {
            bot.send(&Say(LINES[self.random.usize(..LINES.len())].into()))?;
        }
        turn.steer(&steer)
    }

    /// The time from a change of gait to the snapshot that shows it, when that has just come.
    pub fn response(&mut self, bot: &Bot, now: Instant) -> Option<Duration> {
        let since = self.wanted.1?;
        // A character that is down does not respond.
        let is_down = own::<Health>(bot).is_none_or(|health| health.0 == 0);
        self.wanted.1.take_if(|_| is_down || own(bot) == Some(self.wanted.0))?;
        (!is_down).then(|| now - since)
    }
}

pub fn own<T: hecaton_net::Replicate>(bot: &Bot) -> Option<T> {
    bot.owned().find_map(|own| own.get())
}

/// The way to it, unless a wall is in between.
fn nearest_mob(bot: &Bot, map: Option<&Map>) -> Option<Vec3> {
    let here = own::<Transform>(bot)?.translation;
    let mobs = bot.entities().take(MOST_LOOKED_AT).filter(|seen| seen.get() == Some(Kind::Mob));
    let near = mobs.filter_map(|mob| {
        let way = mob.get::<Transform>()?.translation - here;
        (way.length() < NOTICE_M && mob.get::<Health>()?.0 > 0).then_some(way)
    });
    let is_in_sight =
        |&way: &Vec3| map.is_none_or(|map| map.mesh().cast_ray(here, here + way).is_none());
    near.min_by(|a, b| a.length().total_cmp(&b.length())).filter(is_in_sight)
}
