//! Puts a level together. Every level passes its checks, be it imported, baked or made in code.

use std::path::Path;
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use hecaton::glam::{Affine3A, Quat};
use hecaton::math::vec4;
use hecaton::render::{Bounds, Material, Mesh};

use super::data::{LevelData, Node};
use super::digest::Digest;
use super::mesh::MeshMaker;
use super::{ColliderKind, Level, LevelId, LevelMesh, LevelNode};
use crate::error::{Error, Result, ensure};

const MAX_NODES: usize = 1_000_000;
const MAX_DEPTH: u32 = 256;
/// Beyond this an `f32` has steps of nearly a centimetre.
const MAX_REACH_M: f32 = 65_536.0;
/// Of all names and properties, counted once for each node that has them.
const MAX_TEXT_BYTES: usize = 256 << 20;
/// What a property costs beyond its text.
const PROPERTY_BYTES: usize = 32;

/// Makes a [`Level`] from meshes and nodes. A mistake is kept for [`build`](Self::build) to return.
///
/// ```
/// use hecaton::prelude::*;
/// use hecaton::render::{Material, Mesh};
/// use hecaton_scene::{ColliderKind, LevelBuilder, LevelId, LevelNode};
///
/// let mut yard = LevelBuilder::new("yard");
/// let post = yard.add_mesh([(Mesh::cuboid(Vec3::new(0.2, 2.0, 0.2)), Material::new(color::GRAY))]);
/// let fence = yard.add_node(LevelNode::new("Fence").with_collider(ColliderKind::Box));
/// for x in 0..10 {
///     let place = Transform::from_xyz(x as f32, 1.0, 0.0);
///     yard.add_node(LevelNode::new("Post").with_parent(fence).with_transform(place).with_mesh(&post));
/// }
/// assert_eq!(fence, LevelId::of("Fence"));
/// assert_eq!(yard.build()?.nodes().len(), 11);
/// # Ok::<(), hecaton_scene::Error>(())
/// ```
#[derive(Default)]
pub struct LevelBuilder {
    pub(super) level: LevelData,
    /// By node.
    inherited: Vec<Inherited>,
    /// How many nodes have had each path.
    namesakes: AHashMap<LevelId, u64>,
    meshes: MeshMaker,
    text_bytes: usize,
    pub(super) fault: Option<Error>,
}

hecaton::opaque_debug!(LevelBuilder);

/// What a node passes on to its children.
#[derive(Clone, Copy, Default)]
struct Inherited {
    world: Affine3A,
    depth: u32,
    kind: Option<ColliderKind>,
}

impl LevelBuilder {
    /// An empty level. Errors and refusals call it by `name`.
    pub fn new(name: &str) -> Self {
        Self { level: LevelData { name: name.into(), ..LevelData::default() }, ..Self::default() }
    }

    /// A mesh with a part for each material, for any number of nodes.
    pub fn add_mesh(&mut self, parts: impl IntoIterator<Item = (Mesh, Material)>) -> LevelMesh {
        self.meshes.make(parts)
    }

    /// Adds a node, and returns its id. Siblings with one name are told apart by their order, so an app
    /// refuses a saved component on or below one that has no [id of its own](LevelNode::with_id).
    pub fn add_node(&mut self, mut node: LevelNode) -> LevelId {
        let id = node.own_id.as_deref().map(LevelId::of).unwrap_or_else(|| {
            let path = LevelId::below(node.parent, node.name.as_str());
            let count = self.namesakes.entry(path).or_default();
            *count += 1;
            path.numbered(*count - 1)
        });
        if self.fault.is_none() {
            match self.check(id, &mut node) {
                Err(cause) => self.fault = Some(self.level.fault(&node, cause)),
                Ok((kind, inherited)) => {
                    self.inherited.push(inherited);
                    self.level.indices.insert(id, self.level.nodes.len());
                    self.level.nodes.push(Node { given: node, id, kind, collider: None });
                }
            }
        }
        id
    }

    /// Adds `node`, and below it a copy of another level, such as one wall of a kit. All copies share
    /// their meshes. The copy's ids go by its paths, also where the original has ids of its own.
    pub fn add_piece(&mut self, node: LevelNode, piece: &Level) -> LevelId {
        let (root, mut copies) = (self.add_node(node), AHashMap::new());
        for Node { given, id, .. } in &piece.data.nodes {
            let parent = Some(given.parent.map_or(root, |parent| copies[&parent]));
            copies.insert(*id, self.add_node(LevelNode { parent, own_id: None, ..given.clone() }));
        }
        root
    }

    /// Makes the colliders, or returns the first mistake.
    pub fn build(self) -> Result<Level> {
        self.finish(None)
    }

    /// An error names `file`, if there is one.
    pub(super) fn finish(mut self, file: Option<&Path>) -> Result<Level> {
        let made = self.fault.take().map_or_else(|| self.make_colliders(), Err);
        made.map_err(|fault| self.level.blame(file, fault))?;
        self.level.hash = hash(&self.level.nodes);
        Ok(Level {
            data: Arc::new(self.level),
            source: None,
            skips_unknown: false,
            moved_from: None,
        })
    }

