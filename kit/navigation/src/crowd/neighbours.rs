//! Everybody's body at the start of a tick, sorted so that neighbours can be read eight at a time.
//!
//! The world is a grid whose rows are laid end to end and wrapped round a table. So three cells in a row
//! are one range of *places*, and the memory follows the crowd, not the world. Cells that are far apart
//! can share a bucket, which costs only the test of their distance.

use std::ops::Range;

use hecaton::prelude::*;

use super::body::Body;
use super::gatherings::Gatherings;

pub const LANES: usize = 8;
/// How many of the usual radius an agent looks beyond the largest body that it could touch.
const LOOK_RADII: f32 = 5.0;
/// No more are read from three cells than this many times what they can hold, so that a heap of agents
/// does not cost its square.
const MAX_CROWDING: f32 = 2.5;
const BUCKETS_PER_BODY: usize = 3;

/// What avoidance reads of all the bodies in eight places that follow each other, as columns.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Block {
    pub x: [f32; LANES],
    pub z: [f32; LANES],
    pub bottom: [f32; LANES],
    pub top: [f32; LANES],
    pub velocity_x: [f32; LANES],
    pub velocity_z: [f32; LANES],
    pub radius: [f32; LANES],
    pub rank: [f32; LANES],
}

impl Block {
    #[inline]
    fn new(bodies: &[Body; LANES]) -> Self {
        Self {
            x: bodies.each_ref().map(|body| body.position.x),
            z: bodies.each_ref().map(|body| body.position.z),
            bottom: bodies.each_ref().map(|body| body.position.y),
            top: bodies.each_ref().map(|body| body.position.y + body.height),
            velocity_x: bodies.each_ref().map(|body| body.velocity.x),
            velocity_z: bodies.each_ref().map(|body| body.velocity.y),
            radius: bodies.each_ref().map(|body| body.radius),
            rank: bodies.each_ref().map(|body| body.rank.into()),
        }
    }
}

/// One tick's bodies, and the little that sorting needs of each, so that it reads them only once more.
#[derive(Default)]
pub struct Roll<'a> {
    bodies: Vec<&'a Body>,
    /// The place on the ground and the entity id of each.
    spots: Vec<(Vec2, u32)>,
    gathered: Vec<&'a Body>,
    /// The sum of their radii, and the largest.
    radii: f32,
    largest: f32,
}

impl<'a> Roll<'a> {
    #[inline]
    pub fn add(&mut self, body: &'a Body) {
        self.bodies.push(body);
        self.spots.push((body.position.xz(), body.entity.id()));
        self.gathered.extend((body.is_joining || body.is_gathered).then_some(body));
        (self.radii, self.largest) = (self.radii + body.radius, self.largest.max(body.radius));
    }
}

#[derive(Default)]
pub struct Neighbours {
    /// The side of a cell, which is how far an agent looks.
    pub range: f32,
    most_in_range: usize,
    /// How far apart in the table two rows start.
    stride: u32,
    /// The place where each bucket starts, and where the last ends. The first and the last bucket are
    /// empty, so that every other has one on each side.
    starts: Vec<u32>,
    /// Both by place. The last block is filled up with copies.
    bodies: Vec<Body>,
    pub blocks: Vec<Block>,
    /// By place, the index that the body was given with.
    order: Vec<u32>,
    /// By that index, its place.
    pub places: Vec<u32>,
    /// By entity id, that index.
    indices: Vec<u32>,
    pub gatherings: Gatherings,
    copying: Parallel,
    transposing: Parallel,
}

impl Neighbours {
    pub fn sort(&mut self, roll: &Roll) {
        zone!("sort neighbours");
        let bodies = &roll.bodies[..];
        let usual = roll.radii / bodies.len().max(1) as f32;
        self.range = 2.0 * roll.largest + LOOK_RADII * usual;
        self.most_in_range = (MAX_CROWDING * 3.0 * (self.range / (2.0 * usual)).powi(2)) as usize;
        self.assign_places(&roll.spots);
        self.gatherings.find(&roll.gathered);

        let Some(&first) = bodies.first() else { return self.blocks.clear() };
        self.bodies.resize(bodies.len().next_multiple_of(LANES), *first);
        self.copying.for_each_mut(&mut self.bodies, |place, body| {
            *body = *self.order.get(place).map_or(first, |&index| bodies[index as usize]);
        });
        let (eights, _) = self.bodies.as_chunks();
        self.blocks.resize(eights.len(), Block::default());
        self.transposing
            .for_each_mut(&mut self.blocks, |at, block| *block = Block::new(&eights[at]));
    }

    /// A counting sort by bucket.
    fn assign_places(&mut self, spots: &[(Vec2, u32)]) {
        let buckets = (BUCKETS_PER_BODY * spots.len()).next_power_of_two().max(64);
        self.stride = buckets.isqrt() as u32 | 1;
        self.starts.clear();
        self.starts.resize(buckets + 3, 0);
        self.indices.resize(spots.iter().map(|it| it.1 as usize + 1).max().unwrap_or(0), 0);
        let key = |&(at, id): &(Vec2, u32)| (self.bucket(self.cell(at)) as u32, id);
        let keys = Vec::from_iter(spots.iter().map(key));
        keys.iter().for_each(|&(bucket, _)| self.starts[bucket as usize] += 1);
        let mut total = 0;
        for start in &mut self.starts {
            total += *start;
            *start = total;
        }
        // Each bucket is filled from its end, which leaves its start.
        self.order.resize(spots.len(), 0);
        self.places.resize(spots.len(), 0);
        for (index, &(bucket, id)) in keys.iter().enumerate().rev() {
            let place = &mut self.starts[bucket as usize];
            *place -= 1;
            (self.order[*place as usize], self.places[index]) = (index as u32, *place);
            self.indices[id as usize] = index as u32;
        }
    }

    pub fn count(&self) -> usize {
        self.order.len()
    }

    /// The index in the roll of one who was sorted.
    #[inline]
    pub fn index_of(&self, entity: Entity) -> usize {
        self.indices[entity.id() as usize] as usize
    }

    /// The offset makes truncation round down wherever a mesh can be.
    #[inline(always)]
    fn cell(&self, at: Vec2) -> IVec2 {
        (at / self.range + 65536.0).as_ivec2()
    }

    #[inline(always)]
    fn bucket(&self, cell: IVec2) -> usize {
        let unwrapped = (cell.y as u32).wrapping_mul(self.stride).wrapping_add(cell.x as u32);
        1 + (unwrapped as usize & (self.starts.len() - 4))
    }

    /// Ranges of places that have all who are in range of a position. Where a row wraps round
    /// the table, it is in two parts.
    #[inline(always)]
    pub fn near(&self, position: Vec3) -> [Range<usize>; 4] {
        let (cell, last) = (self.cell(position.xz()), self.starts.len() - 3);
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
    pub fn body(&self, place: usize) -> &Body {
        &self.bodies[place]
    }
}
