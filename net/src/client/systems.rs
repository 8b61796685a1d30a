//! A client's frame: apply what has arrived, and send what is due.

use std::time::Instant;

use hecaton::profiling::zone;
use hecaton::{App, Edit, Res, ResMut, Resources};

use super::mirror::{Applier, Mirror};
use super::stats::{ClientStats, Overrun};
use super::{Budget, Client, Link, Status};
use crate::{Disconnect, Timeline};

impl Client {
    /// Applies what has arrived, within `budget`, for a client whose [config](crate::ClientConfig) has
    /// none. Call it from a system that takes `Edit` and `&mut Resources`. Prediction and interpolation
    /// take it up when [`Replication`](crate::Replication) next runs.
    pub fn apply(edit: &mut Edit, resources: &mut Resources, budget: Budget) {
        Applier::with(edit, resources, |world| {
            forget_ended(world);
            let Some(client) = world.resources.get_mut::<Client>() else { return };
            let (epoch, Some(mut link)) = (client.epoch, client.link.take()) else {
                if client.status == Status::Connecting {
                    world.resources.get_or_insert_with(ClientStats::default).forget_connection();
                }
                return;
            };
            let applied = link.apply(world, &budget);
            // A listener may have ended this connection, or begun another.
            let Some(client) = world.resources.get_mut::<Client>() else {
                return forget_ended(world);
            };
            if client.epoch == epoch && !matches!(client.status, Status::Disconnected(_)) {
                if link.session.is_connected() {
                    client.status = Status::Connected;
                }
                client.link = Some(link);
                applied.unwrap_or_else(|reason| client.lose(reason));
            } else {
                client.leave(link);
            }
            forget_ended(world);
            if world.mirror.is_staged && !world.mirror.is_delayed {
                world.show_due();
            }
        });
    }
}

pub fn apply_snapshots(mut edit: Edit, resources: &mut Resources) {
    match resources.get::<Client>().and_then(|client| client.config.budget) {
        Some(budget) => Client::apply(&mut edit, resources, budget),
        None => Applier::with(&mut edit, resources, forget_ended),
    }
}

/// Despawns the entities of a connection that is no longer the client's.
fn forget_ended(world: &mut Applier) {
    let client = world.resources.get::<Client>().filter(|client| client.link.is_some());
    let epoch = client.map(Client::epoch).unwrap_or_default();
    if std::mem::replace(&mut world.mirror.epoch, epoch) != epoch {
        if let Some(link) = world.resources.get_mut::<Client>().and_then(|it| it.leaving.as_mut()) {
            link.last_table.get_or_insert_with(|| world.mirror.table.clone());
        }
        world.clear();
    }
}

impl Link {
    fn apply(&mut self, world: &mut Applier, budget: &Budget) -> Result<(), Disconnect> {
        let (start, mut packets, mut bytes) = (Instant::now(), 0, 0);
        let (mut done, mut late, mut overrun) = (None, false, None);
        world.merge_replaced(&self.session.replica)?;
        let had_messages = self.inbox.bytes.len();
        let has_waiting = std::mem::take(self.inbox.has_waiting.get_mut());
        while packets < budget.min_packets.max(1)
            || (packets < budget.max_packets && bytes < budget.max_bytes && !late)
        {
            let packet = match self.inbound.next(done.take()) {
                Ok(Some(packet)) => packet,
                // The game gets the server's last messages first, and the disconnect a frame later.
                Err(reason) => {
                    let was_ending = std::mem::replace(&mut self.is_ending, true);
                    if self.inbox.bytes.len() == had_messages && (was_ending || !has_waiting) {
                        return Err(reason);
                    }
                    break;
                }
                Ok(None) => break,
            };
            zone!("apply");
            let (channel, snapshot, size) = packet.view();
            world.mirror.tick = snapshot.tick();
            if let Some(timeline) = world.resources.get_mut::<Timeline>() {
                timeline.applying = snapshot.tick();
                self.recording
                    .iter_mut()
                    .for_each(|it| it.note(timeline.age, channel, packet.bytes()));
            }
            self.session.apply(packet.view(), world, &mut self.inbox.bytes)?;
            self.inbox.end_packet(snapshot.tick());
            world.settle(&self.session.replica)?;
            (packets, bytes) = (packets + 1, bytes + size);
            let elapsed = start.elapsed();
            if !late && elapsed > budget.time {
                let kinds = &self.session.protocol.kinds;
                (late, overrun) = (true, Some(Overrun::new(snapshot, size, kinds, elapsed)));
            }
            done = Some(packet);
        }
        let stats = world.resources.get_or_insert_with(ClientStats::default);
        (stats.applied_packets, stats.applied_bytes) = (packets, bytes);
        stats.overrun = overrun.or(stats.overrun.take());
        self.inbound.finish(done, stats);
        stats.observe(&self.session);
        // The first sync is complete once it has been shown.
        if stats.received.synced {
            let tick = *self.synced_in.get_or_insert(stats.received.tick);
            stats.received.synced = !world.mirror.is_delayed
                || world.mirror.gates.playhead.is_some_and(|it| it.has_reached(tick));
        }
        Ok(())
    }
}

pub fn send_requests(client: Option<ResMut<Client>>) {
    if let Some(client) = client.map(ResMut::into_inner) {
        client.agree_on_content();
        #[cfg(feature = "quic")]
        client.drive_session();
        client.link.iter_mut().for_each(|link| link.flush());
        client.finish_leaving();
    }
}

/// How much of a client's world differs from its replica.
pub fn world_mismatches(app: &mut App) -> usize {
    let count = |edit: Edit, mirror: Res<Mirror>, client: Res<Client>| {
        Some(mirror.mismatches(&client.session()?.replica, &edit))
    };
    app.run_once(count).ok().flatten().unwrap_or(1)
}
