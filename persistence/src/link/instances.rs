//! The save threads that all instances on a database share.
//!
//! A disk that takes 5 ms to sync allows 200 commits a second, and hundreds of instances need more. So
//! one writer gathers their batches into groups, and each group waits for the disk once. Nothing that
//! one instance can make slow runs on that thread:
//!
//! ```text
//! a batch -> save-encoder (2) -> save-group     small batches
//!                             -> save-single    large ones, and those of an instance whose saves fail
//! the rest -> save-loader (2)                   logins, renewals and releases
//! ```
//!
//! An instance has at most three requests in flight, which bounds the queues.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use ahash::AHashSet;
use crossbeam_channel::{Receiver, Sender, unbounded};
use hecaton::profiling::{Recorder, zone};
use parking_lot::Mutex;

use super::{Link, catch_panic, encode, execute, next_reply, start_thread};
use crate::Error;
use crate::queue::messages::{Batch, Lease, Reply, Request};
use crate::settings::Settings;
use crate::store::{Rows, Save, Store, ZoneServer};

/// How long a batch waits for others to join it, unless someone is waiting for one of them.
const GROUP_WINDOW: Duration = Duration::from_millis(25);
/// These keep a group short, as on SQLite a zone's save may have to wait for one.
const MAX_GROUP_BATCHES: usize = 128;
const MAX_GROUP_ROWS: usize = 4096;
const MAX_GROUP_BYTES: usize = 1 << 20;

type Task = Box<dyn FnOnce() + Send>;

/// The instances that are open on one database, and their threads, which start with the first.
#[derive(Default)]
pub(crate) struct Instances {
    queues: Mutex<Option<Queues>>,
    names: Mutex<AHashSet<String>>,
    tokens: RandomState,
}

impl Instances {
    /// Returns a new instance's link, and its identity for the database.
    pub fn join(
        self: &Arc<Self>,
        store: Arc<dyn Store>,
        settings: &Settings,
    ) -> Result<(InstanceLink, ZoneServer), Error> {
        let queues = {
            let mut queues = self.queues.lock();
            let started = queues.take().map_or_else(Queues::start, Ok)?;
            queues.insert(started).clone()
        };
        if !self.names.lock().insert(settings.zone.clone()) {
            return Err(Error::ZoneInUse { zone: settings.zone.clone() });
        }
        // Those that have a name in turn share a token. So each takes over the lease at once, even if
        // the one before could not give it up.
        let token = self.tokens.hash_one(&settings.zone);
        let server = ZoneServer { token, ..ZoneServer::new(settings) };
        let ((reply_to, replies), (is_failing, has_ended)) = (unbounded(), Default::default());
        let instance =
            Arc::new(Instance { store, server: server.clone(), reply_to, is_failing, has_ended });
        let (all, started) = (self.clone(), Instant::now());
        Ok((InstanceLink { all, queues, instance, replies, started }, server))
    }
}

/// The threads end when the last of these is dropped.
#[derive(Clone)]
struct Queues {
    encoders: Sender<Task>,
    loaders: Sender<Task>,
    single: Sender<Task>,
    group: Sender<Encoded>,
}

impl Queues {
    fn start() -> Result<Self, Error> {
        let recorder = Recorder::new();
        let start = |name, count| {
            let (queue, inbox) = unbounded::<Task>();
            for inbox in std::iter::repeat_n(inbox, count) {
                start_thread(name, &recorder, move || inbox.into_iter().for_each(|task| task()))?;
            }
            Ok::<_, Error>(queue)
        };
        let (encoders, loaders) = (start("save-encoder", 2)?, start("save-loader", 2)?);
        let (single, (group, inbox)) = (start("save-single", 1)?, unbounded());
        let retries = single.clone();
        start_thread("save-group", &recorder, move || write_groups(&inbox, &retries))?;
        Ok(Self { encoders, loaders, single, group })
    }
}

/// What the threads know of an instance.
struct Instance {
    store: Arc<dyn Store>,
    server: ZoneServer,
    reply_to: Sender<Reply>,
    /// The database has refused a write of its, and has saved no batch of its since.
    is_failing: AtomicBool,
    has_ended: AtomicBool,
}

impl Instance {
    /// It lets go of the database first, so that it is closed once its last app has been dropped.
    fn reply(self: Arc<Self>, reply: Reply) {
        match reply {
            Reply::Saved(Ok(_)) => self.is_failing.store(false, Relaxed),
            Reply::Saved(Err(Error::Storage { .. })) | Reply::Done(Err(Error::Storage { .. })) => {
                self.is_failing.store(true, Relaxed);
            }
            _ => {}
        }
        let reply_to = self.reply_to.clone();
        drop(self);
        let _ = reply_to.send(reply);
    }

