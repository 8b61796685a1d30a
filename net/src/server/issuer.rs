//! The tokens that a server issues itself: resumption tickets, and those that send a client on.

use std::time::{Duration, Instant, SystemTime};

use super::peer::Peer;
use crate::wire::notices::{Notice, Onward, is_address};
use crate::zone::home_of;
use crate::{Error, ServerConfig, Ticket, TokenKey, Zone};

const MAX_LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub struct Issuer {
    /// A server with no key signs with a random one, which nobody checks.
    key: TokenKey,
    pub zone: Option<Zone>,
    /// Zero if it issues no tickets.
    lifetime: Duration,
}

impl Issuer {
    pub fn new(config: &ServerConfig) -> Result<Self, Error> {
        let key = config.tokens.clone().map_or_else(TokenKey::generate, Ok)?;
        // A client in memory cannot come back by itself.
        let lifetime = config.socket.as_ref().map_or(Duration::ZERO, |_| config.ticket_lifetime);
        Ok(Self { key, zone: None, lifetime: lifetime.min(MAX_LIFETIME) })
    }

    /// Sends a proven client a new resumption ticket. The next is due after a sixth to a third of its
    /// lifetime: so a crowd that came at once spreads out, and the last two are both good.
    pub fn renew(&self, peer: &mut Peer, now: Instant) {
        let Some(holder) = peer.holder.as_deref().filter(|_| !self.lifetime.is_zero()) else {
            return;
        };
        let route = self.zone.as_ref().map_or("", Zone::route);
        let ticket = holder.clone().for_zone(route).expiring_at(SystemTime::now() + self.lifetime);
        match self.key.issue(&ticket) {
            Ok(token) => peer.notify(&Notice::Ticket(token)),
            Err(error) => tracing::error!(%error, "a player got no resumption ticket"),
        }
        peer.ticket_due = Some(now + self.lifetime.mul_f64((1.0 + fastrand::f64()) / 6.0));
    }

    /// What takes `holder` to `route`.
    pub fn onward(
        &self,
        holder: &Ticket,
        address: Option<&str>,
        route: &str,
    ) -> Result<Onward, Error> {
        if let Some(wrong) = address.filter(|address| !is_address(address)) {
            return Err(Error::Invalid(format!("{wrong:?} is no address: use HOST:PORT")));
        }
        let key = self.key.of_sibling(self.zone.as_ref().map_or("", Zone::home), home_of(route));
        let token = key.issue(&holder.renewed().for_zone(route))?;
        Ok(Onward { address: address.map(Into::into), token })
    }
}
