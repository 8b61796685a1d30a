//! A model with no animator is drawn and culled in its rest pose.

use hecaton::prelude::*;
use hecaton::render::{Assets, Drawable, Material, Mesh, MorphTarget, RenderFrame};
use hecaton_anim::{Follower, Model, ModelBuilder};

use crate::app::{FRAME, stage};
use crate::gltf_writer::Gltf;
use crate::plain_model::Plain;
use crate::rigs::*;

fn drawn(model: &Model, place: Transform, animated: bool) -> Vec<[Vec3; 3]> {
    let mut app = stage(1);
    let shape = model.add_shape(app.resource_mut()).unwrap();
    let entity = app.spawn((place, Drawable::new(shape)));
    if animated {
        app.edit().insert(entity, (model.animator(),)).unwrap();
    }
    triangles(&mut app)
}

/// The triangles that a renderer would draw, in the world, with counter-clockwise fronts.
fn triangles(app: &mut App) -> Vec<[Vec3; 3]> {
    app.advance(FRAME).unwrap();
    let (frame, mut triangles) = (app.resource::<RenderFrame>(), Vec::new());
    for batch in &frame.views[0].opaque {
        let mesh = frame.assets.mesh(batch.mesh).unwrap();
        for instance in batch.instances.clone().map(|at| frame.views[0].instances[at as usize]) {
            let vertex = |index: u32| {
                let (at, mut position) = (index as usize, mesh.positions[index as usize]);
                if batch.deformed {
                    let weights = &frame.weights[instance.weights as usize..];
                    let targets = mesh.morph_targets.iter().zip(weights);
                    position += targets.map(|(it, &share)| it.positions[at] * share).sum::<Vec3>();
                    let joints = mesh.joints.get(at).copied().unwrap_or_default();
                    let shares = mesh.weights.get(at).copied().unwrap_or([1.0, 0.0, 0.0, 0.0]);
                    let pull = |(joint, share): (u16, f32)| {
                        let matrix = frame.palettes[instance.palette as usize + usize::from(joint)];
                        Affine3A::from(matrix).transform_point3(position) * share
                    };
                    position = joints.into_iter().zip(shares).map(pull).sum();
                }
                Affine3A::from(instance.transform).transform_point3(position)
            };
            for &[a, b, c] in mesh.indices.as_chunks().0 {
                triangles.push(if batch.mirrored { [a, c, b] } else { [a, b, c] }.map(vertex));
            }
        }
    }
    triangles
}

/// A wall, and a door that is the same 1 m cube in a place of its own.
fn doorway(door: Transform) -> Model {
    let mut model = ModelBuilder::new();
    let wall = model.add_joint("wall", None, Transform::from_xyz(0.0, 1.0, 0.0));
    let door = model.add_joint("door", Some(wall), door);
    model.add_mesh(Mesh::cuboid(Vec3::ONE), &Material::default(), door, None);
    model.build().unwrap()
}

fn middle(triangles: &[[Vec3; 3]]) -> Vec3 {
    triangles.as_flattened().iter().sum::<Vec3>() / (3 * triangles.len()) as f32
}

#[test]
fn a_mesh_on_a_child_node_is_drawn_in_its_place() {
    let model = doorway(Transform::from_xyz(-0.82, 0.0, 0.0));
    for model in [Model::from_bytes(&model.to_baked().unwrap()).unwrap(), model] {
        let found = middle(&drawn(&model, Transform::from_xyz(0.0, 0.0, 1.0), false));
        assert_near(found, [-0.82, 1.0, 1.0]);
    }
}

#[test]
fn it_is_culled_by_its_rest_pose() {
    // The picture ends at x = 10.26, and the cube reaches 0.5 to each side of x = 30.
    let mut model = ModelBuilder::new();
    let mut cube = Mesh::cuboid(Vec3::ONE);
    cube.positions.iter_mut().for_each(|position| position.x += 10.0);
    model.add_joint("far", None, Transform::from_xyz(20.0, 0.0, 0.0));
    model.add_mesh(cube, &Material::default(), 0, None);
    let model = model.build().unwrap();
    let is_drawn = |x| !drawn(&model, Transform::from_xyz(x, 0.0, 0.0), false).is_empty();
    assert_eq!([-30.0, -19.5, -18.0, 0.0].map(is_drawn), [true, true, false, false]);
}

