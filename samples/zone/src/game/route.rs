//! How bots and the headless client find their way in a level. They have a player's controls, so they
//! steer from corner to corner of a path.

use hecaton::prelude::*;
use hecaton_navigation::{NavMesh, Navigation, Pathfinder};

use super::places::Reach;
use super::walking::{WALK_M_PER_S, heading_of};
use super::{Steer, TICK_HZ};

/// It heads for the next corner from this far, as it takes that long to turn.
const CORNER_M: f32 = 1.2;
/// With no path, it looks for one again after this long.
const RETRY_TICKS: u32 = TICK_HZ;

/// What all the routes of one thread share.
pub struct Map {
    navigation: Navigation,
    pathfinder: Pathfinder,
}

impl Map {
    pub fn new(navigation: Navigation) -> Self {
        Self { navigation, pathfinder: Pathfinder::default() }
    }

    pub fn mesh(&self) -> &NavMesh {
        self.navigation.mesh()
    }
}

pub struct Route {
    random: fastrand::Rng,
    /// The next is last.
    corners: Vec<Vec3>,
    /// Until it gives up on the next corner.
    ticks_left: u32,
}

impl Route {
    pub fn new(seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), corners: Vec::new(), ticks_left: 0 }
    }

    /// Makes it choose afresh, as after it has been led elsewhere.
    pub fn abandon(&mut self) {
        self.ticks_left = 0;
    }

    /// `wanted` for one tick, turned towards the next corner.
    pub fn steer(&mut self, wanted: Steer, (here, reach): (Vec3, Reach), map: &mut Map) -> Steer {
        let passed = self.corners.pop_if(|corner| corner.xz().distance(here.xz()) < CORNER_M);
        if self.ticks_left == 0 || (passed.is_some() && self.corners.is_empty()) {
            let Map { navigation, pathfinder } = map;
            let goal = reach.stroll(here, navigation.mesh(), &mut self.random);
            let path = goal.and_then(|goal| pathfinder.path(navigation.mesh(), here, goal).ok());
            self.corners = path.unwrap_or_default().points.into_iter().skip(1).rev().collect();
        }
        let way = self.corners.last().map(|&corner| corner - here);
        if self.ticks_left == 0 || passed.is_some() {
            let seconds = way.unwrap_or_default().length() / WALK_M_PER_S;
            self.ticks_left = RETRY_TICKS + (seconds * TICK_HZ as f32) as u32;
        }
        self.ticks_left -= 1;
        Steer { heading: way.map_or(wanted.heading, heading_of), ..wanted }
    }
}
