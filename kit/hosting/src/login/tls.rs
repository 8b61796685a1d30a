//! The TLS settings of the endpoint, and of the requests to it and from it.

use std::path::Path;
use std::sync::Arc;

use hecaton_net::Identity;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use ureq::tls::{Certificate, RootCerts};

#[allow(deprecated, reason = "QUIC uses ring too, so a game builds one cryptography library")]
pub fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// It shows whichever certificate `identity` has at the time.
pub fn server(identity: &Identity) -> Arc<ServerConfig> {
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring has TLS 1.2 and 1.3")
        .with_no_client_auth()
        .with_cert_resolver(identity.resolver());
    (config.alpn_protocols, config.send_tls13_tickets) = (vec!["http/1.1".into()], 0);
    config.into()
}

/// The authorities in a PEM file, or else the public ones, by Mozilla's list.
pub fn roots(authority: Option<&Path>) -> Result<RootCerts, String> {
    let Some(file) = authority else { return Ok(RootCerts::WebPki) };
    let pem = std::fs::read(file).map_err(|cause| format!("{}: {cause}", file.display()))?;
    let pem = hecaton::text::decode_lossy(&pem);
    let roots = CertificateDer::pem_slice_iter(pem.as_bytes())
        .map(|der| der.map(|der| Certificate::from_der(&der).to_owned()));
    match roots.collect::<Result<Vec<_>, _>>() {
        Ok(roots) if !roots.is_empty() => Ok(RootCerts::new_with_certs(&roots)),
        _ => Err(format!("{}: it holds no certificates in PEM form", file.display())),
    }
}
