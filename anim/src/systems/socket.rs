//! The components that attach an entity to a character: at one joint, or to its whole pose.

use hecaton::prelude::*;

use crate::data::ModelData;
use crate::{Error, Joint, Model};

/// Draws a child of a character in that character's pose, at no cost in posing. Its shape comes from
/// [`Model::add_follower_shape`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Follower;

/// Holds a child of a character at one of its joints, from [`Model::socket`]. The child's `Transform`
/// is relative to the joint, and it is placed in the same frame as the pose. It may have children,
/// and may be a character itself. On a model with no animator, it is at the joint's rest.
///
/// A socket is for drawing. It moves the child's `GlobalTransform` after gameplay has run, and only
/// while a camera sees the character. Gameplay gets a joint's place from [`Poser::hitboxes`](crate::Poser::hitboxes).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Socket {
    joint: Joint,
    /// Turns the palette's matrix back into the joint's own.
    pub(super) bind: Affine3A,
    /// The joint's place for a holder with no animator, by columns.
    pub(super) rest: [f32; 12],
    pub(super) entry: u32,
    pub(super) stretch: f32,
    /// How far the joint is outside the model's bounds, which leave out a bare one that never moves.
    pub(super) overhang: f32,
}

impl Model {
    /// A socket at the joint called `name`. On a character of another model, it goes to the joint with
    /// that name there, and the frame returns an error if there is none.
    pub fn socket(&self, name: &str) -> Result<Socket, Error> {
        Ok(Socket::at(&self.data, self.data.joint(name)?))
    }
}

impl Socket {
    fn at(model: &ModelData, joint: usize) -> Self {
        let (entry, bind) = model.bind_of(joint);
        let upwards = model.self_and_ancestors(joint).map(|it| model.rest_of(it).to_affine());
        let rest = upwards.fold(Affine3A::IDENTITY, |below, above| above * below);
        let (place, bounds) = (Vec3::from(rest.translation), model.bounds());
        let overhang = ((place - bounds.center).abs() - bounds.half_extents).max_element();
        Self {
            joint: Joint::at(model, joint),
            bind,
            rest: rest.to_cols_array(),
            entry: entry as u32,
            stretch: model.joints[joint].stretch,
            overhang: overhang.max(0.0),
        }
    }

    /// The socket at the joint with the same name in `model`.
    pub(super) fn on(&self, model: &ModelData) -> Option<Self> {
        Some(Self::at(model, self.joint.find_in(model)?))
    }
}
