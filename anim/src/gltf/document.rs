//! The parts of glTF's JSON that are imported. Any other field is listed as left out.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::{Error, Result};

/// The accessor for each vertex attribute, by its name.
pub(super) type Attributes = BTreeMap<String, usize>;

/// Declares structs whose fields are all optional, under their camel-case names.
macro_rules! objects {
    ($($(#[$outer:meta])* $Name:ident { $($(#[$meta:meta])* $field:ident: $Type:ty,)* })*) => {$(
        #[derive(Deserialize, Default)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$outer])*
        pub(super) struct $Name { $($(#[$meta])* pub $field: $Type,)* }
    )*};
}

objects! {
    Header { asset: Asset, }
    Asset { version: String, min_version: Option<String>, }
    Document {
        #[serde(rename = "asset")] _asset: Asset,
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        scene: Option<usize>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        skins: Vec<Skin>,
        meshes: Vec<Mesh>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        images: Vec<Image>,
        cameras: Vec<IgnoredAny>,
        animations: Vec<Animation>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<BufferView>,
        buffers: Vec<Buffer>,
    }
    Scene { nodes: Vec<usize>, }
    Node {
        name: String,
        children: Vec<usize>,
        matrix: Option<Box<[f32; 16]>>,
        translation: Option<[f32; 3]>,
        rotation: Option<[f32; 4]>,
        scale: Option<[f32; 3]>,
        mesh: Option<usize>,
        skin: Option<usize>,
        weights: Vec<f32>,
    }
    Skin { joints: Vec<usize>, inverse_bind_matrices: Option<usize>, }
    Mesh { primitives: Vec<Primitive>, weights: Vec<f32>, extras: serde_json::Value, }
    Primitive {
        attributes: Attributes,
        indices: Option<usize>,
        material: Option<usize>,
        mode: Option<u32>,
        targets: Vec<Attributes>,
    }
    Material {
        pbr_metallic_roughness: Option<Surface>,
        emissive_factor: [f32; 3],
        alpha_mode: String,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
        extensions: MaterialExtensions,
    }
    MaterialExtensions { #[serde(rename = "KHR_materials_pbrSpecularGlossiness")] glossy: Option<Box<Surface>>, }
    Surface {
        #[serde(alias = "diffuseFactor")] base_color_factor: Option<[f32; 4]>,
        #[serde(alias = "diffuseTexture")] base_color_texture: Option<Box<TextureUse>>,
    }
    TextureUse { index: usize, tex_coord: usize, extensions: TextureExtensions, }
    TextureExtensions { #[serde(rename = "KHR_texture_transform")] transform: TextureTransform, }
    TextureTransform { offset: [f32; 2], rotation: f32, scale: Option<[f32; 2]>, tex_coord: Option<usize>, }
    Texture { source: Option<usize>, }
    Image { uri: Option<String>, buffer_view: Option<usize>, }
    Animation { name: String, channels: Vec<Channel>, samplers: Vec<Sampler>, }
    Channel { sampler: Option<usize>, target: ChannelTarget, }
    ChannelTarget { node: Option<usize>, path: String, }
    Sampler { input: Option<usize>, output: Option<usize>, interpolation: Option<String>, }
    Accessor {
        buffer_view: Option<usize>,
        byte_offset: usize,
        component_type: u32,
        normalized: bool,
        count: usize,
        r#type: String,
        sparse: Option<Box<Sparse>>,
    }
    Sparse { count: usize, indices: Placement, values: Placement, }
    /// Where elements lie in a buffer view.
    #[derive(Clone, Copy)]
    Placement { buffer_view: Option<usize>, byte_offset: usize, component_type: u32, }
    BufferView {
        buffer: Option<usize>,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: Option<usize>,
        extensions: ViewExtensions,
    }
    ViewExtensions {
        #[serde(rename = "EXT_meshopt_compression", alias = "KHR_meshopt_compression")] meshopt: Option<Box<Compressed>>,
    }
    Compressed {
        buffer: Option<usize>,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: usize,
        count: usize,
        mode: String,
        filter: Option<String>,
    }
    Buffer { uri: Option<String>, byte_length: usize, }
}

/// An index that glTF does not allow to be left out.
pub(super) fn required(kind: &str, index: Option<usize>) -> Result<usize> {
    index.ok_or_else(|| Error::invalid(format!("it names no {kind}")))
}

/// The item that the file refers to by `index`.
pub(super) fn item<'a, T>(kind: &str, list: &'a [T], index: usize) -> Result<&'a T> {
    list.get(index).ok_or_else(|| {
        Error::invalid(format!("it names {kind} {index}, and there are only {}", list.len()))
    })
}
