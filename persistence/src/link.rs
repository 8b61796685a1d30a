//! The threads that carry the save queue's requests to a database.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use hecaton::profiling::{Recorder, spawn_thread, zone};

use crate::queue::MAX_LOADS;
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
        Request::Release(lease) => Reply::Done(store.release(lease)),
        Request::Save(lease, ref batch) => Reply::Saved(save(store, server, lease, batch)),
        Request::Load(ref load) => {
            zone!("load characters");
            let start = Instant::now();
            load.reply(store.load(server, load), start.elapsed())
        }
    }
}

/// A panic counts as a failure of the database, so it is reported and the request is tried again.
fn execute_or_fail(execute: &impl Fn(&Request) -> Reply, request: &Request) -> Reply {
    catch_unwind(AssertUnwindSafe(|| execute(request))).unwrap_or_else(|_| {
        let (place, cause) = ("the database".into(), "a save thread panicked".into());
        request.failed(Error::Storage { place, cause, fix: "see the panic's message, on stderr" })
    })
}

fn save(
    store: &dyn Store,
    server: &ZoneServer,
    lease: Lease,
    batch: &Batch,
) -> Result<Written, Error> {
    zone!("write saves");
    if batch.progress.last_id > StableId::MAX_COUNT {
        let fix = "has used all of its ids: go on under another zone name";
        return Err(Error::Invalid(format!("the zone {:?} {fix}", server.zone)));
    }
    let start = Instant::now();
    let rows = Rows::encode(batch)?;
    store.save(server, lease, &rows)?;
    Ok(Written { rows: rows.len(), set_aside: rows.set_aside, took: start.elapsed() })
}

/// The save queue has one request at most in flight for each thread, which bounds the queues.
pub(crate) struct Threads {
    /// To the writer, and to the loaders.
    queues: Vec<Sender<Request>>,
    replies: Receiver<Reply>,
    threads: Vec<JoinHandle<()>>,
    in_flight: usize,
    started: Instant,
}

impl Threads {
    /// Each thread answers its requests with a clone of `execute`.
    pub fn start(
        execute: impl Fn(&Request) -> Reply + Clone + Send + 'static,
        recorder: &Recorder,
    ) -> Result<Self, Error> {
        let (reply_to, replies) = unbounded();
        let (mut queues, mut threads) = (Vec::new(), Vec::new());
        for (name, count) in [("save-writer", 1), ("save-loader", MAX_LOADS)] {
            let (queue, inbox) = unbounded::<Request>();
            queues.push(queue);
            for _ in 0..count {
                let (execute, inbox, reply_to) = (execute.clone(), inbox.clone(), reply_to.clone());
                let work = move || {
                    for request in inbox {
                        let reply = execute_or_fail(&execute, &request);
                        // The save queue can then take a batch back without copying it.
                        drop(request);
                        let _ = reply_to.send(reply);
                    }
                };
                threads.push(spawn_thread(name, recorder, work).map_err(|cause| {
                    Error::Invalid(format!("the thread {name} could not start: {cause}"))
                })?);
            }
        }
        Ok(Self { queues, replies, threads, in_flight: 0, started: Instant::now() })
    }
}

impl Link for Threads {
    fn now(&self) -> Duration {
        self.started.elapsed()
    }

    fn send(&mut self, request: Request) {
        self.in_flight += 1;
        let _ = self.queues[usize::from(matches!(request, Request::Load(_)))].send(request);
    }

    fn receive(&mut self, timeout: Duration) -> Option<Reply> {
        let reply = match timeout.is_zero() {
            true => self.replies.try_recv().ok(),
            false => self.replies.recv_timeout(timeout).ok(),
        };
        reply.inspect(|_| self.in_flight -= 1)
    }
}

/// Waits for the database to be closed, so that it can be opened again at once, unless it hangs.
impl Drop for Threads {
    fn drop(&mut self) {
        self.queues.clear();
        if self.in_flight == 0 {
            self.threads.drain(..).for_each(|thread| drop(thread.join()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_answers_a_request_that_panics_with_an_error_and_goes_on() {
        let mut link = Threads::start(|_| panic!("the store is broken"), &Recorder::new()).unwrap();
        for _ in 0..2 {
            link.send(Request::Acquire);
            let reply = link.receive(Duration::from_secs(30));
            assert!(matches!(reply, Some(Reply::Acquired(Err(Error::Storage { .. })))));
        }
    }
}
