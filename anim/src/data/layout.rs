//! Where each number of a pose is.
//!
//! A pose is rows of 16 lanes. Each block of 16 joints has ten rows (translation, rotation, scale),
//! with one joint in each lane. Rows of curves follow the blocks.

use std::ops::Range;

use hecaton::Transform;
use hecaton::glam::{Quat, Vec4};
use hecaton::math::vec4;
use rkyv::{Archive, Deserialize, Serialize};

pub(crate) const LANES: usize = 16;
pub(crate) const BLOCK_ROWS: usize = 10;

#[derive(Archive, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

/// What a track animates: a part of a joint's transform, or a curve.
#[derive(Archive, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    Translation(u32),
    Rotation(u32),
    Scale(u32),
    Curve(u32),
}

impl Target {
    /// A joint's translation, rotation and scale.
    pub fn of_joint(joint: usize) -> [Self; 3] {
        [Self::Translation, Self::Rotation, Self::Scale].map(|part| part(joint as u32))
    }

    pub fn joint(self) -> Option<usize> {
        (!matches!(self, Self::Curve(_))).then_some(self.index())
    }

    /// The same part of another joint or curve.
    pub fn with_index(self, index: usize) -> Self {
        match self {
            Self::Translation(_) => Self::Translation(index as u32),
            Self::Rotation(_) => Self::Rotation(index as u32),
            Self::Scale(_) => Self::Scale(index as u32),
            Self::Curve(_) => Self::Curve(index as u32),
        }
    }

    pub fn index(self) -> usize {
        let (Self::Translation(index)
        | Self::Rotation(index)
        | Self::Scale(index)
        | Self::Curve(index)) = self;
        index as usize
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Layout {
    pub blocks: usize,
    pub curve_rows: usize,
}

impl Layout {
    pub fn new(joints: usize, curves: usize) -> Self {
        Self { blocks: joints.div_ceil(LANES), curve_rows: curves.div_ceil(LANES) }
    }

    pub fn rows(self) -> usize {
        self.blocks * BLOCK_ROWS + self.curve_rows
    }

    /// The rows that a clip either animates or stores once: a block's translations, its rotations,
    /// its scales, and each row of curves.
    pub fn streams(self) -> impl Iterator<Item = Range<usize>> {
        let block = |first| [first..first + 3, first + 3..first + 7, first + 7..first + BLOCK_ROWS];
        let curves = self.blocks * BLOCK_ROWS..self.rows();
        (0..curves.start).step_by(BLOCK_ROWS).flat_map(block).chain(curves.map(|row| row..row + 1))
    }

    #[inline]
    pub fn stream_of(self, target: Target) -> usize {
        let group = target.index() / LANES;
        match target {
            Target::Translation(_) => 3 * group,
            Target::Rotation(_) => 3 * group + 1,
            Target::Scale(_) => 3 * group + 2,
            Target::Curve(_) => 3 * self.blocks + group,
        }
    }

    #[inline]
    pub fn rows_of(self, target: Target) -> Range<usize> {
        let group = target.index() / LANES;
        let (first, count) = match target {
            Target::Translation(_) => (group * BLOCK_ROWS, 3),
            Target::Rotation(_) => (group * BLOCK_ROWS + 3, 4),
            Target::Scale(_) => (group * BLOCK_ROWS + 7, 3),
            Target::Curve(_) => (self.blocks * BLOCK_ROWS + group, 1),
        };
        first..first + count
    }

    #[inline]
    pub fn get(self, pose: &[Lanes], target: Target) -> Vec4 {
        let (rows, lane) = (&pose[self.rows_of(target)], target.index() % LANES);
        Vec4::from_array(std::array::from_fn(|row| rows.get(row).map_or(0.0, |row| row.0[lane])))
    }

    #[inline]
    pub fn set(self, pose: &mut [Lanes], target: Target, value: Vec4) {
        let (rows, lane) = (&mut pose[self.rows_of(target)], target.index() % LANES);
        rows.iter_mut().zip(value.to_array()).for_each(|(row, value)| row.0[lane] = value);
    }

    #[inline]
    pub fn transform(self, pose: &[Lanes], joint: usize) -> Transform {
        let joint = joint as u32;
        let rotation = vec4::normalize_or(self.get(pose, Target::Rotation(joint)), Vec4::W);
        Transform {
            translation: self.get(pose, Target::Translation(joint)).truncate(),
            rotation: Quat::from_vec4(rotation),
            scale: self.get(pose, Target::Scale(joint)).truncate(),
        }
    }

    pub fn set_transform(self, pose: &mut [Lanes], joint: usize, transform: &Transform) {
        let joint = joint as u32;
        self.set(pose, Target::Translation(joint), transform.translation.extend(0.0));
        self.set(pose, Target::Rotation(joint), transform.rotation.into());
        self.set(pose, Target::Scale(joint), transform.scale.extend(0.0));
    }
}
