//! A server's TLS sessions. They are rustls's, and also tell where their keys are.
//!
//! Each packet needs two keys, each two pointers away from its connection. QUIC keeps them to itself,
//! so only the session that made them can say what to fetch ahead.

use std::any::Any;
use std::sync::Arc;

use bytes::BytesMut;
use quinn_proto::crypto::rustls::QuicServerConfig;
use quinn_proto::crypto::{
    self, CryptoError, ExportKeyingMaterialError, HeaderKey, KeyPair, Keys, PacketKey,
    UnsupportedVersion,
};
use quinn_proto::transport_parameters::TransportParameters;
use quinn_proto::{Connection, ConnectionId, Side, TransportError, TransportErrorCode};
use rustls::quic::{KeyChange, Secrets, ServerConnection, Space, Version};

use crate::prefetch::{SharedSpan, Span, fetch_some};

/// A key's box, and what that points to.
type Place = [Span; 2];

/// Where one connection's present keys are: for sending and for receiving, the header's key and the
/// packet's.
#[derive(Clone, Default)]
pub struct KeyPlaces(Arc<[[[SharedSpan; 2]; 2]; 2]>);

const HEADER: usize = 0;
const PACKET: usize = 1;

impl KeyPlaces {
    /// `None` for a client's connection.
    pub fn of(connection: &Connection) -> Option<Self> {
        connection.crypto_session().handshake_data()?.downcast().ok().map(|places| *places)
    }

    /// What [`want`](Self::want) reads.
    pub fn span(&self, receiving: bool) -> Span {
        Span::of(&self.0[usize::from(receiving)])
    }

    pub fn want(&self, receiving: bool) {
        self.0[usize::from(receiving)].as_flattened().iter().for_each(|span| span.get().want());
    }

    fn set(&self, key: usize, places: [Place; 2]) {
        for (keys, place) in self.0.iter().zip(places) {
            keys[key].iter().zip(place).for_each(|(shared, span)| shared.set(span));
        }
    }
}

/// A key whose uses are also steps for [`fetch_some`], as they lie in the middle of QUIC's work.
struct Key<K: ?Sized>(Box<K>);

fn boxed<K: ?Sized>(keys: [Box<K>; 2]) -> ([Box<Key<K>>; 2], [Place; 2]) {
    let keys = keys.map(|key| Box::new(Key(key)));
    let places = keys.each_ref().map(|key| [Span::of(&**key), Span::of(&*key.0)]);
    (keys, places)
}

impl HeaderKey for Key<dyn rustls::quic::HeaderProtectionKey> {
    fn decrypt(&self, number_at: usize, packet: &mut [u8]) {
        HeaderKey::decrypt(&self.0, number_at, packet);
        fetch_some();
    }

    fn encrypt(&self, number_at: usize, packet: &mut [u8]) {
        fetch_some();
        HeaderKey::encrypt(&self.0, number_at, packet);
    }

    fn sample_size(&self) -> usize {
        self.0.sample_len()
    }
}

impl PacketKey for Key<dyn rustls::quic::PacketKey> {
    fn encrypt(&self, number: u64, packet: &mut [u8], header_len: usize) {
        fetch_some();
        PacketKey::encrypt(&self.0, number, packet, header_len);
    }

    fn decrypt(
        &self,
        number: u64,
        header: &[u8],
        payload: &mut BytesMut,
    ) -> Result<(), CryptoError> {
        PacketKey::decrypt(&self.0, number, header, payload).inspect(|()| fetch_some())
    }

    fn tag_len(&self) -> usize {
        PacketKey::tag_len(&self.0)
    }

    fn confidentiality_limit(&self) -> u64 {
        PacketKey::confidentiality_limit(&self.0)
    }

    fn integrity_limit(&self) -> u64 {
        PacketKey::integrity_limit(&self.0)
    }
}

pub struct ServerTls {
    tls: Arc<rustls::ServerConfig>,
    /// It does all that needs no session.
    stock: QuicServerConfig,
}

impl ServerTls {
    pub fn new(tls: rustls::ServerConfig) -> Result<Self, hecaton::BoxError> {
        let tls = Arc::new(tls);
        ServerConnection::new(tls.clone(), Version::V1, Vec::new())?;
        Ok(Self { stock: tls.clone().try_into()?, tls })
    }
}

impl crypto::ServerConfig for ServerTls {
    fn initial_keys(&self, version: u32, to: &ConnectionId) -> Result<Keys, UnsupportedVersion> {
        self.stock.initial_keys(Some(version).filter(|&it| it == 1).ok_or(UnsupportedVersion)?, to)
    }