    fn execute(self: Arc<Self>, request: &Request) {
        // It would take the lease from the next instance with this name.
        if matches!(request, Request::Acquire) && self.has_ended.load(Relaxed) {
            return;
        }
        let reply = catch_panic(|| Ok(execute(&*self.store, &self.server, request)));
        self.reply(reply.unwrap_or_else(|error| request.failed(error)));
    }

    fn encode(self: Arc<Self>, lease: Lease, batch: Arc<Batch>, queues: &Queues) {
        zone!("encode saves");
        let (start, is_awaited) = (Instant::now(), batch.is_awaited);
        let rows = catch_panic(|| encode(&self.server, &batch));
        // The save queue can then take the batch back without copying it.
        drop(batch);
        let rows = match rows {
            Ok(rows) => rows,
            Err(error) => return self.reply(Reply::Saved(Err(error))),
        };
        let is_small = rows.len() < MAX_GROUP_ROWS && rows.bytes() < MAX_GROUP_BYTES;
        let may_join = is_small && rows.set_aside.is_empty() && !self.is_failing.load(Relaxed);
        let encoded = Encoded { instance: self, lease, rows, start, is_awaited };
        match may_join {
            true => drop(queues.group.send(encoded)),
            false => encoded.write_singly(&queues.single),
        }
    }
}

/// A batch that is ready to be written.
struct Encoded {
    instance: Arc<Instance>,
    lease: Lease,
    rows: Rows,
    start: Instant,
    is_awaited: bool,
}

impl Encoded {
    fn as_save(&self) -> Save<'_> {
        Save { server: &self.instance.server, lease: self.lease, rows: &self.rows }
    }

    fn write_singly(self, single: &Sender<Task>) {
        let _ = single.send(Box::new(move || {
            zone!("write saves");
            let Save { server, lease, rows } = self.as_save();
            let outcome = catch_panic(|| self.instance.store.save(server, lease, rows));
            self.finish(outcome);
        }));
    }

    fn finish(self, outcome: Result<(), Error>) {
        let written = outcome.map(|()| self.rows.written(self.start.elapsed()));
        self.instance.reply(Reply::Saved(written));
    }
}

fn write_groups(inbox: &Receiver<Encoded>, single: &Sender<Task>) {
    for first in inbox {
        let group = gather(first, inbox);
        zone!("write saves");
        let saves = Vec::from_iter(group.iter().map(Encoded::as_save));
        let outcomes = catch_panic(|| group[0].instance.store.save_group(&saves));
        let mut outcomes = outcomes.unwrap_or_default().into_iter();
        for batch in group {
            match outcomes.next() {
                Some(outcome @ (Ok(()) | Err(Error::LeaseLost { .. }))) => batch.finish(outcome),
                // The fault may be another batch's.
                _ => batch.write_singly(single),
            }
        }
    }
}

fn gather(first: Encoded, inbox: &Receiver<Encoded>) -> Vec<Encoded> {
    let (mut group, mut rows, mut bytes) = (Vec::new(), 0, 0);
    let (mut next, mut deadline) = (Some(first), Instant::now() + GROUP_WINDOW);
    while let Some(batch) = next {
        (rows, bytes) = (rows + batch.rows.len(), bytes + batch.rows.bytes());
        deadline = if batch.is_awaited { Instant::now() } else { deadline };
        group.push(batch);
        if group.len() >= MAX_GROUP_BATCHES || rows >= MAX_GROUP_ROWS || bytes >= MAX_GROUP_BYTES {
            break;
        }
        // Past the deadline, this still takes what is queued.
        next = inbox.recv_deadline(deadline).ok();
    }
    group
}

/// One instance's way to the shared threads. It holds the instance's name.
pub(crate) struct InstanceLink {
    all: Arc<Instances>,
    queues: Queues,
    instance: Arc<Instance>,
    replies: Receiver<Reply>,
    started: Instant,
}

impl Link for InstanceLink {
    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn send(&mut self, request: Request) {
        let (instance, Queues { encoders, loaders, single, .. }) =
            (self.instance.clone(), &self.queues);
        let _ = match request {
            Request::Save(lease, batch) => {
                let queues = self.queues.clone();
                encoders.send(Box::new(move || instance.encode(lease, batch, &queues)))
            }
            Request::Acquire | Request::Renew(_) if instance.is_failing.load(Relaxed) => {
                single.send(Box::new(move || instance.execute(&request)))
            }
            _ => loaders.send(Box::new(move || instance.execute(&request))),
        };
    }

    fn receive(&mut self, timeout: Duration) -> Option<Reply> {
        next_reply(&self.replies, timeout)
    }
}

impl Drop for InstanceLink {
    fn drop(&mut self) {
        self.instance.has_ended.store(true, Relaxed);
        self.all.names.lock().remove(&self.instance.server.zone);
    }
}
