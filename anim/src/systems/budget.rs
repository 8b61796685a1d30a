//! A limit on the time that posing takes, and what the last frame did.

use std::time::Duration;

const MOST_FRAMES: f32 = 16.0;

/// A resource that limits the time of the pose pass. By default there is no limit.
///
/// Over the limit, the characters that are smallest on screen are evaluated less often, down to once
/// in 16 frames, and at the coarser [details](crate::Detail) of their graphs. Every visible character
/// still gets a palette, so the pass cannot be cheaper than writing those. Time, events and root
/// motion never depend on it.
#[derive(Clone, Debug, Default)]
pub struct PoseBudget {
    limit: Option<Duration>,
    /// A character of half this screen size is evaluated in every second frame, and so on.
    threshold: f32,
}

impl PoseBudget {
    /// Aims to pose everyone within `limit` in each frame.
    pub fn new(limit: Duration) -> Self {
        Self { limit: Some(limit), threshold: 0.0 }
    }

    /// Frames between evaluations.
    #[inline]
    pub(super) fn every(&self, screen_size: f32) -> u8 {
        if screen_size >= self.threshold {
            1
        } else {
            (self.threshold / screen_size).ceil().min(MOST_FRAMES) as u8
        }
    }

    /// Backs off quickly and recovers slowly, so that it does not flicker around the limit.
    pub(super) fn observe(&mut self, took: Duration) {
        let Some(limit) = self.limit else { return };
        if took > limit {
            self.threshold = (self.threshold * 1.25).clamp(0.005, MOST_FRAMES);
        } else if took < limit.mul_f32(0.8) {
            self.threshold = if self.threshold > 0.005 { self.threshold * 0.98 } else { 0.0 };
        }
    }
}

/// A resource with what the pose pass did in the last frame.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PoseStats {
    /// Characters that a camera saw, each of which got a palette.
    pub visible: usize,
    /// Those whose graph was evaluated. The others were interpolated.
    pub evaluated: usize,
    /// How long the pass took.
    pub time: Duration,
}
