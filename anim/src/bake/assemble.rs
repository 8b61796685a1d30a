//! Checks a builder, orders its joints by depth, and lays out its palette.

use ahash::AHashSet;
use hecaton::Transform;
use hecaton::glam::{Affine3A, Vec3, Vec4};
use hecaton::render::Matrix3x4;

use super::builder::RawJoint;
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
        for (what, count, limit) in [
            ("joints and nodes", self.joints.len(), MAX_JOINTS),
            ("curves and morph weights", self.curves.len(), MAX_CURVES),
            ("clips", self.clips.len(), MAX_CLIPS),
            (
                "joints in its skins",
                self.skins.iter().map(Vec::len).sum(),
                MAX_PALETTE - 2 * MAX_JOINTS,
            ),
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
        Reach::of_clips(&data, &clips, self.skins.iter().map(Vec::len).sum()).apply_to(&mut data);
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
        by_depth
            .iter()
            .enumerate()
            .for_each(|(index, &source)| source_order[source] = index as u16);

        let layout = Layout::new(self.joints.len(), self.curves.len());
        let (mut rest, mut scaled) =
            (vec![Lanes::default(); layout.rows()], vec![false; layout.blocks]);
        (0..layout.blocks * LANES)
            .for_each(|index| layout.set_transform(&mut rest, index, &Transform::IDENTITY));
        let mut joints = Vec::new();
        for (index, raw) in by_depth.iter().map(|&source| &self.joints[source]).enumerate() {
            let Transform { translation, rotation, scale } = raw.rest;
            ensure!(
                translation.is_finite() && rotation.is_finite() && scale.is_finite(),
                "the transform of joint {:?} is not finite",
                raw.name
            );
            layout.set_transform(&mut rest, index, &raw.rest);
            layout.set(
                &mut rest,
                Target::Rotation(index as u32),
                Vec4::from(rotation).normalize_or(Vec4::W),
            );
            scaled[index / LANES] |= !scale.abs_diff_eq(Vec3::ONE, SCALE_NOISE);
            let parent = raw.parent.map(|parent| source_order[parent]);
            joints.push(JointData {
                name: raw.name.clone(),
                parent,
                entry: u32::MAX,
                stretch: 1.0,
            });
        }
        let mut curves = Vec::new();
        for (index, raw) in self.curves.iter().enumerate() {
            ensure!(
                raw.joint.is_none_or(|joint| joint < joints.len()),
                "the joint of curve {:?} does not exist",
                raw.name
            );
            layout.set(&mut rest, Target::Curve(index as u32), Vec4::splat(raw.rest));
            curves.push(CurveData {
                name: raw.name.clone(),
                joint: raw.joint.map(|joint| source_order[joint]),
                is_morph: raw.is_morph,
            });
        }
        Ok(ModelData { joints, source_order, curves, rest, scaled, ..ModelData::default() })
    }

    /// The skins come first. Then every joint that they leave out gets an entry of its own, as does
    /// each that carries a rigid mesh. Returns the parts, which point into the palette.
    fn lay_out_palette(&self, data: &mut ModelData) -> Result<Vec<StoredPart>> {
        let add = |data: &mut ModelData, joint: u16, inverse_bind: Affine3A| {
            data.palette.push(Entry {
                inverse_bind: Matrix3x4::from(inverse_bind).0,
                joint,
                radius: NO_VERTICES,
            });
            let (entry, own) =
                (data.palette.len() as u32 - 1, &mut data.joints[usize::from(joint)].entry);
            if *own == u32::MAX && inverse_bind.inverse().is_finite() {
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
            let (name, used) = (&self.joints[part.joint].name, entries[part.mesh]);
            let first_entry = match part.skin {
                Some(skin) => {
                    let has = self.skins.get(skin).map_or(0, Vec::len);
                    ensure!(
                        used <= has,
                        "the mesh on {name:?} uses joint {} of skin {skin}, which has {has} joints",
                        used - 1
                    );
                    skin_starts[skin]
                }
                None => {
                    ensure!(
                        self.visuals.meshes[part.mesh].joints.is_empty(),
                        "the mesh on {name:?} has joints, and no skin"
                    );
                    *rigid[part.joint].get_or_insert_with(|| add(data, joint, Affine3A::IDENTITY))
                }
            };
            let targets = self.visuals.meshes[part.mesh].morph_targets.len();
            let is_its_weight = |curve: &CurveData| curve.is_morph && curve.joint == Some(joint);
            let first_curve = if targets == 0 {
                0
            } else {
                data.curves.iter().position(is_its_weight).unwrap_or(0)
            };
            let weights = data.curves[first_curve..]
                .iter()
                .take(targets)
                .take_while(|curve| is_its_weight(curve))
                .count();
            ensure!(
                weights == targets,
                "the mesh on {name:?} has {targets} morph targets, and {weights} weights"
            );
            data.part_joints.push(joint);
            parts.push(StoredPart {
                mesh: part.mesh as u32,
                material: part.material,
                first_entry,
                first_curve: first_curve as u32,
            });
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
