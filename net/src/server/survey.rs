//! Works out what a client may see, and gives the newcomers slots, nearest first.

use bytemuck::cast;
use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16, u64x8};
use hecaton::glam::Vec3;
use hecaton::hecs::Entity;
use hecaton::spatial::SpatialIndex;

use super::Viewer;
use super::block::{Block, FEW_INDICES, lanes, look_up};
use super::entities::{Entities, Source};
use super::places::{Places, STRIDE};
use super::rim::Rim;
use super::sight::Sight;
use super::view::View;
use crate::prefetch::fetch_some;

/// Every view is brought up to date at least this often.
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
    /// Brings a view up to date, by a look at its rim if that is enough.
    pub fn update(
        &mut self,
        (scene, places): (&Scene, &Places),
        (view, rim): (&mut View, &mut Rim),
        (client, viewer, eye): (Entity, &Viewer, Option<Vec3>),
    ) {
        let (sight, round, entities) = (Sight::new(viewer, eye), scene.round, scene.entities);
        // Only a survey ranks the rest by distance. Clients take turns.
        let is_turn = round.wrapping_add(client.id()).is_multiple_of(MAX_SURVEY_ROUNDS);
        let changed = entities.settled_for(client);
        if !is_turn && changed <= view.surveyed && rim.holds(&places.motion, sight) {
            dispatch!(Level::new(), simd => rim.look(simd, places, view, (sight, round), &mut self.newcomers));
            self.admit(view, sight, round);
            view.trim();
        } else {
            self.survey((scene, places), view, (client, viewer, sight));
            rim.forget();
            if changed < round && view.visible < 2 * ENTITIES_PER_ROUND {
                let is_pinned = |index: u32| match self.marked.len() <= FEW_INDICES {
                    true => self.marked.contains(&index),
                    false => !self.marks[index as usize].is_nan(),
                };
                dispatch!(Level::new(), simd => rim.find(simd, places, view, sight, is_pinned));
            }
            self.marked.drain(..).for_each(|index| self.marks[index as usize] = UNSEEN);
        }
        view.surveyed = round;
    }

    fn survey(
        &mut self,
        (scene, places): (&Scene, &Places),
        view: &mut View,
        (client, viewer, mut sight): (Entity, &Viewer, Sight),
    ) {
        self.marks.resize(places.by_index.len(), UNSEEN);
        if viewer.radius == f32::INFINITY {
            for index in scene.entities.members(Source::Nearby) {
                self.mark(index, sight.distance(places.by_index[index as usize]).max(0.0));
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
            let matched = self.review(simd, places, view, sight, scene.round);
            matched == self.marked.len() + sight.count_inside(simd, places)
        });
        if !has_all {
            dispatch!(Level::new(), simd => self.find_newcomers(simd, places, view, sight));
            self.admit(view, sight, scene.round);
        }
        view.trim();
        view.owning.clear();
        view.owning.extend((0..).zip(&view.blocks).filter(|it| it.1.owned != 0).map(|it| it.0));
        view.first_owned = (view.owning.first().map(|&number| &view.blocks[number as usize]))
            .map(|block| block.index[block.owned.trailing_zeros() as usize]);
    }

    #[inline]
    fn mark(&mut self, index: u32, distance: f32) {
        if std::mem::replace(&mut self.marks[index as usize], distance).is_nan() {
            self.marked.push(index);
        }
    }

    #[inline(always)]
    fn marks_of<S: Simd>(&self, simd: S, indices: &[u32]) -> f32x16<S> {
        if self.marked.len() > FEW_INDICES {
            return f32x16::from_fn(simd, look_up(simd, &self.marks, indices));
        }
        let (indices, mut marks) = (u32x16::from_slice(simd, indices), f32x16::splat(simd, UNSEEN));
        for &index in &self.marked {
            let mark = f32x16::splat(simd, self.marks[index as usize]);
            marks = indices.simd_eq(index).select(mark, marks);
        }
        marks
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
            fetch_some();
            let (taken, mut near) = (block.taken(), [0; 2]);
            let (mut inside, mut reached, mut marked, mut owned) = (0, 0, 0, 0);
            for at in [0, 16, 32, 48] {
                if (taken >> at) as u16 == 0 {
                    continue;
                }
                let place = look_up(simd, &places.by_index, &block.index[at..]);
                // Whole places take half the loads that their parts would.
                let low: f32x16<S> = u64x8::from_fn(simd, |lane| cast(place(lane))).bitcast();
                let high: f32x16<S> = u64x8::from_fn(simd, |lane| cast(place(8 + lane))).bitcast();
                let (x, z) =
                    (low.unzip_low(high) - sight.eye.x, low.unzip_high(high) - sight.eye.z);
                let mut distance = x * x + z * z;
                inside |= distance.simd_le(sight.inner).to_bitmask() << at;
                reached |= distance.simd_le(sight.outer).to_bitmask() << at;
                if !self.marked.is_empty() {
                    let mark = self.marks_of(simd, &block.index[at..at + 16]);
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
        for mut run in sight.around(places, sight.inner) {
            while !run.is_empty() {
                let stamps = u32x16::from_slice(simd, &held[run.start..run.start + STRIDE]);
                let new = sight.within(simd, places, &run, sight.inner)
                    & !stamps.simd_eq(stamp).to_bitmask();
                for index in lanes(new).map(|lane| places.indices[run.start + lane]) {
                    self.newcomers.push((sight.distance(places.by_index[index as usize]), index));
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
