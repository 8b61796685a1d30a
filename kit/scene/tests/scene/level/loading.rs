//! From nodes to entities.

use hecaton::Name;
use hecaton::render::{self, Assets, Drawable, Material, Mesh};
use hecaton_collision::{Collider, Layers};
use hecaton_scene::{ColliderKind, DespawnedNode, LevelBuilder, LevelId, LevelNode};

use super::*;

#[test]
fn nodes_become_entities_with_names_parents_and_components() {
    let folder = tempfile::tempdir().unwrap();
    let mut app = App::new();
    // The order of these two does not matter.
    app.load_level(write(folder.path(), &keep())).add_plugin(register).tick().unwrap();
    assert_eq!(get(&app, "Wall/Door"), Some(Name::new("Door")));
    assert_eq!(get(&app, "Wall/Door"), Some(Parent(node(&app, "Wall"))));
    assert_eq!(get(&app, "Wall/Door"), Some(LevelId::of("Wall/Door")));
    assert_eq!(get(&app, "Wall/Door"), Some(Door { open: false, turns: 1 }));
    assert!(place(&mut app, "Wall/Door/Handle").abs_diff_eq(Vec3::new(12.0, 0.0, 2.0), 0.01));
    assert_eq!(app.world().len(), 5, "the nodes, and the level's own entity");
    assert!(all::<Drawable>(&mut app).is_empty(), "a headless app draws nothing");
}

#[test]
fn a_later_startup_system_sees_the_level() {
    let mut app = new_app();
    app.add_level(level(&keep())).add_systems(Stage::Startup, |mut gold: Query<&mut Gold>| {
        gold.single_mut().unwrap().0 += 1;
    });
    app.tick().unwrap();
    assert_eq!(get(&app, "Chest"), Some(Gold(11)));
}

#[test]
fn nodes_share_their_mesh() {
    let mut app = new_app();
    app.add_level(level(&keep())).add_plugin(render::plugin).tick().unwrap();
    let shape = get::<Drawable>(&app, "Wall").unwrap().shape;
    assert_eq!(get::<Drawable>(&app, "Chest").unwrap().shape, shape);
    assert_eq!(get::<Collider>(&app, "Wall"), get(&app, "Chest"));
    let assets = app.resource::<Assets>();
    let part = assets.shape(shape).unwrap().parts(1.0)[0];
    assert_eq!(assets.mesh(part.mesh).unwrap().indices.len(), 12);
}

#[test]
fn a_mesh_is_solid_unless_its_node_chooses_otherwise() {
    let at = |x, extras| json!({"name": format!("{x}"), "mesh": 0, "translation": [x, 0, 0], "extras": extras});
    let mut app = new_app();
    let file = gltf(json!([
        at(0, json!({})),
        at(2, json!({"collider": "box"})),
        at(4, json!({"Collider": " Hull ", "collision_layers": [1, 3.0]})),
        at(6, json!({"collider": "trigger"})),
        at(8, json!({"collider": "none"})),
        at(10, json!({"visible": 0})),
        {"name": "Empty", "translation": [14, 0, 0], "scale": [1, 3, 1], "extras": {"collider": "box"}},
        {"name": "Grass", "children": [8], "extras": {"collider": false}},
        at(20, json!({})),
    ]));
    app.add_plugin(render::plugin).add_level(level(&file)).tick().unwrap();
    let heights = [0, 2, 4, 6, 8, 10, 14, 20].map(|x| height(&app, x as f32 + 0.25, 0.25));
    assert_eq!(heights, [Some(0.5), Some(1.0), Some(0.5), None, None, Some(0.5), Some(3.0), None]);
    assert_eq!(get::<Collider>(&app, "4").unwrap().layers(), Layers::from_bits(0b1010));
    assert!(get::<Collider>(&app, "6").unwrap().is_trigger());
    assert_eq!(get::<Drawable>(&app, "6"), None);
    assert_eq!(get(&app, "10"), Some(Visibility::Hidden));
}

#[test]
fn only_the_default_scene_is_loaded() {
    let mut file = keep();
    (file["scenes"], file["scene"]) = (json!([{"nodes": [0]}, {"nodes": [3]}]), json!(1));
    let level = level(&file);
    assert_eq!(Vec::from_iter(level.nodes().map(|node| node.name)), ["Chest"]);
    assert_eq!(level.ignored(), ["3 nodes outside the default scene"]);
}

