//! Works out what a client may see, and gives the newcomers slots, nearest first.

use std::ops::Range;

use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};
use hecaton::glam::Vec3;
use hecaton::hecs::Entity;
use hecaton::spatial::SpatialIndex;

use super::Viewer;
use super::block::{Block, LANES, below, lanes, look_up};
use super::entities::{Entities, Source};
use super::places::{Places, STRIDE};
use super::view::View;

/// Every view has a survey at least this often.
pub const MAX_SURVEY_ROUNDS: u32 = 8;
/// A view waits one round between surveys for each this many entities in it.
const ENTITIES_PER_ROUND: u32 = 512;
/// The squared distance of what a client owns.
const OWNED: f32 = -1.0;
/// That of what is out of reach, which is within no radius, not even an infinite one.
const UNSEEN: f32 = f32::NAN;

/// Space that one survey after another uses.
#[derive(Default)]
pub struct Surveyor {
    /// By index, the squared distance of what is seen however far it is. Between surveys all are
    /// `UNSEEN`.
    marks: Vec<f32>,
    marked: Vec<u32>,
    /// By rank, `stamp` if it has a slot.
    held: Vec<u32>,
    stamp: u32,
    newcomers: Vec<(f32, u32)>,
}

/// A viewer's place, and its squared distances.
#[derive(Clone, Copy)]
struct Sight {
    /// NaN if no radius lets anything in.
    eye: Vec3,
    inner: f32,
    outer: f32,
    /// Beyond each of these an entity's weight halves.
    tiers: [f32; 2],
}

impl Sight {
    #[inline(always)]
    fn distance(&self, x: f32, z: f32) -> f32 {
        let (x, z) = (x - self.eye.x, z - self.eye.z);
        x * x + z * z
    }

    /// Those of the first [`STRIDE`] of `ranks` that are within the inner radius.
    #[inline(always)]
    fn inside(&self, simd: impl Simd, places: &Places, ranks: &Range<usize>) -> u64 {
        let (x, z) = places.stride(simd, ranks.start);
        let (x, z) = (x - self.eye.x, z - self.eye.z);
        (x * x + z * z).simd_le(self.inner).to_bitmask() & below(ranks.len())
    }

    /// Runs of ranks that hold all that is within the inner radius.
    #[inline(always)]
    fn around(&self, places: &Places) -> impl Iterator<Item = Range<usize>> {
        // A little further, so that rounding lets in nothing that is outside them.
        let runs = places.around(self.eye, self.inner.sqrt() * 1.0001);
        runs.take(if self.eye.x.is_nan() { 0 } else { usize::MAX })
    }
}

pub struct Scene<'a> {
    pub entities: &'a Entities,
    pub index: &'a SpatialIndex,
    pub round: u32,
}

impl Scene<'_> {
    /// Whether a view whose [`Viewer`] has not changed needs a survey in this round.
    pub fn is_due(&self, view: &View, viewer: &Viewer, eye: Option<Vec3>) -> bool {
        let (entities, waited) = (self.entities, self.round - view.surveyed);
        if entities.audience_changed > view.surveyed {
            true
        } else if viewer.radius == f32::INFINITY {
            // Distance changes only its priorities.
            entities.population_changed > view.surveyed
                || (waited >= MAX_SURVEY_ROUNDS && eye.is_some())
        } else {
            waited >= (view.visible / ENTITIES_PER_ROUND).min(MAX_SURVEY_ROUNDS)
        }
    }

    /// A key that is close for viewers that are: it goes up one band of sectors and down the next.
    pub fn order(&self, eye: Option<Vec3>) -> u32 {
        let sector = eye.map(|eye| self.index.grid().sector_of(eye));
        let (column, band) = sector.map_or((0, 0), |(column, row)| (column as u16, row as u32 / 2));
        band << 16 | u32::from(if band % 2 == 0 { column } else { !column })
    }

    pub fn eye(&self, viewer: &Viewer, client: Entity) -> Option<Vec3> {
        self.index.position(viewer.eye.unwrap_or(client))
    }
}

impl Surveyor {
    pub fn survey(
        &mut self,
        (scene, places): (&Scene, &Places),
        view: &mut View,
        (client, viewer, eye): (Entity, &Viewer, Option<Vec3>),
    ) {
        self.marks.resize(places.by_index.len(), UNSEEN);
        let (radius, near) = (viewer.radius.max(0.0), viewer.near.powi(2));
        let mut sight = Sight {
            eye: eye.filter(|_| viewer.radius >= 0.0).unwrap_or(Vec3::NAN),
            inner: radius.powi(2),
            outer: (radius + viewer.hysteresis.max(0.0)).powi(2),
            tiers: [near, 9.0 * near],
        };
        if radius == f32::INFINITY {
            for index in scene.entities.members(Source::Nearby) {
                let [x, z] = places.by_index[index as usize];
                self.mark(index, sight.distance(x, z).max(0.0));
            }
            sight.eye = Vec3::NAN;
        }
        let groups = viewer.groups.iter().map(|&group| (Source::Group(group), 0.0));
        for (source, distance) in
            groups.chain([(Source::Everywhere, 0.0), (Source::Owner(client), OWNED)])
        {
            scene.entities.members(source).for_each(|index| self.mark(index, distance));
        }
        // Counting is much quicker than matching, and in most surveys it shows that nothing is new.
        let has_all = dispatch!(Level::new(), simd => {
            self.review(simd, places, view, sight, scene.round) == self.marked.len() + count_inside(simd, places, sight)
        });
        if !has_all {
            dispatch!(Level::new(), simd => self.find_newcomers(simd, places, view, sight));
            self.admit(view, sight, scene.round);
        }
        self.marked.drain(..).for_each(|index| self.marks[index as usize] = UNSEEN);
        while view.blocks.pop_if(|block| block.taken() == 0).is_some() {}
        view.owning.clear();
        view.owning.extend((0..).zip(&view.blocks).filter(|it| it.1.owned != 0).map(|it| it.0));
        view.first_owned = (view.owning.first().map(|&number| &view.blocks[number as usize]))
            .map(|block| block.index[block.owned.trailing_zeros() as usize]);
        let unused = view.blocks.last().map_or(0, |last| last.taken().leading_zeros() as usize);
        (view.span, view.surveyed) = (view.blocks.len() * LANES - unused, scene.round);
    }

