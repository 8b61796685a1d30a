//! Finds the edits that turn one tail into the next.
//!
//! It compares whole items, because the bytes of different items are often alike, and then narrows each
//! pair that differs to the bytes that do. The fewest edits can take quadratic time to find, so it tries
//! three methods in turn, and takes O(n log n) in all:
//!
//! 1. Ukkonen's search for the fewest items to replace, insert and remove, with a budget of steps.
//! 2. If that runs out, the tails are split at *anchors*, as in a patience diff: the longest sequence of
//!    items that occur once in each tail, in the same order. Each part gets a search of its own.
//! 3. If that runs out too, the part's items are paired in order.
//!
//! Each method gives edits that are right. They differ only in how few they give.

use std::ops::Range;

use ahash::RandomState;

/// A search may take so many steps for each item, and so many more.
const STEPS_PER_ITEM: usize = 8;
const FREE_STEPS: usize = 1024;
/// The most edits that a search looks for. Its memory is the square of this.
const MAX_SEARCHED_EDITS: isize = 256;

/// Replaces `removed` bytes of the old tail, from `at`, with `inserted` bytes.
#[derive(Clone, Copy)]
pub struct Edit {
    pub at: u32,
    pub removed: u32,
    pub inserted: u32,
}

/// Consecutive items of a tail.
#[derive(Clone, Copy)]
pub struct Items<'a> {
    pub tail: &'a [u8],
    /// Where each starts, and then where the last ends.
    pub cuts: &'a [u32],
}

impl<'a> Items<'a> {
    fn len(self) -> usize {
        self.cuts.len() - 1
    }

    fn slice(self, range: Range<usize>) -> Self {
        Self { cuts: &self.cuts[range.start..=range.end], ..self }
    }

    fn bytes(self) -> &'a [u8] {
        &self.tail[self.cuts[0] as usize..self.cuts[self.len()] as usize]
    }

    fn iter(self) -> impl DoubleEndedIterator<Item = &'a [u8]> {
        self.cuts.windows(2).map(move |ends| &self.tail[ends[0] as usize..ends[1] as usize])
    }
}

/// Room for one diff after another.
#[derive(Default)]
pub struct Differ {
    edits: Vec<Edit>,
    search: Search,
    anchors: Anchors,
}

impl Differ {
    /// The edits, in the order of their places.
    pub fn diff(&mut self, old: Items, new: Items) -> &[Edit] {
        let Self { edits, search, anchors } = self;
        edits.clear();
        let (old, new) = without_common_end(old, new);
        if search.run(old, new, edits).is_some() {
            return edits;
        }
        let mut start = [0, 0];
        for end in anchors.find(old, new).chain([[old.len(), new.len()]]) {
            let (old, new) =
                without_common_end(old.slice(start[0]..end[0]), new.slice(start[1]..end[1]));
            if search.run(old, new, edits).is_none() {
                pair_in_order(old, new, edits);
            }
            start = end;
        }
        edits
    }
}

/// For how long two sequences are equal.
fn common<T: PartialEq>(old: impl Iterator<Item = T>, new: impl Iterator<Item = T>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).count()
}

fn without_common_end<'a>(old: Items<'a>, new: Items<'a>) -> (Items<'a>, Items<'a>) {
    let end = common(old.iter().rev(), new.iter().rev());
    (old.slice(0..old.len() - end), new.slice(0..new.len() - end))
}

/// The edit that replaces `old` with `new`, apart from the bytes that both start or end with.
fn replace(old: Items, new: Items) -> Option<Edit> {
    let start = common(old.bytes().iter(), new.bytes().iter());
    let (at, old, new) = (old.cuts[0] + start as u32, &old.bytes()[start..], &new.bytes()[start..]);
    let end = common(old.iter().rev(), new.iter().rev());
    let [removed, inserted] = [old, new].map(|bytes| (bytes.len() - end) as u32);
    (removed + inserted > 0).then_some(Edit { at, removed, inserted })
}

fn pair_in_order(old: Items, new: Items, edits: &mut Vec<Edit>) {
    let pairs = old.len().min(new.len());
    edits.extend((0..pairs).filter_map(|at| replace(old.slice(at..at + 1), new.slice(at..at + 1))));
    edits.extend(replace(old.slice(pairs..old.len()), new.slice(pairs..new.len())));
}

/// A path's *shift* is how many more items it has inserted than removed. Of the paths with one number of
/// edits and one shift, only the one that gets furthest matters.
#[derive(Default)]
struct Search {
    /// For each number of edits from 0, and each shift that it allows, the old items that this path passes.
    furthest: Vec<Option<u32>>,
}

