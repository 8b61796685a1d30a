//! What it takes to log in to a server: its address, its fingerprint and a token.

use std::net::SocketAddr;
use std::path::Path;

use hecaton::Result;
use hecaton_net::{Fingerprint, Ticket, Token, TokenKey};

use crate::atlas::ANY_ZONE;

#[derive(Clone)]
pub struct Access {
    pub address: SocketAddr,
    pub trust: Fingerprint,
    pub key: TokenKey,
}

impl Access {
    /// For the server at `address` whose data folder this is.
    pub fn load(address: SocketAddr, data: &Path) -> Result<Self> {
        Ok(Self { address, trust: Fingerprint::load(data)?, key: TokenKey::load(data)? })
    }

    pub fn token(&self, name: &str) -> Result<Token> {
        Ok(self.key.issue(&Ticket::new(name).with_claims(ANY_ZONE))?)
    }
}
