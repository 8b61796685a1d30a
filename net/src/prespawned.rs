//! Entities that both sides spawn for themselves, such as a level's.

use ahash::AHashMap;
use hecaton::prelude::*;

use crate::{Replicate, Replication};

/// Says that the server and each client have spawned this entity, with the same key. It takes
/// [`replicate_prespawned`](crate::NetApp::replicate_prespawned), and `hecaton-scene` does both for a level.
///
/// When the server's is [`Replicated`](crate::Replicated) and arrives, the client's own takes on its
/// replicated components, and no second one is spawned. When it leaves, the client's stays as it last
/// was, without its [`Remote`](crate::Remote). It keeps its `Parent` while the client lacks the server's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Replicate)]
pub struct Prespawned(pub u64);

/// A client's resource for merging them.
#[derive(Default)]
pub struct Prespawns {
    entities: AHashMap<Prespawned, Entity>,
}

impl Prespawns {
    pub fn install(app: &mut App) {
        app.insert_resource(Self::default())
            .add_systems(Stage::Receive, Self::index_prespawned.before(Replication));
    }

    fn index_prespawned(keys: Changes<Prespawned>, prespawns: ResMut<Self>) {
        let entities = &mut prespawns.into_inner().entities;
        for gone in keys.removed() {
            if entities.get(&gone.value) == Some(&gone.entity) {
                entities.remove(&gone.value);
            }
        }
        entities.extend(keys.changed().map(|(entity, &key)| (key, entity)));
    }

    pub fn find(&self, key: Prespawned, edit: &Edit) -> Option<Entity> {
        self.entities.get(&key).copied().filter(|&entity| edit.get(entity) == Some(&key))
    }
}
