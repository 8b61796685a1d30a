//! Results of a parallel loop, in the order of a serial one.

use std::ops::Range;

use super::Parallel;

const MAX_PARTS: usize = 128;
const LEAST_PART: usize = 16;

/// The parts of `0..len` depend on `len` alone, never on threads or timing.
fn part_count(len: usize) -> usize {
    len.div_ceil(LEAST_PART).min(MAX_PARTS)
}

fn part(index: usize, len: usize) -> Range<usize> {
    let edge = |index: usize| (len as u128 * index as u128 / part_count(len) as u128) as usize;
    edge(index)..edge(index + 1)
}

/// Collects what a parallel loop produces, in the order in which a serial loop would have. It is how
/// a parallel query sends events or issues commands. Keep it in a `Local`, to reuse its memory.
#[derive(Debug)]
pub struct Gather<T> {
    parts: Vec<Vec<T>>,
}

impl<T> Default for Gather<T> {
    fn default() -> Self {
        Self { parts: Vec::new() }
    }
}

impl<T> Gather<T> {
    /// The items, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.parts.iter().flatten()
    }

    /// Takes the items out, in order.
    pub fn drain(&mut self) -> impl Iterator<Item = T> {
        self.parts.iter_mut().flat_map(|part| part.drain(..))
    }
}

impl Parallel {
    /// Empties `gather`, then calls `batch` with ranges that cover `0..len` and a list to push to.
    pub fn gather<T: Send>(
        &mut self,
        len: usize,
        gather: &mut Gather<T>,
        batch: impl Fn(Range<usize>, &mut Vec<T>) + Sync,
    ) {
        let count = part_count(len);
        gather.parts.iter_mut().for_each(Vec::clear);
        gather.parts.resize_with(count.max(gather.parts.len()), Vec::new);
        self.for_each_mut(&mut gather.parts[..count], |index, shared| {
            // Neighbouring lists share a cache line, so each is filled on the stack.
            let mut out = std::mem::take(shared);
            batch(part(index, len), &mut out);
            *shared = out;
        });
    }

    /// Combines, from left to right, the results of `batch` on ranges that cover `0..len`. The
    /// ranges depend on `len` alone, so even a sum of floats is the same on any number of threads.
    pub fn reduce<T: Send>(
        &mut self,
        len: usize,
        batch: impl Fn(Range<usize>) -> Option<T> + Sync,
        combine: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let mut results = [const { None }; MAX_PARTS];
        let used = &mut results[..part_count(len)];
        self.for_each_mut(used, |index, result| *result = batch(part(index, len)));
        used.iter_mut().filter_map(Option::take).reduce(combine)
    }
}
