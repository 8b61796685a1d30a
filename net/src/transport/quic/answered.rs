//! A player's socket, which notes whether the server has sent anything. quinn does not say that of
//! a handshake that fails.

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
pub struct Answered {
    socket: Arc<dyn AsyncUdpSocket>,
    server: SocketAddr,
    is_answered: AtomicBool,
}

impl Answered {
    pub fn new(socket: Arc<dyn AsyncUdpSocket>, server: SocketAddr) -> Self {
        Self { socket, server, is_answered: false.into() }
    }

    pub fn is_answered(&self) -> bool {
        self.is_answered.load(Relaxed)
    }
}

impl AsyncUdpSocket for Answered {
    fn poll_recv(
        &self,
        context: &mut Context,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        let count = ready!(self.socket.poll_recv(context, buffers, metas))?;
        if metas[..count].iter().any(|meta| meta.addr == self.server) {
            self.is_answered.store(true, Relaxed);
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
