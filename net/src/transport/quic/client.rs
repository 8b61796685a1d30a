//! The client's side: one connection on quinn, in a thread of its own.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::Bytes;
use hecaton::profiling::{Recorder, spawn_thread};
use quinn::{Connecting, Connection, ConnectionError, Endpoint, Runtime, TokioRuntime, VarInt};
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

use super::framing::{Joiner, KEPT_BYTES, prefix};
use super::pool::Pool;
use super::reply_watch::ReplyWatch;
use super::{Trust, UNCONFIRMED_CLOSE, settings, socket};
use crate::transport::pipe::Path;
use crate::transport::{CLOSE_TIMEOUT, ClientTransport, Handler};
use crate::wire::MAX_PACKET_BYTES;
use crate::wire::frames::{Channel, Frames};
use crate::{Cause, Disconnect};

/// The handler is asked for packets this often when nothing flushes, as while it closes.
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// The time that the packet which closes the connection gets to leave.
const EXIT_TIMEOUT: Duration = Duration::from_millis(2);

pub struct QuicClient {
    wake: Arc<Notify>,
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
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        let (socket, endpoint, connecting) = {
            let _entered = runtime.enter();
            let socket = TokioRuntime.wrap_udp_socket(socket::bind_towards(address)?)?;
            let (socket, tokio) =
                (Arc::new(ReplyWatch::new(socket, address)), Arc::new(TokioRuntime));
            let endpoint = Endpoint::new_with_abstract_socket(
                settings::endpoint(),
                None,
                socket.clone(),
                tokio,
            )?;
            let config = trust.client_config().map_err(io::Error::other)?;
            let connecting = endpoint.connect_with(config, address, trust.host());
            (socket, endpoint, connecting.map_err(io::Error::other)?)
        };
        let wake = Arc::<Notify>::default();
        let tasks = Tasks { handler: handler.into(), wake: wake.clone(), queued_bytes: 0.into() };
        let run = move || {
            runtime.block_on(async {
                let silence = || settings::no_handshake(address, socket.has_replied());
                let reason = match timeout(connect_timeout, tasks.handshake(connecting)).await {
                    Err(_) | Ok(Ok(Err(ConnectionError::TimedOut))) => silence(),
                    Ok(Ok(Err(error))) => settings::explain(error, address),
                    Ok(Ok(Ok(connection))) => tasks.carry(&connection).await,
                    Ok(Err(cancelled)) => cancelled,
                };
                tasks.handler.borrow_mut().closed(reason);
                let _ = timeout(EXIT_TIMEOUT, endpoint.wait_idle()).await;
            });
        };
        Ok(Self { wake, thread: Some(spawn_thread("net client", recorder, run)?) })
    }
}

