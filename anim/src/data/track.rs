//! One animated value with its own key times, evaluated as glTF defines.

use hecaton::glam::Vec4;
use hecaton::math::{acos, sin, vec4};
use rkyv::{Archive, Deserialize, Serialize};

use super::Target;
use crate::error::{Result, ensure};

#[derive(Archive, Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
pub(crate) enum Interpolation {
    Step,
    Linear,
    /// Each key has three values: the tangent in, the value, and the tangent out.
    Cubic,
}

#[derive(Archive, Serialize, Deserialize, Clone, Debug)]
pub(crate) struct Track {
    pub target: Target,
    pub interpolation: Interpolation,
    pub times: Vec<f32>,
    pub values: Vec<[f32; 4]>,
}

impl Track {
    pub fn check(&self) -> Result {
        let (keys, values) = (self.times.len(), self.values.len());
        let needed = keys * if self.interpolation == Interpolation::Cubic { 3 } else { 1 };
        ensure!(keys > 0, "it has no keys");
        ensure!(values == needed, "it has {values} values, and its {keys} key times need {needed}");
        let is_finite = |numbers: &[f32]| numbers.iter().all(|x| x.is_finite());
        ensure!(is_finite(&self.times), "a key time is not a finite number");
        ensure!(self.times.is_sorted(), "its key times go backwards");
        ensure!(is_finite(self.values.as_flattened()), "a value is not a finite number");
        Ok(())
    }

    fn is_rotation(&self) -> bool {
        matches!(self.target, Target::Rotation(_))
    }

    fn key(&self, index: usize) -> Vec4 {
        self.values[if self.interpolation == Interpolation::Cubic { 3 * index + 1 } else { index }]
            .into()
    }

    /// Before the first key and after the last, it holds their values.
    pub fn sample(&self, time: f32) -> Vec4 {
        let next = self.times.partition_point(|&key| key <= time);
        let is_held =
            next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step;
        let value =
            if is_held { self.key(next.saturating_sub(1)) } else { self.in_span(next, time) };
        if self.is_rotation() { vec4::normalize_or(value, Vec4::W) } else { value }
    }

    /// The value at a time in the span that ends at key `next`.
    fn in_span(&self, next: usize, time: f32) -> Vec4 {
        let t = (time - self.times[next - 1]) / (self.times[next] - self.times[next - 1]);
        match self.interpolation {
            Interpolation::Cubic => {
                let ([a, b, c, d], u) = (self.control_points(next), 1.0 - t);
                a * (u * u * u) + b * (3.0 * u * u * t) + c * (3.0 * u * t * t) + d * (t * t * t)
            }
            _ if self.is_rotation() => slerp(self.key(next - 1), self.key(next), t),
            _ => self.key(next - 1) * (1.0 - t) + self.key(next) * t,
        }
    }

    /// The Bézier form of the cubic span that ends at key `next`.
    fn control_points(&self, next: usize) -> [Vec4; 4] {
        let third = (self.times[next] - self.times[next - 1]) / 3.0;
        let (leaving, arriving) =
            (Vec4::from(self.values[3 * next - 1]), Vec4::from(self.values[3 * next]));
        let (from, to) = (self.key(next - 1), self.key(next));
        [from, from + leaving * third, to - arriving * third, to]
    }

    /// Points whose convex hull holds every value of the track.
    pub fn hull(&self) -> impl Iterator<Item = Vec4> {
        let spans =
            if self.interpolation == Interpolation::Cubic { 1..self.times.len() } else { 0..0 };
        (0..self.times.len())
            .map(|index| self.key(index))
            .chain(spans.flat_map(|next| self.control_points(next)))
    }
}

/// Of any length, as is the result.
fn slerp(from: Vec4, to: Vec4, t: f32) -> Vec4 {
    let (from, to) = (vec4::normalize_or(from, Vec4::W), vec4::normalize_or(to, Vec4::W));
    let dot = vec4::dot(from, to);
    let (to, cosine) = if dot < 0.0 { (-to, -dot) } else { (to, dot) };
    if cosine > 0.99999 {
        return from * (1.0 - t) + to * t;
    }
    let angle = acos(cosine);
    from * sin((1.0 - t) * angle) + to * sin(t * angle)
}
