//! Cuts triangles into a fragment for each cell that they touch.

use hecaton::prelude::*;
use hecaton_collision::Solid;
use smallvec::SmallVec;

use super::grid::{Grid, HEIGHT_TOLERANCE_M};

/// In cells. Levels are often built on the lines between cells, and what only touches a cell from
/// outside must not fill it.
const TOUCH: f32 = 0.01;

/// The part of a triangle that is in one cell.
#[derive(Clone, Copy, Default)]
pub struct Fragment {
    pub low: f32,
    pub high: f32,
    /// How far down it is solid: `low`, or the underside of a convex solid.
    pub bottom: f32,
    pub is_walkable: bool,
}

#[derive(Default)]
pub struct Fragments {
    /// Each with the one before it in its cell. The first is unused, so that 0 ends a list.
    all: Vec<(Fragment, u32)>,
    latest: Vec<u32>,
    /// For each cell, the last convex solid that was in it, counted from 1, and its least height there.
    undersides: Vec<(usize, f32)>,
    triangles: Vec<([Vec3; 3], Vec3)>,
}

impl Fragments {
    pub fn rasterise(&mut self, grid: &Grid, solids: &[Solid]) {
        let Self { all, latest, undersides, triangles } = self;
        all.clear();
        all.push(Default::default());
        latest.clear();
        latest.resize(grid.cells(), 0);
        undersides.clear();
        undersides.resize(grid.cells(), (0, 0.0));
        let (min, max) = grid.bounds();
        for (number, solid) in (1..).zip(solids) {
            solid.triangles(min, max, |[a, b, c]| {
                triangles.extend((b - a).cross(c - a).try_normalize().map(|it| ([a, b, c], it)));
            });
            // A convex solid is filled from its top down to its underside, which so has to come first.
            let is_underside = |normal: Vec3| solid.is_convex() && normal.y < -1e-3;
            for &(triangle, normal) in triangles.iter().filter(|it| is_underside(it.1)) {
                cut(grid, triangle, normal, |cell, low, _| {
                    let (owner, least) = undersides[cell];
                    undersides[cell] = (number, if owner == number { least.min(low) } else { low });
                });
            }
            for (triangle, normal) in triangles.drain(..).filter(|it| !is_underside(it.1)) {
                let is_walkable = normal.y >= grid.min_flatness;
                cut(grid, triangle, normal, |cell, low, high| {
                    let (owner, least) = undersides[cell];
                    let bottom = if owner == number { least.min(low) } else { low };
                    let before = std::mem::replace(&mut latest[cell], all.len() as u32);
                    all.push((Fragment { low, high, bottom, is_walkable }, before));
                });
            }
        }
    }

    /// Those in one cell, in no order.
    pub fn in_cell(&self, cell: usize) -> impl Iterator<Item = Fragment> {
        let mut next = self.latest[cell];
        std::iter::from_fn(move || {
            let (fragment, before) = (next != 0).then(|| self.all[next as usize])?;
            next = before;
            Some(fragment)
        })
    }
}

type Polygon = SmallVec<[Vec3; 8]>;

/// Calls `each` with every cell that a triangle is in, and its least and greatest height there.
fn cut(grid: &Grid, triangle: [Vec3; 3], normal: Vec3, mut each: impl FnMut(usize, f32, f32)) {
    // A wall on the line between two cells belongs to the one behind it.
    let corners = triangle.map(|corner| grid.to_cells(corner) - normal.with_y(0.0) * 2.0 * TOUCH);
    let (mut row, mut piece) = (Polygon::new(), Polygon::new());
    let (min, max) = bounds(&corners);
    for z in cells_between(min.z, max.z, grid.side) {
        clip::<2>(&corners, z as f32, &mut row);
        let (min, max) = bounds(&row);
        let is_level = max.y - min.y < HEIGHT_TOLERANCE_M / 4.0;
        for x in cells_between(min.x, max.x, grid.side) {
            let (low, high) = if is_level {
                (min, max)
            } else {
                clip::<0>(&row, x as f32, &mut piece);
                bounds(&piece)
            };
            if low.y <= high.y {
                each(grid.index(IVec2::new(x, z)), low.y, high.y);
            }
        }
    }
}

fn cells_between(min: f32, max: f32, side: i32) -> std::ops::Range<i32> {
    let middle = min.midpoint(max);
    let (first, last) = ((min + TOUCH).min(middle), (max - TOUCH).max(middle));
    first.floor().max(0.0) as i32..(last.floor() + 1.0).min(side as f32) as i32
}

fn bounds(points: &[Vec3]) -> (Vec3, Vec3) {
    points.iter().fold((Vec3::MAX, Vec3::MIN), |(min, max), &it| (min.min(it), max.max(it)))
}

/// The part of a convex polygon that is between `start` and `start + 1` on an axis.
fn clip<const AXIS: usize>(polygon: &[Vec3], start: f32, part: &mut Polygon) {
    part.clear();
    let Some(&(mut from)) = polygon.last() else { return };
    for &to in polygon {
        let (a, b, end) = (from[AXIS], to[AXIS], start + 1.0);
        for line in if a < b { [start, end] } else { [end, start] } {
            if (a < line && line < b) || (b < line && line < a) {
                part.push(from + (to - from) * ((line - a) / (b - a)));
            }
        }
        if start <= b && b <= end {
            part.push(to);
        }
        from = to;
    }
}