#[test]
fn ids_survive_other_nodes_coming_and_going() {
    let ids = |file: Value| Vec::from_iter(level(&file).nodes().map(|node| node.id));
    let before =
        ids(gltf(json!([{"name": "A", "children": [1, 2]}, {"name": "B"}, {"name": "B"}])));
    let after = ids(gltf(json!([
        {"name": "B"}, {"name": "New"}, {"name": "B", "mesh": 0}, {"name": "A", "children": [1, 0, 2]},
        {"name": "Anything", "extras": {"level_id": "gate"}},
    ])));
    assert_eq!(before[..2], [LevelId::of("A"), LevelId::of("A/B")]);
    assert_ne!(before[1], before[2]);
    assert_eq!([after[0], after[2], after[3]], before[..]);
    assert_eq!(after[4], LevelId::of("gate"));
}

/// Saves hold ids.
#[test]
fn an_id_is_the_same_in_every_build() {
    assert_eq!(u64::from(LevelId::of("Wall/Door")), 7_316_195_358_261_922_558);
    assert_eq!(LevelId::of("T\u{fc}r"), LevelId::of("Tu\u{308}r"));
}

#[test]
fn a_level_is_built_in_code_from_meshes_and_pieces() {
    let mut town = LevelBuilder::new("town");
    let slab = town.add_mesh([(Mesh::cuboid(Vec3::splat(4.0)), Material::default())]);
    let bank = LevelNode::new("Bank").with_mesh(&slab).with_collider(ColliderKind::Box);
    let bank = town.add_node(bank.with(Gold(7)).with(Locked));
    for (name, z) in [("North", -20.0), ("South", 20.0)] {
        let at = Transform::from_xyz(0.0, 0.0, z);
        town.add_piece(LevelNode::new(name).with_parent(bank).with_transform(at), &level(&keep()));
    }
    let mut app = new_app();
    app.add_plugin(render::plugin).add_level(town.build().unwrap()).tick().unwrap();
    assert_eq!((get(&app, "Bank"), get(&app, "Bank")), (Some(Gold(7)), Some(Locked)));
    assert_eq!((height(&app, 0.0, 0.0), height(&app, 10.25, 20.25)), (Some(2.0), Some(0.5)));
    assert_eq!(get(&app, "Bank/North/Wall/Door"), Some(Door { open: false, turns: 1 }));
    assert_eq!(get::<Drawable>(&app, "Bank/North/Wall"), get(&app, "Bank/South/Chest"));
}

#[test]
fn a_despawned_node_comes_back_when_its_marker_goes() {
    let mut app = spawned(&keep());
    despawn(&mut app, "Wall/Door");
    (0..3).for_each(|_| app.tick().unwrap());
    let [marker] = all::<DespawnedNode>(&mut app)[..] else { panic!("the handle needs no marker") };
    assert_eq!(app.get::<DespawnedNode>(marker).unwrap().id(), LevelId::of("Wall/Door"));
    assert_eq!(app.resource::<LevelEntities>().find("Wall/Door/Handle"), None);

    app.edit().despawn(marker).unwrap();
    app.tick().unwrap();
    assert_eq!(get(&app, "Wall/Door/Handle"), Some(Parent(node(&app, "Wall/Door"))));
    assert_eq!((height(&app, 12.2513, 0.25), app.world().len()), (Some(0.5), 5));
}

#[test]
fn a_node_that_is_despawned_at_startup_is_marked_too() {
    let mut app = new_app();
    let take = |level: Res<LevelEntities>, mut commands: Commands| {
        commands.despawn(level.find("Chest").unwrap());
    };
    app.add_level(level(&keep())).add_systems(Stage::Startup, take).tick().unwrap();
    assert_eq!(all::<DespawnedNode>(&mut app).len(), 1);
}

#[test]
#[ignore = "takes several seconds"]
fn a_hundred_thousand_nodes_load() {
    const COUNT: usize = 100_000;
    let one = |index: usize| {
        let children = Vec::from_iter(
            index.is_multiple_of(10).then(|| index + 1..index + 10).into_iter().flatten(),
        );
        json!({"name": "Tile", "mesh": 0, "translation": [index % 300, 0, index / 300],
               "children": children, "extras": {"Gold": index}})
    };
    let (mut app, text) = (new_app(), gltf((0..COUNT).map(one).collect()).to_string());
    let level = Level::from_bytes("tiles", text.as_bytes()).unwrap();
    app.add_plugin(render::plugin).add_level(level).tick().unwrap();
    assert_eq!(all::<Collider>(&mut app).len(), COUNT);
}

#[test]
fn a_level_has_more_nodes_than_a_skeleton_may() {
    let mut app = spawned(&gltf((0..4226).map(|x| json!({"translation": [x, 0, 0]})).collect()));
    assert_eq!(all::<LevelId>(&mut app).len(), 4226);
}
