//! One baked square of a mesh: its polygons, their heights, and where their sides are open.

use std::ops::Range;
use std::sync::Arc;

use hecaton::prelude::*;

/// The cells along a tile's side.
pub const TILE_CELLS: i32 = 192;

/// A polygon's side, by the way that it faces. A `Vec2` in this crate is (x, z).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    MinX,
    MaxX,
    MinZ,
    MaxZ,
}

impl Side {
    pub const ALL: [Self; 4] = [Self::MinX, Self::MaxX, Self::MinZ, Self::MaxZ];

    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    pub fn outwards(self) -> IVec2 {
        [IVec2::NEG_X, IVec2::X, IVec2::NEG_Y, IVec2::Y][self as usize]
    }

    /// The point at `along` on a line that faces this way.
    pub fn point(self, line: i32, along: i32) -> IVec2 {
        if self <= Self::MaxX { IVec2::new(line, along) } else { IVec2::new(along, line) }
    }
}

/// A polygon's outline. Two of its sides run along the x axis, and the other two may slant.
#[derive(Clone, Copy, Debug)]
pub struct Trapezoid {
    pub min_z: f32,
    pub max_z: f32,
    /// The x of both slanting sides at `min_z`.
    pub start: Vec2,
    /// How their x changes with z.
    pub slope: Vec2,
}

impl Trapezoid {
    /// The least and the greatest x at `z`.
    #[inline]
    pub fn span_at(&self, z: f32) -> Vec2 {
        self.start + self.slope * (z - self.min_z)
    }

    #[inline]
    pub fn contains(&self, point: Vec2) -> bool {
        self.clamp(point) == point
    }

    /// A point inside: `point` itself if it is, and close to it if it nearly is.
    #[inline]
    pub fn clamp(&self, point: Vec2) -> Vec2 {
        let z = point.y.max(self.min_z).min(self.max_z);
        let span = self.span_at(z);
        Vec2::new(point.x.max(span.x).min(span.y), z)
    }

    pub fn nearest(&self, point: Vec2) -> Vec2 {
        if self.contains(point) {
            return point;
        }
        let [a, b, c, d] = self.corners();
        let on_sides = [(a, b), (b, c), (c, d), (d, a)].into_iter().map(|(from, to)| {
            let along = (point - from).dot(to - from) / from.distance_squared(to);
            from.lerp(to, along.clamp(0.0, 1.0))
        });
        let distance = |other: &Vec2| other.distance_squared(point);
        self.clamp(on_sides.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(a))
    }

    pub fn corners(&self) -> [Vec2; 4] {
        let (start, end) = (self.start, self.span_at(self.max_z));
        [(start.x, self.min_z), (start.y, self.min_z), (end.y, self.max_z), (end.x, self.max_z)]
            .map(Vec2::from)
    }

    pub fn bounds(&self) -> (Vec2, Vec2) {
        let (start, end) = (self.start, self.span_at(self.max_z));
        (Vec2::new(start.x.min(end.x), self.min_z), Vec2::new(start.y.max(end.y), self.max_z))
    }

    pub fn area(&self) -> f32 {
        let middle = self.span_at(self.min_z.midpoint(self.max_z));
        (middle.y - middle.x) * (self.max_z - self.min_z)
    }
}

/// The height of the ground over a polygon.
#[derive(Clone, Debug)]
pub enum Heights {
    Flat(f32),
    Sampled(Arc<Lattice>),
}

/// Heights at even distances, at least two each way.
#[derive(Debug)]
pub struct Lattice {
    pub origin: Vec2,
    pub samples_per_m: Vec2,
    pub size: IVec2,
    pub heights: Box<[f32]>,
}

impl Heights {
    #[inline]
    pub fn at(&self, point: Vec2) -> f32 {
        let lattice = match self {
            Self::Flat(height) => return *height,
            Self::Sampled(lattice) => lattice,
        };
        let at = (point - lattice.origin) * lattice.samples_per_m;
        let corner = at.as_ivec2().clamp(IVec2::ZERO, lattice.size - 2);
        let share = (at - corner.as_vec2()).clamp(Vec2::ZERO, Vec2::ONE);
        let [near, far] = [corner.y, corner.y + 1].map(|row| {
            let pair = &lattice.heights[(row * lattice.size.x + corner.x) as usize..][..2];
            pair[0] + (pair[1] - pair[0]) * share.x
        });
        near + (far - near) * share.y
    }
}

/// A convex piece of walkable ground.
#[derive(Clone, Debug)]
pub struct Surface {
    pub outline: Trapezoid,
    pub heights: Heights,
    pub cost: f32,
}

/// A stretch of a polygon's side through which the ground goes on. It is in the world's cells.
#[derive(Clone, Debug)]
pub struct Opening {
    pub side: Side,
    /// Its x or z, whichever is constant.
    pub line: i32,
    pub along: Range<i32>,
    /// An index into the tile's surfaces.
    pub surface: u32,
}

#[derive(Debug, Default)]
pub struct Tile {
    pub surfaces: Vec<Surface>,
    /// Sorted by side and line.
    pub openings: Vec<Opening>,
}

impl Tile {
    pub fn openings_on(&self, side: Side, line: i32) -> impl Iterator<Item = &Opening> {
        let first = self.openings.partition_point(|it| (it.side, it.line) < (side, line));
        self.openings[first..].iter().take_while(move |it| (it.side, it.line) == (side, line))
    }
}

/// The first and the last tile that a rectangle touches.
pub fn tiles_under(min: Vec2, max: Vec2, cell: f32) -> (IVec2, IVec2) {
    let tile_of = |point: Vec2| (point / (cell * TILE_CELLS as f32)).floor().as_ivec2();
    (tile_of(min), tile_of(max))
}

/// Every point of the grid from `first` to `last`, row by row.
pub fn each_between((first, last): (IVec2, IVec2)) -> impl Iterator<Item = IVec2> {
    (first.y..=last.y).flat_map(move |z| (first.x..=last.x).map(move |x| IVec2::new(x, z)))
}
