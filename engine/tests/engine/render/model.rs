//! Culling and batching against a model that projects every corner of every box.

use fastrand::Rng;
use hecaton::glam::{BVec3, Mat4, Vec4};
use hecaton::prelude::*;
use hecaton::render::*;

use super::{drawable, stage};
use crate::harness::*;

/// How far the box reaches past the plane that it is most outside of. Below 0 it cannot be seen.
fn reach(view: &View, bounds: Bounds, world: Affine3A) -> f32 {
    let rows = (view.clip_from_view * Mat4::from(view.view_from_world)).transpose();
    let [x, y, z, w] = [rows.x_axis, rows.y_axis, rows.z_axis, rows.w_axis];
    let corner = |n: u8| {
        let corner =
            Vec3::select(BVec3::new(n & 1 > 0, n & 2 > 0, n & 4 > 0), bounds.min(), bounds.max());
        world.transform_point3(corner).extend(1.0)
    };
    let furthest = |plane: Vec4| {
        (0..8).map(|n| plane.dot(corner(n))).fold(f32::MIN, f32::max) / plane.truncate().length()
    };
    [w + x, w - x, w + y, w - y, z, w - z].map(furthest).into_iter().fold(f32::MAX, f32::min)
}

fn edit(app: &mut App, random: &mut Rng, shapes: &[Drawable], all: &mut Vec<Entity>) {
    let shape = random.choice(shapes).unwrap().with_tint([
        1.0,
        1.0,
        1.0,
        [1.0, 1.0, 0.5][random.usize(..3)],
    ]);
    let (place, mut edit) = (placement(random, 40.0), app.edit());
    let (Some(&entity), roll @ 0..12) = (random.choice(&*all), random.u8(..16)) else {
        return all.push(edit.spawn((place, shape)));
    };
    let mut posed = Deformed::default();
    posed.palette = Some(0);
    let bounds = Bounds { center: point(random, 5.0), half_extents: point(random, 8.0).abs() };
    match roll {
        0 => drop(edit.despawn(entity)),
        1 => drop(edit.remove::<Drawable>(entity)),
        2 => drop(edit.insert(entity, (shape,))),
        3 => drop(edit.insert(entity, (bounds,))),
        4 => drop(edit.remove::<Bounds>(entity)),
        5 => drop(edit.insert(entity, (Visibility::Hidden,))),
        6 => drop(edit.remove::<Visibility>(entity)),
        7 => drop(edit.insert(entity, (posed,))),
        8 if random.bool() => drop(edit.insert(entity, (PlacedLate,))),
        8 => drop(edit.remove::<PlacedLate>(entity)),
        _ => drop(edit.insert(entity, (place,))),
    }
}

/// Returns the number of instances.
fn check(app: &App, view: &View, all: &[Entity]) -> usize {
    let assets = app.resource::<Assets>();
    let shape = |entity| assets.shape(app.get::<Drawable>(entity)?.shape);
    let bounds = |entity| app.get(entity).copied().unwrap_or(shape(entity).unwrap().bounds());
    let world = |entity| matrix(app.get(entity).unwrap());
    let eye = app.get::<Transform>(view.camera).unwrap().translation;
    let mut drawn = Vec::new();
    let mut distances = |batch: &Batch, transparent: bool| -> Vec<f32> {
        let blended = assets.material(batch.material).unwrap().opacity == Opacity::Blended;
        let each = |instance: &Instance| {
            let entity = Entity::from_bits(instance.entity).unwrap();
            assert!(Affine3A::from(instance.transform).abs_diff_eq(world(entity), 1e-4));
            assert_eq!(instance.tint, app.get::<Drawable>(entity).unwrap().tint);
            assert_eq!(batch.mirrored, world(entity).matrix3.determinant() < 0.0);
            assert_eq!(batch.deformed, app.get::<Deformed>(entity).is_some());
            assert_eq!(transparent, blended || instance.tint[3] < 1.0);
            drawn.push((entity, batch.mesh, batch.material));
            world(entity).transform_point3(bounds(entity).center).distance(eye)
        };
        let range = batch.instances.start as usize..batch.instances.end as usize;
        view.instances[range].iter().map(each).collect()
    };
    for batch in &view.opaque {
        assert!(distances(batch, false).is_sorted_by(|near, far| *near <= far * 1.01));
    }
    let blended: Vec<_> =
        view.transparent.iter().flat_map(|batch| distances(batch, true)).collect();
    assert!(blended.is_sorted_by(|far, near| *near <= far + 1e-3));
    let is_late = |batch: &Batch| {
        let first = Entity::from_bits(view.instances[batch.instances.start as usize].entity);
        app.get::<PlacedLate>(first.unwrap()).is_some()
    };
    let keys = view
        .opaque
        .iter()
        .map(|b| (b.deformed, !b.deformed && is_late(b), b.material, b.mesh, b.mirrored));
    assert!(keys.is_sorted_by(|a, b| a < b), "opaque batches are sorted, and none is split");

    let mut expected = Vec::new();
    for &entity in all.iter().filter(|&&e| shape(e).is_some() && app.get::<Visibility>(e).is_none())
    {
        let reach = reach(view, bounds(entity), world(entity));
        // Rounding may decide a box that only just touches a plane.
        if if reach.abs() < 0.01 { drawn.iter().any(|one| one.0 == entity) } else { reach > 0.0 } {
            expected.extend(
                shape(entity).unwrap().parts(1.0).iter().map(|p| (entity, p.mesh, p.material)),
            );
        }
    }
    assert_eq!(drawn.len(), view.instances.len());
    assert_eq!(sorted(drawn), sorted(expected));
    view.instances.len()
}

#[test]
fn every_view_holds_exactly_what_a_plain_model_sees_under_random_edits() {
    for seed in 0..6 {
        let (mut random, (mut app, [a, b, c])) =
            (Rng::with_seed(seed), stage(1 + seed as usize % 3));
        *app.world().query_mut::<&mut Camera>().into_iter().next().unwrap() =
            Camera::default().with_range(1.0, 35.0);
        let glass = app.resource_mut::<Assets>().add_material(Material::new([1.0, 1.0, 1.0, 0.3]));
        let shapes =
            [Shape::new([a]), Shape::new([c, b]), Shape::new([a, Part::new(b.mesh, glass)])];
        let (shapes, mut all) = (shapes.map(|shape| drawable(&mut app, shape)), Vec::new());
        let cameras =
            [Projection::Perspective(1.5), Projection::Orthographic(30.0)].map(|projection| {
                app.spawn((
                    Transform::IDENTITY,
                    Camera::new(projection).with_aspect(0.7).with_range(2.0, 50.0),
                ))
            });
        let mut instances = 0;
        for _ in 0..20 {
            for _ in 0..random.choice([0, 2, 300]).unwrap() {
                edit(&mut app, &mut random, &shapes, &mut all);
            }
            let place = Transform::from_translation(point(&mut random, 30.0));
            *app.edit().get_mut(random.choice(cameras).unwrap()).unwrap() =
                place.looking_at(point(&mut random, 10.0), Vec3::Y);
            frame(&mut app, 0);
            let views = &app.resource::<RenderFrame>().views;
            assert_eq!(views.len(), 3);
            instances += views.iter().map(|view| check(&app, view, &all)).sum::<usize>();
        }
        assert!(instances > 500, "seed {seed} drew only {instances}");
    }
}
