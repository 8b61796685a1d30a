//! The baked format.

use hecaton::render::{self, Assets, Drawable, Image, Material, Mesh, Opacity};
use hecaton_collision::Layers;
use hecaton_scene::{ColliderKind, LevelBuilder, LevelNode};

use super::*;

const VERSION_1: &[u8] = include_bytes!("fixtures/yard-v1.level");

fn glass() -> Material {
    let mut glass = Material::new([0.1, 0.2, 0.3, 1.0]);
    (glass.opacity, glass.double_sided) = (Opacity::Masked(0.25), true);
    glass.texture = Some(Image::new(*b"a picture"));
    glass
}

/// It uses every field of the format.
fn yard() -> Level {
    let mut yard = LevelBuilder::new("yard");
    let mut pane = Mesh::plane(Vec2::new(2.0, 4.0));
    pane.colors = vec![[0.5; 4]; 4];
    let pane = yard.add_mesh([(pane, glass())]);
    let at = Transform::from_xyz(0.0, 3.0, -9.0).with_rotation(Quat::from_xyzw(0.0, 0.6, 0.0, 0.8));
    let roof = LevelNode::new("Roof").with_transform(at.with_scale(Vec3::splat(2.0)));
    let roof = roof.with_mesh(&pane).with_collider(ColliderKind::Hull).with_id("sky");
    yard.add_node(roof.with_layers(Layers::layer(2)).with_visible(false));
    yard.add_piece(LevelNode::new("Keep"), &level(&keep()));
    yard.build().unwrap()
}

#[test]
fn a_level_of_version_1_still_loads() {
    let (old, new) = (Level::from_bytes("", VERSION_1).unwrap(), yard());
    assert_eq!((old.name(), old.hash()), ("yard", new.hash()));
    assert_eq!(old.to_baked().unwrap(), new.to_baked().unwrap());

    let mut app = new_app();
    app.add_plugin(render::plugin).add_level(old).tick().unwrap();
    assert_eq!(get(&app, "Keep/Wall/Door"), Some(Door { open: false, turns: 1 }));
    assert_eq!((height(&app, 0.0, -9.0), get(&app, "sky")), (Some(3.0), Some(Visibility::Hidden)));
    let (assets, shape) = (app.resource::<Assets>(), get::<Drawable>(&app, "sky").unwrap().shape);
    let part = assets.shape(shape).unwrap().parts(1.0)[0];
    assert_eq!(assets.material(part.material), Some(&glass()));
    assert_eq!(assets.mesh(part.mesh).unwrap().colors, [[0.5; 4]; 4]);
}

#[test]
fn a_baked_level_stands_in_for_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let (source, path) =
        (Level::load(write(folder.path(), &keep())).unwrap(), folder.path().join("x"));
    std::fs::write(&path, source.to_baked().unwrap()).unwrap();
    let baked = Level::load(&path).unwrap();
    assert_eq!((baked.name(), baked.hash()), ("keep", source.hash()));
    assert_eq!(
        format!("{:?}", Vec::from_iter(baked.nodes())),
        format!("{:?}", Vec::from_iter(source.nodes()))
    );
}

#[test]
fn a_baked_model_loads_as_a_level() {
    let model = hecaton_anim::Model::from_bytes(keep().to_string().as_bytes()).unwrap();
    let mut app = new_app();
    app.add_level(Level::from_bytes("keep", &model.to_baked().unwrap()).unwrap()).tick().unwrap();
    assert_eq!(height(&app, 12.2513, 2.25), Some(0.5));
    assert_eq!(get(&app, "Wall/Door/Handle"), Some(Parent(node(&app, "Wall/Door"))));
}

#[test]
fn a_newer_version_is_refused_by_its_number() {
    let mut bytes = yard().to_baked().unwrap();
    bytes[8] = 2;
    assert_says(Level::from_bytes("yard", &bytes).unwrap_err(), &["version 2", "update Hecaton"]);
}

#[test]
fn damage_behind_a_right_checksum_never_panics() {
    let (good, mut random, mut refused) =
        (yard().to_baked().unwrap(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..400 {
        let mut bytes = good.clone();
        (0..2).for_each(|_| bytes[random.usize(16..good.len())] = random.u8(..));
        let checksum = crc32fast::hash(&bytes[16..]);
        bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
        match Level::from_bytes("yard", &bytes) {
            Ok(level) => drop(new_app().add_plugin(render::plugin).add_level(level).tick()),
            Err(_) => refused += 1,
        }
    }
    assert!((50..350).contains(&refused), "{refused} were refused");
}
