//! What can be drawn: meshes, materials, and the shapes that combine them.

use std::sync::Arc;

use ahash::HashSet;
use glam::Affine3A;
use smallvec::SmallVec;

use super::bounds::POINT;
use super::part_styles::PartName;
use super::{Bounds, Mesh};
use crate::Error;

macro_rules! asset_id {
    ($(#[$doc:meta])* $Id:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $Id(u32);

        impl $Id {
            /// Ids count up from 0, so a renderer can keep its own copies in a list.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
asset_id!(
    /// A mesh in [`Assets`].
    MeshId
);
asset_id!(
    /// A material in [`Assets`].
    MaterialId
);
asset_id!(
    /// A shape in [`Assets`].
    ShapeId
);

/// A picture, as the file that holds it. The renderer decodes it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// The bytes of a PNG or JPEG file.
    pub encoded: Arc<[u8]>,
}

impl Image {
    /// A picture from the bytes of its file.
    pub fn new(encoded: impl Into<Arc<[u8]>>) -> Self {
        Self { encoded: encoded.into() }
    }
}

/// What a material's alpha means.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Opacity {
    /// Alpha is ignored.
    #[default]
    Opaque,
    /// Pixels with less alpha than this are not drawn.
    Masked(f32),
    /// It is blended over what is behind it, so it is drawn from back to front.
    Blended,
}

/// The look of a surface.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// Linear RGBA.
    pub color: [f32; 4],
    /// In sRGB, multiplied with `color`.
    pub texture: Option<Image>,
    /// What alpha means.
    pub opacity: Opacity,
    /// Whether the backs of triangles are drawn.
    pub double_sided: bool,
    /// Whether the alpha of a vertex's colour says how much of the entity's tint it takes, in place of
    /// how opaque it is. One mesh can then have dyed clothes and an undyed face.
    pub masks_tint: bool,
}

impl Default for Material {
    fn default() -> Self {
        Self::new([1.0; 4])
    }
}

impl Material {
    /// A plain colour in linear RGBA, blended if its alpha is below 1.
    pub fn new(color: [f32; 4]) -> Self {
        let opacity = if color[3] < 1.0 { Opacity::Blended } else { Opacity::Opaque };
        Self { color, texture: None, opacity, double_sided: false, masks_tint: false }
    }
}

/// One mesh of a shape, with its material.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Part {
    /// The mesh.
    pub mesh: MeshId,
    /// The material.
    pub material: MaterialId,
    /// Where the mesh's joints start in the entity's palette.
    pub first_joint: u32,
    /// Where the mesh's morph weights start among the entity's.
    pub first_weight: u32,
    /// Which of its shape's [part names](Shape::with_part_names) it has. Several may have one.
    pub name: Option<u16>,
}

impl Part {
    /// A part with no name, whose joints and weights start at 0.
    pub fn new(mesh: MeshId, material: MaterialId) -> Self {
        Self { mesh, material, first_joint: 0, first_weight: 0, name: None }
    }

    /// With the name at this index among its shape's [part names](Shape::with_part_names).
    #[must_use]
    pub fn with_name(self, index: u16) -> Self {
        Self { name: Some(index), ..self }
    }
}

/// What an entity looks like: its parts, at one or more levels of detail.
///
/// ```
/// # use hecaton::{prelude::*, render::*};
/// # let mut assets = Assets::default();
/// # let mesh = assets.add_mesh(Mesh::cuboid(Vec3::ONE))?;
/// # let fine = Part::new(mesh, assets.add_material(Material::default()));
/// # let coarse = fine;
/// // Coarse below a tenth of the picture's height, and gone below a five-hundredth.
/// assets.add_shape(Shape::new([fine]).below(0.1, [coarse]).below(0.002, []))?;
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// Each level, with the screen size below which it is used, from the finest.
    levels: Vec<(f32, SmallVec<[Part; 2]>)>,
    bounds: Option<Bounds>,
    rest: Option<Box<Rest>>,
    skeleton: Option<u64>,
    part_names: Box<[PartName]>,
}

/// How a shape that is made for a palette is drawn without one.
#[derive(Clone, Debug, PartialEq)]
struct Rest {
    parts: Vec<(Part, Affine3A)>,
    /// Measured when the shape is added.
    bounds: Bounds,
}