    /// Checks a node and makes its rotation a unit one. Returns how it collides, and what it passes on.
    fn check(&mut self, id: LevelId, node: &mut LevelNode) -> Result<(ColliderKind, Inherited)> {
        let mesh = node.mesh.as_ref().map(|mesh| &*mesh.0);
        node.fault.take().map_or(Ok(()), |fault| Err(Error::Invalid(fault)))?;
        if let Some(fault) = mesh.and_then(|mesh| mesh.fault.as_ref()) {
            return Err(Error::Invalid(format!("its mesh is broken: {fault}")));
        }
        ensure!(self.level.nodes.len() < MAX_NODES, "a level has at most {MAX_NODES} nodes");
        let text = node.properties.iter().map(|it| it.name.len() + it.json.len() + PROPERTY_BYTES);
        self.text_bytes += node.name.as_str().len() + text.sum::<usize>();
        ensure!(
            self.text_bytes <= MAX_TEXT_BYTES,
            "a level's names and properties take at most {} MiB",
            MAX_TEXT_BYTES >> 20
        );
        if let Some(other) = self.level.node(id) {
            let other = self.level.path(&other.given);
            return Err(Error::Invalid(format!(
                "it has the id of node {other:.400?}: give one of them another level_id"
            )));
        }
        let above = match node.parent.map(|parent| self.level.indices.get(&parent)) {
            None => Inherited::default(),
            Some(Some(&parent)) => self.inherited[parent],
            Some(None) => return Err(Error::invalid("its parent is not in this level")),
        };
        ensure!(above.depth < MAX_DEPTH, "nodes are nested at most {MAX_DEPTH} deep");

        let place = &mut node.transform;
        ensure!(
            place.translation.is_finite() && place.rotation.is_finite() && place.scale.is_finite(),
            "its transform holds a NaN or an infinity"
        );
        if !vec4::is_normalized(place.rotation.into()) {
            let unit = vec4::try_normalize(place.rotation.into()).map(Quat::from_vec4);
            place.rotation = unit.ok_or_else(|| Error::invalid("its rotation has no length"))?;
        }
        let world = above.world * place.to_affine();
        let own = mesh.map_or(Bounds::default(), |mesh| mesh.bounds);
        let bounds = own.transformed(&world);
        let corner = bounds.center.abs() + bounds.half_extents;
        let is_finite = corner.is_finite() && world.is_finite();
        let reach = if is_finite { corner.max_element() } else { f32::INFINITY };
        ensure!(
            reach <= MAX_REACH_M,
            "it reaches {reach:.0} m from the origin, and the limit is {MAX_REACH_M} m: check its \
             place, its scale and the export's units"
        );
        self.level.bounds = Some(self.level.bounds.map_or(bounds, |all| all.union(&bounds)));

        let passed_on = node.collider.filter(|&it| mesh.is_none() && it != ColliderKind::Trigger);
        let default = mesh.map_or(ColliderKind::None, |_| above.kind.unwrap_or(ColliderKind::Mesh));
        let inherited = Inherited { world, depth: above.depth + 1, kind: passed_on.or(above.kind) };
        Ok((node.collider.unwrap_or(default), inherited))
    }

    /// Makes one collider for each surface and kind, which its nodes share.
    fn make_colliders(&mut self) -> Result {
        let level = &mut self.level;
        let parents: AHashSet<_> = level.nodes.iter().filter_map(|it| it.given.parent).collect();
        let mut made = AHashMap::new();
        for index in 0..level.nodes.len() {
            let Node { given, id, kind, .. } = &level.nodes[index];
            let collider = match &given.mesh {
                None if parents.contains(id) && *kind != ColliderKind::Trigger => None,
                None => kind.of_empty(),
                Some(LevelMesh(mesh)) => {
                    let key = (mesh.surface_hash, *kind);
                    if !made.contains_key(&key) {
                        let checked = mesh.collider(*kind).and_then(|collider| {
                            collider
                                .iter()
                                .try_for_each(|it| it.check())
                                .map_err(Error::invalid)?;
                            Ok(collider)
                        });
                        made.insert(key, checked.map_err(|cause| level.fault(given, cause))?);
                    }
                    made[&key].clone()
                }
            };
            let layers = given.layers.unwrap_or_default();
            level.nodes[index].collider = collider.map(|collider| collider.with_layers(layers));
        }
        Ok(())
    }
}

/// It depends on the order of the nodes, as the order of their entities does.
fn hash(nodes: &[Node]) -> u64 {
    let add = |digest: Digest, node: &Node| {
        let digest = digest.list(&[node.id.0, node.place_hash(), node.collider_hash()]);
        let digest = digest.text(node.given.name.as_str());
        let properties = node.given.properties.iter();
        properties.fold(digest, |digest, it| digest.text(&it.name).text(&it.json))
    };
    nodes.iter().fold(Digest::default(), add).finish()
}
