//! The meshes of the default scene, as triangles with up to four joints a vertex.

use ahash::{AHashMap, AHashSet};
use hecaton::glam::{Vec3, Vec4};
use hecaton::render::{Mesh, MorphTarget};

use super::buffers::Source;
use super::document::{Attributes, Document, Primitive, item, required};
use super::{materials, nodes};
use crate::ModelBuilder;
use crate::bake::RawPart;
use crate::error::{Context, Error, Result, ensure};

pub(super) const MAX_PARTS: usize = 1 << 16;

pub(super) fn import(source: &mut Source, model: &mut ModelBuilder) -> Result {
    materials::import(source, model)?;
    let (document, mut decoded) = (source.document, AHashMap::new());
    let shown: AHashSet<_> = nodes::default_scene(document)?.into_iter().map(|it| it.0).collect();
    for (joint, node) in document.nodes.iter().enumerate() {
        let Some(mesh) = node.mesh else { continue };
        if !shown.contains(&joint) {
            model.ignored.push("meshes outside the default scene".into());
            continue;
        }
        if let Some(skin) = node.skin {
            item("skin", &document.skins, skin).within(format_args!("node {joint}"))?;
        }
        for (index, primitive) in document.meshes[mesh].primitives.iter().enumerate() {
            let part = format_args!("mesh {mesh}, primitive {index}");
            let skin = node.skin.filter(|_| primitive.attributes.contains_key("JOINTS_0"));
            if skin != node.skin {
                model.ignored.push("the skin of a primitive that has no joints".into());
            }
            // Each use of a mesh is measured for the bounds, so each counts against the limit.
            source.spend(1, 256).within(part)?;
            let key = (mesh, index, skin.is_some());
            if !decoded.contains_key(&key) {
                let found = read_primitive(source, primitive, skin.is_some(), &mut model.ignored)
                    .within(part)?;
                decoded.insert(key, found.is_some().then_some(model.visuals.meshes.len()));
                model.visuals.meshes.extend(found.map(Into::into));
            }
            let Some(mesh) = decoded[&key] else { continue };
            let vertices = model.visuals.meshes[mesh].positions.len();
            source.spend(vertices, 1 + primitive.targets.len()).within(part)?;
            ensure!(
                model.parts.len() < MAX_PARTS,
                "it draws more than {MAX_PARTS} primitives: split the model"
            );
            let material = primitive.material.unwrap_or(document.materials.len()) as u32;
            model.parts.push(RawPart { mesh, material, joint, skin });
        }
    }
    list_unused(document, &mut model.ignored);
    Ok(())
}

fn list_unused(document: &Document, ignored: &mut Vec<String>) {
    let used: AHashSet<_> = document.nodes.iter().filter_map(|node| node.mesh).collect();
    if let unused @ 1.. = document.meshes.len() - used.len() {
        ignored.push(format!("{unused} meshes that no node uses"));
    }
    if let others @ 1.. = document.scenes.len().saturating_sub(1) {
        ignored.push(format!("{others} scenes beside the default one"));
    }
    for (index, mesh) in document.meshes.iter().enumerate() {
        let has_more = match mesh.extras.as_object() {
            Some(fields) => fields.keys().any(|field| field != "targetNames"),
            None => !mesh.extras.is_null(),
        };
        ignored.extend(has_more.then(|| format!("meshes[{index}].extras")));
    }
}

fn vectors(source: &mut Source, attributes: &Attributes, name: &str) -> Result<Vec<Vec3>> {
    let Some(&accessor) = attributes.get(name) else { return Ok(Vec::new()) };
    Ok(source.floats::<3>(accessor).within(name)?.into_iter().map(Vec3::from).collect())
}

