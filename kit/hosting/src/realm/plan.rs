//! Each zone with all that it inherits, and what `serve` refuses before it opens anything.

use std::net::SocketAddr;
use std::num::NonZeroU16;
use std::path::Path;

use hecaton::Result;

use crate::Agones;
use crate::settings::{HostSettings, ZoneSettings};

const MAX_ZONES: usize = 256;
const MAX_NAME_BYTES: usize = 48;

pub struct Planned {
    pub settings: ZoneSettings,
    pub is_hosted: bool,
    pub listen: SocketAddr,
    pub threads: usize,
}

impl Planned {
    /// Where players reach it, when it listens there.
    pub fn address_at(&self, listening: SocketAddr) -> String {
        self.settings.address.clone().unwrap_or_else(|| listening.to_string())
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(256)
}

/// Every zone of the world, if a server with this `data` folder can start with these settings.
pub fn plan(settings: &HostSettings, data: &Path) -> Result<Vec<Planned>> {
    let names = Vec::from_iter(settings.zones.iter().map(|zone| &zone.name));
    check_names(&names, &settings.host)?;
    let is_hosted = |name: &String| settings.host.is_empty() || settings.host.contains(name);
    // Sharing a tick between threads costs CPU, which only a core that the sockets leave idle is worth.
    let share = cores() / names.iter().filter(|name| is_hosted(name)).count();
    let share = share.saturating_sub(settings.socket_threads.get() as usize).max(1);
    let mut zones: Vec<Planned> = Vec::new();
    for (number, zone) in (0..).zip(&settings.zones) {
        let (ip, first) = (settings.listen.ip(), settings.listen.port());
        let port = first.checked_add(if first == 0 { 0 } else { number });
        let listen = zone.listen.or(port.map(|port| SocketAddr::new(ip, port)));
        let planned = Planned {
            listen: listen.ok_or("the zones' ports go past 65535: `listen` on a lower one")?,
            is_hosted: is_hosted(&zone.name),
            threads: zone.threads.or(settings.threads).map_or(share, |count| count.get() as usize),
            settings: zone.clone(),
        };
        check_address(&planned, names.len() > 1)?;
        zones.iter().try_for_each(|earlier| check_apart(earlier, &planned))?;
        zones.push(planned);
    }
    if settings.socket_threads.get() > 1 && !cfg!(target_os = "linux") {
        return Err("more than one of `socket_threads` needs Linux: set it to 1".into());
    } else if settings.certificate.is_some() != settings.key.is_some() {
        return Err("`certificate` and `key` go together: set both".into());
    }
    check_folder("data", data)?;
    settings.db.iter().try_for_each(|db| check_database(db))?;
    settings.login.iter().try_for_each(|login| login.check())?;
    Agones::from_env()?;
    Ok(zones)
}

/// A name is also a folder's, so it is the same on every file system.
fn check_names(names: &[&String], hosted: &[String]) -> Result<(), String> {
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

fn check_address(zone: &Planned, has_neighbours: bool) -> Result<(), String> {
    let (name, listen) = (&zone.settings.name, zone.listen);
    let is_vague = listen.ip().is_unspecified() || (listen.port() == 0 && !zone.is_hosted);
    let has_port = |address: &str| {
        let parts = address.rsplit_once(':').filter(|(host, _)| !host.is_empty());
        parts.is_some_and(|(_, port)| port.parse::<NonZeroU16>().is_ok())
    };
    match &zone.settings.address {
        None if is_vague && has_neighbours => {
            Err(format!("no player can go to {listen}: give zone {name:?} an `address`"))
        }
        Some(text) if !has_port(text) => Err(format!("write the `address` {text:?} as HOST:PORT")),
        _ => Ok(()),
    }
}

fn check_apart(a: &Planned, b: &Planned) -> Result<(), String> {
    let both = format!("the zones {:?} and {:?}", a.settings.name, b.settings.name);
    if a.is_hosted && b.is_hosted && overlap(a.listen, b.listen) {
        return Err(format!(
            "{both} both listen on port {}: give one another `listen`, or `host` only one",
            a.listen.port()
        ));
    }
    let is_free = a.settings.address.is_none() && a.listen.port() == 0;
    let address = a.address_at(a.listen);
    if !is_free && address.eq_ignore_ascii_case(&b.address_at(b.listen)) {
        return Err(format!("{both} are both reached at {address:?}: give one another `address`"));
    }
    Ok(())
}

/// Whether one machine cannot listen on both. Port 0 is any that is free.
fn overlap(a: SocketAddr, b: SocketAddr) -> bool {
    // `[::]` takes IPv4 too.
    let covers = |all: SocketAddr, one: SocketAddr| {
        all.ip().is_unspecified() && (all.is_ipv6() || one.is_ipv4())
    };
    a.port() == b.port() && a.port() != 0 && (a.ip() == b.ip() || covers(a, b) || covers(b, a))
}

fn check_database(db: &str) -> Result {
    hecaton_persistence::Database::check(db)?;
    // Taken as a path, a URL names nothing that exists.
    let path = Path::new(db);
    if path.is_dir() {
        return Err(format!("`db` is the folder {db:?}: name a file in it").into());
    }
    path.parent().map_or(Ok(()), |folder| check_folder("db", folder))
}

/// A folder that is missing is made, unless a file is in the way.
fn check_folder(key: &str, folder: &Path) -> Result {
    let obstacle = folder.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir());
    let Some(file) = obstacle else { return Ok(()) };
    Err(format!("`{key}` needs a folder where the file {file:?} is: choose another path").into())
}
