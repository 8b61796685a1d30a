//! The settings in force: the defaults, then a file, then variables, then flags.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hecaton::Result;
use hecaton_hosting::settings::{self, Within};
use hecaton_persistence::Location;
use serde::{Deserialize, Serialize};

const MAX_ZONES: usize = 256;
const MAX_NAME_BYTES: usize = 48;

pub type Mobs = Within<0, 500_000>;
pub type ThreadCount = Within<1, 256>;

/// docs/operating.md says what each key means.
#[derive(Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub listen: SocketAddr,
    pub data: PathBuf,
    pub db: Option<String>,
    pub metrics: Option<SocketAddr>,
    pub hitches: Option<PathBuf>,
    pub log: Log,
    pub level: String,
    pub mobs: Mobs,
    pub threads: Option<ThreadCount>,
    pub socket_threads: Within<1, 64>,
    pub max_players: Within<1, 16_000>,
    pub side_m: Within<16, 1016>,
    pub save_every_ms: Within<0, 5000>,
    pub seed: u64,
    pub host: Vec<String>,
    pub zones: Vec<ZoneSettings>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Log {
    #[default]
    Text,
    Json,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ZoneSettings {
    name: String,
    listen: Option<SocketAddr>,
    address: Option<String>,
    mobs: Option<Mobs>,
    threads: Option<ThreadCount>,
}

/// One zone, with all that it inherits.
#[derive(Clone)]
pub struct Zone {
    pub name: String,
    pub is_hosted: bool,
    pub listen: SocketAddr,
    pub address: Option<String>,
    /// To the west and to the east.
    pub neighbours: [Option<String>; 2],
    pub mobs: u32,
    pub threads: usize,
    pub socket_threads: usize,
    pub max_players: usize,
    pub side_m: f32,
    pub save_every: Duration,
    pub seed: u64,
}

impl Zone {
    /// Where players reach it, when it listens there.
    pub fn address_at(&self, listening: SocketAddr) -> String {
        self.address.clone().unwrap_or_else(|| listening.to_string())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 4433).into(),
            data: "zone-data".into(),
            db: None,
            metrics: None,
            hitches: None,
            log: Log::Text,
            level: crate::terrain::DEFAULT.into(),
            mobs: Within::nearest(3000),
            threads: None,
            socket_threads: Within::nearest(1),
            max_players: Within::nearest(16_000),
            side_m: Within::nearest(1016),
            save_every_ms: Within::nearest(500),
            seed: 1,
            host: Vec::new(),
            zones: vec![ZoneSettings { name: "main".into(), ..ZoneSettings::default() }],
        }
    }
}

