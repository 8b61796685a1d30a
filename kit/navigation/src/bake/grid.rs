//! The cells of one tile and its margin.

use hecaton::prelude::*;

use crate::AgentSize;
use crate::tile::TILE_CELLS;

/// Heights this close count as the same.
pub const HEIGHT_TOLERANCE_M: f32 = 0.005;

#[derive(Clone, Copy)]
pub struct Grid {
    pub size: AgentSize,
    pub cell: f32,
    pub margin: i32,
    /// The cells along a side, with both margins.
    pub side: i32,
    /// Where its first cell is among the world's.
    pub origin: IVec2,
    /// The least upward part of a walkable triangle's normal.
    pub min_flatness: f32,
}

impl Grid {
    pub fn new(size: AgentSize, tile: IVec2) -> Self {
        let margin = i32::from(size.cells_per_radius) + 2;
        Self {
            size,
            cell: size.cell(),
            margin,
            side: TILE_CELLS + 2 * margin,
            origin: tile * TILE_CELLS - margin,
            // A slope that was modelled at exactly the limit is walkable.
            min_flatness: size.slope_degrees.to_radians().cos() - 1e-3,
        }
    }

    pub fn cells(&self) -> usize {
        (self.side * self.side) as usize
    }

    pub fn index(&self, cell: IVec2) -> usize {
        (cell.y * self.side + cell.x) as usize
    }

    /// The least corner of a cell, in metres. Every tile gets the same bits for the same corner.
    pub fn corner(&self, cell: IVec2) -> Vec2 {
        (self.origin + cell).as_vec2() * self.cell
    }

    /// A point with its x and z in cells.
    pub fn to_cells(self, point: Vec3) -> Vec3 {
        let flat = (point.xz() - self.corner(IVec2::ZERO)) / self.cell;
        Vec3::new(flat.x, point.y, flat.y)
    }

    /// A box around all that is over or under it.
    pub fn bounds(&self) -> (Vec3, Vec3) {
        const FAR_M: f32 = 1e9;
        let [min, max] = [IVec2::ZERO, IVec2::splat(self.side)].map(|cell| self.corner(cell));
        (Vec3::new(min.x, -FAR_M, min.y), Vec3::new(max.x, FAR_M, max.y))
    }
}
