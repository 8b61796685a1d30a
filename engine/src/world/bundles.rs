//! Checks and copies the kinds of bundle with which hecs would corrupt its world.

use std::any::{TypeId, type_name};

use hecs::{BuiltEntity, BuiltEntityClone, DynamicBundle, EntityBuilder, TypeIdMap};

#[derive(Default)]
pub(super) struct Bundles {
    /// The types of bundle that are known to have no component twice.
    distinct: TypeIdMap<()>,
    staging: EntityBuilder,
}

impl Bundles {
    #[inline]
    pub fn assert_distinct<B: DynamicBundle>(&mut self, bundle: &B) {
        // A bundle with no key comes from a builder, which keeps one of each.
        if let Some(key) = bundle.key().filter(|key| !self.distinct.contains_key(key)) {
            bundle.with_ids(assert_distinct::<B>);
            self.distinct.insert(key, ());
        }
    }

    /// The same components, in a bundle that is only moved.
    pub fn stage(&mut self, bundle: impl DynamicBundle) -> BuiltEntity<'_> {
        self.staging.clear();
        self.staging.add_bundle(bundle).build()
    }
}

/// hecs would drop or hand out a component twice. `types` are in its order, so equal ones are neighbours.
pub(super) fn assert_distinct<B>(types: &[TypeId]) {
    let is_distinct = types.windows(2).all(|pair| pair[0] != pair[1]);
    assert!(is_distinct, "{} has a component twice: remove one", type_name::<B>());
}

/// Whether hecs clones the components into a row that it has already made, which a panic would leave
/// half filled. Such a bundle is a reference and has no `TypeId`, so it is known by its name.
#[inline(always)]
pub(super) fn is_cloned<B>() -> bool {
    type_name::<B>() == type_name::<&BuiltEntityClone>()
}
