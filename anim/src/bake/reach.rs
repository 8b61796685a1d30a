//! A box that holds every vertex in every pose.
//!
//! It assumes nothing about rotations, so it also holds for any blend of the clips, for IK and for
//! springs. Each joint lies within a radius of a box: the box is the range of the topmost joint that
//! moves, and the radius is the longest that the bones from there can be.

use ahash::AHashSet;
use hecaton::glam::{Affine3A, Vec3};
use hecaton::render::{Bounds, Matrix3x4};

use super::ClipBuilder;
use crate::data::{ModelData, NO_VERTICES, Target};

/// Covers resampling and rounding.
const MARGIN: f32 = 1.002;

#[derive(Clone, Copy)]
struct Span {
    around: Bounds,
    radius: f32,
    stretch: f32,
    /// Its place in the model, if nothing ever moves it.
    fixed: Option<Affine3A>,
}

pub(super) struct Reach {
    spans: Vec<Span>,
    /// The greatest size of each curve.
    weights: Vec<f32>,
}

impl Reach {
    /// The first `skin_entries` of the palette are skins', whose joints procedural nodes may turn.
    pub fn of(data: &ModelData, clips: &[ClipBuilder], skin_entries: usize) -> Self {
        let layout = data.layout();
        let rests: Vec<_> =
            (0..data.joints.len()).map(|joint| layout.transform(&data.rest, joint)).collect();
        let mut ranges: Vec<_> = rests
            .iter()
            .map(|rest| (rest.translation, rest.translation, rest.translation.length()))
            .collect();
        let mut scales: Vec<_> = rests.iter().map(|rest| rest.scale.abs().max_element()).collect();
        let rest_weight =
            |curve: u32| layout.get(&data.rest, Target::Curve(curve)).x.abs().max(1.0);
        let mut weights: Vec<_> = (0..data.curves.len() as u32).map(rest_weight).collect();
        let mut moves = vec![false; rests.len()];
        data.palette[..skin_entries]
            .iter()
            .for_each(|entry| moves[usize::from(entry.joint)] = true);
        for track in clips.iter().flat_map(|clip| &clip.tracks) {
            let at = track.target.index();
            track.target.joint().inspect(|&joint| moves[joint] = true);
            for value in track.hull().map(|value| value.truncate()) {
                match track.target {
                    Target::Translation(_) => {
                        ranges[at] = (
                            ranges[at].0.min(value),
                            ranges[at].1.max(value),
                            ranges[at].2.max(value.length()),
                        )
                    }
                    Target::Scale(_) => scales[at] = scales[at].max(value.abs().max_element()),
                    Target::Curve(_) => weights[at] = weights[at].max(value.x.abs()),
                    Target::Rotation(_) => break,
                }
            }
        }
        let origin = Span {
            around: Bounds::default(),
            radius: 0.0,
            stretch: 1.0,
            fixed: Some(Affine3A::IDENTITY),
        };
        let mut spans: Vec<Span> = Vec::new();
        for (joint, &(min, max, length)) in ranges.iter().enumerate() {
            let parent = data.parent(joint).map_or(origin, |parent| spans[parent]);
            let (around, radius) = match parent.fixed {
                Some(place) => (Bounds::from_corners(min, max).transformed(&place), 0.0),
                None => (parent.around, parent.radius + parent.stretch * length),
            };
            let fixed = parent
                .fixed
                .filter(|_| !moves[joint])
                .map(|place| place * rests[joint].to_affine());
            spans.push(Span { around, radius, stretch: parent.stretch * scales[joint], fixed });
        }
        Self { spans, weights }
    }

    /// Fills in the joints' stretch, the entries' radii and the model's bounds.
    pub fn apply_to(&self, data: &mut ModelData) {
        data.joints
            .iter_mut()
            .zip(&self.spans)
            .for_each(|(joint, span)| joint.stretch = span.stretch);
        let mut measured = AHashSet::new();
        for part in data
            .visuals
            .parts
            .iter()
            .filter(|part| measured.insert((part.mesh, part.first_entry, part.first_curve)))
        {
            let mesh = &data.visuals.meshes[part.mesh as usize];
            for (vertex, &position) in mesh.positions.iter().enumerate() {
                let (joints, shares) =
                    mesh.joints.get(vertex).map_or(([0; 4], [1.0, 0.0, 0.0, 0.0]), |&joints| {
                        (joints, mesh.weights[vertex])
                    });
                for (joint, _) in joints.into_iter().zip(shares).filter(|&(_, share)| share > 0.0) {
                    let entry = &mut data.palette[part.first_entry as usize + usize::from(joint)];
                    let to_joint = Affine3A::from(Matrix3x4(entry.inverse_bind));
                    let targets =
                        mesh.morph_targets.iter().zip(&self.weights[part.first_curve as usize..]);
                    let morphs = targets.filter_map(|([offsets, _], weight)| {
                        Some(
                            to_joint.transform_vector3(Vec3::from(*offsets.get(vertex)?)).length()
                                * weight,
                        )
                    });
                    let distance =
                        to_joint.transform_point3(position.into()).length() + morphs.sum::<f32>();
                    entry.radius = entry
                        .radius
                        .max(distance * self.spans[usize::from(entry.joint)].stretch * MARGIN);
                }
            }
        }
        if data.palette.iter().all(|entry| entry.radius == NO_VERTICES) {
            data.palette.iter_mut().for_each(|entry| entry.radius = 0.0);
        }
        // Joints that move no vertex count too, because sockets sit on them.
        let boxes = data.palette.iter().filter_map(|entry| {
            let span = self.spans[usize::from(entry.joint)];
            let half_extents =
                (span.around.half_extents + span.radius + entry.radius.max(0.0)) * MARGIN;
            (entry.radius >= 0.0 || span.fixed.is_none())
                .then_some(Bounds { half_extents, ..span.around })
        });
        let bounds = boxes.reduce(|a, b| a.union(&b)).unwrap_or_default();
        data.bounds = [bounds.min().into(), bounds.max().into()];
    }
}
