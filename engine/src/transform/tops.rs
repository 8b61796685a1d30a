//! Finds the moved entities that have no moved ancestor. The trees below them do not overlap.

use smallvec::SmallVec;

use super::Hierarchy;
use super::hierarchy::NONE;
use crate::Parallel;
use crate::id_set::{IdSet, bits};

/// A shorter path is cheaper to climb again than to share between threads.
const LEAST_SHARED_STEPS: u64 = 32;

#[derive(Default)]
pub(super) struct Tops {
    /// Ancestors that are known neither to have moved nor to lie below a move.
    still: IdSet,
    tops: IdSet,
    parallel: Parallel,
}

impl Tops {
    /// Lists the tops among `moved` in the order of their ids, and empties `moved`.
    pub fn find(&mut self, hierarchy: &Hierarchy, moved: &mut IdSet, found: &mut Vec<u32>) {
        let Self { still, tops, parallel } = self;
        moved.grow(hierarchy.nodes().len());
        still.grow(hierarchy.nodes().len());
        tops.grow(moved.word_count() * 64);
        let (moved, still) = (&*moved, &*still);
        parallel.for_each_range(moved.word_count(), |words| {
            for index in words {
                let any = moved.word(index) != 0;
                tops.set_word(
                    index,
                    if any { tops_in_word(hierarchy, moved, still, index) } else { 0 },
                );
            }
        });
        moved.clear();
        still.clear();
        found.clear();
        tops.iter().for_each(|id| found.push(id));
    }
}

#[inline(never)]
fn tops_in_word(hierarchy: &Hierarchy, moved: &IdSet, still: &IdSet, index: usize) -> u64 {
    let is_top = |bit: &u32| {
        let parent = hierarchy.parent_id(index as u32 * 64 + bit);
        !moved.contains(parent) && (parent == NONE || stays(hierarchy, moved, still, parent))
    };
    let word = moved.word(index);
    let mut candidates = word & !(word << 1 & hierarchy.adjacent().word(index));
    if word & moved.word(index.saturating_sub(1)) == u64::MAX {
        candidates &= !hierarchy.close().word(index);
    }
    // Where most have moved, one straight pass rules out those whose parents have too.
    if candidates.count_ones() >= 32
        && let Some(parents) = hierarchy.parent_ids().as_chunks::<64>().0.get(index)
    {
        candidates &= !moved.among(parents);
    }
    bits(candidates).filter(is_top).fold(0, |word, bit| word | 1 << bit)
}

/// Whether neither `id` nor an ancestor has moved. The answer is left at doubling distances up the
/// path, in `still` or `moved`, so that many climbs of one long path cost little more than one.
#[inline(never)]
fn stays(hierarchy: &Hierarchy, moved: &IdSet, still: &IdSet, mut id: u32) -> bool {
    let mut landmarks = SmallVec::<[u32; 32]>::new();
    let stays = 'climb: loop {
        for _ in 0..LEAST_SHARED_STEPS << landmarks.len() {
            // Ancestors whose ids lie in a row within one word are passed in one step.
            let (index, bit) = (id as usize / 64, id % 64);
            let run = (hierarchy.adjacent().word(index) << (63 - bit)).leading_ones().min(bit);
            let passed = u64::MAX >> (63 - run) << (bit - run);
            if moved.word(index) & passed != 0 {
                break 'climb false;
            }
            id = hierarchy.parent_id(id - run);
            if id == NONE || still.word(index) & passed != 0 {
                break 'climb true;
            }
        }
        landmarks.push(id);
    };
    landmarks.iter().for_each(|&id| if stays { still } else { moved }.add(id));
    stays
}
