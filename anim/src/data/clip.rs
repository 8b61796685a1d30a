//! A clip as evenly spaced keys, so that sampling needs no search and no cursor.

use hecaton::glam::Vec4;
use rkyv::{Archive, Deserialize, Serialize};

use super::layout::{read_lane, write_lane};
use super::{Lanes, Layout, Target, Track};

/// Where the keys of some rows of the pose are. Key `k` starts at `first + k * stride`.
#[derive(Archive, Serialize, Deserialize, Clone, Copy)]
pub(crate) struct Stream {
    pub first: u32,
    /// The rows in one key of all animated streams, or 0 if this one never changes.
    pub stride: u32,
}

#[derive(Archive, Serialize, Deserialize, Clone)]
pub(crate) struct Clip {
    pub name: String,
    pub duration: f32,
    /// One fewer than the keys, and at least 1.
    pub intervals: u32,
    /// One for each of [`Layout::streams`].
    pub streams: Vec<Stream>,
    /// Key by key, so that a sample reads one run of memory, and then the streams that never change.
    /// Each rotation is on the same side as the one before it, so a plain blend takes the short arc.
    pub keys: Vec<Lanes>,
    /// Steps, and whatever even keys cannot follow closely enough. They override the keys.
    pub exact: Vec<Track>,
}

impl Clip {
    /// The key before `phase`, which runs from 0 to 1, and how far it is to the next.
    #[inline]
    pub fn locate(&self, phase: f64) -> (usize, f32) {
        let place = phase * f64::from(self.intervals);
        let key = (place as u32).min(self.intervals - 1);
        (key as usize, (place - f64::from(key)) as f32)
    }

    pub fn time(&self, phase: f64) -> f32 {
        (phase * f64::from(self.duration)) as f32
    }

    fn rows(&self, layout: Layout, target: Target, key: usize) -> std::ops::Range<usize> {
        let Stream { first, stride } = self.streams[layout.stream_of(target)];
        let first = first as usize + key * stride as usize;
        first..first + layout.rows_of(target).len()
    }

    pub fn key(&self, layout: Layout, target: Target, key: usize) -> Vec4 {
        read_lane(&self.keys[self.rows(layout, target, key)], target.index())
    }

    /// A rotation is flipped to the side of the key before it, so set them in order.
    pub fn set_key(&mut self, layout: Layout, target: Target, key: usize, value: Vec4) {
        let flip = matches!(target, Target::Rotation(_))
            && key > 0
            && value.dot(self.key(layout, target, key - 1)) < 0.0;
        let rows = self.rows(layout, target, key);
        write_lane(&mut self.keys[rows], target.index(), if flip { -value } else { value });
    }

    /// One value, without SIMD. A rotation is not normalised.
    pub fn sample(&self, layout: Layout, target: Target, phase: f64) -> Vec4 {
        if let Some(track) = self.exact.iter().find(|track| track.target == target) {
            return track.sample(self.time(phase));
        }
        let (key, t) = self.locate(phase);
        self.key(layout, target, key) * (1.0 - t) + self.key(layout, target, key + 1) * t
    }

    pub fn bytes(&self) -> usize {
        let exact =
            self.exact.iter().map(|track| size_of_val(&*track.times) + size_of_val(&*track.values));
        size_of_val(&*self.keys) + size_of_val(&*self.streams) + exact.sum::<usize>()
    }
}
