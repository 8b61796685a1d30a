//! Builds every client's snapshots, in parallel.

use std::time::Duration;

use hecaton::glam::Vec3;
use hecaton::hecs::Entity;
use hecaton::profiling::{plot, zone};
use hecaton::spatial::SpatialIndex;
use hecaton::{Changes, Local, Parallel, Res, ResMut, Time, rayon};
use parking_lot::Mutex;

use super::messages::{Letter, Outgoing};
use super::peer::Peer;
use super::places::Places;
use super::plan::Plans;
use super::recipient::Recipient;
use super::store::Store;
use super::survey::{Scene, Surveyor};
use super::sweep::{Drafts, LEAST_DATAGRAM_BYTES, Round, Sweep};
use super::{Server, ServerConfig, Viewer};
use crate::prefetch::{Span, fetch_some, want_nothing};
use crate::transport::pipe::Path;
use crate::{Cause, Disconnect, Error};

/// A transport that has left this much untaken gets no more.
const MAX_UNTAKEN_BYTES: usize = 1 << 20;

/// One job thread's space and counts. Nothing that is sent depends on which thread made it.
#[derive(Default)]
struct Bench {
    surveyor: Surveyor,
    drafts: Drafts,
    letters: Vec<Letter>,
    bytes: u64,
    packets: u64,
    dropped_messages: u64,
}

#[derive(Default)]
pub struct Workshop {
    benches: Vec<Mutex<Bench>>,
    /// Empty between sends.
    turns: Vec<Turn<'static>>,
    places: Places,
    parallel: Parallel,
    ticks: u32,
}

/// A client that is about to be served.
struct Turn<'a> {
    /// Neighbours are served one after another, so that the entities that they share stay in cache.
    order: u32,
    needs_survey: bool,
    client: Entity,
    peer: &'a mut Peer,
    viewer: &'a Viewer,
    eye: Option<Vec3>,
}

/// Empties `turns`, and keeps its memory for turns that borrow something else.
fn recycle<'b>(mut turns: Vec<Turn>) -> Vec<Turn<'b>> {
    turns.clear();
    turns.into_iter().map(|_| unreachable!()).collect()
}

struct Job<'a> {
    round: Round<'a>,
    scene: Scene<'a>,
    places: &'a Places,
    mail: &'a Outgoing,
    config: &'a ServerConfig,
    interval: Duration,
}

pub fn send_snapshots(
    time: Res<Time>,
    viewers: Changes<Viewer>,
    index: Res<SpatialIndex>,
    server: ResMut<Server>,
    (mut store, mut plans, mut mail): (ResMut<Store>, ResMut<Plans>, ResMut<Outgoing>),
    mut workshop: Local<Workshop>,
) -> Result<(), Error> {
    let server = server.into_inner();
    server.check_transport()?;
    let Server { config, peers, stats, .. } = server;
    let Workshop { benches, turns: spare, places, parallel, ticks } = &mut *workshop;
    if !viewers.is_empty() {
        for peer in &mut *peers {
            peer.recipient.resubscribed |=
                peer.client.is_some_and(|client| viewers.is_changed(client));
        }
    }
    *ticks = (*ticks + 1) % config.ticks_per_send();
    if *ticks != 0 {
        return Ok(());
    }
    if store.round == u32::MAX - 1 {
        return Err(Error::Invalid("the server has made 2^32 sends, its limit: restart it".into()));
    }
    let scene = Scene { entities: &store.entities, index: &index, round: store.round };
    let is_deserted = peers.iter().all(|peer| peer.client.is_none());
    let mut turns = recycle(std::mem::take(spare));
    turns.extend(peers.iter_mut().filter_map(|peer| {
        let (client, viewer) =
            peer.client.and_then(|client| Some((client, viewers.get(client)?)))?;
        let eye = scene.eye(viewer, client);
        let is_resubscribed = std::mem::take(&mut peer.recipient.resubscribed);
        if is_resubscribed {
            peer.recipient.rim.forget();
        }
        let needs_survey = is_resubscribed || scene.is_due(&peer.recipient.view, viewer, eye);
        Some(Turn { order: scene.order(eye), needs_survey, client, peer, viewer, eye })
    }));
    if is_deserted {
        plans.rest();
    } else {
        zone!("plan rows");
        let (plans, mail, store) = (&mut *plans, &mut *mail, &*store);
        let arrange = || {
            mail.sort(store);
            turns.sort_unstable_by_key(|turn| turn.order);
            if turns.iter().any(|turn| turn.needs_survey) {
                places.locate(&store.entities, scene.index);
            }
        };
        rayon::join(|| plans.prepare(store), arrange);
    }
    let job = Job {
        round: Round {
            store: &store,
            plans: &plans,
            rows: plans.by_class(),
            tick: time.tick(),
            fresh: store.fresh(),
        },
        scene,
        places,
        mail: &mail,
        config,
        interval: time.step() * config.ticks_per_send(),
    };
    benches.resize_with(rayon::current_num_threads(), Mutex::default);
    parallel.for_each_slice(&mut turns, |_, mut turns| {
        let bench = &mut *benches[rayon::current_thread_index().unwrap_or(0)].lock();
        while let Some(turn) = turns.split_off_first_mut() {
            job.look_ahead(turns);
            job.serve(turn, bench);
        }
    });
    *spare = recycle(turns);
    let before = stats.bytes_sent;
    for bench in benches.iter_mut().map(Mutex::get_mut) {
        plans.want(std::mem::take(&mut bench.drafts.wanted), store.round);
        stats.bytes_sent += std::mem::take(&mut bench.bytes);
        stats.packets_sent += std::mem::take(&mut bench.packets);
        stats.dropped_messages += std::mem::take(&mut bench.dropped_messages);
    }
    plot!("net: bytes sent", (stats.bytes_sent - before) as f64);
    plot!("net: clients", stats.clients as f64);
    mail.clear();
    server.flush();
    store.round += 1;
    Ok(())
}

