//! Input for a bot, which has no app to keep its clock.

use std::time::Duration;

use hecaton::{Tick, short_type_name};

use super::bot::Bot;
use crate::Error;
use crate::input::{Input, InputAck, Sender};
use crate::timeline::{Lead, MAX_TICKS};

/// Sends one [`Bot`]'s input the way that a client does: ahead of the server, and with redundancy. It
/// starts afresh when its bot has rejoined or been sent on.
#[derive(Default)]
pub struct Pilot<I> {
    sender: Sender<I>,
    lead: Lead,
    resyncs: u8,
    tick: Option<Tick>,
    /// The bot's, at the last call.
    epoch: u64,
}

hecaton::opaque_debug!(Pilot<I>);

impl<I: Input> Pilot<I> {
    /// Queues `input` for the ticks that are due. Call it about once a tick, before the bot sends,
    /// with the time on any steady clock.
    pub fn steer(&mut self, bot: &mut Bot, now: Duration, input: &I) -> Result<(), Error> {
        let name = short_type_name::<I>;
        let unknown = || Error::Invalid(format!("{} is not this game's input", name()));
        let now = now.div_duration_f64(bot.session.protocol.kinds.step.ok_or_else(unknown)?);
        if self.epoch != bot.epoch {
            let dropped_presses = self.sender.dropped_presses;
            *self = Self { epoch: bot.epoch, ..Self::default() };
            self.sender.dropped_presses = dropped_presses;
        }
        for ack in bot.messages::<InputAck>() {
            self.sender.acknowledge(&ack);
            self.lead.measure(ack.lead_ticks());
        }
        let seen = bot.received().tick.0 as f64;
        let refused = |cause| Error::Invalid(format!("a {} was not sent: {cause}", name()));
        self.sender.sample(input, seen).map_err(refused)?;
        if let Some(target) = self.lead.target(now).map(|target| target.ceil() as u64) {
            let last = self.tick.map(|last| last.0);
            let last =
                last.filter(|last| last.abs_diff(target) < MAX_TICKS / 8).unwrap_or_else(|| {
                    self.resyncs = self.resyncs.wrapping_add(1);
                    target - 1
                });
            (last + 1..=target)
                .for_each(|tick| _ = self.sender.commit(self.resyncs, Tick(tick), seen));
            self.tick = Some(Tick(last.max(target)));
        }
        bot.send(&self.sender.packet(now))
    }

    /// The latest tick that has been given its input.
    #[cfg(feature = "launch")]
    pub(crate) fn tick(&self) -> Option<Tick> {
        self.tick
    }

    /// As [`InputStats::dropped_presses`](crate::InputStats::dropped_presses) on a client.
    pub fn dropped_presses(&self) -> u64 {
        self.sender.dropped_presses
    }
}
