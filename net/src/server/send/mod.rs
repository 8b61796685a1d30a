//! Sending: spends one client's bytes for a round, and learns what arrived.
//!
//! | File | Decides |
//! | --- | --- |
//! | [`budget`] | how many bytes the client gets |
//! | [`due`] | which slots need a row |
//! | [`priority`] | which of those wait, while bytes are short |
//! | [`schedule`] | the order in which the rest are served |
//! | [`ahead`] | which of them do not wait for their turn |
//! | [`named`] | which arrivals go on the stream, before a message |
//! | [`packets`], [`snapshot`] | how rows and messages become packets |
//! | [`acks`] | what an acknowledgement does to the baselines, and which packets were lost |

mod acks;
mod ahead;
mod block_rows;
mod budget;
mod due;
mod named;
mod packets;
mod prefetch;
mod priority;
mod schedule;
mod snapshot;

use std::time::Duration;

use hecaton::Tick;
pub use prefetch::Prefetch;

use self::acks::SentLog;
use self::ahead::Candidate;
use self::budget::Budget;
use self::named::{Arriving, Copies};
use self::packets::{Builders, Packets};
use self::priority::Threshold;
use self::schedule::{Cursor, Progress, Scheduler};
use super::config::ServerConfig;
use super::delta::{AGE_CLASSES, ClientRow, Deltas, Rows};
use super::outbox::Outbox;
use super::state::Store;
use super::view::View;
use crate::transport::pipe::Ends;
use crate::wire::frames::{Channel, Frames};
use crate::{Cause, Disconnect, Viewer};

/// A transport that has left this much untaken gets no more.
const MAX_UNTAKEN_BYTES: usize = 1 << 20;

/// What every client's send reads.
pub struct Round<'a> {
    pub store: &'a Store,
    pub deltas: &'a Deltas,
    /// The shared rows, by age class.
    pub rows: [Rows<'a>; AGE_CLASSES],
    pub config: &'a ServerConfig,
    pub tick: Tick,
    /// The time from one round to the next.
    pub interval: Duration,
}

/// One thread's room for one send after another.
#[derive(Default)]
pub struct Scratch {
    builders: Builders,
    row: ClientRow,
    /// By block, the slots that the first pass has left for the second.
    left_over: Vec<u64>,
    candidates: Vec<Candidate>,
    pub arriving: Arriving,
    /// A bit for each age class that a client was in.
    pub wanted_classes: u64,
}

/// What one client has been sent, and what is still due to it.
#[derive(Default)]
pub struct Recipient {
    pub view: View,
    pub outbox: Outbox,
    /// Whether its [`Viewer`] is as it was when `view` was last updated.
    pub is_viewer_known: bool,
    log: SentLog,
    copies: Copies,
    cursor: Cursor,
    threshold: Threshold,
}

impl Recipient {
    /// Notes that the client has `count` packets of `channel`, from the sequence number `first` on.
    pub fn acknowledge(&mut self, channel: Channel, first: u32, count: u32) {
        self.log.queue_ack(&mut self.view, (channel, first, count));
    }

    /// Moves the baselines up to what has been acknowledged, and frees the slots that were emptied.
    pub fn apply_acks(&mut self) {
        self.log.apply_acks(&mut self.view);
    }

    /// Writes every reliable message in the outbox, as of this round and tick, before the connection closes.
    pub fn flush_reliable(&mut self, now: (u32, Tick), out: &mut Frames) {
        if self.outbox.reliable_bytes() > 0 {
            packets::flush_messages((&self.view, &mut self.log), &mut self.outbox, now, out);
        }
    }

    /// Writes this round's packets into `ends`: messages first, and then rows until the budget is spent.
    pub fn send<'a>(
        &mut self,
        round: &'a Round<'a>,
        viewer: &Viewer,
        ends: &mut Ends,
        (scratch, next): (&mut Scratch, &mut Prefetch),
    ) {
        let limit = round.config.max_backlog_bytes;
        if self.outbox.reliable_bytes() > limit {
            let detail =
                format!("the client is too slow: over {limit} bytes of messages wait for it");
            ends.close(Disconnect::new(Cause::Overflow, detail));
        }
        if ends.closed.is_some() || ends.outbound.bytes() > MAX_UNTAKEN_BYTES {
            return;
        }
        let Self { view, outbox, log, copies, cursor, threshold, .. } = self;
        let Scratch { builders, row, left_over, candidates, arriving, wanted_classes } = scratch;
        let Budget { bytes, resend_before } = Budget::new(round, viewer, &ends.path);
        let mut packets = Packets::new(round, bytes, log, ends, builders);
        copies.send_messages((round, &mut packets), (view, outbox), (arriving, row));
        if !cursor.is_stuck {
            packets.send_unreliable_messages(view, outbox);
        }
        if round.config.thins_distant {
            *threshold = Threshold::HIGHEST;
        }
        let mut scheduler = Scheduler {
            round,
            view,
            packets,
            threshold: *threshold,
            resend_before,
            row,
            left_over,
            candidates,
            wanted_classes,
            next,
        };
        match scheduler.run(cursor) {
            Progress::Partial => threshold.raise(),
            Progress::Complete if scheduler.packets.budget > bytes / 8 => threshold.lower(),
            Progress::Complete | Progress::OnlyResent => {}
        }
    }
}