impl Settings {
    /// From the file, or else the one that `ZONE_CONFIG` names, with the other variables over it.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let named = std::env::var_os("ZONE_CONFIG").filter(|it| !it.is_empty()).map(PathBuf::from);
        let from_file = file.or(named.as_deref()).map(settings::load).transpose()?;
        Ok(settings::overlay(from_file.unwrap_or_default(), "ZONE", std::env::vars_os())?)
    }

    /// The one that was set, or else a file in the data folder.
    pub fn database(&self) -> Location {
        self.db.as_ref().map_or_else(|| self.data.join("zone.db").into(), Location::from)
    }

    /// As TOML, without a database's password.
    pub fn to_text(&self) -> Result<String> {
        let mut table = toml::Table::try_from(self)?;
        if let Some(db) = &self.db {
            // A location shows a path in quotes.
            table.insert("db".into(), Location::from(db).to_string().trim_matches('"').into());
        }
        Ok(toml::to_string(&table)?)
    }

    /// For the demo: with no neighbours, and with every spare core unless `threads` says otherwise.
    pub fn first_zone_alone(&self, listen: SocketAddr) -> Result<Zone> {
        let zone = self.zones()?.remove(0);
        let threads =
            self.zones[0].threads.or(self.threads).map_or(self.job_threads(1), |_| zone.threads);
        Ok(Zone { listen, threads, neighbours: [None, None], ..zone })
    }

    /// For the demo's full client: every core, unless `threads` says otherwise.
    pub fn client_threads(&self) -> usize {
        self.threads.map_or_else(cores, |count| count.get() as usize)
    }

    /// The default for each of so many zones. Sharing a tick between threads costs CPU, which only a core
    /// that the sockets leave idle is worth.
    fn job_threads(&self, zones: usize) -> usize {
        (cores() / zones).saturating_sub(self.socket_threads.get() as usize).max(1)
    }

    /// Every zone of the world, from west to east.
    pub fn zones(&self) -> Result<Vec<Zone>> {
        let names: Vec<_> = self.zones.iter().map(|zone| &zone.name).collect();
        check_names(&names, &self.host)?;
        let is_hosted = |name| self.host.is_empty() || self.host.contains(name);
        let share = self.job_threads(names.iter().filter(|name| is_hosted(name)).count());
        let resolve = |(number, zone): (usize, &ZoneSettings)| {
            let port = self.listen.port();
            let port = port.checked_add(if port == 0 { 0 } else { number as u16 });
            let listen = zone.listen.or(port.map(|port| SocketAddr::new(self.listen.ip(), port)));
            let listen = listen.ok_or("the zones' ports go past 65535: `listen` on a lower one")?;
            let is_hosted = self.host.is_empty() || self.host.contains(&zone.name);
            let is_vague = listen.ip().is_unspecified() || (listen.port() == 0 && !is_hosted);
            if is_vague && zone.address.is_none() && names.len() > 1 {
                let name = &zone.name;
                return Err(format!(
                    "no player can go to {listen}: give zone {name:?} an `address`"
                )
                .into());
            }
            let has_port = |address: &str| {
                let parts = address.rsplit_once(':').filter(|(host, _)| !host.is_empty());
                parts.is_some_and(|(_, port)| port.parse::<std::num::NonZeroU16>().is_ok())
            };
            if let Some(address) = zone.address.as_ref().filter(|it| !has_port(it)) {
                return Err(format!("write the `address` {address:?} as HOST:PORT").into());
            }
            Ok(Zone {
                name: zone.name.clone(),
                is_hosted,
                listen,
                address: zone.address.clone(),
                neighbours: [number.wrapping_sub(1), number + 1]
                    .map(|at| names.get(at).map(|it| it.to_string())),
                mobs: zone.mobs.unwrap_or(self.mobs).get(),
                threads: zone.threads.or(self.threads).map_or(share, |count| count.get() as usize),
                socket_threads: self.socket_threads.get() as usize,
                max_players: self.max_players.get() as usize,
                side_m: self.side_m.get() as f32,
                save_every: Duration::from_millis(self.save_every_ms.get().into()),
                seed: self.seed.wrapping_add(number as u64),
            })
        };
        self.zones.iter().enumerate().map(resolve).collect()
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(256)
}

/// A name is also a folder's, so it is the same on every file system.
pub fn check_names(names: &[&String], hosted: &[String]) -> Result<(), String> {
    if !(1..=MAX_ZONES).contains(&names.len()) {
        return Err(format!("there are {} `zones`: list 1 to {MAX_ZONES}", names.len()));
    }
    let is_plain = |letter| matches!(letter, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    for (number, name) in names.iter().enumerate() {
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_plain) {
            return Err(format!(
                "name zone {name:?} with 1 to {MAX_NAME_BYTES} of a-z, 0-9, - and _"
            ));
        } else if names[..number].contains(name) {
            return Err(format!("two zones are called {name:?}: rename one"));
        }
    }
    match hosted.iter().find(|name| !names.contains(name)) {
        Some(name) => Err(format!("`host` has {name:?}, and the zones are {names:?}")),
        None => Ok(()),
    }
}
