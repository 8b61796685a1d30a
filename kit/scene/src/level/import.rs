//! Makes a level from a file: a glTF scene, or a baked level.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use hecaton::{AssetCache, Name, Pool};
use hecaton_anim::{SceneFile, SceneMesh, SceneNode};

use super::data::{LevelData, Source};
use super::{ColliderKind, Level, LevelBuilder, LevelNode, baked, extras};
use crate::error::{Context, Error, Result};
use crate::watch::{FileTimes, Version, Watched};

impl Level {
    /// Reads a `.glb`, a `.gltf` or a baked level, whatever its name says. A baked model is taken as a
    /// level with no components. Nothing is ever fetched from the network.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_through(path.as_ref(), None)
    }

    /// The same, but a file that is in `cache` and has not changed is not read again.
    pub(crate) fn load_through(path: &Path, cache: Option<&AssetCache>) -> Result<Self> {
        let (path, mut version) = (Arc::<Path>::from(path), Version::default());
        let watch = || {
            let path = path.clone();
            Watched::new(move |_, times| read(&path, times))
        };
        let file = match cache {
            Some(cache) => cache.get_or_insert_with(path.clone(), watch),
            None => Arc::new(watch()),
        };
        let data = file.get(&mut version)?;
        let source = Some(Source { path, file, version });
        Ok(Self { data, source, skips_unknown: false, moved_from: None })
    }

    /// The version of its file that it has.
    pub(super) fn version(&self) -> Version {
        self.source.as_ref().map_or(Version::default(), |source| source.version)
    }

    /// The level that its file holds, once that has been saved and read since `seen`. It never waits.
    pub(super) fn poll_file(&self, seen: &mut Version, pool: &Pool) -> Option<Result<Self>> {
        let source = self.source.as_ref()?;
        let loaded = source.file.poll(seen, pool)?;
        let source = Some(Source { version: *seen, ..source.clone() });
        Some(loaded.map(|data| Self { data, source, ..self.clone() }))
    }

    /// Like [`load`](Self::load), for a level that needs no side files. A baked level has its own name.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let read = match bytes.starts_with(baked::MAGIC) {
            true => baked::read(bytes),
            false => SceneFile::from_bytes(bytes)
                .map(|scene| import(name, scene))
                .map_err(Error::invalid),
        };
        read.within(format_args!("the level {name:?}"))?.build()
    }

    /// Whether the file at `path` begins as a baked level does.
    pub fn is_baked(path: impl AsRef<Path>) -> bool {
        let (path, mut start) = (path.as_ref(), [0; baked::MAGIC.len()]);
        // Opening a pipe or a device could wait for ever.
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && &start == baked::MAGIC
    }
}

fn read(path: &Path, times: &mut FileTimes) -> Result<Arc<LevelData>> {
    times.add(path);
    let builder = if Level::is_baked(path) {
        read_baked(path).map_err(|fault| fault.in_file(path))?
    } else {
        let mut scene = SceneFile::load(path).map_err(|fault| match fault {
            hecaton_anim::Error::File { path, cause, .. } => Error::File { path, cause },
            other => Error::invalid(other).in_file(path),
        })?;
        scene.side_files.drain(..).for_each(|file| times.add(file));
        import(&path.file_stem().unwrap_or_default().to_string_lossy(), scene)
    };
    Ok(builder.finish(Some(path))?.data)
}

fn read_baked(path: &Path) -> Result<LevelBuilder> {
    let (mut bytes, limit) = (Vec::new(), baked::MAX_BYTES as u64);
    let read = File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes));
    read.within("it cannot be read")?;
    baked::read(&bytes)
}

/// The builder holds any mistake.
fn import(name: &str, scene: SceneFile) -> LevelBuilder {
    let mut builder = LevelBuilder::new(name);
    builder.level.ignored = scene.ignored;
    builder.level.ignored.retain(|note| !note.ends_with(extras::SKEIN_EXTENSION));
    // A node starts as a copy of its mesh's template, which is made when it is first needed.
    let mut meshes: Vec<(SceneMesh, Option<LevelNode>)> =
        scene.meshes.into_iter().map(|mesh| (mesh, None)).collect();
    let mut ids = Vec::with_capacity(scene.nodes.len());
    for SceneNode { name, parent, transform, mesh, is_skinned, extras, .. } in scene.nodes {
        let mut node = match mesh.map(|mesh| &mut meshes[mesh]) {
            Some((mesh, made)) => made.get_or_insert_with(|| template(mesh, &mut builder)).clone(),
            None => LevelNode::new(""),
        };
        (node.name, node.transform) = (Name::from(name), transform);
        node.parent = parent.map(|parent| ids[parent]);
        node.collider = node.collider.or(is_skinned.then_some(ColliderKind::None));
        if let Err(fault) = extras::apply(&extras, &mut node) {
            node.fault = Some(fault.to_string());
        }
        ids.push(builder.add_node(node));
        if builder.fault.is_some() {
            break;
        }
    }
    builder
}

/// A node with the mesh, and with the properties of the mesh and its materials.
fn template(mesh: &mut SceneMesh, builder: &mut LevelBuilder) -> LevelNode {
    let mut node = LevelNode::new("").with_mesh(&builder.add_mesh(mesh.parts.drain(..)));
    let applied = mesh.extras.iter().try_for_each(|extras| extras::apply(extras, &mut node));
    node.fault = applied.err().map(|fault| format!("in its mesh or material, {fault}"));
    node
}
