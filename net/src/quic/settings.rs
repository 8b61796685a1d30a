//! The TLS and QUIC settings of both sides, and what QUIC's errors mean to a player.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use quinn::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use quinn::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use quinn::rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use quinn::rustls::{self, DigitallySignedStruct, SignatureScheme};
use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::{
    ClientConfig, ConnectionError, ServerConfig, TransportConfig, TransportErrorCode, VarInt,
};

use super::congestion::Tolerant;
use super::{Fingerprint, Identity};
use crate::{Cause, Disconnect};

pub const SERVER_NAME: &str = "hecaton";
const IDLE_TIMEOUT_MS: u32 = 15_000;
/// The most datagram bytes that wait to be sent on one connection.
pub const DATAGRAM_BUFFER_BYTES: usize = 1 << 20;

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with no extra tool"
)]
fn provider() -> crypto::CryptoProvider {
    crypto::ring::default_provider()
}

fn transport(receive_window: u32, is_client: bool) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(0_u8.into())
        .max_concurrent_uni_streams(1_u8.into())
        .stream_receive_window(receive_window.into())
        .receive_window(receive_window.into())
        .send_window(512 << 10)
        .datagram_receive_buffer_size(Some(receive_window as usize))
        .datagram_send_buffer_size(DATAGRAM_BUFFER_BYTES)
        .max_idle_timeout(Some(VarInt::from(IDLE_TIMEOUT_MS).into()))
        .keep_alive_interval(is_client.then_some(Duration::from_secs(2)))
        .initial_rtt(Duration::from_millis(150))
        // Jitter reorders a tick's burst freely, so only time can tell that a packet was lost.
        .packet_threshold(1000)
        .time_threshold(1.25)
        .congestion_controller_factory(Arc::new(Tolerant::default()));
    Arc::new(config)
}

pub fn server(identity: &Identity) -> Result<ServerConfig, hecaton::BoxError> {
    let key = PrivatePkcs8KeyDer::from(identity.key.clone());
    let mut tls = rustls::ServerConfig::builder_with_provider(provider().into())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_single_cert(vec![identity.certificate.clone().into()], key.into())?;
    (tls.alpn_protocols, tls.send_tls13_tickets) = (vec![SERVER_NAME.into()], 0);
    let mut config = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
    config.transport_config(transport(256 << 10, false));
    Ok(config)
}

pub fn client(trust: Fingerprint) -> Result<ClientConfig, hecaton::BoxError> {
    let provider = provider();
    let pinned = Pinned { trust, algorithms: provider.signature_verification_algorithms };
    let mut tls = rustls::ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(pinned))
        .with_no_client_auth();
    tls.alpn_protocols = vec![SERVER_NAME.into()];
    let mut config = ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls)?));
    config.transport_config(transport(4 << 20, true));
    Ok(config)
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

pub fn unreachable(address: SocketAddr) -> Disconnect {
    let fix = "check that it is running, and that UDP can reach it";
    Disconnect::new(Cause::Unreachable, format!("no server answers at {address}: {fix}"))
}

/// Why a connection to `address` ended, when this side did not end it.
pub fn explain(error: ConnectionError, address: SocketAddr, established: bool) -> Disconnect {
    const UNKNOWN_ISSUER_ALERT: u8 = 48;
    let (cause, what) = match error {
        ConnectionError::ApplicationClosed(close) => {
            return Disconnect::from_peer(close.error_code.into(), &close.reason);
        }
        ConnectionError::TimedOut if !established => return unreachable(address),
        ConnectionError::TimedOut => (Cause::TimedOut, "has stopped answering".into()),
        ConnectionError::TransportError(error)
            if error.code == TransportErrorCode::crypto(UNKNOWN_ISSUER_ALERT) =>
        {
            let what =
                "has another certificate than the one trusted: use that server's fingerprint";
            (Cause::Untrusted, what.into())
        }
        ConnectionError::ConnectionClosed(close)
            if close.error_code == TransportErrorCode::CONNECTION_REFUSED =>
        {
            (Cause::Refused, "is full: try again later".into())
        }
        ConnectionError::TransportError(error) => (Cause::Corrupt, format!("broke QUIC: {error}")),
        other => (Cause::Closed, format!("is gone: {other}").replace(char::is_control, " ")),
    };
    Disconnect::new(cause, format!("{address} {what}"))
}
