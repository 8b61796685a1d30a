//! What one character's graph remembers.

use hecaton::render::{Bounds, Matrix3x4};
use smallvec::SmallVec;

use super::Place;
use crate::procedural::Particle;

/// A clip that the game plays by name. It loops until it is told otherwise.
#[derive(Clone, Debug)]
pub struct Playback {
    /// In loops of the clip.
    pub(crate) phase: f64,
    pub(crate) duration: f32,
    pub(crate) speed: f32,
    pub(crate) weight: f32,
    /// Seconds to add in the next step.
    pub(crate) stepped: f32,
    pub(crate) clip: u16,
    pub(crate) looping: bool,
}

fn finite_or_zero(value: f32) -> f32 {
    if value.is_finite() { value } else { 0.0 }
}

impl Playback {
    /// Plays to the end and holds it.
    pub fn once(&mut self) -> &mut Self {
        self.phase = self.position();
        self.looping = false;
        self
    }

    /// Plays at this many times the clip's own speed. Below 0 it plays backwards, and NaN stops it.
    pub fn set_speed(&mut self, speed: f32) -> &mut Self {
        self.speed = finite_or_zero(speed);
        self
    }

    /// Sets its share among the clips that are mixed. The shares need not add up to 1.
    pub fn set_weight(&mut self, weight: f32) -> &mut Self {
        self.weight = finite_or_zero(weight).clamp(0.0, 1e9);
        self
    }

    /// Jumps to `seconds`, with no notifies and no root motion.
    pub fn seek(&mut self, seconds: f32) -> &mut Self {
        self.phase = self.loops(finite_or_zero(seconds).into());
        self
    }

    /// Moves by `seconds` in the next step, with the notifies and root motion of playing that far.
    pub fn step(&mut self, seconds: f32) -> &mut Self {
        self.stepped = finite_or_zero(self.stepped + seconds);
        self
    }

    /// How far into the clip it is, as [`seek`](Self::seek) takes it.
    pub fn seconds(&self) -> f32 {
        (self.position() * f64::from(self.duration)) as f32
    }

    /// Whether it plays once and has reached the end that it is playing towards.
    pub fn is_finished(&self) -> bool {
        !self.looping
            && if self.speed < 0.0 {
                self.phase <= 0.0
            } else {
                self.phase >= 1.0 || self.duration == 0.0
            }
    }

    fn position(&self) -> f64 {
        if self.looping { self.phase - self.phase.floor() } else { self.phase.clamp(0.0, 1.0) }
    }

    #[inline]
    pub(crate) fn loops(&self, seconds: f64) -> f64 {
        if self.duration > 0.0 { seconds / f64::from(self.duration) } else { 0.0 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Requested,
    Playing,
    BlendingOut,
}

#[derive(Clone, Copy)]
pub(crate) struct MontageRun {
    pub place: Place,
    /// Seconds since its start.
    pub played: f64,
    pub weight: f32,
    /// If it was interrupted, the seconds in which it fades from full weight.
    pub interruption: Option<f32>,
    pub montage: u16,
    /// The last that was announced.
    pub stage: Stage,
}

/// The poses between which a character is interpolated when it is not evaluated in every frame.
#[derive(Clone, Default)]
pub(crate) struct Smoothing {
    pub shown: Vec<Matrix3x4>,
    pub target: Vec<Matrix3x4>,
    pub target_curves: Vec<f32>,
    pub target_bounds: Bounds,
    pub frames_left: u8,
}

#[derive(Clone, Default)]
pub(crate) struct Instance {
    pub values: SmallVec<[f32; 4]>,
    /// Each node's numbers, at the offset that it was compiled with.
    pub state: SmallVec<[f64; 8]>,
    pub playbacks: SmallVec<[Playback; 2]>,
    pub montages: SmallVec<[MontageRun; 1]>,
    /// The ranged notifies that have begun, each with whether this step has kept it open.
    pub ranges: SmallVec<[(u16, Openness); 4]>,
    /// The weight a second at which the last playback takes over, or 0.
    pub fade_rate: f32,
    /// Seconds advanced since it was last evaluated.
    pub unposed: f32,
    /// Whether `smoothing` holds the pose of the last frame.
    pub smoothed: bool,
    pub bounds: Bounds,
    pub curves: Vec<f32>,
    pub particles: Vec<Particle>,
    pub smoothing: Option<Box<Smoothing>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Openness {
    /// Open from an earlier step, and not yet seen in this one.
    Unseen,
    Continued,
    Begun,
}

impl Instance {
    /// Becomes a copy of `fresh`, in the memory that it already has.
    pub fn reset(&mut self, fresh: &Self) {
        self.values.clone_from(&fresh.values);
        self.state.clone_from(&fresh.state);
        self.curves.clone_from(&fresh.curves);
        self.particles.clone_from(&fresh.particles);
        self.playbacks.clear();
        self.montages.clear();
        self.ranges.clear();
        (self.fade_rate, self.unposed, self.smoothed, self.bounds) =
            (0.0, fresh.unposed, false, fresh.bounds);
    }
}
