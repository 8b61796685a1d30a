//! Materials' base colour, and the textures for it.

use ahash::AHashMap;
use hecaton::glam::{Affine2, Vec2};

use super::buffers::Source;
use super::document::{Material, Surface, item};
use crate::ModelBuilder;
use crate::data::StoredMaterial;
use crate::error::{Context, Result};

fn surface(material: &Material) -> &Surface {
    const PLAIN: &Surface = &Surface { base_color_factor: None, base_color_texture: None };
    let glossy = material.extensions.glossy.as_deref();
    glossy.or(material.pbr_metallic_roughness.as_ref()).unwrap_or(PLAIN)
}

/// The fields that are read, but whose values have no effect.
fn left_out(material: &Material) -> impl Iterator<Item = &'static str> {
    let has_both =
        material.extensions.glossy.is_some() && material.pbr_metallic_roughness.is_some();
    let fields = [
        ("emissiveFactor", material.emissive_factor != [0.0; 3]),
        ("alphaMode", !matches!(&*material.alpha_mode, "" | "OPAQUE" | "MASK" | "BLEND")),
        ("pbrMetallicRoughness", has_both),
    ];
    fields.into_iter().filter_map(|(field, is_lost)| is_lost.then_some(field))
}

/// The set of texture coordinates that the base colour uses, and the transform to bake into them.
pub(super) fn uv_mapping(material: Option<&Material>) -> (usize, Affine2) {
    let Some(texture) = material.and_then(|material| surface(material).base_color_texture.as_ref())
    else {
        return (0, Affine2::IDENTITY);
    };
    let transform = &texture.extensions.transform;
    let scale = transform.scale.map_or(Vec2::ONE, Vec2::from);
    let matrix =
        Affine2::from_scale_angle_translation(scale, -transform.rotation, transform.offset.into());
    (transform.tex_coord.unwrap_or(texture.tex_coord), matrix)
}

/// Adds the file's materials under their own indices, and then the default one.
pub(super) fn import(source: &mut Source, model: &mut ModelBuilder) -> Result {
    let (document, mut images) = (source.document, AHashMap::new());
    for (index, material) in document.materials.iter().chain([&Material::default()]).enumerate() {
        let part = format_args!("material {index}");
        model.ignored.extend(left_out(material).map(|field| format!("materials[{index}].{field}")));
        let wanted = match &surface(material).base_color_texture {
            Some(used) => item("texture", &document.textures, used.index).within(part)?.source,
            None => None,
        };
        if let Some(wanted) = wanted.filter(|wanted| !images.contains_key(wanted)) {
            let entry = item("image", &document.images, wanted).within(part)?;
            let name = format_args!("image {wanted}");
            let bytes = if let Some(uri) = &entry.uri {
                // A model is still of use without its textures.
                let read = source.read_uri(uri);
                read.map_err(|fault| model.ignored.push(format!("{name}: {fault}"))).ok()
            } else {
                Some(source.view(entry.buffer_view).within(name)?.0.to_vec())
            };
            let copied = bytes.as_ref().filter(|_| entry.uri.is_none()).map_or(0, Vec::len);
            source.spend(copied, 1).within(part)?;
            images.insert(wanted, bytes.is_some().then_some(model.visuals.images.len() as u32));
            model.visuals.images.extend(bytes);
        }
        model.visuals.materials.push(StoredMaterial {
            color: surface(material).base_color_factor.unwrap_or([1.0; 4]),
            image: wanted.and_then(|wanted| images[&wanted]),
            cutoff: (material.alpha_mode == "MASK").then(|| material.alpha_cutoff.unwrap_or(0.5)),
            blended: material.alpha_mode == "BLEND",
            double_sided: material.double_sided,
            masks_tint: false,
        });
    }
    if let unused @ 1.. = document.images.len() - images.len() {
        model.ignored.push(format!("{unused} images that are not a base colour"));
    }
    Ok(())
}
