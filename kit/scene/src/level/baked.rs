//! The baked level: 8 bytes of magic, a version, a CRC-32 of the rest, and an rkyv archive.
//!
//! The archive holds what the builder was given, so loading it repeats the builder's checks. Changing a
//! type here changes the format: raise the version, and keep reading the old one.

use std::hash::Hash;

use ahash::AHashMap;
use bytemuck::cast_slice;
use hecaton::glam::Quat;
use hecaton::render::{Image, Material, Mesh, Opacity};
use hecaton::{Name, Transform};
use hecaton_collision::Layers;
use rkyv::rancor::Failure;
use rkyv::util::AlignedVec;
use rkyv::{Archive, Deserialize, Serialize};

use super::data::LevelData;
use super::mesh::{MeshMaker, MeshPart};
use super::node::Property;
use super::{ColliderKind, Level, LevelBuilder, LevelNode};
use crate::error::{Error, Result, ensure};

pub(super) const MAGIC: &[u8; 8] = b"HECALEVL";
pub(super) const MAX_BYTES: usize = 1 << 30;
const VERSION: u32 = 1;

#[derive(Archive, Serialize, Deserialize, Default)]
struct StoredLevel {
    name: String,
    images: Vec<Vec<u8>>,
    meshes: Vec<Vec<StoredPart>>,
    /// Each name and its JSON.
    properties: Vec<(String, String)>,
    nodes: Vec<StoredNode>,
    ignored: Vec<String>,
}

#[derive(Archive, Serialize, Deserialize)]
struct StoredPart {
    positions: Vec<[f32; 3]>,
    indices: Vec<u32>,
    normals: Vec<[f32; 3]>,
    uvs: Vec<[f32; 2]>,
    colors: Vec<[f32; 4]>,
    color: [f32; 4],
    image: Option<u32>,
    cutoff: Option<f32>,
    is_blended: bool,
    double_sided: bool,
    masks_tint: bool,
}

#[derive(Archive, Serialize, Deserialize)]
struct StoredNode {
    name: String,
    parent: Option<u32>,
    translation: [f32; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
    mesh: Option<u32>,
    collider: Option<u8>,
    layers: Option<u32>,
    is_visible: Option<bool>,
    own_id: Option<String>,
    properties: Vec<u32>,
}

/// A list that has each item once.
struct Unique<K, T>(AHashMap<K, u32>, Vec<T>);

impl<K: Hash + Eq, T> Unique<K, T> {
    fn new() -> Self {
        Self(AHashMap::new(), Vec::new())
    }

