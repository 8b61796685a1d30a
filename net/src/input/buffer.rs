//! One client's inputs on the server, from their arrival until their tick.

use hecaton::Tick;
use smallvec::SmallVec;

use super::packet::{PARTS, RECENT_TICKS};
use super::presses::{Presses, split_off_presses};
use super::{Input, InputAck, Inputs, Timed};
use crate::timeline::MAX_TICKS;

/// Ticks whose packets were lost add to the lead that a client is asked for, up to this many.
const MAX_GAP_TICKS: u64 = 3;

#[derive(Default)]
pub struct Buffer<I> {
    /// From the latest packet with any input: the client's count of resyncs, and its newest tick.
    resyncs: Option<u8>,
    received: Tick,
    /// Held values to come: the first tick of each, and how far behind that its player was looking.
    waiting: SmallVec<[(Tick, f64, I); 4]>,
    held: (f64, I),
    presses: Presses<I>,
    next_press: Option<u16>,
    /// Ticks since a packet was accepted.
    silence: u32,
    /// The greatest lead that a packet has needed since the last acknowledgement.
    lead: Option<i64>,
    pub(super) current: Timed<I>,
}

impl<I: Input> Buffer<I> {
    /// Takes a packet that arrived after the tick `ran`. Returns `false` if it is invalid.
    pub fn receive(&mut self, packet: &Inputs<I>, ran: Tick) -> bool {
        let (entries, has_entries) = (&packet.entries.0[..], !packet.entries.0.is_empty());
        let resyncs = self.resyncs.map_or(1, |known| packet.resyncs.wrapping_sub(known) as i8);
        let is_overtaken = resyncs < 0 || (resyncs == 0 && packet.newest <= self.received);
        if has_entries && is_overtaken {
            return true;
        }
        let continues = has_entries && resyncs == 0;
        let gap = if continues { packet.newest.0 - self.received.0 - 1 } else { 0 };
        let in_time = ((ran.0 + 1 + gap.min(MAX_GAP_TICKS)) as f64 * PARTS) as i64;
        self.lead = self.lead.max(Some(in_time.saturating_sub(packet.sent)));
        if !has_entries {
            return true;
        }
        if packet.newest.0 > ran.0 + MAX_TICKS
            || self.waiting.len() > 2 * MAX_TICKS as usize
            || !entries.is_sorted_by(|a, b| a.age >= b.age)
            || entries.iter().any(|entry| entry.input.invalid_axis().is_some())
        {
            return false;
        }
        if resyncs > 0 {
            // What is waiting has ticks of the old clock, so it is all due now.
            let held = self.waiting.iter_mut().map(|waiting| &mut waiting.0);
            let presses = self.presses.0.iter_mut().map(|waiting| &mut waiting.0);
            held.chain(presses).for_each(|due| *due = ran.min(*due));
            (self.resyncs, self.received) = (Some(packet.resyncs), Tick(0));
        }
        let first_new = Tick(self.received.0 + 1);
        for entry in entries {
            let tick = Tick(packet.newest.0.saturating_sub(entry.age.into()));
            let (mut held, behind) = (entry.input.clone(), f64::from(entry.behind) / PARTS);
            // A press that is out of turn or has no room stays unacknowledged, so it comes again.
            if let Some(input) = split_off_presses(&mut held)
                && self.next_press.is_none_or(|next| next == entry.press)
                && self.presses.0.len() < MAX_TICKS as usize
            {
                self.next_press = Some(entry.press.wrapping_add(1));
                self.presses.0.push_back((tick, Timed { input, seen: tick.0 as f64 - behind }));
            }
            if usize::from(entry.age) < RECENT_TICKS {
                // Of the entries that began up to `first_new`, only the last still holds.
                if tick <= first_new && self.waiting.last().is_some_and(|it| it.0 == first_new) {
                    self.waiting.pop();
                }
                self.waiting.push((tick.max(first_new), behind, held));
            }
        }
        (self.received, self.silence) = (packet.newest, 0);
        true
    }

    /// Fixes the input of `tick`, and returns whether it came too late. After `max_silence` ticks with
    /// no packet, what is held goes back to its default.
    pub fn advance(&mut self, tick: Tick, max_silence: u32) -> bool {
        let due = self.waiting.iter().take_while(|next| next.0 <= tick).count();
        if let Some((_, behind, input)) = self.waiting.drain(..due).next_back() {
            self.held = (behind, input);
        }
        self.silence = self.silence.saturating_add(1);
        if self.silence > max_silence && tick > self.received {
            self.held.1 = I::default();
        }
        let held = Timed { input: self.held.1.clone(), seen: tick.0 as f64 - self.held.0 };
        self.current = self.presses.next(tick, held);
        self.resyncs.is_some() && tick > self.received
    }

    /// What to tell the client, if it `is_due` or the client is still waiting to set its clock.
    pub fn ack(&mut self, is_due: bool) -> Option<InputAck> {
        let lead = self.lead.take_if(|_| is_due || self.resyncs.is_none())?;
        Some(InputAck { lead, next_press: self.next_press })
    }
}
