//! Finds what each camera sees.
//!
//! Bounding spheres are kept from the change feed, so what stands still costs one SIMD lane a view.
//! Only a sphere that straddles a plane has its box tested.

use fearless_simd::Level;
use glam::{Affine3A, Vec3};
use hecs::Entity;

use super::camera::Frustum;
use super::spheres::{Block, sphere_around};
use super::{Assets, Bounds, Camera, Drawable, PlacedLate};
use crate::id_set::{IdSet, bits};
use crate::{
    Changes, Error, GlobalTransform, InheritedVisibility, Local, Parallel, Query, Res, ResMut,
};

const MAX_CAMERAS: usize = 64;

/// What one camera sees in this frame.
pub struct Sight {
    pub(super) entity: Entity,
    pub(super) camera: Camera,
    pub(super) view_from_world: Affine3A,
    pub(super) frustum: Frustum,
    eye: Vec3,
    half_height: (f32, f32),
    ids: IdSet,
    entities: Vec<Entity>,
}

crate::opaque_debug!(Sight);

impl Sight {
    /// The camera's entity.
    pub fn camera(&self) -> Entity {
        self.entity
    }

    /// The visible entities with [`Bounds`] or a [`Drawable`], in the order of their ids.
    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    /// A sphere's distance from the camera, and its diameter as a share of the picture's height.
    #[inline]
    pub(super) fn measure(&self, center: Vec3, radius: f32) -> (f32, f32) {
        let distance = center.distance(self.eye);
        (distance, radius / (self.half_height.0 + self.half_height.1 * distance).max(1e-6))
    }
}

/// A resource with the results of culling, from the `Cull` stage on.
#[derive(Default)]
pub struct Seen {
    sights: Vec<Sight>,
    spheres: Vec<Block>,
}

crate::opaque_debug!(Seen);

impl Seen {
    /// One for each camera, in their order.
    pub fn sights(&self) -> &[Sight] {
        &self.sights
    }

    /// The largest share of any picture's height that a live entity covers, if a camera sees it.
    #[inline]
    pub fn screen_size(&self, entity: Entity) -> Option<f32> {
        let seeing = self.sights.iter().filter(|sight| sight.ids.contains(entity.id()));
        seeing.map(|sight| self.measure(sight, entity).1).reduce(f32::max)
    }

    #[inline]
    pub(super) fn measure(&self, sight: &Sight, seen: Entity) -> (f32, f32) {
        let (center, radius) = self.spheres[seen.id() as usize / 64].get(seen.id() as usize % 64);
        sight.measure(center, radius)
    }

    fn aim(&mut self, cameras: &[(Entity, Camera, Affine3A)]) {
        let mut old = std::mem::take(&mut self.sights);
        old.truncate(cameras.len());
        for (index, &(entity, camera, world)) in cameras.iter().enumerate() {
            let (ids, entities) = match old.get_mut(index) {
                Some(old) => (std::mem::take(&mut old.ids), std::mem::take(&mut old.entities)),
                None => Default::default(),
            };
            let view_from_world = world.inverse();
            let (frustum, half_height) =
                (Frustum::new(&camera, &view_from_world), camera.half_height());
            let eye = world.translation.into();
            let sight =
                Sight { entity, camera, view_from_world, frustum, eye, half_height, ids, entities };
            if index < old.len() { old[index] = sight } else { old.push(sight) }
        }
        self.sights = old;
    }
}

#[derive(Default)]
pub(super) struct Scratch {
    cameras: Vec<(Entity, Camera, Affine3A)>,
    stale: IdSet,
    refresh: Parallel,
    test: Parallel,
}

pub(super) fn cull(
    cameras: Query<(Entity, &Camera, &GlobalTransform)>,
    (globals, bounds, drawables, late): (
        Changes<GlobalTransform>,
        Changes<Bounds>,
        Changes<Drawable>,
        Changes<PlacedLate>,
    ),
    assets: Res<Assets>,
    visibility: Res<InheritedVisibility>,
    seen: ResMut<Seen>,
    mut scratch: Local<Scratch>,
) -> Result<(), Error> {
    let (seen, scratch) = (seen.into_inner(), &mut *scratch);
    let box_of = |id: u32| {
        let of_shape = || Some(assets.shape(drawables.by_id(id)?.1.shape)?.culled_bounds(false));
        let local = bounds.by_id(id).map(|(_, bounds)| bounds).or_else(of_shape)?;
        Some((local, globals.by_id(id).filter(|_| late.by_id(id).is_none())?.1))
    };

    let stale = &mut scratch.stale;
    if globals.add_ids_to(stale)
        | bounds.add_ids_to(stale)
        | drawables.add_ids_to(stale)
        | late.add_ids_to(stale)
    {
        seen.spheres.resize(seen.spheres.len().max(stale.word_count()), Block::EMPTY);
        scratch.refresh.for_each_mut(&mut seen.spheres, |index, block| {
            for lane in bits(stale.word(index)) {
                let found = box_of(index as u32 * 64 + lane);
                block.set(
                    lane as usize,
                    found.map(|(local, global)| sphere_around(local, &global.0)),
                );
            }
        });
        stale.clear();
    }

    scratch.cameras.clear();
    scratch
        .cameras
        .extend(cameras.iter().map(|(entity, camera, global)| (entity, *camera, global.0)));
    scratch.cameras.sort_unstable_by_key(|&(entity, camera, _)| (camera.order, entity));
    scratch.cameras.truncate(MAX_CAMERAS);
    seen.aim(&scratch.cameras);

    let (level, spheres) = (Level::new(), &seen.spheres);
    for Sight { frustum, ids, entities, .. } in &mut seen.sights {
        ids.grow(spheres.len() * 64);
        scratch.test.for_each_range(spheres.len(), |blocks| {
            for index in blocks {
                let (inside, straddling) = if spheres[index].present == 0 {
                    (0, 0)
                } else {
                    spheres[index].test(level, frustum)
                };
                let box_is_seen = |lane: &u32| {
                    box_of(index as u32 * 64 + lane)
                        .is_some_and(|(local, global)| frustum.may_see(local, &global.0))
                };
                let word = bits(straddling)
                    .filter(box_is_seen)
                    .fold(inside, |word, lane| word | 1 << lane);
                ids.set_word(index, word & !visibility.hidden.word(index));
            }
        });
        entities.clear();
        ids.iter().for_each(|id| entities.extend(globals.by_id(id).map(|(entity, _)| entity)));
    }
    if cameras.len() > MAX_CAMERAS {
        return Err(Error::Invalid(format!(
            "only the first {MAX_CAMERAS} of {} cameras have a view",
            cameras.len()
        )));
    }
    Ok(())
}
