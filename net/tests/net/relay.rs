//! A NAT on loopback, between one client and a server.

use std::net::{SocketAddr, UdpSocket};

pub struct Relay {
    inner: UdpSocket,
    outer: UdpSocket,
    server: SocketAddr,
    client: Option<SocketAddr>,
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

impl Relay {
    pub fn to(server: SocketAddr) -> Self {
        Self { inner: socket(), outer: socket(), server, client: None }
    }

    /// What the client connects to.
    pub fn address(&self) -> SocketAddr {
        self.inner.local_addr().unwrap()
    }

    /// From now on the server sees another port, and the old one is closed.
    pub fn change_port(&mut self) {
        self.outer = socket();
    }

    /// Passes on what has arrived, with the server's datagrams cut to `most_bytes`.
    pub fn carry(&mut self, most_bytes: usize) {
        let mut buffer = [0; 2048];
        while let Ok((bytes, client)) = self.inner.recv_from(&mut buffer) {
            self.client = Some(client);
            self.outer.send_to(&buffer[..bytes], self.server).unwrap();
        }
        self.carry_to_client(most_bytes);
    }

    /// The same for the server's datagrams only.
    pub fn carry_to_client(&mut self, most_bytes: usize) {
        let mut buffer = [0; 2048];
        while let (Ok(bytes), Some(client)) = (self.outer.recv(&mut buffer), self.client) {
            self.inner.send_to(&buffer[..bytes.min(most_bytes)], client).unwrap();
        }
    }
}
