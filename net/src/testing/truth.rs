//! A copy of what a server holds, to check replicas against.

use ahash::AHashMap;
use hecaton::App;

use crate::client::replica::Replica;
use crate::server::settled_views;
use crate::server::state::{Role, Store, numbers};
use crate::{Bot, Client};

/// What each client should hold as of the server's last send, for tests and audits. Stop the game
/// from changing, take this, and count mismatches until the links have drained.
pub struct Truth {
    store: Store,
    /// By client name, the indices that it may see, and its role for each.
    views: AHashMap<String, Vec<(u32, Role)>>,
}

hecaton::opaque_debug!(Truth);

impl Truth {
    /// Copies the state of an app that serves. Clients are told apart by name.
    ///
    /// # Panics
    /// If the app has no [`Server`](crate::Server).
    pub fn of(server: &App) -> Self {
        let views = settled_views(server);
        let views =
            views.map(|(name, view)| (name.to_owned(), view.entities().collect())).collect();
        Self { store: server.resource::<Store>().clone(), views }
    }

    /// The bot's values that differ from the server's quantised ones, and its missing and extra
    /// entities.
    pub fn bot_mismatches(&self, bot: &Bot) -> usize {
        self.mismatches(&bot.session.name, &bot.session.replica)
    }

    /// The same for an app with a [`Client`], down to the components in its world.
    ///
    /// # Panics
    /// If the app has no `Client`.
    pub fn client_mismatches(&self, client: &mut App) -> usize {
        let Some(session) = client.resource::<Client>().session() else { return 1 };
        self.mismatches(&session.name, &session.replica) + crate::client::world_mismatches(client)
    }

    fn mismatches(&self, name: &str, replica: &Replica) -> usize {
        // A client that the server does not know is wrong, even if it holds nothing.
        let Some(view) = self.views.get(name) else { return 1 + replica.len() };
        let (records, mut wrong) = (&self.store.entities.records, 0);
        let mut missing = vec![None; records.len()];
        view.iter().for_each(|&(index, role)| missing[index as usize] = Some(role));
        for (slot, held) in replica.held() {
            let index = held.index();
            let wanted = missing.get_mut(index).filter(|_| records[index].id == held);
            let Some(role) = wanted.and_then(Option::take) else {
                wrong += 1;
                continue;
            };
            let mut expected = numbers(self.store.components(index, role)).peekable();
            wrong += usize::from(replica.slots[slot].owned != role.is_owner);
            for (number, kind) in self.store.protocol.kinds.components.iter().enumerate() {
                let values = &self.store.values[number];
                let truth = expected
                    .next_if_eq(&number)
                    .map(|_| (values.fields(index), values.tail(index)));
                let held = replica.values[number].get(slot);
                wrong += usize::from(if kind.once {
                    held.is_some() != truth.is_some()
                } else {
                    !is_same(held, truth)
                });
            }
        }
        wrong + missing.iter().flatten().count()
    }
}

/// Comparing empty slices with `==` calls `memcmp` on a dangling pointer, which is slow.
fn is_same(a: Option<(&[u32], &[u8])>, b: Option<(&[u32], &[u8])>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => a.0.iter().eq(b.0) && a.1.iter().eq(b.1),
        (a, b) => a.is_none() && b.is_none(),
    }
}
