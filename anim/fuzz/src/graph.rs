//! Fuzzes the text form of graphs, on a model with the names that the format's fixture uses.
#![no_main]

use std::sync::LazyLock;

use hecaton::prelude::*;
use hecaton_anim::{Animator, CustomNode, GraphBuilder, Keys, Model, ModelBuilder, Pose};

static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let mut model = ModelBuilder::new();
    for (name, parent) in [("root", None), ("spine", Some(0)), ("leg", Some(0)), ("hand", Some(1))]
    {
        model.add_joint(name, parent, Transform::from_xyz(0.0, 1.0, 0.0));
    }
    for (name, seconds) in [("a", 1.0), ("b", 0.0), ("c", 3.0), ("ramp", 0.6)] {
        model
            .add_clip(name)
            .translation(0, Keys::linear([(0.0, Vec3::ZERO), (seconds, Vec3::ONE)]));
    }
    model.build().expect("the model is valid")
});

struct Unchanged;

impl CustomNode for Unchanged {
    fn pose(&self, _: &[f64], _: &mut Pose) {}
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let graph = GraphBuilder::parse(text)
        .and_then(|graph| MODEL.graph(&graph.custom_node("mine", Unchanged)));
    if let Ok(graph) = graph {
        let mut animator = Animator::new(&graph);
        let _ = (animator.play_montage("swing"), animator.set("go", 1.0));
        hecaton_anim_fuzz::play(animator);
    }
});
