//! Which of a port's servers a new connection goes to.

use ahash::AHashMap;
use parking_lot::Mutex;
use rkyv::rancor::Failure;

use super::pipe::{Arrivals, Pipe};
use crate::wire::packets::ArchivedRequest;
use crate::{Error, Token, Zone};

/// One of the servers that a port has had. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ServerId(u64);

/// The servers of one port.
#[derive(Default)]
pub struct Routes(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// By route.
    instances: AHashMap<String, (ServerId, Arrivals)>,
    /// The server that is no instance.
    home: Option<(ServerId, Arrivals)>,
    last_id: u64,
}

impl Routes {
    /// Sends the connections for `zone` to `arrivals` from now on.
    pub fn add(&self, zone: Option<&Zone>, arrivals: Arrivals) -> Result<ServerId, Error> {
        let table = &mut *self.0.lock();
        table.last_id += 1;
        let id = ServerId(table.last_id);
        match zone.filter(|zone| zone.is_instance()).map(Zone::route) {
            Some(route) if table.instances.contains_key(route) => {
                return Err(Error::Invalid(format!(
                    "the port has the instance {route:?} already: give each its own id"
                )));
            }
            None if table.home.is_some() => {
                return Err(Error::Invalid(
                    "the port has a server that is no instance already: drop that one first, or \
                     give this one a `Zone::instance` or a port of its own"
                        .into(),
                ));
            }
            Some(route) => drop(table.instances.insert(route.into(), (id, arrivals))),
            None => table.home = Some((id, arrivals)),
        }
        Ok(id)
    }

    /// Once this returns, the server gets no more connections.
    pub fn remove(&self, server: ServerId) {
        let table = &mut *self.0.lock();
        table.home.take_if(|(id, _)| *id == server);
        table.instances.retain(|_, (id, _)| *id != server);
    }

    /// Gives a connection to the instance with this route, or else to the home zone if that is up.
    pub fn hand_over(&self, route: &str, pipe: &Pipe) -> Option<ServerId> {
        let table = self.0.lock();
        let (server, arrivals) = table.instances.get(route).or(table.home.as_ref())?;
        let mut arrivals = arrivals.lock();
        // A game that has stalled takes none, and those that have closed meanwhile need no place.
        if arrivals.len() == arrivals.capacity() {
            arrivals.retain(|pipe| std::sync::Arc::strong_count(pipe) > 1);
        }
        arrivals.push(pipe.clone());
        Some(*server)
    }
}

/// The route that a connection's first packet names, if that is a hello with a token. Nothing is
/// verified here: the server that gets the connection does that.
pub fn named_route(packet: &[u8]) -> Option<String> {
    match rkyv::access::<ArchivedRequest, Failure>(packet).ok()? {
        ArchivedRequest::Hello { token, .. } => Some(token.parse::<Token>().ok()?.zone().into()),
        _ => None,
    }
}
