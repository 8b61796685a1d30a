//! The pose pass in an app.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::profiling::Span;
use hecaton::render::{
    Assets, Camera, Deformed, Drawable, Material, Matrix3x4, Mesh, Part, RenderFrame, Shape,
};
use hecaton_anim::*;

use crate::plain_model::Plain;
use crate::rigs::*;

pub const FRAME: Duration = Duration::from_millis(10);

/// An app with a camera that looks at the origin from 10 m.
pub fn stage(threads: usize) -> App {
    let mut app = App::with_threads(&Threads::new(threads).unwrap());
    app.add_plugin(hecaton_anim::plugin)
        .spawn((Transform::from_xyz(0.0, 0.0, 10.0), Camera::default()));
    app
}

pub fn cube(app: &mut App) -> Drawable {
    let assets = app.resource_mut::<Assets>();
    let part = Part::new(
        assets.add_mesh(Mesh::cuboid(Vec3::ONE)).unwrap(),
        assets.add_material(Material::default()),
    );
    Drawable::new(assets.add_shape(Shape::new([part])).unwrap())
}

/// Where the [`arm`]'s palette puts its hand.
fn shown_hand(app: &App, arm: Entity) -> Option<Vec3> {
    let first = app.get::<Deformed>(arm)?.palette? as usize;
    Some(
        Affine3A::from(app.resource::<RenderFrame>().palettes[first + 2])
            .transform_point3(Vec3::Y * 2.0),
    )
}

pub fn waving_hand(seconds: f32) -> Vec3 {
    Vec3::Y + Quat::from_rotation_z(seconds * std::f32::consts::FRAC_PI_2) * Vec3::Y
}

struct Heard(Vec<AnimationEvent>);

fn listen(app: &mut App) {
    app.insert_resource(Heard(Vec::new()));
    app.add_systems(
        Stage::Batch,
        |mut events: EventReader<AnimationEvent>, mut heard: ResMut<Heard>| {
            heard.0.extend_from_slice(events.read())
        },
    );
}

#[test]
fn a_character_out_of_view_keeps_time_and_sends_events_but_is_not_posed() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let graph = GraphBuilder::new(Node::looping("wave", 1.0)).notify("wave", "hello", 0.1);
    let arm = app
        .add_plugin(listen)
        .spawn((Transform::from_xyz(0.0, 0.0, 50.0), animator(&model, graph)));
    (0..49).for_each(|_| app.advance(FRAME).unwrap());
    assert_eq!((shown_hand(&app, arm), app.resource::<PoseStats>().evaluated), (None, 0));
    assert!(app.resource::<Heard>().0.iter().map(|event| event.entity).eq([arm]));
    app.edit().insert(arm, (Transform::IDENTITY,)).unwrap();
    app.advance(FRAME).unwrap();
    assert_near(shown_hand(&app, arm).unwrap(), waving_hand(0.5));
}

#[test]
fn what_is_no_longer_posed_is_drawn_without_a_palette() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let drawable = cube(&mut app);
    let arm = app.spawn((Transform::IDENTITY, drawable, model.play("wave").unwrap()));
    let sleeve = app.spawn((Transform::IDENTITY, drawable, Follower, Parent(arm)));
    let drawn = |app: &mut App| {
        app.advance(FRAME).unwrap();
        let batches = &app.resource::<RenderFrame>().views[0].opaque;
        [true, false].map(|deformed| {
            let alike = batches.iter().filter(|batch| batch.deformed == deformed);
            alike.map(|batch| batch.instances.len()).sum::<usize>()
        })
    };
    assert_eq!(drawn(&mut app), [2, 0]);
    app.edit().remove::<Follower>(sleeve);
    assert_eq!(drawn(&mut app), [1, 1]);
    let animator = app.edit().remove::<Animator>(arm).unwrap();
    assert_eq!(drawn(&mut app), [0, 2]);
    app.edit().insert(arm, (animator,)).unwrap();
    assert_eq!(drawn(&mut app), [1, 1]);
}

