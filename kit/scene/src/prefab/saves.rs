//! Prefabs in a save: each `Saved` child is made once in its parent's life.
//!
//! A prefab is often applied before its entity is loaded, as a level's is at every start and a
//! character's at every login. So the parent is saved with a list of the children that it has had, and
//! a list that is loaded takes the place of the children that were just made. A child gets its `Saved`
//! together with its place on the list, once the parent is being saved, so no save has one without
//! the other.

use std::collections::BTreeMap;

use hecaton::prelude::*;
use hecaton_persistence::{BelongsTo, Login, LoginFailed, Persist, PersistApp, Saved};

use super::built::Built;
use super::component::Prefab;

/// By name. One that was despawned stays on it, as a dead entity.
#[derive(Clone, PartialEq, Persist)]
#[persist(name = "hecaton.SavedChildren")]
pub(super) struct SavedChildren(pub BTreeMap<String, Entity>);

/// On an entity that needs such a list once it is saved.
pub(super) struct WantsList;

/// Saves the `Prefab` component, and lets files name the mark that asks for that.
pub(super) fn plugin(app: &mut App) {
    app.register_as::<Saved, Mark>().persist::<Prefab>().persist::<SavedChildren>();
}

pub(super) type Unlisted<'a> = Query<
    'a,
    Entity,
    (
        (With<WantsList>, With<Prefab>, With<Saved>),
        (Without<SavedChildren>, Without<Login>, Without<LoginFailed>),
    ),
>;

/// Marks and lists the saved children of an entity that has just been built, at any depth.
pub(super) fn list_children(entity: Entity, edit: &mut Edit) {
    let Some(built) = edit.get::<Built>(entity) else { return };
    let had_list = edit.get::<SavedChildren>(entity).is_some();
    if !had_list && built.node.children.iter().all(|child| !child.sharing.is_saved) {
        edit.remove::<WantsList>(entity);
        return;
    }
    let is_marked = edit.get::<Saved>(entity).is_some() || edit.get::<BelongsTo>(entity).is_some();
    let is_loading =
        edit.get::<Login>(entity).is_some() || edit.get::<LoginFailed>(entity).is_some();
    if !is_marked || is_loading {
        return drop(edit.insert(entity, (WantsList,)));
    }
    let (node, children) = (built.node.clone(), built.children.clone());
    let mut old = edit.get::<SavedChildren>(entity).map(|it| it.0.clone()).unwrap_or_default();
    let mut list = BTreeMap::new();
    for (node, child) in node.children.iter().zip(children) {
        let child = child.unwrap_or(Entity::DANGLING);
        match (old.remove(&node.name), node.sharing.is_saved) {
            (listed, true) => {
                if listed.is_none() {
                    let _ = edit.insert(child, (Saved,));
                }
                list.insert(node.name.clone(), listed.unwrap_or(child));
                list_children(child, edit);
            }
            (Some(_), false) => drop(edit.remove::<Saved>(child)),
            (None, false) => {}
        }
    }
    // A child that the prefab has lost since the save is still here, and is back when the prefab has it.
    list.extend(old.into_iter().filter(|&(_, child)| edit.contains(child)));
    let _ = edit.insert(entity, (SavedChildren(list), WantsList));
    edit.get_mut::<Built>(entity).into_iter().for_each(|built| built.is_listed = true);
}

#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename = "Saved")]
struct Mark;

impl From<&Saved> for Mark {
    fn from(_: &Saved) -> Self {
        Self
    }
}

impl From<Mark> for Saved {
    fn from(_: Mark) -> Self {
        Self
    }
}
