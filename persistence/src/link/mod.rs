//! The threads that carry the save queue's requests to a database.

mod instances;
mod zone;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;
use hecaton::profiling::{Recorder, spawn_thread, zone};
pub(crate) use instances::Instances;
pub(crate) use zone::Threads;

use crate::queue::messages::{Batch, Lease, Reply, Request, Written};
use crate::store::{Rows, Store, ZoneServer};
use crate::{Error, StableId};

/// The save queue's way to a database and a clock.
pub(crate) trait Link: Send + Sync {
    fn now(&self) -> Duration;
    fn send(&mut self, request: Request);
    fn receive(&mut self, timeout: Duration) -> Option<Reply>;
}

pub(crate) fn execute(store: &dyn Store, server: &ZoneServer, request: &Request) -> Reply {
    match *request {
        Request::Acquire => Reply::Acquired(store.acquire(server, false)),
        Request::Renew(lease) => Reply::Done(store.renew(server, lease)),
        Request::Release(lease) => Reply::Done(store.release(server, lease)),
        Request::Save(lease, ref batch) => Reply::Saved(save(store, server, lease, batch)),
        Request::Load(ref load) => {
            zone!("load characters");
            let start = Instant::now();
            load.reply(store.load(server, load), start.elapsed())
        }
    }
}

fn save(
    store: &dyn Store,
    server: &ZoneServer,
    lease: Lease,
    batch: &Arc<Batch>,
) -> Result<Written, Error> {
    zone!("write saves");
    let start = Instant::now();
    let rows = encode(server, batch)?;
    store.save(server, lease, &rows).map(|()| rows.written(start.elapsed()))
}

fn encode(server: &ZoneServer, batch: &Arc<Batch>) -> Result<Rows, Error> {
    if batch.progress.last_id > StableId::MAX_COUNT {
        let fix = "has used all of its ids: go on under another zone name";
        return Err(Error::Invalid(format!("the zone {:?} {fix}", server.zone)));
    }
    Rows::encode(batch)
}

/// A panic counts as a failure of the database, so it is reported and the request is tried again.
fn catch_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let (place, cause) = ("the database".into(), "a save thread panicked".into());
        Err(Error::Storage { place, cause, fix: "see the panic's message, on stderr" })
    })
}

fn start_thread(
    name: &str,
    recorder: &Recorder,
    work: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>, Error> {
    spawn_thread(name, recorder, work)
        .map_err(|cause| Error::Invalid(format!("the thread {name} could not start: {cause}")))
}

fn next_reply(replies: &Receiver<Reply>, timeout: Duration) -> Option<Reply> {
    match timeout.is_zero() {
        true => replies.try_recv().ok(),
        false => replies.recv_timeout(timeout).ok(),
    }
}
