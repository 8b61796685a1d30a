//! Sorts what is seen into batches of instances.
//!
//! Static entities are batched straight after culling, beside the `Pose` stage. Deformed and
//! late-placed ones follow it, and then all transparent parts, which share one order.

use glam::{Affine3A, Vec4};
use hecs::Entity;

use super::spheres::sphere_around;
use super::{
    Assets, Batch, Bounds, Deformed, Drawable, Instance, MaterialId, Matrix3x4, MeshId, Opacity,
    PlacedLate, RenderFrame, Seen, View,
};
use crate::{GlobalTransform, InheritedVisibility, Query, Res, ResMut, With, Without};

/// What all instances of a batch have in common, in the order that sorts batches.
type Key = (bool, MaterialId, MeshId, bool);

/// Instances in the order in which they were found, and the keys that sort them.
#[derive(Default)]
struct Unsorted {
    instances: Vec<Instance>,
    keys: Vec<Key>,
    /// The distance's bits above the instance's index.
    order: Vec<u64>,
    spare: Vec<u64>,
}

impl Unsorted {
    fn push(&mut self, key: Key, distance: u32, instance: Instance) {
        self.order.push(u64::from(distance) << 32 | self.instances.len() as u64);
        self.keys.push(key);
        self.instances.push(instance);
    }

    /// Sorts by the top 16 bits of the distance, which tell apart a difference of 1%.
    fn sort_roughly(&mut self) {
        self.spare.resize(self.order.len(), 0);
        for shift in [48, 56] {
            let (digit, mut starts) = (|entry: u64| usize::from((entry >> shift) as u8), [0; 257]);
            self.order.iter().for_each(|&entry| starts[digit(entry) + 1] += 1);
            (1..256).for_each(|at| starts[at] += starts[at - 1]);
            for &entry in &self.order {
                self.spare[starts[digit(entry)]] = entry;
                starts[digit(entry)] += 1;
            }
            std::mem::swap(&mut self.order, &mut self.spare);
        }
    }

    fn clear(&mut self) {
        self.instances.clear();
        self.keys.clear();
        self.order.clear();
    }
}

fn batch_of((deformed, material, mesh, mirrored): Key, first: usize) -> Batch {
    Batch { mesh, material, deformed, mirrored, instances: first as u32..first as u32 }
}

#[derive(Default)]
struct ViewBuilder {
    view: View,
    opaque: Unsorted,
    transparent: Unsorted,
    /// The distinct keys among the opaque instances, sorted, each with its count.
    groups: Vec<(Key, u32)>,
}

impl ViewBuilder {
    #[inline]
    fn add(
        &mut self,
        assets: &Assets,
        (entity, drawable, world): (Entity, &Drawable, &Affine3A),
        deformed: Option<&Deformed>,
        (distance, screen_size): (f32, f32),
    ) {
        let Some(shape) = assets.shape(drawable.shape) else { return };
        let (palette, weights) = match deformed {
            Some(&Deformed { palette: Some(palette), weights }) => (palette, weights),
            Some(_) => return,
            None => (0, 0),
        };
        let (mut transform, mirrored) =
            (Matrix3x4::from(*world), world.matrix3.determinant() < 0.0);
        transform.0 = transform.0.map(|row| (Vec4::from(row) * drawable.scale.extend(1.0)).into());
        for part in shape.parts(screen_size) {
            let key = (deformed.is_some(), part.material, part.mesh, mirrored);
            let (palette, weights) = (palette + part.first_joint, weights + part.first_weight);
            let instance = Instance {
                transform,
                tint: drawable.tint,
                palette,
                weights,
                entity: entity.to_bits().get(),
            };
            let blended =
                assets.material(part.material).is_some_and(|m| m.opacity == Opacity::Blended);
            if blended || drawable.tint[3] < 1.0 {
                self.transparent.push(key, !distance.to_bits(), instance);
            } else {
                self.opaque.push(key, distance.to_bits(), instance);
            }
        }
    }

