//! How well the crowd keeps out of each other and the walls, and gets where it is going.

use ahash::AHashMap;
use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_collision::{Character, Collider, Solids};
use hecaton_navigation::{Agent, Navigation, Status};

use super::mean;
use super::report::CrowdReport;
use crate::game::{MOB, PLAYER, TICK_HZ};

/// Each character is looked at once in this many ticks.
const SAMPLE_TICKS: u64 = 2 * TICK_HZ as u64;
/// Two are overlapping within this share of their radii.
const OVERLAP: f32 = 0.75;
/// A mob is stuck if its goal is further than this, and it has come no nearer for that long.
const STUCK_M: f32 = 10.0;
const STUCK_TICKS: u64 = 10 * TICK_HZ as u64;

/// A mob's goal, the least that was left of its way there, and when that was.
struct Progress {
    goal: (Option<Vec3>, Option<Entity>),
    least_m: f32,
    since: Tick,
}

/// The resource with the counts so far.
#[derive(Default)]
pub struct CrowdMeter {
    sampled: u64,
    overlapping: u64,
    in_walls: u64,
    travelling: u64,
    stuck: u64,
    progress: AHashMap<Entity, Progress>,
}

impl CrowdMeter {
    /// Returns the figures, and starts counting again.
    pub fn take_report(&mut self) -> CrowdReport {
        let Self { sampled, overlapping, in_walls, travelling, stuck, progress } =
            std::mem::take(self);
        self.progress = progress;
        CrowdReport {
            overlapping: mean(overlapping as f64, sampled as f64),
            in_walls: (sampled > 0).then_some(in_walls),
            stuck: mean(stuck as f64, travelling as f64),
        }
    }

    fn note_progress(&mut self, mob: Entity, agent: &Agent, left_m: Option<f32>, now: Tick) {
        let Some(left_m) = left_m.filter(|&left| left > STUCK_M) else {
            self.progress.remove(&mob);
            return;
        };
        let fresh = || Progress {
            goal: (agent.destination(), agent.following()),
            least_m: left_m,
            since: now,
        };
        let known = self.progress.entry(mob).or_insert_with(fresh);
        // Being jostled a few centimetres is no progress.
        if known.goal != fresh().goal || left_m < known.least_m - 0.1 {
            *known = fresh();
        }
        self.travelling += 1;
        self.stuck += u64::from(now.0 - known.since.0 >= STUCK_TICKS);
    }
}

/// It runs after the spatial index is updated.
pub fn sample_crowd(
    (time, index, solids, navigation): (Res<Time>, Res<SpatialIndex>, Res<Solids>, Res<Navigation>),
    all: Query<(Entity, &Character, &Transform, Option<&Agent>)>,
    mut meter: ResMut<CrowdMeter>,
) {
    let is_due =
        |entity: Entity| (time.tick().0 + u64::from(entity.id())).is_multiple_of(SAMPLE_TICKS);
    let trunk = Collider::capsule(0.1, 1.2).with_offset(Vec3::Y * 1.1);
    for (entity, body, place, agent) in all.iter().filter(|found| is_due(found.0)) {
        let here = place.translation;
        let mut near = index.in_radius(here, OVERLAP * 2.0 * body.radius, PLAYER | MOB);
        meter.sampled += 1;
        meter.overlapping += u64::from(near.any(|other| other.entity != entity));
        let has_ground = solids.cast_ray(here + Vec3::Y * 0.5, Vec3::NEG_Y * 100.0).is_some();
        meter.in_walls +=
            u64::from(!has_ground || solids.cast_shape(&trunk, place, Vec3::ZERO).is_some());
        let Some(agent) = agent else { continue };
        // One that is still waiting for its path has at least the straight way to go.
        let goal = agent.destination().or(agent.following().and_then(|it| index.position(it)));
        let is_on_its_way =
            matches!(agent.status(), Status::Moving | Status::Blocked | Status::OffMesh);
        let left_m = goal
            .filter(|_| is_on_its_way)
            .map(|goal| agent.path(&navigation).map_or(goal.distance(here), |path| path.length()));
        meter.note_progress(entity, agent, left_m, time.tick());
    }
}
