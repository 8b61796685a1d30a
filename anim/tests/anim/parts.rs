//! The names of a model's parts.

use hecaton::prelude::*;
use hecaton::render::{Assets, Camera, Drawable, Material, Mesh, PartStyles, RenderFrame};
use hecaton_anim::{Follower, Model};

use crate::gltf_writer::Gltf;
use crate::rigs::arm;

/// A skinned mesh on `shoulder`, and two rigid ones on `hand`.
fn armed() -> Model {
    let mut model = arm();
    model.add_mesh(Mesh::cuboid(Vec3::ONE), &Material::default(), 2, None);
    model.add_mesh(Mesh::sphere(0.1), &Material::default(), 2, None);
    model.build().unwrap()
}

#[test]
fn a_part_is_all_the_meshes_of_a_node_and_has_its_name() {
    assert_eq!(armed().parts(), ["shoulder", "hand"]);
    let mut gltf = Gltf::triangle();
    gltf.json["nodes"][2]["name"] = "Cape".into();
    assert_eq!(Model::from_bytes(&gltf.glb()).unwrap().parts(), ["Cape"]);
}

#[test]
fn a_part_is_hidden_when_posed_at_rest_and_on_a_follower() {
    let (mut app, model, leader) = (App::new(), armed(), arm().build().unwrap());
    app.add_plugin(hecaton_anim::plugin);
    app.spawn((Transform::from_xyz(0.0, 0.0, 20.0), Camera::default()));
    let assets = app.resource_mut::<Assets>();
    let own = Drawable::new(model.add_shape(assets).unwrap());
    let worn = Drawable::new(model.add_follower_shape(&leader, assets).unwrap());
    let hiding = |part| PartStyles::default().with_hidden([part]);
    let wearer = app.spawn((Transform::IDENTITY, leader.animator()));
    let entities = [
        app.spawn((Transform::IDENTITY, own, model.animator())),
        app.spawn((Transform::IDENTITY, own, model.animator(), hiding("hand"))),
        app.spawn((Transform::IDENTITY, own, hiding("shoulder"))),
        app.spawn((Transform::IDENTITY, worn, Follower, Parent(wearer), hiding("hand"))),
    ];
    app.tick().unwrap();
    let instances = &app.resource::<RenderFrame>().views[0].instances;
    let count =
        |it: Entity| instances.iter().filter(|one| one.entity == it.to_bits().get()).count();
    assert_eq!(entities.map(count), [3, 1, 2, 1]);
}
