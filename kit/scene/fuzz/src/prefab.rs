//! Fuzzes prefab files, and spawns whatever loads. A zero byte begins the next of `a`, `b` and `c`.
#![no_main]

use hecaton::prelude::*;
use hecaton_scene::{PrefabCommands, Prefabs, SceneApp};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().expect("there is a scratch folder");
    for (name, text) in ["a", "b", "c"].into_iter().zip(bytes.split(|&byte| byte == 0)) {
        let path = folder.path().join(format!("{name}.prefab.ron"));
        std::fs::write(path, text).expect("it can be written");
    }
    let mut app = App::with_threads(&Threads::new(1).expect("a thread starts"));
    if app.add_plugin(hecaton::render::primitives).load_prefabs(folder.path()).tick().is_ok() {
        let spawn = |prefabs: Res<Prefabs>, mut commands: Commands| {
            for name in prefabs.names() {
                commands.spawn_prefab(prefabs.get(name).expect("it is listed"), ());
            }
        };
        app.run_once(spawn).expect("they spawn");
        // A frame may refuse a value, such as a part that a primitive lacks.
        let _ = app.tick();
    }
});
