//! A box that holds every vertex in every pose.
//!
//! It assumes nothing about rotations, so it also holds for any blend of the clips, for IK and for
//! springs. Each joint lies within a radius of a box: the box is the range of the topmost joint that
//! moves, and the radius is the longest that the bones from there can be.

use ahash::AHashSet;
use hecaton::glam::{Affine3A, Vec3};
use hecaton::render::{Bounds, Matrix3x4};

use super::ranges::JointRange;
use super::{ClipBuilder, Ranges};
use crate::data::{Entry, ModelData, NO_VERTICES};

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

pub(crate) struct Reach {
    spans: Vec<Span>,
    /// The greatest size of each curve.
    weights: Vec<f32>,
}

impl Reach {
    /// The first `skin_entries` of the palette are skins', whose joints procedural nodes may turn.
    pub fn of_clips(data: &ModelData, clips: &[ClipBuilder], skin_entries: usize) -> Self {
        let mut ranges = Ranges::empty(data);
        ranges.curves.fill(1.0);
        ranges.include_pose(&data.rest);
        for entry in &data.palette[..skin_entries] {
            ranges.joints[usize::from(entry.joint)].moves = true;
        }
        for track in clips.iter().flat_map(|clip| &clip.tracks) {
            track.target.joint().inspect(|&joint| ranges.joints[joint].moves = true);
            track.hull().for_each(|value| ranges.include(track.target, value));
        }
        Self::of(ranges)
    }

    pub fn of(Ranges { model: data, joints, curves: weights }: Ranges) -> Self {
        let fixed = Some(Affine3A::IDENTITY);
        let origin = Span { around: Bounds::default(), radius: 0.0, stretch: 1.0, fixed };
        let mut spans: Vec<Span> = Vec::new();
        for (joint, JointRange { min, max, length, scale, moves }) in joints.into_iter().enumerate()
        {
            let parent = data.parent(joint).map_or(origin, |parent| spans[parent]);
            let (around, radius) = match parent.fixed {
                Some(place) => (Bounds::from_corners(min, max).transformed(&place), 0.0),
                None => (parent.around, parent.radius + parent.stretch * length),
            };
            let placed = |place: Affine3A| place * data.rest_of(joint).to_affine();
            let fixed = parent.fixed.filter(|_| !moves).map(placed);
            let stretch = parent.stretch * scale.max_element();
            spans.push(Span { around, radius, stretch, fixed });
        }
        Self { spans, weights }
    }

    /// The most that each joint is scaled by, with its ancestors.
    pub fn stretches(&self) -> impl Iterator<Item = f32> {
        self.spans.iter().map(|span| span.stretch)
    }

    /// Fills in the joints' stretch, the entries' radii and the model's bounds.
    pub fn apply_to(&self, data: &mut ModelData) {
        for (joint, stretch) in data.joints.iter_mut().zip(self.stretches()) {
            joint.stretch = stretch;
        }
        let (palette, bounds) = self.measure(data);
        (data.palette, data.bounds) = (palette, [bounds.min().into(), bounds.max().into()]);
    }

    /// The model's palette with radii that hold its vertices, and the box around them.
    pub fn measure(&self, data: &ModelData) -> (Vec<Entry>, Bounds) {
        let mut palette = data.palette.clone();
        let mut measured = AHashSet::new();
        for part in &data.visuals.parts {
            if !measured.insert((part.mesh, part.first_entry, part.first_curve)) {
                continue;
            }
            let mesh = &data.visuals.meshes[part.mesh as usize];
            for (vertex, &position) in mesh.positions.iter().enumerate() {
                let joints = mesh.joints.get(vertex).copied().unwrap_or_default();
                let shares = mesh.weights.get(vertex).copied().unwrap_or([1.0, 0.0, 0.0, 0.0]);
                for (joint, _) in joints.into_iter().zip(shares).filter(|&(_, share)| share > 0.0) {
                    let entry = &mut palette[part.first_entry as usize + usize::from(joint)];
                    let to_joint = Affine3A::from(Matrix3x4(entry.inverse_bind));
                    let targets =
                        mesh.morph_targets.iter().zip(&self.weights[part.first_curve as usize..]);
                    let morphs = targets.filter_map(|([offsets, _], weight)| {
                        let offset = Vec3::from(*offsets.get(vertex)?);
                        Some(to_joint.transform_vector3(offset).length() * weight)
                    });
                    let distance =
                        to_joint.transform_point3(position.into()).length() + morphs.sum::<f32>();
                    let stretch = self.spans[usize::from(entry.joint)].stretch;
                    entry.radius = entry.radius.max(distance * stretch * MARGIN);
                }
            }
        }
        if palette.iter().all(|entry| entry.radius == NO_VERTICES) {
            palette.iter_mut().for_each(|entry| entry.radius = 0.0);
        }
        // Joints that move no vertex count too, because sockets sit on them.
        let boxes = palette.iter().filter_map(|entry| {
            let span = self.spans[usize::from(entry.joint)];
            let half_extents =
                (span.around.half_extents + span.radius + entry.radius.max(0.0)) * MARGIN;
            (entry.radius >= 0.0 || span.fixed.is_none())
                .then_some(Bounds { half_extents, ..span.around })
        });
        let bounds = boxes.reduce(|a, b| a.union(&b)).unwrap_or_default();
        (palette, bounds)
    }
}
