//! Levels, and the small game that the tests share.

mod baked;
mod broken;
mod extras;
mod loading;
mod pieces;
mod reloading;
mod replication;
mod saving;
mod zones;

use std::path::{Path, PathBuf};

use hecaton::hecs::Component;
use hecaton::prelude::*;
use hecaton_collision::Solids;
use hecaton_net::Replicate;
use hecaton_persistence::Persist;
use hecaton_scene::{Level, LevelEntities, SceneApp};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Replicate, Persist)]
#[serde(default)]
struct Door {
    open: bool,
    turns: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Replicate, Persist)]
struct Locked;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Replicate, Persist)]
struct Gold(u32);

/// A tetrahedron's corners, which are the origin and 1 m along each axis, and its triangles.
const WEDGE: &str =
    "data:;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAAAAAAAAAAAAAAAIA/AAIBAAEDAAMCAQID";

/// A glTF file whose mesh 0 is that wedge. With no scene, every node is in it.
fn gltf(nodes: Value) -> Value {
    json!({
        "asset": {"version": "2.0"},
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1, "material": 0}]}],
        "materials": [{}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            {"bufferView": 0, "byteOffset": 48, "componentType": 5121, "count": 12, "type": "SCALAR"},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 60}],
        "buffers": [{"byteLength": 60, "uri": WEDGE}],
    })
}

/// A wall with a locked door that has a handle, and a chest.
fn keep() -> Value {
    gltf(json!([
        {"name": "Wall", "mesh": 0, "translation": [10, 0, 0], "children": [1]},
        {"name": "Door", "mesh": 0, "translation": [2.0013, 0, 0], "children": [2],
         "extras": {"Door": {"turns": 1}, "Locked": true}},
        {"name": "Handle", "mesh": 0, "translation": [0, 0, 2]},
        {"name": "Chest", "mesh": 0, "extras": {"Gold": 10}},
    ]))
}

fn level(file: &Value) -> Level {
    Level::from_bytes("keep", file.to_string().as_bytes()).unwrap()
}

fn write(folder: &Path, file: &Value) -> PathBuf {
    let path = folder.join("keep.gltf");
    std::fs::write(&path, file.to_string()).unwrap();
    path
}

fn register(app: &mut App) {
    app.register::<Door>().register::<Locked>().register::<Gold>();
}

fn new_app() -> App {
    let mut app = App::with_threads(&Threads::new(1).unwrap());
    app.add_plugin(register);
    app
}

fn spawned(file: &Value) -> App {
    let mut app = new_app();
    app.add_level(level(file)).tick().unwrap();
    app
}

#[track_caller]
fn node(app: &App, path: &str) -> Entity {
    app.resource::<LevelEntities>().find(path).unwrap_or_else(|| panic!("there is no {path}"))
}

fn has_node(app: &App, path: &str) -> bool {
    let entity = app.resource::<LevelEntities>().find(path);
    entity.is_some_and(|entity| app.get::<hecaton::Name>(entity).is_some())
}

#[track_caller]
fn get<T: Component + Clone>(app: &App, path: &str) -> Option<T> {
    app.get(node(app, path)).cloned()
}

fn set<T: Component>(app: &mut App, path: &str, value: T) {
    let entity = node(app, path);
    app.edit().insert(entity, (value,)).unwrap();
}

fn remove<T: Component>(app: &mut App, path: &str) {
    let entity = node(app, path);
    app.edit().remove::<T>(entity).unwrap();
}

fn despawn(app: &mut App, path: &str) {
    let entity = node(app, path);
    app.edit().despawn(entity).unwrap();
}

fn all<T: Component>(app: &mut App) -> Vec<Entity> {
    app.run_once(|all: Query<Entity, With<T>>| all.iter().collect()).unwrap()
}

fn place(app: &mut App, path: &str) -> Vec3 {
    let entity = node(app, path);
    app.run_once(move |world: WorldTransforms| world.get(entity).translation.into()).unwrap()
}

/// The height of the highest solid at a point of the ground.
fn height(app: &App, x: f32, z: f32) -> Option<f32> {
    let hit = app.resource::<Solids>().cast_ray(Vec3::new(x, 50.0, z), Vec3::NEG_Y * 100.0);
    hit.map(|(_, hit)| (hit.point.y * 100.0).round() / 100.0)
}

#[track_caller]
fn assert_says(error: impl ToString, parts: &[&str]) {
    let text = error.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}
