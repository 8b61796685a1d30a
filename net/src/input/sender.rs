//! A client's recent inputs, and the packets that repeat them.

use std::collections::VecDeque;

use hecaton::Tick;

use super::packet::{Entries, Entry, OLDER_PRESSES, PARTS, RECENT_TICKS};
use super::presses::{Presses, split_off_presses};
use super::{Input, InputAck, Inputs, Timed};
use crate::ids::Unmapped;
use crate::timeline::MAX_TICKS;
use crate::value::{Fault, Origin, Payload, Reader, Writer};

/// While this many ticks with a press are unacknowledged, further presses wait.
const MAX_UNACKED_PRESSES: usize = MAX_TICKS as usize;
/// The most frames whose presses wait for a tick. Further ones are dropped, and counted.
const MAX_WAITING_PRESSES: usize = 16;

/// Why an input cannot be sent.
#[derive(Debug, thiserror::Error)]
pub enum BadInput {
    #[error(
        "its field {0} holds a float that is not within -1 to 1: clamp that, or give it a #[replicate(range = .., bits = ..)]"
    )]
    Axis(&'static str),
    #[error(transparent)]
    Value(#[from] Fault),
}

/// The input that was fixed to one tick.
#[derive(Clone)]
struct Committed<I> {
    tick: Tick,
    /// The sequence number of its presses, if it has any.
    press: u16,
    timed: Timed<I>,
}

#[derive(Default)]
pub struct Sender<I> {
    held: I,
    presses: Presses<I>,
    pub dropped_presses: u64,
    /// One for each tick up to `newest`, for packets and for replays.
    history: VecDeque<Committed<I>>,
    /// The ticks with a press that the server has not acknowledged. They outlast a resync.
    unacked: VecDeque<Committed<I>>,
    next_press: u16,
    newest: Tick,
    resyncs: u8,
    scratch: Vec<u8>,
}

impl<I: Input> Sender<I> {
    /// Takes one frame's input. If it cannot be sent, its presses still count, provided that they can.
    pub fn sample(&mut self, input: &I, seen: f64) -> Result<(), BadInput> {
        let (presses, result) = match self.quantise(input) {
            Ok(quantised) => {
                self.held = quantised;
                (split_off_presses(&mut self.held), Ok(()))
            }
            Err(cause) => {
                let mut rest = self.held.clone();
                rest.take_presses(&mut input.clone());
                (self.quantise(&rest).ok().as_mut().and_then(split_off_presses), Err(cause))
            }
        };
        match presses {
            Some(_) if self.presses.0.len() == MAX_WAITING_PRESSES => self.dropped_presses += 1,
            Some(input) => self.presses.0.push_back((Tick(0), Timed { input, seen })),
            None => {}
        }
        result
    }

    /// The input as the server will read it, so that both sides simulate the same numbers.
    fn quantise(&mut self, input: &I) -> Result<I, BadInput> {
        input.invalid_axis().map_or(Ok(()), |name| Err(BadInput::Axis(name)))?;
        self.scratch.clear();
        let is_escaped = Writer::message(input, Origin::Client, &mut self.scratch, &Unmapped)?;
        let payload = Payload { bytes: &self.scratch, is_escaped };
        Ok(Reader::message(payload, Origin::Client, &Unmapped).ok_or(Fault::Lists)?)
    }

    /// Fixes the input of `tick`.
    pub fn commit(&mut self, resyncs: u8, tick: Tick, seen: f64) -> &I {
        if (resyncs, tick.0) != (self.resyncs, self.newest.0 + 1) {
            // The clock has been set anew. Presses that are still on their way become overdue ones.
            let overdue = Tick(tick.0.saturating_sub(RECENT_TICKS as u64));
            self.unacked.iter_mut().for_each(|old| old.tick = old.tick.min(overdue));
            self.history.clear();
        }
        if self.history.len() == MAX_TICKS as usize {
            self.history.pop_front();
        }
        (self.resyncs, self.newest) = (resyncs, tick);
        let mut timed = Timed { input: self.held.clone(), seen };
        if self.unacked.len() < MAX_UNACKED_PRESSES {
            timed = self.presses.next(tick, timed);
        }
        let committed = Committed { tick, press: self.next_press, timed };
        if split_off_presses(&mut committed.timed.input.clone()).is_some() {
            self.next_press = self.next_press.wrapping_add(1);
            self.unacked.push_back(committed.clone());
        }
        self.history.push_back(committed);
        &self.history[self.history.len() - 1].timed.input
    }

    /// Fixes the input of each tick up to `delay` after `tick` that has none yet.
    pub fn commit_ahead(&mut self, resyncs: u8, tick: Tick, delay: u64, seen: f64) {
        let goes_on =
            resyncs == self.resyncs && !self.history.is_empty() && self.newest.0 + 1 >= tick.0;
        let first = match goes_on {
            true => self.newest.0 + 1,
            // No input for an earlier tick would be in time, and until its first the server has the default.
            false if self.history.is_empty() => tick.0 + delay,
            false => tick.0,
        };
        (first..=tick.0 + delay).for_each(|ahead| _ = self.commit(resyncs, Tick(ahead), seen));
    }

    /// Runs in place of `commit` while the clock is not set. New presses wait if a server is there.
    pub fn idle(&mut self, is_connected: bool) {
        self.history.clear();
        self.unacked.clear();
        self.presses.0.retain(|_| is_connected);
    }

    /// The input of a recent tick.
    pub fn get(&self, tick: Tick) -> Option<&I> {
        let age = self.newest.0.checked_sub(tick.0)?;
        Some(&self.history.iter().nth_back(age as usize)?.timed.input)
    }

    pub fn acknowledge(&mut self, ack: &InputAck) {
        let is_acked = |old: &Committed<I>| Some(old.press.wrapping_add(1)) == ack.next_press;
        if let Some(last) = self.unacked.iter().position(is_acked) {
            self.unacked.drain(..=last);
        }
    }

    /// The packet for a newest tick that was due at `due`, in ticks of real time.
    pub fn packet(&self, due: f64) -> Inputs<I> {
        let age = |of: &Committed<I>| self.newest.0 - of.tick.0;
        let older = self.unacked.iter().filter(|old| age(old) >= RECENT_TICKS as u64);
        // A recent tick needs no entry if it only holds what the tick before held.
        let mut held = None;
        let recent = self.history.range(self.history.len().saturating_sub(RECENT_TICKS)..);
        let changes = recent.filter(|Committed { timed, .. }| {
            let is_change = held.as_ref() != Some(&timed.input);
            split_off_presses(held.insert(timed.input.clone()));
            is_change
        });
        let entries = older.take(OLDER_PRESSES).chain(changes).map(|committed| {
            let (age, Timed { input, seen }) = (age(committed).min(255), &committed.timed);
            let behind = ((self.newest.0 - age) as f64 - seen) * PARTS;
            let (age, behind) = (age as u8, behind.round() as i16);
            Entry { age, behind, press: committed.press, input: input.clone() }
        });
        let (entries, sent) = (Entries(entries.collect()), (due * PARTS) as i64);
        Inputs { resyncs: self.resyncs, sent, newest: self.newest, entries }
    }
}
