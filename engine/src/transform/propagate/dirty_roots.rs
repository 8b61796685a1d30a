//! Finds the *dirty roots*: the moved entities that have no moved ancestor.
//!
//! The plain way is to climb from each moved entity to the top of its tree, which is slow when all have
//! moved or the trees are deep. So the ids are taken 64 at a time, as the words of a bit set. Most are
//! ruled out by a few bit operations, because a parent's id is usually just below its child's. The rest
//! climb, and a long climb leaves its answer along the way for the next.

use smallvec::SmallVec;

use crate::id_set::{IdSet, bits};
use crate::transform::hierarchy::NONE;
use crate::{Hierarchy, Parallel};

/// A shorter climb is cheaper to repeat than to record for other threads.
const STEPS_BEFORE_RECORDING: u64 = 32;

/// Subtrees of which none holds another's root, so that each can be written by a different thread.
pub(super) struct Subtrees<'a> {
    hierarchy: &'a Hierarchy,
    roots: &'a mut Vec<u32>,
}

impl<'a> Subtrees<'a> {
    pub fn hierarchy(&self) -> &'a Hierarchy {
        self.hierarchy
    }

    pub fn roots(&self) -> &[u32] {
        self.roots
    }

    /// Replaces each root with its children.
    pub fn descend(&mut self) {
        let count = self.roots.len();
        for at in 0..count {
            let first_child = self.hierarchy.node(self.roots[at]).first_child;
            self.roots.extend(self.hierarchy.child_ids(first_child));
        }
        self.roots.drain(..count);
    }
}

#[derive(Default)]
pub(super) struct DirtyRoots {
    /// Ancestors that are known neither to have moved nor to lie below a move.
    clean: IdSet,
    roots: IdSet,
    list: Vec<u32>,
    parallel: Parallel,
}

impl DirtyRoots {
    /// Finds them among `moved`, in the order of their ids, and empties `moved`.
    pub fn find<'a>(&'a mut self, hierarchy: &'a Hierarchy, moved: &mut IdSet) -> Subtrees<'a> {
        let Self { clean, roots, list, parallel } = self;
        moved.grow(hierarchy.nodes.len());
        clean.grow(hierarchy.nodes.len());
        roots.grow(moved.word_count() * 64);
        let (moved, clean) = (&*moved, &*clean);
        parallel.for_each_range(moved.word_count(), |words| {
            for index in words {
                let any = moved.word(index) != 0;
                roots.set_word(
                    index,
                    if any { roots_in_word(hierarchy, moved, clean, index) } else { 0 },
                );
            }
        });
        moved.clear();
        clean.clear();
        list.clear();
        roots.iter().for_each(|id| list.push(id));
        Subtrees { hierarchy, roots: list }
    }
}

#[inline(never)]
fn roots_in_word(hierarchy: &Hierarchy, moved: &IdSet, clean: &IdSet, index: usize) -> u64 {
    let is_root = |bit: &u32| {
        let parent = hierarchy.parent_id(index as u32 * 64 + bit);
        !moved.contains(parent) && (parent == NONE || is_clean(hierarchy, moved, clean, parent))
    };
    let word = moved.word(index);
    // An id whose parent is the id before, which has moved too, is no root.
    let mut candidates = word & !(word << 1 & hierarchy.follows_parent.word(index));
    // Nor is one whose parent is in this word or the last, if all of both have moved.
    if word & moved.word(index.saturating_sub(1)) == u64::MAX {
        candidates &= !hierarchy.near_parent.word(index);
    }
    // Where most have moved, one straight pass rules out those whose parents have too.
    if candidates.count_ones() >= 32
        && let Some(parents) = hierarchy.parents.as_chunks::<64>().0.get(index)
    {
        candidates &= !moved.among(parents);
    }
    bits(candidates).filter(is_root).fold(0, |word, bit| word | 1 << bit)
}

/// Whether neither `id` nor an ancestor has moved. The answer is left at doubling distances up the
/// path, in `clean` or `moved`, so that many climbs of one long path cost little more than one.
#[inline(never)]
fn is_clean(hierarchy: &Hierarchy, moved: &IdSet, clean: &IdSet, mut id: u32) -> bool {
    let mut checkpoints = SmallVec::<[u32; 32]>::new();
    let is_clean = 'climb: loop {
        for _ in 0..STEPS_BEFORE_RECORDING << checkpoints.len() {
            // Ancestors whose ids lie in a row within one word are passed in one step.
            let (index, bit) = (id as usize / 64, id % 64);
            let run = (hierarchy.follows_parent.word(index) << (63 - bit)).leading_ones().min(bit);
            let passed = u64::MAX >> (63 - run) << (bit - run);
            if moved.word(index) & passed != 0 {
                break 'climb false;
            }
            id = hierarchy.parent_id(id - run);
            if id == NONE || clean.word(index) & passed != 0 {
                break 'climb true;
            }
        }
        checkpoints.push(id);
    };
    checkpoints.iter().for_each(|&id| if is_clean { clean } else { moved }.add(id));
    is_clean
}