impl Job<'_> {
    /// Lists the memory of the next client, and what leads to that of the one after.
    fn look_ahead(&self, turns: &[Turn]) {
        want_nothing();
        if let Some(later) = turns.get(1) {
            Span::of::<Peer>(later.peer).want();
            Span::of(later.viewer).want();
        }
        if let Some(Turn { peer, .. }) = turns.first() {
            Span::of(&*peer.pipe).want();
            peer.recipient.rim.span().want();
            peer.recipient.view.fetch_log();
            peer.recipient
                .view
                .first_owned
                .into_iter()
                .for_each(|it| self.round.store.fetch(it as usize, self.round.fresh));
            peer.recipient.view.fetch_blocks();
        }
        fetch_some();
    }

    fn serve(&self, turn: &mut Turn, bench: &mut Bench) {
        let (client, viewer, peer) = (turn.client, turn.viewer, &mut *turn.peer);
        peer.recipient.take_acks();
        fetch_some();
        let Peer { recipient: Recipient { view, rim, postbox, .. }, pipe, .. } = peer;
        if turn.needs_survey {
            let whose = (client, viewer, turn.eye);
            bench.surveyor.update((&self.scene, self.places), (view, rim), whose);
            fetch_some();
        }
        let limit = self.config.max_backlog_bytes;
        self.mail.find(self.round.store, (client, viewer, view), &mut bench.letters);
        bench.dropped_messages += self.mail.copy(&bench.letters, postbox, limit);

        let ends = &mut *pipe.lock();
        if postbox.reliable.bytes() > limit {
            let detail =
                format!("the client is too slow: over {limit} bytes of messages wait for it");
            ends.close(Disconnect::new(Cause::Overflow, detail));
        }
        let (path, untaken, packets) = (ends.path, ends.outbound.bytes(), ends.outbound.len());
        if ends.closed.is_some() || untaken > MAX_UNTAKEN_BYTES {
            return;
        }
        let round_trip = path.round_trip.div_duration_f32(self.interval);
        Sweep {
            round: &self.round,
            view,
            ends,
            drafts: &mut bench.drafts,
            budget: self.budget(&path, viewer, round_trip),
            overdue: self.scene.round.saturating_sub(1 + (round_trip / 2.0).min(30.0) as u32),
            queued: path.queued_reliable_bytes + untaken,
            thins_distant: self.config.thins_distant,
        }
        .run(postbox, self.config.max_drain_bytes);
        bench.bytes += (ends.outbound.bytes() - untaken) as u64;
        bench.packets += (ends.outbound.len() - packets) as u64;
    }

    /// A round's share of the congestion window, if a round trip is `round_trip` rounds.
    fn budget(&self, path: &Path, viewer: &Viewer, round_trip: f32) -> usize {
        let carried = (path.window_bytes as f32 / round_trip.max(1.0)) as usize;
        let allowed = (f64::from(viewer.bytes_per_second) * self.interval.as_secs_f64()) as usize;
        carried.saturating_sub(path.queued_datagram_bytes).min(allowed).max(LEAST_DATAGRAM_BYTES)
    }
}
