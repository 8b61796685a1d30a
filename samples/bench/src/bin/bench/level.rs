//! Loading a glTF level of 10,000 and of 100,000 solid nodes, to the end of its first tick.

use std::time::Instant;

use hecaton::prelude::*;
use hecaton_collision::Collider;
use hecaton_scene::{Level, SceneApp};
use serde_json::json;

use crate::report::Line;

/// The corners (0, 0, 0), (0, 0, 1) and (1, 0, 0).
const TRIANGLE: &str = "data:;base64,AAAAAAAAAAAAAAAAAAAAAAAAAAAAAIA/AACAPwAAAAAAAAAA";

pub fn run(threads: &Threads) -> Result {
    for count in [10_000, 100_000] {
        let node = |at: u32| json!({"name": format!("Tile {at}"), "mesh": 0, "translation": [at % 300, 0, at / 300]});
        let file = json!({
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": Vec::from_iter(0..count)}],
            "nodes": Vec::from_iter((0..count).map(node)),
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
            "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
            "bufferViews": [{"buffer": 0, "byteLength": 36}],
            "buffers": [{"byteLength": 36, "uri": TRIANGLE}],
        });
        let (text, mut app) = (file.to_string(), App::with_threads(threads));
        let start = Instant::now();
        app.add_level(Level::from_bytes("tiles", text.as_bytes())?).tick()?;
        let ms = start.elapsed().as_secs_f64() * 1e3;
        let solids = app.run_once(|all: Query<&Collider>| all.len())?;
        Line::new("level", &count.to_string(), threads, ms, solids as f64).print()?;
    }
    Ok(())
}
