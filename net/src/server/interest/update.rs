//! Makes a client's view match what is relevant to it.
//!
//! Most updates find nothing new, and matching each entity in the area with a slot is the costly part.
//! So an update first goes over the slots, emptying those that are no longer relevant and counting those
//! that are pinned or inside the area. Then it counts the pinned entities and those inside the area. Only
//! if the counts differ does it search for the newcomers.

use bytemuck::cast;
use fearless_simd::{Level, dispatch, f32x16, prelude::*, u64x8};
use hecaton::glam::Vec3;
use hecaton::hecs::Entity;

use super::area::Area;
use super::pinned::{OWNED, Pinned};
use super::positions::Positions;
use super::trees::Trees;
use super::{Scene, roles};
use crate::Viewer;
use crate::server::simd::{CHUNK, QUARTERS, gather, load, ones};
use crate::server::view::{Block, View};

/// One thread's room for updating one view after another.
#[derive(Default)]
pub struct Interest {
    pinned: Pinned,
    trees: Trees,
    /// By rank, `stamp` if the entity has a slot.
    has_slot: Vec<u32>,
    stamp: u32,
    /// The squared distance and the index of each relevant entity with no slot.
    newcomers: Vec<(f32, u32)>,
}

/// Sets of one block's slots, by where their entities are now.
#[derive(Default)]
struct Relevance {
    within_enter: u64,
    within_leave: u64,
    within_band: [u64; 2],
    pinned: u64,
    owned: u64,
}

impl Interest {
    pub fn update(
        &mut self,
        (scene, positions): (&Scene, &Positions),
        (client, viewer, eye): (Entity, &Viewer, Option<Vec3>),
        view: &mut View,
    ) {
        let mut area = Area::new(viewer, eye);
        self.pinned.collect((scene.store, positions), (client, viewer, &area));
        if viewer.radius == f32::INFINITY {
            // Everything in it is pinned, so there is no area to search.
            area.eye = Vec3::NAN;
        }
        let (round, has_trees) = (scene.store.round, !scene.store.forest.is_empty());
        if has_trees {
            self.trees.reset(positions.by_index.len());
        }
        let has_all = dispatch!(Level::new(), simd => {
            let held = self.review_slots(simd, (scene, positions), area, view);
            held == self.pinned.indices.len() + area.count_inside(simd, positions)
        });
        if has_trees {
            scene.find_regrouped(view, |index| self.trees.seeds.push(index));
        }
        if !has_all || !self.trees.seeds.is_empty() {
            dispatch!(Level::new(), simd => self.find_newcomers(simd, positions, area, view));
            if has_trees {
                self.complete_trees((scene, positions), area, view);
            }
            self.admit_newcomers(area, view, round);
        }
        roles::assign(scene, (client, viewer, eye), view);
        view.tidy();
        view.updated = round;
    }

    /// Empties the slots of what is no longer relevant, and gives the rest their distance bands. Returns
    /// how many of the rest are pinned, plus how many are inside the area.
    #[inline(always)]
    fn review_slots(
        &mut self,
        simd: impl Simd,
        (scene, positions): (&Scene, &Positions),
        area: Area,
        view: &mut View,
    ) -> usize {
        let (round, has_trees) = (scene.store.round, !scene.store.forest.is_empty());
        let mut held = 0;
        view.visible = 0;
        for block in &mut view.blocks {
            let now = self.relevance(simd, positions, area, block);
            let mut departed = block.visible & !(now.within_leave | now.pinned);
            // An entity that comes back takes its old slot, so a client never holds it twice.
            let back = block.taken() & !block.visible & (now.within_enter | now.pinned);
            block.beyond = [!now.within_band[0], !now.within_band[1]];
            if has_trees {
                departed &= !self.trees.keep((scene, positions), &area, block, departed);
                self.trees.seeds.extend(ones(back).map(|lane| block.index[lane]));
            }
            ones(departed).for_each(|lane| block.empty(lane, round));
            ones(back).for_each(|lane| block.fill(lane, block.index[lane], round));
            block.owned = now.owned & block.visible;
            view.visible += block.visible.count_ones();
            held += (now.within_enter & block.visible).count_ones();
            held += (now.pinned & block.visible).count_ones();
        }
        held as usize
    }

