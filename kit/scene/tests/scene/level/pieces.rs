//! A dungeon that is put together from real pieces, which Blender exported.

use std::f32::consts::FRAC_PI_2;

use hecaton_collision::{Controller, Footing};
use hecaton_scene::{ColliderKind, LevelBuilder, LevelNode};

use super::*;

/// A hall of 12 m by 12 m, with a doorway in the south wall and stairs up to a gallery in the north.
fn dungeon() -> Level {
    let folder = PathBuf::from(std::env::var_os("HECATON_LEVELS").expect("HECATON_LEVELS"));
    let [tile, wall, doorway, stairs, pillar, torch] =
        ["floor_tile_large", "wall", "wall_doorway", "stairs", "pillar", "torch_mounted"]
            .map(|name| Level::load(folder.join(format!("{name}.glb"))).unwrap());
    let mut hall = LevelBuilder::new("dungeon");
    let at = |name, x, y, z, turns: f32| {
        let turn = Quat::from_rotation_y(turns * FRAC_PI_2);
        LevelNode::new(name).with_transform(Transform::from_xyz(x, y, z).with_rotation(turn))
    };
    for a in [-4.0, 0.0, 4.0] {
        for b in [-4.0, 0.0, 4.0] {
            hall.add_piece(at("Tile", a, 0.0, b, 0.0), &tile);
        }
        hall.add_piece(at("Gallery", a, 4.0, -8.0, 0.0), &tile);
        hall.add_piece(at("Wall", a, 4.0, -10.0, 0.0), &wall);
        hall.add_piece(at("Wall", -6.0, 0.0, a, 1.0), &wall);
        hall.add_piece(at("Torch", -5.5, 2.5, a, 1.0).with_collider(ColliderKind::None), &torch);
    }
    hall.add_piece(at("Stairs", 0.0, 0.0, -6.0, 0.0), &stairs);
    hall.add_piece(at("Pillar", 4.0, 0.0, 0.0, 0.0).with_collider(ColliderKind::Hull), &pillar);
    hall.add_piece(at("Gate", -4.0, 0.0, 4.0, 0.0), &doorway);
    hall.build().unwrap()
}

fn walk(app: &App, from: Vec3, velocity: Vec3, seconds: u32) -> Vec3 {
    let (mut feet, mut footing) = (from, Footing::default());
    for _ in 0..30 * seconds {
        Controller::default().advance(
            app.resource(),
            &mut feet,
            &mut footing,
            velocity,
            1.0 / 30.0,
        );
    }
    feet
}

#[test]
#[ignore = "needs the level pieces, in the folder named by HECATON_LEVELS"]
fn a_baked_dungeon_of_real_pieces_is_walked_through_its_door_and_up_its_stairs() {
    let (baked, mut app) = (dungeon().to_baked().unwrap(), new_app());
    assert!(baked.len() < 400_000, "{} bytes: the pieces share meshes and a texture", baked.len());
    app.add_level(Level::from_bytes("", &baked).unwrap()).tick().unwrap();

    let upstairs = walk(&app, Vec3::new(0.0, 0.1, 3.0), Vec3::NEG_Z * 3.0, 8);
    assert!((upstairs.y - 4.05).abs() < 0.1 && (-9.5..-9.0).contains(&upstairs.z), "{upstairs}");

    let through_the_gate = |app: &App| walk(app, Vec3::new(-4.0, 0.1, 2.0), Vec3::Z * 1.5, 2).z;
    assert!(through_the_gate(&app) < 3.6);
    despawn(&mut app, "Gate/wall_doorway/wall_doorway_door");
    app.tick().unwrap();
    assert!(through_the_gate(&app) > 4.9);
}
