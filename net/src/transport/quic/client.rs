//! A player's side: a driver with one connection, on a thread of its own.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Instant;

use hecaton::profiling::{Recorder, spawn_thread};
use polling::Events;

use super::lookup::look_up;
use super::race::{self, Entrant, Timeouts};
use super::waker::{POLL_INTERVAL, Waker};
use super::{Trust, settings};
use crate::Disconnect;
use crate::errand::Errand;
use crate::transport::pipe::Path;
use crate::transport::{ClientTransport, Handler};
use crate::wire::frames::Frames;

pub struct QuicClient {
    waker: Arc<Waker>,
    thread: Option<JoinHandle<()>>,
}

impl QuicClient {
    /// Starts the thread, which ends when the connection does. `address` is `HOST:PORT`. If that is
    /// an IP address, its socket is opened here, and otherwise the handler hears of a failure.
    pub fn connect(
        (address, trust): (&str, &Trust),
        timeouts: Timeouts,
        mut handler: impl Handler + Send + 'static,
        recorder: &Recorder,
    ) -> io::Result<Self> {
        let waker = Waker::new()?;
        let literal =
            address.parse().ok().map(|it| Entrant::open(it, trust, &waker)).transpose()?;
        let (address, trust, shared) = (address.to_owned(), trust.clone(), waker.clone());
        let carry = move || {
            let mut check = || check_still_wanted(&mut handler);
            let field = match literal {
                Some(entrant) => Ok((vec![entrant], Vec::new())),
                None => wait_for(look_up(&address), (&address, timeouts), &mut check)
                    .map(|addresses| (Vec::new(), addresses)),
            };
            match field.and_then(|field| race::run(field, (&trust, timeouts, &shared), check)) {
                Ok(winner) => run(winner, vec![handler], &shared),
                Err(reason) => handler.closed(reason),
            }
        };
        Ok(Self { waker, thread: Some(spawn_thread("net client", recorder, carry)?) })
    }
}

impl ClientTransport for QuicClient {
    fn flush(&self) {
        self.waker.flush();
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

/// A full queue leaves the packets with the handler, which only says if it has given up.
fn check_still_wanted(handler: &mut impl Handler) -> Result<(), Disconnect> {
    let full = Path { queued_reliable_bytes: usize::MAX, ..Path::default() };
    handler.collect(full, &mut Frames::default())
}

/// Waits for a host's addresses, as long as a handshake may take, unless `check` fails first.
fn wait_for(
    lookup: Errand<Vec<SocketAddr>>,
    (address, timeouts): (&str, Timeouts),
    mut check: impl FnMut() -> Result<(), Disconnect>,
) -> Result<Vec<SocketAddr>, Disconnect> {
    let start = Instant::now();
    loop {
        check()?;
        let late = || Err(io::Error::other("looking up its name takes too long"));
        match lookup.poll().or_else(|| (start.elapsed() >= timeouts.handshake).then(late)) {
            Some(found) => return found.map_err(|cause| settings::cannot_reach(address, &cause)),
            None => std::thread::sleep(POLL_INTERVAL),
        }
    }
}

/// Carries the packets of the one handler, until its connection has ended.
fn run(winner: Entrant, mut handlers: Vec<impl Handler>, waker: &Waker) {
    let (mut driver, socket) = (winner.driver, winner.socket);
    let (mut next_poll, mut events) = (Instant::now(), Events::new());
    handlers[0].opened();
    loop {
        let more = driver.receive(&mut handlers);
        if waker.take_flush() || Instant::now() >= next_poll {
            driver.send(&mut handlers);
            next_poll = Instant::now() + POLL_INTERVAL;
        }
        let Some(connection) = driver.connection(0) else { break };
        if !more {
            let timer = connection.quic.poll_timeout().unwrap_or(next_poll);
            waker.sleep_until(timer.min(next_poll), [&socket], &mut events);
        }
    }
    driver.send(&mut handlers);
    driver.wait_until_closed(&mut handlers);
}