    fn index(&mut self, key: K, make: impl FnOnce() -> T) -> u32 {
        *self.0.entry(key).or_insert_with(|| {
            self.1.push(make());
            self.1.len() as u32 - 1
        })
    }
}

impl Level {
    /// The level as one file that loads with no parsing, in this and all later versions.
    pub fn to_baked(&self) -> Result<Vec<u8>> {
        let (stored, mut bytes) = (StoredLevel::of(&self.data), Vec::from(MAGIC));
        // Past 2 GB rkyv would panic, so the bulk is measured first.
        let archive = (stored.bulk_bytes() < MAX_BYTES).then(|| rkyv::to_bytes::<Failure>(&stored));
        let archive = archive.and_then(Result::ok).filter(|it| it.len() + 16 <= MAX_BYTES);
        let too_large = || Error::invalid("baked, it is over the limit of 1 GiB: split it");
        let archive = archive.ok_or_else(|| self.data.blame(self.path(), too_large()))?;
        bytes.extend([VERSION, crc32fast::hash(&archive)].map(u32::to_le_bytes).as_flattened());
        bytes.extend(&*archive);
        Ok(bytes)
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<LevelBuilder> {
    let damaged = |how| Error::Invalid(format!("the baked level is {how}: copy or bake it again"));
    ensure!(bytes.len() <= MAX_BYTES, "it is over the limit of 1 GiB");
    let (&[.., v0, v1, v2, v3, c0, c1, c2, c3], archive) =
        bytes.split_first_chunk::<16>().ok_or_else(|| damaged("cut off"))?;
    let version = u32::from_le_bytes([v0, v1, v2, v3]);
    ensure!(
        version == VERSION,
        "it is a baked level of version {version}, and this build reads up to version {VERSION}: \
         update Hecaton, or bake it again"
    );
    if u32::from_le_bytes([c0, c1, c2, c3]) != crc32fast::hash(archive) {
        return Err(damaged("cut off or damaged"));
    }
    let mut aligned = AlignedVec::<16>::with_capacity(archive.len());
    aligned.extend_from_slice(archive);
    let stored = rkyv::from_bytes::<StoredLevel, Failure>(&aligned).ok();
    stored.and_then(StoredLevel::into_builder).ok_or_else(|| damaged("malformed"))
}

/// `None` if there is an index, and it is past the list's end.
fn look_up<T: Clone>(list: &[T], index: Option<u32>) -> Option<Option<T>> {
    index.map_or(Some(None), |index| list.get(index as usize).cloned().map(Some))
}

impl StoredLevel {
    fn of(level: &LevelData) -> Self {
        let (mut images, mut meshes, mut properties) =
            (Unique::new(), Unique::new(), Unique::new());
        let mut hashes = MeshMaker::default();
        let mut store_part = |MeshPart { mesh, material, .. }: &MeshPart| StoredPart {
            positions: cast_slice(&mesh.positions).to_vec(),
            indices: mesh.indices.clone(),
            normals: cast_slice(&mesh.normals).to_vec(),
            uvs: cast_slice(&mesh.uvs).to_vec(),
            colors: mesh.colors.clone(),
            color: material.color,
            image: (material.texture.as_ref())
                .map(|image| images.index(hashes.image_hash(image), || image.encoded.to_vec())),
            cutoff: if let Opacity::Masked(at) = material.opacity { Some(at) } else { None },
            is_blended: material.opacity == Opacity::Blended,
            double_sided: material.double_sided,
            masks_tint: material.masks_tint,
        };
        let nodes = level.nodes.iter().map(|node| &node.given).map(|node| StoredNode {
            name: node.name.as_str().into(),
            parent: node.parent.map(|parent| level.indices[&parent] as u32),
            translation: node.transform.translation.into(),
            rotation: node.transform.rotation.into(),
            scale: node.transform.scale.into(),
            mesh: node.mesh.as_ref().map(|mesh| {
                meshes
                    .index(mesh.0.look_hash, || mesh.0.parts.iter().map(&mut store_part).collect())
            }),
            collider: node.collider.map(|kind| kind as u8),
            layers: node.layers.map(Layers::bits),
            is_visible: node.is_visible,
            own_id: node.own_id.clone(),
            properties: (node.properties.iter())
                .map(|it| properties.index(it, || (it.name.to_string(), it.json.to_string())))
                .collect(),
        });
        let (nodes, name, ignored) = (nodes.collect(), level.name.clone(), level.ignored.clone());
        Self { name, images: images.1, meshes: meshes.1, properties: properties.1, nodes, ignored }
    }

    /// The builder's limits keep the rest well under a gigabyte.
    fn bulk_bytes(&self) -> usize {
        let part = |it: &StoredPart| {
            let vectors = 3 * (it.positions.len() + it.normals.len()) + 2 * it.uvs.len();
            size_of::<ArchivedStoredPart>() + 4 * (vectors + 4 * it.colors.len() + it.indices.len())
        };
        let own_ids = self.nodes.iter().flat_map(|node| &node.own_id);
        let texts = self.ignored.iter().chain(own_ids).chain([&self.name]).map(String::len);
        self.meshes
            .iter()
            .flatten()
            .map(part)
            .chain(self.images.iter().map(Vec::len))
            .chain(texts)
            .sum()
    }

    /// `None` if an index is wrong.
    fn into_builder(self) -> Option<LevelBuilder> {
        let mut builder = LevelBuilder::new(&self.name);
        builder.level.ignored = self.ignored;
        let images = Vec::from_iter(self.images.into_iter().map(Image::new));
        let read_mesh = |parts: Vec<StoredPart>| {
            let parts = parts.into_iter().map(|part| part.read(&images));
            Some(builder.add_mesh(parts.collect::<Option<Vec<_>>>()?))
        };
        let meshes: Vec<_> = self.meshes.into_iter().map(read_mesh).collect::<Option<_>>()?;
        let property =
            |(name, json): (String, String)| Property { name: name.into(), json: json.into() };
        let (properties, mut ids) =
            (Vec::from_iter(self.properties.into_iter().map(property)), vec![]);
        for node in self.nodes {
            let own = node.properties.iter().map(|&index| properties.get(index as usize).cloned());
            ids.push(builder.add_node(LevelNode {
                name: Name::from(node.name),
                parent: look_up(&ids, node.parent)?,
                transform: Transform {
                    translation: node.translation.into(),
                    rotation: Quat::from_array(node.rotation),
                    scale: node.scale.into(),
                },
                mesh: look_up(&meshes, node.mesh)?,
                collider: look_up(&ColliderKind::ALL, node.collider.map(u32::from))?,
                layers: node.layers.map(Layers::from_bits),
                is_visible: node.is_visible,
                own_id: node.own_id,
                properties: own.collect::<Option<_>>()?,
                fault: None,
            }));
        }
        Some(builder)
    }
}

impl StoredPart {
    fn read(self, images: &[Image]) -> Option<(Mesh, Material)> {
        let mut mesh = Mesh::new(cast_slice(&self.positions).to_vec(), self.indices);
        (mesh.normals, mesh.uvs) =
            (cast_slice(&self.normals).to_vec(), cast_slice(&self.uvs).to_vec());
        mesh.colors = self.colors;
        let mut material = Material::new(self.color);
        material.texture = look_up(images, self.image)?;
        (material.double_sided, material.masks_tint) = (self.double_sided, self.masks_tint);
        material.opacity = match self.cutoff {
            Some(cutoff) => Opacity::Masked(cutoff),
            None if self.is_blended => Opacity::Blended,
            None => Opacity::Opaque,
        };
        Some((mesh, material))
    }
}
