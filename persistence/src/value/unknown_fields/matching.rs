//! Finds the items of a list again after it has changed, although they have no ids.

use std::cmp::Reverse;
use std::collections::VecDeque;

use ahash::AHashMap;
use serde_json::Value;

/// About how many pairs of changed items are compared. With more, only those near each other are.
const MAX_COMPARISONS: usize = 1 << 16;
const MIN_REACH: usize = 4;

/// For each item of `before`, its index in `after`, or `None` if it is gone.
///
/// The surest matches are made first: items that are where they were, items that have only moved,
/// entries of a map with the same key, and last the items that have changed least.
pub(super) fn match_items(before: &[Value], after: &[Value]) -> Vec<Option<usize>> {
    let mut matches = Matches { places: vec![None; before.len()], taken: vec![false; after.len()] };
    matches.add_in_place(before, after, Value::eq);
    matches.add_by_key(before, after, Some);
    // When a value is loaded, `before` has fields that `after` lacks.
    let covers = |old: &_, new: &_| equal_scalars(old, new) == equal_scalars(new, new).max(1);
    matches.add_in_place(before, after, covers);
    matches.add_by_key(before, after, |item| item.as_array().filter(|it| it.len() == 2)?.first());
    matches.add_similar(before, after);
    matches.places
}

struct Matches {
    places: Vec<Option<usize>>,
    /// By index in `after`.
    taken: Vec<bool>,
}

impl Matches {
    /// Does nothing if either item has a match already.
    fn add(&mut self, from: usize, to: usize) {
        if self.places[from].is_none() && !self.taken[to] {
            (self.places[from], self.taken[to]) = (Some(to), true);
        }
    }

    /// The indices that have no match, in `before` and in `after`.
    fn left(&self) -> (Vec<usize>, Vec<usize>) {
        let old = (0..self.places.len()).filter(|&index| self.places[index].is_none());
        (old.collect(), (0..self.taken.len()).filter(|&index| !self.taken[index]).collect())
    }

    fn add_in_place(
        &mut self,
        before: &[Value],
        after: &[Value],
        is_same: fn(&Value, &Value) -> bool,
    ) {
        for (index, (old, new)) in before.iter().zip(after).enumerate() {
            if self.places[index].is_none() && is_same(old, new) {
                self.add(index, index);
            }
        }
    }

    /// Matches items with equal keys, in order.
    fn add_by_key<'a>(
        &mut self,
        before: &'a [Value],
        after: &'a [Value],
        key: fn(&'a Value) -> Option<&'a Value>,
    ) {
        let ((old, new), mut by_key) = (self.left(), AHashMap::<_, VecDeque<_>>::new());
        for (key, to) in new.into_iter().filter_map(|to| Some((key(&after[to])?, to))) {
            by_key.entry(key).or_default().push_back(to);
        }
        for from in old {
            if let Some(to) = key(&before[from]).and_then(|key| by_key.get_mut(key)?.pop_front()) {
                self.add(from, to);
            }
        }
    }

    /// Matches items that still have half of their scalars, or that have changed in place in a list
    /// of the same length. The most alike go first, and of those the nearest.
    fn add_similar(&mut self, before: &[Value], after: &[Value]) {
        let ((old, new), mut pairs) = (self.left(), Vec::new());
        let reach = (MAX_COMPARISONS / old.len().max(1)).max(MIN_REACH);
        for (rank, &to) in new.iter().enumerate() {
            let all = equal_scalars(&after[to], &after[to]);
            for &from in old.iter().take(rank + reach + 1).skip(rank.saturating_sub(reach)) {
                let equal = equal_scalars(&before[from], &after[to]);
                if 2 * equal >= all.max(1) || from == to && before.len() == after.len() {
                    pairs.push((Reverse(equal), from.abs_diff(to), from, to));
                }
            }
        }
        pairs.sort_unstable();
        pairs.into_iter().for_each(|(.., from, to)| self.add(from, to));
    }
}

/// How many numbers, texts and other scalars are equal and in the same place in both.
fn equal_scalars(a: &Value, b: &Value) -> usize {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.iter().zip(b).map(|(a, b)| equal_scalars(a, b)).sum()
        }
        (Value::Object(a), Value::Object(b)) => {
            let fields = a.iter().filter(|(key, _)| !key.starts_with('@'));
            fields.filter_map(|(key, a)| Some(equal_scalars(a, b.get(key)?))).sum()
        }
        _ => usize::from(a == b),
    }
}
