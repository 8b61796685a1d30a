//! One pose as JSON, through the same kernels as a game.

use hecaton::Result;
use hecaton::glam::Mat4;
use hecaton_anim::{InstructionSet, Model, Poser};
use serde_json::{Map, json};

pub fn to_json(
    model: &Model,
    clip: Option<usize>,
    seconds: f32,
    simd: InstructionSet,
) -> Result<String> {
    let mut animator = model.animator();
    if let Some(index) = clip {
        let missing = || {
            format!(
                "there is no clip {index}: it has {} clips, counted from 0",
                model.clips().len()
            )
        };
        animator.play(model.clips().nth(index).ok_or_else(missing)?.name)?.once().seek(seconds);
    }
    let mut poser = Poser::with_instruction_set(simd);
    let posed = poser.pose(&mut animator);
    let (mut world, mut weights) = (Vec::new(), Map::new());
    for (index, node) in model.joints().enumerate() {
        world.push(Mat4::from(posed.joint(node.joint)).to_cols_array());
        if !node.morph_weights.is_empty() {
            weights.insert(
                index.to_string(),
                node.morph_weights.iter().map(|&curve| posed.curve(curve)).collect(),
            );
        }
    }
    Ok(format!("{}\n", json!({ "world": world, "weights": weights })))
}
