//! The weights of clips that are laid out along one or two parameters.

use hecaton::glam::Vec2;
use smallvec::SmallVec;

use super::Value;
use super::parameters::{Names, Operand};
use crate::data::ModelData;
use crate::error::{Result, ensure};

const MAX_CLIPS: usize = 64;

/// Clips with weights above 0 that add up to 1.
pub(crate) type Weights = SmallVec<[(u16, f32); MAX_CLIPS]>;

pub(crate) struct Space {
    x: usize,
    y: Option<usize>,
    /// Sorted by x.
    points: Vec<(Vec2, u16)>,
    pub speed: Operand,
}

impl Space {
    pub fn new<'a>(
        x: &str,
        y: Option<&str>,
        clips: impl Iterator<Item = (Vec2, &'a String)>,
        speed: &Value,
        names: &Names,
        model: &ModelData,
    ) -> Result<Self> {
        let (x, y) = (names.number(x)?, y.map(|y| names.number(y)).transpose()?);
        let speed = names.operand(speed)?;
        let point = |(at, name): (Vec2, &String)| Ok((at, model.clip(name)? as u16));
        let mut points = clips.map(point).collect::<Result<Vec<_>>>()?;
        let count = points.len();
        ensure!(
            (1..=MAX_CLIPS).contains(&count),
            "a blend space has {count} clips: use 1 to {MAX_CLIPS}"
        );
        for (index, &(at, _)) in points.iter().enumerate() {
            let apart = points[..index].iter().all(|other| other.0.distance(at) > 1e-6);
            ensure!(
                apart && at.abs().cmplt(Vec2::splat(1e9)).all(),
                "each clip of a blend space needs a finite place of its own, unlike {at}"
            );
        }
        points.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
        Ok(Self { x, y, points, speed })
    }

    pub fn clips(&self) -> impl Iterator<Item = usize> {
        self.points.iter().map(|point| point.1.into())
    }

    /// Fills `weights`, and returns the cycles a second at which the clips then play together.
    #[inline]
    pub fn weigh(&self, values: &[f32], model: &ModelData, weights: &mut Weights) -> f64 {
        match self.y {
            None => self.along_line(values[self.x], weights),
            Some(y) => self.over_plane(Vec2::new(values[self.x], values[y]), weights),
        }
        // A clip of no length is a pose, and does not affect the speed.
        let (mut duration, mut share) = (0.0, 0.0);
        for &(clip, weight) in weights.iter() {
            let own = model.clips[usize::from(clip)].duration;
            duration += own * weight;
            share += if own > 0.0 { weight } else { 0.0 };
        }
        let speed = f64::from(self.speed.get(values)) * f64::from(share);
        if duration > 0.0 { speed / f64::from(duration) } else { 0.0 }
    }

    #[inline]
    fn along_line(&self, x: f32, weights: &mut Weights) {
        let next = self.points.iter().take_while(|point| point.0.x <= x).count();
        let (before, after) =
            (self.points[next.saturating_sub(1)], self.points[next.min(self.points.len() - 1)]);
        let t =
            if after.0.x > before.0.x { (x - before.0.x) / (after.0.x - before.0.x) } else { 0.0 };
        if t < 1.0 {
            weights.push((before.1, 1.0 - t));
        }
        if t > 0.0 {
            weights.push((after.1, t));
        }
    }

    /// Gradient bands: a clip's influence falls to 0 on the way to any other, so each clip plays alone
    /// at its own point, and no triangulation is needed.
    fn over_plane(&self, at: Vec2, weights: &mut Weights) {
        let at = at.clamp(Vec2::splat(-1e9), Vec2::splat(1e9));
        for &(point, clip) in &self.points {
            let ways =
                self.points.iter().map(|other| other.0 - point).filter(|&way| way != Vec2::ZERO);
            let influence = ways
                .map(|way| 1.0 - (at - point).dot(way) / way.length_squared())
                .fold(1.0, f32::min);
            weights.extend((influence > 0.0).then_some((clip, influence)));
        }
        let total: f32 = weights.iter().map(|(_, weight)| weight).sum();
        weights.iter_mut().for_each(|(_, weight)| *weight /= total);
    }
}
