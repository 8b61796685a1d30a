//! The SIMD kernels, with one joint in each lane. Each is compiled for every instruction set, and
//! the choice is made at run time.

mod blend;
mod instruction_set;
mod matrices;
mod rig;
mod vectors;

pub(crate) use blend::{Extent, Share, add_pose, add_scaled_difference, overlay, sample};
pub use instruction_set::InstructionSet;
pub(crate) use matrices::Matrices;
pub(crate) use rig::Rig;
