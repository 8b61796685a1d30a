//! Crowds of 64-joint characters: two blended clips, many distinct clips, and a game's full set-up.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::{Camera, Deformed, RenderFrame};
use hecaton_anim::{
    AnimationEvent, Animator, Follower, GraphBuilder, InstructionSet, Keys, Model, ModelBuilder,
    Montage, Node, PoseStats, RootMotion, Transition,
};

use crate::crowd_workload::{
    CROWDS, DT, INTERVALS, JOINTS, KEY_RATE, duration, key, parent, phases, weights,
};
use crate::ecs_workload::time_ms;
use crate::report::Line;

const FRAMES: usize = 100;
const WARM_UP_FRAMES: usize = 10;
const MANY_CLIPS: usize = 128;

/// Key `index` of clip `clip`. Clips past the first two are those two with the joints' keys rotated,
/// so no two hold the same numbers.
fn local(clip: usize, joint: usize, index: usize) -> Transform {
    let key = key(clip % 2, (joint + clip / 2) % JOINTS, index);
    Transform::from_translation(key.translation.into())
        .with_rotation(Quat::from_array(key.rotation))
}

/// The root of each clip travels forwards at `speed`.
fn model(clips: usize, speed: f32) -> Result<Model> {
    let (mut model, mut binds) = (ModelBuilder::new(), Vec::<Affine3A>::new());
    for joint in 0..JOINTS {
        model.add_joint(&format!("j{joint}"), parent(joint), local(0, joint, 0));
        binds.push(
            parent(joint).map_or(Affine3A::IDENTITY, |parent| binds[parent])
                * local(0, joint, 0).to_affine(),
        );
    }
    model.add_skin(binds.iter().map(Affine3A::inverse).enumerate());
    for index in 0..clips {
        let clip = model.add_clip(&index.to_string());
        for joint in 0..JOINTS {
            let keys = (0..=INTERVALS[index % 2])
                .map(|at| (at as f32 / KEY_RATE, local(index, joint, at)));
            let travel = Vec3::NEG_Z * if joint == 0 { speed } else { 0.0 };
            clip.translation(
                joint,
                Keys::linear(
                    keys.clone().map(|(time, key)| (time, key.translation + travel * time)),
                ),
            );
            clip.rotation(joint, Keys::linear(keys.map(|(time, key)| (time, key.rotation))));
        }
    }
    Ok(model.build()?)
}

/// An app whose camera sees every character, so that all are culled and all are posed.
fn stage(threads: &Threads) -> App {
    let mut app = App::with_threads(threads);
    app.add_plugin(hecaton_anim::plugin)
        .spawn((Transform::from_xyz(0.0, 0.0, 50.0), Camera::default()));
    app
}

fn measure(
    app: &mut App,
    workload: &str,
    case: &str,
    threads: &Threads,
    characters: &[Entity],
) -> Result<Line> {
    let mut times = Vec::new();
    for _ in 0..FRAMES {
        let mut result = Ok(());
        times.push(time_ms(|| result = app.advance(Duration::from_secs_f32(DT))));
        result?;
        if app.resource::<PoseStats>().evaluated != characters.len() {
            return Err("a character was not posed".into());
        }
    }
    let timed = &mut times[WARM_UP_FRAMES..];
    timed.sort_by(f64::total_cmp);

    let (palettes, mut sum) = (&app.resource::<RenderFrame>().palettes, 0.0);
    for (index, &character) in characters.iter().enumerate() {
        let first = app
            .get::<Deformed>(character)
            .and_then(|pose| pose.palette)
            .ok_or("a character has no palette")?;
        let factor: f64 =
            phases(index).map(|phase| if phase < 0.5 { 1.0 } else { 3.0 }).iter().product();
        let sizes = palettes[first as usize..][..JOINTS]
            .iter()
            .map(|matrix| f64::from(matrix.translation().abs().element_sum()));
        sum += factor * sizes.sum::<f64>();
    }
    let line = Line::new(
        workload,
        case,
        threads,
        timed[timed.len() / 2],
        sum / (characters.len() * JOINTS) as f64,
    );
    line.with("simd", InstructionSet::default().to_string()).with_predictions(app, 1)
}

