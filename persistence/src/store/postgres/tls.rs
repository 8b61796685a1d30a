//! TLS to PostgreSQL, with libpq's levels of trust in the server.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::{Certificate, TbsCertificate};

/// `sslmode`, from the weakest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Mode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl Mode {
    pub const NAMES: &[(&str, Self)] = &[
        ("disable", Self::Disable),
        ("allow", Self::Prefer),
        ("prefer", Self::Prefer),
        ("require", Self::Require),
        ("verify-ca", Self::VerifyCa),
        ("verify-full", Self::VerifyFull),
    ];
}

impl From<Mode> for SslMode {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::Disable => Self::Disable,
            Mode::Prefer => Self::Prefer,
            _ => Self::Require,
        }
    }
}

/// The files are PEM.
pub(super) struct Tls {
    pub needs_1_3: bool,
    /// A file, or `system`.
    pub root: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

impl Tls {
    pub fn trusts_system(&self) -> bool {
        self.root.as_deref() == Some("system")
    }

    pub fn connector(&self, mode: Mode) -> Result<MakeRustlsConnect, String> {
        #[allow(
            deprecated,
            reason = "QUIC uses ring too, so a game builds one cryptography library"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { trust: self.trust(mode)?, algorithms };
        let versions =
            if self.needs_1_3 { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
        let config =
            ClientConfig::builder_with_provider(provider.clone()).with_protocol_versions(versions);
        let config = config.map_err(|cause| cause.to_string())?;
        let config = config.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some(certificate) = self.certificate.as_ref().filter(|_| mode != Mode::Disable) else {
            return Ok(MakeRustlsConnect::new(config.with_no_client_auth()));
        };
        let key = self.key.as_ref().ok_or("sslcert needs sslkey")?;
        let key = read_pem::<PrivateKeyDer>("sslkey", key)?.swap_remove(0);
        let key = provider.key_provider.load_private_key(key);
        let key = key.map_err(|cause| format!("sslkey: {cause}"))?;
        let own = SingleCertAndKey::from(CertifiedKey::new(read_pem("sslcert", certificate)?, key));
        Ok(MakeRustlsConnect::new(config.with_client_cert_resolver(Arc::new(own))))
    }

    /// As in libpq, `prefer` and `require` ask who the server is only if there is a root to go by.
    fn trust(&self, mode: Mode) -> Result<Option<Trust>, String> {
        // A public authority signs for anyone, so its word is worth nothing without the name.
        let (certificates, checks_name) = match (mode, &self.root) {
            (Mode::Disable, _) | (Mode::Prefer | Mode::Require, None) => return Ok(None),
            (Mode::Prefer | Mode::Require, _) if self.trusts_system() => {
                return Err("sslrootcert=system needs sslmode=verify-full".into());
            }
            (_, Some(file)) if !self.trusts_system() => {
                (read_pem("sslrootcert", file)?, mode == Mode::VerifyFull)
            }
            _ => (rustls_native_certs::load_native_certs().certs, true),
        };
        let mut roots = RootCertStore::empty();
        match roots.add_parsable_certificates(certificates.iter().cloned()) {
            (0, _) => Err("there is no certificate to trust: set sslrootcert to a PEM file".into()),
            _ => Ok(Some(Trust { certificates, roots, checks_name })),
        }
    }
}

/// Every `T` in a file, which has at least one.
fn read_pem<T: PemObject>(option: &str, file: &str) -> Result<Vec<T>, String> {
    let unreadable = |cause: &dyn std::fmt::Display| format!("{option} {file:?}: {cause}");
    let pem = std::fs::read(file).map_err(|cause| unreadable(&cause))?;
    let pem = hecaton::text::decode_lossy(&pem);
    match T::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(all) if !all.is_empty() => Ok(all),
        Ok(_) => Err(unreadable(&"it is not that kind of PEM file, or is encrypted")),
        Err(cause) => Err(unreadable(&cause)),
    }
}

#[derive(Debug)]
struct Trust {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    checks_name: bool,
}

/// rustls checks chains, names and signatures. libpq also takes two things that the web does not: a
/// server whose own certificate is the root, and a name that is only in the subject.
#[derive(Debug)]
struct Verifier {
    /// With none, any server will do.
    trust: Option<Trust>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(Trust { certificates, roots, checks_name }) = &self.trust else {
            return Ok(ServerCertVerified::assertion());
        };
        let parsed = ParsedCertificate::try_from(server)?;
        let fields = Certificate::from_der(server).map(|certificate| certificate.tbs_certificate);
        let known = self.algorithms.all;
        match &fields {
            Ok(fields) if certificates.contains(server) => check_dates(fields, now)?,
            _ => verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, known)?,
        }
        if *checks_name && !fields.is_ok_and(|fields| is_named_by_subject(&fields, name)) {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn check_dates(certificate: &TbsCertificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.validity;
    let [first, last] =
        [validity.not_before, validity.not_after].map(|it| it.to_unix_duration().as_secs());
    match now.as_secs() {
        now if now < first => Err(CertificateError::NotValidYet),
        now if now > last => Err(CertificateError::Expired),
        _ => Ok(()),
    }
}

/// The common name counts only in a certificate that lists no other names.
fn is_named_by_subject(certificate: &TbsCertificate, name: &ServerName) -> bool {
    let mut extensions = certificate.extensions.iter().flatten();
    let mut subject = certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let common_name = subject.find(|part| part.oid == COMMON_NAME).map(|part| part.value.value());
    !extensions.any(|extension| extension.extn_id == ID_CE_SUBJECT_ALT_NAME)
        && common_name.is_some_and(|found| found.eq_ignore_ascii_case(name.to_str().as_bytes()))
}
