//! Lets a client notice at once that its server has restarted, by QUIC's stateless resets.
//!
//! With each connection id, a server gives the client a token that it derives from the id and a key. A
//! server that gets a packet for an id that it does not know answers with that token, which ends the
//! connection. So the key must outlive the process, and the client must keep sending.

use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::EndpointConfig;
use ring::hmac;

use super::Identity;
use super::settings::KEEP_ALIVE_INTERVAL;

/// A live server has answered a keep-alive by then, unless the link is slow.
const FIRST_PROBE: Duration = KEEP_ALIVE_INTERVAL.saturating_add(Duration::from_millis(250));
const PROBE_INTERVAL: Duration = Duration::from_millis(400);
/// A reset is shorter than the packet that it answers, and at least 21 bytes.
const PROBE_BYTES: usize = 48;
const LONG_HEADER: u8 = 0x80;

/// Makes a server reset the connections of its earlier runs.
pub fn enable(endpoint: &mut EndpointConfig, identity: &Identity, port: u16) {
    // The port keeps the zones that share a certificate from giving away each other's tokens.
    let context = [&b"hecaton stateless reset"[..], &port.to_le_bytes()].concat();
    let secret = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, identity.secret()), &context);
    endpoint.reset_key(Arc::new(hmac::Key::new(hmac::HMAC_SHA256, secret.as_ref())));
    // Any interval allows one reset for each batch that is read, and a crowd needs one each. A reset
    // is smaller than its cause, so it amplifies nothing.
    endpoint.min_reset_interval(Duration::ZERO);
}

/// Keeps a client sending to a silent server. QUIC itself stops once its window is full, apart from
/// retries at doubling intervals. A probe is the start of an earlier packet, which has the connection's
/// id: a live server cannot decrypt it and drops it, and a restarted one answers with a reset.
pub struct Prober {
    probe: Option<[u8; PROBE_BYTES]>,
    due: Instant,
}

impl Prober {
    pub fn new(now: Instant) -> Self {
        Self { probe: None, due: now + FIRST_PROBE }
    }

    pub fn on_received(&mut self, now: Instant) {
        self.due = now + FIRST_PROBE;
    }

    pub fn on_sent(&mut self, datagram: &[u8]) {
        if datagram.first().is_some_and(|first| first & LONG_HEADER == 0) {
            let start = &datagram[..datagram.len().min(PROBE_BYTES)];
            self.probe.insert([0; PROBE_BYTES])[..start.len()].copy_from_slice(start);
        }
    }

    /// The datagram to send now, if one is due.
    pub fn poll(&mut self, now: Instant) -> Option<[u8; PROBE_BYTES]> {
        let probe = self.probe.filter(|_| now >= self.due)?;
        self.due = now + PROBE_INTERVAL;
        Some(probe)
    }
}
