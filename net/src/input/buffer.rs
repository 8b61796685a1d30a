//! One client's inputs on the server, from their arrival until their tick.

use hecaton::Tick;
use smallvec::SmallVec;

use super::packet::PARTS;
use super::presses::{Presses, release};
use super::{Input, Inputs, Pace, Timed};
use crate::timeline::MAX_TICKS;

/// A gap between two packets adds its ticks to the lead, up to this many.
const MAX_GAP_TICKS: u64 = 3;

#[derive(Default)]
pub struct Buffer<I> {
    lap: Option<u8>,
    received: Tick,
    /// Each input's first tick, and how many ticks behind that its player was looking.
    waiting: SmallVec<[(Tick, f64, I); 4]>,
    held: (f64, I),
    presses: Presses<I>,
    /// Ticks since a packet was taken.
    silence: u32,
    /// The greatest since the last report.
    lead: Option<i64>,
    pub(super) current: Timed<I>,
}

impl<I: Input> Buffer<I> {
    /// Takes in a packet that arrived after the tick `ran`. Returns `false` if it is impossible.
    pub fn hear(&mut self, packet: &Inputs<I>, ran: Tick) -> bool {
        let entries = &packet.entries.0[..];
        let has_entries = !entries.is_empty();
        let laps = self.lap.map_or(1, |lap| packet.lap.wrapping_sub(lap) as i8);
        if has_entries && (laps < 0 || (laps == 0 && packet.newest <= self.received)) {
            return true;
        }
        let gap = if has_entries && laps == 0 { packet.newest.0 - self.received.0 - 1 } else { 0 };
        let in_time = ((ran.0 + 1 + gap.min(MAX_GAP_TICKS)) as f64 * PARTS) as i64;
        self.lead = self.lead.max(Some(in_time.saturating_sub(packet.sent)));
        if !has_entries {
            return true;
        }
        if packet.newest.0 > ran.0 + MAX_TICKS
            || self.waiting.len() > 2 * MAX_TICKS as usize
            || !entries.is_sorted_by(|a, b| a.age > b.age)
            || entries.iter().any(|entry| entry.input.stray_field().is_some())
        {
            return false;
        }
        if laps > 0 {
            // What the last lap promised still happens, but now.
            self.waiting.iter_mut().for_each(|waiting| waiting.0 = waiting.0.min(ran));
            (self.lap, self.received) = (Some(packet.lap), Tick(0));
        }
        let next = Tick(self.received.0 + 1);
        for entry in entries {
            let tick = Tick(packet.newest.0.saturating_sub(entry.age.into()));
            let mut input = entry.input.clone();
            if tick < next {
                release(&mut input);
            }
            // Of the entries that began before `next`, only the last still holds.
            if tick <= next && self.waiting.last().is_some_and(|earlier| earlier.0 == next) {
                self.waiting.pop();
            }
            self.waiting.push((tick.max(next), f64::from(entry.behind) / PARTS, input));
        }
        (self.received, self.silence) = (packet.newest, 0);
        true
    }

    /// Fixes the input of `tick`, and returns whether it came too late. After `patience` ticks with
    /// no packet, everything is let go.
    pub fn advance(&mut self, tick: Tick, patience: u32) -> bool {
        let due = self.waiting.iter().take_while(|next| next.0 <= tick).count();
        for (due, behind, mut input) in self.waiting.drain(..due) {
            self.presses.take_from(&mut input, due.0 as f64 - behind);
            self.held = (behind, input);
        }
        self.silence = self.silence.saturating_add(1);
        if self.silence > patience && tick > self.received {
            self.held.1 = I::default();
        }
        self.current = self.presses.next(self.held.1.clone(), tick.0 as f64 - self.held.0);
        self.lap.is_some() && tick > self.received
    }

    /// What to tell the client, if it is `due` or the client is still waiting to set its clock.
    pub fn report(&mut self, due: bool) -> Option<Pace> {
        let lead = self.lead.take_if(|_| due || self.lap.is_none())?;
        Some(Pace { lead, lap: self.lap.unwrap_or(0), received: self.received })
    }
}
