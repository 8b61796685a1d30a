//! A clip as its author describes it: tracks with keys at any times.

use hecaton::glam::{Quat, Vec3};

use crate::data::{Interpolation, Target, Track};

/// The keys of one track, as times in seconds and values. The times must not go backwards.
#[derive(Clone, Debug)]
pub struct Keys<T> {
    interpolation: Interpolation,
    times: Vec<f32>,
    values: Vec<T>,
}

impl<T> Keys<T> {
    /// Straight lines between the values, or for rotations the shorter arc at an even speed.
    pub fn linear(keys: impl IntoIterator<Item = (f32, T)>) -> Self {
        let (times, values) = keys.into_iter().unzip();
        Self { interpolation: Interpolation::Linear, times, values }
    }

    /// Each value holds until the next key.
    pub fn step(keys: impl IntoIterator<Item = (f32, T)>) -> Self {
        Self { interpolation: Interpolation::Step, ..Self::linear(keys) }
    }

    /// A Hermite spline. Each key has its tangent in, its value and its tangent out, as in glTF.
    pub fn cubic(keys: impl IntoIterator<Item = (f32, [T; 3])>) -> Self {
        let Keys { times, values, .. } = Keys::linear(keys);
        Self { interpolation: Interpolation::Cubic, times, values: values.into_flattened() }
    }
}

/// One clip of a [`ModelBuilder`](crate::ModelBuilder). It lasts until its last key, and what it does
/// not animate stays at rest. Joints and curves are the indices that the builder returned.
#[derive(Clone, Debug)]
pub struct ClipBuilder {
    pub(crate) name: String,
    pub(crate) tracks: Vec<Track>,
}

impl ClipBuilder {
    /// Moves a joint, in its parent's space.
    pub fn translation(&mut self, joint: usize, keys: Keys<Vec3>) -> &mut Self {
        self.add(Target::Translation(index(joint)), keys, |value| value.extend(0.0).into())
    }

    /// Turns a joint.
    pub fn rotation(&mut self, joint: usize, keys: Keys<Quat>) -> &mut Self {
        self.add(Target::Rotation(index(joint)), keys, Into::into)
    }

    /// Scales a joint.
    pub fn scale(&mut self, joint: usize, keys: Keys<Vec3>) -> &mut Self {
        self.add(Target::Scale(index(joint)), keys, |value| value.extend(0.0).into())
    }

    /// Animates a curve, a joint's attribute or a morph weight.
    pub fn curve(&mut self, curve: usize, keys: Keys<f32>) -> &mut Self {
        self.add(Target::Curve(index(curve)), keys, |value| [value, 0.0, 0.0, 0.0])
    }

    /// Gives the clip another name.
    pub fn rename(&mut self, name: &str) -> &mut Self {
        name.clone_into(&mut self.name);
        self
    }

    fn add<T>(&mut self, target: Target, keys: Keys<T>, widen: fn(T) -> [f32; 4]) -> &mut Self {
        let Keys { interpolation, times, values } = keys;
        let values = values.into_iter().map(widen).collect();
        self.tracks.push(Track { target, interpolation, times, values });
        self
    }
}

fn index(index: usize) -> u32 {
    index.try_into().unwrap_or(u32::MAX)
}
