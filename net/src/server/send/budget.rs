//! What a client's link allows in one round.

use super::Round;
use crate::Viewer;
use crate::transport::pipe::Path;

/// No datagram is started with fewer bytes than this left, and no round gets fewer.
pub const LEAST_DATAGRAM_BYTES: usize = 256;
const MAX_RESEND_WAIT_ROUNDS: f32 = 30.0;

pub struct Budget {
    /// For datagrams: the round's share of the congestion window, within the viewer's own limit.
    pub bytes: usize,
    /// An unacknowledged row from before this round is sent again, even if its entity has not changed.
    pub resend_before: u32,
}

impl Budget {
    pub fn new(round: &Round, viewer: &Viewer, path: &Path) -> Self {
        let rounds_per_trip = path.round_trip.div_duration_f32(round.interval);
        let share = (path.window_bytes as f32 / rounds_per_trip.max(1.0)) as usize;
        let allowed = (f64::from(viewer.bytes_per_second) * round.interval.as_secs_f64()) as usize;
        let bytes = share.saturating_sub(path.queued_datagram_bytes).min(allowed);
        // Half a round trip: an early copy costs a few bytes, and hides a loss sooner.
        let wait = 1 + (rounds_per_trip / 2.0).min(MAX_RESEND_WAIT_ROUNDS) as u32;
        Self {
            bytes: bytes.max(LEAST_DATAGRAM_BYTES),
            resend_before: round.store.round.saturating_sub(wait),
        }
    }
}
