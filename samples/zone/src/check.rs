//! What `serve` refuses before it opens anything, and so what `zone config` refuses too.

use std::net::SocketAddr;
use std::path::Path;

use hecaton::Result;
use hecaton_hosting::Agones;

use crate::settings::{Settings, Zone};
use crate::terrain::Terrain;

/// Every zone of the world, if a server can start with these settings.
pub fn servable_zones(settings: &Settings) -> Result<Vec<Zone>> {
    let zones = settings.zones()?;
    for (number, zone) in zones.iter().enumerate() {
        zones[..number].iter().try_for_each(|earlier| check_apart(earlier, zone))?;
    }
    if settings.socket_threads.get() > 1 && !cfg!(target_os = "linux") {
        return Err("more than one of `socket_threads` needs Linux: set it to 1".into());
    }
    check_folder("data", &settings.data)?;
    if let Some(db) = &settings.db {
        check_database(db)?;
    }
    Terrain::load(&settings.level)?;
    Agones::from_env()?;
    Ok(zones)
}

fn check_apart(a: &Zone, b: &Zone) -> Result<(), String> {
    let both = format!("the zones {:?} and {:?}", a.name, b.name);
    if a.is_hosted && b.is_hosted && overlap(a.listen, b.listen) {
        return Err(format!(
            "{both} both listen on port {}: give one another `listen`, or `host` only one",
            a.listen.port()
        ));
    }
    let is_free = |zone: &Zone| zone.address.is_none() && zone.listen.port() == 0;
    let address = a.address_at(a.listen);
    if !is_free(a) && address.eq_ignore_ascii_case(&b.address_at(b.listen)) {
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
    match folder.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir()) {
        Some(file) => {
            Err(format!("`{key}` needs a folder where the file {file:?} is: choose another path")
                .into())
        }
        None => Ok(()),
    }
}
