//! Gives each character the bounds that it is culled by, with room for what is attached to it.

use hecaton::prelude::*;
use hecaton::render::{Assets, Bounds, Deformed, Drawable, PlacedLate, Shape, ShapeId};

use super::{Follower, Socket};
use crate::{Animator, Error, Graph};

/// The bounds of a character that may be anywhere, which every camera sees.
const UNBOUNDED: Bounds = Bounds { center: Vec3::ZERO, half_extents: Vec3::splat(1e6) };

/// What the pose pass needs to plan a frame, kept small so that planning touches no `Animator`.
pub(super) struct Fitted {
    graph: Graph,
    /// A `Bounds` that the game gave the entity before it was fitted.
    given: Option<Box<Bounds>>,
    stale: bool,
    pub matrices: u32,
    pub weights: u32,
    pub screen_size: f32,
}

impl Fitted {
    /// Notices an animator that was replaced by one of another graph.
    #[inline]
    pub fn check(&mut self, animator: &Animator) {
        if self.graph != animator.graph {
            self.stale = true;
        }
    }
}

/// On an attachment and all below it: the character whose bounds cover it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Anchor(pub Entity);

/// On an attachment: the size for which its character's bounds have room.
#[derive(Clone, Copy)]
pub(super) struct Room {
    distance_squared: f32,
    scale: f32,
    shape: Option<ShapeId>,
}

impl Room {
    #[inline]
    fn of(local: &Transform, drawable: Option<&Drawable>) -> Self {
        Self {
            distance_squared: local.translation.length_squared(),
            scale: local.scale.abs().max_element(),
            shape: drawable.map(|drawable| drawable.shape),
        }
    }

    #[inline]
    fn is_too_small_for(self, now: Self) -> bool {
        now.distance_squared > self.distance_squared
            || now.scale > self.scale
            || now.shape != self.shape
    }
}

/// Removes what posing added from entities that lost their `Animator` or `Follower`. Their `Deformed`
/// would otherwise point at another character's palette.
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