    #[inline(always)]
    fn relevance<S: Simd>(
        &self,
        simd: S,
        positions: &Positions,
        area: Area,
        block: &Block,
    ) -> Relevance {
        let mut sets = Relevance::default();
        for at in QUARTERS {
            if (block.taken() >> at) as u16 == 0 {
                continue;
            }
            // Gathering x and z as one word takes half the loads.
            let position = gather(simd, &positions.by_index, &block.index[at..]);
            let low: f32x16<S> = u64x8::from_fn(simd, |lane| cast(position(lane))).bitcast();
            let high: f32x16<S> = u64x8::from_fn(simd, |lane| cast(position(8 + lane))).bitcast();
            let (x, z) = (low.unzip_low(high) - area.eye.x, low.unzip_high(high) - area.eye.z);
            let mut distance = x * x + z * z;
            sets.within_enter |= distance.simd_le(area.enter).to_bitmask() << at;
            sets.within_leave |= distance.simd_le(area.leave).to_bitmask() << at;
            if !self.pinned.indices.is_empty() {
                let counted = self.pinned.distances_of(simd, &block.index[at..at + CHUNK]);
                let is_pinned = counted.simd_le(f32::INFINITY);
                distance = is_pinned.select(counted, distance);
                sets.pinned |= is_pinned.to_bitmask() << at;
                sets.owned |= counted.simd_eq(OWNED).to_bitmask() << at;
            }
            sets.within_band[0] |= distance.simd_le(area.bands[0]).to_bitmask() << at;
            sets.within_band[1] |= distance.simd_le(area.bands[1]).to_bitmask() << at;
        }
        sets
    }

    #[inline(always)]
    fn find_newcomers(&mut self, simd: impl Simd, positions: &Positions, area: Area, view: &View) {
        if self.stamp == u32::MAX {
            (self.has_slot, self.stamp) = Default::default();
        }
        self.has_slot.resize(positions.rank_limit(), 0);
        self.stamp += 1;
        let (has_slot, ranks, stamp) = (&mut self.has_slot[..], &positions.ranks[..], self.stamp);
        for block in &view.blocks {
            for lane in ones(block.visible) {
                has_slot[ranks[block.index[lane] as usize] as usize] = stamp;
            }
        }
        for &index in &self.pinned.indices {
            if std::mem::replace(&mut has_slot[ranks[index as usize] as usize], stamp) != stamp {
                self.newcomers.push((self.pinned.distances[index as usize], index));
            }
        }
        for mut run in area.candidates(positions) {
            while !run.is_empty() {
                let known = load(simd, has_slot, run.start).simd_eq(stamp).to_bitmask();
                for lane in ones(area.inside(simd, positions, &run) & !known) {
                    let index = positions.indices[run.start + lane];
                    self.newcomers.push((area.distance(positions.by_index[index as usize]), index));
                }
                run.start += CHUNK;
            }
        }
    }

    /// Adds the members that the seeds' and the newcomers' sections lack. It follows `find_newcomers`.
    fn complete_trees(&mut self, scene: (&Scene, &Positions), area: Area, view: &mut View) {
        let Self { trees, has_slot, stamp, newcomers, .. } = self;
        let (stamp, rank) = (*stamp, |index: u32| scene.1.ranks[index as usize] as usize);
        for &(_, index) in &*newcomers {
            has_slot[rank(index)] = stamp;
            trees.seeds.push(index);
        }
        let direct = newcomers.len();
        trees.complete(scene, &area, |member, distance| {
            if std::mem::replace(&mut has_slot[rank(member)], stamp) != stamp {
                newcomers.push((distance, member));
            }
        });
        if newcomers.len() == direct {
            return;
        }
        // These too take their old slots, if they come back.
        for block in &mut view.blocks {
            for lane in ones(block.taken() & !block.visible) {
                if std::mem::take(&mut has_slot[rank(block.index[lane])]) == stamp {
                    block.fill(lane, block.index[lane], scene.0.store.round);
                    view.visible += 1;
                }
            }
        }
        newcomers.retain(|&(_, index)| has_slot[rank(index)] == stamp);
    }

    /// Gives the newcomers the lowest free slots, nearest first, so that those are sent first.
    fn admit_newcomers(&mut self, area: Area, view: &mut View, round: u32) {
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
            block.set_band(lane, area.bands.map(|band| distance > band));
        }
    }
}
