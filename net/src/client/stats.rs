//! What a client measures about its connection.

use std::time::Duration;

use hecaton::profiling::{Plot, plot};

use super::session::{Received, Session};
use crate::protocol::Kinds;
use crate::wire::packets::Valid;

/// A packet that took a frame past its [time](crate::Budget::time).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Overrun {
    /// Its sequence number.
    pub sequence: u32,
    /// Its size.
    pub bytes: usize,
    /// The component that it had most of, or "messages".
    pub component: String,
    /// How long the frame had been applying when it was done.
    pub elapsed: Duration,
}

impl Overrun {
    pub(super) fn new(snapshot: Valid, bytes: usize, kinds: &Kinds, elapsed: Duration) -> Self {
        let mut columns = snapshot.get().read_columns(kinds);
        let mut most = (0, "messages");
        while let Ok(Some(column)) = columns.next() {
            let sizes =
                column.parts().map(|part| ((part.bits() + 1) * column.len, &*part.kind.name));
            most = sizes.fold(most, Ord::max);
        }
        let (sequence, component) = (snapshot.get().sequence.to_native(), most.1.to_owned());
        hecaton::profiling::message(&format!(
            "apply budget overrun: {elapsed:?} at packet {sequence} of {bytes} bytes, mostly {component}"
        ));
        Self { sequence, bytes, component, elapsed }
    }
}

/// The resource with a client's statistics, for the present connection. They are Tracy plots too.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ClientStats {
    /// The measured round trip to the server, or `None` until that has answered.
    pub round_trip: Option<Duration>,
    /// Ticks, bytes and loss.
    pub received: Received,
    /// The entities that the client holds.
    pub entities: usize,
    /// The packets that the last frame applied.
    pub applied_packets: usize,
    /// Their bytes.
    pub applied_bytes: usize,
    /// The packets that it left waiting, in both queues.
    pub queued_packets: usize,
    /// Their bytes.
    pub queued_bytes: usize,
    /// How long the oldest of them has waited.
    pub backlog_age: Duration,
    /// The changes that have been applied, and wait for the shown tick or for the rest of their hierarchy.
    pub waiting_changes: usize,
    /// The datagrams that found the queues full. The server sends their state again.
    pub dropped_datagrams: u64,
    /// The latest packet that took a frame over its budget.
    pub overrun: Option<Overrun>,
    components: Vec<(String, u64, Plot)>,
}

impl ClientStats {
    pub(super) fn new(kinds: &Kinds) -> Self {
        let entry = |name: &String| (name.clone(), 0, Plot::new(&format!("net: {name} bytes")));
        let components = kinds.components.iter().map(|kind| entry(&kind.name)).collect();
        Self { components, ..Self::default() }
    }

    /// Each replicated type's name, and the bytes that its values have taken.
    pub fn component_bytes(&self) -> impl Iterator<Item = (&str, u64)> {
        self.components.iter().map(|(name, bytes, _)| (&**name, *bytes))
    }

    /// For a session that is between two connections.
    pub(super) fn forget_connection(&mut self) {
        (self.received, self.entities, self.round_trip) = Default::default();
    }

    pub(super) fn observe(&mut self, session: &Session) {
        (self.received, self.entities) = (session.received, session.replica.len());
        self.round_trip = self.round_trip.filter(|_| session.is_connected());
        for ((_, bytes, plot), values) in self.components.iter_mut().zip(&session.replica.values) {
            let before = std::mem::replace(bytes, values.received_bits / 8);
            plot.add(bytes.saturating_sub(before) as f64);
        }
        if let Some((round_trip, loss)) = self.round_trip.zip(self.received.loss()) {
            plot!("net: round trip ms", round_trip.as_secs_f64() * 1e3);
            plot!("net: loss", loss);
        }
        plot!("net: queue depth", self.queued_packets as f64);
        plot!("net: backlog age ms", self.backlog_age.as_secs_f64() * 1e3);
    }
}
