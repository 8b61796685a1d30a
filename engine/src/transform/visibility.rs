//! Hiding an entity together with what is below it.

use hecs::Entity;
use serde::{Deserialize, Serialize};

use super::{Hierarchy, Parent};
use crate::id_set::IdSet;
use crate::{Changes, Local, Res, ResMut};

/// Whether an entity is drawn. An entity without one follows its parent, and a root is visible.
///
/// ```
/// # use hecaton::{InheritedVisibility, prelude::*};
/// let mut app = App::new();
/// let thief = app.spawn((Visibility::Hidden,));
/// let dagger = app.spawn((Parent(thief),));
/// app.update()?;
/// assert!(!app.resource::<InheritedVisibility>().is_visible(dagger));
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    /// As its parent.
    #[default]
    Inherited,
    /// Hidden, with the descendants that inherit.
    Hidden,
    /// Visible, even below a hidden parent.
    Visible,
}

/// A resource that says which entities are hidden, by themselves or an ancestor, as of `Propagate`.
#[derive(Default)]
pub struct InheritedVisibility {
    pub(crate) hidden: IdSet,
}

crate::opaque_debug!(InheritedVisibility);

impl InheritedVisibility {
    /// Whether a live entity is visible.
    pub fn is_visible(&self, entity: Entity) -> bool {
        !self.hidden.contains(entity.id())
    }
}

pub(crate) fn inherit_visibility(
    hierarchy: Res<Hierarchy>,
    own: Changes<Visibility>,
    parents: Changes<Parent>,
    mut inherited: ResMut<InheritedVisibility>,
    mut open: Local<Vec<u32>>,
) {
    // A dead or reused id does no harm: it is given the visibility that it should have anyway.
    open.extend(own.entities().chain(parents.entities()).map(Entity::id));
    open.reverse();
    let hidden = &mut inherited.hidden;
    while let Some(id) = open.pop() {
        let hide = match own.by_id(id).map_or(Visibility::Inherited, |(_, own)| *own) {
            Visibility::Inherited => hidden.contains(hierarchy.parent_id(id)),
            own => own == Visibility::Hidden,
        };
        if hide != hidden.contains(id) {
            hidden.set(id, hide);
            open.extend(hierarchy.child_ids(hierarchy.node(id).first_child));
        }
    }
}
