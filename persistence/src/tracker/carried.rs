//! Children that are saved apart from their parents, such as a bag that one character carries for
//! another.
//!
//! Such a child may be loaded where its parent is not. It then becomes a root, for which its local
//! `Transform` would be the wrong place. So the save also has its world transform, in a row of its own.

use hecaton::glam::Affine3A;
use hecaton::hecs::Entity;
use hecaton::{Edit, GlobalTransform, Parent, Transform};

use super::Tracker;
use super::source::{Dead, Source};
use super::types::WORLD_TRANSFORM;
use crate::queue::unsaved::Unsaved;

/// Ends the walk on a circle of parents, which the engine has yet to undo.
pub(crate) const MAX_ANCESTORS: usize = 1 << 16;

/// Where an entity with a `Transform` is, or was when it was despawned.
pub(crate) fn world_transform(entity: Entity, edit: &Edit, dead: &Dead) -> Option<Transform> {
    let mut source = Source::of(entity, edit, dead).filter(|it| it.has::<Transform>())?;
    let mut below = Affine3A::IDENTITY;
    for _ in 0..MAX_ANCESTORS {
        let local = source.get().map_or(Affine3A::IDENTITY, Transform::to_affine);
        let top = match source.get().map(|&Parent(parent)| Source::of(parent, edit, dead)) {
            Some(Some(parent)) => {
                (source, below) = (parent, local * below);
                continue;
            }
            // An unsaved parent leaves no tombstone, so the last frame's result is all there is.
            Some(None) => source.get::<GlobalTransform>()?.0,
            None => local,
        };
        return Some(Transform::from_affine(top * below)).filter(|it| it.to_affine().is_finite());
    }
    None
}

impl Tracker {
    /// Saves the world transform of each carried child that has moved, and removes that of each that
    /// is no longer carried. `affected` are the entities whose parent or holder may have changed.
    pub(super) fn collect_carried(
        &mut self,
        affected: &[Entity],
        edit: &Edit,
        dead: &Dead,
        unsaved: &mut Unsaved,
    ) {
        let parent_of = |entity| Source::of(entity, edit, dead)?.get().map(|&Parent(it)| it);
        for &child in affected.iter().filter(|&&entity| parent_of(entity).is_some()) {
            self.carried.entry(child).or_default();
        }
        let nodes = &self.holdings.nodes;
        self.carried.retain(|&child, saved| {
            let Some((node, id)) = nodes.get(child).and_then(|it| Some((it, it.id?))) else {
                return false;
            };
            let parent = parent_of(child);
            let is_apart =
                parent.is_some_and(|it| nodes.get(it).and_then(|it| it.root) != node.root);
            let now = is_apart.then(|| world_transform(child, edit, dead)).flatten();
            if std::mem::replace(saved, now) != now {
                *unsaved.slot(id, WORLD_TRANSFORM) = now.map(|now| Box::new(now) as _);
            }
            // A parent that is not the holder can be given away without this child being affected.
            is_apart || parent.is_some_and(|parent| node.holder != Some(parent))
        });
    }
}
