//! The two systems that keep the [`Timeline`] in step with the connection.

use hecaton::prelude::*;

use super::{Client, ClientStats};
use crate::Timeline;

pub fn pass_time(
    (time, client): (Res<Time>, Option<Res<Client>>),
    (mut timeline, mut clock): (ResMut<Timeline>, ResMut<Clock>),
    mut connection: Local<Option<u64>>,
) {
    let now = client.filter(|client| client.session().is_some()).map(|client| client.epoch());
    timeline.begin_frame(&time, &mut clock, std::mem::replace(&mut *connection, now) != now);
}

pub fn follow_snapshots(
    (client, stats): (Option<Res<Client>>, Res<ClientStats>),
    mut timeline: ResMut<Timeline>,
) {
    if let (Some(client), Some(round_trip)) = (client, stats.round_trip)
        && let Some(session) = client.session().filter(|session| session.is_connected())
    {
        timeline.follow(session.received.tick, round_trip, client.config.max_extrapolation);
    }
}
