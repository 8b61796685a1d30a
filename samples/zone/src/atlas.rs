//! Where each zone can be reached, and the tokens that take a player there.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use hecaton::Result;
use hecaton_net::{Ticket, TokenKey};
use parking_lot::Mutex;

use crate::game::Transfer;
use crate::settings::Zone;

/// Clones share it.
#[derive(Clone)]
pub struct Atlas {
    key: TokenKey,
    addresses: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Atlas {
    pub fn new(key: TokenKey, zones: &[Zone]) -> Self {
        let entry = |zone: &Zone| (zone.name.clone(), zone.address_at(zone.listen));
        Self { key, addresses: Arc::new(Mutex::new(zones.iter().map(entry).collect())) }
    }

    /// Notes the port that a zone of this process was given.
    pub fn place(&self, zone: &Zone, listening: SocketAddr) {
        self.addresses.lock().insert(zone.name.clone(), zone.address_at(listening));
    }

    pub fn has(&self, zone: &str) -> bool {
        self.addresses.lock().contains_key(zone)
    }

    /// Its token claims that zone, and opens no other.
    pub fn transfer(&self, player: &str, zone: &str) -> Result<Transfer> {
        Ok(Transfer {
            address: self.addresses.lock().get(zone).cloned().ok_or("there is no such zone")?,
            token: self.key.issue(&Ticket::new(player).with_claims(zone))?.to_string(),
        })
    }
}
