//! How far one component's lanes have moved, now and as of earlier rounds. Each lane is a list of its own,
//! so that one instruction handles many entities and the lanes that never change cost nothing.

use fearless_simd::{Level, dispatch, prelude::*, u32x16};

use super::entities::Entities;
use super::store::Values;
use crate::wire::bits;

/// Entities are taken this many at a time.
pub const CHUNK: usize = 16;
/// A step this long is sent in full. The cap keeps a whole history's worth within a `u32`.
pub const LONG_STEP: u32 = 1 << 23;
/// This many of the latest rounds are all kept, and before them one in this many.
const SPACING: u32 = 8;

/// A number for each entity, by index.
type Column = Vec<[u32; CHUNK]>;

#[derive(Clone, Default)]
pub struct Lane {
    pub values: Column,
    /// The sum of the sizes of all its steps. It wraps. It is empty until the lane is stirred.
    odometers: Column,
    /// A ring with those of the latest rounds, and then one with those of the spaced rounds.
    earlier: Vec<Column>,
}

impl Lane {
    /// No value that a chunk had since a [`moment`](History::moment) is further than this from its
    /// present one.
    #[inline(always)]
    pub fn ways<S: Simd>(&self, simd: S, moment: usize, chunk: usize) -> u32x16<S> {
        u32x16::from_slice(simd, &self.odometers[chunk])
            - u32x16::from_slice(simd, &self.earlier[moment][chunk])
    }

    /// The same for one entity.
    #[inline(always)]
    pub fn way(&self, moment: usize, index: usize) -> u32 {
        let then = self.earlier[moment].as_flattened()[index];
        self.odometers.as_flattened()[index].wrapping_sub(then)
    }

    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, chunk: usize, new: u32x16<S>, mask: u32) {
        let old = u32x16::from_slice(simd, &self.values[chunk]);
        new.store_slice(&mut self.values[chunk]);
        if let Some(odometers) = self.odometers.get_mut(chunk) {
            let way = ((new - old) & mask).min((old - new) & mask).min(LONG_STEP);
            (u32x16::from_slice(simd, odometers) + way).store_slice(odometers);
        }
    }
}

/// A bit for each of the first 16 `rounds` that is after `since`.
#[inline(always)]
pub fn later_than(simd: impl Simd, rounds: &[u32], since: u32) -> u16 {
    match rounds.get(..CHUNK) {
        Some(rounds) => u32x16::from_slice(simd, rounds).simd_gt(since).to_bitmask() as u16,
        None => rounds.iter().rev().fold(0, |set, &round| set << 1 | u16::from(round > since)),
    }
}

#[derive(Clone)]
pub struct History {
    /// There are none while nobody is connected.
    pub lanes: Vec<Lane>,
    spaced_rounds: u32,
}

impl History {
    pub fn new(rounds: u32) -> Self {
        Self { lanes: Vec::new(), spaced_rounds: rounds / SPACING + 2 }
    }

    pub fn forget(&mut self) {
        self.lanes = Vec::new();
    }

    /// Takes in what has changed in `round`, for lanes of these `widths`. A history that was forgotten
    /// starts from there.
    pub fn follow(&mut self, values: &Values, widths: &[u8], entities: &Entities, round: u32) {
        let (is_new, chunks) = (self.lanes.is_empty(), values.holders.len());
        self.lanes.resize_with(widths.len(), Lane::default);
        self.lanes.iter_mut().for_each(|lane| lane.values.resize(chunks, [0; CHUNK]));
        if is_new && !widths.is_empty() {
            self.take_steps(values, widths, entities, 0);
        }
        for (lane, _) in self.lanes.iter_mut().zip(&values.stirred).filter(|it| *it.1 > 0) {
            if lane.odometers.len() < chunks {
                lane.earlier.resize((SPACING + self.spaced_rounds) as usize, Vec::new());
                let columns = lane.earlier.iter_mut().chain([&mut lane.odometers]);
                columns.for_each(|column| column.resize(chunks, [0; CHUNK]));
            }
        }
        if values.last_change == round {
            self.take_steps(values, widths, entities, round - 1);
        }
    }

    fn take_steps(&mut self, values: &Values, widths: &[u8], entities: &Entities, since: u32) {
        dispatch!(Level::new(), simd => for (chunk, changed) in values.changed.chunks(CHUNK).enumerate() {
            if later_than(simd, changed, since) == 0 {
                continue;
            }
            // A newcomer may differ in any lane, without stirring it.
            let has_newcomer = later_than(simd, &entities.restructured[chunk * CHUNK..], since) != 0;
            for (at, lane) in self.lanes.iter_mut().enumerate() {
                if has_newcomer || values.stirred[at] > 0 {
                    let new = u32x16::from_fn(simd, values.column(chunk, at));
                    lane.step(simd, chunk, new, bits::mask(widths[at].into()));
                }
            }
        });
    }

    /// Stands for the end of the round `since` or a little earlier, when the next is `round`.
    pub fn moment(&self, since: u32, round: u32) -> usize {
        match round - since <= SPACING {
            true => (since % SPACING) as usize,
            false => self.spaced(since),
        }
    }

    fn spaced(&self, round: u32) -> usize {
        (SPACING + round / SPACING % self.spaced_rounds) as usize
    }

    pub fn record(&mut self, values: &Values, round: u32) {
        let still = round - values.last_change;
        let is_spaced = round.is_multiple_of(SPACING) && still <= SPACING * self.spaced_rounds;
        let latest = (still <= SPACING).then_some((round % SPACING) as usize);
        for moment in latest.into_iter().chain(is_spaced.then(|| self.spaced(round))) {
            for lane in self.lanes.iter_mut().filter(|lane| !lane.earlier.is_empty()) {
                lane.earlier[moment].clone_from(&lane.odometers);
            }
        }
    }
}
