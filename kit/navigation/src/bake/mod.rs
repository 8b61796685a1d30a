//! Solids to one tile of a mesh.
//!
//! The tile is a grid of cells, with a margin so that it sees the walls just outside it. `rasterise`
//! cuts the triangles into a fragment for each cell. `floors` finds in each cell the heights at which an
//! agent can stand, and joins those that it can step between. `erode` drops the floors that are too near
//! a wall or a ledge, and `sweep` covers the rest with trapezoids.

mod erode;
mod floors;
mod grid;
mod open_ground;
mod rasterise;
mod sweep;

pub use grid::Grid;
use hecaton::prelude::*;
use hecaton_collision::Solid;

use crate::marks::PlacedArea;
use crate::tile::Tile;

/// Bakes tiles, and keeps its memory from one to the next.
#[derive(Default)]
pub struct Baker {
    fragments: rasterise::Fragments,
    floors: floors::Floors,
}

impl Baker {
    pub fn bake(&mut self, grid: &Grid, solids: &[Solid], areas: &[PlacedArea]) -> Tile {
        zone!("bake a tile");
        match (solids, areas) {
            ([], _) => return Tile::default(),
            ([solid], []) if let Some(tile) = open_ground::bake(grid, solid) => return tile,
            _ => {}
        }
        self.fragments.rasterise(grid, solids);
        self.floors.find(grid, &self.fragments);
        self.floors.price(grid, areas);
        erode::erode(&mut self.floors.all, grid.size.cells_per_radius.into());
        sweep::cover(grid, &self.floors)
    }
}
