//! What a player who has logged in is given.

use hecaton_net::{Identity, Ticket, TokenKey};

use super::address::Address;
use super::wire::Admission;
use crate::Error;

/// The server that an [`Endpoint`](super::Endpoint) lets players into.
#[derive(Clone, Debug)]
pub struct Gate {
    key: TokenKey,
    pub(super) identity: Identity,
    zone: String,
    address: String,
}

impl Gate {
    /// Hands out `address`, which is `HOST:PORT`, the present fingerprint of `identity`, unless an
    /// authority issued it, and a token for `zone` that is signed with `key`. If the host is
    /// unspecified, as `0.0.0.0` is, a client uses the endpoint's.
    pub fn new(key: TokenKey, identity: Identity, zone: &str, address: &str) -> Self {
        Self { key, identity, zone: zone.into(), address: address.into() }
    }

    /// Fails if no player could use what it hands out, and otherwise returns its address.
    pub(super) fn check(&self) -> Result<Address, Error> {
        let invalid = |cause| Error::Setting { place: format!("zone {:?}", self.zone), cause };
        self.admit("anybody".into()).map_err(|cause| invalid(cause.to_string()))?;
        Address::parse(&self.address).ok_or_else(|| {
            invalid(format!("players cannot reach {:?}: write it as HOST:PORT", self.address))
        })
    }

    pub(super) fn admit(&self, name: String) -> Result<Admission, hecaton_net::Error> {
        let token = self.key.issue(&Ticket::new(&name).for_zone(&self.zone))?.to_string();
        let is_pinned = !self.identity.is_from_authority();
        let fingerprint = is_pinned.then(|| self.identity.fingerprint().to_string());
        Ok(Admission { name, address: self.address.clone(), fingerprint, token })
    }
}
