//! All that prefabs use of `hecaton-persistence`. Without the feature, nothing is saved.

pub(super) use imp::*;

#[cfg(feature = "persistence")]
mod imp {
    use hecaton::{App, TypeEntry, Types};
    use hecaton_persistence::{PersistApp, Saved};

    /// Saves the `Prefab` component, and lets files name the mark that asks for that.
    pub fn plugin(app: &mut App) {
        app.register_as::<Saved, Mark>().persist::<crate::Prefab>();
    }

    pub fn types(types: &Types) -> Vec<TypeEntry> {
        hecaton_persistence::saved_types(types).cloned().collect()
    }

    pub fn is_mark(entry: &TypeEntry) -> bool {
        entry.is::<Saved>()
    }

    #[derive(serde::Serialize, serde::Deserialize)]
    #[serde(rename = "Saved")]
    struct Mark;

    impl From<&Saved> for Mark {
        fn from(_: &Saved) -> Self {
            Self
        }
    }

    impl From<Mark> for Saved {
        fn from(_: Mark) -> Self {
            Self
        }
    }
}

#[cfg(not(feature = "persistence"))]
mod imp {
    use hecaton::{App, TypeEntry, Types};

    pub fn plugin(_: &mut App) {}

    pub fn types(_: &Types) -> Vec<TypeEntry> {
        Vec::new()
    }

    pub fn is_mark(_: &TypeEntry) -> bool {
        false
    }
}
