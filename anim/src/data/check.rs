//! Everything that the runtime assumes about a model, checked once, whatever its source.

use super::{Clip, Lanes, MAX_CLIPS, MAX_CURVES, MAX_JOINTS, MAX_PALETTE, ModelData, Track};
use crate::error::{Context, Result, ensure};

fn finite(rows: &[Lanes]) -> bool {
    rows.iter().all(|row| row.0.iter().fold(true, |all, x| all & x.is_finite()))
}

impl ModelData {
    pub fn check(&self) -> Result {
        self.check_motion()?;
        self.check_visuals()
    }

    pub fn check_motion(&self) -> Result {
        self.check_skeleton()?;
        for clip in &self.clips {
            self.check_clip(clip).within(format_args!("clip {:?}", clip.name))?;
        }
        Ok(())
    }

    fn check_skeleton(&self) -> Result {
        let (count, layout) = (self.joints.len(), self.layout());
        let is_joint = |joint: u16| usize::from(joint) < count;
        ensure!(
            count <= MAX_JOINTS
                && self.curves.len() <= MAX_CURVES
                && self.clips.len() <= MAX_CLIPS
                && self.palette.len() <= MAX_PALETTE,
            "it has too many joints, curves, clips or palette entries"
        );
        for (index, joint) in self.joints.iter().enumerate() {
            let entry = self.palette.get(joint.entry as usize);
            ensure!(
                joint.parent.is_none_or(|parent| usize::from(parent) < index)
                    && entry.is_some_and(|entry| usize::from(entry.joint) == index),
                "joint {:?} has a wrong parent or palette entry",
                joint.name
            );
        }
        let mut named = (self.source_order.iter().copied())
            .chain(self.curves.iter().filter_map(|curve| curve.joint))
            .chain(self.palette.iter().map(|entry| entry.joint));
        ensure!(
            self.source_order.len() == count && named.all(is_joint),
            "it names a joint that it does not have"
        );
        ensure!(
            self.rest.len() == layout.rows() && self.scaled.len() == layout.blocks,
            "its rest pose has the wrong size"
        );
        let mut binds = self.palette.iter().flat_map(|entry| entry.inverse_bind.as_flattened());
        ensure!(
            finite(&self.rest)
                && binds.all(|x| x.is_finite())
                && self.bounds.as_flattened().iter().all(|x| x.is_finite()),
            "a joint's transform or inverse bind matrix is too large, or is not a number"
        );
        Ok(())
    }

    fn check_clip(&self, clip: &Clip) -> Result {
        let layout = self.layout();
        ensure!(
            clip.duration.is_finite() && clip.duration >= 0.0 && clip.intervals > 0,
            "it has no valid length"
        );
        let streams = layout.streams().count();
        let sizes = (clip.streams.len(), clip.steps.len(), clip.middle.len());
        ensure!(sizes == (streams, streams, layout.rows()), "it is for another skeleton");
        let (keys, stride) = (u64::from(clip.intervals) + 1, u64::from(clip.stride));
        let streams = clip.streams.iter().zip(layout.streams());
        let mut ends =
            streams.filter_map(|(&first, rows)| Some(u64::from(first?) + rows.len() as u64));
        ensure!(
            ends.all(|end| end <= stride)
                && keys * stride == clip.keys.len() as u64
                && (stride > 0 || keys == 2),
            "its keys are cut short"
        );
        ensure!(
            finite(&clip.middle) && finite(&clip.steps),
            "a key is too large, or is not a number"
        );
        clip.exact.iter().try_for_each(|track| self.check_track(track))
    }

    pub fn check_track(&self, track: &Track) -> Result {
        let limit =
            if track.target.joint().is_some() { self.joints.len() } else { self.curves.len() };
        ensure!(track.target.index() < limit, "it animates a joint or curve that does not exist");
        track.check()
    }

    fn check_visuals(&self) -> Result {
        let visuals = &self.visuals;
        let mut entries = Vec::new();
        for (index, mesh) in visuals.meshes.iter().enumerate() {
            mesh.to_mesh().check().within(format_args!("mesh {index}"))?;
            entries.push(mesh.entries());
        }
        let mut images = visuals.materials.iter().filter_map(|material| material.image);
        ensure!(
            images.all(|image| (image as usize) < visuals.images.len()),
            "a material names a missing image"
        );
        ensure!(
            [0, visuals.parts.len()].contains(&self.part_joints.len())
                && self.part_joints.iter().all(|&joint| usize::from(joint) < self.joints.len()),
            "its parts are named after joints that it does not have"
        );
        for (index, part) in visuals.parts.iter().enumerate() {
            let fits = |mesh: &super::StoredMesh| {
                part.first_entry as usize + entries[part.mesh as usize] <= self.palette.len()
                    && part.first_curve as usize + mesh.morph_targets.len() <= self.curves.len()
            };
            ensure!(
                visuals.meshes.get(part.mesh as usize).is_some_and(fits)
                    && (part.material as usize) < visuals.materials.len(),
                "part {index} names a mesh, material, joint or morph weight that does not exist"
            );
        }
        Ok(())
    }
}
