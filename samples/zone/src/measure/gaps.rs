//! How long a viewer waits between two updates of a moving entity.

use std::time::{Duration, Instant};

use ahash::AHashMap;
use hecaton::glam::Vec3;
use hecaton_net::NetId;

use super::times::Times;
use crate::game::Gait;
use crate::report::NearAndFar;

pub const NEAR_M: f32 = 32.0;
/// When its table is full, a viewer forgets the entities that it has not heard of for this long.
const MEMORY: Duration = Duration::from_secs(60);

/// When one viewer last heard of each entity that was moving then.
#[derive(Default)]
pub struct Sightings(AHashMap<NetId, Instant>);

impl Sightings {
    /// Notes an update, and returns the time since the last if the entity has been moving.
    pub fn note(&mut self, id: NetId, gait: Gait, now: Instant) -> Option<Duration> {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, last| now - *last < MEMORY);
        }
        let last = if gait == Gait::Idle { self.0.remove(&id) } else { self.0.insert(id, now) };
        // Two components of one update count once.
        last.map(|last| now - last).filter(|gap| !gap.is_zero())
    }
}

#[derive(Default)]
pub struct GapMeter {
    near: Times,
    far: Times,
}

impl GapMeter {
    pub fn record(&mut self, gap: Duration, eye: Vec3, entity: Vec3) {
        if eye.distance(entity) <= NEAR_M { &mut self.near } else { &mut self.far }.record(gap);
    }

    pub fn report(&self) -> NearAndFar {
        NearAndFar { near: self.near.percentiles().p99, far: self.far.percentiles().p99 }
    }
}
