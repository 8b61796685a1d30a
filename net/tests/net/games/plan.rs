//! What a seed decides before its game begins: the features, the rates, the links and who plays when.

use std::time::Duration;

use fastrand::Rng;
use hecaton_net::{Conditions, InputDelay};

use crate::rig::ms;

pub const PLAYED_TICKS: u32 = 36;

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub hz: u32,
    pub frames_a_tick: u32,
    pub first_tick: u64,
    /// The played tick in which a second player joins, if any does. At 0 it is there from the start.
    pub second_joins: Option<u32>,
    /// The one from which that player leaves.
    pub second_leaves: Option<u32>,
    pub link: Conditions,
    /// The link has lag and nothing worse, so all that is shown is known exactly.
    pub is_clean: bool,
    /// The link is clean, and the server does nothing that the first player could not predict.
    pub is_calm: bool,
    /// A tick takes several datagrams, so entities arrive as of different ticks.
    pub is_narrow: bool,
    pub input_delay: InputDelay,
    pub interpolates: bool,
    pub has_hierarchies: bool,
    /// Whether the lift is the server's, or each side has its own.
    pub replicates_lift: bool,
    /// Whether the tide changes after the shared systems have run, or before.
    pub is_tide_late: bool,
    /// Whether a plugin adds the system for that, which puts it after the library's own.
    pub is_tide_a_plugin: bool,
}

impl Plan {
    pub fn new(random: &mut Rng) -> Self {
        let is_clean = random.u8(..5) < 2;
        let mut link = Conditions::new(ms(random.u64(..250)), Duration::ZERO, 0.0);
        if !is_clean {
            link.jitter = link.lag.mul_f64(random.f64() * 0.8);
            link.loss = [0.0, 0.05, 0.15, 0.3][random.usize(..4)];
            link.duplication = [0.0, 0.2][random.usize(..2)];
        }
        let delay = ms(random.u64(..200));
        let delays = [InputDelay::Fixed(delay), InputDelay::UpTo(delay)];
        let late = random.u32(1..PLAYED_TICKS * 2 / 3);
        let second_joins = [None, None, None, Some(0), Some(0), Some(late)][random.usize(..6)];
        Self {
            hz: [10, 15, 20, 30][random.usize(..4)],
            frames_a_tick: 1 + u32::from(random.u8(..4) == 0),
            // Some pass the tick at which 16 bits wrap.
            first_tick: [0, 65_510][random.usize(..2)],
            second_joins,
            second_leaves: second_joins
                .filter(|_| random.u8(..3) == 0)
                .map(|joins| random.u32(joins + 1..PLAYED_TICKS)),
            link,
            is_clean,
            is_calm: is_clean && random.u8(..3) == 0,
            is_narrow: !is_clean && random.bool(),
            input_delay: *delays.get(random.usize(..5)).unwrap_or(&InputDelay::Fixed(ms(0))),
            interpolates: random.u8(..6) > 0,
            has_hierarchies: random.u8(..4) > 0,
            replicates_lift: random.bool(),
            is_tide_late: random.bool(),
            is_tide_a_plugin: random.bool(),
        }
    }

    /// The ticks in this many milliseconds, rounded up.
    pub fn ticks(&self, time_ms: u64) -> u64 {
        (time_ms * u64::from(self.hz)).div_ceil(1000)
    }

    /// How long a client waits for the server's word on a tick.
    pub fn grace(&self) -> u64 {
        self.ticks(151)
    }
}
