//! Exact world transforms on demand, and changing an entity's parent.

#![warn(clippy::disallowed_methods)]

use glam::Affine3A;
use hecs::Entity;

use super::{Interpolated, Parent, Transform};
use crate::math::affine3a;
use crate::system::Refusal;
use crate::{Commands, CustomParam, Edit, Error, Everyone, Param, Query};

/// Which transform stays the same when an entity's parent changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// The [`Transform`] stays, so the entity jumps to the new parent.
    Local,
    /// The [`Transform`] is rewritten so that the entity stays where it is. Shear is lost.
    World,
}

/// `entity` and its ancestors. It ends early on a circle that has not yet been undone.
fn self_and_ancestors(
    entity: Entity,
    parent: impl Fn(Entity) -> Option<Entity>,
) -> impl Iterator<Item = Entity> {
    // Brent's method: a circle leads back to a checkpoint that is moved ever more rarely.
    let (mut checkpoint, mut steps) = (entity, 0_u64);
    std::iter::successors(Some(entity), move |&child| {
        let next = parent(child).filter(|&next| next != checkpoint)?;
        steps += 1;
        if steps.is_power_of_two() {
            checkpoint = next;
        }
        Some(next)
    })
}

fn compose<'a>(upwards: impl Iterator<Item = &'a Transform>) -> Affine3A {
    upwards.fold(Affine3A::IDENTITY, |below, local| local.to_affine() * below)
}

/// Computes where an entity is right now, from the [`Transform`]s of it and its ancestors.
///
/// ```
/// # use hecaton::prelude::*;
/// let mut app = App::new();
/// let tower = app.spawn((Transform::from_xyz(0.0, 10.0, 0.0),));
/// let archer = app.spawn((Transform::from_xyz(0.0, 2.0, 0.0), Parent(tower)));
/// let place = app.run_once(move |world: WorldTransforms| world.get(archer))?;
/// assert_eq!(place.translation.y, 12.0);
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct WorldTransforms<'a> {
    locals: Query<'a, &'static Transform, Everyone>,
    parents: Query<'a, &'static Parent, Everyone>,
}

impl CustomParam for WorldTransforms<'_> {
    type Parts =
        (Query<'static, &'static Transform, Everyone>, Query<'static, &'static Parent, Everyone>);
    type Item<'a> = WorldTransforms<'a>;

    fn assemble<'a>((locals, parents): Param<'a, Self::Parts>) -> WorldTransforms<'a> {
        WorldTransforms { locals, parents }
    }
}

impl WorldTransforms<'_> {
    /// The entity's world transform, at a cost linear in its depth. A missing `Transform` counts as
    /// the identity.
    pub fn get(&self, entity: Entity) -> Affine3A {
        let parent = |child| self.parents.get(child).map(|parent| parent.0);
        compose(self_and_ancestors(entity, parent).filter_map(|entity| self.locals.get(entity)))
    }
}

impl Edit<'_> {
    /// What [`WorldTransforms::get`] gives.
    pub fn world_transform(&self, entity: Entity) -> Affine3A {
        compose(self.upwards(entity).filter_map(|entity| self.get(entity)))
    }

    /// The world transform of the entity's parent, to which its [`Transform`] is relative.
    pub fn parent_transform(&self, entity: Entity) -> Affine3A {
        self.get(entity).map_or(Affine3A::IDENTITY, |&Parent(parent)| self.world_transform(parent))
    }

    fn upwards(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self_and_ancestors(entity, |child| self.get::<Parent>(child).map(|parent| parent.0))
    }
}

impl Commands<'_> {
    /// Makes `child` a child of `parent`, in place of any parent that it has. If that would make a
    /// circle nothing changes, and the frame returns an error.
    ///
    /// ```
    /// # use hecaton::prelude::*;
    /// let mut app = App::new();
    /// let raft = app.spawn((Transform::from_xyz(3.0, 0.0, 0.0),));
    /// let crate_ = app.spawn((Transform::from_xyz(4.0, 0.0, 0.0),));
    /// app.run_once(move |mut commands: Commands| commands.attach(crate_, raft, Keep::World))?;
    /// assert_eq!(app.get::<Transform>(crate_).unwrap().translation.x, 1.0);
    /// # Ok::<(), hecaton::Error>(())
    /// ```
    pub fn attach(&mut self, child: Entity, parent: Entity, keep: Keep) {
        self.push(move |edit, _| reparent(edit, child, Some(parent), keep));
    }

    /// Makes `child` a root.
    pub fn detach(&mut self, child: Entity, keep: Keep) {
        self.push(move |edit, _| reparent(edit, child, None, keep));
    }
}

fn reparent(
    edit: &mut Edit,
    child: Entity,
    parent: Option<Entity>,
    keep: Keep,
) -> Result<(), Refusal> {
    if !edit.contains(child) || parent.is_some_and(|parent| !edit.contains(parent)) {
        return Err(Refusal::Gone);
    }
    if keep == Keep::World && edit.get::<Transform>(child).is_some() {
        // Other circles are caught when the hierarchy is linked, but this must not move the child.
        if let Some(parent) = parent.filter(|&parent| edit.upwards(parent).any(|it| it == child)) {
            return Err(Refusal::Failed(Error::OwnAncestor { child, parent }));
        }
        let inward =
            affine3a::inverse(&parent.map_or(Affine3A::IDENTITY, |it| edit.world_transform(it)));
        let (local, change) =
            (inward * edit.world_transform(child), inward * edit.parent_transform(child));
        // Under a parent scaled to nothing, no local transform keeps the place.
        if local.is_finite() {
            edit.insert_undoably(child, (Transform::from_affine(local),))?;
            edit.get_mut(child).into_iter().for_each(|it: &mut Interpolated| it.rebase(change));
        }
    }
    match parent {
        Some(parent) => edit.insert_undoably(child, (Parent(parent),))?,
        None => edit.remove_undoably::<Parent>(child),
    }
    Ok(())
}
