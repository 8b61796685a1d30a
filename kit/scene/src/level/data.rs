//! A level that has been checked, and is ready to be spawned.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use ahash::AHashMap;
use hecaton::render::Bounds;
use hecaton_collision::Collider;

use super::digest::Digest;
use super::{ColliderKind, LevelId, LevelNode};
use crate::error::Error;
use crate::watch::{Version, Watched};

/// Nodes with their meshes, colliders and components. It belongs to no app, and clones share it.
///
/// It is also the resource that [`add_level`](crate::SceneApp::add_level) inserts. Replace that, and
/// the world follows in the next frame. Remove it, and the level's entities are despawned.
#[derive(Clone)]
pub struct Level {
    pub(super) data: Arc<LevelData>,
    pub(super) source: Option<Source>,
    pub(super) skips_unknown: bool,
    pub(super) moved_from: Option<Arc<Path>>,
}

hecaton::opaque_debug!(Level);

/// The file that a level came from. Its clones and later versions all share one watch on that.
#[derive(Clone)]
pub(super) struct Source {
    pub path: Arc<Path>,
    pub file: Arc<Watched<Arc<LevelData>>>,
    pub version: Version,
}

#[derive(Default)]
pub(super) struct LevelData {
    pub name: String,
    /// Each comes after its parent.
    pub nodes: Vec<Node>,
    pub indices: AHashMap<LevelId, usize>,
    pub bounds: Option<Bounds>,
    pub hash: u64,
    pub ignored: Vec<String>,
}

/// A node's description, and what the builder has made of it.
pub(super) struct Node {
    pub given: LevelNode,
    pub id: LevelId,
    /// After defaults and inheritance.
    pub kind: ColliderKind,
    pub collider: Option<Collider>,
}

impl Node {
    /// Of its parent and its transform.
    pub fn place_hash(&self) -> u64 {
        let LevelNode { parent, transform, .. } = &self.given;
        let digest = Digest::default().number(parent.map_or(0, u64::from));
        let vectors = [transform.translation, transform.scale];
        digest.list(&vectors).list(&transform.rotation.to_array()).finish()
    }

    /// Of what it collides as, or 0 for nothing.
    pub fn collider_hash(&self) -> u64 {
        let Some(collider) = &self.collider else { return 0 };
        let surface = self.given.mesh.as_ref().map_or(0, |mesh| mesh.0.surface_hash);
        let digest = Digest::default().number(self.kind as u64).number(surface);
        digest.number(collider.layers().bits().into()).finish()
    }

    /// A trigger is not drawn, and unlike a hidden node it does not hide its descendants.
    pub fn look_hash(&self) -> Option<u64> {
        let is_drawn = self.kind != ColliderKind::Trigger || self.given.is_visible == Some(true);
        self.given.mesh.as_ref().filter(|_| is_drawn).map(|mesh| mesh.0.look_hash)
    }
}

impl LevelData {
    pub fn node(&self, id: LevelId) -> Option<&Node> {
        self.indices.get(&id).map(|&index| &self.nodes[index])
    }

    pub fn parent(&self, node: &LevelNode) -> Option<&Node> {
        self.node(node.parent?)
    }

    /// The names from a root down to `node`, which need not have been added.
    pub fn path(&self, node: &LevelNode) -> String {
        let upwards = std::iter::successors(Some(node), |node| Some(&self.parent(node)?.given));
        let mut names: Vec<_> = upwards.map(|node| node.name.as_str()).collect();
        names.reverse();
        names.join("/")
    }

    /// An error about one node.
    pub fn fault(&self, node: &LevelNode, cause: impl Display) -> Error {
        Error::Invalid(format!("node {:.400?}: {cause}", self.path(node)))
    }

    /// Names the level in an error, by its file if it has one.
    pub fn blame(&self, file: Option<&Path>, fault: Error) -> Error {
        match file {
            Some(path) => fault.in_file(path),
            None => Error::Invalid(format!("the level {:?}: {fault}", self.name)),
        }
    }
}

/// Facts about one node of a [`Level`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeInfo<'a> {
    /// Its id.
    pub id: LevelId,
    /// Its name.
    pub name: &'a str,
    /// Its parent, which comes before it.
    pub parent: Option<LevelId>,
    /// A number that the nodes with one mesh share, and that mesh's count of triangles.
    pub mesh: Option<(u64, usize)>,
    /// How it collides.
    pub collider: ColliderKind,
    /// The name of each component or custom property, and its value as JSON.
    pub properties: Vec<(&'a str, &'a str)>,
}

impl Level {
    /// The name of the glTF file without its extension, or the name that its builder was given.
    pub fn name(&self) -> &str {
        &self.data.name
    }

    /// The file that it was loaded from, which an app watches.
    pub fn path(&self) -> Option<&Path> {
        self.source.as_ref().map(|source| &*source.path)
    }

    /// Its nodes, each after its parent.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeInfo<'_>> {
        self.data.nodes.iter().map(|Node { given, id, kind, collider }| NodeInfo {
            id: *id,
            name: given.name.as_str(),
            parent: given.parent,
            mesh: given.mesh.as_ref().map(|mesh| (mesh.0.look_hash, mesh.0.triangles())),
            collider: if collider.is_some() { *kind } else { ColliderKind::None },
            properties: given.properties.iter().map(|it| (&*it.name, &*it.json)).collect(),
        })
    }

    /// The box around its meshes and nodes.
    pub fn bounds(&self) -> Bounds {
        self.data.bounds.unwrap_or_default()
    }

    /// A hash of all that gameplay depends on: ids, places, colliders and components. Baking does not
    /// change it, and nor do textures, materials or the file's name.
    pub fn hash(&self) -> u64 {
        self.data.hash
    }

    /// What the file held and the import left out. Each is a line for a person to read.
    pub fn ignored(&self) -> &[String] {
        &self.data.ignored
    }

    /// Makes a component that the app has not registered a warning, and no longer an error. That
    /// suits a tool that opens any game's levels.
    #[must_use]
    pub fn skipping_unknown_components(self) -> Self {
        Self { skips_unknown: true, ..self }
    }

    /// Says that this is the level which a save knows as `file`. It is needed once, when a level's file
    /// has been both moved and edited since, and the error that asks for it has the path.
    #[must_use]
    pub fn moved_from(self, file: impl AsRef<Path>) -> Self {
        Self { moved_from: Some(file.as_ref().into()), ..self }
    }

    /// Whether this is a clone of `other`.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.data, &other.data)
            && self.skips_unknown == other.skips_unknown
            && self.moved_from == other.moved_from
    }
}