/// Each character blends a pair of the model's clips.
fn blend_pairs(
    threads: &Threads,
    workload: &str,
    case: &str,
    model: &Model,
    count: usize,
) -> Result<Line> {
    let (mut app, mut characters) = (stage(threads), Vec::new());
    for index in 0..count {
        let mut animator = model.animator();
        for side in 0..2 {
            let clip = (2 * index + side) % model.clips().len();
            animator
                .mix(&clip.to_string())?
                .set_weight(weights(index)[side])
                .seek(phases(index)[side] * duration(side));
        }
        characters.push(app.spawn((Transform::IDENTITY, animator)));
    }
    measure(&mut app, workload, case, threads, &characters)
}

pub fn run(threads: &Threads) -> Result {
    let model = model(2, 0.0)?;
    CROWDS.into_iter().try_for_each(|count| {
        blend_pairs(threads, "crowd", &count.to_string(), &model, count)?.print()
    })
}

pub fn run_many_clips(threads: &Threads) -> Result {
    let model = model(MANY_CLIPS, 0.0)?;
    let (bytes, seconds) = model
        .clips()
        .fold((0, 0.0), |sum, clip| (sum.0 + clip.bytes, sum.1 + f64::from(clip.seconds)));
    let line = blend_pairs(threads, "crowd-clips", &format!("4000x{MANY_CLIPS}"), &model, 4000)?;
    line.with("clip_bytes_per_joint_s", (bytes as f64 / seconds / JOINTS as f64).round()).print()
}

/// A character's place in its two-second round of gameplay, in ticks.
struct Routine(u64);

/// Every character stops for a quarter of the round, and attacks once in it.
fn play_routines(time: Res<Time>, mut characters: Query<(&Routine, &mut Animator)>) -> Result {
    for (routine, animator) in &mut characters {
        match (time.tick().0 + routine.0) % 120 {
            0 => animator.set("moving", 0.0)?,
            30 => animator.set("moving", 1.0)?,
            60 => animator.play_montage("attack")?,
            _ => {}
        }
    }
    Ok(())
}

struct Events(usize);

/// A state machine over a two-clip blend space, a masked montage, notifies, root motion, a follower
/// and a socket for each character, with one tick in every frame.
pub fn run_full(threads: &Threads) -> Result {
    let model = model(4, 1.5)?;
    let states = [
        ("move", Node::line("pace", [(0.0, "0"), (1.0, "1")], 1.0)),
        ("stand", Node::looping("2", 1.0)),
    ];
    let transitions = [
        Transition::new("move", "stand", "!moving", 0.2),
        Transition::new("stand", "move", "moving", 0.2),
    ];
    let graph = GraphBuilder::new(Node::states(states, transitions).slot("upper", &["j3"]))
        .parameter("pace", 0.0)
        .parameter("moving", 1.0)
        .montage("attack", Montage::new("3", "upper"))
        .root_motion("j0", &["0", "1"], true)
        .ranged_notify("3", "swing", 0.4..0.5);
    let footsteps = [("0", 0.25), ("0", 0.75), ("1", 0.3), ("1", 0.95)];
    let graph = model.graph(
        &footsteps.into_iter().fold(graph, |graph, (clip, at)| graph.notify(clip, "step", at)),
    )?;
    for count in CROWDS {
        let (mut app, mut characters) = (stage(threads), Vec::new());
        app.insert_resource(Events(0)).add_systems(Stage::PreTick, play_routines);
        app.add_systems(
            Stage::PostTick,
            |mut events: EventReader<AnimationEvent>, mut total: ResMut<Events>| {
                total.0 += events.read().len();
            },
        );
        for index in 0..count {
            let mut animator = Animator::new(&graph);
            animator.set("pace", weights(index)[1])?;
            // Already well into its round, so that the timed frames are typical.
            let start = (phases(index)[1] * 120.0) as u64;
            animator.set("moving", f32::from(start >= 30))?;
            if !(18..60).contains(&start) {
                animator.play_montage("attack")?;
            }
            animator.advance(Duration::from_secs_f32(DT * ((start + 60) % 120) as f32), drop);
            let character =
                app.spawn((Transform::IDENTITY, animator, RootMotion::applied(), Routine(start)));
            app.spawn((Transform::IDENTITY, Parent(character), Follower));
            app.spawn((Transform::IDENTITY, Parent(character), model.socket("j19")?));
            characters.push(character);
        }
        let line = measure(&mut app, "crowd-full", &count.to_string(), threads, &characters)?;
        line.with("events", app.resource::<Events>().0).print()?;
    }
    Ok(())
}