    fn retry_tag(&self, version: u32, to: &ConnectionId, packet: &[u8]) -> [u8; 16] {
        self.stock.retry_tag(version, to, packet)
    }

    fn start_session(
        self: Arc<Self>,
        _: u32,
        own: &TransportParameters,
    ) -> Box<dyn crypto::Session> {
        let mut parameters = Vec::new();
        own.write(&mut parameters);
        let tls = ServerConnection::new(self.tls.clone(), Version::V1, parameters)
            .expect("`new` has made a session with these settings");
        let (space, secrets, places, next_places) = Default::default();
        Box::new(Session { tls: tls.into(), config: self, space, secrets, places, next_places })
    }
}

struct Session {
    tls: rustls::quic::Connection,
    config: Arc<ServerTls>,
    /// Where the client's handshake goes on. QUIC refuses more of it in an earlier space.
    space: Space,
    secrets: Option<Secrets>,
    places: KeyPlaces,
    /// QUIC takes the next packet keys when it starts to use the ones before.
    next_places: Option<[Place; 2]>,
}

/// Clients have no certificate and no early data.
impl crypto::Session for Session {
    fn initial_keys(&self, to: &ConnectionId, _: Side) -> Keys {
        crypto::ServerConfig::initial_keys(&*self.config, 1, to).expect("version 1 is supported")
    }

    fn handshake_data(&self) -> Option<Box<dyn Any>> {
        Some(Box::new(self.places.clone()))
    }

    fn peer_identity(&self) -> Option<Box<dyn Any>> {
        None
    }

    fn early_crypto(&self) -> Option<(Box<dyn HeaderKey>, Box<dyn PacketKey>)> {
        None
    }

    fn early_data_accepted(&self) -> Option<bool> {
        None
    }

    fn is_handshaking(&self) -> bool {
        self.tls.is_handshaking()
    }

    /// Returns whether the client's hello has just become complete.
    fn read_handshake(&mut self, bytes: &[u8]) -> Result<bool, TransportError> {
        let had_hello = self.tls.alpn_protocol().is_some();
        self.tls.read_hs_in_space(bytes, self.space).map_err(|error| {
            let alert = self.tls.alert().map(|alert| TransportErrorCode::crypto(alert.into()));
            let code = alert.unwrap_or(TransportErrorCode::PROTOCOL_VIOLATION);
            TransportError { code, frame: None, reason: error.to_string() }
        })?;
        Ok(!had_hello && self.tls.alpn_protocol().is_some())
    }

    fn transport_parameters(&self) -> Result<Option<TransportParameters>, TransportError> {
        let read = |mut bytes| TransportParameters::read(Side::Server, &mut bytes);
        Ok(self.tls.quic_transport_parameters().map(read).transpose()?)
    }

    fn write_handshake(&mut self, out: &mut Vec<u8>) -> Option<Keys> {
        let rustls::quic::Keys { local, remote } = match self.tls.write_hs(out)? {
            KeyChange::Handshake { keys } => {
                self.space = Space::Handshake;
                keys
            }
            KeyChange::OneRtt { keys, next } => {
                self.secrets = Some(next);
                keys
            }
        };
        let ([local_header, remote_header], header) = boxed([local.header, remote.header]);
        let ([local, remote], packet) = boxed([local.packet, remote.packet]);
        self.places.set(HEADER, header);
        self.places.set(PACKET, packet);
        Some(Keys {
            header: KeyPair { local: local_header, remote: remote_header },
            packet: KeyPair { local, remote },
        })
    }

    fn next_1rtt_keys(&mut self) -> Option<KeyPair<Box<dyn PacketKey>>> {
        let keys = self.secrets.as_mut()?.next_packet_keys();
        let ([local, remote], next) = boxed([keys.local, keys.remote]);
        if let Some(present) = self.next_places.replace(next) {
            self.places.set(PACKET, present);
        }
        Some(KeyPair { local, remote })
    }

    /// Only clients are sent any.
    fn is_valid_retry(&self, _: &ConnectionId, _: &[u8], _: &[u8]) -> bool {
        false
    }

    fn export_keying_material(
        &self,
        out: &mut [u8],
        label: &[u8],
        context: &[u8],
    ) -> Result<(), ExportKeyingMaterialError> {
        let exported = self.tls.export_keying_material(out, label, Some(context));
        exported.map(drop).map_err(|_| ExportKeyingMaterialError)
    }
}
