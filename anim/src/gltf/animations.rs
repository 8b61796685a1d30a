//! Animations as clips of tracks.

use std::collections::BTreeSet;
use std::ops::Range;

use super::buffers::Source;
use super::document::{Animation, Channel, item, required};
use crate::ModelBuilder;
use crate::data::{Interpolation, Target, Track};
use crate::error::{Context, Error, Result, ensure};

/// `morphs` are the curves that are each node's morph weights.
pub(super) fn import(
    source: &mut Source,
    morphs: &[Range<usize>],
    model: &mut ModelBuilder,
) -> Result {
    for (index, animation) in source.document.animations.iter().enumerate() {
        let mut tracks = Vec::new();
        // Even a clip that moves nothing holds a whole pose.
        source.spend(model.joints.len(), 40).within(format_args!("animation {index}"))?;
        for (number, channel) in animation.channels.iter().enumerate() {
            let part = format_args!("animation {index} ({:?}), channel {number}", animation.name);
            let found = read_channel(source, animation, channel, morphs).within(part)?;
            if found.is_empty() {
                let path = &channel.target.path;
                model.ignored.push(format!("channels for {path:?} with no node or morph target"));
            }
            tracks.extend(found);
        }
        let targets: BTreeSet<_> = tracks.iter().map(|track| track.target).collect();
        if targets.len() < tracks.len() {
            model.ignored.push(format!(
                "in animation {index}, all but the last of the channels with the same target"
            ));
        }
        if tracks.iter().any(|track| track.times[0] < 0.0) {
            model.ignored.push(format!("in animation {index}, the time before 0"));
        }
        model.add_clip(&animation.name).tracks = tracks;
    }
    Ok(())
}

fn read_channel(
    source: &mut Source,
    animation: &Animation,
    channel: &Channel,
    morphs: &[Range<usize>],
) -> Result<Vec<Track>> {
    let Some(node) = channel.target.node else { return Ok(Vec::new()) };
    let curves = item("node", morphs, node)?;
    let sampler = item("sampler", &animation.samplers, required("sampler", channel.sampler)?)?;
    let interpolation = match sampler.interpolation.as_deref().unwrap_or("LINEAR") {
        "STEP" => Interpolation::Step,
        "LINEAR" => Interpolation::Linear,
        "CUBICSPLINE" => Interpolation::Cubic,
        other => {
            return Err(Error::invalid(format!("{other:?} is not STEP, LINEAR or CUBICSPLINE")));
        }
    };
    let times = source.floats::<1>(required("accessor", sampler.input)?)?.into_flattened();
    let track = |target, values| {
        let track = Track { target, interpolation, times: times.clone(), values };
        track.check().map(|()| track)
    };
    let (joint, output) = (node as u32, required("accessor", sampler.output));
    match &*channel.target.path {
        "translation" => {
            Ok(vec![track(Target::Translation(joint), source.extended(output?, 0.0)?)?])
        }
        "rotation" => Ok(vec![track(Target::Rotation(joint), source.floats(output?)?)?]),
        "scale" => Ok(vec![track(Target::Scale(joint), source.extended(output?, 0.0)?)?]),
        "weights" if !curves.is_empty() => {
            let values = source.floats::<1>(output?)?.into_flattened();
            let (count, targets) = (values.len(), curves.len());
            ensure!(
                count % targets == 0,
                "its {count} values are not a multiple of the {targets} morph targets"
            );
            source.spend(count, 16)?;
            let of_target = |(at, curve): (usize, usize)| {
                let weights = values.iter().skip(at).step_by(targets);
                track(Target::Curve(curve as u32), weights.map(|&x| [x, 0.0, 0.0, 0.0]).collect())
            };
            curves.clone().enumerate().map(of_target).collect()
        }
        _ => Ok(Vec::new()),
    }
}
