//! The verbs that prefabs add to `Commands`.

use hecaton::hecs::{DynamicBundle, EntityBuilder};
use hecaton::prelude::*;

use super::component::Prefab;
use super::prefabs::Prefabs;
use super::{build, built, systems};

/// Prefabs for [`Commands`].
pub trait PrefabCommands: sealed::Sealed {
    /// Creates an entity from a prefab, with its children. `overrides` is a tuple of components that
    /// are added to the prefab's, or replace them whole.
    fn spawn_prefab(
        &mut self,
        prefab: &Prefab,
        overrides: impl DynamicBundle + Send + 'static,
    ) -> Entity;

    /// The same for an entity that exists, such as a player's connection. It keeps the components that
    /// it has. If it was made from another prefab, it changes over as it would in a reload.
    fn insert_prefab(
        &mut self,
        entity: Entity,
        prefab: &Prefab,
        overrides: impl DynamicBundle + Send + 'static,
    );
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for hecaton::Commands<'_> {}
}

impl PrefabCommands for Commands<'_> {
    fn spawn_prefab(
        &mut self,
        prefab: &Prefab,
        overrides: impl DynamicBundle + Send + 'static,
    ) -> Entity {
        let entity = self.spawn(());
        self.insert_prefab(entity, prefab, overrides);
        #[cfg(feature = "net")]
        self.queue_unjournalled(move |edit, resources| {
            super::net::mark_copy(entity, edit, resources)
        });
        entity
    }

    fn insert_prefab(
        &mut self,
        entity: Entity,
        prefab: &Prefab,
        overrides: impl DynamicBundle + Send + 'static,
    ) {
        let prefab = Prefab::from(prefab.name().to_owned());
        self.queue_unjournalled(move |edit, resources| {
            if !edit.contains(entity) {
                return;
            }
            match edit.get::<Prefab>(entity).map(|own| own.is_new) {
                // One that has just been loaded must not get back what its save lacks.
                Some(false) => systems::build(entity, edit, resources),
                Some(true) => {}
                None => built::restore_saved(entity, edit),
            }
            // A name that is not known here is reported as it is for any entity that gets one.
            let known =
                resources.get::<Prefabs>().and_then(|all| all.library.nodes.get(prefab.name()));
            let finish =
                |all: &mut EntityBuilder| _ = all.add(prefab.clone()).add_bundle(overrides);
            match known {
                Some(node) => build::apply((entity, node, true), finish, edit, resources),
                None => {
                    let mut components = EntityBuilder::new();
                    finish(&mut components);
                    let _ = edit.insert(entity, components.build());
                }
            }
        });
    }
}
