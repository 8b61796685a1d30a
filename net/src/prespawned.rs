//! Entities that both sides spawn for themselves, such as a level's.

use ahash::AHashMap;
use hecaton::prelude::*;

use crate::client::Mirror;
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
    /// Those that the game has despawned while the server's is still sent.
    lost: AHashMap<Prespawned, Entity>,
    /// Those of them whose keys it has spawned again, which are to be merged anew.
    pub replaced: Vec<Entity>,
}

impl Prespawns {
    pub fn install(app: &mut App) {
        app.insert_resource(Self::default())
            .add_systems(Stage::Receive, Self::index_prespawned.before(Replication));
    }

    fn index_prespawned(keys: Changes<Prespawned>, mirror: Res<Mirror>, prespawns: ResMut<Self>) {
        let Self { entities, lost, replaced } = prespawns.into_inner();
        for gone in keys.removed() {
            if entities.get(&gone.value) == Some(&gone.entity) {
                entities.remove(&gone.value);
                lost.insert(gone.value, gone.entity);
            }
        }
        lost.retain(|_, entity| mirror.table.slot(*entity).is_some());
        replaced.extend(keys.changed().filter_map(|(_, key)| lost.remove(key)));
        entities.extend(keys.changed().map(|(entity, &key)| (key, entity)));
    }

    pub fn find(&self, key: Prespawned, edit: &Edit) -> Option<Entity> {
        self.entities.get(&key).copied().filter(|&entity| edit.get(entity) == Some(&key))
    }
}
