//! Lets a client notice at once that its server has restarted, by QUIC's stateless resets.
//!
//! With each connection id, a server gives the client a token that it derives from the id and a key. A
//! server that gets a packet for an id that it does not know answers with that token, which ends the
//! connection. So the key must outlive the process, and the client must keep sending.

use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::EndpointConfig;
use quinn_proto::crypto::{CryptoError, HmacKey};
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
    endpoint.reset_key(Arc::new(ResetKey { identity: identity.clone(), port }));
    // Any interval allows one reset for each batch that is read, and a crowd needs one each. A reset
    // is smaller than its cause, so it amplifies nothing.
    endpoint.min_reset_interval(Duration::ZERO);
}

/// It follows a renewal of the certificate, as that is the one which the next run will have.
struct ResetKey {
    identity: Identity,
    /// It keeps the zones that share a certificate from giving away each other's tokens.
    port: u16,
}

impl ResetKey {
    fn message(&self, id: &[u8]) -> Vec<u8> {
        [&b"hecaton stateless reset"[..], &self.port.to_le_bytes(), id].concat()
    }
}

impl HmacKey for ResetKey {
    fn sign(&self, id: &[u8], signature: &mut [u8]) {
        signature.copy_from_slice(hmac::sign(&self.identity.secret(), &self.message(id)).as_ref());
    }

    fn signature_len(&self) -> usize {
        ring::digest::SHA256_OUTPUT_LEN
    }

    fn verify(&self, id: &[u8], signature: &[u8]) -> Result<(), CryptoError> {
        hmac::verify(&self.identity.secret(), &self.message(id), signature).map_err(|_| CryptoError)
    }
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
