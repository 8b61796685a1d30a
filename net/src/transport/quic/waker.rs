//! Wakes a player's thread for each packet and each flush, so that neither waits as a server's may.

use std::io;
use std::net::UdpSocket;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Release};
use std::time::{Duration, Instant};

use polling::{Event, Events, Poller};

/// The handler is asked for packets this often when nothing flushes, as while it closes.
pub const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct Waker {
    poller: Poller,
    is_flushed: AtomicBool,
}

/// A socket that can wake a [`Waker`].
pub struct Watched {
    waker: Arc<Waker>,
    socket: UdpSocket,
}

impl Waker {
    pub fn new() -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { poller: Poller::new()?, is_flushed: false.into() }))
    }

    pub fn watch(self: &Arc<Self>, socket: UdpSocket) -> io::Result<Watched> {
        // SAFETY: `Watched` deletes the socket from the poller before closing it.
        unsafe { self.poller.add(&socket, Event::readable(0)) }?;
        Ok(Watched { waker: self.clone(), socket })
    }

    pub fn flush(&self) {
        self.is_flushed.store(true, Release);
        // If this fails, the thread still wakes at its next poll.
        let _ = self.poller.notify();
    }

    /// Whether there has been a flush since the last call.
    pub fn take_flush(&self) -> bool {
        self.is_flushed.swap(false, AcqRel)
    }

    pub fn sleep_until<'a>(
        &self,
        time: Instant,
        sockets: impl IntoIterator<Item = &'a Watched>,
        events: &mut Events,
    ) {
        events.clear();
        let arm = |watched: &Watched| self.poller.modify(&watched.socket, Event::readable(0));
        let armed = sockets.into_iter().try_for_each(arm);
        if armed.and_then(|()| self.poller.wait_deadline(events, time)).is_err() {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        let _ = self.waker.poller.delete(&self.socket);
    }
}
