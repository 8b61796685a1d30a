//! Sorts what is seen into batches of instances.
//!
//! Static entities are batched straight after culling, beside the `Pose` stage. Deformed and
//! late-placed ones follow it, and then all transparent parts, which share one order.

use std::ops::Range;

use ahash::AHashMap;
use glam::{Affine3A, Vec4};
use hecs::Entity;

use super::bounds::POINT;
use super::color::Color;
use super::spheres::sphere_around;
use super::{
    Assets, Batch, Bounds, Deformed, Drawable, Instance, MaterialId, Matrix3x4, MeshId, Opacity,
    Part, PartStyles, PlacedLate, RenderFrame, Seen, Shape, View,
};
use crate::{GlobalTransform, InheritedVisibility, Query, Res, ResMut, With, Without};

/// What all instances of a batch have in common, in the order that sorts batches.
type Key = (bool, MaterialId, MeshId, bool);

/// Instances in the order in which they were found, and what sorts them.
#[derive(Default)]
struct Unsorted {
    instances: Vec<Instance>,
    /// Each instance's index in `groups`.
    group_of: Vec<u32>,
    /// The distinct keys, each with its count.
    groups: Vec<(Key, u32)>,
    by_key: AHashMap<Key, u32>,
    /// The distance's bits above the instance's index.
    order: Vec<u64>,
    spare: Vec<u64>,
}

impl Unsorted {
    fn push(&mut self, key: Key, distance: u32, instance: Instance) {
        self.order.push(u64::from(distance) << 32 | self.instances.len() as u64);
        let group = *self.by_key.entry(key).or_insert_with(|| {
            self.groups.push((key, 0));
            self.groups.len() as u32 - 1
        });
        self.groups[group as usize].1 += 1;
        self.group_of.push(group);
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
        self.group_of.clear();
        self.groups.clear();
        self.by_key.clear();
        self.order.clear();
    }
}

fn batch_of((deformed, material, mesh, mirrored): Key, instances: Range<u32>) -> Batch {
    Batch { mesh, material, deformed, mirrored, instances }
}

#[derive(Default)]
struct ViewBuilder {
    view: View,
    opaque: Unsorted,
    transparent: Unsorted,
    /// The indices of the opaque groups, sorted by key.
    sorted: Vec<usize>,
}

impl ViewBuilder {
    #[inline(always)]
    fn add(
        &mut self,
        assets: &Assets,
        placed @ (_, drawable, _): (Entity, &Drawable, &Affine3A),
        (deformed, styles): (Option<&Deformed>, Option<&PartStyles>),
        measure: (f32, f32),
    ) {
        let Some(shape) = assets.shape(drawable.shape) else { return };
        match styles {
            None => {
                self.add_shape((assets, shape), placed, deformed, measure, |_| Some(drawable.tint))
            }
            Some(styles) => self.add_styled((assets, shape), placed, (deformed, styles), measure),
        }
    }

    /// It has its own copy of the loops, out of the way of an entity with no styles.
    #[inline(never)]
    fn add_styled(
        &mut self,
        (assets, shape): (&Assets, &Shape),
        placed @ (_, &Drawable { tint, .. }, _): (Entity, &Drawable, &Affine3A),
        (deformed, styles): (Option<&Deformed>, &PartStyles),
        measure: (f32, f32),
    ) {
        self.add_shape((assets, shape), placed, deformed, measure, |part| {
            shape.name_of(part).map_or(Some(tint), |name| styles.apply(name, tint))
        });
    }

    /// `tint_of` gives `None` for a part that is hidden.
    #[inline(always)]
    fn add_shape(
        &mut self,
        (assets, shape): (&Assets, &Shape),
        (entity, drawable, world): (Entity, &Drawable, &Affine3A),
        deformed: Option<&Deformed>,
        (distance, screen_size): (f32, f32),
        tint_of: impl Fn(&Part) -> Option<Color> + Copy,
    ) {
        if deformed.is_none()
            && let Some(parts) = shape.rest_parts(screen_size)
        {
            for (part, place) in parts {
                let placed = (entity, drawable, &(*world * *place));
                self.add_parts(assets, placed, std::slice::from_ref(part), None, distance, tint_of);
            }
            return;
        }
        let parts = shape.parts(screen_size);
        self.add_parts(assets, (entity, drawable, world), parts, deformed, distance, tint_of);
    }

