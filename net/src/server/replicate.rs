//! The system that runs a round: deltas once for all, and then interest and a send for each client.

use hecaton::glam::Vec3;
use hecaton::hecs::Entity;
use hecaton::profiling::{plot, zone};
use hecaton::spatial::SpatialIndex;
use hecaton::{App, Changes, EventReader, Local, Parallel, Res, ResMut, Time, rayon};
use parking_lot::Mutex;

use super::delta::Deltas;
use super::interest::{Interest, Positions, Scene};
use super::messages::{self, Outgoing, Posted};
use super::peer::Peer;
use super::port::Binding;
use super::send::{self, Prefetch, Round};
use super::state::Store;
use super::view::View;
use crate::{Error, Replicate, Server, ToClients, Viewer};

#[derive(Default)]
pub struct Scratch {
    /// By job thread. Nothing that is sent depends on which thread made it.
    workers: Vec<Mutex<Worker>>,
    /// Empty between rounds.
    tasks: Vec<Task<'static>>,
    positions: Positions,
    parallel: Parallel,
    /// Since the last round.
    ticks: u32,
}

/// One thread's room, and its counts for the round.
#[derive(Default)]
struct Worker {
    interest: Interest,
    send: send::Scratch,
    messages: Vec<Posted>,
    bytes: u64,
    packets: u64,
    dropped_messages: u64,
}

/// A client that is about to be served.
struct Task<'a> {
    /// Neighbours are served one after another, so that the entities that they share stay in cache.
    locality: u32,
    is_stale: bool,
    client: Entity,
    peer: &'a mut Peer,
    viewer: &'a Viewer,
    eye: Option<Vec3>,
}

/// Adds a tick's messages of one type to the round's.
pub fn post<M: Replicate>(
    mut events: EventReader<ToClients<M>>,
    store: Res<Store>,
    mut server: ResMut<Server>,
) -> Result<(), Error> {
    messages::encode(events.read(), &store, &mut server.outgoing)
}

pub fn send_snapshots(
    time: Res<Time>,
    viewers: Changes<Viewer>,
    index: Res<SpatialIndex>,
    server: ResMut<Server>,
    (mut store, mut deltas): (ResMut<Store>, ResMut<Deltas>),
    mut scratch: Local<Scratch>,
) -> Result<(), Error> {
    let server = server.into_inner();
    server.transport.iter().try_for_each(Binding::check)?;
    let Server { config, peers, outgoing, stats, .. } = server;
    let Scratch { workers, tasks: spare, positions, parallel, ticks } = &mut *scratch;
    if !viewers.is_empty() {
        for peer in peers.iter_mut().filter(|it| it.client.is_some_and(|it| viewers.is_changed(it)))
        {
            peer.recipient.is_viewer_known = false;
        }
    }
    *ticks = (*ticks + 1) % config.ticks_per_send();
    if *ticks != 0 {
        return Ok(());
    } else if store.round == u32::MAX - 1 {
        return Err(Error::Invalid("the server has made 2^32 sends, its limit: restart it".into()));
    }

    let scene = Scene { store: &store, index: &index };
    let blind = blind().with_bytes_per_second(config.viewer.bytes_per_second);
    let mut tasks = recycle(std::mem::take(spare));
    tasks.extend(peers.iter_mut().filter_map(|peer| Task::new(peer, (&viewers, &blind), &scene)));
    if tasks.is_empty() {
        deltas.release();
    } else {
        zone!("encode deltas");
        let (deltas, outgoing, store) = (&mut *deltas, &mut *outgoing, &*store);
        let prepare_the_rest = || {
            outgoing.sort();
            outgoing.follow(store);
            tasks.sort_unstable_by_key(|task| task.locality);
            let newest = outgoing.newest_named.max(outgoing.newest_subject);
            let may_update =
                |task: &Task| task.is_stale || task.peer.recipient.view.updated < newest;
            if !store.forest.regrouped.is_empty() || tasks.iter().any(may_update) {
                positions.refresh(&store.entities, scene.index);
            }
        };
        rayon::join(|| deltas.encode(store), prepare_the_rest);
    }

    let (tick, interval) = (time.tick(), time.step() * config.ticks_per_send());
    let round =
        Round { store: &store, deltas: &deltas, rows: deltas.by_class(), config, tick, interval };
    workers.resize_with(rayon::current_num_threads(), Mutex::default);
    parallel.for_each_slice(&mut tasks, |_, mut tasks| {
        let worker = &mut *workers[rayon::current_thread_index().unwrap_or(0)].lock();
        while let Some(task) = tasks.split_off_first_mut() {
            worker.serve(task, (&scene, positions), outgoing, &round, prefetch(tasks));
        }
    });
    *spare = recycle(tasks);

    let before = stats.bytes_sent;
    for worker in workers.iter_mut().map(Mutex::get_mut) {
        deltas.note_wanted(std::mem::take(&mut worker.send.wanted_classes), store.round);
        stats.bytes_sent += std::mem::take(&mut worker.bytes);
        stats.packets_sent += std::mem::take(&mut worker.packets);
        stats.dropped_messages += std::mem::take(&mut worker.dropped_messages);
    }
    plot!("net: bytes sent", (stats.bytes_sent - before) as f64);
    plot!("net: clients", stats.clients as f64);
    outgoing.clear();
    server.transport.iter().for_each(Binding::flush);
    store.round += 1;
    Ok(())
}

