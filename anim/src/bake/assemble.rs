//! Checks a builder, orders its joints by depth, and lays out its palette.

#![warn(clippy::disallowed_methods)]

use ahash::AHashSet;
use hecaton::Transform;
use hecaton::glam::{Affine3A, Quat, Vec3, Vec4};
use hecaton::math::{affine3a, vec4};
use hecaton::render::Matrix3x4;

use super::builder::{RawCurve, RawJoint};
use super::reach::Reach;
use super::resample::Resampler;
use super::{ClipBuilder, ModelBuilder};
use crate::data::{
    CurveData, Entry, JointData, LANES, Lanes, Layout, MAX_CLIPS, MAX_CURVES, MAX_JOINTS,
    MAX_PALETTE, ModelData, NO_VERTICES, StoredPart, Target, Visuals,
};
use crate::error::{Context, Error, Result, ensure};

/// Exporters write a scale of 1 with rounding errors of about this size.
const SCALE_NOISE: f32 = 5e-6;

/// Names unnamed things by their index, and tells repeated names apart by it.
fn unique_names<'a>(kind: &str, names: impl Iterator<Item = &'a mut String>) {
    let mut seen = AHashSet::new();
    for (index, name) in names.enumerate() {
        if name.is_empty() {
            *name = format!("{kind}{index}");
        }
        while !seen.insert(name.clone()) {
            *name = format!("{name}#{index}");
        }
    }
}

impl ModelBuilder {
    pub(crate) fn assemble(mut self) -> Result<ModelData> {
        let skin_joints = self.skins.iter().map(Vec::len).sum();
        for (what, count, limit) in [
            ("joints and nodes", self.joints.len(), MAX_JOINTS),
            ("curves and morph weights", self.curves.len(), MAX_CURVES),
            ("clips", self.clips.len(), MAX_CLIPS),
            ("joints in its skins", skin_joints, MAX_PALETTE - 2 * MAX_JOINTS),
        ] {
            ensure!(
                count <= limit,
                "it has {count} {what}, and the limit is {limit}: split the model"
            );
        }
        unique_names("node", self.joints.iter_mut().map(|joint| &mut joint.name));
        unique_names("curve", self.curves.iter_mut().map(|curve| &mut curve.name));
        unique_names("clip", self.clips.iter_mut().map(|clip| &mut clip.name));

        let depths = self.depths()?;
        let mut data = self.skeleton(&depths)?;
        let mut clips = std::mem::take(&mut self.clips);
        for clip in &mut clips {
            retarget(clip, &mut data).within(format_args!("clip {:?}", clip.name))?;
        }
        let parts = self.lay_out_palette(&mut data)?;
        data.visuals = Visuals { parts, ..self.visuals };
        data.ignored = self.ignored;
        // The meshes are measured next, which relies on their being sound.
        data.check()?;
        Reach::of_clips(&data, &clips, skin_joints).apply_to(&mut data);
        let mut resampler = Resampler::new(&data, depths.iter().copied().max().unwrap_or(0) + 1);
        data.clips =
            clips.into_iter().map(|clip| resampler.resample(clip)).collect::<Result<_>>()?;
        data.check_motion()?;
        Ok(data)
    }

    fn depths(&self) -> Result<Vec<usize>> {
        let count = self.joints.len();
        let depth = |(index, RawJoint { name, parent, .. }): (usize, &RawJoint)| {
            ensure!(
                parent.is_none_or(|parent| parent < count),
                "the parent of joint {name:?} does not exist"
            );
            let depth = self.ancestors(index).count();
            ensure!(depth < count, "joint {name:?} is its own ancestor, or is below one that is");
            Ok(depth)
        };
        self.joints.iter().enumerate().map(depth).collect()
    }

    fn skeleton(&self, depths: &[usize]) -> Result<ModelData> {
        let mut by_depth: Vec<_> = (0..self.joints.len()).collect();
        by_depth.sort_by_key(|&source| depths[source]);
        let mut source_order = vec![0; by_depth.len()];
        for (index, &source) in by_depth.iter().enumerate() {
            source_order[source] = index as u16;
        }

        let layout = Layout::new(self.joints.len(), self.curves.len());
        let (mut rest, mut scaled) =
            (vec![Lanes::default(); layout.rows()], vec![false; layout.blocks]);
        (0..layout.blocks * LANES)
            .for_each(|index| layout.set_transform(&mut rest, index, &Transform::IDENTITY));
        let mut joints = Vec::new();
        for (index, &source) in by_depth.iter().enumerate() {
            let RawJoint { name, parent, rest: local } = self.joints[source].clone();
            ensure!(
                local.translation.is_finite()
                    && local.rotation.is_finite()
                    && local.scale.is_finite(),
                "the transform of joint {name:?} is not finite"
            );
            let rotation = Quat::from_vec4(vec4::normalize_or(local.rotation.into(), Vec4::W));
            layout.set_transform(&mut rest, index, &Transform { rotation, ..local });
            scaled[index / LANES] |= !local.scale.abs_diff_eq(Vec3::ONE, SCALE_NOISE);
            let parent = parent.map(|parent| source_order[parent]);
            joints.push(JointData { name, parent, entry: u32::MAX, stretch: 1.0 });
        }
        let mut curves = Vec::new();
        for (index, RawCurve { name, joint, rest: value, is_morph }) in
            (0..).zip(self.curves.clone())
        {
            let has_joint = joint.is_none_or(|joint| joint < joints.len());
            ensure!(has_joint, "the joint of curve {name:?} does not exist");
            layout.set(&mut rest, Target::Curve(index), Vec4::splat(value));
            let joint = joint.map(|joint| source_order[joint]);
            curves.push(CurveData { name, joint, is_morph });
        }
        Ok(ModelData { joints, source_order, curves, rest, scaled, ..ModelData::default() })
    }

