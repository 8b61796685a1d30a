//! A steady frame of animation allocates nothing. The count is process-wide, so it has a binary to itself.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::profiling::TrackedAllocator;
use hecaton::render::{Camera, Drawable, Material, Mesh};
use hecaton_anim::*;

#[global_allocator]
static ALLOCATOR: TrackedAllocator = TrackedAllocator::new();

fn attack(time: Res<Time>, mut all: Query<(Entity, &mut Animator)>) {
    for (_, animator) in all
        .iter_mut()
        .filter(|(entity, _)| (u64::from(entity.id()) + time.tick().0).is_multiple_of(30))
    {
        animator.play_montage("attack").and(animator.set("turn", 1.0)).unwrap();
    }
}

#[test]
fn a_steady_frame_allocates_nothing() {
    let mut model = ModelBuilder::new();
    (0..20_usize).for_each(|joint| {
        _ = model.add_joint("", joint.checked_sub(1), Transform::from_xyz(0.0, 0.1, 0.0))
    });
    model.add_mesh(Mesh::cuboid(Vec3::ONE), &Material::default(), 3, None);
    let blink = model.add_curve("blink", None, 0.0);
    for name in ["walk", "attack"] {
        let travel = Keys::linear([(0.0, Vec3::ZERO), (0.25, Vec3::X * 0.01)]);
        model
            .add_clip(name)
            .translation(0, travel)
            .curve(blink, Keys::step([(0.0, 0.0), (0.1, 1.0)]));
    }
    let model = model.build().unwrap();
    let states = [
        ("one", Node::looping("walk", 1.0)),
        ("two", Node::line("turn", [(0.0, "walk"), (2.0, "attack")], 1.0)),
    ];
    let root = Node::states(
        states,
        [Transition::from_any("one", "turn", 0.1), Transition::from_any("two", "turn", 0.1)],
    );
    let graph = GraphBuilder::new(
        root.slot("upper", &["node5"])
            .reach("node9", "aim", None, 1.0)
            .spring(Spring::new("node15", "node19")),
    )
    .trigger("turn")
    .point("aim", Vec3::ONE)
    .montage("attack", Montage::new("attack", "upper"))
    .notify("walk", "step", 0.1)
    .ranged_notify("attack", "swing", 0.05..0.2)
    .root_motion("node0", &["walk"], true)
    .detail(Detail::below(0.2).every(3));
    let graph = model.graph(&graph).unwrap();

    let mut app = App::with_threads(&Threads::new(2).unwrap());
    app.add_plugin(plugin)
        .add_systems(Stage::PreTick, attack)
        .spawn((Transform::from_xyz(0.0, 0.0, 9.0), Camera::default()));
    let drawable = Drawable::new(model.add_shape(app.resource_mut()).unwrap());
    for index in 0..300 {
        let character = app.spawn((
            Transform::from_xyz(0.0, 0.0, -index as f32),
            drawable,
            Animator::new(&graph),
            RootMotion::applied(),
        ));
        app.spawn((Transform::IDENTITY, drawable, Parent(character), Follower));
        app.spawn((Transform::IDENTITY, Parent(character), model.socket("node9").unwrap()));
    }
    let frames =
        |app: &mut App| (0..300).for_each(|_| app.advance(Duration::from_secs(1) / 60).unwrap());
    let allocations = app.run_in_pool(|app| {
        frames(app);
        let before = ALLOCATOR.allocations();
        frames(app);
        ALLOCATOR.allocations() - before
    });
    assert_eq!(app.resource::<PoseStats>().visible, 300);
    // The job queue takes a new block now and then.
    assert!(allocations < 60, "{allocations} allocations in 300 frames");
}
