//! The zones of one process, and what they share. `plan` works out from the settings where each is,
//! `servers` builds their apps, and `serving` runs them.

mod plan;
mod servers;
mod serving;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hecaton_net::{Connection, Zone};
use hecaton_persistence::{Database, Error, Location, SaveConfig};
use parking_lot::Mutex;
pub use plan::cores;
pub use servers::check;
pub use serving::{serve, span};

use crate::characters::Seats;
use crate::instances::{Handle, Instances};
use crate::settings::HostSettings;

/// The claim of a token that `bots` and `join` issue for themselves, which is never handed to anyone.
pub const ANY_ZONE: &str = "*";
/// Longer than a zone in another process takes to notice that a client has gone silent.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(20);

/// Each zone and instance has it as a resource, in an `Arc`.
pub struct Realm {
    pub settings: HostSettings,
    pub seats: Arc<Seats>,
    pub instances: Arc<Instances>,
    /// Where players reach each zone of the world.
    addresses: Mutex<BTreeMap<String, String>>,
    hosts_first_zone: bool,
    location: Location,
    /// A game that saves nothing opens none.
    database: Mutex<Option<Database>>,
}

/// Where a player is to go on.
pub struct Way {
    /// `None` on the port that it is on.
    pub address: Option<String>,
    pub route: String,
}

/// The route back from an instance. No instance has it, so it leads to `home`, whose door lets such a
/// token in even when the zone is full.
pub fn return_route(home: &str) -> String {
    format!("{home}/back")
}

impl Realm {
    fn new(settings: HostSettings, zones: &[plan::Planned], location: Location) -> Self {
        let entry = |it: &plan::Planned| (it.settings.name.clone(), it.address_at(it.listen));
        Self {
            seats: Arc::default(),
            instances: Arc::new(Instances::new(settings.max_instances.get() as usize)),
            addresses: Mutex::new(zones.iter().map(entry).collect()),
            hosts_first_zone: zones.first().is_none_or(|zone| zone.is_hosted),
            database: Mutex::default(),
            settings,
            location,
        }
    }

    pub fn has_zone(&self, name: &str) -> bool {
        self.addresses.lock().contains_key(name)
    }

    /// How `zone` saves. An instance has its `handle`.
    pub fn save_config(&self, zone: &Zone, handle: Option<&Handle>) -> Result<SaveConfig, Error> {
        let mut opened = self.database.lock();
        let database = match &*opened {
            Some(database) => database,
            None => opened.insert(Database::open(self.location.clone())?),
        };
        let config = SaveConfig::new(database)
            .with_interval(Duration::from_millis(self.settings.save_every_ms.get().into()))
            .with_login_timeout(LOGIN_TIMEOUT);
        Ok(match handle {
            Some(handle) => config.with_zone(&handle.save_name).for_instance(),
            None => config.with_zone(zone.name()),
        })
    }

    /// Where to send `player` from `here`, if its character is bound for this name in the database. With
    /// `None` it stays, because that zone or instance is gone.
    pub fn way(&self, player: &str, bound_for: &str, here: &Zone) -> Option<Way> {
        let home = bound_for.split_once('/').map_or(bound_for, |(home, _)| home);
        let is_return = here.is_instance() && home == here.home();
        let usual = || if is_return { return_route(home) } else { home.to_owned() };
        let route = self.instances.route_for(bound_for, player).unwrap_or_else(usual);
        let address = self.addresses.lock().get(home).cloned()?;
        let address = (home != here.home()).then_some(address);
        (route != here.route()).then_some(Way { address, route })
    }

    /// Whether a login may enter `zone`. Each process knows only its own used tokens, so a token must be
    /// good in one process alone. One that names no zone, by its route or by its claims, goes to the
    /// first zone's.
    fn check_token(&self, login: &Connection, zone: &Zone) -> Result<(), &'static str> {
        match &*login.claims {
            // The server has checked the route.
            _ if !login.zone.is_empty() => Ok(()),
            claims if claims == ANY_ZONE || claims == zone.name() => Ok(()),
            claims if self.has_zone(claims) => Err("the token is for another zone"),
            _ if self.hosts_first_zone => Ok(()),
            _ => Err("the token names no zone: join the first zone, or use `token --zone`"),
        }
    }
}