pub(super) fn read_primitive(
    source: &mut Source,
    primitive: &Primitive,
    skinned: bool,
    ignored: &mut Vec<String>,
) -> Result<Option<Mesh>> {
    let (document, attributes, mode) =
        (source.document, &primitive.attributes, primitive.mode.unwrap_or(4));
    ensure!(mode <= 6, "{mode} is not a primitive mode");
    if mode < 4 || !attributes.contains_key("POSITION") {
        ignored.push("points, lines and primitives with no positions".into());
        return Ok(None);
    }
    let positions = vectors(source, attributes, "POSITION")?;
    let corners = match primitive.indices {
        Some(accessor) => source.read::<u32, 1>(accessor)?.into_flattened(),
        None => (0..positions.len() as u32).collect(),
    };
    if (mode == 4 || corners.len() < 3) && !corners.len().is_multiple_of(3) {
        ignored.push("vertices that make no whole triangle".into());
    }
    let mut mesh = Mesh::new(positions, triangles(mode, corners));
    mesh.normals = vectors(source, attributes, "NORMAL")?;
    mesh.normals.iter_mut().for_each(|normal| *normal = normal.normalize_or(Vec3::Y));
    let material =
        primitive.material.map(|index| item("material", &document.materials, index)).transpose()?;
    let (set, mapping) = materials::uv_mapping(material);
    let uvs = format!("TEXCOORD_{set}");
    let mut read = AHashSet::from(["POSITION", "NORMAL", "COLOR_0", &uvs].map(String::from));
    if let Some(&accessor) = attributes.get(&uvs) {
        let uvs = source.floats::<2>(accessor)?;
        mesh.uvs = uvs.into_iter().map(|uv| mapping.transform_point2(uv.into())).collect();
    }
    if let Some(&accessor) = attributes.get("COLOR_0") {
        mesh.colors = match &*item("accessor", &document.accessors, accessor)?.r#type {
            "VEC3" => source.extended(accessor, 1.0)?,
            _ => source.floats::<4>(accessor)?,
        };
    }
    if skinned {
        let sets = read_influences(source, attributes, &mut mesh, ignored)?;
        read.extend((0..sets).flat_map(|set| [format!("JOINTS_{set}"), format!("WEIGHTS_{set}")]));
    }
    let unread = attributes.keys().filter(|name| !read.contains(*name));
    ignored.extend(unread.map(|name| format!("the vertex attribute {name:?}")));
    for attributes in &primitive.targets {
        let unread =
            attributes.keys().filter(|name| !matches!(name.as_str(), "POSITION" | "NORMAL"));
        ignored.extend(unread.map(|name| format!("the attribute {name:?} of morph targets")));
        let mut target = MorphTarget::default();
        target.positions = vectors(source, attributes, "POSITION")?;
        target.normals = vectors(source, attributes, "NORMAL")?;
        mesh.morph_targets.push(target);
    }
    mesh.check().map_err(Error::invalid)?;
    Ok(Some(mesh))
}

fn triangles(mode: u32, mut corners: Vec<u32>) -> Vec<u32> {
    let triangles = 0..corners.len().saturating_sub(2);
    match mode {
        5 => triangles
            .flat_map(|at| [corners[at], corners[at + 1 + at % 2], corners[at + 2 - at % 2]])
            .collect(),
        6 => triangles.flat_map(|at| [corners[at + 1], corners[at + 2], corners[0]]).collect(),
        _ => {
            corners.truncate(corners.len() / 3 * 3);
            corners
        }
    }
}

/// Keeps each vertex's four strongest joints, with weights that add up to 1. Returns how many sets
/// of joints it read.
fn read_influences(
    source: &mut Source,
    attributes: &Attributes,
    mesh: &mut Mesh,
    ignored: &mut Vec<String>,
) -> Result<usize> {
    let (count, mut dropped, mut sets) = (mesh.positions.len(), false, 0);
    source.spend(count, 24)?;
    (mesh.joints, mesh.weights) = (vec![[0; 4]; count], vec![[0.0; 4]; count]);
    while let Some(&accessor) = attributes.get(&format!("JOINTS_{sets}")) {
        let name = format!("WEIGHTS_{sets}");
        sets += 1;
        let joints = source.read::<u32, 4>(accessor)?;
        let weights = required("accessor", attributes.get(&name).copied()).within(&name)?;
        let weights = source.floats::<4>(weights).within(&name)?;
        ensure!(
            joints.len() == count && weights.len() == count,
            "its joints and weights are not one for each of its {count} positions"
        );
        let influences = joints.as_flattened().iter().zip(weights.as_flattened());
        for (at, (&joint, &weight)) in influences.enumerate() {
            let kept = &mut mesh.weights[at / 4];
            let weakest = Vec4::from(*kept).min_position();
            dropped |= weight > 0.0 && kept[weakest] > 0.0;
            if weight > kept[weakest] {
                (kept[weakest], mesh.joints[at / 4][weakest]) =
                    (weight, joint.try_into().unwrap_or(u16::MAX));
            }
        }
    }
    for weights in &mut mesh.weights {
        let shares = Vec4::from(*weights) / weights.iter().sum::<f32>();
        *weights = if shares.is_finite() && shares != Vec4::ZERO { shares } else { Vec4::X }.into();
    }
    ignored.extend(dropped.then(|| "each vertex's joints beyond its strongest four".into()));
    Ok(sets)
}
