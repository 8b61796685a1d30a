//! The thread that talks to the database.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use hecaton::profiling::{Recorder, spawn_thread, zone};
use parking_lot::Mutex;

use crate::messages::{Reply, Request};
use crate::sqlite::Sqlite;

/// The ledger has at most one save and one load outstanding, which bounds both queues.
pub(crate) struct Writer {
    requests: Option<Sender<Request>>,
    /// The lock only makes it `Sync`.
    replies: Mutex<Receiver<Reply>>,
    thread: Option<JoinHandle<()>>,
}

impl Writer {
    pub fn start(mut database: Sqlite, recorder: &Recorder) -> std::io::Result<Self> {
        let ((requests, inbox), (outbox, replies)) = (channel(), channel());
        let thread = spawn_thread("save-writer", recorder, move || {
            for request in inbox {
                let _ = outbox.send(match request {
                    Request::Save(batch) => {
                        zone!("write saves");
                        Reply::Saved(database.save(&batch))
                    }
                    Request::Load(names) => {
                        zone!("load characters");
                        Reply::Loaded(database.load(names))
                    }
                });
            }
        })?;
        Ok(Self { requests: Some(requests), replies: Mutex::new(replies), thread: Some(thread) })
    }

    pub fn send(&self, request: Request) {
        if let Some(requests) = &self.requests {
            let _ = requests.send(request);
        }
    }

    pub fn try_receive(&mut self) -> Option<Reply> {
        self.replies.get_mut().try_recv().ok()
    }

    pub fn receive(&mut self, timeout: Duration) -> Option<Reply> {
        self.replies.get_mut().recv_timeout(timeout).ok()
    }
}

/// Waits for the file to be closed, so that it can be opened again at once.
impl Drop for Writer {
    fn drop(&mut self) {
        self.requests = None;
        self.thread.take().map(JoinHandle::join);
    }
}
