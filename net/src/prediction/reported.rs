//! What the server has last reported of the predicted entities.
//!
//! It is read straight from the replica, so it is there even for an entity that the client has despawned
//! ahead of the server.

use hecaton::Resources;
use hecaton::hecs::Entity;

use crate::Replicate;
use crate::client::session::Session;
use crate::client::{Client, Mirror};

#[derive(Clone, Copy)]
pub struct Reported<'a> {
    session: &'a Session,
    pub mirror: &'a Mirror,
}

impl<'a> Reported<'a> {
    /// `None` with no connection.
    pub fn of(resources: &'a Resources) -> Option<Self> {
        Some(Self { session: resources.get::<Client>()?.session()?, mirror: resources.get()? })
    }

    pub fn get<T: Replicate>(&self, entity: Entity) -> Option<T> {
        let (number, table) = (self.session.protocol.kinds.component::<T>(), &self.mirror.table);
        self.session.replica.read(number, table.slot(entity)?, table)
    }

    pub fn is_owned(&self, entity: Entity) -> bool {
        self.mirror.table.slot(entity).is_some_and(|slot| self.session.replica.slots[slot].owned)
    }
}
