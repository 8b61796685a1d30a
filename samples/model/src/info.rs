//! A model's contents, for a person to read.

use std::collections::HashMap;
use std::fmt::{Result, Write};

use hecaton_anim::{JointInfo, Model};

const DEEPEST_INDENT: usize = 24;

pub fn describe(model: &Model) -> hecaton::Result<String> {
    let mut out = String::new();
    skeleton(model, &mut out)?;
    clips(model, &mut out)?;
    writeln!(out, "\nmeshes: {}", model.meshes().len())?;
    for (index, mesh) in model.meshes().enumerate() {
        let kind = if mesh.skinned { "skinned" } else { "rigid" };
        let (vertices, triangles, targets) = (mesh.vertices, mesh.triangles, mesh.morph_targets);
        writeln!(
            out,
            "  {index}: {vertices} vertices, {triangles} triangles, {kind}, {targets} morph targets"
        )?;
    }
    writeln!(out, "\nparts: {:?}", model.parts())?;
    writeln!(
        out,
        "\nbounds of any pose: {:.3} to {:.3}",
        model.bounds().min(),
        model.bounds().max()
    )?;
    writeln!(out, "baked size: {} bytes", model.to_baked()?.len())?;
    ignored(model.ignored(), &mut out)?;
    Ok(out)
}

pub fn ignored(notes: &[String], out: &mut String) -> Result {
    writeln!(out, "\nignored:{}", if notes.is_empty() { " nothing" } else { "" })?;
    notes.iter().try_for_each(|note| writeln!(out, "  {}", note.replace(char::is_control, " ")))
}

fn skeleton(model: &Model, out: &mut String) -> Result {
    writeln!(out, "skeleton: {} joints", model.joints().len())?;
    let mut children = HashMap::<_, Vec<JointInfo>>::new();
    model.joints().for_each(|joint| children.entry(joint.parent).or_default().push(joint));
    let mut below = |parent, depth: usize| {
        children.remove(&parent).into_iter().flatten().rev().map(move |joint| (joint, depth))
    };
    let mut open: Vec<_> = below(None, 1).collect();
    while let Some((joint, depth)) = open.pop() {
        writeln!(out, "{}{:?}", "  ".repeat(depth.min(DEEPEST_INDENT)), joint.name)?;
        open.extend(below(Some(joint.joint), depth + 1));
    }
    Ok(())
}

fn clips(model: &Model, out: &mut String) -> Result {
    writeln!(
        out,
        "\nclips: {}, in {} bytes",
        model.clips().len(),
        model.clips().map(|clip| clip.bytes).sum::<usize>()
    )?;
    model.clips().enumerate().try_for_each(|(index, clip)| {
        let (name, seconds, keys, exact, bytes) = (clip.name, clip.seconds, clip.keys, clip.exact_tracks, clip.bytes);
        writeln!(out, "  {index}: {name:?}, {seconds:.3} s, {keys} even keys, {exact} exact tracks, {bytes} bytes")
    })
}
