//! What the fuzz targets do with whatever loads.

use std::time::Duration;

use hecaton::render::Assets;
use hecaton_anim::{Animator, Model, Poser};

/// Advances and poses an animator a few times.
pub fn play(mut animator: Animator) {
    let mut poser = Poser::default();
    for milliseconds in [0, 16, 700] {
        animator.advance(Duration::from_millis(milliseconds), drop);
        poser.pose(&mut animator);
    }
}

/// Loads `bytes`, and does with the model what a game would.
pub fn load(bytes: &[u8]) {
    let Ok(model) = Model::from_bytes(bytes) else { return };
    model.add_shape(&mut Assets::default()).expect("a model that loads can be drawn");
    model
        .clips()
        .take(4)
        .for_each(|clip| play(model.play(clip.name).expect("a listed clip plays")));
    Model::from_bytes(&model.to_baked().expect("a model bakes")).expect("a baked model loads");
}
