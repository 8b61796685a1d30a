//! What a PostgreSQL URL asks for: where to connect, how many times, and with which TLS.

use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Options {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    pub pool_size: usize,
    /// For trying every host, and then logging in. The driver only limits each socket's connect.
    pub connect_limit: Duration,
}

/// `url` has no scheme. No error repeats any of it but the path of a certificate.
pub(super) fn parse(url: &str, place: &str) -> Result<Options, Error> {
    let bad = |cause: &str| Error::Invalid(format!("the URL of {place} cannot be used: {cause}"));
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut mode, mut roots, mut pool_size, mut others) = ("prefer", None, 4, Vec::new());
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslmode", value)) => mode = value,
            Some(("sslrootcert", path)) => {
                roots = Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy());
            }
            Some(("pool_size", value)) => {
                let size = value.parse().ok().filter(|size| (1..=256).contains(size));
                pool_size = size.ok_or_else(|| bad("pool_size is from 1 to 256"))?;
            }
            _ => others.push(pair),
        }
    }
    let mut config: Config = (format!("postgres://{address}?{}", others.join("&")).parse())
        .map_err(|_| bad("one of its options is unknown, or has a bad value"))?;
    let (ssl, verifies) = match mode {
        "disable" => (SslMode::Disable, false),
        "prefer" | "allow" => (SslMode::Prefer, roots.is_some()),
        "require" => (SslMode::Require, roots.is_some()),
        "verify-full" | "verify-ca" => (SslMode::Require, true),
        _ => return Err(bad("sslmode is disable, prefer, require or verify-full")),
    };
    config.ssl_mode(ssl).keepalives_idle(Duration::from_secs(10));
    let per_host = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
    let hosts = config.connect_timeout(per_host).get_hosts().len().max(1) as u32;
    let connect_limit = per_host.saturating_mul(hosts + 1);
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("hecaton");
    }
    #[allow(deprecated, reason = "QUIC uses ring too, so a game builds one cryptography library")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ClientConfig::builder_with_provider(provider.clone());
    let tls = tls.with_safe_default_protocol_versions().map_err(|cause| bad(&cause.to_string()))?;
    let tls = match verifies {
        true => tls.with_root_certificates(trusted(roots.as_deref()).map_err(|cause| bad(&cause))?),
        false => tls.dangerous().with_custom_certificate_verifier(Arc::new(AnyServer(provider))),
    };
    Ok(Options {
        config,
        tls: MakeRustlsConnect::new(tls.with_no_client_auth()),
        pool_size,
        connect_limit,
    })
}

fn trusted(file: Option<&str>) -> Result<RootCertStore, String> {
    let certificates = match file.filter(|&file| file != "system") {
        None => rustls_native_certs::load_native_certs().certs,
        Some(file) => {
            let unreadable =
                |cause: &dyn std::fmt::Display| format!("sslrootcert {file:?}: {cause}");
            let pem = std::fs::read(file).map_err(|cause| unreadable(&cause))?;
            let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
            let all = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>();
            all.map_err(|cause| unreadable(&cause))?
        }
    };
    let mut roots = RootCertStore::empty();
    match roots.add_parsable_certificates(certificates) {
        (0, _) => Err("there is no certificate to trust: set sslrootcert to a PEM file".into()),
        _ => Ok(roots),
    }
}

/// As in libpq, `prefer` and `require` encrypt without asking who the server is.
#[derive(Debug)]
struct AnyServer(Arc<CryptoProvider>);

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(
            message,
            certificate,
            signed,
            &self.0.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(
            message,
            certificate,
            signed,
            &self.0.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
