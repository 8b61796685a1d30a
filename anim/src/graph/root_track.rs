//! Root motion: a clip's travel over the ground, taken out of its pose.
//!
//! Clients predict with it, so every platform must get the same bits.

#![warn(clippy::disallowed_methods)]

use hecaton::Transform;
use hecaton::glam::{Affine3A, Mat3A, Quat, Vec2, Vec3, Vec3Swizzles, Vec4, Vec4Swizzles};
use hecaton::math::{quat, vec4};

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

    /// Travel that is too far for an `f32` is left out, so that no entity's place becomes NaN.
    pub fn to_transform(self) -> Transform {
        let travel = if self.travel.is_finite() { self.travel } else { Vec2::ZERO };
        let rotation = Quat::from_xyzw(0.0, self.turn.y, 0.0, self.turn.x);
        Transform::from_xyz(travel.x, 0.0, travel.y).with_rotation(rotation)
    }

    /// By squaring, so a step of any length is quick.
    pub fn repeated(self, times: f64) -> Self {
        let (mut power, mut left) = (if times < 0.0 { self.inverse() } else { self }, times.abs());
        let mut total = Self::NONE;
        while left > 1.0 {
            let half = (left / 2.0).floor();
            total = if left > 2.0 * half { total.then(power) } else { total };
            (power, left) = (power.then(power), half);
            // Squaring would double the error in its length.
            power.turn = power.turn.normalize();
        }
        if left > 0.0 { total.then(power) } else { total }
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

fn unit(rotation: Vec4) -> Quat {
    Quat::from_vec4(vec4::normalize_or(rotation, Vec4::W))
}

/// The space of a joint's parent at one moment of a clip.
#[derive(Clone, Copy)]
struct ParentSpace {
    to_model: Affine3A,
    /// For directions. An axis that is scaled to nothing stays nothing.
    from_model: Mat3A,
    /// How the model sees a turn in this space. A mirror reverses turns as a half turn would.
    rotation: Quat,
}

impl ParentSpace {
    fn at(model: &ModelData, clip: &Clip, joint: usize, phase: f64) -> Self {
        let sample = |target, phase| clip.sample(model.layout(), target, phase);
        let (mut to_model, mut from_model, mut total) =
            (Affine3A::IDENTITY, Mat3A::IDENTITY, Quat::IDENTITY);
        for ancestor in model.self_and_ancestors(joint).skip(1) {
            let targets = Target::of_joint(ancestor);
            let [translation, rotation, scale] = targets.map(|target| sample(target, phase));
            let (rotation, scale) = (unit(rotation), scale.xyz());
            to_model =
                Affine3A::from_scale_rotation_translation(scale, rotation, translation.xyz())
                    * to_model;
            let shrink = Vec3::select(scale.recip().is_finite_mask(), scale.recip(), Vec3::ZERO);
            from_model *= Mat3A::from_diagonal(shrink) * Mat3A::from_quat(rotation.conjugate());
            // The signs are the first key's, so that a scale through 0 is not a sudden turn.
            let mirrors = sample(targets[2], 0.0).xyz().cmplt(Vec3::ZERO);
            let signs = Vec3::select(mirrors, Vec3::NEG_ONE, Vec3::ONE);
            let kept = (signs * signs.element_product()).max(Vec3::ZERO);
            let flip = if kept == Vec3::ONE { Vec4::W } else { kept.extend(0.0) };
            total = quat::mul(quat::mul(rotation, Quat::from_vec4(flip)), total);
        }
        Self { to_model, from_model, rotation: total }
    }
}

/// The character's total root motion at evenly spaced times.
pub(crate) struct RootTrack(Vec<Motion>);

impl RootTrack {
    /// The track, and the clip as it plays on the spot.
    pub fn extract(model: &ModelData, clip: &Clip, joint: usize, turns: bool) -> (Self, Clip) {
        let (layout, targets) =
            (model.layout(), [Target::Translation(joint as u32), Target::Rotation(joint as u32)]);
        let mut above = model.self_and_ancestors(joint).skip(1).flat_map(Target::of_joint);
        let is_carried = above.any(|target| clip.animates(layout, target));
        let uneven = is_carried || clip.exact.iter().any(|track| targets.contains(&track.target));
        let most = MAX_UNEVEN_INTERVALS
            / if is_carried { model.self_and_ancestors(joint).count() } else { 1 };
        let dense = ((clip.duration * UNEVEN_RATE) as usize).clamp(1, most);
        let intervals = if uneven { dense } else { clip.intervals as usize };
        let first_parent = ParentSpace::at(model, clip, joint, 0.0);
        let in_model = |key: usize| {
            let phase = key as f64 / intervals as f64;
            let parent =
                if is_carried { ParentSpace::at(model, clip, joint, phase) } else { first_parent };
            let [translation, rotation] = targets.map(|target| clip.sample(layout, target, phase));
            (
                parent.to_model.transform_point3(translation.xyz()),
                quat::mul(parent.rotation, unit(rotation)),
                (parent, translation.xyz()),
            )
        };

        let (start, facing, _) = in_model(0);
        let (mut motions, mut on_the_spot) = (Vec::<Motion>::new(), [Vec::new(), Vec::new()]);
        for (position, rotation, (parent, translation)) in (0..=intervals).map(in_model) {
            let twist = Vec4::from(quat::mul(rotation, facing.conjugate()))
                * Vec4::new(0.0, f32::from(turns), 0.0, 1.0);
            let yaw = unit(twist);
            let turn = Vec2::new(yaw.w, yaw.y);
            let flips = motions.last().is_some_and(|last| last.turn.dot(turn) < 0.0);
            let travel = (position - quat::mul_vec3(yaw, start)).xz();
            motions.push(Motion { travel, turn: if flips { -turn } else { turn } });
            let local = translation + parent.from_model * (start - position).with_y(0.0);
            on_the_spot[0]
                .push(if local.is_finite() { local } else { translation }.extend(0.0).to_array());
            let back = quat::mul(parent.rotation.conjugate(), yaw.conjugate());
            on_the_spot[1].push(quat::mul(back, rotation).to_array());
        }

        let mut clip = clip.clone();
        clip.exact.retain(|track| !targets.contains(&track.target));
        for (target, values) in targets.into_iter().zip(on_the_spot) {
            if uneven {
                let times =
                    (0..=intervals).map(|key| clip.time(key as f64 / intervals as f64)).collect();
                let interpolation = Interpolation::Linear;
                clip.exact.push(Track { target, interpolation, times, values });
            } else {
                clip.set_keys(layout, target, values.into_iter().map(Vec4::from).collect());
            }
        }
        (Self(motions), clip)
    }

    #[inline(always)]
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

    /// The motion between two phases, which count whole loops and may run backwards, with `more`
    /// whole loops. It is the difference of two places, so steps of any size add up to the same.
    #[inline(always)]
    pub fn between(&self, from: f64, to: f64, more: f64) -> Motion {
        let (first, last) = (whole_loops(from), whole_loops(to));
        let (back, on) = (self.at(from - first).inverse(), self.at(to - last));
        if first == last && more == 0.0 {
            back.then(on)
        } else {
            back.then(self.0[self.0.len() - 1].repeated(last - first + more)).then(on)
        }
    }
}