    #[inline]
    fn mark(&mut self, index: u32, distance: f32) {
        if std::mem::replace(&mut self.marks[index as usize], distance).is_nan() {
            self.marked.push(index);
        }
    }

    /// Empties the slots of what is out of sight, and ranks the rest. Returns how many of those are
    /// marked, plus how many are within the inner radius.
    #[inline(always)]
    fn review<S: Simd>(
        &self,
        simd: S,
        places: &Places,
        view: &mut View,
        sight: Sight,
        round: u32,
    ) -> usize {
        let mut matched = 0;
        view.visible = 0;
        for block in &mut view.blocks {
            let (taken, mut near) = (block.taken(), [0; 2]);
            let (mut inside, mut reached, mut marked, mut owned) = (0, 0, 0, 0);
            for at in [0, 16, 32, 48] {
                if (taken >> at) as u16 == 0 {
                    continue;
                }
                let place = look_up(simd, &places.by_index, &block.index[at..]);
                let x = f32x16::from_fn(simd, |lane| place(lane)[0]) - sight.eye.x;
                let z = f32x16::from_fn(simd, |lane| place(lane)[1]) - sight.eye.z;
                let mut distance = x * x + z * z;
                inside |= distance.simd_le(sight.inner).to_bitmask() << at;
                reached |= distance.simd_le(sight.outer).to_bitmask() << at;
                if !self.marked.is_empty() {
                    let mark =
                        f32x16::from_fn(simd, look_up(simd, &self.marks, &block.index[at..]));
                    let is_marked = mark.simd_le(f32::INFINITY);
                    distance = is_marked.select(mark, distance);
                    marked |= is_marked.to_bitmask() << at;
                    owned |= mark.simd_eq(OWNED).to_bitmask() << at;
                }
                near[0] |= distance.simd_le(sight.tiers[0]).to_bitmask() << at;
                near[1] |= distance.simd_le(sight.tiers[1]).to_bitmask() << at;
            }
            // An entity that comes back takes its old slot, so a client never holds it twice.
            let back = taken & !block.visible & (inside | marked);
            lanes(block.visible & !(reached | marked)).for_each(|lane| block.empty(lane, round));
            lanes(back).for_each(|lane| block.fill(lane, block.index[lane], round));
            (block.owned, block.far) = (owned & block.visible, [!near[0], !near[1]]);
            view.visible += block.visible.count_ones();
            matched +=
                (inside & block.visible).count_ones() + (marked & block.visible).count_ones();
        }
        matched as usize
    }

    /// Lists what is in sight and has no slot.
    #[inline(always)]
    fn find_newcomers(&mut self, simd: impl Simd, places: &Places, view: &View, sight: Sight) {
        if self.stamp == u32::MAX {
            (self.held, self.stamp) = Default::default();
        }
        self.held.resize(places.rank_limit(), 0);
        self.stamp += 1;
        let (held, ranks, stamp) = (&mut self.held[..], &places.ranks[..], self.stamp);
        for block in &view.blocks {
            for lane in lanes(block.visible) {
                held[ranks[block.index[lane] as usize] as usize] = stamp;
            }
        }
        for &index in &self.marked {
            if std::mem::replace(&mut held[ranks[index as usize] as usize], stamp) != stamp {
                self.newcomers.push((self.marks[index as usize], index));
            }
        }
        for mut run in sight.around(places) {
            while !run.is_empty() {
                let stamps = u32x16::from_slice(simd, &held[run.start..run.start + STRIDE]);
                let new = sight.inside(simd, places, &run) & !stamps.simd_eq(stamp).to_bitmask();
                for index in lanes(new).map(|lane| places.indices[run.start + lane]) {
                    let [x, z] = places.by_index[index as usize];
                    self.newcomers.push((sight.distance(x, z), index));
                }
                run.start += STRIDE;
            }
        }
    }

    /// Gives the newcomers the lowest free slots.
    fn admit(&mut self, view: &mut View, sight: Sight, round: u32) {
        self.newcomers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        view.visible += self.newcomers.len() as u32;
        let mut number = 0;
        for (distance, index) in self.newcomers.drain(..) {
            while view.blocks.get(number).is_some_and(|block| block.taken() == u64::MAX) {
                number += 1;
            }
            if number == view.blocks.len() {
                view.blocks.push(Block::FREE);
            }
            let block = &mut view.blocks[number];
            let lane = block.taken().trailing_ones() as usize;
            block.fill(lane, index, round);
            block.owned |= u64::from(distance == OWNED) << lane;
            for (far, tier) in block.far.iter_mut().zip(sight.tiers) {
                *far = *far & !(1 << lane) | u64::from(distance > tier) << lane;
            }
        }
    }
}

/// How many are within the inner radius.
#[inline(always)]
fn count_inside(simd: impl Simd, places: &Places, sight: Sight) -> usize {
    let mut count = 0;
    for mut run in sight.around(places) {
        while !run.is_empty() {
            count += sight.inside(simd, places, &run).count_ones();
            run.start += STRIDE;
        }
    }
    count as usize
}
