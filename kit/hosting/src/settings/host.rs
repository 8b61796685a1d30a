//! The settings that every hosted game has.

use std::net::SocketAddr;
use std::path::PathBuf;

use hecaton_net::launch::{LogFormat, Serve};
use serde::{Deserialize, Serialize};

use super::Within;
use crate::login;

/// The settings of a [hosted](crate::Hosted) game, which its `Launch` and each of its apps have as a
/// resource.
#[derive(Clone, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HostSettings {
    /// Where the first zone listens. Each later one takes the next port.
    pub listen: SocketAddr,
    /// The data folder. Once the settings are loaded, the `Launch`'s is the one that counts.
    pub data: Option<PathBuf>,
    /// A SQLite file or a `postgres://` URL. By default, `GAME.db` in the data folder.
    pub db: Option<String>,
    /// A PEM certificate chain from an authority. By default the server makes its own.
    pub certificate: Option<PathBuf>,
    /// Its PEM key.
    pub key: Option<PathBuf>,
    /// Where to serve `/metrics`. By default, nowhere.
    pub metrics: Option<SocketAddr>,
    /// The folder for traces. By default, `hitches` in the data folder.
    pub hitches: Option<PathBuf>,
    /// How to log.
    pub log: LogFormat,
    /// Each zone's job threads. By default, an equal share of the cores, less its socket threads.
    pub threads: Option<Within<1, 256>>,
    /// Each zone's threads for QUIC.
    pub socket_threads: Within<1, 64>,
    /// In each zone, apart from those who come back from its instances.
    pub max_players: Within<1, 16_000>,
    /// The time between saves.
    pub save_every_ms: Within<0, 5000>,
    /// The most instances that this process has at once.
    pub max_instances: Within<0, 10_000>,
    /// The threads that they share. By default, one for each core.
    pub instance_threads: Option<Within<1, 256>>,
    /// How long an instance stays when it is empty.
    pub instance_linger_s: Within<0, 86_400>,
    /// The zones that this process runs. If it is empty, all.
    pub host: Vec<String>,
    /// The login endpoint. By default there is none.
    pub login: Option<login::Settings>,
    /// Every zone of the world.
    pub zones: Vec<ZoneSettings>,
}

// `db` may hold a password.
hecaton::opaque_debug!(HostSettings);

/// One of the `zones` in [`HostSettings`].
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(expecting = "a table such as { name = \"town\" }")]
#[non_exhaustive]
pub struct ZoneSettings {
    /// 1 to 48 of a-z, 0-9, `-` and `_`.
    pub name: String,
    /// Where it listens.
    pub listen: Option<SocketAddr>,
    /// The HOST:PORT at which players reach it. By default, where it listens.
    pub address: Option<String>,
    /// Its job threads.
    pub threads: Option<Within<1, 256>>,
    /// The game's own keys that differ in this zone.
    #[serde(flatten)]
    pub(crate) game: toml::Table,
}

impl Default for HostSettings {
    fn default() -> Self {
        Self {
            listen: Serve::USUAL_ADDRESS,
            data: None,
            db: None,
            certificate: None,
            key: None,
            metrics: None,
            hitches: None,
            log: LogFormat::Text,
            threads: None,
            socket_threads: Within::nearest(1),
            max_players: Within::nearest(16_000),
            save_every_ms: Within::nearest(500),
            max_instances: Within::nearest(1000),
            instance_threads: None,
            instance_linger_s: Within::nearest(60),
            host: Vec::new(),
            login: None,
            zones: vec![ZoneSettings { name: "main".into(), ..ZoneSettings::default() }],
        }
    }
}

impl HostSettings {
    /// Keeps only the first zone, at whatever address the server is given, and opens no other port. It
    /// is for a run that must not disturb a real server with the same settings.
    pub fn keep_first_zone_alone(&mut self) {
        (self.metrics, self.login, self.host) = Default::default();
        (self.certificate, self.key) = Default::default();
        self.zones.truncate(1);
        self.zones.iter_mut().for_each(|zone| (zone.listen, zone.address) = (None, None));
    }
}
