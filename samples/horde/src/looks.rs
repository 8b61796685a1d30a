//! Shows the game: it dresses and animates the fighters, within a budget, and draws the score.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::render::{Drawable, ShapeId};
use hecaton_anim::{Animator, Graph, Node, PoseBudget, PoseStats, Transition};
use hecaton_humanoid::{self as humanoid, Look};
use hecaton_viewer::{CameraRig, Corner, Draw, Followed, Overlay};

use crate::rules::{Fighter, Knight};

const POSE_BUDGET_MS: f32 = 6.0;
const HELP: &str = "WASD: run    Space: attack    F1: overlay    F5: save    F9: load";

struct Wardrobe {
    graph: Graph,
    knight: ShapeId,
    orc: ShapeId,
}

pub fn add(app: &mut App) -> Result {
    let life = Node::states(
        [("alive", humanoid::locomotion()), ("dead", Node::once("die", 1.0))],
        [
            Transition::new("alive", "dead", "fallen", 0.1),
            Transition::new("dead", "alive", "!fallen", 0.0),
        ],
    );
    let wardrobe = Wardrobe {
        graph: humanoid::model().graph(&humanoid::with_actions(life).parameter("fallen", 0.0))?,
        knight: Look::Knight.add_shape(app.resource_mut())?,
        orc: Look::Orc.add_shape(app.resource_mut())?,
    };
    app.insert_resource(wardrobe)
        .insert_resource(budget(POSE_BUDGET_MS))
        .add_systems(Stage::Frame, (dress, animate, show_score, tune_budget))
        .spawn((CameraRig::follow(11.0).turned(0.0, 0.48),));
    app.resource_mut::<Overlay>().inspect::<Knight>().inspect::<Fighter>();
    Ok(())
}

/// Looks are not saved, so this also dresses the fighters of a game that was loaded.
fn dress(
    bare: Query<(Entity, Option<&Knight>), (With<Fighter>, Without<Animator>)>,
    wardrobe: Res<Wardrobe>,
    mut commands: Commands,
) {
    for (fighter, knight) in &bare {
        let mut animator = Animator::new(&wardrobe.graph);
        // Out of step with each other.
        animator.advance(Duration::from_millis(u64::from(fighter.id()) * 617 % 3000), drop);
        let dyes = [0x8c2318, 0x5e2a1e, 0xa8581c, 0x3d3340].map(color::hex);
        let mut look = Drawable::new(wardrobe.orc).with_tint(dyes[fighter.id() as usize % 4]);
        if knight.is_some() {
            animator.set_importance(100.0);
            look = Drawable::new(wardrobe.knight).with_tint(color::BLUE);
            commands.insert(fighter, (Followed,));
        }
        commands.insert(fighter, (look, animator, Interpolated::default()));
    }
}

fn animate(mut fighters: Query<(&Fighter, &mut Animator)>) {
    fighters.par_for_each(|(fighter, animator)| {
        steer(animator, fighter).expect("the graph has these names");
    });
}

fn steer(animator: &mut Animator, fighter: &Fighter) -> Result {
    animator.set("speed", fighter.speed)?;
    animator.set("fallen", fighter.fallen.is_some().into())?;
    if fighter.attacking.is_some_and(|since| since < 0.2) && !animator.is_playing_montage("slash") {
        animator.play_montage("slash")?;
    }
    Ok(())
}

fn show_score(draw: Draw, knights: Query<&Knight>) {
    let Some(knight) = knights.single() else { return };
    draw.bar(Corner::TopLeft, "Health", 1.0 - knight.wounds, color::RED);
    draw.text(Corner::TopLeft, format_args!("{} orcs slain", knight.kills));
    draw.text(
        Corner::BottomLeft,
        if knight.wounds < 1.0 { HELP } else { "You fell. Enter: rise again" },
    );
}

fn budget(ms: f32) -> PoseBudget {
    PoseBudget::new(Duration::from_secs_f32(ms / 1e3))
}

fn tune_budget(
    (mut overlay, stats): (ResMut<Overlay>, Res<PoseStats>),
    mut limit: ResMut<PoseBudget>,
    mut ms: Local<Option<f32>>,
) {
    let ms = ms.get_or_insert(POSE_BUDGET_MS);
    overlay.reading("Animation", "Posing", format_args!("{:.2?}", stats.time));
    if overlay.slider("Animation", "Budget, ms", ms, 0.5..=16.0) {
        *limit = budget(*ms);
    }
}
