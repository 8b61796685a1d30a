//! Where characters start, and how far they may go.

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton_navigation::NavMesh;
use hecaton_net::Replicate;

use super::{CENTRE, Rules};

/// The side of the square at the centre that one character in five stays in, if there is a throng.
pub const THRONG_SIDE_M: f32 = 80.0;
/// In the town, the throng fills the streets round the square too, and the observer starts in one.
const TOWN_THRONG_SIDE_M: f32 = 170.0;
const STREET: Vec3 = Vec3::new(CENTRE.x, 0.0, CENTRE.z + 68.0);
/// The side of the square that everybody stays in when they are gathered on the plain.
const GATHERED_SIDE_M: f32 = 16.0;
/// In a level they take up room, so that square grows until each has this much.
const GATHERED_M2: f32 = 1.2;
/// How far from where it was saved a character may be put, to be on walkable ground.
const RESETTLE_M: f32 = 10.0;
const SPAWN_RADIUS_M: f32 = 8.0;
const STROLL_M: f32 = 50.0;
const MAX_TRIES: usize = 16;

/// Half the side of the square that a character stays in, around the zone's centre.
#[derive(Clone, Copy, PartialEq, Replicate)]
pub struct Reach(pub(super) f32);

impl Reach {
    /// For a level from a file, which has no such square.
    const ANYWHERE: Self = Self(1e6);

    fn random_point(self, random: &mut Rng) -> Vec3 {
        let [x, z] = [(); 2].map(|()| self.0 * (2.0 * random.f32() - 1.0));
        CENTRE + Vec3::new(x, 0.0, z)
    }

    /// Whether a place is inside, or as far out as a runner gets while it turns round.
    fn holds(self, point: Vec3) -> bool {
        (point - CENTRE).abs().max_element() <= self.0 + 4.0
    }

    /// Somewhere to walk to from `here`.
    pub fn stroll(self, here: Vec3, mesh: &NavMesh, random: &mut Rng) -> Option<Vec3> {
        let radius = STROLL_M.min(2.0 * self.0);
        let mut tries =
            (0..MAX_TRIES).map(|_| mesh.random_point_near(here, radius, random.u64(..)));
        tries
            .find(|point| point.is_none_or(|it| self.holds(it)))
            .unwrap_or(mesh.nearest(CENTRE, 2.0))
    }
}

impl Rules {
    fn gathered_side(&self) -> Option<f32> {
        let needed = |players: u32| {
            ((players + self.mobs) as f32 * GATHERED_M2).sqrt().min(crate::town::SQUARE_M)
        };
        self.staging
            .gathered
            .map(|count| GATHERED_SIDE_M.max(self.ground.as_ref().map_or(0.0, |_| needed(count))))
    }

    /// The places of a file's `Spawn` nodes, if the level is from a file.
    fn spawns(&self) -> Option<&[Vec3]> {
        self.ground.as_ref()?.spawns.as_deref()
    }

    pub(super) fn everywhere(&self) -> Reach {
        let side = self.gathered_side().unwrap_or(self.side_m);
        self.spawns().map_or(Reach(side / 2.0), |_| Reach::ANYWHERE)
    }

    /// Where the observer starts, if there is a throng.
    pub(super) fn viewpoint(&self) -> Transform {
        Transform::from_translation(if self.ground.is_some() { STREET } else { CENTRE })
    }

    /// Where a character starts, and how far it may go.
    pub(super) fn settle(&self, mesh: Option<&NavMesh>, random: &mut Rng) -> (Transform, Reach) {
        let is_in_throng = self.staging.throng && self.spawns().is_none() && random.u8(..5) == 0;
        let side = if mesh.is_some() { TOWN_THRONG_SIDE_M.min(self.side_m) } else { THRONG_SIDE_M };
        let reach = if is_in_throng { Reach(side / 2.0) } else { self.everywhere() };
        (self.random_place(reach, mesh, random), reach)
    }

    pub(super) fn random_place(
        &self,
        reach: Reach,
        mesh: Option<&NavMesh>,
        random: &mut Rng,
    ) -> Transform {
        let Some(mesh) = mesh else {
            return Transform::from_translation(reach.random_point(random));
        };
        let anywhere = mesh.random_point(random.u64(..));
        let found = match (self.spawns(), self.gathered_side()) {
            (None, _) => {
                (0..MAX_TRIES).find_map(|_| walkable(mesh, reach.random_point(random), 1.0))
            }
            (Some(spawns), Some(side)) => {
                let square = spawns.first().copied().or(mesh.random_point(0));
                square.and_then(|it| mesh.random_point_near(it, 0.6 * side, random.u64(..)))
            }
            (Some(spawns), None) => {
                let spawn = random.choice(spawns);
                spawn.and_then(|&it| mesh.random_point_near(it, SPAWN_RADIUS_M, random.u64(..)))
            }
        };
        Transform::from_translation(found.or(anywhere).unwrap_or(CENTRE))
    }

    /// Where a character goes on that was saved at `place`, unless that is nowhere that it can be now.
    pub(super) fn resettle(
        &self,
        place: &Transform,
        reach: Reach,
        mesh: Option<&NavMesh>,
    ) -> Option<Transform> {
        let saved = Some(place.translation).filter(|&it| reach.holds(it))?;
        let point = mesh.map_or(Some(saved), |mesh| {
            let is_by_spawn = |&point: &Vec3| {
                self.spawns().into_iter().flatten().any(|&it| mesh.is_connected(it, point))
            };
            walkable(mesh, saved, RESETTLE_M)
                .or(mesh.nearest(saved, RESETTLE_M).filter(is_by_spawn))
        });
        point.map(|point| place.with_translation(point))
    }
}

/// The nearest ground, if that is part of the largest walkable area.
pub fn walkable(mesh: &NavMesh, point: Vec3, within: f32) -> Option<Vec3> {
    let known = mesh.random_point(0)?;
    mesh.nearest(point, within).filter(|&found| mesh.is_connected(found, known))
}
