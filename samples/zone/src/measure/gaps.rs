//! How long a viewer waits between two updates of a moving entity.

use std::time::{Duration, Instant};

use ahash::AHashMap;
use hecaton::glam::Vec3;
use hecaton_net::NetId;
use hecaton_net::launch::Times;

use super::report::NearAndFar;
use crate::game::Gait;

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

    /// When it last heard of an entity that was moving then.
    pub fn last(&self, id: NetId) -> Option<Instant> {
        self.0.get(&id).copied()
    }
}

#[derive(Clone, Default)]
pub struct GapMeter {
    near: Times,
    far: Times,
}

impl GapMeter {
    pub fn record(&mut self, gap: Duration, eye: Vec3, entity: Vec3) {
        if eye.distance(entity) <= NEAR_M { &mut self.near } else { &mut self.far }.record(gap);
    }

    /// Takes a gap that the end of the run has cut short. It tells something only if it is over `usual`.
    pub fn record_unfinished(
        &mut self,
        gap: Duration,
        usual: &NearAndFar,
        eye: Vec3,
        entity: Vec3,
    ) {
        let usual_ms = if eye.distance(entity) <= NEAR_M { usual.near } else { usual.far };
        if usual_ms.is_none_or(|usual_ms| gap.as_secs_f64() * 1e3 > usual_ms) {
            self.record(gap, eye, entity);
        }
    }

    pub fn report(&self) -> NearAndFar {
        NearAndFar { near: self.near.percentiles().p99, far: self.far.percentiles().p99 }
    }
}
