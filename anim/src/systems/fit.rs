//! Gives each character the bounds that it is culled by, with room for what is attached to it.

use std::sync::Arc;

use hecaton::prelude::*;
use hecaton::render::{Assets, Bounds, Deformed, Drawable, PlacedLate};

use super::{Follower, Socket};
use crate::Animator;
use crate::data::ModelData;

/// What the pose pass needs to plan a frame, kept small so that planning touches no `Animator`.
pub(super) struct Fitted {
    model: Arc<ModelData>,
    /// A `Bounds` that the game gave the entity before it was fitted.
    given: Option<Box<Bounds>>,
    stale: bool,
    pub matrices: u32,
    pub weights: u32,
    pub screen_size: f32,
}

impl Fitted {
    /// Notices an animator that was replaced by one of another model.
    #[inline]
    pub fn check(&mut self, animator: &Animator) {
        if !Arc::ptr_eq(&self.model, &animator.graph.0.model) {
            self.stale = true;
        }
    }
}

/// On an attachment and all below it: the character whose bounds cover it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Anchor(pub Entity);

/// An entity that is no longer posed would go on pointing at a palette that is now another's.
pub(super) fn forget_poses(
    followers: Changes<Follower>,
    stopped: Query<(Entity, &Fitted), Without<Animator>>,
    unposed: Query<(), (With<Deformed>, Without<Animator>, Without<Follower>)>,
    mut commands: Commands,
) {
    for (entity, fitted) in &stopped {
        commands.remove::<Fitted>(entity);
        match &fitted.given {
            Some(given) => commands.insert(entity, (**given,)),
            None => commands.remove::<Bounds>(entity),
        }
    }
    let left = followers.removed().iter().map(|gone| gone.entity);
    let ended = stopped.iter().map(|(entity, _)| entity).chain(left);
    ended.filter(|&entity| unposed.contains(entity)).for_each(|it| commands.remove::<Deformed>(it));
}

pub(super) fn fit_bounds(
    (sockets, followers, parents): (Changes<Socket>, Changes<Follower>, Changes<Parent>),
    (hierarchy, assets, world): (Res<Hierarchy>, Res<Assets>, WorldTransforms),
    unfitted: Query<Entity, (With<Animator>, Without<Fitted>)>,
    fitted: Query<(Entity, &Fitted)>,
    parts: Query<(
        Option<&Animator>,
        Option<&Bounds>,
        Option<&Drawable>,
        Option<&Transform>,
        Option<&Anchor>,
    )>,
    mut refit: Local<Vec<Entity>>,
    mut commands: Commands,
) {
    refit.extend(
        unfitted
            .iter()
            .chain(fitted.iter().filter(|(_, fitted)| fitted.stale).map(|(entity, _)| entity)),
    );

    let is_attached = |entity| sockets.get(entity).is_some() || followers.get(entity).is_some();
    let anchor_of = |entity| {
        let upwards = std::iter::successors(Some(entity), |&entity| hierarchy.parent(entity));
        upwards
            .filter(|&entity| is_attached(entity))
            .filter_map(|entity| hierarchy.parent(entity))
            .last()
    };
    let was_anchored = |entity| parts.get(entity).and_then(|parts| parts.4).map(|anchor| anchor.0);
    let relinked = parents.entities().chain(sockets.entities()).chain(followers.entities());
    for top in relinked.filter(|&entity| parts.contains(entity)) {
        let anchors = [anchor_of(top), was_anchored(top)];
        refit.extend(anchors.into_iter().flatten());
        for entity in std::iter::once(top)
            .chain(hierarchy.descendants(top))
            .take_while(|_| anchors != [None; 2])
        {
            if let Some(anchor) = anchor_of(entity) {
                refit.push(anchor);
                commands.insert(entity, (Anchor(anchor), PlacedLate));
            } else {
                commands.remove::<Anchor>(entity);
                commands.remove::<PlacedLate>(entity);
                // Propagation does not know that the socket moved it.
                commands.insert(entity, (GlobalTransform(world.get(entity)),));
            }
        }
    }

    let own_bounds = |entity| {
        let (animator, bounds, drawable, ..) = parts.get(entity)?;
        let of_shape = || Some(assets.shape(drawable?.shape)?.bounds());
        animator
            .map(|animator| animator.graph.0.model.bounds())
            .or(bounds.copied())
            .or_else(of_shape)
    };
    refit.sort_unstable();
    refit.dedup();
    for character in refit.drain(..) {
        let Some((Some(animator), bounds, ..)) = parts.get(character) else { continue };
        let model = &animator.graph.0.model;
        let given = fitted
            .get(character)
            .map_or(bounds.copied().map(Box::new), |(_, fitted)| fitted.given.clone());
        let mut bounds =
            given.as_ref().map_or(model.bounds(), |given| given.union(&model.bounds()));
        // Whatever hangs from a joint is within the sum of these lengths of it, however it turns.
        let (mut reach, mut stretch) = (0.0, 1.0_f32);
        for entity in hierarchy.descendants(character).filter(|&entity| anchor_of(entity).is_some())
        {
            let (own, local) = (
                own_bounds(entity),
                parts.get(entity).and_then(|parts| parts.3).copied().unwrap_or_default(),
            );
            if followers.get(entity).is_some() && hierarchy.parent(entity) == Some(character) {
                bounds =
                    own.map_or(bounds, |own| bounds.union(&own.transformed(&local.to_affine())));
                continue;
            }
            stretch *= sockets.get(entity).map_or(1.0, |socket| socket.stretch).max(1.0);
            reach += stretch * local.translation.length();
            stretch *= local.scale.abs().max_element().max(1.0);
            reach +=
                stretch * own.map_or(0.0, |own| own.center.length() + own.half_extents.length());
        }
        bounds.half_extents += reach;
        let (matrices, weights) = (model.palette.len() as u32, model.curves.len() as u32);
        commands.insert(
            character,
            (
                bounds,
                Fitted {
                    model: model.clone(),
                    given,
                    stale: false,
                    matrices,
                    weights,
                    screen_size: 0.0,
                },
            ),
        );
    }
}
