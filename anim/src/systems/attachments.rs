//! The systems that give followers their leader's pose, and put sockets at their joints.

use hecaton::prelude::*;
use hecaton::render::{Deformed, RenderFrame};

use super::fit::{Anchor, Fitted};
use super::{Follower, Socket};
use crate::Animator;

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
        let entry = (deformed.palette? + socket.entry) as usize;
        let matrix = frame.palettes.get(entry).filter(|_| socket.entry < fitted.matrices)?;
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
        let above = hierarchy.ancestors(entity).find_map(|it| Some(attached.get_mut(it)?.4.0));
        let (Some(above), Some(parts)) = (above, attached.get_mut(entity)) else { continue };
        let (_, parent, local, socket, global) = parts;
        global.0 = above * in_parent(parent, local, socket).unwrap_or_else(|| local.to_affine());
    }
}
