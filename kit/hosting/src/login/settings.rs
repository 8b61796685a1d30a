//! The `[login]` table of a settings file.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::url::Url;
use crate::Error;
use crate::settings::Within;

/// Where an [`Endpoint`](super::Endpoint) listens, and whom it admits. By default that is nobody.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Its TCP address. By default, `127.0.0.1:4433`.
    pub listen: SocketAddr,
    /// Whether a player with no account may come in.
    pub guests: bool,
    /// The URL of the OpenID Connect provider, exactly as its tokens have it in `iss`.
    pub issuer: Option<String>,
    /// The game's id at that provider, which its tokens have in `aud`.
    pub client_id: Option<String>,
    /// A PEM file of the authorities that vouch for the provider, in place of the public ones.
    pub issuer_authority: Option<PathBuf>,
    /// The seconds between two fetches of the provider's keys. By default, 600.
    pub refresh_keys_s: Within<1, 3600>,
    /// How many proxies every request comes through. The first ends TLS, and each adds to
    /// `X-Forwarded-For`. With none, that header is ignored.
    pub proxies: Within<0, 8>,
    /// The attempts that one IPv4 address, or one /64 of IPv6, may make in a minute. By default, 60.
    pub address_per_minute: Within<1, 100_000>,
    /// The attempts that all may make in a minute. By default, 6000.
    pub total_per_minute: Within<1, 100_000>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 4433).into(),
            guests: false,
            issuer: None,
            client_id: None,
            issuer_authority: None,
            refresh_keys_s: Within::nearest(600),
            proxies: Within::nearest(0),
            address_per_minute: Within::nearest(60),
            total_per_minute: Within::nearest(6000),
        }
    }
}

impl Settings {
    /// Finds what [`Endpoint::start`](super::Endpoint::start) would refuse in them, with no I/O.
    pub fn check(&self) -> Result<(), Error> {
        if self.provider()?.is_none() && !self.guests {
            let fix = "set `guests = true`, or an `issuer` and a `client_id`";
            return Err(Error::Setting {
                place: "login".into(),
                cause: format!("it admits nobody: {fix}"),
            });
        }
        Ok(())
    }

    /// Finds whether it would refuse the server's certificate, given whether an authority issued that.
    pub fn check_certificate(&self, is_from_authority: bool) -> Result<(), Error> {
        let Self { listen, proxies, .. } = self;
        if is_from_authority || proxies.get() > 0 || listen.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        let cause = format!(
            "secrets would travel to {listen} in the clear: give the server a certificate from an \
             authority, set `proxies = 1` if a proxy ends TLS, or listen on loopback"
        );
        Err(invalid("listen", cause))
    }

    /// The issuer and the client id, if there are accounts.
    pub(super) fn provider(&self) -> Result<Option<(&str, &str)>, Error> {
        let client_id = self.client_id.as_deref().filter(|id| !id.is_empty());
        match (self.issuer.as_deref(), client_id) {
            (Some(issuer), _) if issuer.contains(['?', '#']) => {
                Err(invalid("issuer", "an issuer has no `?` or `#`: copy the `iss` of its tokens"))
            }
            (Some(issuer), Some(client_id)) => {
                Url::parse(issuer).map_err(|cause| invalid("issuer", cause))?;
                Ok(Some((issuer, client_id)))
            }
            (Some(_), None) => {
                Err(invalid("client_id", "it is missing: use the game's id at the provider"))
            }
            (None, None) if self.issuer_authority.is_none() => Ok(None),
            (None, _) => Err(invalid("issuer", "it is missing: use the provider's URL")),
        }
    }
}

pub(super) fn invalid(key: &str, cause: impl ToString) -> Error {
    Error::Setting { place: format!("login.{key}"), cause: cause.to_string() }
}
