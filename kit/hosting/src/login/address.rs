//! A host and a port, as text.

use std::fmt;
use std::net::IpAddr;

use rustls::pki_types::ServerName;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    /// A name in lower case, or an IP address with no brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    /// From `HOST:PORT`, where an IPv6 address is in brackets.
    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = text.rsplit_once(':')?;
        let bare = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let (host, port) = (bare.unwrap_or(host), port.parse().ok()?);
        let is_valid = ServerName::try_from(host).is_ok() && bare.is_some() == host.contains(':');
        (is_valid && port != 0).then(|| Self { host: host.to_ascii_lowercase(), port })
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.ip().is_some_and(|ip| ip.to_canonical().is_loopback())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}
