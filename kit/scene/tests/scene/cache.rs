//! Apps that share an `AssetCache`.

use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use hecaton::AssetCache;
use hecaton::prelude::*;
use hecaton_scene::{Level, LevelEntities, Prefabs, SceneApp};
use serde::{Deserialize, Deserializer, Serialize};

fn new_app(cache: &AssetCache) -> App {
    let mut app = App::with_threads(&Threads::new(1).unwrap());
    app.insert_resource(cache.clone());
    app
}

#[track_caller]
fn until_all(apps: &mut [App], done: impl Fn(&App) -> bool) {
    let start = Instant::now();
    while !apps.iter().all(&done) {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        apps.iter_mut().for_each(|app| app.tick().unwrap());
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn write_level(path: &Path, node: &str) {
    let text = format!(r#"{{"asset": {{"version": "2.0"}}, "nodes": [{{"name": "{node}"}}]}}"#);
    std::fs::write(path, text).unwrap();
}

/// Where the name of a level's first node is in memory, which tells whether two apps share it.
fn address(app: &App) -> usize {
    app.resource::<Level>().nodes().next().unwrap().name.as_ptr().addr()
}

#[test]
fn a_level_is_loaded_once_for_all_and_so_is_each_edit() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), AssetCache::default());
    let path = folder.path().join("cave.gltf");
    let open = || {
        let mut app = new_app(&cache);
        app.load_level(&path).tick().unwrap();
        app
    };
    let has =
        |node: &'static str| move |app: &App| app.resource::<LevelEntities>().find(node).is_some();
    write_level(&path, "Bat");
    let mut apps = vec![open(), open()];
    assert_eq!(address(&apps[0]), address(&apps[1]));

    write_level(&path, "Bear");
    until_all(&mut apps, has("Bear"));
    apps.push(open());
    assert!(apps.iter().all(|app| address(app) == address(&apps[0])));

    // A new app has the last good version of a broken file, as the others do.
    std::fs::write(&path, "{").unwrap();
    apps.push(open());
    until_all(&mut apps, |app| app.resource::<LevelEntities>().reload_error().is_some());
    assert!(apps.iter().all(has("Bear")));

    apps.clear();
    write_level(&path, "Dragon");
    assert!(has("Dragon")(&open()));
}

static READS: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, PartialEq, Serialize)]
#[serde(transparent)]
struct Counted(u32);

impl<'de> Deserialize<'de> for Counted {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        READS.fetch_add(1, Relaxed);
        u32::deserialize(from).map(Self)
    }
}

#[test]
fn prefabs_are_loaded_once_for_the_apps_with_the_same_types() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), AssetCache::default());
    let write = |name: &str| {
        let path = folder.path().join(format!("{name}.prefab.ron"));
        std::fs::write(path, r#"(components: {"Counted": 1})"#).unwrap();
    };
    let open = || {
        let mut app = new_app(&cache);
        app.register::<Counted>().load_prefabs(folder.path()).tick().unwrap();
        app
    };
    write("bat");
    let mut apps = vec![open()];
    let reads = READS.load(Relaxed);
    apps.extend([open(), open()]);
    assert!(reads > 0 && READS.load(Relaxed) == reads);

    write("bear");
    until_all(&mut apps, |app| app.resource::<Prefabs>().get("bear").is_ok());
    let bear = |app: &App| std::ptr::from_ref(app.resource::<Prefabs>().get("bear").unwrap());
    assert!(apps.iter().all(|app| bear(app) == bear(&apps[0])));

    let unregistered = new_app(&cache).load_prefabs(folder.path()).tick().unwrap_err();
    assert!(unregistered.to_string().contains("Counted"), "{unregistered}");
}
