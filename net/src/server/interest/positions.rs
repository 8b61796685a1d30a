//! Where the entities that are relevant by distance are, laid out for vector loops.
//!
//! Each round they are sorted by the cell that they are in, row after row. An entity's *rank* is its
//! place in that order, so all that is in a rectangle of cells is one run of ranks for each row.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use hecaton::glam::Vec3;
use hecaton::spatial::{Categories, Grid, SpatialIndex};

use crate::server::simd::CHUNK;
use crate::server::state::Entities;

/// Sectors are joined into larger cells until there are at most this many for each entity.
const CELLS_PER_ENTITY: usize = 4;

#[derive(Default)]
pub struct Positions {
    /// The x and z of each, and NaN for the entities that are not relevant by distance.
    pub by_index: Vec<[f32; 2]>,
    /// By index. Each of those others has a rank of its own, beyond the sorted ones.
    pub ranks: Vec<u32>,
    /// These three are by rank. The first two are padded, so a chunk can be read from any rank.
    xs: Vec<f32>,
    zs: Vec<f32>,
    pub indices: Vec<u32>,
    /// The first rank in each cell, and then the end.
    starts: Vec<u32>,
    cells: Cells,
    /// Each one's index, column and row.
    unsorted: Vec<(u32, u16, u16)>,
}

/// A rectangle of the grid, in squares of `1 << shift` sectors.
#[derive(Clone, Copy, Default)]
struct Cells {
    grid: Grid,
    least: [usize; 2],
    count: [usize; 2],
    shift: u32,
}

impl Cells {
    fn covering(grid: Grid, sectors: &[(u32, u16, u16)]) -> Self {
        let (mut least, mut most) = ([u16::MAX; 2], [0; 2]);
        for &(_, column, row) in sectors {
            least = [least[0].min(column), least[1].min(row)];
            most = [most[0].max(column), most[1].max(row)];
        }
        let count =
            |shift| [0, 1].map(|at| 1 + usize::from(most[at].saturating_sub(least[at]) >> shift));
        let fits =
            |&shift: &u32| count(shift)[0] * count(shift)[1] <= CELLS_PER_ENTITY * sectors.len();
        let shift = (0..u16::BITS).find(fits).unwrap_or(0);
        Self { grid, least: least.map(usize::from), count: count(shift), shift }
    }

    /// The column and row of the cell nearest to a sector.
    #[inline(always)]
    fn of(&self, sector: impl Into<[usize; 2]>) -> [usize; 2] {
        let sector = sector.into();
        [0, 1].map(|at| {
            (sector[at].saturating_sub(self.least[at]) >> self.shift).min(self.count[at] - 1)
        })
    }
}

impl Positions {
    pub fn refresh(&mut self, entities: &Entities, index: &SpatialIndex) {
        self.by_index.clear();
        self.by_index.resize(entities.records.len(), [f32::NAN; 2]);
        self.unsorted.clear();
        for row in index.sectors(Vec3::NEG_INFINITY, Vec3::INFINITY, Categories::ALL) {
            for found in row {
                let at = entities.nearby_index(found.entity);
                if let Some(position) = self.by_index.get_mut(at) {
                    *position = [found.position.x, found.position.z];
                    let (column, row) = index.grid().sector_of(found.position);
                    self.unsorted.push((at as u32, column as u16, row as u16));
                }
            }
        }
        self.cells = Cells::covering(*index.grid(), &self.unsorted);
        self.sort_by_cell();
    }

    /// A counting sort.
    fn sort_by_cell(&mut self) {
        let Self { by_index, ranks, xs, zs, indices, starts, cells, unsorted, .. } = self;
        let cell = |&(_, column, row): &(u32, u16, u16)| {
            let [column, row] = cells.of([column, row].map(usize::from));
            row * cells.count[0] + column
        };
        starts.clear();
        starts.resize(cells.count[0] * cells.count[1] + 1, 0);
        unsorted.iter().for_each(|entry| starts[cell(entry)] += 1);
        let mut end = 0;
        for start in &mut *starts {
            end += *start;
            *start = end;
        }
        ranks.clear();
        ranks.extend(end..end + by_index.len() as u32);
        xs.resize(unsorted.len() + CHUNK, 0.0);
        zs.resize(unsorted.len() + CHUNK, 0.0);
        indices.resize(unsorted.len(), 0);
        for entry in &*unsorted {
            let start = &mut starts[cell(entry)];
            *start -= 1;
            ranks[entry.0 as usize] = *start;
            let at = *start as usize;
            ([xs[at], zs[at]], indices[at]) = (by_index[entry.0 as usize], entry.0);
        }
    }

    /// A list this long has room for a chunk at any rank.
    pub fn rank_limit(&self) -> usize {
        self.xs.len() + self.ranks.len()
    }

    /// Runs of ranks that hold all that is within `reach` of `centre`, along each axis.
    #[inline(always)]
    pub fn around(&self, centre: Vec3, reach: f32) -> impl Iterator<Item = Range<usize>> {
        let [[left, top], [right, bottom]] =
            [centre - reach, centre + reach].map(|at| self.cells.of(self.cells.grid.sector_of(at)));
        (top..bottom + 1).map(move |row| {
            let start = |column| self.starts[row * self.cells.count[0] + column] as usize;
            start(left)..start(right + 1)
        })
    }

    /// The x and the z of a chunk of entities, from `rank` on.
    #[inline(always)]
    pub fn chunk<S: Simd>(&self, simd: S, rank: usize) -> (f32x16<S>, f32x16<S>) {
        let ranks = rank..rank + CHUNK;
        (
            f32x16::from_slice(simd, &self.xs[ranks.clone()]),
            f32x16::from_slice(simd, &self.zs[ranks]),
        )
    }
}
