//! From `HOST:PORT` to the addresses to try.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

use crate::errand::Errand;
use crate::wire::notices::is_address;

/// The most addresses of one host that are tried.
const MAX_ADDRESSES: usize = 8;

/// Starts to find a host's addresses, of which there is at least one. Only a name takes a thread.
pub fn look_up(address: &str) -> Errand<Vec<SocketAddr>> {
    if let Ok(literal) = address.parse() {
        return Errand::done(Ok(vec![literal]));
    } else if !is_address(address) {
        return Errand::done(Err(io::Error::other("an address must be HOST:PORT")));
    }
    let address = address.to_owned();
    Errand::start("net lookup", move || {
        let found = interleave(address.to_socket_addrs()?.collect());
        if found.is_empty() { Err(io::Error::other("the host has no address")) } else { Ok(found) }
    })
}

/// IPv6 and IPv4 in turn, beginning with the family that the system put first, as in RFC 8305.
fn interleave(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let first = addresses.first().map(SocketAddr::is_ipv6);
    let (preferred, others): (Vec<SocketAddr>, Vec<SocketAddr>) =
        addresses.iter().partition(|address| Some(address.is_ipv6()) == first);
    let pairs = (0..addresses.len()).flat_map(|at| [preferred.get(at), others.get(at)]);
    pairs.flatten().copied().take(MAX_ADDRESSES).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_families_take_turns() {
        let parse = |all: [&str; 5]| all.map(|it| it.parse().unwrap()).to_vec();
        let found = parse(["[::1]:1", "[::1]:2", "[::1]:3", "127.0.0.1:4", "127.0.0.1:5"]);
        let tried = parse(["[::1]:1", "127.0.0.1:4", "[::1]:2", "127.0.0.1:5", "[::1]:3"]);
        assert_eq!(super::interleave(found), tried);
    }
}