/// Each connection's name, and the view that it comes to if nothing moves. A large view is updated only
/// every few rounds, so it may not be there yet.
pub fn settled_views(app: &App) -> impl Iterator<Item = (&str, View)> {
    let (store, index) = (app.resource::<Store>(), app.resource::<SpatialIndex>());
    let scene = Scene { store, index };
    let (mut interest, mut positions, blind) = (Interest::default(), Positions::default(), blind());
    positions.refresh(&store.entities, index);
    app.resource::<Server>().peers.iter().map(move |peer| {
        let mut view = peer.recipient.view.clone();
        if let Some(client) = peer.client {
            let viewer = app.get(client).unwrap_or(&blind);
            let eye = scene.eye(viewer, client);
            interest.update((&scene, &positions), (client, viewer, eye), &mut view);
        }
        (&*peer.name, view)
    })
}

/// For a client with no [`Viewer`]. No distance is within a negative radius.
fn blind() -> Viewer {
    Viewer::within(-1.0, 0.0)
}

impl<'a> Task<'a> {
    /// `None` for a connection that has not been let in. One with no [`Viewer`] gets `blind`.
    fn new(
        peer: &'a mut Peer,
        (viewers, blind): (&'a Changes<Viewer>, &'a Viewer),
        scene: &Scene,
    ) -> Option<Self> {
        let client = peer.client?;
        let own = viewers.get(client);
        let viewer = own.unwrap_or(blind);
        let eye = scene.eye(viewer, client);
        let was_known = std::mem::replace(&mut peer.recipient.is_viewer_known, true);
        let is_stale =
            !was_known || own.is_none() || scene.is_stale(&peer.recipient.view, viewer, eye);
        Some(Self { locality: scene.locality(eye), is_stale, client, peer, viewer, eye })
    }
}

impl Worker {
    /// One client's round.
    fn serve(
        &mut self,
        task: &mut Task,
        scene: (&Scene, &Positions),
        outgoing: &Outgoing,
        round: &Round,
        mut next: Prefetch,
    ) {
        let (client, viewer, Peer { recipient, pipe, .. }) =
            (task.client, task.viewer, &mut *task.peer);
        recipient.apply_acks();
        next.step();
        let view = &mut recipient.view;
        if task.is_stale || view.updated < outgoing.newest_subject || scene.0.holds_regrouped(view)
        {
            self.interest.update(scene, (client, viewer, task.eye), view);
        }
        next.step();
        outgoing.find((client, &viewer.groups, view), &mut self.messages);
        // The view must have what the client's messages name, which may then bring it other messages.
        if self.messages.iter().any(|message| view.updated < message.newest) {
            self.interest.update(scene, (client, viewer, task.eye), view);
            outgoing.find((client, &viewer.groups, view), &mut self.messages);
        }
        let arriving = &mut self.send.arriving;
        arriving.reset();
        let is_arriving = |index| arriving.needed_for(round.store, view, index).next().is_some();
        let outbox = (&mut recipient.outbox, round.config.max_backlog_bytes);
        self.dropped_messages += outgoing.fill_outbox(&self.messages, outbox, is_arriving);

        let ends = &mut *pipe.lock();
        let (bytes, packets) = (ends.outbound.bytes(), ends.outbound.len());
        recipient.send(round, viewer, ends, (&mut self.send, &mut next));
        self.bytes += (ends.outbound.bytes() - bytes) as u64;
        self.packets += (ends.outbound.len() - packets) as u64;
    }
}

/// Starts on the memory of the next client, and on what leads to that of the one after.
fn prefetch<'a>(upcoming: &'a [Task]) -> Prefetch<'a> {
    if let Some(later) = upcoming.get(1) {
        Prefetch::now(&later.peer.recipient);
        Prefetch::now(later.viewer);
    }
    let Some(next) = upcoming.first() else { return Prefetch::default() };
    Prefetch::now(&*next.peer.pipe);
    Prefetch::new(&next.peer.recipient)
}

/// Empties `tasks`, and keeps its memory for tasks that borrow something else.
fn recycle<'b>(mut tasks: Vec<Task>) -> Vec<Task<'b>> {
    tasks.clear();
    tasks.into_iter().map(|_| unreachable!()).collect()
}
