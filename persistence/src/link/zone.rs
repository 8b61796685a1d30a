//! A zone's own save threads.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use hecaton::profiling::Recorder;

use super::{Link, catch_panic, next_reply, start_thread};
use crate::Error;
use crate::queue::MAX_LOADS;
use crate::queue::messages::{Reply, Request};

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
                        let reply = catch_panic(|| Ok(execute(&request)));
                        let reply = reply.unwrap_or_else(|error| request.failed(error));
                        // The save queue can then take a batch back without copying it.
                        drop(request);
                        let _ = reply_to.send(reply);
                    }
                };
                threads.push(start_thread(name, recorder, work)?);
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
        next_reply(&self.replies, timeout).inspect(|_| self.in_flight -= 1)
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
