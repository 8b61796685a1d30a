//! A set of entity ids as bits, which threads can add to at the same time.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The job graph orders writers before readers, so every access is relaxed.
#[derive(Default)]
pub(crate) struct IdSet {
    words: Vec<AtomicU64>,
}

/// The positions of the set bits of `word`, from the lowest.
#[inline]
pub(crate) fn bits(mut word: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros());
        word &= word.wrapping_sub(1);
        bit
    })
}

impl IdSet {
    /// Makes room for ids below `ids`.
    #[inline]
    pub fn grow(&mut self, ids: usize) {
        if self.words.len() * 64 < ids {
            self.words.resize_with(ids.div_ceil(64), AtomicU64::default);
        }
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn word(&self, index: usize) -> u64 {
        self.words.get(index).map_or(0, |word| word.load(Relaxed))
    }

    #[inline]
    pub fn set_word(&self, index: usize, word: u64) {
        self.words[index].store(word, Relaxed);
    }

    /// Adds the ids of one word, which must be within the room made.
    #[inline]
    pub fn add_word(&self, index: usize, word: u64) {
        if word != 0 {
            self.words[index].fetch_or(word, Relaxed);
        }
    }

    /// Adds an id that is within the room made.
    #[inline]
    pub fn add(&self, id: u32) {
        if !self.contains(id) {
            self.add_word(id as usize / 64, 1 << (id % 64));
        }
    }

    #[inline]
    pub fn insert(&mut self, id: u32) {
        self.grow(id as usize + 1);
        *self.words[id as usize / 64].get_mut() |= 1 << (id % 64);
    }

    #[inline]
    pub fn remove(&mut self, id: u32) {
        if let Some(word) = self.words.get_mut(id as usize / 64) {
            *word.get_mut() &= !(1 << (id % 64));
        }
    }

    #[inline]
    pub fn set(&mut self, id: u32, present: bool) {
        if present { self.insert(id) } else { self.remove(id) }
    }

    #[inline]
    pub fn contains(&self, id: u32) -> bool {
        self.word(id as usize / 64) >> (id % 64) & 1 == 1
    }

    /// A bit for each of `ids`, set if it is in this set.
    #[inline]
    pub fn among(&self, ids: &[u32; 64]) -> u64 {
        ids.iter().rev().fold(0, |found, &id| found + found + u64::from(self.contains(id)))
    }

    pub fn clear(&self) {
        self.words.iter().for_each(|word| word.store(0, Relaxed));
    }

    pub fn union_with(&mut self, other: &Self) {
        self.grow(other.words.len() * 64);
        for (word, other) in self.words.iter_mut().zip(&other.words) {
            *word.get_mut() |= other.load(Relaxed);
        }
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.iter_words(0..self.words.len())
    }

    #[inline]
    pub fn iter_words(&self, words: Range<usize>) -> impl Iterator<Item = u32> {
        words.flat_map(|index| bits(self.word(index)).map(move |bit| index as u32 * 64 + bit))
    }
}
