//! A wrapper for a client's socket that notes whether the server has sent anything.
//!
//! That tells an unreachable server from a slow handshake, for which quinn gives the same error.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};

#[derive(Debug)]
pub struct ReplyWatch {
    socket: Arc<dyn AsyncUdpSocket>,
    server: SocketAddr,
    has_replied: AtomicBool,
}

impl ReplyWatch {
    pub fn new(socket: Arc<dyn AsyncUdpSocket>, server: SocketAddr) -> Self {
        Self { socket, server, has_replied: false.into() }
    }

    pub fn has_replied(&self) -> bool {
        self.has_replied.load(Relaxed)
    }
}

impl AsyncUdpSocket for ReplyWatch {
    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(self.socket.poll_recv(context, buffers, metas))?;
        if metas[..count].iter().any(|meta| meta.addr == self.server) {
            self.has_replied.store(true, Relaxed);
        }
        Poll::Ready(Ok(count))
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        self.socket.clone().create_io_poller()
    }

    fn try_send(&self, transmit: &Transmit) -> io::Result<()> {
        self.socket.try_send(transmit)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    fn max_transmit_segments(&self) -> usize {
        self.socket.max_transmit_segments()
    }

    fn max_receive_segments(&self) -> usize {
        self.socket.max_receive_segments()
    }

    fn may_fragment(&self) -> bool {
        self.socket.may_fragment()
    }
}
