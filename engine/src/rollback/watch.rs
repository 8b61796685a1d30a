//! Follows what a queued command writes, so that a rollback can take it back.
//!
//! Such a command declares nothing, so this cannot be checked before it runs. Its spawns, inserts and despawns
//! are journalled as any command's are. What it changes in place or takes away has to be copied first, so that
//! type must be registered.

use std::any::TypeId;
use std::sync::Arc;

use ahash::AHashMap;

use super::Restorable;
use crate::schedule::cannot_restore;
use crate::system::access::Use;
use crate::type_key::TypeKey;
use crate::world::Undo;
use crate::{Edit, Error, Resources};

/// Each registered type's part, or `None` if it is never rolled back.
pub(crate) type Registered = Arc<AHashMap<TypeId, Option<Restorable>>>;

/// The world and the resources each have one while such a command runs.
pub(crate) struct Watch {
    registered: Registered,
    /// The first write that cannot be taken back.
    refused: Option<(Use, TypeKey)>,
    /// What takes back those to resources, which cannot reach the journal.
    pub undos: Vec<Undo>,
}

impl Watch {
    /// Goes before a write to a `T`, and gives the part that copies it if that is needed.
    pub fn check<T: 'static>(&mut self, kind: Use) -> Option<Restorable> {
        let part = self.registered.get(&TypeId::of::<T>());
        if part.is_none() {
            self.refused.get_or_insert((kind, TypeKey::of::<T>()));
        }
        *part?
    }

    /// Runs a command of a tick that is being journalled.
    pub fn run<F: FnOnce(&mut Edit, &mut Resources) + 'static>(
        command: F,
        edit: &mut Edit,
        resources: &mut Resources,
    ) -> Result<(), Error> {
        let registered = &edit.0.journal.registered;
        let new =
            || Some(Self { registered: registered.clone(), refused: None, undos: Vec::new() });
        (edit.0.journal.watch, *resources.watch()) = (new(), new());
        command(edit, resources);
        let mut refused = None;
        for watch in [edit.0.journal.watch.take(), resources.watch().take()].into_iter().flatten() {
            watch.undos.into_iter().for_each(|undo| edit.0.note(|| undo));
            refused = refused.or(watch.refused);
        }
        refused.map_or(Ok(()), |(kind, key)| {
            let subject = format!("a command that \"{}\" queued", TypeKey::of::<F>().name());
            Err(cannot_restore(&subject, kind, key))
        })
    }
}