#[test]
fn a_character_is_drawn_when_only_its_pose_reaches_into_view() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let shape = model.add_shape(app.resource_mut()).unwrap();
    // The picture ends at x = 10.26, and the arm waves a metre to the left.
    let arm = app.spawn((
        Transform::from_xyz(11.0, 0.0, 0.0),
        Drawable::new(shape),
        model.play("wave").unwrap(),
    ));
    (0..95).for_each(|_| app.advance(FRAME).unwrap());
    let view = &app.resource::<RenderFrame>().views[0];
    assert!(view.opaque[0].deformed && view.instances[0].entity == arm.to_bits().get());
}

#[test]
fn a_character_on_the_tick_is_shown_smoothly_one_tick_behind() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let arm = app.insert_resource(Clock::new(10).unwrap()).spawn((
        Transform::IDENTITY,
        model.play("wave").unwrap(),
        OnTick,
    ));
    for frame in 1..60 {
        app.advance(FRAME).unwrap();
        if frame >= 10 {
            assert_near(shown_hand(&app, arm).unwrap(), waving_hand((frame - 10) as f32 / 100.0));
        }
    }
}

#[test]
fn a_small_character_leaves_out_the_joints_that_its_detail_does_not_require() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let graph = GraphBuilder::new(Node::looping("wave", 1.0))
        .detail(Detail::below(0.1).with_joints(&["shoulder"]));
    let [near, far, important] = [0.0, -200.0, -200.0]
        .map(|z| app.spawn((Transform::from_xyz(0.0, 0.0, z), animator(&model, graph.clone()))));
    app.edit().get_mut::<Animator>(important).unwrap().set_importance(100.0);
    app.advance(FRAME * 50).unwrap();
    let seconds = app.resource::<Clock>().step().as_secs_f32() * 5.0;
    assert!(
        [near, important]
            .iter()
            .all(|&arm| shown_hand(&app, arm).unwrap().x < waving_hand(seconds).x * 0.99)
    );
    assert_near(shown_hand(&app, far).unwrap(), waving_hand(0.0));
}

#[test]
fn rare_updates_are_spread_over_frames_and_interpolated_without_lag() {
    let (mut app, model) = (stage(1), arm().build().unwrap());
    let graph = model
        .graph(&GraphBuilder::new(Node::looping("wave", 1.0)).detail(Detail::below(99.0).every(4)))
        .unwrap();
    let arms: Vec<_> =
        (0..8).map(|_| app.spawn((Transform::IDENTITY, Animator::new(&graph)))).collect();
    for frame in 1..50 {
        app.advance(FRAME).unwrap();
        arms.iter().for_each(|&arm| {
            assert_near(shown_hand(&app, arm).unwrap(), waving_hand(frame as f32 / 100.0))
        });
        assert_eq!(app.resource::<PoseStats>().evaluated, if frame == 1 { 8 } else { 2 });
    }
}

#[test]
fn a_budget_slows_the_least_significant_first_and_changes_no_event() {
    let model = arm().build().unwrap();
    let graph = model
        .graph(&GraphBuilder::new(Node::looping("wave", 1.0)).notify("wave", "hello", 0.1))
        .unwrap();
    let run = |budget: PoseBudget| {
        let mut app = stage(1);
        app.add_plugin(listen).insert_resource(budget);
        (0..64).for_each(|at| {
            _ = app.spawn((
                Transform::from_xyz(0.0, 0.0, if at < 16 { 0.0 } else { -900.0 }),
                Animator::new(&graph),
            ))
        });
        (0..15).for_each(|_| app.advance(FRAME).unwrap());
        let stats = app.resource::<PoseStats>().clone();
        (stats.visible, stats.evaluated, std::mem::take(&mut app.resource_mut::<Heard>().0))
    };
    // No pass fits in no time, so this does not depend on the machine.
    let (free, pressed) = (run(PoseBudget::default()), run(PoseBudget::new(Duration::ZERO)));
    assert_eq!((free.0, free.1, pressed.0), (64, 64, 64));
    assert!((16..40).contains(&pressed.1), "{} were evaluated", pressed.1);
    assert!(free.2.len() == 64 && free.2 == pressed.2);
}