    /// A counting sort by key, after the rough one by distance, so the cost is linear.
    fn finish_opaque(&mut self) {
        let Self { view, opaque, groups, .. } = self;
        let find =
            |groups: &[(Key, u32)], key: &Key| groups.binary_search_by(|group| group.0.cmp(key));
        groups.clear();
        for key in &opaque.keys {
            match find(groups, key) {
                Ok(at) => groups[at].1 += 1,
                Err(at) => groups.insert(at, (*key, 1)),
            }
        }
        let (first_batch, mut end) = (view.opaque.len(), view.instances.len());
        for &(key, count) in &*groups {
            view.opaque.push(batch_of(key, end));
            end += count as usize;
        }
        view.instances.resize(end, bytemuck::Zeroable::zeroed());
        opaque.sort_roughly();
        for index in opaque.order.iter().map(|&entry| entry as u32 as usize) {
            let (Ok(group) | Err(group)) = find(groups, &opaque.keys[index]);
            let filled = &mut view.opaque[first_batch + group].instances.end;
            view.instances[*filled as usize] = opaque.instances[index];
            *filled += 1;
        }
        opaque.clear();
    }

    fn finish_transparent(&mut self) {
        let Self { view, transparent, .. } = self;
        transparent.order.sort_unstable();
        let key = |entry: &u64| transparent.keys[*entry as u32 as usize];
        for run in transparent.order.chunk_by(|a, b| key(a) == key(b)) {
            let mut batch = batch_of(key(&run[0]), view.instances.len());
            view.instances
                .extend(run.iter().map(|&entry| transparent.instances[entry as u32 as usize]));
            batch.instances.end = view.instances.len() as u32;
            view.transparent.push(batch);
        }
        transparent.clear();
    }
}

/// The views being built, apart from the `RenderFrame` so that the `Pose` stage can write that.
#[derive(Default)]
pub(super) struct Staging(Vec<ViewBuilder>);

pub(super) fn batch_static(
    seen: Res<Seen>,
    assets: Res<Assets>,
    drawables: Query<(&Drawable, &GlobalTransform), (Without<Deformed>, Without<PlacedLate>)>,
    mut staging: ResMut<Staging>,
) {
    staging.0.resize_with(seen.sights().len(), ViewBuilder::default);
    for (sight, builder) in seen.sights().iter().zip(&mut staging.0) {
        let view = &mut builder.view;
        (view.camera, view.view_from_world) = (sight.entity, sight.view_from_world);
        view.clip_from_view = sight.camera.clip_from_view();
        view.instances.clear();
        view.opaque.clear();
        view.transparent.clear();
        for &entity in sight.entities().iter().take_while(|_| !drawables.is_empty()) {
            if let Some((drawable, global)) = drawables.get(entity) {
                builder.add(
                    &assets,
                    (entity, drawable, &global.0),
                    None,
                    seen.measure(sight, entity),
                );
            }
        }
        builder.finish_opaque();
    }
}

pub(super) fn batch_deformed(
    seen: Res<Seen>,
    assets: Res<Assets>,
    visibility: Res<InheritedVisibility>,
    deformed: Query<(&Drawable, &GlobalTransform, &Deformed)>,
    late: Query<
        (Entity, &Drawable, &GlobalTransform, Option<&Deformed>, Option<&Bounds>),
        With<PlacedLate>,
    >,
    mut staging: ResMut<Staging>,
    mut frame: ResMut<RenderFrame>,
) {
    frame.number += 1;
    frame.assets = assets.clone();
    frame.views.resize_with(staging.0.len(), View::default);
    for ((sight, builder), view) in seen.sights().iter().zip(&mut staging.0).zip(&mut frame.views) {
        for &entity in sight.entities().iter().take_while(|_| !deformed.is_empty()) {
            if let Some((drawable, global, pose)) = deformed.get(entity) {
                builder.add(
                    &assets,
                    (entity, drawable, &global.0),
                    Some(pose),
                    seen.measure(sight, entity),
                );
            }
        }
        for (entity, drawable, GlobalTransform(world), pose, bounds) in &late {
            let of_shape = || assets.shape(drawable.shape).map(|shape| shape.bounds());
            let bounds = bounds.copied().or_else(of_shape).unwrap_or_default();
            let (centre, radius) = sphere_around(&bounds, world);
            if visibility.is_visible(entity) && sight.frustum.may_see(&bounds, world) {
                builder.add(
                    &assets,
                    (entity, drawable, world),
                    pose,
                    sight.measure(centre.into(), radius),
                );
            }
        }
        builder.finish_opaque();
        builder.finish_transparent();
        std::mem::swap(view, &mut builder.view);
    }
}
