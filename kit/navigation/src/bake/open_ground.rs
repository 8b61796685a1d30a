//! The shortcut for a tile that has nothing but level ground, as most of a large world's tiles do.

use hecaton::prelude::*;
use hecaton_collision::Solid;

use super::grid::{Grid, HEIGHT_TOLERANCE_M};
use crate::tile::{Heights, Opening, Side, Surface, TILE_CELLS, Tile, Trapezoid};

/// One polygon, if the level top of a convex solid is under all four corners of the grid.
pub fn bake(grid: &Grid, solid: &Solid) -> Option<Tile> {
    let ((min, max), top) = (grid.bounds(), solid.bounds().1.y);
    let corners = [min, max, min.with_x(max.x), max.with_x(min.x)].map(|corner| corner.xz());
    let mut is_covered = [false; 4];
    if solid.is_convex() {
        solid.triangles(min, max, |[a, b, c]| {
            let is_top = a.y.min(b.y).min(c.y) >= top - HEIGHT_TOLERANCE_M;
            for (is_covered, corner) in is_covered.iter_mut().zip(corners) {
                let is_within =
                    |(from, to): (Vec3, Vec3)| (to - from).xz().perp_dot(corner - from.xz()) <= 0.0;
                *is_covered |= is_top && [(a, b), (b, c), (c, a)].into_iter().all(is_within);
            }
        });
    }
    (is_covered == [true; 4]).then(|| {
        let [start, end] = [0, TILE_CELLS].map(|cells| IVec2::splat(grid.margin + cells));
        let (min, max) = (grid.corner(start), grid.corner(end));
        let outline = Trapezoid {
            min_z: min.y,
            max_z: max.y,
            start: Vec2::new(min.x, max.x),
            slope: Vec2::ZERO,
        };
        let (start, end) = (grid.origin + start, grid.origin + end);
        let openings = [
            (Side::MinX, start.x, start.y..end.y),
            (Side::MaxX, end.x, start.y..end.y),
            (Side::MinZ, start.y, start.x..end.x),
            (Side::MaxZ, end.y, start.x..end.x),
        ];
        Tile {
            surfaces: vec![Surface { outline, heights: Heights::Flat(top), cost: 1.0 }],
            openings: openings
                .map(|(side, line, along)| Opening { side, line, along, surface: 0 })
                .into(),
        }
    })
}
