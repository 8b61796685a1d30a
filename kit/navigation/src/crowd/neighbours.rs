//! Everybody's body at the start of a tick, sorted so that neighbours can be read eight at a time.
//!
//! The world is a grid whose rows are laid end to end and wrapped round a table. So three cells in a row
//! are one range of the arrays, and the memory follows the crowd, not the world. Cells that are far apart
//! can share a bucket, which costs only the test of their distance.

use std::ops::Range;

use hecaton::prelude::*;

use super::body::Body;

pub const LANES: usize = 8;
/// How many of the usual radius an agent looks beyond the largest body that it could touch.
const LOOK_RADII: f32 = 5.0;
/// No more are read from three cells than this many times what they can hold, so that a heap of agents
/// does not cost its square.
const MAX_CROWDING: f32 = 2.5;
const BUCKETS_PER_BODY: usize = 4;

/// What avoidance reads of every neighbour.
#[derive(Clone, Copy)]
pub enum Column {
    X,
    Z,
    Bottom,
    Top,
    VelocityX,
    VelocityZ,
    Radius,
    Rank,
}

#[derive(Default)]
pub struct Neighbours {
    /// In the order in which they were added.
    bodies: Vec<Body>,
    /// The side of a cell, which is how far an agent looks.
    pub range: f32,
    most_in_range: usize,
    /// How far apart in the table two rows start.
    stride: u32,
    /// Where each bucket starts in the sorted arrays, and where the last ends. The first and the last
    /// bucket are empty, so that every other has one on each side.
    starts: Vec<u32>,
    /// These are sorted by bucket, and the columns are padded to let a whole vector be read at the end.
    order: Vec<u32>,
    columns: [Vec<f32>; 8],
}

impl Neighbours {
    pub fn sort(&mut self, bodies: impl Iterator<Item = Body>) {
        zone!("sort neighbours");
        self.bodies.clear();
        bodies.for_each(|body| self.bodies.push(body));
        let count = self.bodies.len();
        let radii = self.bodies.iter().map(|body| body.radius);
        let (largest, sum) = radii.fold((0.0_f32, 0.0), |(most, sum), it| (most.max(it), sum + it));
        let usual = sum / count.max(1) as f32;
        self.range = 2.0 * largest + LOOK_RADII * usual;
        self.most_in_range = (MAX_CROWDING * 3.0 * (self.range / (2.0 * usual)).powi(2)) as usize;

        let buckets = (BUCKETS_PER_BODY * count).next_power_of_two().max(64);
        self.stride = buckets.isqrt() as u32 | 1;
        self.starts.clear();
        self.starts.resize(buckets + 3, 0);
        for index in 0..count {
            let bucket = self.bucket(self.cell(self.bodies[index].position));
            self.starts[bucket] += 1;
        }
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        // Each bucket is filled from its end, which leaves its start.
        self.order.resize(count, 0);
        for index in (0..count).rev() {
            let bucket = self.bucket(self.cell(self.bodies[index].position));
            self.starts[bucket] -= 1;
            self.order[self.starts[bucket] as usize] = index as u32;
        }
        self.columns.iter_mut().for_each(|column| column.resize(count + LANES, 0.0));
        for (at, &index) in self.order.iter().enumerate() {
            let Body { position: Vec3 { x, y, z }, height, velocity, radius, rank, .. } =
                self.bodies[index as usize];
            let values = [x, z, y, y + height, velocity.x, velocity.y, radius, rank.into()];
            self.columns.iter_mut().zip(values).for_each(|(column, value)| column[at] = value);
        }
    }

    /// The offset makes truncation round down wherever a mesh can be.
    #[inline(always)]
    fn cell(&self, position: Vec3) -> IVec2 {
        (position.xz() / self.range + 65536.0).as_ivec2()
    }

    #[inline(always)]
    fn bucket(&self, cell: IVec2) -> usize {
        let unwrapped = (cell.y as u32).wrapping_mul(self.stride).wrapping_add(cell.x as u32);
        1 + (unwrapped as usize & (self.starts.len() - 4))
    }

    /// Ranges of the sorted arrays that have all who are in range of a position. Where a row wraps round
    /// the table, it is in two parts.
    #[inline(always)]
    pub fn near(&self, position: Vec3) -> [Range<usize>; 4] {
        let (cell, last) = (self.cell(position), self.starts.len() - 3);
        let range = |first: usize, end: usize| {
            let start = self.starts[first] as usize;
            start..(self.starts[end] as usize).min(start.saturating_add(self.most_in_range))
        };
        let mut ranges = [const { 0..0 }; 4];
        for row in 0..3 {
            let middle = self.bucket(cell.wrapping_add(IVec2::new(0, row as i32 - 1)));
            ranges[row] = range(middle - 1, middle + 2);
            if middle == 1 || middle == last {
                ranges[3] = range(last + 1 - middle, last + 2 - middle);
            }
        }
        ranges
    }

    #[inline(always)]
    pub fn lanes(&self, column: Column, at: usize) -> &[f32] {
        &self.columns[column as usize][at..at + LANES]
    }

    #[inline(always)]
    pub fn body(&self, at: usize) -> &Body {
        &self.bodies[self.order[at] as usize]
    }
}
