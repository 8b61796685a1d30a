//! A character is culled by a box that holds whatever its graph and its attachments can do.

use hecaton::prelude::*;
use hecaton::render::{Bounds, Material, Mesh};
use hecaton_anim::*;

use crate::app::{FRAME, cube, stage};
use crate::plain_model::Plain;
use crate::rigs::*;

#[track_caller]
fn assert_holds(bounds: Bounds, point: Vec3) {
    let holds = point.cmpge(bounds.min()).all() && point.cmple(bounds.max()).all();
    assert!(holds, "{point} is outside {bounds:?}");
}

/// Checks that the box that is culled and the pose's own hold the vertices, for a second.
fn assert_bounded(animator: Animator, vertices: impl Fn(&Posed) -> Vec<Vec3>) {
    let (mut app, mut poser) = (stage(1), Poser::default());
    let entity = app.spawn((Transform::IDENTITY, animator));
    for _ in 0..20 {
        app.advance(FRAME * 5).unwrap();
        let mut animator = app.get::<Animator>(entity).unwrap().clone();
        let posed = poser.pose(&mut animator);
        for vertex in vertices(&posed) {
            assert_holds(*app.get::<Bounds>(entity).unwrap(), vertex);
            assert_holds(posed.bounds(), vertex);
        }
    }
}

fn skinned(mesh: &Mesh, posed: &Posed) -> Vec<Vec3> {
    let vertex = |at: usize| {
        let pulls = mesh.joints[at].into_iter().zip(mesh.weights[at]);
        let moved = |joint: u16| {
            Affine3A::from(posed.palette()[usize::from(joint)]).transform_point3(mesh.positions[at])
        };
        pulls.map(|(joint, share)| moved(joint) * share).sum()
    };
    (0..mesh.positions.len()).map(vertex).collect()
}

fn thrice(base: &str, over: &str, reference: &str) -> GraphBuilder {
    let add = |node: Node, _| node.additive(Node::looping(over, 1.0), reference, &[], 1.0);
    GraphBuilder::new((0..3).fold(Node::looping(base, 1.0), add))
}

#[test]
fn additive_layers_stay_within_the_bounds() {
    let mut model = arm();
    model
        .add_clip("grow")
        .translation(1, Keys::linear([(0.0, Vec3::Y), (1.0, Vec3::Y * 3.0)]))
        .scale(2, Keys::linear([(0.0, Vec3::ONE), (1.0, Vec3::splat(4.0))]));
    let (model, mesh) = (model.build().unwrap(), skinned_box(Vec3::Y * 2.0, 2));
    assert_bounded(animator(&model, thrice("grow", "grow", "grow")), |posed| skinned(&mesh, posed));
    for seed in 0..10 {
        let plain = Plain::random(&mut fastrand::Rng::with_seed(seed));
        let animator = animator(&plain.build(), thrice("0", "1", "2"));
        assert_bounded(animator, |posed| skinned(&plain.mesh, posed));
    }
}

#[test]
fn ik_on_joints_that_no_clip_moves_stays_within_the_bounds() {
    let mut model = ModelBuilder::new();
    let turret = model.add_joint("turret", None, Transform::IDENTITY);
    let muzzle = model.add_joint("muzzle", Some(turret), Transform::from_xyz(0.0, 5.0, 0.0));
    model.add_mesh(Mesh::cuboid(Vec3::ONE), &Material::default(), muzzle, None);
    let model = model.build().unwrap();
    let graph = GraphBuilder::new(Node::rest().look_at("turret", Vec3::Y, "at", 3.0, 1.0));
    let muzzle = model.joint("muzzle").unwrap();
    assert_bounded(animator(&model, graph.point("at", Vec3::X)), |posed| {
        vec![posed.joint(muzzle).transform_point3(Vec3::splat(0.5))]
    });
}

#[test]
fn bounds_follow_an_attachment_that_changes() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let holder = app.spawn((Transform::IDENTITY, model.animator()));
    let lance = app.spawn((Transform::IDENTITY, Parent(holder), model.socket("hand").unwrap()));
    let after_two_frames = |app: &mut App| {
        (0..2).for_each(|_| app.advance(FRAME).unwrap());
        *app.get::<Bounds>(holder).unwrap()
    };
    after_two_frames(&mut app);
    app.edit().insert(lance, (Transform::from_xyz(0.0, 15.0, 0.0),)).unwrap();
    assert_holds(after_two_frames(&mut app), Vec3::Y * 17.0);
    app.edit().get_mut::<Transform>(lance).unwrap().scale = Vec3::splat(100.0);
    after_two_frames(&mut app);
    let cube = cube(&mut app);
    app.edit().insert(lance, (cube,)).unwrap();
    assert_holds(after_two_frames(&mut app), Vec3::Y * 67.0);
}

/// Puts a joint in a place.
struct Put(Joint, Transform);

impl CustomNode for Put {
    fn pose(&self, _: &[f64], pose: &mut Pose) {
        pose.set_local(self.0, &self.1);
    }
}

#[test]
fn a_character_with_a_custom_node_is_culled_only_by_bounds_that_the_game_gives() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let into_view = Put(model.joint("hand").unwrap(), Transform::from_xyz(-500.0, 0.0, 0.0));
    let graph = GraphBuilder::new(Node::rest().custom("put")).custom_node("put", into_view);
    let (animator, away) = (animator(&model, graph), Transform::from_xyz(500.0, 0.0, 0.0));
    let free = app.spawn((away, animator.clone()));
    let bounded = app.spawn((away, animator, Bounds::default()));
    app.advance(FRAME).unwrap();
    let is_posed = |it| app.get::<hecaton::render::Deformed>(it).unwrap().palette.is_some();
    assert_eq!([free, bounded].map(is_posed), [true, false]);
}

#[test]
fn empty_bounds_hold_a_custom_node_that_only_rotates() {
    let mut model = ModelBuilder::new();
    let turret = model.add_joint("turret", None, Transform::IDENTITY);
    let muzzle = model.add_joint("muzzle", Some(turret), Transform::from_xyz(0.0, 5.0, 0.0));
    model.add_mesh(Mesh::cuboid(Vec3::ONE), &Material::default(), muzzle, None);
    let (mut app, model) = (stage(1), model.build().unwrap());
    let down = Transform::from_rotation(Quat::from_rotation_z(std::f32::consts::PI));
    let graph = GraphBuilder::new(Node::rest().custom("put"))
        .custom_node("put", Put(model.joint("turret").unwrap(), down));
    let turret = app.spawn((Transform::IDENTITY, animator(&model, graph), Bounds::default()));
    app.advance(FRAME).unwrap();
    assert_holds(*app.get::<Bounds>(turret).unwrap(), Vec3::NEG_Y * 5.5);
}

#[test]
fn a_poses_bounds_hold_what_a_custom_node_scales() {
    let (model, mesh) = (arm().build().unwrap(), skinned_box(Vec3::Y * 2.0, 2));
    let swollen = Transform::IDENTITY.with_scale(Vec3::new(30.0, 1.0, 2.0));
    let graph = GraphBuilder::new(Node::looping("wave", 1.0).custom("put"))
        .custom_node("put", Put(model.joint("hand").unwrap(), swollen));
    assert_bounded(animator(&model, graph), |posed| skinned(&mesh, posed));
}