/// A path's last edit.
struct Step {
    shift_before: isize,
    /// The items that it replaces, and those that it puts there. Each is one item or none.
    old: Range<usize>,
    new: Range<usize>,
}

impl Search {
    /// Appends the fewest edits, unless that takes too long.
    fn run(&mut self, old: Items, new: Items, edits: &mut Vec<Edit>) -> Option<()> {
        let (count, mut shift) = self.reach_end(old, new)?;
        let first = edits.len();
        for count in (1..=count).rev() {
            let step = self.last_step(count, shift, old, new).expect("the search came this way");
            edits.extend(replace(old.slice(step.old), new.slice(step.new)));
            shift = step.shift_before;
        }
        edits[first..].reverse();
        Some(())
    }

    /// The number of edits and the shift of the first path to pass all the items.
    fn reach_end(&mut self, old: Items, new: Items) -> Option<(isize, isize)> {
        let mut budget = FREE_STEPS + STEPS_PER_ITEM * (old.len() + new.len());
        self.furthest.clear();
        for count in 0..=MAX_SEARCHED_EDITS {
            for shift in -count..=count {
                let start = match count {
                    0 => Some((0, 0)),
                    _ => self.last_step(count, shift, old, new).map(|it| (it.old.end, it.new.end)),
                };
                budget = budget.checked_sub(1)?;
                let Some((in_old, in_new)) = start else {
                    self.furthest.push(None);
                    continue;
                };
                let rest = (old.slice(in_old..old.len()), new.slice(in_new..new.len()));
                let equal = common(rest.0.iter(), rest.1.iter());
                self.furthest.push(Some((in_old + equal) as u32));
                if (rest.0.len(), rest.1.len()) == (equal, equal) {
                    return Some((count, shift));
                }
                budget = budget.checked_sub(equal)?;
            }
        }
        None
    }

    /// The best way to get to `shift` with the edit number `count`. A tie goes to a replacement.
    fn last_step(&self, count: isize, shift: isize, old: Items, new: Items) -> Option<Step> {
        let step = |(removed, inserted): (usize, usize)| {
            let (before, shift_before) = (count - 1, shift + removed as isize - inserted as isize);
            let at =
                (shift_before.abs() <= before).then(|| before * (before + 1) + shift_before)?;
            let in_old = self.furthest[at as usize]? as usize;
            let in_new = in_old.wrapping_add_signed(shift_before);
            Some(Step {
                shift_before,
                old: in_old..in_old + removed,
                new: in_new..in_new + inserted,
            })
        };
        let steps = [(0, 1), (1, 0), (1, 1)].into_iter().filter_map(step);
        let possible = steps.filter(|step| step.old.end <= old.len() && step.new.end <= new.len());
        possible.max_by_key(|step| step.old.end)
    }
}

#[derive(Default)]
struct Anchors {
    /// Each item's hash, whether it is in the new tail, and its place there.
    hashes: Vec<(u64, bool, u32)>,
    /// The old and the new place of each item that occurs once in each tail.
    unique: Vec<[u32; 2]>,
    /// For each of those, the next in the longest rising sequence that it starts.
    next: Vec<Option<u32>>,
    /// By length, the best start so far for a rising sequence.
    starts: Vec<u32>,
}

impl Anchors {
    /// The old and the new place of each anchor, in order. Hashes that collide only give a poor split.
    fn find(&mut self, old: Items, new: Items) -> impl Iterator<Item = [usize; 2]> {
        let (Self { hashes, unique, next, starts }, hasher) =
            (self, RandomState::with_seeds(1, 2, 3, 4));
        hashes.clear();
        for (items, is_new) in [(old, false), (new, true)] {
            hashes.extend(items.iter().zip(0..).map(|(it, at)| (hasher.hash_one(it), is_new, at)));
        }
        hashes.sort_unstable();
        unique.clear();
        unique.extend(hashes.chunk_by(|a, b| a.0 == b.0).filter_map(|equal| match *equal {
            [(_, false, old), (_, true, new)] => Some([old, new]),
            _ => None,
        }));
        // From the last old place to the first, so that the links lead forwards.
        unique.sort_unstable_by(|a, b| b.cmp(a));
        next.clear();
        starts.clear();
        for (at, &[_, new]) in (0..).zip(&*unique) {
            let len = starts.partition_point(|&start| unique[start as usize][1] > new);
            next.push(starts[..len].last().copied());
            match starts.get_mut(len) {
                Some(start) => *start = at,
                None => starts.push(at),
            }
        }
        let (unique, next) = (&*unique, &*next);
        std::iter::successors(starts.last().copied(), move |&at| next[at as usize])
            .map(move |at| unique[at as usize].map(|place| place as usize))
    }
}