    #[inline(always)]
    fn add_parts(
        &mut self,
        assets: &Assets,
        (entity, drawable, world): (Entity, &Drawable, &Affine3A),
        parts: &[Part],
        deformed: Option<&Deformed>,
        distance: f32,
        tint_of: impl Fn(&Part) -> Option<Color>,
    ) {
        let (palette, weights) = match deformed {
            Some(&Deformed { palette: Some(palette), weights }) => (palette, weights),
            Some(_) => return,
            None => (0, 0),
        };
        let (mut transform, mirrored) =
            (Matrix3x4::from(*world), world.matrix3.determinant() < 0.0);
        transform.0 = transform.0.map(|row| (Vec4::from(row) * drawable.scale.extend(1.0)).into());
        for part in parts {
            let Some(tint) = tint_of(part) else { continue };
            let key = (deformed.is_some(), part.material, part.mesh, mirrored);
            let (palette, weights) = (palette + part.first_joint, weights + part.first_weight);
            let instance =
                Instance { transform, tint, palette, weights, entity: entity.to_bits().get() };
            let blended =
                assets.material(part.material).is_some_and(|m| m.opacity == Opacity::Blended);
            if blended || tint[3] < 1.0 {
                self.transparent.push(key, !distance.to_bits(), instance);
            } else {
                self.opaque.push(key, distance.to_bits(), instance);
            }
        }
    }

    /// A counting sort by key, after the rough one by distance, so the cost is linear.
    fn finish_opaque(&mut self) {
        let Self { view, opaque, sorted, .. } = self;
        sorted.clear();
        sorted.extend(0..opaque.groups.len());
        sorted.sort_unstable_by_key(|&group| opaque.groups[group].0);
        let mut end = view.instances.len() as u32;
        for &group in &*sorted {
            // The count becomes the place of the group's next instance.
            let (key, next) = &mut opaque.groups[group];
            let first = end;
            end += std::mem::replace(next, first);
            view.opaque.push(batch_of(*key, first..end));
        }
        view.instances.resize(end as usize, bytemuck::Zeroable::zeroed());
        opaque.sort_roughly();
        for index in opaque.order.iter().map(|&entry| entry as u32 as usize) {
            let next = &mut opaque.groups[opaque.group_of[index] as usize].1;
            view.instances[*next as usize] = opaque.instances[index];
            *next += 1;
        }
        opaque.clear();
    }

    fn finish_transparent(&mut self) {
        let Self { view, transparent, .. } = self;
        transparent.order.sort_unstable();
        let key = |entry: &u64| {
            transparent.groups[transparent.group_of[*entry as u32 as usize] as usize].0
        };
        for run in transparent.order.chunk_by(|a, b| key(a) == key(b)) {
            let first = view.instances.len() as u32;
            view.instances
                .extend(run.iter().map(|&entry| transparent.instances[entry as u32 as usize]));
            view.transparent.push(batch_of(key(&run[0]), first..view.instances.len() as u32));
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
    drawables: Query<
        (&Drawable, &GlobalTransform, Option<&PartStyles>),
        (Without<Deformed>, Without<PlacedLate>),
    >,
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
            if let Some((drawable, global, styles)) = drawables.get(entity) {
                builder.add(
                    &assets,
                    (entity, drawable, &global.0),
                    (None, styles),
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
    deformed: Query<(&Drawable, &GlobalTransform, &Deformed, Option<&PartStyles>)>,
    late: Query<
        (
            Entity,
            &Drawable,
            &GlobalTransform,
            Option<&Deformed>,
            Option<&Bounds>,
            Option<&PartStyles>,
        ),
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
            if let Some((drawable, global, pose, styles)) = deformed.get(entity) {
                builder.add(
                    &assets,
                    (entity, drawable, &global.0),
                    (Some(pose), styles),
                    seen.measure(sight, entity),
                );
            }
        }
        for (entity, drawable, GlobalTransform(world), pose, bounds, styles) in &late {
            let has_rest = || assets.shape(drawable.shape).is_some_and(Shape::has_rest);
            let pose = pose.filter(|pose| pose.palette.is_some() || !has_rest());
            let of_shape = || Some(assets.shape(drawable.shape)?.culled_bounds(pose.is_some()));
            let bounds = bounds.or_else(of_shape).unwrap_or(&POINT);
            if visibility.is_visible(entity) && sight.frustum.may_see(bounds, world) {
                let (center, radius) = sphere_around(bounds, world);
                builder.add(
                    &assets,
                    (entity, drawable, world),
                    (pose, styles),
                    sight.measure(center.into(), radius),
                );
            }
        }
        builder.finish_opaque();
        builder.finish_transparent();
        std::mem::swap(view, &mut builder.view);
    }
}
