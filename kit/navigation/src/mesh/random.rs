//! Picks points of the mesh at random.

use fastrand::Rng;
use hecaton::prelude::*;

use super::{NavMesh, Spot};

const MAX_TRIES: usize = 64;

impl NavMesh {
    /// A point of the largest connected part of the mesh, all with the same chance, so never one on a
    /// roof or a table that nobody can reach. The same seed gives the same point.
    pub fn random_point(&self, seed: u64) -> Option<Vec3> {
        let (mut random, all) = (Rng::with_seed(seed), &self.islands.largest);
        let area = random.f64() * all.last()?.1;
        let polygon = all[all.partition_point(|&(_, sum)| sum < area)].0;
        let outline = &self.surface(polygon).outline;
        let mut tries = (0..MAX_TRIES).map(|_| between(outline.bounds(), &mut random));
        let at = tries.find(|&at| outline.contains(at)).unwrap_or(outline.corners()[0]);
        Some(self.point(Spot { polygon, at }))
    }

    /// A point that is connected to `centre` and within `radius` of it on the map, on any storey. Where
    /// there is hardly any such ground, it is the centre's own point. `None` if that is off the mesh.
    pub fn random_point_near(&self, centre: Vec3, radius: f32, seed: u64) -> Option<Vec3> {
        let (mut random, home) = (Rng::with_seed(seed), self.locate(centre)?);
        let (min, max) = self.islands.bounds[self.polygon(home.polygon).island as usize];
        let bounds = (min.max(centre.xz() - radius), max.min(centre.xz() + radius));
        let found = (0..MAX_TRIES).find_map(|_| {
            let at = Some(between(bounds, &mut random))
                .filter(|it| it.distance(centre.xz()) <= radius)?;
            let spots = self.candidates(at, 0.0).map(|polygon| Spot { polygon, at });
            let storeys = spots.filter(|&spot| {
                self.is_same_island(spot, home) && self.surface(spot.polygon).outline.contains(at)
            });
            storeys.min_by_key(|_| random.u32(..))
        });
        Some(self.point(found.unwrap_or(home)))
    }
}

fn between((min, max): (Vec2, Vec2), random: &mut Rng) -> Vec2 {
    min + (max - min) * Vec2::new(random.f32(), random.f32())
}
