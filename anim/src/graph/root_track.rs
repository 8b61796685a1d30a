//! Root motion: a clip's travel over the ground, taken out of its pose.
//!
//! Only scalar sums, products and square roots are used, so every processor gets the same bits.

use hecaton::Transform;
use hecaton::glam::{Affine3A, Quat, Vec2, Vec3, Vec3Swizzles, Vec4};

use crate::data::{Clip, Interpolation, ModelData, Target, Track, whole_loops};

const UNEVEN_RATE: f32 = 120.0;
const MAX_UNEVEN_INTERVALS: usize = 1 << 16;

/// A move over the ground and a turn about Y, in the model's space before the move.
#[derive(Clone, Copy)]
pub(crate) struct Motion {
    /// X and Z.
    pub travel: Vec2,
    /// The cosine and sine of half the angle, which are a quaternion's W and Y.
    pub turn: Vec2,
}

/// Turns X and Z about Y, by the angle whose cosine and sine are `by`.
#[inline]
fn turned(travel: Vec2, by: Vec2) -> Vec2 {
    Vec2::new(by.x, -by.y).rotate(travel)
}

impl Motion {
    pub const NONE: Self = Self { travel: Vec2::ZERO, turn: Vec2::X };

    #[inline]
    pub fn then(self, next: Self) -> Self {
        Self {
            travel: self.travel + turned(next.travel, self.turn.rotate(self.turn)),
            turn: self.turn.rotate(next.turn),
        }
    }

    #[inline]
    fn inverse(self) -> Self {
        let turn = Vec2::new(self.turn.x, -self.turn.y);
        Self { travel: turned(-self.travel, turn.rotate(turn)), turn }
    }

    pub fn to_transform(self) -> Transform {
        Transform::from_xyz(self.travel.x, 0.0, self.travel.y).with_rotation(Quat::from_xyzw(
            0.0,
            self.turn.y,
            0.0,
            self.turn.x,
        ))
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

/// A weighted sum of motions, in which whatever weight is missing stands still. Travel is summed as
/// seen from half way through its turn, which makes a blend all but independent of the step.
#[derive(Default)]
pub(crate) struct MotionSum {
    travel: Vec2,
    /// Each turn's difference from none.
    turn: Vec2,
}

impl MotionSum {
    #[inline]
    pub fn add(&mut self, motion: Motion, weight: f32) {
        let turn = if motion.turn.x < 0.0 { -motion.turn } else { motion.turn };
        self.travel += turn.rotate(motion.travel) * weight;
        self.turn += (turn - Vec2::X) * weight;
    }

    #[inline]
    pub fn total(self) -> Motion {
        let turn = (self.turn + Vec2::X).normalize_or(Vec2::X);
        Motion { travel: turned(self.travel, turn), turn }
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

        let (start, facing) = in_model(0);
        let (mut motions, mut on_the_spot) = (Vec::<Motion>::new(), [Vec::new(), Vec::new()]);
        for (position, rotation) in (0..=intervals).map(in_model) {
            let twist = Vec4::from(rotation * facing.conjugate())
                * Vec4::new(0.0, f32::from(turns), 0.0, 1.0);
            let yaw = Quat::from_vec4(twist.normalize_or(Vec4::W));
            let turn = Vec2::new(yaw.w, yaw.y);
            let flips = motions.last().is_some_and(|last| last.turn.dot(turn) < 0.0);
            motions.push(Motion {
                travel: (position - yaw * start).xz(),
                turn: if flips { -turn } else { turn },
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
                clip.set_keys(layout, target, values.into_iter().map(Vec4::from).collect());
            }
        }
        (Self(motions), clip)
    }

    #[inline]
    fn at(&self, phase: f64) -> Motion {
        let intervals = self.0.len() as u32 - 1;
        let place = phase * f64::from(intervals);
        let key = (place as u32).min(intervals - 1);
        let (a, b, t) =
            (self.0[key as usize], self.0[key as usize + 1], (place - f64::from(key)) as f32);
        let turn =
            if a.turn == b.turn { a.turn } else { (a.turn + (b.turn - a.turn) * t).normalize() };
        Motion { travel: a.travel + (b.travel - a.travel) * t, turn }
    }

    /// The motion between two phases, which count whole loops and may run backwards. It is the
    /// difference of two places, so steps of any size add up to the same.
    #[inline]
    pub fn between(&self, from: f64, to: f64) -> Motion {
        let (first, last) = (whole_loops(from), whole_loops(to));
        let (back, on) = (self.at(from - first).inverse(), self.at(to - last));
        if first == last {
            back.then(on)
        } else {
            back.then(self.0[self.0.len() - 1].repeated(last - first)).then(on)
        }
    }
}
