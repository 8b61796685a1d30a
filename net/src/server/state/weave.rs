//! When each byte of one tail came, changed and went, from which a [`patch`] is made for any baseline.
//!
//! Keeping old tails would take a diff for each baseline. A *weave*, as in SCCS, takes one for each change. It
//! is the tail as runs of bytes with their rounds, and among them a *tombstone* for each run that was removed.
//! So it has the layout of every round's tail at once, and none of their bytes. A patch is the runs that are
//! newer than the baseline, with the present bytes: what has changed ten times since then is sent once.
//!
//! Old changes are forgotten, which drops their tombstones and joins their runs. A client whose baseline is
//! older than what is left gets the whole tail.

use super::diff::{Differ, Edit, Items};
use crate::wire::patch::{self, Fate};

/// A shorter tail has no weave, and always goes whole.
pub const MIN_WOVEN_BYTES: usize = 64;
/// A change is forgotten at the first one that comes this many rounds after it.
const KEPT_ROUNDS: u32 = 256;
/// A weave has at most one run for so many bytes of its tail, and at most so many runs.
const BYTES_PER_RUN: usize = 4;
const MAX_RUNS: usize = 4096;

/// Times are rounds, and 0 once they are forgotten.
#[derive(Clone, Copy, Default, PartialEq)]
struct Run {
    len: u32,
    added: u32,
    /// When it was added, last written or removed.
    changed: u32,
    is_removed: bool,
}

#[derive(Clone, Default)]
pub struct Weave {
    /// The oldest baseline that it serves.
    since: u32,
    runs: Vec<Run>,
    /// The tail's [`Items::cuts`], for the next diff.
    cuts: Vec<u32>,
}

/// One thread's room for one change after another.
#[derive(Default)]
pub struct Scratch {
    differ: Differ,
    cuts: Vec<u32>,
    runs: Vec<Run>,
    rounds: Vec<u32>,
}

impl Weave {
    /// For a tail that is new in `round`, and whose items meet at `cuts`.
    pub fn new((tail, cuts): (&[u8], &[u32]), round: u32) -> Self {
        let runs = vec![Run { len: tail.len() as u32, ..Run::default() }];
        let mut weave = Self { since: round, runs, cuts: Vec::new() };
        add_ends(tail, cuts, &mut weave.cuts);
        weave
    }

    /// Notes that its tail went from `old` to `new` in `round`.
    pub fn record(
        &mut self,
        old: &[u8],
        (new, new_cuts): (&[u8], &[u32]),
        round: u32,
        Scratch { differ, cuts, runs, rounds }: &mut Scratch,
    ) {
        add_ends(new, new_cuts, cuts);
        let edits = differ.diff(Items { tail: old, cuts: &self.cuts }, Items { tail: new, cuts });
        weave_in(edits, round, &mut self.runs, runs);
        self.since = self.since.max(round.saturating_sub(KEPT_ROUNDS));
        forget(runs, self.since);

        let limit = (new.len() / BYTES_PER_RUN).min(MAX_RUNS);
        if runs.len() > limit {
            // Each run that stays dated may have an undated one after it, and the first one before it.
            rounds.clear();
            rounds.extend(runs.iter().map(|run| run.changed));
            let (_, &mut newest_dropped, _) =
                rounds.select_nth_unstable_by((limit - 1) / 2, |a, b| b.cmp(a));
            self.since = self.since.max(newest_dropped);
            forget(runs, self.since);
        }
        self.runs.clone_from(runs);
        self.runs.shrink_to(limit);
        self.cuts.clone_from(cuts);
        self.cuts.shrink_to(2 * cuts.len());
    }

    /// Appends the patch that makes `tail`, its own as of `round`, from that of `baseline` or any later
    /// round. Returns `false`, perhaps after a part of it, if it has none that is shorter than the tail.
    pub fn put_patch(&self, (tail, round): (&[u8], u32), baseline: u32, out: &mut Vec<u8>) -> bool {
        if baseline < self.since {
            return false;
        }
        let (limit, mut at, mut kept) = (out.len() + tail.len(), 0, 0);
        for &Run { len, added, changed, is_removed } in &self.runs {
            let bytes = &tail[at..][..if is_removed { 0 } else { len as usize }];
            at += bytes.len();
            if changed <= baseline {
                kept += bytes.len() as u32;
                continue;
            }
            let fate = if is_removed {
                Fate::Removed { len, round: changed }
            } else {
                Fate::Written(bytes)
            };
            let added = (added > baseline).then_some(added);
            patch::put_run(std::mem::take(&mut kept), added, fate, round, out);
            if out.len() >= limit {
                return false;
            }
        }
        true
    }
}

/// Sets `all` to the cuts with the tail's start and end.
fn add_ends(tail: &[u8], cuts: &[u32], all: &mut Vec<u32>) {
    all.clear();
    all.push(0);
    all.extend_from_slice(cuts);
    all.push(tail.len() as u32);
    all.dedup();
}

/// Sets `new` to the runs that the `edits` of `round` make of `old`, which is used up.
fn weave_in(edits: &[Edit], round: u32, mut old: &mut [Run], new: &mut Vec<Run>) {
    new.clear();
    let mut passed = 0;
    for &Edit { at, removed, inserted } in edits {
        let written = removed.min(inserted);
        take(&mut old, at - passed, new, |run| run);
        take(&mut old, written, new, |run| Run { changed: round, ..run });
        take(&mut old, removed - written, new, |run| Run {
            changed: round,
            is_removed: true,
            ..run
        });
        new.push(Run { len: inserted - written, added: round, changed: round, is_removed: false });
        passed = at + removed;
    }
    new.extend_from_slice(old);
}

/// Moves the runs of the next `bytes` of the tail to `new`, through `change`. Tombstones go as they are.
fn take(old: &mut &mut [Run], mut bytes: u32, new: &mut Vec<Run>, change: impl Fn(Run) -> Run) {
    while bytes > 0 {
        let run = &mut old[0];
        if run.is_removed {
            new.push(*run);
        } else {
            let len = run.len.min(bytes);
            new.push(change(Run { len, ..*run }));
            (run.len, bytes) = (run.len - len, bytes - len);
        }
        if run.is_removed || run.len == 0 {
            old.split_off_first_mut();
        }
    }
}

/// Drops the dates up to `since` and the runs that no client can hold, and joins those that are alike.
fn forget(runs: &mut Vec<Run>, since: u32) {
    runs.retain_mut(|run| {
        for round in [&mut run.added, &mut run.changed] {
            *round = if *round > since { *round } else { 0 };
        }
        run.len > 0 && !(run.is_removed && run.added == run.changed)
    });
    runs.dedup_by(|next, run| {
        let is_alike = *run == Run { len: run.len, ..*next };
        run.len += if is_alike { next.len } else { 0 };
        is_alike
    });
}
