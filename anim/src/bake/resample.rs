//! Turns tracks with keys at any times into evenly spaced keys, within a stated error.
//!
//! It picks the lowest rate at which the most tracks stay within the error. The rest, and all steps,
//! keep their own keys and are evaluated exactly, at a higher cost.

#![warn(clippy::disallowed_methods)]

use hecaton::glam::Vec4;
use hecaton::math::vec4;

use super::ClipBuilder;
use crate::data::{Clip, Interpolation, KeyRow, Lanes, Layout, ModelData, Target, Track};
use crate::error::{Result, ensure};

/// The most error in one track: in radians, or as a share of the track's largest value.
const TRACK_ERROR: f32 = 1e-4;
/// A deep skeleton's tracks are held closer, so that a whole chain stays within this.
const CHAIN_ERROR: f32 = 8e-4;
const USUAL_RATES: [f32; 10] = [24.0, 25.0, 30.0, 48.0, 50.0, 60.0, 96.0, 100.0, 120.0, 240.0];
const MAX_RATE: f32 = 250.0;
/// A clip's even keys may outnumber the source's by this factor, so work follows the file's size.
const MAX_GROWTH: usize = 64;
const MAX_KEY_BYTES: usize = 1 << 30;

pub(super) struct Resampler<'a> {
    layout: Layout,
    rest: &'a [Lanes],
    error: f32,
    bytes: usize,
}

/// A track that changes, with the most that its values may be off.
struct Moving {
    track: Track,
    tolerance: f32,
}

/// Half the angle between two rotations, or the largest difference between two other values.
fn distance(target: Target, a: Vec4, b: Vec4) -> f32 {
    if let Target::Rotation(_) = target {
        let (a, b) = (vec4::normalize_or(a, Vec4::W), vec4::normalize_or(b, Vec4::W));
        return vec4::length(a - b).min(vec4::length(a + b));
    }
    (a - b).abs().max_element()
}

fn key_time(duration: f32, intervals: usize, key: usize) -> f32 {
    (f64::from(duration) * key as f64 / intervals as f64) as f32
}

impl Moving {
    /// Checks where the error peaks: at the source's keys, and inside every interval of either.
    fn fits(&self, duration: f32, intervals: usize) -> bool {
        let Self { track, tolerance } = self;
        let mut later = &track.times[..];
        let mut from = track.sample(0.0);
        (0..intervals).all(|key| {
            let (start, end) =
                (key_time(duration, intervals, key), key_time(duration, intervals, key + 1));
            let (a, mut b) = (from, track.sample(end));
            if matches!(track.target, Target::Rotation(_)) && vec4::dot(a, b) < 0.0 {
                b = -b;
            }
            from = b;
            let (inside, rest) = later.split_at(later.partition_point(|&time| time < end));
            later = rest;
            let close = |time: f32| {
                let t = (time - start) / (end - start);
                time <= start
                    || distance(track.target, a * (1.0 - t) + b * t, track.sample(time))
                        <= *tolerance
            };
            let mut left = start;
            inside.iter().chain([&end]).all(|&right| {
                let left = std::mem::replace(&mut left, right);
                right <= start
                    || [0.21, 0.5, 0.79, 1.0].into_iter().all(|t| close(left + (right - left) * t))
            })
        })
    }
}

impl<'a> Resampler<'a> {
    pub fn new(data: &'a ModelData, depth: usize) -> Self {
        let error = (CHAIN_ERROR / depth as f32).clamp(TRACK_ERROR / 10.0, TRACK_ERROR);
        Self { layout: data.layout(), rest: &data.rest, error, bytes: 0 }
    }

    pub fn resample(&mut self, ClipBuilder { name, tracks }: ClipBuilder) -> Result<Clip> {
        let duration =
            tracks.iter().filter_map(|track| track.times.last().copied()).fold(0.0, f32::max);
        let (mut held, mut smooth, mut exact) = (self.rest.to_vec(), Vec::new(), Vec::new());
        for track in tracks {
            let size = match track.target {
                Target::Rotation(_) => 0.5,
                _ => track.hull().map(|value| value.abs().max_element()).fold(0.0, f32::max),
            };
            let (first, tolerance) = (track.sample(0.0), self.error * size);
            self.layout.set(&mut held, track.target, first);
            let stays = |value| distance(track.target, first, value) <= tolerance / 16.0;
            if duration == 0.0 || track.hull().all(stays) {
                continue;
            }
            match track.interpolation {
                Interpolation::Step => exact.push(track),
                _ => smooth.push(Moving { track, tolerance }),
            }
        }
        let (intervals, fit) = choose_intervals(&smooth, duration);
        let (even, uneven): (Vec<_>, Vec<_>) =
            smooth.into_iter().zip(fit).partition(|&(_, fits)| fits);
        exact.extend(uneven.into_iter().map(|(moving, _)| moving.track));

        let mut animated = vec![false; self.layout.streams().count()];
        even.iter()
            .for_each(|(moving, _)| animated[self.layout.stream_of(moving.track.target)] = true);
        let mut stride = 0;
        let place = |(rows, animated): (std::ops::Range<usize>, bool)| {
            let first = animated.then_some(stride as u32);
            stride += if animated { rows.len() } else { 0 };
            first
        };
        let streams: Vec<_> = self.layout.streams().zip(animated).map(place).collect();
        self.bytes += stride * (intervals + 1) * size_of::<KeyRow>() + size_of_val(&*held);
        ensure!(
            self.bytes <= MAX_KEY_BYTES,
            "its clips need more than {MAX_KEY_BYTES} bytes: split the model"
        );
        let mut clip = Clip {
            name,
            duration,
            intervals: intervals as u32,
            middle: held,
            steps: vec![Lanes::default(); streams.len()],
            streams,
            stride: stride as u32,
            keys: vec![KeyRow::default(); stride * (intervals + 1)],
            exact,
        };
        for (Moving { track, .. }, _) in even {
            let values =
                (0..=intervals).map(|key| track.sample(key_time(duration, intervals, key)));
            clip.set_keys(self.layout, track.target, values.collect());
        }
        Ok(clip)
    }
}

/// The number of intervals, and which tracks fit it.
fn choose_intervals(tracks: &[Moving], duration: f32) -> (usize, Vec<bool>) {
    let spans = tracks.iter().flat_map(|moving| moving.track.times.array_windows());
    let gaps = spans.map(|[start, end]| end - start);
    let own_rate = gaps.filter(|&gap| gap > 0.0).fold(duration, f32::min).recip();
    let own_rates = (0..8).map(|doublings| own_rate * (1 << doublings) as f32);
    let source_keys: usize = tracks.iter().map(|moving| moving.track.times.len()).sum();
    let most = MAX_GROWTH * source_keys / tracks.len().max(1);
    let rates = own_rates.chain(USUAL_RATES).filter(|&rate| rate <= MAX_RATE);
    let counts = rates.map(|rate| (rate * duration).round() as usize);
    let mut candidates: Vec<_> = counts.filter(|count| (2..=most).contains(count)).collect();
    candidates.push(1);
    candidates.sort_unstable();
    candidates.dedup();

    let mut best = (1, vec![false; tracks.len()]);
    let misses = |fit: &[bool]| fit.iter().filter(|fits| !**fits).count();
    for intervals in candidates {
        if misses(&best.1) == 0 {
            break;
        }
        let fit: Vec<_> = tracks.iter().map(|moving| moving.fits(duration, intervals)).collect();
        if misses(&fit) < misses(&best.1) {
            best = (intervals, fit);
        }
    }
    best
}
