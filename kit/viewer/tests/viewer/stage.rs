//! A small scene, and ways to say what is in its picture.

use hecaton::prelude::*;
use hecaton::render::{
    Assets, Camera, Drawable, Material, Mesh, MorphTarget, Part, RenderFrame, Shape,
};
use hecaton_anim::{Keys, Model, ModelBuilder};
use hecaton_viewer::{Graphics, Picture, Window};

/// Seen from `eye`, with `focus` in the middle of 320 by 240 pixels.
pub fn stage(eye: Vec3, focus: Vec3) -> App {
    let (mut app, mut graphics) = (App::new(), Graphics::default());
    graphics.shadow_map_size = 1024;
    app.insert_resource(graphics).insert_resource(Window::default().with_size(320, 240));
    app.add_plugin(hecaton_viewer::plugin);
    app.spawn((Transform::from_translation(eye).looking_at(focus, Vec3::Y), Camera::default()));
    app
}

/// Looks level at the point 1 m above the origin, from 4 m away.
pub fn close_up() -> App {
    stage(Vec3::new(0.0, 1.0, 4.0), Vec3::Y)
}

pub fn shoot(app: &mut App) -> Picture {
    hecaton_viewer::screenshot(app).unwrap()
}

pub fn drawable(app: &mut App, mesh: Mesh, material: Material) -> Drawable {
    let assets = app.resource_mut::<Assets>();
    let part = Part::new(assets.add_mesh(mesh).unwrap(), assets.add_material(material));
    Drawable::new(assets.add_shape(Shape::new([part])).unwrap())
}

/// The pixel that shows a point in the world.
pub fn pixel_at(app: &App, picture: &Picture, point: Vec3) -> [u8; 4] {
    let view = &app.resource::<RenderFrame>().views[0];
    let clip = (view.clip_from_view * view.view_from_world).project_point3(point);
    assert!(clip.xy().abs().max_element() < 1.0, "{point} is out of view");
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    picture.pixel((width * (1.0 + clip.x) / 2.0) as u32, (height * (1.0 - clip.y) / 2.0) as u32)
}

/// The channel that is far stronger than both others, if one is.
pub fn hue([r, g, b, _]: [u8; 4]) -> Option<&'static str> {
    let named = [("red", r, g.max(b)), ("green", g, r.max(b)), ("blue", b, r.max(g))];
    named.into_iter().find(|&(_, own, rest)| own > 60 && own / 2 > rest).map(|found| found.0)
}

pub fn count(picture: &Picture, wanted: &str) -> usize {
    picture.pixels().iter().filter(|&&pixel| hue(pixel) == Some(wanted)).count()
}

pub fn brightness([r, g, b, _]: [u8; 4]) -> u32 {
    u32::from(r) + u32::from(g) + u32::from(b)
}

/// How many pixels differ by more than rounding.
pub fn differences(a: &Picture, b: &Picture) -> usize {
    let differs = |(a, b): &(&[u8; 4], &[u8; 4])| (0..3).any(|at| a[at].abs_diff(b[at]) > 3);
    a.pixels().iter().zip(b.pixels()).filter(differs).count()
}

pub const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
pub const GREEN: [f32; 4] = [0.0, 1.0, 0.0, 1.0];
pub const BLUE: [f32; 4] = [0.0, 0.0, 1.0, 1.0];

/// A capsule 2 m tall, in which each vertex has four joints and a morph target that fattens it.
pub fn worm_mesh() -> Mesh {
    let mut mesh = Mesh::capsule(0.25, 2.0);
    mesh.positions.iter_mut().for_each(|position| position.y += 1.0);
    let mut fat = MorphTarget::default();
    for position in &mesh.positions {
        let pulls = [0.0, 0.5, 1.0, 1.5].map(|y: f32| 1.0 / (0.2 + (position.y - y).powi(2)));
        mesh.joints.push([0, 1, 2, 3]);
        mesh.weights.push(pulls.map(|pull| pull / pulls.iter().sum::<f32>()));
        fat.positions.push(position.with_y(0.0));
    }
    mesh.morph_targets.push(fat);
    mesh.normals.clear();
    mesh
}

/// The worm, with the clip `curl`, which bends and fattens it over a second.
pub fn worm() -> Model {
    let (mut model, mut joints) = (ModelBuilder::new(), Vec::new());
    for (name, rise) in [("a", 0.0), ("b", 0.5), ("c", 0.5), ("d", 0.5)] {
        let rest = Transform::from_xyz(0.0, rise, 0.0);
        joints.push(model.add_joint(name, joints.last().copied(), rest));
    }
    let bind = |&joint: &usize| (joint, Affine3A::from_translation(Vec3::Y * -0.5 * joint as f32));
    let skin = model.add_skin(joints.iter().map(bind));
    let fat = model.add_morph_weights(joints[0], [("fat", 0.0)]);
    model.add_mesh(worm_mesh(), &Material::default(), joints[0], Some(skin));
    let curl = model.add_clip("curl").curve(fat, Keys::linear([(0.0, 0.0), (1.0, 1.0)]));
    for &joint in &joints[1..] {
        let bent = Quat::from_rotation_z(0.7) * Quat::from_rotation_y(0.4);
        curl.rotation(joint, Keys::linear([(0.0, Quat::IDENTITY), (1.0, bent)]));
    }
    model.build().unwrap()
}

pub fn spawn_worm(app: &mut App, model: &Model, look: Drawable, at: Vec3, seconds: f32) -> Entity {
    let mut animator = model.animator();
    animator.play("curl").unwrap().seek(seconds);
    app.spawn((Transform::from_translation(at), look, animator))
}
