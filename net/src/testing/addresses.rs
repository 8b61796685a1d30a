//! The addresses of the hosts that a swarm's bots are sent to, looked up once for all of them.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ahash::AHashMap;

use crate::errand::Errand;
use crate::transport::quic::lookup::look_up;

/// How long an answer is kept.
const LIFETIME: Duration = Duration::from_secs(2);

enum Entry {
    Pending(Errand<Vec<SocketAddr>>),
    Known(io::Result<Vec<SocketAddr>>, Instant),
}

#[derive(Default)]
pub struct Addresses(AHashMap<Arc<str>, Entry>);

impl Addresses {
    /// A host's addresses, or `None` while they are being looked up.
    pub fn poll(&mut self, host: &Arc<str>, now: Instant) -> Option<io::Result<Vec<SocketAddr>>> {
        self.0.retain(|_, entry| !matches!(entry, Entry::Known(_, at) if now > *at + LIFETIME));
        let entry = self.0.entry(host.clone()).or_insert_with(|| Entry::Pending(look_up(host)));
        if let Entry::Pending(lookup) = entry {
            *entry = Entry::Known(lookup.poll()?, now);
        }
        let Entry::Known(found, _) = entry else { return None };
        Some(found.as_ref().cloned().map_err(|cause| io::Error::other(cause.to_string())))
    }
}
