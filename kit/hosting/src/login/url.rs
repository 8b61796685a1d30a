//! A URL that is safe to send a secret to, or to take keys from, and an agent that reaches it.

use std::time::Duration;

use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::address::Address;
use super::tls;

/// One with HTTPS, or on loopback.
pub struct Url {
    pub is_https: bool,
    pub address: Address,
    path: String,
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const MALFORMED: &str = "that is no URL: write it like https://game.example:4433";
        let uri = text.parse::<Uri>().map_err(|_| MALFORMED)?;
        let (is_https, usual_port, authority) = match (uri.scheme_str(), uri.authority()) {
            (Some("https"), Some(authority)) => (true, 443, authority),
            (Some("http"), Some(authority)) => (false, 80, authority),
            _ => return Err(MALFORMED),
        };
        let with_port = || Address::parse(&format!("{authority}:{usual_port}"));
        let address = Address::parse(authority.as_str()).or_else(with_port).ok_or(MALFORMED)?;
        if !is_https && !address.is_loopback() {
            return Err("plain HTTP is safe only on loopback: use https://");
        }
        Ok(Self { is_https, address, path: uri.path().trim_end_matches('/').into() })
    }

    /// One spelling of it, with its port, and with no query or final `/`. Guests' secrets depend on it.
    pub fn canonical(&self) -> String {
        let scheme = if self.is_https { "https" } else { "http" };
        format!("{scheme}://{}{}", self.address, self.path)
    }

    /// An agent that follows no redirect, and returns a response of any status.
    pub fn agent(&self, roots: RootCerts, timeout: Duration) -> Agent {
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(tls::provider());
        // The environment's proxy only tunnels TLS, but it would read what goes to loopback.
        let proxy = ureq::Proxy::try_from_env().filter(|_| !self.address.is_loopback());
        let config = Agent::config_builder().tls_config(tls.root_certs(roots).build()).proxy(proxy);
        let config = config.max_redirects(0).http_status_as_error(false);
        config.timeout_global(Some(timeout)).build().into()
    }
}
