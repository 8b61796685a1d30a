//! How a client makes sure that it has reached the server that it meant to.

use std::path::Path;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::certificate::read_certificates;
use super::{Fingerprint, settings};
use crate::Error;

/// The certificates that a client accepts. There is no way to accept any.
#[derive(Clone)]
pub struct Trust {
    /// The name that the client asks for.
    pub(super) host: String,
    pub(super) config: quinn_proto::ClientConfig,
}

hecaton::opaque_debug!(Trust);

/// The one certificate with this fingerprint.
impl From<Fingerprint> for Trust {
    fn from(trust: Fingerprint) -> Self {
        let algorithms = settings::provider().signature_verification_algorithms;
        let config = settings::client(Arc::new(Pinned { trust, algorithms }));
        Self { host: settings::SERVER_NAME.into(), config }
    }
}

impl Trust {
    /// A certificate for `host` from a public authority, by Mozilla's list.
    pub fn public(host: &str) -> Self {
        Self::signed(host, RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() })
    }

    /// A certificate for `host` from one of the authorities in a PEM file.
    pub fn authority(host: &str, roots: impl AsRef<Path>) -> Result<Self, Error> {
        let roots = roots.as_ref();
        let mut store = RootCertStore::empty();
        for root in read_certificates(roots)? {
            store.add(root.into()).map_err(std::io::Error::other).map_err(Error::file(roots))?;
        }
        Ok(Self::signed(host, store))
    }

    fn signed(host: &str, roots: RootCertStore) -> Self {
        let builder =
            WebPkiServerVerifier::builder_with_provider(roots.into(), settings::provider().into());
        let verifier = builder.build().expect("there is at least one root");
        Self { host: host.into(), config: settings::client(verifier) }
    }
}

/// Accepts one certificate, from a server that proves that it has the key.
#[derive(Debug)]
struct Pinned {
    trust: Fingerprint,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _intermediates: &[CertificateDer],
        _name: &ServerName,
        _ocsp: &[u8],
        _now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        (Fingerprint::of(certificate) == self.trust)
            .then(ServerCertVerified::assertion)
            .ok_or(rustls::CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
