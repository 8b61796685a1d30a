//! Poses that follow from targets and forces, not from clips.

mod aim;
mod springs;

pub(crate) use aim::{look_at, two_bone};
pub(crate) use springs::{Chain, Particle, Springs};
