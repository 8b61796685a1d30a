//! Finds the mesh near a point.

use hecaton::prelude::*;

use super::{NavMesh, PolygonId, Spot};
use crate::tile::{each_between, tiles_under};

impl NavMesh {
    /// The nearest point of the mesh, if there is one `within` this distance.
    pub fn nearest(&self, point: Vec3, within: f32) -> Option<Vec3> {
        self.nearest_spot(point, within, 1.0).map(|spot| self.point(spot))
    }

    /// Whether both points are near the mesh, and on one connected part of it. This costs no search, and
    /// takes every link to lead both ways.
    pub fn is_connected(&self, one: Vec3, other: Vec3) -> bool {
        self.locate(one)
            .zip(self.locate(other))
            .is_some_and(|(one, other)| self.is_same_island(one, other))
    }

    /// Where an agent or a goal at `point` is on the mesh.
    pub(crate) fn locate(&self, point: Vec3) -> Option<Spot> {
        self.nearest_spot(point, self.size.reach(), 1.0)
    }

    /// Like `locate`, but it prefers ground at the same height. So one on whom a low wall is built steps
    /// aside, and does not end on top of it.
    pub(crate) fn locate_feet(&self, feet: Vec3) -> Option<Spot> {
        self.nearest_spot(feet, self.size.reach(), 4.0)
    }

    /// Of the spots `within` a distance, the nearest when heights count `height_weight` times.
    fn nearest_spot(&self, point: Vec3, within: f32, height_weight: f32) -> Option<Spot> {
        let (mut best, mut least) = (None, f32::MAX);
        for polygon in self.candidates(point.xz(), within) {
            let spot = Spot { polygon, at: self.surface(polygon).outline.nearest(point.xz()) };
            let offset = self.point(spot) - point;
            let weighted = offset.with_y(offset.y * height_weight).length_squared();
            if weighted <= least && offset.length_squared() <= within * within {
                (best, least) = (Some(spot), weighted);
            }
        }
        best
    }

    /// The polygons whose bounds are within `radius` of `centre` on both axes, in their order.
    pub(super) fn candidates(&self, centre: Vec2, radius: f32) -> impl Iterator<Item = PolygonId> {
        let (min, max) = (centre - radius, centre + radius);
        let (first, last) = tiles_under(min, max, self.size.cell());
        // Across a wide square, there are fewer polygons to look at than tiles.
        let is_wide =
            (last.as_vec2() - first.as_vec2() + 1.0).element_product() > self.len() as f32;
        let tiles = (!is_wide).then(|| each_between((first, last))).into_iter().flatten();
        let ranges = tiles.filter_map(|at| self.tiles.get(&at));
        let ids = ranges.flat_map(|(first, tile)| *first..first + tile.surfaces.len() as u32);
        ids.chain(0..if is_wide { self.len() as u32 } else { 0 }).map(PolygonId).filter(
            move |&id| {
                let (low, high) = self.surface(id).outline.bounds();
                (low.cmple(max) & high.cmpge(min)).all()
            },
        )
    }
}