impl ClientTransport for QuicClient {
    fn flush(&self) {
        self.wake.notify_one();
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

/// How a task ends: with a reason of this side's, or with none because QUIC has one.
type Ended = Result<Infallible, Option<Disconnect>>;

/// What the connection's tasks share. They all run on its one thread.
struct Tasks<H> {
    handler: RefCell<H>,
    wake: Arc<Notify>,
    /// The stream bytes that QUIC has had no room for.
    queued_bytes: Cell<usize>,
}

impl<H: Handler> Tasks<H> {
    /// Fails if the handler closes first.
    async fn handshake(
        &self,
        mut connecting: Connecting,
    ) -> Result<Result<Connection, ConnectionError>, Disconnect> {
        // A full queue leaves the packets with the handler.
        let path = Path { queued_reliable_bytes: usize::MAX, ..Path::default() };
        loop {
            self.handler.borrow_mut().collect(path, &mut Frames::default())?;
            tokio::select! {
                made = &mut connecting => return Ok(made),
                () = self.next_poll() => {}
            }
        }
    }

    async fn next_poll(&self) {
        let _ = timeout(POLL_INTERVAL, self.wake.notified()).await;
    }

    /// Carries packets both ways until the connection ends, closes it, and says why it ended.
    async fn carry(&self, connection: &Connection) -> Disconnect {
        self.handler.borrow_mut().opened();
        let (stream, queued) = mpsc::unbounded_channel();
        let mut writing = std::pin::pin!(self.write_stream(connection, queued));
        // What has arrived is read before the end is noticed.
        let own = tokio::select! {
            biased;
            Err(ended) = self.read_stream(connection) => ended,
            Err(ended) = self.read_datagrams(connection) => ended,
            _ = &mut writing => None,
            Err(ended) = self.collect(connection, stream) => ended,
        };
        if own.as_ref().is_some_and(Disconnect::is_orderly)
            && timeout(CLOSE_TIMEOUT, writing).await.is_err()
        {
            tracing::info!(peer = %connection.remote_address(), "{UNCONFIRMED_CLOSE}");
        }
        let lost =
            || Some(settings::explain(connection.close_reason()?, connection.remote_address()));
        let broken = || Disconnect::new(Cause::Corrupt, "the server broke off a stream");
        let reason = own.or_else(lost).unwrap_or_else(broken);
        connection.close(VarInt::from(reason.cause() as u8), reason.to_string().as_bytes());
        reason
    }

    async fn read_datagrams(&self, connection: &Connection) -> Ended {
        loop {
            let datagram = connection.read_datagram().await.map_err(|_| None)?;
            self.handler.borrow_mut().deliver(Channel::Datagram, &datagram)?;
        }
    }

    async fn read_stream(&self, connection: &Connection) -> Ended {
        let mut stream = connection.accept_uni().await.map_err(|_| None)?;
        let mut joiner = Joiner::default();
        while let Some(chunk) = stream.read_chunk(usize::MAX, true).await.map_err(|_| None)? {
            let handler = &mut *self.handler.borrow_mut();
            let deliver = |packet: &[u8]| handler.deliver(Channel::Reliable, packet);
            joiner.push(&chunk.bytes, MAX_PACKET_BYTES, deliver)?;
        }
        // The server has finished its stream, and says why once it hears that all of it arrived.
        connection.closed().await;
        Err(None)
    }

    /// Sends the handler's datagrams, and queues its reliable packets for `write_stream`.
    async fn collect(
        &self,
        connection: &Connection,
        stream: mpsc::UnboundedSender<Bytes>,
    ) -> Ended {
        let (mut frames, mut pool, mut bytes) = (Frames::default(), Pool::default(), Vec::new());
        loop {
            let (round_trip, queued_reliable_bytes) = (connection.rtt(), self.queued_bytes.get());
            let path = Path { round_trip, queued_reliable_bytes, ..Path::default() };
            let collected = self.handler.borrow_mut().collect(path, &mut frames);
            for (channel, packet) in frames.iter() {
                match channel {
                    // One that does not fit is lost, like any other.
                    Channel::Datagram => drop(connection.send_datagram(pool.copy(packet).freeze())),
                    Channel::Reliable => bytes.extend(prefix(packet).iter().chain(packet)),
                }
            }
            frames.clear();
            if !bytes.is_empty() {
                self.queued_bytes.update(|queued| queued + bytes.len());
                stream.send(pool.copy(&bytes).freeze()).map_err(|_| None)?;
                bytes.clear();
                bytes.shrink_to(KEPT_BYTES);
            }
            collected?;
            self.next_poll().await;
        }
    }

    /// Once `collect` has ended, it finishes the stream and returns when all of it has arrived.
    async fn write_stream(
        &self,
        connection: &Connection,
        mut queued: mpsc::UnboundedReceiver<Bytes>,
    ) -> Option<()> {
        let mut stream = connection.open_uni().await.ok()?;
        while let Some(bytes) = queued.recv().await {
            let len = bytes.len();
            stream.write_chunk(bytes).await.ok()?;
            self.queued_bytes.update(|queued| queued - len);
        }
        stream.finish().ok()?;
        stream.stopped().await.ok().map(drop)
    }
}
