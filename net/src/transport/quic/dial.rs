//! A player's connection, on quinn, in a thread of its own.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use quinn::{Connection, ConnectionError, Endpoint, Runtime, TokioRuntime, VarInt};
use tokio::sync::mpsc;

use super::answered::Answered;
use super::framing::{Joiner, KEPT_BYTES, prefix};
use super::pool::Pool;
use super::{Trust, settings, socket};
use crate::client::inbound::Inbound;
use crate::wire::MAX_PACKET_BYTES;
use crate::wire::frames::{Channel, Frames};
use crate::{Cause, Disconnect};

/// Reliable packets that wait for the stream. Past this, datagrams wait with them.
const WAITING_PACKETS: usize = 64;

/// Opens the socket, and returns the work of the thread. It ends when `inbound` is closed.
pub fn dial(
    address: SocketAddr,
    trust: &Trust,
    timeout: Duration,
    inbound: Arc<Inbound>,
) -> io::Result<impl FnOnce() + Send + 'static> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
    let (socket, endpoint, connecting) = {
        let _entered = runtime.enter();
        let socket = TokioRuntime.wrap_udp_socket(socket::bind_towards(address)?)?;
        let (socket, tokio) = (Arc::new(Answered::new(socket, address)), Arc::new(TokioRuntime));
        let endpoint =
            Endpoint::new_with_abstract_socket(settings::endpoint(), None, socket.clone(), tokio)?;
        let config = settings::client(trust).map_err(io::Error::other)?;
        let connecting = endpoint.connect_with(config, address, trust.host());
        (socket, endpoint, connecting.map_err(io::Error::other)?)
    };
    Ok(move || {
        runtime.block_on(async {
            let connected = tokio::select! {
                made = tokio::time::timeout(timeout, connecting) => match made {
                    Err(_) | Ok(Err(ConnectionError::TimedOut)) => {
                        Err(settings::no_handshake(address, socket.is_answered()))
                    }
                    Ok(made) => made.map_err(|error| settings::explain(error, address)),
                },
                reason = closed(&inbound) => Err(reason),
            };
            match connected {
                Ok(connection) => {
                    let reason = carry(&connection, &inbound).await;
                    connection
                        .close(VarInt::from(reason.cause() as u8), reason.to_string().as_bytes());
                    inbound.close(reason);
                }
                Err(reason) => inbound.close(reason),
            }
            // Long enough for the last packet to leave, and short enough for a frame to wait.
            let _ = tokio::time::timeout(Duration::from_millis(2), endpoint.wait_idle()).await;
        });
    })
}

async fn closed(inbound: &Inbound) -> Disconnect {
    loop {
        match inbound.closed() {
            Some(reason) => return reason,
            None => inbound.wake.notified().await,
        }
    }
}

/// Carries packets both ways until the connection ends, and says why it did.
async fn carry(connection: &Connection, inbound: &Inbound) -> Disconnect {
    let (reliable, waiting) = mpsc::channel(WAITING_PACKETS);
    // What has arrived is read before the end is noticed.
    let ended = tokio::select! {
        biased;
        Err(ended) = read_stream(connection, inbound) => ended,
        Err(ended) = read_datagrams(connection, inbound) => ended,
        Err(ended) = write_stream(connection, waiting) => ended,
        Err(ended) = write(connection, inbound, reliable) => ended,
    };
    let lost = || Some(settings::explain(connection.close_reason()?, connection.remote_address()));
    ended
        .or_else(lost)
        .unwrap_or_else(|| Disconnect::new(Cause::Corrupt, "the server ended a stream"))
}

/// How a task ends: with a reason of this side's, or with none because QUIC has one.
type Ended = Result<Infallible, Option<Disconnect>>;

async fn read_datagrams(connection: &Connection, inbound: &Inbound) -> Ended {
    loop {
        inbound.push(Channel::Datagram, &connection.read_datagram().await.map_err(|_| None)?);
    }
}

async fn read_stream(connection: &Connection, inbound: &Inbound) -> Ended {
    let (mut stream, mut joiner) =
        (connection.accept_uni().await.map_err(|_| None)?, Joiner::default());
    loop {
        let chunk = stream.read_chunk(usize::MAX, true).await.ok().flatten().ok_or(None)?;
        joiner.push(&chunk.bytes, MAX_PACKET_BYTES, |packet| {
            inbound.push(Channel::Reliable, packet);
            Ok(())
        })?;
    }
}

async fn write(connection: &Connection, inbound: &Inbound, reliable: mpsc::Sender<Bytes>) -> Ended {
    let (mut frames, mut pool, mut stream) = (Frames::default(), Pool::default(), Vec::new());
    loop {
        frames.clear();
        if reliable.capacity() > 0 {
            std::mem::swap(&mut frames, &mut inbound.outbound.lock());
        }
        for (channel, packet) in frames.iter() {
            match channel {
                // One that does not fit is lost, like any other.
                Channel::Datagram => drop(connection.send_datagram(pool.copy(packet).freeze())),
                Channel::Reliable => stream.extend(prefix(packet).iter().chain(packet)),
            }
        }
        if !stream.is_empty() {
            reliable.try_send(pool.copy(&stream).freeze()).map_err(|_| None)?;
            stream.clear();
            stream.shrink_to(KEPT_BYTES);
        }
        inbound.set_round_trip(connection.rtt());
        if let Some(reason) = inbound.closed() {
            return Err(Some(reason));
        }
        inbound.wake.notified().await;
    }
}

async fn write_stream(connection: &Connection, mut waiting: mpsc::Receiver<Bytes>) -> Ended {
    let mut stream = connection.open_uni().await.map_err(|_| None)?;
    loop {
        stream.write_chunk(waiting.recv().await.ok_or(None)?).await.map_err(|_| None)?;
    }
}
