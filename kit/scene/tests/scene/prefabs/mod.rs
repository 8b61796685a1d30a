//! Prefabs, from files in a scratch folder.

mod broken;
mod predicting;
mod reloading;
mod saved_children;
mod sharing;
mod spawning;

use std::path::{Path, PathBuf};

use hecaton::hecs::DynamicBundle;
use hecaton::prelude::*;
use hecaton::render::{self, Material, Mesh};
use hecaton_anim::{Keys, ModelBuilder};
use hecaton_net::Replicate;
use hecaton_persistence::Persist;
use hecaton_scene::{PrefabCommands, Prefabs, SceneApp};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Replicate, Persist)]
struct Health {
    most: u32,
    regrowth: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Replicate, Persist)]
struct Gold(u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Replicate, Persist)]
struct Locked;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Speed(f32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wander {
    radius: f32,
}

const CREATURE: &str = r#"(components: {
    "Health": (most: 10, regrowth: 0.5), // Per second.
    "Speed": 3,
    "Locked": (),
})"#;
const GUARD: &str = include_str!("guard-v1.prefab.ron");

/// One triangle, on a node named `cloth`.
const FLAG: &str = r#"{"asset": {"version": "2.0"}, "nodes": [{"name": "cloth", "mesh": 0}],
"meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
"accessors": [{"bufferView": 0, "type": "VEC3", "componentType": 5126, "count": 3}],
"bufferViews": [{"buffer": 0, "byteLength": 36}],
"buffers": [{"byteLength": 36, "uri": "data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}]}"#;

/// A box on each of the joints `body`, `hand` and `bow`, and the clips `idle` and `wave`.
fn knight(hand_height: f32) -> Vec<u8> {
    let mut model = ModelBuilder::new();
    for (name, parent, height) in
        [("body", None, 0.0), ("hand", Some(0), hand_height), ("bow", Some(0), 0.0)]
    {
        let joint = model.add_joint(name, parent, Transform::from_xyz(0.0, height, 0.0));
        model.add_mesh(Mesh::cuboid(Vec3::ONE), &Material::default(), joint, None);
    }
    for clip in ["idle", "wave"] {
        model.add_clip(clip).translation(2, Keys::linear([(0.0, Vec3::ZERO), (1.0, Vec3::X)]));
    }
    model.build().unwrap().to_baked().unwrap()
}

struct Folder(TempDir);

impl Folder {
    /// It has `creature`, the art that `GUARD` names, and these prefabs.
    fn with(prefabs: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("art/knight.model", knight(1.0));
        folder.write("art/knight.ron", r#"(parameters: {"pace": 0}, root: Clip(name: "idle"))"#);
        folder.write("art/flag.gltf", FLAG);
        folder.prefab("creature", CREATURE);
        prefabs.iter().for_each(|(name, text)| folder.prefab(name, text));
        folder
    }

    fn path(&self) -> PathBuf {
        self.0.path().to_owned()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn prefab(&self, name: &str, text: &str) {
        self.write(&format!("{name}.prefab.ron"), text);
    }

    /// An app that draws, before its first frame.
    fn new_app(&self) -> App {
        let mut app = App::with_threads(&Threads::new(1).unwrap());
        game(&mut app, self.0.path());
        drawing(&mut app);
        app
    }

    fn app(&self) -> App {
        let mut app = self.new_app();
        app.tick().unwrap();
        app
    }
}

/// The types are registered last, which must make no difference.
fn game(app: &mut App, folder: &Path) {
    app.load_prefabs(folder);
    app.register::<Health>()
        .register::<Gold>()
        .register::<Locked>()
        .register::<Speed>()
        .register::<Wander>();
}

fn drawing(app: &mut App) {
    app.add_plugin(render::primitives).add_plugin(hecaton_anim::plugin);
    app.spawn((Transform::from_xyz(0.0, 0.0, 30.0), render::Camera::default()));
}

fn spawn(
    app: &mut App,
    name: &'static str,
    overrides: impl DynamicBundle + Clone + Send + 'static,
) -> Entity {
    let spawn = move |prefabs: Res<Prefabs>, mut commands: Commands| {
        commands.spawn_prefab(prefabs.get(name).unwrap(), overrides.clone())
    };
    app.run_once(spawn).unwrap()
}

/// The entity's children, sorted by their names.
fn children(app: &App, parent: Entity) -> Vec<(String, Entity)> {
    let named = |child| (app.get::<hecaton::Name>(child).unwrap().as_str().to_owned(), child);
    let mut all = Vec::from_iter(app.resource::<Hierarchy>().children(parent).map(named));
    all.sort();
    all
}

fn child_names(app: &App, parent: Entity) -> Vec<String> {
    children(app, parent).into_iter().map(|(name, _)| name).collect()
}

/// What the camera draws of one entity.
fn drawn(app: &App, entity: Entity) -> Vec<render::Instance> {
    let instances = app.resource::<render::RenderFrame>().views[0].instances.iter();
    instances.filter(|instance| instance.entity == entity.to_bits().get()).copied().collect()
}
