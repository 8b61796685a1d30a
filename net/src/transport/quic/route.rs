//! The addresses of one datagram.

use std::net::{IpAddr, SocketAddr};

/// The other side's address, and this side's if the socket has more than one.
#[derive(Clone, Copy)]
pub struct Route {
    pub remote: SocketAddr,
    pub local: Option<IpAddr>,
}
