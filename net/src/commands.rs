//! The verbs that networking adds to `Commands`.

use hecaton::Commands;
use hecaton::hecs::{DynamicBundle, Entity};

use crate::{prediction, teleport};

/// Networking for [`Commands`].
pub trait NetCommands: sealed::Sealed {
    /// Spawns an entity for `author` from a [shared](crate::NetApp::shared) system, such as a
    /// projectile. Its owner has it at once, and keeps that same entity when the server's arrives. If
    /// the server makes none in that tick, the client's is despawned. Other clients wait for the server's.
    ///
    /// On the server it has the author's [`Owner`](crate::Owner), and is
    /// [`Replicated::NEARBY`](crate::Replicated::NEARBY) unless `components` say otherwise.
    fn spawn_predicted(&mut self, author: Entity, components: impl DynamicBundle + Send + 'static);

    /// Makes this tick's move of an entity a jump: no client glides it, and no rewind finds it
    /// in between.
    fn teleport(&mut self, entity: Entity);
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::Commands<'_> {}
}

impl NetCommands for Commands<'_> {
    fn spawn_predicted(&mut self, author: Entity, components: impl DynamicBundle + Send + 'static) {
        self.queue_unjournalled(move |edit, resources| {
            prediction::spawn_predicted(edit, resources, author, components)
        });
    }

    fn teleport(&mut self, entity: Entity) {
        self.queue_unjournalled(move |edit, resources| teleport::teleport(edit, resources, entity));
    }
}
