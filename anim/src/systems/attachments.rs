//! Entities that take their pose or their place from the character that is their parent.

use hecaton::prelude::*;
use hecaton::render::{Deformed, RenderFrame};

use super::fit::{Anchor, Fitted};
use crate::data::ModelData;
use crate::{Animator, Error, Joint, Model};

/// Draws a child of a character in that character's pose, at no cost in posing. Its shape comes from
/// [`Model::add_follower_shape`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Follower;

/// Holds a child of a character at one of its joints, from [`Model::socket`]. The child's `Transform`
/// is relative to the joint, and it is placed in the same frame as the pose. It may have children,
/// and may be a character itself. On a model with no animator, it is at the joint's rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Socket {
    joint: Joint,
    /// Turns the palette's matrix back into the joint's own.
    bind: Affine3A,
    /// The joint's place for a holder with no animator, by columns.
    rest: [f32; 12],
    entry: u32,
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
        let rest = |joint| model.layout().transform(&model.rest, joint).to_affine();
        let rest = model.lineage(joint).fold(Affine3A::IDENTITY, |below, it| rest(it) * below);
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

pub(super) fn share_poses(
    leaders: Query<&Deformed, With<Animator>>,
    mut followers: Query<(&Parent, &mut Deformed), (With<Follower>, Without<Animator>)>,
) {
    followers.par_for_each(|(parent, deformed)| {
        *deformed = leaders.get(parent.0).copied().unwrap_or_default()
    });
}

pub(super) fn place_sockets(
    (frame, hierarchy): (Res<RenderFrame>, Res<Hierarchy>),
    poses: Query<(&Deformed, &Fitted)>,
    anchors: Query<&GlobalTransform, Without<Anchor>>,
    mut attached: Query<
        (Entity, &Parent, &Transform, Option<&Socket>, &mut GlobalTransform),
        With<Anchor>,
    >,
    mut with_children: Local<Gather<Entity>>,
) {
    // `None` if the character is out of view, and with it all that is attached.
    let in_parent = |parent: &Parent, local: &Transform, socket: Option<&Socket>| {
        let Some(socket) = socket else { return Some(local.to_affine()) };
        let Some((deformed, fitted)) = poses.get(parent.0) else {
            return Some(Affine3A::from_cols_array(&socket.rest) * local.to_affine());
        };
        let matrix = frame
            .palettes
            .get((deformed.palette? + socket.entry) as usize)
            .filter(|_| socket.entry < fitted.matrices)?;
        Some(Affine3A::from(*matrix) * socket.bind * local.to_affine())
    };
    attached.par_gather(
        &mut with_children,
        |(entity, parent, local, socket, global), with_children| {
            let has_children = hierarchy.children(entity).next().is_some();
            if let Some(anchor) = anchors.get(parent.0).filter(|_| socket.is_some() || has_children)
            {
                if let Some(placed) = socket.and_then(|_| in_parent(parent, local, socket)) {
                    global.0 = anchor.0 * placed;
                }
                with_children.extend(has_children.then_some(entity));
            }
        },
    );
    for entity in with_children.drain().flat_map(|top| hierarchy.descendants(top)) {
        let mut upwards =
            std::iter::successors(hierarchy.parent(entity), |&entity| hierarchy.parent(entity));
        let above = upwards.find_map(|ancestor| Some(attached.get_mut(ancestor)?.4.0));
        if let (Some(above), Some((_, parent, local, socket, global))) =
            (above, attached.get_mut(entity))
        {
            global.0 =
                above * in_parent(parent, local, socket).unwrap_or_else(|| local.to_affine());
        }
    }
}
