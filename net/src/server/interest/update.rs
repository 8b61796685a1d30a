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

use super::Scene;
use super::area::Area;
use super::pinned::{OWNED, Pinned};
use super::positions::Positions;
use crate::Viewer;
use crate::server::simd::{CHUNK, QUARTERS, gather, load, ones};
use crate::server::view::{Block, View};

/// One thread's room for updating one view after another.
#[derive(Default)]
pub struct Interest {
    pinned: Pinned,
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
        self.pinned.collect((scene.entities, positions), (client, viewer, &area));
        if viewer.radius == f32::INFINITY {
            // Everything in it is pinned, so there is no area to search.
            area.eye = Vec3::NAN;
        }
        let has_all = dispatch!(Level::new(), simd => {
            let held = self.review_slots(simd, positions, area, view, scene.round);
            held == self.pinned.indices.len() + area.count_inside(simd, positions)
        });
        if !has_all {
            dispatch!(Level::new(), simd => self.find_newcomers(simd, positions, area, view));
            self.admit_newcomers(area, view, scene.round);
        }
        view.tidy();
        view.updated = scene.round;
    }

    /// Empties the slots of what is no longer relevant, and gives the rest their distance bands. Returns
    /// how many of the rest are pinned, plus how many are inside the area.
    #[inline(always)]
    fn review_slots(
        &self,
        simd: impl Simd,
        positions: &Positions,
        area: Area,
        view: &mut View,
        round: u32,
    ) -> usize {
        let mut held = 0;
        view.visible = 0;
        for block in &mut view.blocks {
            let now = self.relevance(simd, positions, area, block);
            let departed = block.visible & !(now.within_leave | now.pinned);
            // An entity that comes back takes its old slot, so a client never holds it twice.
            let back = block.taken() & !block.visible & (now.within_enter | now.pinned);
            ones(departed).for_each(|lane| block.empty(lane, round));
            ones(back).for_each(|lane| block.fill(lane, block.index[lane], round));
            block.owned = now.owned & block.visible;
            block.beyond = [!now.within_band[0], !now.within_band[1]];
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
            for (beyond, band) in block.beyond.iter_mut().zip(area.bands) {
                *beyond = *beyond & !(1 << lane) | u64::from(distance > band) << lane;
            }
        }
    }
}
