//! What an entity remembers of its last build.

use std::sync::Arc;

use hecaton::Edit;
use hecaton::hecs::{Entity, EntityBuilder};

use super::library::Node;

/// On an entity that has been built.
#[derive(Clone)]
pub(super) struct Built {
    pub node: Arc<Node>,
    /// For each of the node's children, its entity here.
    pub children: Vec<Option<Entity>>,
    /// Whether the saved ones among them have been listed for the save.
    pub is_listed: bool,
}

/// Gives an entity its prefab's saved components again, after a logout or a load has taken them all.
pub(crate) fn restore_saved(entity: Entity, edit: &mut Edit) {
    let Some(built) = edit.get::<Built>(entity) else { return };
    let mut lacking = EntityBuilder::new();
    for component in built.node.components.iter().filter(|it| it.sharing.is_saved) {
        if component.entry.get(edit, entity).is_none() {
            component.add_to(&mut lacking);
        }
    }
    let _ = edit.insert(entity, lacking.build());
}
