//! A player's side: a driver with one connection, on a thread of its own.

use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Release};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use hecaton::profiling::{Recorder, spawn_thread};
use polling::{Event, Events, Poller};

use super::driver::Driver;
use super::socket::{self, Socket};
use super::{Trust, settings};
use crate::Conditions;
use crate::transport::pipe::Path;
use crate::transport::{ClientTransport, Handler};
use crate::wire::frames::Frames;

/// The handler is asked for packets this often when nothing flushes, as while it closes.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct QuicClient {
    waker: Arc<Waker>,
    thread: Option<JoinHandle<()>>,
}

impl QuicClient {
    /// Opens a socket, and starts the thread. That ends when the connection does.
    pub fn connect(
        (address, trust): (SocketAddr, &Trust),
        connect_timeout: Duration,
        handler: impl Handler + Send + 'static,
        recorder: &Recorder,
    ) -> io::Result<Self> {
        let socket = socket::bind_towards(address)?;
        let waker = Arc::new(Waker::new(socket.try_clone()?)?);
        let socket = Socket::new(socket, Conditions::default())?;
        let mut driver = Driver::new(socket, settings::endpoint(), None);
        driver.is_eager = true;
        driver.connect(trust, address, 0).map_err(io::Error::other)?;
        let shared = waker.clone();
        let carry = move || run(driver, vec![handler], &shared, connect_timeout);
        Ok(Self { waker, thread: Some(spawn_thread("net client", recorder, carry)?) })
    }
}

impl ClientTransport for QuicClient {
    fn flush(&self) {
        self.waker.is_flushed.store(true, Release);
        // If this fails, the thread still wakes at its next poll.
        let _ = self.waker.poller.notify();
    }

    fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

impl Drop for QuicClient {
    fn drop(&mut self) {
        self.flush();
        if self.thread.take().is_some_and(|thread| thread.join().is_err()) {
            tracing::error!("a network thread of the client panicked");
        }
    }
}

/// Wakes the thread for each packet and each flush, so that neither waits as a server's may.
struct Waker {
    poller: Poller,
    socket: UdpSocket,
    is_flushed: AtomicBool,
}

impl Waker {
    fn new(socket: UdpSocket) -> io::Result<Self> {
        let waker = Self { poller: Poller::new()?, socket, is_flushed: false.into() };
        // SAFETY: `drop` deletes the socket from the poller before closing it.
        unsafe { waker.poller.add(&waker.socket, Event::readable(0)) }.map(|()| waker)
    }

    fn sleep_until(&self, time: Instant, events: &mut Events) {
        events.clear();
        let armed = self.poller.modify(&self.socket, Event::readable(0));
        if armed.and_then(|()| self.poller.wait_deadline(events, time)).is_err() {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Waker {
    fn drop(&mut self) {
        let _ = self.poller.delete(&self.socket);
    }
}

/// Carries the packets of the one handler, until its connection has ended.
fn run(mut driver: Driver, mut handlers: Vec<impl Handler>, waker: &Waker, timeout: Duration) {
    let (start, mut events) = (Instant::now(), Events::new());
    let mut next_poll = start;
    loop {
        let more = driver.receive(&mut handlers);
        if waker.is_flushed.swap(false, AcqRel) || Instant::now() >= next_poll {
            driver.send(&mut handlers);
            next_poll = Instant::now() + POLL_INTERVAL;
        }
        let Some(connection) = driver.connection(0) else { break };
        if !connection.established {
            // A full queue leaves the packets with the handler, which only says if it has given up.
            let full = Path { queued_reliable_bytes: usize::MAX, ..Path::default() };
            let cancelled = handlers[0].collect(full, &mut Frames::default()).err();
            let late = || (start.elapsed() >= timeout).then(|| connection.no_handshake());
            if let Some(reason) = cancelled.or_else(late) {
                break driver.close(0, &mut handlers, reason);
            }
        }
        if !more {
            let timer = connection.quic.poll_timeout().unwrap_or(next_poll);
            waker.sleep_until(timer.min(next_poll), &mut events);
        }
    }
    driver.send(&mut handlers);
    driver.wait_until_closed(&mut handlers);
}
