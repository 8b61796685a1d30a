//! Where each zone can be reached, and the tokens that take a player there.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use hecaton::Result;
use hecaton_net::{Replicate, Ticket, Token, TokenKey};
use parking_lot::Mutex;

use crate::settings::Zone;

/// The claim of a token that `bots` and `join` issue for themselves, which is never handed to anyone.
pub const ANY_ZONE: &str = "*";

/// Tells a client to go on at another address.
#[derive(Clone, Replicate)]
pub struct Transfer {
    pub address: String,
    pub token: String,
}

impl Transfer {
    /// It blocks while a host's name is looked up.
    pub fn destination(&self) -> Result<(SocketAddr, Token)> {
        let address = crate::arguments::address(&self.address);
        let address =
            address.map_err(|cause| format!("cannot go to {:?}: {cause}", self.address))?;
        Ok((address, self.token.parse()?))
    }
}

/// Clones share it.
#[derive(Clone)]
pub struct Atlas {
    key: TokenKey,
    addresses: Arc<Mutex<BTreeMap<String, String>>>,
    hosts_first_zone: bool,
}

impl Atlas {
    pub fn new(key: TokenKey, zones: &[Zone]) -> Self {
        let entry = |zone: &Zone| (zone.name.clone(), zone.address_at(zone.listen));
        let addresses = Arc::new(Mutex::new(zones.iter().map(entry).collect()));
        Self { key, addresses, hosts_first_zone: zones.first().is_none_or(|zone| zone.is_hosted) }
    }

    /// Notes the port that a zone of this process was given.
    pub fn place(&self, zone: &Zone, listening: SocketAddr) {
        self.addresses.lock().insert(zone.name.clone(), zone.address_at(listening));
    }

    pub fn has(&self, zone: &str) -> bool {
        self.addresses.lock().contains_key(zone)
    }

    /// Whether a token with these claims opens `zone`. Each process knows only its own used tokens, so
    /// a token must be good in one process alone. One that names no zone goes to the first zone's.
    pub fn check_claims(&self, claims: &str, zone: &str) -> Result<(), &'static str> {
        match claims {
            "" if self.hosts_first_zone => Ok(()),
            "" => Err("the token names no zone: join the first zone, or use `zone token --zone`"),
            _ if claims == zone || claims == ANY_ZONE => Ok(()),
            _ => Err("the token is for another zone"),
        }
    }

    /// Its token claims that zone, and opens no other.
    pub fn transfer(&self, player: &str, zone: &str) -> Result<Transfer> {
        Ok(Transfer {
            address: self.addresses.lock().get(zone).cloned().ok_or("there is no such zone")?,
            token: self.key.issue(&Ticket::new(player).with_claims(zone))?.to_string(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[test]
    fn a_players_token_is_good_in_one_process_alone() {
        let opens = |claims: &str| {
            ["west", "east"].map(|host| {
                let text =
                    format!("host = ['{host}']\nzones = [{{name = 'west'}}, {{name = 'east'}}]");
                let zones = toml::from_str::<Settings>(&text).unwrap().zones().unwrap();
                Atlas::new(TokenKey::generate().unwrap(), &zones).check_claims(claims, host).is_ok()
            })
        };
        assert_eq!(["", "west", "east"].map(opens), [[true, false], [true, false], [false, true]]);
        assert_eq!([ANY_ZONE, "cave"].map(opens), [[true; 2], [false; 2]]);
    }
}
