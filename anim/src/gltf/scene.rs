//! The default scene as a tree of nodes with shared meshes, and no skeleton.

use std::path::Path;
use std::sync::Arc;

use hecaton::render::Material;
use serde::Deserialize;

use super::buffers::Source;
use super::document::item;
use super::meshes::{MAX_PARTS, read_primitive};
use super::{check_extensions, container, materials, nodes, uri};
use crate::ModelBuilder;
use crate::error::{Context, Result, ensure};
use crate::scene_file::{Extras, SceneFile, SceneMesh, SceneNode};

/// A second reading of the JSON, for what a model has no use for.
#[derive(Deserialize, Default)]
#[serde(default)]
struct AllExtras {
    nodes: Vec<Extras>,
    meshes: Vec<Extras>,
    materials: Vec<Extras>,
}

/// Side files are looked for in `folder`.
pub(crate) fn import_scene(bytes: &[u8], folder: Option<&Path>) -> Result<SceneFile> {
    // It collects the materials and the notes.
    let mut model = ModelBuilder::new();
    let (text, binary) = container::open(bytes, &mut model.ignored)?;
    let (document, unread) = container::parse_document(&text)?;
    check_extensions(&document, &mut model)?;
    let mut extras = container::parse::<AllExtras>(&text)?.0;
    let mut source = Source::new(&document, binary, folder, bytes.len());
    materials::import(&mut source, &mut model)?;
    let material_extras = extras.materials.into_iter().chain([Extras::default()]).map(Arc::new);
    let materials: Vec<_> = model.visuals.to_materials().zip(material_extras).collect();

    let mut scene = SceneFile { ignored: model.ignored, ..SceneFile::default() };
    let mut decoded = vec![None; document.meshes.len()];
    for (index, parent) in nodes::default_scene(&document)? {
        let node = &document.nodes[index];
        let part = format_args!("node {:?} (nodes[{index}])", node.name);
        if let Some(mesh) = node.mesh
            && item("mesh", &decoded, mesh).within(part)?.is_none()
        {
            let mut read =
                read_mesh(&mut source, mesh, &materials, &mut scene.ignored).within(part)?;
            read.extras.push(std::mem::take(&mut extras.meshes[mesh]).into());
            decoded[mesh] = Some(scene.meshes.len());
            scene.meshes.push(read);
        }
        scene.nodes.push(SceneNode {
            name: node.name.clone(),
            parent,
            transform: nodes::rest(index, node, &mut scene.ignored),
            mesh: node.mesh.and_then(|mesh| decoded[mesh]),
            is_skinned: node.skin.is_some(),
            extras: std::mem::take(&mut extras.nodes[index]),
        });
    }

    let morphs = document.meshes.iter().flat_map(|mesh| &mesh.primitives);
    let moving = [
        (document.animations.len(), "animations"),
        (document.skins.len(), "skins"),
        (morphs.map(|primitive| primitive.targets.len()).sum(), "morph targets"),
    ];
    scene.is_animated = moving.iter().any(|&(count, _)| count > 0);
    let others = [
        (document.cameras.len(), "cameras"),
        (document.nodes.len() - scene.nodes.len(), "nodes outside the default scene"),
    ];
    let left_out = moving.into_iter().chain(others).filter(|&(count, _)| count > 0);
    scene.ignored.extend(left_out.map(|(count, what)| format!("{count} {what}")));
    let kept =
        ["nodes[].extras", "nodes[].extensions", "meshes[].extensions", "materials[].extras"];
    let names = ["materials[].name", "meshes[].name", "scenes[].name"];
    unread.end_notes(&mut scene.ignored, |kind| kept.contains(&kind) || names.contains(&kind));

    let buffers = document.buffers.iter().map(|buffer| &buffer.uri);
    let uris = buffers.chain(document.images.iter().map(|image| &image.uri)).flatten();
    scene.side_files = uris.filter_map(|uri| uri::locate(uri, folder).ok()).collect();
    scene.side_files.sort_unstable();
    scene.side_files.dedup();
    Ok(scene)
}

fn read_mesh(
    source: &mut Source,
    index: usize,
    materials: &[(Material, Arc<Extras>)],
    ignored: &mut Vec<String>,
) -> Result<SceneMesh> {
    let (document, mut mesh, mut used) = (source.document, SceneMesh::default(), Vec::new());
    let primitives = &document.meshes[index].primitives;
    ensure!(
        primitives.len() <= MAX_PARTS,
        "mesh {index} has more than {MAX_PARTS} primitives: split it"
    );
    for (number, primitive) in primitives.iter().enumerate() {
        let read = read_primitive(source, primitive, false, ignored);
        if let Some(triangles) = read.within(format_args!("mesh {index}, primitive {number}"))? {
            let material = primitive.material.unwrap_or(document.materials.len());
            mesh.parts.push((triangles, materials[material].0.clone()));
            used.push(material);
        }
    }
    used.sort_unstable();
    used.dedup();
    mesh.extras.extend(used.into_iter().map(|material| materials[material].1.clone()));
    Ok(mesh)
}
