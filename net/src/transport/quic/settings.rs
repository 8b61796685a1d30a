//! The TLS and QUIC settings of both sides, and what QUIC's errors mean to a player.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use quinn_proto::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn_proto::{
    ClientConfig, ConnectionError, EndpointConfig, ServerConfig, TransportConfig,
    TransportErrorCode as Code, VarInt,
};
use rustls::client::danger::ServerCertVerifier;
use rustls::server::ResolvesServerCert;
use rustls::{CipherSuite, NamedGroup, crypto};

use super::congestion::LossTolerant;
use crate::{Cause, Disconnect};

pub const SERVER_NAME: &str = "hecaton";
const IDLE_TIMEOUT_MS: u32 = 15_000;
/// A client that has neither sent nor received for this long sends a ping.
pub const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(1);
/// The most stream bytes that QUIC holds for one connection.
pub const SEND_WINDOW_BYTES: usize = 512 << 10;
/// The most datagram bytes that wait to be sent on one connection.
const DATAGRAM_BUFFER_BYTES: usize = 1 << 20;

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with no extra tool"
)]
pub fn provider() -> crypto::CryptoProvider {
    let mut provider = crypto::ring::default_provider();
    // AES-128 goes first, as in browsers: it takes 10 rounds where AES-256 takes 14.
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    // So does X25519: P-384 takes ring over ten times as long.
    provider.kx_groups.sort_by_key(|it| it.name() != NamedGroup::X25519);
    provider
}

pub fn endpoint() -> EndpointConfig {
    let mut config = EndpointConfig::default();
    // The other side would draw a random bit for each packet, from state that is not in its cache.
    config.grease_quic_bit(false);
    config.supported_versions(vec![1]);
    config
}

fn transport(receive_window: u32, is_client: bool) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_bidi_streams(0_u8.into())
        .max_concurrent_uni_streams(1_u8.into())
        .stream_receive_window(receive_window.into())
        .receive_window(receive_window.into())
        .send_window(SEND_WINDOW_BYTES as u64)
        .datagram_receive_buffer_size(Some(receive_window as usize))
        .datagram_send_buffer_size(DATAGRAM_BUFFER_BYTES)
        .max_idle_timeout(Some(VarInt::from(IDLE_TIMEOUT_MS).into()))
        .keep_alive_interval(is_client.then_some(KEEP_ALIVE_INTERVAL))
        .initial_rtt(Duration::from_millis(150))
        // Jitter reorders a tick's burst freely, so only time can tell that a packet was lost.
        .packet_threshold(1000)
        .time_threshold(1.25)
        .congestion_controller_factory(Arc::new(LossTolerant::new(is_client)));
    Arc::new(config)
}

pub fn server(certificate: Arc<dyn ResolvesServerCert>) -> Result<ServerConfig, hecaton::BoxError> {
    let mut tls = rustls::ServerConfig::builder_with_provider(provider().into())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_cert_resolver(certificate);
    (tls.alpn_protocols, tls.send_tls13_tickets) = (vec![SERVER_NAME.into()], 0);
    let mut config = ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls)?));
    config.transport_config(transport(256 << 10, false));
    Ok(config)
}

pub fn client(verifier: Arc<dyn ServerCertVerifier>) -> ClientConfig {
    let mut tls = rustls::ClientConfig::builder_with_provider(provider().into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("ring has TLS 1.3")
        .dangerous()
        .with_custom_certificate_verifier(verifier)
        .with_no_client_auth();
    tls.alpn_protocols = vec![SERVER_NAME.into()];
    let tls = QuicClientConfig::try_from(tls).expect("ring has QUIC's initial cipher");
    let mut config = ClientConfig::new(Arc::new(tls));
    config.transport_config(transport(4 << 20, true));
    config
}

pub fn unreachable(address: SocketAddr) -> Disconnect {
    let fix = "check that it is running, and that UDP can reach it";
    Disconnect::new(Cause::Unreachable, format!("no server answers at {address}: {fix}"))
}

/// Why no packet could be sent to `address`.
pub fn cannot_reach(address: &str, cause: &std::io::Error) -> Disconnect {
    Disconnect::new(Cause::Unreachable, format!("cannot connect to {address:?}: {cause}"))
}

/// Why a handshake ran out of time.
pub fn no_handshake(address: SocketAddr, has_replied: bool) -> Disconnect {
    if !has_replied {
        return unreachable(address);
    }
    let what = "answered, but did not finish the handshake in time";
    let fix = "it is overloaded or the link is bad, so try again later";
    Disconnect::new(Cause::TimedOut, format!("{address} {what}: {fix}"))
}

/// Why a connection to `address` ended, when this side did not end it.
pub fn explain(error: ConnectionError, address: SocketAddr) -> Disconnect {
    const NO_SUCH_PROTOCOL: u8 = 120;
    let stranger = || (Cause::Mismatch, "is another kind of server: check the address".into());
    // TLS's alerts for a bad, unsupported, revoked, expired or unknown certificate or issuer.
    let is_distrust = |code| [42, 43, 44, 45, 46, 48].map(Code::crypto).contains(&code);
    let gone = || (Cause::Closed, format!("is gone: {error}"));
    let (cause, what) = match &error {
        ConnectionError::ApplicationClosed(close) => {
            return Disconnect::from_peer(close.error_code.into(), &close.reason);
        }
        ConnectionError::TimedOut => (Cause::TimedOut, "has stopped answering".into()),
        ConnectionError::TransportError(error) if is_distrust(error.code) => {
            let fix = "use that server's fingerprint, or the name that its certificate is for";
            let what = format!("has a certificate that is not trusted ({}): {fix}", error.reason);
            (Cause::Untrusted, what)
        }
        ConnectionError::TransportError(error) => (Cause::Corrupt, format!("broke QUIC: {error}")),
        ConnectionError::VersionMismatch => stranger(),
        ConnectionError::ConnectionClosed(close) => match close.error_code {
            Code::CONNECTION_REFUSED => (Cause::Full, "is full: try again later".into()),
            code if code == Code::crypto(NO_SUCH_PROTOCOL) => stranger(),
            // These two are how QUIC says goodbye during a handshake.
            Code::NO_ERROR | Code::APPLICATION_ERROR => gone(),
            _ => (Cause::Corrupt, format!("gave up: {close}")),
        },
        ConnectionError::Reset => (Cause::TimedOut, "has dropped this connection".into()),
        _ => gone(),
    };
    Disconnect::new(cause, format!("{address} {what}").replace(char::is_control, " "))
}
