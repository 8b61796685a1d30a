//! What the apps of one process load or bake once, and share.

use std::any::{Any, TypeId};
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;

/// The most assets that are kept while nothing uses them.
const MAX_UNUSED: usize = 64;

/// A resource through which apps share what they load and bake. Clones share the assets, so insert a
/// clone in each app before the game is added. Levels, prefabs and navigation then use it by themselves.
///
/// An asset stays while anything else holds it. Of the others, the 64 that were last in use stay too.
///
/// ```
/// # use hecaton::AssetCache;
/// # use std::sync::{Arc, OnceLock};
/// #[derive(PartialEq, Eq, Hash)]
/// struct Seed(u64);
///
/// let cache = AssetCache::default();
/// let terrain = || cache.get_or_insert_with(Seed(7), OnceLock::<Vec<f32>>::new);
/// terrain().get_or_init(|| vec![0.0; 1 << 20]);
/// assert!(terrain().get().is_some());
/// ```
#[derive(Clone, Default)]
pub struct AssetCache(Arc<Mutex<Vec<Entry>>>);

crate::opaque_debug!(AssetCache);

/// The entries are in the order of their last use.
struct Entry {
    hash: u64,
    key: Box<dyn Any + Send + Sync>,
    asset: Arc<dyn Any + Send + Sync>,
}

impl AssetCache {
    /// The asset of type `T` under `key`, which `make` gives if there is none. It takes time in the
    /// number of assets.
    ///
    /// The cache is locked while `make` runs, so that must be quick and must not use the cache. For slow
    /// work, share a `OnceLock` and fill it afterwards.
    pub fn get_or_insert_with<K, T>(&self, key: K, make: impl FnOnce() -> T) -> Arc<T>
    where
        K: Eq + Hash + Send + Sync + 'static,
        T: Send + Sync + 'static,
    {
        let hash = ahash::RandomState::with_seeds(0, 1, 2, 3).hash_one((TypeId::of::<T>(), &key));
        let mut entries = self.0.lock();
        let is_it = |it: &Entry| {
            it.hash == hash && it.asset.is::<T>() && it.key.downcast_ref() == Some(&key)
        };
        let entry = match entries.iter().position(is_it) {
            Some(at) => entries.remove(at),
            None => Entry { hash, key: Box::new(key), asset: Arc::new(make()) },
        };
        let asset = entry.asset.clone().downcast().expect("its type was compared");
        entries.push(entry);
        entries.sort_by_cached_key(Entry::is_used);
        let unused = entries.iter().take_while(|entry| !entry.is_used()).count();
        let evicted = Vec::from_iter(entries.drain(..unused.saturating_sub(MAX_UNUSED)));
        // Freeing a large asset takes a while, and need not hold up the other apps.
        drop(entries);
        drop(evicted);
        asset
    }
}

impl Entry {
    fn is_used(&self) -> bool {
        Arc::strong_count(&self.asset) > 1
    }
}