/// Fits each character that is new, has another graph, or has an attachment that was added, removed
/// or outgrew its [`Room`]. It also refuses a socket or a shape that does not suit the character's model.
pub(super) fn fit_bounds(
    (sockets, followers, parents): (Changes<Socket>, Changes<Follower>, Changes<Parent>),
    (hierarchy, assets, world): (Res<Hierarchy>, Res<Assets>, WorldTransforms),
    drawables: Changes<Drawable>,
    unfitted: Query<Entity, (With<Animator>, Without<Fitted>)>,
    fitted: Query<(Entity, &Fitted)>,
    attached: Query<(&Anchor, &Room, &Transform, Option<&Drawable>)>,
    parts: Query<(
        Option<&Animator>,
        Option<&Bounds>,
        Option<&Drawable>,
        Option<&Transform>,
        Option<&Anchor>,
    )>,
    mut refit: Local<Vec<Entity>>,
    mut commands: Commands,
) -> Result<(), Error> {
    let mut outcome = Ok(());
    refit.extend(unfitted.iter());
    refit.extend(fitted.iter().filter(|(_, fitted)| fitted.stale).map(|(entity, _)| entity));
    attached.iter().for_each(|(anchor, room, local, drawable)| {
        refit.extend(room.is_too_small_for(Room::of(local, drawable)).then_some(anchor.0));
    });

    // An entity's anchor is the topmost character that it hangs from. A change of links can change
    // the anchor of a whole subtree, and both the old and the new anchor are then fitted again.
    let is_attached = |entity| sockets.get(entity).is_some() || followers.get(entity).is_some();
    let anchor_of = |entity| {
        let upwards = std::iter::once(entity).chain(hierarchy.ancestors(entity));
        upwards.filter(|&it| is_attached(it)).filter_map(|it| hierarchy.parent(it)).last()
    };
    let was_anchored = |entity| parts.get(entity).and_then(|parts| parts.4).map(|anchor| anchor.0);
    let relinked = parents.entities().chain(sockets.entities()).chain(followers.entities());
    for top in relinked.filter(|&entity| parts.contains(entity)) {
        let anchors = [anchor_of(top), was_anchored(top)];
        refit.extend(anchors.into_iter().flatten());
        let subtree = std::iter::once(top).chain(hierarchy.descendants(top));
        for entity in subtree.take_while(|_| anchors != [None; 2]) {
            if let Some(anchor) = anchor_of(entity) {
                refit.push(anchor);
                commands.insert(entity, (Anchor(anchor), PlacedLate));
            } else {
                commands.remove::<Anchor>(entity);
                commands.remove::<Room>(entity);
                commands.remove::<PlacedLate>(entity);
                // Propagation does not know that the socket moved it.
                commands.insert(entity, (GlobalTransform(world.get(entity)),));
            }
        }
    }

    // The `Bounds` that the game gave an entity, which fitting overwrites.
    let given = |entity| match fitted.get(entity) {
        Some((_, fitted)) => fitted.given.as_deref().copied(),
        None => parts.get(entity)?.1.copied(),
    };
    let own_bounds = |entity| {
        let (animator, _, drawable, ..) = parts.get(entity)?;
        let of_shape = || Some(assets.shape(drawable?.shape)?.bounds());
        let posed = animator.map(|animator| posed_bounds(&animator.graph, given(entity)));
        posed.or_else(|| given(entity)).or_else(of_shape)
    };
    let is_for_another_skeleton = |drawable: &Drawable, animator: &Animator| {
        let skeleton = assets.shape(drawable.shape).and_then(Shape::skeleton);
        skeleton.is_some_and(|id| !animator.graph.0.model.hashes.has_skeleton(id))
    };
    // Characters that were just spawned are checked below.
    for (entity, drawable) in drawables.changed().filter(|it| fitted.contains(it.0)) {
        let animator = parts.get(entity).and_then(|parts| parts.0);
        if animator.is_some_and(|animator| is_for_another_skeleton(drawable, animator)) {
            outcome = Err(wrong_skeleton(entity));
        }
    }
    refit.sort_unstable();
    refit.dedup();
    for character in refit.drain(..) {
        let Some((Some(animator), _, drawable, ..)) = parts.get(character) else { continue };
        if drawable.is_some_and(|drawable| is_for_another_skeleton(drawable, animator)) {
            outcome = Err(wrong_skeleton(character));
        }
        let (graph, model) = (&animator.graph, &animator.graph.0.model);
        let given = given(character);
        let mut bounds = posed_bounds(graph, given);
        // Whatever hangs from a joint is within the sum of these lengths of it, however it turns.
        let (mut reach, mut stretch) = (0.0, 1.0_f32);
        for entity in hierarchy.descendants(character).filter(|&entity| anchor_of(entity).is_some())
        {
            let Some((_, _, drawable, local, _)) = parts.get(entity) else { continue };
            let (own, local) = (own_bounds(entity), local.copied().unwrap_or_default());
            commands.insert(entity, (Room::of(&local, drawable),));
            let holder = || hierarchy.parent(entity).and_then(|parent| parts.get(parent)?.0);
            let is_follower = followers.get(entity).is_some();
            if let Some(drawable) = drawable.filter(|_| is_follower)
                && holder().is_some_and(|leader| is_for_another_skeleton(drawable, leader))
            {
                outcome = Err(wrong_skeleton(entity));
            }
            if is_follower && hierarchy.parent(entity) == Some(character) {
                bounds =
                    own.map_or(bounds, |own| bounds.union(&own.transformed(&local.to_affine())));
                continue;
            }
            if let Some(socket) = sockets.get(entity) {
                let holder = holder();
                match holder.map(|holder| socket.on(&holder.graph.0.model)) {
                    Some(Some(own)) if own != *socket => commands.insert(entity, (own,)),
                    Some(None) => outcome = Err(no_such_joint(entity)),
                    _ => {}
                }
                reach += stretch * socket.overhang;
                stretch *= socket.stretch.max(1.0) * holder.map_or(1.0, |it| it.graph.0.growth);
            }
            reach += stretch * local.translation.length();
            stretch *= local.scale.abs().max_element().max(1.0);
            reach +=
                stretch * own.map_or(0.0, |own| own.center.length() + own.half_extents.length());
        }
        bounds.half_extents += reach;
        let (matrices, weights) = (model.palette.len() as u32, model.curves.len() as u32);
        let (graph, given) = (graph.clone(), given.map(Box::new));
        let fitted = Fitted { graph, given, stale: false, matrices, weights, screen_size: 0.0 };
        commands.insert(character, (bounds, fitted));
    }
    outcome
}

/// Only the game knows how far its custom node moves a joint. Until it says so with a `Bounds`, the
/// character is never culled.
fn posed_bounds(graph: &Graph, given: Option<Bounds>) -> Bounds {
    match given {
        Some(given) => given.union(&graph.0.bounds),
        None if graph.0.has_custom_node => UNBOUNDED,
        None => graph.0.bounds,
    }
}

fn wrong_skeleton(entity: Entity) -> Error {
    Error::Invalid(format!(
        "{entity:?} has a shape that was made for another skeleton: use add_shape of its Animator's \
         model, or for a Follower, add_follower_shape with its parent's model as the leader"
    ))
}

fn no_such_joint(attachment: Entity) -> Error {
    let fix = "take its Socket from its parent's model";
    Error::Invalid(format!("{attachment:?} is held by a joint that its parent lacks: {fix}"))
}