impl Shape {
    /// A shape with one level of detail.
    pub fn new(parts: impl IntoIterator<Item = Part>) -> Self {
        Self {
            levels: vec![(f32::INFINITY, parts.into_iter().collect())],
            bounds: None,
            rest: None,
            skeleton: None,
            part_names: Box::default(),
        }
    }

    /// Adds a level for when the shape covers less than `screen_size` of the picture's height.
    #[must_use]
    pub fn below(mut self, screen_size: f32, parts: impl IntoIterator<Item = Part>) -> Self {
        self.levels.push((screen_size, parts.into_iter().collect()));
        self.levels.sort_by(|a, b| b.0.total_cmp(&a.0));
        self
    }

    /// Sets the box that is culled, in place of the one around the meshes.
    #[must_use]
    pub fn with_bounds(self, bounds: Bounds) -> Self {
        Self { bounds: Some(bounds), ..self }
    }

    /// Sets what an entity with no [`Deformed`](super::Deformed) draws in place of the finest level:
    /// parts, each with its place in the entity's space. It is culled by the box around them, so an
    /// entity that is deformed then needs [`Bounds`] of its own, unless it is placed late.
    #[must_use]
    pub fn with_rest(self, parts: impl IntoIterator<Item = (Part, Affine3A)>) -> Self {
        let rest = Rest { parts: parts.into_iter().collect(), bounds: Bounds::default() };
        Self { rest: Some(rest.into()), ..self }
    }

    /// Records which skeleton its joints index, as a number that an animation system chooses and checks.
    #[must_use]
    pub fn with_skeleton(self, skeleton: u64) -> Self {
        Self { skeleton: Some(skeleton), ..self }
    }

    /// Sets the names that its parts [point to](Part::with_name), at every level of detail. By them
    /// [`PartStyles`](super::PartStyles) hides and tints parts.
    #[must_use]
    pub fn with_part_names(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let part_names = names.into_iter().map(|name| PartName::new(name.as_ref())).collect();
        Self { part_names, ..self }
    }

    /// What [`with_part_names`](Self::with_part_names) set.
    pub fn part_names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.part_names.iter().map(|name| &*name.text)
    }

    #[inline]
    pub(super) fn name_of(&self, part: &Part) -> Option<&PartName> {
        self.part_names.get(usize::from(part.name?))
    }

    /// What [`with_skeleton`](Self::with_skeleton) recorded.
    pub fn skeleton(&self) -> Option<u64> {
        self.skeleton
    }

    /// A box that holds the shape, however it is deformed.
    pub fn bounds(&self) -> Bounds {
        self.bounds.unwrap_or_default()
    }

    /// The box that is culled. It is given in place, for a loop that a copy through the stack would stall.
    #[inline]
    pub(super) fn culled_bounds(&self, deformed: bool) -> &Bounds {
        match &self.rest {
            Some(rest) if !deformed => &rest.bounds,
            _ => self.bounds.as_ref().unwrap_or(&POINT),
        }
    }

    #[inline]
    pub(super) fn has_rest(&self) -> bool {
        self.rest.is_some()
    }

    fn all_parts(&self) -> impl Iterator<Item = &Part> {
        let at_rest = self.rest.iter().flat_map(|rest| &rest.parts).map(|(part, _)| part);
        self.levels.iter().flat_map(|level| &level.1).chain(at_rest)
    }

    /// What to draw with no palette at a screen size, if that is not [`parts`](Self::parts).
    #[inline]
    pub(super) fn rest_parts(&self, screen_size: f32) -> Option<&[(Part, Affine3A)]> {
        let is_coarse = || self.levels.get(1).is_some_and(|level| screen_size < level.0);
        self.rest.as_ref().filter(|_| !is_coarse()).map(|rest| &rest.parts[..])
    }

    /// The parts to draw at a screen size.
    #[inline]
    pub fn parts(&self, screen_size: f32) -> &[Part] {
        let level = self.levels[1..].iter().take_while(|level| screen_size < level.0).count();
        &self.levels[level].1
    }
}

#[derive(Clone, Default)]
struct Tables {
    meshes: Vec<Option<Arc<Mesh>>>,
    materials: Vec<Option<Material>>,
    shapes: Vec<Shape>,
}