#[test]
fn an_animator_can_be_replaced_by_one_of_another_model() {
    let mut app = stage(1);
    let entity = app.spawn((Transform::IDENTITY, markers().play("a").unwrap()));
    app.advance(FRAME).unwrap();
    app.edit().insert(entity, (arm().build().unwrap().animator(),)).unwrap();
    app.advance(FRAME).unwrap();
    assert_eq!(app.resource::<RenderFrame>().palettes.len(), 3);
    assert_near(shown_hand(&app, entity).unwrap(), waving_hand(0.0));
}

/// Characters with swords among spinning, parented cubes.
fn busy_scene(threads: usize) -> App {
    let (mut app, model) =
        (stage(threads), Plain::random(&mut fastrand::Rng::with_seed(3)).build());
    let graph = GraphBuilder::new(Node::looping("0", "speed").blend(Node::looping("1", 1.0), 0.4))
        .parameter("speed", 1.0);
    let graph = model
        .graph(&graph.notify("0", "step", 0.03).ranged_notify("0", "swing", 0.01..0.06))
        .unwrap();
    let (cube, body) =
        (cube(&mut app), Drawable::new(model.add_shape(app.resource_mut()).unwrap()));
    for index in 0..3000 {
        let (mut animator, at) = (
            Animator::new(&graph),
            Transform::from_xyz((index % 60 - 30) as f32, 0.0, -(index / 60) as f32),
        );
        animator.set("speed", index as f32 / 1000.0).unwrap();
        let character = app.spawn((at, body, animator));
        app.spawn((Transform::IDENTITY, cube, Parent(character), model.socket("j0").unwrap()));
        let post = app.spawn((at, cube, 0_u8));
        (0..3)
            .for_each(|_| _ = app.spawn((Transform::from_xyz(0.0, 1.0, 1.0), cube, Parent(post))));
    }
    app.add_plugin(listen).add_systems(
        Stage::Frame,
        |mut posts: Query<&mut Transform, With<u8>>| {
            posts.par_for_each(|post| {
                post.rotation = (post.rotation * Quat::from_rotation_y(0.1)).normalize()
            });
        },
    );
    app
}

#[test]
fn a_frame_on_two_threads_equals_the_frame_on_one() {
    let [mut one, mut two] = [1, 2].map(busy_scene);
    for _ in 0..8 {
        let [a, b] = [&mut one, &mut two]
            .map(|app| app.advance(FRAME).map(|()| app.resource::<RenderFrame>().clone()).unwrap());
        assert!(a.palettes.len() > 10_000 && a.views[0].instances.len() > 5000);
        assert!(
            bytemuck::cast_slice::<Matrix3x4, u32>(&a.palettes)
                == bytemuck::cast_slice::<Matrix3x4, u32>(&b.palettes)
        );
        assert!(a.views == b.views && a.weights == b.weights);
    }
    assert!(
        one.resource::<Heard>().0.len() > 3000
            && one.resource::<Heard>().0 == two.resource::<Heard>().0
    );
}

#[test]
fn animation_overlaps_with_propagation_and_with_render_prep() {
    let mut app = busy_scene(2);
    let mut awaited =
        vec![("advance_animations", "propagate_transforms"), ("pose_characters", "batch_static")];
    // A busy machine may run any one frame on one core, so this waits for a frame that shows it.
    for _ in 0..2000 {
        app.advance(FRAME).unwrap();
        let spans = app.recorder().trace(Duration::from_secs(1)).spans;
        let named = |name: &'static str| spans.iter().filter(move |span| span.name == name);
        let together = |a: &Span, b: &Span| {
            a.thread != b.thread && a.start < b.start + b.duration && b.start < a.start + a.duration
        };
        awaited
            .retain(|&(ours, theirs)| !named(ours).any(|a| named(theirs).any(|b| together(a, b))));
        if awaited.is_empty() {
            return;
        }
    }
    panic!("these never ran at the same time: {awaited:?}");
}