#[test]
fn skins_and_morph_weights_are_drawn_as_an_animator_at_rest_would() {
    let mut morphing = ModelBuilder::new();
    let (mut cube, mut target) = (Mesh::cuboid(Vec3::ONE), MorphTarget::default());
    target.positions = cube.positions.clone();
    cube.morph_targets.push(target);
    morphing.add_joint("", None, Transform::from_xyz(1.0, 0.0, 0.0));
    morphing.add_morph_weights(0, [("fat", 0.5)]);
    morphing.add_mesh(cube, &Material::default(), 0, None);
    let known = [
        morphing.build().unwrap(),
        Model::from_bytes(&Gltf::triangle().glb()).unwrap(),
        Model::from_bytes(include_bytes!("fixtures/triangle-v1.model")).unwrap(),
    ];
    let random = (0..10).map(|seed| Plain::random(&mut fastrand::Rng::with_seed(seed)).build());
    for model in known.into_iter().chain(random) {
        let [still, posed] = [false, true].map(|it| drawn(&model, Transform::IDENTITY, it));
        assert!(!still.is_empty() && still.len() == posed.len());
        for (still, posed) in still.iter().zip(&posed) {
            (0..3).for_each(|corner| assert_near(still[corner], posed[corner]));
        }
    }
}

#[test]
fn a_mirrored_node_is_not_drawn_inside_out() {
    let mirror = Transform::IDENTITY.with_scale(Vec3::new(-1.0, 1.0, 1.0));
    for place in [Transform::IDENTITY, mirror] {
        for animated in [false, true] {
            let triangles = drawn(&doorway(mirror), place, animated);
            let faces_out = |&[a, b, c]: &[Vec3; 3]| (b - a).cross(c - a).dot(a - Vec3::Y) > 0.0;
            assert!(triangles.len() == 12 && triangles.iter().all(faces_out));
        }
    }
}

#[test]
fn a_model_with_no_animator_holds_its_attachments_at_rest() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let mut glove = ModelBuilder::new();
    let (mut mesh, mut target) = (Mesh::cuboid(Vec3::ONE), MorphTarget::default());
    target.positions = vec![Vec3::X; 24];
    mesh.morph_targets.push(target);
    glove.add_joint("hand", None, Transform::IDENTITY);
    glove.add_morph_weights(0, [("loose", 0.5)]);
    glove.add_mesh(mesh, &Material::default(), 0, None);
    let glove = glove.build().unwrap().add_follower_shape(&model, app.resource_mut()).unwrap();

    let statue = app.spawn((Transform::from_xyz(0.0, 0.0, 1.0),));
    app.spawn((Transform::IDENTITY, Drawable::new(glove), Parent(statue), Follower));
    let sword = app.spawn((Transform::IDENTITY, Parent(statue), model.socket("hand").unwrap()));
    assert_near(middle(&triangles(&mut app)), [0.5, 2.0, 1.0]);
    assert_near(app.get::<GlobalTransform>(sword).unwrap().translation(), [0.0, 2.0, 1.0]);
}

#[test]
#[ignore = "needs models, in the folders named by HECATON_RIGS"]
fn real_models_are_drawn_as_an_animator_at_rest_would() {
    let folders = std::env::var_os("HECATON_RIGS").expect("HECATON_RIGS");
    let files = std::env::split_paths(&folders).flat_map(|folder| folder.read_dir().unwrap());
    let models: Vec<_> = files.filter_map(|file| Model::load(file.unwrap().path()).ok()).collect();
    assert!(!models.is_empty());
    for model in models.iter().filter(|model| model.meshes().len() > 0) {
        let far = Transform::from_xyz(0.0, 0.0, -30.0).with_scale(Vec3::splat(0.1));
        let [still, posed] = [false, true].map(|it| drawn(model, far, it));
        assert_eq!(still.len(), posed.len());
        for triangle in still.iter().step_by(still.len().div_ceil(200)) {
            let is_same =
                |other: &[Vec3; 3]| (0..3).all(|at| other[at].distance(triangle[at]) < 1e-4);
            assert!(posed.iter().any(is_same), "{triangle:?}");
        }
    }
}

#[test]
fn a_material_made_in_code_keeps_its_tint_mask() {
    let (mut model, mut cloth, mut assets) = (arm(), Material::default(), Assets::default());
    cloth.masks_tint = true;
    model.add_mesh(Mesh::cuboid(Vec3::ONE), &cloth, 0, None);
    let shape = model.build().unwrap().add_shape(&mut assets).unwrap();
    assert_eq!(assets.material(assets.shape(shape).unwrap().parts(1.0)[1].material), Some(&cloth));
}
