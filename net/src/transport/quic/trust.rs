//! How a client makes sure that it has reached the server that it meant to.

use std::path::Path;
use std::sync::Arc;

use quinn::rustls::client::WebPkiServerVerifier;
use quinn::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use quinn::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use quinn::rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use quinn::rustls::{self, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::identity::read_certificates;
use super::{Fingerprint, settings};
use crate::Error;

/// The certificates that a client accepts. There is no way to accept any.
#[derive(Clone, Debug)]
pub struct Trust(Anchor);

#[derive(Clone, Debug)]
enum Anchor {
    Pinned(Fingerprint),
    Signed { host: String, roots: Arc<RootCertStore> },
}

/// The one certificate with this fingerprint.
impl From<Fingerprint> for Trust {
    fn from(fingerprint: Fingerprint) -> Self {
        Self(Anchor::Pinned(fingerprint))
    }
}

impl Trust {
    /// A certificate for `host` from a public authority, by Mozilla's list.
    pub fn public(host: &str) -> Self {
        let roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
        Self(Anchor::Signed { host: host.to_owned(), roots: roots.into() })
    }

    /// A certificate for `host` from one of the authorities in a PEM file.
    pub fn authority(host: &str, roots: impl AsRef<Path>) -> Result<Self, Error> {
        let roots = roots.as_ref();
        let mut store = RootCertStore::empty();
        for root in read_certificates(roots)? {
            store.add(root.into()).map_err(std::io::Error::other).map_err(Error::file(roots))?;
        }
        Ok(Self(Anchor::Signed { host: host.to_owned(), roots: store.into() }))
    }

    pub(super) fn host(&self) -> &str {
        match &self.0 {
            Anchor::Pinned(_) => settings::SERVER_NAME,
            Anchor::Signed { host, .. } => host,
        }
    }

    pub(crate) fn client_config(&self) -> Result<quinn_proto::ClientConfig, hecaton::BoxError> {
        let provider = Arc::new(settings::provider());
        settings::client(match &self.0 {
            &Anchor::Pinned(trust) => {
                Arc::new(Pinned { trust, algorithms: provider.signature_verification_algorithms })
            }
            Anchor::Signed { roots, .. } => {
                WebPkiServerVerifier::builder_with_provider(roots.clone(), provider).build()?
            }
        })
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
