//! What levels and prefabs ask of net and persistence. Without a feature, nothing is sent or saved.

use hecaton::prelude::*;
use hecaton::{TypeEntry, Types};

/// Functions that return their type's default without the feature.
macro_rules! if_feature {
    ($feature:literal; $(fn $name:ident $parameters:tt -> $Output:ty $body:block)*) => {$(
        #[cfg(feature = $feature)]
        pub(crate) fn $name $parameters -> $Output $body

        #[cfg(not(feature = $feature))]
        #[allow(unused_variables)]
        pub(crate) fn $name $parameters -> $Output {
            Default::default()
        }
    )*};
}

if_feature! {
    "net";

    fn replicated_types(types: &Types) -> Vec<TypeEntry> {
        hecaton_net::replicated_types(types).cloned().collect()
    }

    fn is_replicated_mark(entry: &TypeEntry) -> bool {
        entry.is::<hecaton_net::Replicated>()
    }

    fn is_client(resources: &Resources) -> bool {
        resources.get::<hecaton_net::Client>().is_some()
    }

    fn is_remote(entity: Entity, edit: &Edit) -> bool {
        edit.get::<hecaton_net::Remote>(entity).is_some()
    }
}

if_feature! {
    "persistence";

    fn saved_types(types: &Types) -> Vec<TypeEntry> {
        hecaton_persistence::saved_types(types).cloned().collect()
    }

    fn is_saved_mark(entry: &TypeEntry) -> bool {
        entry.is::<hecaton_persistence::Saved>()
    }
}
