//! Reads glTF 2.0 into a `ModelBuilder` or a `SceneFile`. Every index, count and offset in the file is
//! checked here.

#![warn(clippy::disallowed_methods)]

mod accessor;
mod animations;
mod buffers;
mod container;
mod document;
mod materials;
mod meshes;
mod meshopt;
mod nodes;
mod scene;
mod unread;
mod uri;

use std::path::Path;

use self::buffers::Source;
use self::document::Document;
pub(crate) use self::scene::import_scene;
use crate::ModelBuilder;
use crate::error::{Result, ensure};

const SUPPORTED: [&str; 5] = [
    "KHR_mesh_quantization",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "KHR_texture_transform",
    "KHR_materials_pbrSpecularGlossiness",
];

/// Side files are looked for in `folder`. Without one, a model that needs them is an error.
pub(crate) fn import(bytes: &[u8], folder: Option<&Path>) -> Result<ModelBuilder> {
    let mut model = ModelBuilder::new();
    let (text, binary) = container::open(bytes, &mut model.ignored)?;
    let (document, unread) = container::parse_document(&text)?;
    check_extensions(&document, &mut model)?;
    let mut source = Source::new(&document, binary, folder, bytes.len());
    let morphs = nodes::import(&mut source, &mut model)?;
    meshes::import(&mut source, &mut model)?;
    animations::import(&mut source, &morphs, &mut model)?;
    if !document.cameras.is_empty() {
        model.ignored.push(format!("{} cameras", document.cameras.len()));
    }
    unread.end_notes(&mut model.ignored, |_| false);
    Ok(model)
}

fn check_extensions(document: &Document, model: &mut ModelBuilder) -> Result {
    for name in &document.extensions_required {
        // These change how a surface is lit, and nothing that is imported.
        let cosmetic = name.starts_with("KHR_materials_") || name == "KHR_lights_punctual";
        let convert = match &**name {
            "KHR_draco_mesh_compression" => {
                "export it without Draco, or run `gltf-transform copy IN.glb OUT.glb`, which decompresses it"
            }
            "KHR_texture_basisu" | "EXT_texture_webp" | "EXT_texture_avif" => {
                "export it with PNG or JPEG textures"
            }
            _ => "export it without that extension, for example from Blender",
        };
        ensure!(
            cosmetic || SUPPORTED.contains(&&**name),
            "it requires the extension {name}, which is not supported: {convert}"
        );
    }
    let unused = document.extensions_used.iter().filter(|name| !SUPPORTED.contains(&name.as_str()));
    model.ignored.extend(unused.map(|name| format!("the extension {name}")));
    Ok(())
}
