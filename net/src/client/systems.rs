//! A client's frame: apply what has arrived, deliver its messages, and send what is due.

use std::time::Instant;

use hecaton::profiling::zone;
use hecaton::{App, Edit, EventReader, EventWriter, Res, ResMut, Resources};

use super::mirror::{Applier, Mirror};
use super::stats::{ClientStats, Overrun};
use super::{Budget, Client, Link, Status};
use crate::{Disconnect, Error, Replicate, Timeline};

/// The event that the server's message becomes on a client.
#[derive(Clone, Debug)]
pub struct FromServer<M>(pub M);

/// The event that a client's game sends to reach the server. With no connection it goes nowhere.
#[derive(Clone, Debug)]
pub struct ToServer<M>(pub M);

/// The mirror is taken out of its resource while it writes, so that listeners can have all the resources.
fn with_applier(edit: &mut Edit, resources: &mut Resources, work: impl FnOnce(&mut Applier)) {
    let Some(mut mirror) = resources.get_mut::<Mirror>().map(std::mem::take) else { return };
    work(&mut Applier { mirror: &mut mirror, edit, resources });
    *resources.get_or_insert_with(Mirror::default) = mirror;
}

impl Client {
    /// Applies what has arrived, within `budget`, for a client whose [config](crate::ClientConfig) has
    /// none. Call it from a system that takes `Edit` and `&mut Resources`. Prediction and interpolation
    /// take it up when [`Replication`](crate::Replication) next runs.
    pub fn apply(edit: &mut Edit, resources: &mut Resources, budget: Budget) {
        with_applier(edit, resources, |world| {
            forget_ended(world);
            let Some(client) = world.resources.get_mut::<Client>() else { return };
            let (epoch, Some(mut link)) = (client.epoch, client.link.take()) else { return };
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
                applied.unwrap_or_else(|reason| client.end(reason));
            } else {
                client.leave(link);
            }
            forget_ended(world);
        });
    }
}

pub fn apply_snapshots(mut edit: Edit, resources: &mut Resources) {
    match resources.get::<Client>().and_then(|client| client.config.budget) {
        Some(budget) => Client::apply(&mut edit, resources, budget),
        None => with_applier(&mut edit, resources, forget_ended),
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
        let had_messages = self.inbox.len();
        while packets < budget.min_packets.max(1)
            || (packets < budget.max_packets && bytes < budget.max_bytes && !late)
        {
            let packet = match self.inbound.next(done.take()) {
                Ok(Some(packet)) => packet,
                // The game gets the server's last messages first, and the disconnect a frame later.
                Err(reason) if self.inbox.len() == had_messages => return Err(reason),
                Ok(None) | Err(_) => break,
            };
            zone!("apply");
            let (channel, snapshot, size) = packet.view();
            if let Some(timeline) = world.resources.get_mut::<Timeline>() {
                timeline.applying = snapshot.tick();
                self.recording
                    .iter_mut()
                    .for_each(|it| it.note(timeline.age, channel, packet.bytes()));
            }
            self.session.apply(packet.view(), world, &mut self.inbox)?;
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
        world.settle(&self.session.replica)
    }
}

pub fn deliver<M: Replicate>(
    client: Option<Res<Client>>,
    mirror: Res<Mirror>,
    mut events: EventWriter<FromServer<M>>,
) {
    if let Some(link) = client.as_ref().and_then(|client| client.link.as_ref()) {
        events.send_all(link.session.read(&link.inbox, &mirror.table).map(FromServer));
    }
}

pub fn clear_inbox(client: Option<ResMut<Client>>) {
    if let Some(link) = client.and_then(|client| client.into_inner().link.as_mut()) {
        link.inbox.clear();
    }
}

pub fn post<M: Replicate>(
    mut events: EventReader<ToServer<M>>,
    client: Option<ResMut<Client>>,
    mirror: Res<Mirror>,
) -> Result<(), Error> {
    let link =
        client.map(ResMut::into_inner).and_then(|it| it.link.as_mut().or(it.leaving.as_mut()));
    let Some(link) = link else { return Ok(()) };
    let table = link.last_table.as_ref().unwrap_or(&mirror.table);
    let sent = events.read().iter().map(|event| link.session.send(&event.0, table));
    sent.fold(Ok(()), Result::and)
}

pub fn send_requests(client: Option<ResMut<Client>>) {
    if let Some(client) = client.map(ResMut::into_inner) {
        client.link.iter_mut().for_each(|link| link.flush());
        client.finish_leaving();
    }
}

/// How much of a client's world differs from its replica.
pub fn world_mismatches(app: &mut App) -> usize {
    let count = |mut edit: Edit, mirror: Res<Mirror>, client: Res<Client>| {
        Some(mirror.mismatches(&client.session()?.replica, &mut edit))
    };
    app.run_once(count).ok().flatten().unwrap_or(1)
}
