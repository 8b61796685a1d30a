//! Limits how often one source, and all together, may try to log in.
//!
//! Each limit is the generic cell rate algorithm: a token bucket that holds a minute's attempts, kept
//! as the one time at which it will be full again. A source gets an entry only for an attempt that
//! both limits allow, and the entry means nothing a minute later. So the total limit bounds the table
//! too, and no source has to be forgotten early to make room.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

use hyper::HeaderMap;

use super::Settings;
use crate::endpoint::http::Source;

const MINUTE: Duration = Duration::from_secs(60);

pub struct Limits {
    /// The time that it takes to earn an attempt.
    source_interval: Duration,
    total_interval: Duration,
    /// When each bucket will be full.
    sources: HashMap<Source, Instant>,
    total: Instant,
    next_sweep: Instant,
}

impl Limits {
    pub fn new(settings: &Settings, now: Instant) -> Self {
        Self {
            source_interval: MINUTE / settings.address_per_minute.get(),
            total_interval: MINUTE / settings.total_per_minute.get(),
            sources: HashMap::new(),
            total: now,
            next_sweep: now,
        }
    }

    /// Counts an attempt, or says how long it must wait. One that is refused costs nobody anything.
    pub fn take(&mut self, source: Source, now: Instant) -> Result<(), Duration> {
        if now >= self.next_sweep {
            self.sources.retain(|_, full| *full > now);
            self.next_sweep = now + MINUTE;
        }
        let own = self.sources.get(&source).map_or(now, |&full| full.max(now));
        let (own, total) = (own + self.source_interval, self.total.max(now) + self.total_interval);
        let wait = own.max(total).saturating_duration_since(now + MINUTE);
        if !wait.is_zero() {
            return Err(wait);
        }
        self.sources.insert(source, own);
        self.total = total;
        Ok(())
    }
}

/// The address that the outermost of `proxies` saw. Each proxy appends its peer's, so the entries
/// before those are the client's own invention.
pub fn forwarded_for(headers: &HeaderMap, proxies: u32) -> Option<IpAddr> {
    let lines = headers.get_all("x-forwarded-for").into_iter();
    let mut entries = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b','));
    let entry = str::from_utf8(entries.nth_back(proxies.checked_sub(1)? as usize)?).ok()?.trim();
    entry.parse().or_else(|_| entry.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
}