    /// The skins come first. Then every joint that they leave out gets an entry of its own, as does
    /// each that carries a rigid mesh. Returns the parts, which point into the palette.
    fn lay_out_palette(&self, data: &mut ModelData) -> Result<Vec<StoredPart>> {
        let add = |data: &mut ModelData, joint: u16, to_joint: Affine3A| {
            let entry = data.palette.len() as u32;
            let inverse_bind = Matrix3x4::from(to_joint).0;
            data.palette.push(Entry { inverse_bind, joint, radius: NO_VERTICES });
            let own = &mut data.joints[usize::from(joint)].entry;
            if *own == u32::MAX && affine3a::inverse(&to_joint).is_finite() {
                *own = entry;
            }
            entry
        };
        let sorted = |data: &ModelData, joint: usize| data.source_order.get(joint).copied();
        let mut skin_starts = Vec::new();
        for (index, skin) in self.skins.iter().enumerate() {
            skin_starts.push(data.palette.len() as u32);
            for &(joint, inverse_bind) in skin {
                let joint = sorted(data, joint).ok_or_else(|| {
                    Error::invalid(format!("skin {index} names a joint that does not exist"))
                })?;
                add(data, joint, inverse_bind);
            }
        }
        let entries: Vec<_> = self.visuals.meshes.iter().map(|mesh| mesh.entries()).collect();
        let (mut parts, mut rigid) = (Vec::new(), vec![None; self.joints.len()]);
        for part in &self.parts {
            let joint = sorted(data, part.joint)
                .ok_or_else(|| Error::invalid("a mesh is on a joint that does not exist"))?;
            let (name, mesh) = (&self.joints[part.joint].name, &self.visuals.meshes[part.mesh]);
            let first_entry = match part.skin {
                Some(skin) => {
                    let (used, has) =
                        (entries[part.mesh], self.skins.get(skin).map_or(0, Vec::len));
                    ensure!(
                        used <= has,
                        "the mesh on {name:?} uses joint {} of skin {skin}, which has {has} joints",
                        used - 1
                    );
                    skin_starts[skin]
                }
                None => {
                    ensure!(mesh.joints.is_empty(), "the mesh on {name:?} has joints, and no skin");
                    *rigid[part.joint].get_or_insert_with(|| add(data, joint, Affine3A::IDENTITY))
                }
            };
            let targets = mesh.morph_targets.len();
            let is_its_weight = |curve: &CurveData| curve.is_morph && curve.joint == Some(joint);
            let first = (targets > 0).then(|| data.curves.iter().position(is_its_weight));
            let first_curve = first.flatten().unwrap_or(0);
            let curves = data.curves[first_curve..].iter().take(targets);
            let weights = curves.take_while(|curve| is_its_weight(curve)).count();
            ensure!(
                weights == targets,
                "the mesh on {name:?} has {targets} morph targets, and {weights} weights"
            );
            data.part_joints.push(joint);
            let (mesh, first_curve) = (part.mesh as u32, first_curve as u32);
            parts.push(StoredPart { mesh, material: part.material, first_entry, first_curve });
        }
        for joint in 0..data.joints.len() {
            if data.joints[joint].entry == u32::MAX {
                add(data, joint as u16, Affine3A::IDENTITY);
            }
        }
        Ok(parts)
    }
}

/// Points the tracks at the joints' new indices. Of two tracks for one target, the later stays.
fn retarget(clip: &mut ClipBuilder, data: &mut ModelData) -> Result {
    for (index, track) in clip.tracks.iter_mut().enumerate() {
        data.check_track(track).within(format_args!("track {index}"))?;
        if let Some(joint) = track.target.joint() {
            track.target = track.target.with_index(data.source_order[joint].into());
        }
        if let Target::Scale(joint) = track.target {
            data.scaled[joint as usize / LANES] |=
                track.hull().any(|scale| !scale.truncate().abs_diff_eq(Vec3::ONE, SCALE_NOISE));
        }
    }
    clip.tracks.reverse();
    clip.tracks.sort_by_key(|track| track.target);
    clip.tracks.dedup_by_key(|track| track.target);
    Ok(())
}
