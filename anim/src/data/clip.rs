//! A clip as evenly spaced 16-bit keys, so that sampling needs no search and no cursor.

use hecaton::glam::Vec4;
use hecaton::math::vec4;
use rkyv::{Archive, Deserialize, Serialize};

use super::{LANES, Lanes, Layout, Target, Track};

/// One row of one key, in steps from the middle of each track's range.
#[derive(Archive, Serialize, Deserialize, Clone, Copy, Default)]
#[repr(C, align(32))]
pub(crate) struct KeyRow(pub [i16; LANES]);

#[derive(Archive, Serialize, Deserialize, Clone)]
pub(crate) struct Clip {
    pub name: String,
    pub duration: f32,
    /// One fewer than the keys, and at least 1.
    pub intervals: u32,
    /// A whole pose: the middle of each track's range, or the value of what never changes.
    pub middle: Vec<Lanes>,
    /// For each of [`Layout::streams`] that changes, its first row within a key.
    pub streams: Vec<Option<u32>>,
    /// For each stream, the size of a step in each of its tracks.
    pub steps: Vec<Lanes>,
    /// The rows in a key.
    pub stride: u32,
    /// Key by key, so that a sample reads one run of memory. Each rotation is on the same side as
    /// the one before it, so a plain blend takes the short arc.
    pub keys: Vec<KeyRow>,
    /// Steps, and whatever even keys cannot follow closely enough. They override the keys.
    pub exact: Vec<Track>,
}

/// `phase.floor()`, which is a call into the maths library where a build cannot assume SSE4.
#[inline]
pub(crate) fn whole_loops(phase: f64) -> f64 {
    let towards_zero = phase as i64 as f64;
    towards_zero - f64::from(towards_zero > phase)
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
        self.streams[layout.stream_of(target)].map_or(0..0, |first| {
            let first = first as usize + key * self.stride as usize;
            first..first + layout.rows_of(target).len()
        })
    }

    pub fn key(&self, layout: Layout, target: Target, key: usize) -> Vec4 {
        let (rows, lane) = (&self.keys[self.rows(layout, target, key)], target.index() % LANES);
        let steps = std::array::from_fn(|row| rows.get(row).map_or(0.0, |row| row.0[lane].into()));
        layout.get(&self.middle, target)
            + Vec4::from_array(steps) * self.steps[layout.stream_of(target)].0[lane]
    }

    /// Stores a value for each key, to within 1/131,068 of their range.
    pub fn set_keys(&mut self, layout: Layout, target: Target, mut values: Vec<Vec4>) {
        for key in (1..values.len()).filter(|_| matches!(target, Target::Rotation(_))) {
            if vec4::dot(values[key], values[key - 1]) < 0.0 {
                values[key] = -values[key];
            }
        }
        let min = values.iter().copied().fold(Vec4::MAX, Vec4::min);
        let max = values.iter().copied().fold(Vec4::MIN, Vec4::max);
        let (middle, lane) = (min / 2.0 + max / 2.0, target.index() % LANES);
        let step = (max - middle).max_element() / f32::from(i16::MAX);
        layout.set(&mut self.middle, target, middle);
        self.steps[layout.stream_of(target)].0[lane] = step;
        for (key, value) in values.into_iter().enumerate() {
            let (rows, steps) = (self.rows(layout, target, key), ((value - middle) / step).round());
            for (row, steps) in self.keys[rows].iter_mut().zip(steps.to_array()) {
                row.0[lane] = steps as i16;
            }
        }
    }

    /// Whether the value changes during the clip.
    pub fn animates(&self, layout: Layout, target: Target) -> bool {
        self.steps[layout.stream_of(target)].0[target.index() % LANES] != 0.0
            || self.exact.iter().any(|track| track.target == target)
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
        let ranges =
            size_of_val(&*self.middle) + size_of_val(&*self.streams) + size_of_val(&*self.steps);
        size_of_val(&*self.keys) + ranges + exact.sum::<usize>()
    }
}
