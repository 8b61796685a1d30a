//! All that prefabs use of `hecaton-net`. Without the feature, nothing is replicated.

pub(super) use imp::*;

#[cfg(feature = "net")]
mod imp {
    use hecaton::prelude::*;
    use hecaton::{TypeEntry, Types};
    use hecaton_net::{Client, NetApp, Remote, Replicated};

    /// Sends the `Prefab` component, and lets files name the mark that asks for that.
    pub fn plugin(app: &mut App) {
        app.register_as::<Replicated, Reach>().replicate::<crate::Prefab>();
    }

    pub fn types(types: &Types) -> Vec<TypeEntry> {
        hecaton_net::replicated_types(types).cloned().collect()
    }

    pub fn is_mark(entry: &TypeEntry) -> bool {
        entry.is::<Replicated>()
    }

    pub fn is_client(resources: &Resources) -> bool {
        resources.get::<Client>().is_some()
    }

    pub fn is_remote(entity: Entity, edit: &Edit) -> bool {
        edit.get::<Remote>(entity).is_some()
    }

    #[derive(serde::Serialize, serde::Deserialize)]
    enum Reach {
        Nearby,
        Everywhere,
        Private,
        /// It has groups or a pool, which only code can give it.
        #[serde(skip_deserializing)]
        SetInCode,
    }

    impl From<&Replicated> for Reach {
        fn from(replicated: &Replicated) -> Self {
            match replicated {
                _ if *replicated == Replicated::NEARBY => Self::Nearby,
                _ if *replicated == Replicated::EVERYWHERE => Self::Everywhere,
                _ if *replicated == Replicated::PRIVATE => Self::Private,
                _ => Self::SetInCode,
            }
        }
    }

    impl From<Reach> for Replicated {
        fn from(reach: Reach) -> Self {
            match reach {
                Reach::Nearby => Self::NEARBY,
                Reach::Everywhere => Self::EVERYWHERE,
                Reach::Private | Reach::SetInCode => Self::PRIVATE,
            }
        }
    }
}

#[cfg(not(feature = "net"))]
mod imp {
    use hecaton::prelude::*;
    use hecaton::{TypeEntry, Types};

    pub fn plugin(_: &mut App) {}

    pub fn types(_: &Types) -> Vec<TypeEntry> {
        Vec::new()
    }

    pub fn is_mark(_: &TypeEntry) -> bool {
        false
    }

    pub fn is_client(_: &Resources) -> bool {
        false
    }

    pub fn is_remote(_: Entity, _: &Edit) -> bool {
        false
    }
}
