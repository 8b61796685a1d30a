//! The places in each cell where an agent can stand, and the steps between them.

use std::ops::Range;

use hecaton::prelude::*;

use super::grid::{Grid, HEIGHT_TOLERANCE_M};
use super::rasterise::{Fragment, Fragments};
use crate::Area;
use crate::marks::PlacedArea;
use crate::tile::{Side, each_between};

/// Costs are decided for squares of this many cells, so that an area's slanting edge cuts few polygons.
const PRICED_CELLS: i32 = 3;
/// A controller does not fit under a ceiling that it would touch.
const HEAD_GAP_M: f32 = 0.02;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Floor {
    /// The height of its highest walkable point, from which an agent steps to the next.
    top: f32,
    /// The height that an agent has to reach to get onto it. It is below `top` on a slope or a bevel,
    /// and above it where something low is in the way.
    lip: f32,
    ceiling: f32,
    /// By `Side`.
    neighbours: [u32; 4],
    pub cost: f32,
}

impl Floor {
    pub fn height(&self) -> f32 {
        (self.top + self.lip.min(self.top)) / 2.0
    }

    pub fn neighbour(&self, side: Side) -> Option<usize> {
        let index = self.neighbours[side as usize];
        (index != NONE).then_some(index as usize)
    }

    pub fn is_blocked(&self) -> bool {
        self.cost >= Area::BLOCKED
    }

    pub fn block(&mut self) {
        self.cost = Area::BLOCKED;
    }

    fn joins(&self, other: &Self, grid: &Grid) -> bool {
        let step = (other.lip - self.top).max(self.lip - other.top);
        let headroom = self.ceiling.min(other.ceiling) - self.top.max(other.top);
        step <= grid.size.climb + HEIGHT_TOLERANCE_M && headroom >= grid.size.height + HEAD_GAP_M
    }
}

#[derive(Default)]
pub struct Floors {
    pub all: Vec<Floor>,
    /// Where each cell's floors start, and where the last one's end.
    starts: Vec<u32>,
}

impl Floors {
    pub fn in_cell(&self, cell: usize) -> Range<usize> {
        self.starts[cell] as usize..self.starts[cell + 1] as usize
    }

    pub fn find(&mut self, grid: &Grid, fragments: &Fragments) {
        self.all.clear();
        self.starts.clear();
        self.starts.push(0);
        let (mut column, side) = (Vec::new(), grid.side as usize);
        for (z, x) in (0..side).flat_map(|z| (0..side).map(move |x| (z, x))) {
            let cell = z * side + x;
            column.clear();
            fragments.in_cell(cell).for_each(|fragment| column.push(fragment));
            column.sort_by(|a, b| b.high.total_cmp(&a.high));
            self.add_column(grid, &column);
            self.starts.push(self.all.len() as u32);
            if x > 0 {
                self.join(grid, cell, cell - 1, Side::MinX);
            }
            if z > 0 {
                self.join(grid, cell, cell - side, Side::MinZ);
            }
        }
    }

    /// Adds a floor wherever the fragments, which are sorted from the top, leave enough headroom.
    fn add_column(&mut self, grid: &Grid, column: &[Fragment]) {
        let mut ceiling = f32::INFINITY;
        for (index, fragment) in column.iter().enumerate() {
            if ceiling - fragment.high >= grid.size.height + HEAD_GAP_M
                && let Some((top, lip)) = footing(&column[index..], grid.size.climb)
            {
                self.all.push(Floor { top, lip, ceiling, neighbours: [NONE; 4], cost: 1.0 });
            }
            ceiling = ceiling.min(fragment.bottom);
        }
    }

    #[inline(always)]
    fn join(&mut self, grid: &Grid, cell: usize, beside: usize, side: Side) {
        for one in self.in_cell(cell) {
            let is_free = |other: &Floor| other.neighbour(side.opposite()).is_none();
            let fits = |other: &Floor| is_free(other) && other.joins(&self.all[one], grid);
            if let Some(other) = self.in_cell(beside).find(|&other| fits(&self.all[other])) {
                self.all[one].neighbours[side as usize] = other as u32;
                self.all[other].neighbours[side.opposite() as usize] = one as u32;
            }
        }
    }

    /// Gives the floors in each area its cost.
    pub fn price(&mut self, grid: &Grid, areas: &[PlacedArea]) {
        let mut areas = areas.to_vec();
        areas.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        for area in areas {
            let [min, max] = [area.min, area.max].map(|it| grid.to_cells(it).xz().as_ivec2());
            let first = min.max(IVec2::splat(PRICED_CELLS)) - PRICED_CELLS;
            let last = max.min(IVec2::splat(grid.side - 1 - PRICED_CELLS)) + PRICED_CELLS;
            // What is blocked is kept to the cell, since a thin fence must not fall between squares.
            let square = if area.cost >= Area::BLOCKED { 1 } else { PRICED_CELLS };
            for cell in each_between((first, last)) {
                let start = cell - (grid.origin + cell).rem_euclid(IVec2::splat(square));
                let centre = grid.corner(start) + grid.cell * square as f32 / 2.0;
                let floors = self.in_cell(grid.index(cell));
                for floor in &mut self.all[floors] {
                    if area.holds(Vec3::new(centre.x, floor.top, centre.y)) {
                        floor.cost = area.cost;
                    }
                }
            }
        }
    }
}

/// The `top` and `lip` of the floor whose highest fragment is the first of these, if it is walkable.
#[inline(always)]
fn footing(downwards: &[Fragment], climb: f32) -> Option<(f32, f32)> {
    let highest = downwards[0].high;
    let mut walkable = downwards.iter().filter(|it| it.is_walkable);
    let surface = walkable.next().filter(|it| highest - it.high <= climb + HEIGHT_TOLERANCE_M)?;
    if highest - surface.high > HEIGHT_TOLERANCE_M {
        return Some((surface.high, highest));
    }
    let go_on = |lip: f32, next: &Fragment| match next.high >= lip - HEIGHT_TOLERANCE_M {
        true => lip.min(next.low),
        false => lip,
    };
    Some((surface.high, walkable.fold(surface.low, go_on)))
}
