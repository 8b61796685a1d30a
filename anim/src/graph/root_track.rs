//! Root motion: a clip's travel over the ground, taken out of its pose.
//!
//! Only scalar sums, products and square roots are used, so every processor gets the same bits.

use hecaton::Transform;
use hecaton::glam::{Affine3A, Quat, Vec3, Vec4};

use crate::data::{Clip, Interpolation, ModelData, Target, Track};

const UNEVEN_RATE: f32 = 120.0;
const MAX_UNEVEN_INTERVALS: usize = 1 << 16;

/// A move over the ground and a turn about Y, in the model's space before the move.
#[derive(Clone, Copy)]
pub(crate) struct Motion {
    pub translation: Vec3,
    pub rotation: Quat,
}

impl Motion {
    pub const NONE: Self = Self { translation: Vec3::ZERO, rotation: Quat::IDENTITY };

    #[inline]
    pub fn then(self, next: Self) -> Self {
        Self {
            translation: self.translation + self.rotation * next.translation,
            rotation: self.rotation * next.rotation,
        }
    }

    #[inline]
    fn inverse(self) -> Self {
        let rotation = self.rotation.conjugate();
        Self { translation: rotation * -self.translation, rotation }
    }

    /// By squaring, so a step of any length is quick.
    fn repeated(self, times: f64) -> Self {
        let (mut power, mut left) =
            (if times < 0.0 { self.inverse() } else { self }, times.abs() as u32);
        let mut total = Self::NONE;
        while left > 0 {
            total = if left & 1 == 1 { total.then(power) } else { total };
            (power, left) = (power.then(power), left >> 1);
        }
        total
    }
}

/// Where the character has got to at evenly spaced times, from where it began.
pub(crate) struct RootTrack(Vec<Motion>);

impl RootTrack {
    /// The track, and the clip as it plays on the spot. The joint's ancestors count as at rest.
    pub fn extract(model: &ModelData, clip: &Clip, joint: usize, turns: bool) -> (Self, Clip) {
        let (layout, targets) =
            (model.layout(), [Target::Translation(joint as u32), Target::Rotation(joint as u32)]);
        let rest = |joint| layout.transform(&model.rest, joint).to_affine();
        let parent = model
            .lineage(joint)
            .skip(1)
            .fold(Affine3A::IDENTITY, |below, joint| rest(joint) * below);
        let parent_rotation = Transform::from_affine(parent).rotation;
        let uneven = clip.exact.iter().any(|track| targets.contains(&track.target));
        let dense = ((clip.duration * UNEVEN_RATE) as usize).clamp(1, MAX_UNEVEN_INTERVALS);
        let intervals = if uneven { dense } else { clip.intervals as usize };
        let in_model = |key: usize| {
            let [translation, rotation] =
                targets.map(|target| clip.sample(layout, target, key as f64 / intervals as f64));
            (
                parent.transform_point3(translation.truncate()),
                parent_rotation * Quat::from_vec4(rotation.normalize_or(Vec4::W)),
            )
        };

        let (ground, (start, facing)) = (Vec3::new(1.0, 0.0, 1.0), in_model(0));
        let (mut motions, mut on_the_spot) = (Vec::<Motion>::new(), [Vec::new(), Vec::new()]);
        for (position, rotation) in (0..=intervals).map(in_model) {
            let twist = Vec4::from(rotation * facing.conjugate())
                * Vec4::new(0.0, f32::from(turns), 0.0, 1.0);
            let yaw = Quat::from_vec4(twist.normalize_or(Vec4::W));
            let yaw = if motions.last().is_some_and(|last| last.rotation.dot(yaw) < 0.0) {
                -yaw
            } else {
                yaw
            };
            motions.push(Motion {
                translation: position * ground - yaw * (start * ground),
                rotation: yaw,
            });
            let local = parent.inverse().transform_point3(start.with_y(position.y));
            on_the_spot[0]
                .push(if local.is_finite() { local } else { Vec3::ZERO }.extend(0.0).to_array());
            on_the_spot[1]
                .push((parent_rotation.conjugate() * yaw.conjugate() * rotation).to_array());
        }

        let mut clip = clip.clone();
        clip.exact.retain(|track| !targets.contains(&track.target));
        for (target, values) in targets.into_iter().zip(on_the_spot) {
            if uneven {
                let times =
                    (0..=intervals).map(|key| clip.time(key as f64 / intervals as f64)).collect();
                clip.exact.push(Track {
                    target,
                    interpolation: Interpolation::Linear,
                    times,
                    values,
                });
            } else {
                values
                    .into_iter()
                    .enumerate()
                    .for_each(|(key, value)| clip.set_key(layout, target, key, value.into()));
            }
        }
        (Self(motions), clip)
    }

    #[inline]
    fn at(&self, phase: f64) -> Motion {
        let place = phase * (self.0.len() - 1) as f64;
        let key = (place as usize).min(self.0.len() - 2);
        let (a, b, t) = (self.0[key], self.0[key + 1], (place - key as f64) as f32);
        let rotation = if a.rotation == b.rotation {
            a.rotation
        } else {
            (a.rotation * (1.0 - t) + b.rotation * t).normalize()
        };
        Motion { translation: a.translation + (b.translation - a.translation) * t, rotation }
    }

    /// The motion between two phases, which count whole loops and may run backwards. It is the
    /// difference of two places, so steps of any size add up to the same.
    #[inline]
    pub fn between(&self, from: f64, to: f64) -> Motion {
        let (first, last) = (from.floor(), to.floor());
        let (back, on) = (self.at(from - first).inverse(), self.at(to - last));
        if first == last {
            back.then(on)
        } else {
            back.then(self.0[self.0.len() - 1].repeated(last - first)).then(on)
        }
    }
}