/// The resource that holds what can be drawn. A clone is cheap, and does not see later changes.
#[derive(Clone, Default)]
pub struct Assets(Arc<Tables>);

crate::opaque_debug!(Assets);

impl Assets {
    /// Checks a mesh and adds it.
    pub fn add_mesh(&mut self, mesh: impl Into<Arc<Mesh>>) -> Result<MeshId, Error> {
        let mesh = mesh.into();
        mesh.check().map_err(|fault| Error::Invalid(format!("a mesh was refused: {fault}")))?;
        Ok(MeshId(push(&mut Arc::make_mut(&mut self.0).meshes, Some(mesh))))
    }

    /// Adds a material.
    pub fn add_material(&mut self, material: Material) -> MaterialId {
        MaterialId(push(&mut Arc::make_mut(&mut self.0).materials, Some(material)))
    }

    /// Adds a shape whose meshes and materials are here.
    pub fn add_shape(&mut self, mut shape: Shape) -> Result<ShapeId, Error> {
        let mut around: Option<Bounds> = None;
        for part in shape.all_parts() {
            let (Some(mesh), Some(_)) = (self.mesh(part.mesh), self.material(part.material)) else {
                return Err(Error::Invalid(format!(
                    "{part:?} is from another app: add it to this one"
                )));
            };
            if part.name.is_some() && shape.name_of(part).is_none() {
                return Err(Error::Invalid(format!(
                    "{part:?} has a name that its shape lacks: list it in with_part_names"
                )));
            }
            around = Some(around.map_or(mesh.bounds(), |around| around.union(&mesh.bounds())));
        }
        if let Some(rest) = &mut shape.rest {
            let coarse = shape.levels[1..].iter().flat_map(|level| &level.1);
            let placed =
                rest.parts.iter().copied().chain(coarse.map(|&it| (it, Affine3A::IDENTITY)));
            let boxes = placed
                .filter_map(|(part, at)| Some(self.mesh(part.mesh)?.bounds().transformed(&at)));
            rest.bounds = boxes.reduce(|a, b| a.union(&b)).unwrap_or_default();
            around = around.map(|around| around.union(&rest.bounds));
        }
        shape.bounds = shape.bounds.or(around);
        Ok(ShapeId(push(&mut Arc::make_mut(&mut self.0).shapes, shape)))
    }

    /// Empties a shape, and frees those of its meshes and materials that no other shape uses. Ids are
    /// never used again. It takes time linear in the parts of all shapes.
    pub fn remove_shape(&mut self, id: ShapeId) {
        self.remove_shapes([id]);
    }

    /// Removes many shapes in the time that [one](Self::remove_shape) takes.
    pub fn remove_shapes(&mut self, ids: impl IntoIterator<Item = ShapeId>) {
        let Tables { meshes, materials, shapes } = Arc::make_mut(&mut self.0);
        let take =
            |id: ShapeId| Some(std::mem::replace(shapes.get_mut(id.index())?, Shape::new([])));
        let removed: Vec<_> = ids.into_iter().filter_map(take).collect();
        let used = shapes.iter().flat_map(Shape::all_parts).map(|part| (part.mesh, part.material));
        let (used_meshes, used_materials): (HashSet<_>, HashSet<_>) = used.unzip();
        for part in removed.iter().flat_map(Shape::all_parts) {
            meshes[part.mesh.index()].take_if(|_| !used_meshes.contains(&part.mesh));
            materials[part.material.index()].take_if(|_| !used_materials.contains(&part.material));
        }
    }

    /// A mesh that was added here.
    #[inline]
    pub fn mesh(&self, id: MeshId) -> Option<&Mesh> {
        self.0.meshes.get(id.index())?.as_deref()
    }

    /// A material that was added here.
    #[inline]
    pub fn material(&self, id: MaterialId) -> Option<&Material> {
        self.0.materials.get(id.index())?.as_ref()
    }

    /// A shape that was added here.
    #[inline]
    pub fn shape(&self, id: ShapeId) -> Option<&Shape> {
        self.0.shapes.get(id.index())
    }
}

fn push<T>(list: &mut Vec<T>, item: T) -> u32 {
    list.push(item);
    list.len() as u32 - 1
}
