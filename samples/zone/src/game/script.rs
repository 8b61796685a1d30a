//! Wandering: what bots, the headless client and idle mobs do.

use std::f32::consts::TAU;

use super::{Gait, Steer, TICK_HZ};

pub struct Script {
    random: fastrand::Rng,
    /// The share of its legs that it spends standing.
    rests: f32,
    steer: Steer,
    ticks_left: u32,
}

impl Script {
    pub fn new(seed: u64, rests: f32) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            rests,
            steer: Steer::default(),
            ticks_left: 0,
        }
    }

    /// What to do in the next tick. Every few seconds it picks a new heading and gait.
    pub fn next(&mut self) -> Steer {
        if self.ticks_left == 0 {
            let moving = if self.random.bool() { Gait::Run } else { Gait::Walk };
            let gait = if self.random.f32() < self.rests { Gait::Idle } else { moving };
            self.steer = Steer { heading: self.random.f32() * TAU, gait, attack: false };
            self.ticks_left = self.random.u32(2 * TICK_HZ..6 * TICK_HZ);
        }
        self.ticks_left -= 1;
        self.steer
    }
}
