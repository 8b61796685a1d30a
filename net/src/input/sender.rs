//! A client's recent inputs, and the packets that repeat them.

use std::collections::VecDeque;

use hecaton::Tick;

use super::packet::{Entries, Entry, OLDER_PRESSES, PARTS, RECENT_TICKS};
use super::presses::{Presses, release};
use super::{Input, Inputs, Pace, Timed};
use crate::ids::Unmapped;
use crate::timeline::MAX_TICKS;
use crate::value::{Fault, Origin, Reader, Writer};
use crate::wire::messages::Payload;

/// Why an input cannot be sent.
#[derive(Debug, thiserror::Error)]
pub enum BadInput {
    #[error(
        "its field {0} is not within -1 to 1: clamp it, or give it a #[replicate(range = .., bits = ..)]"
    )]
    Axis(&'static str),
    #[error(transparent)]
    Value(#[from] Fault),
}

#[derive(Default)]
pub struct Sender<I> {
    held: I,
    presses: Presses<I>,
    /// One for each tick up to `newest`.
    history: VecDeque<Timed<I>>,
    newest: Tick,
    lap: u8,
    received: Tick,
    scratch: Vec<u8>,
}

impl<I: Input> Sender<I> {
    /// Takes one frame's input. Of one that cannot be sent, only its presses count, if they can be.
    pub fn sample(&mut self, input: &I, seen: f64) -> Result<(), BadInput> {
        match self.round(input) {
            Ok(input) => {
                self.held = input;
                self.presses.take_from(&mut self.held, seen);
                Ok(())
            }
            Err(cause) => {
                if let Some(Ok(mut presses)) = release(&mut input.clone()).map(|it| self.round(&it))
                {
                    self.presses.take_from(&mut presses, seen);
                }
                Err(cause)
            }
        }
    }

    /// The input as the server will read it.
    fn round(&mut self, input: &I) -> Result<I, BadInput> {
        input.stray_field().map_or(Ok(()), |field| Err(BadInput::Axis(field)))?;
        self.scratch.clear();
        let is_escaped = Writer::message(input, Origin::Client, &mut self.scratch, &Unmapped)?;
        let payload = Payload { bytes: &self.scratch, is_escaped };
        Ok(Reader::message(payload, Origin::Client, &Unmapped).ok_or(Fault::Lists)?)
    }

    /// Fixes the input of `tick`.
    pub fn commit(&mut self, lap: u8, tick: Tick, seen: f64) -> &I {
        if (lap, tick.0) != (self.lap, self.newest.0 + 1) {
            self.history.clear();
            self.received = Tick(0);
        }
        if self.history.len() == MAX_TICKS as usize {
            self.history.pop_front();
        }
        (self.lap, self.newest) = (lap, tick);
        self.history.push_back(self.presses.next(self.held.clone(), seen));
        &self.history[self.history.len() - 1].input
    }

    /// Forgets the ticks and the presses, while the clock is not set.
    pub fn idle(&mut self) {
        self.history.clear();
        self.presses = Presses::default();
    }

    pub fn get(&self, tick: Tick) -> Option<&I> {
        let age = self.newest.0.checked_sub(tick.0)?;
        Some(&self.history.iter().nth_back(age as usize)?.input)
    }

    pub fn hear(&mut self, pace: &Pace) {
        if pace.lap == self.lap {
            self.received = self.received.max(pace.received);
        }
    }

    /// The packet for a newest tick that was due at `due`, in ticks of real time.
    pub fn packet(&self, due: f64) -> Inputs<I> {
        let len = self.history.len();
        let recent = len.saturating_sub(RECENT_TICKS);
        let unreceived = len.saturating_sub(self.newest.0.saturating_sub(self.received.0) as usize);
        let split = |at: usize| {
            let mut held = self.history[at].input.clone();
            (release(&mut held).is_some(), held)
        };
        let older = (unreceived..recent).filter(|&at| split(at).0).take(OLDER_PRESSES);
        let is_news = |&at: &usize| at == recent || self.history[at].input != split(at - 1).1;
        let entries = older.chain((recent..len).filter(is_news)).map(|at| {
            let (age, Timed { input, seen }) = (len - 1 - at, &self.history[at]);
            let behind = (self.newest.0 as f64 - age as f64 - seen) * PARTS;
            Entry { age: age as u8, behind: behind.round() as u16, input: input.clone() }
        });
        let entries = Entries(entries.collect());
        Inputs { lap: self.lap, sent: (due * PARTS) as i64, newest: self.newest, entries }
    }
}
