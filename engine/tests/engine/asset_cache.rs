//! Assets that apps share.

use std::sync::Arc;

use hecaton::AssetCache;

#[test]
fn clones_share_an_asset_by_its_key_and_type() {
    let cache = AssetCache::default();
    assert_eq!(*cache.get_or_insert_with("keep", || 1_u8), 1);
    assert_eq!(*cache.clone().get_or_insert_with("keep", || 2_u8), 1);
    assert_eq!(*cache.get_or_insert_with("cave", || 3_u8), 3);
    assert_eq!(*cache.get_or_insert_with("keep", || 4_u16), 4);
    assert_eq!(*AssetCache::default().get_or_insert_with("keep", || 5_u8), 5);
}

#[test]
fn it_keeps_what_is_held_and_only_the_latest_of_the_rest() {
    let cache = AssetCache::default();
    let held = cache.get_or_insert_with("held", || 0);
    let all =
        Vec::from_iter((0..500).map(|it| Arc::downgrade(&cache.get_or_insert_with(it, || it))));
    let kept = all.iter().filter_map(|it| Some(*it.upgrade()?));
    assert!(kept.eq(500 - 65..500));
    assert!(Arc::ptr_eq(&held, &cache.get_or_insert_with("held", || 1)));
}
