//! Primitives, and giving assets back.

use hecaton::prelude::*;
use hecaton::render::*;

use super::{ahead, drawable, stage};

/// The box around each instance's vertices in the world.
fn drawn(app: &mut App) -> Vec<Bounds> {
    app.update().unwrap();
    let frame = app.resource::<RenderFrame>();
    let (view, mut boxes) = (&frame.views[0], Vec::new());
    for batch in &view.opaque {
        let mesh = frame.assets.mesh(batch.mesh).unwrap();
        for index in batch.instances.clone() {
            boxes.push(mesh.bounds().transformed(&view.instances[index as usize].transform.into()));
        }
    }
    boxes
}

#[test]
fn a_primitive_is_drawn_at_its_size_until_it_is_removed() {
    let (mut app, _) = stage(1);
    let thing = app.add_plugin(primitives).spawn((ahead(20.0),));
    for (primitive, size) in [
        (Primitive::cuboid(Vec3::new(1.0, 2.0, 3.0), color::RED), [1.0, 2.0, 3.0]),
        (Primitive::sphere(2.0, color::RED), [4.0; 3]),
        (Primitive::capsule(0.4, 1.8, color::RED), [0.8, 1.8, 0.8]),
        (Primitive::plane(Vec2::new(5.0, 7.0), color::RED), [5.0, 0.0, 7.0]),
    ] {
        app.edit().insert(thing, (primitive,)).unwrap();
        let [bounds] = drawn(&mut app)[..] else { panic!("{primitive:?} is not drawn once") };
        assert!((bounds.half_extents * 2.0).abs_diff_eq(size.into(), 1e-3), "{bounds:?}");
        assert!(bounds.center.abs_diff_eq(Vec3::Z * -20.0, 1e-3));
    }
    app.edit().remove::<Primitive>(thing);
    assert!(drawn(&mut app).is_empty());
}

#[test]
fn a_long_primitive_is_not_culled_by_its_centre() {
    let (mut app, _) = stage(1);
    let wall = Primitive::cuboid(Vec3::new(1.0, 1.0, 100.0), color::GRAY);
    app.add_plugin(primitives).spawn((ahead(-30.0), wall));
    assert_eq!(drawn(&mut app).len(), 1);
}

#[test]
fn round_and_flat_meshes_face_outwards() {
    for mesh in [Mesh::capsule(0.5, 2.0), Mesh::sphere(1.0), Mesh::plane(Vec2::ONE)] {
        for corners in mesh.indices.chunks(3) {
            let [a, b, c] = [0, 1, 2].map(|at| mesh.positions[corners[at] as usize]);
            assert!((b - a).cross(c - a).dot(mesh.normals[corners[0] as usize]) > -1e-6);
        }
    }
}

#[test]
fn removing_a_shape_frees_only_what_no_other_uses() {
    let (mut app, [own, shared, _]) = stage(1);
    let old = drawable(&mut app, Shape::new([own, shared]));
    let kept = drawable(&mut app, Shape::new([shared]));
    app.spawn((ahead(5.0), old));
    app.spawn((ahead(5.0), kept));
    let assets = app.resource_mut::<Assets>();
    assets.remove_shape(old.shape);
    assert!(assets.mesh(own.mesh).is_none() && assets.mesh(shared.mesh).is_some());
    assert!(assets.material(shared.material).is_some());
    assert_eq!(drawn(&mut app).len(), 1);
}

#[test]
fn a_shape_that_takes_the_place_of_a_primitive_stays() {
    let (mut app, parts) = super::stage(1);
    let model = super::drawable(&mut app, hecaton::render::Shape::new(parts));
    let hero = app
        .add_plugin(hecaton::render::primitives)
        .spawn((super::ahead(5.0), Primitive::default()));
    assert_eq!(super::views(&mut app)[0].instances.len(), 1);
    app.edit().remove::<Primitive>(hero);
    app.edit().insert(hero, (model,)).unwrap();
    assert_eq!(super::views(&mut app)[0].instances.len(), 3);
}
