//! Prefabs in a save: edits reach what is loaded, and each `Saved` child is made once in its parent's life.
//!
//! A prefab is often applied before its entity is loaded, as a level's is at every start and a
//! character's at every login. So the parent is saved with a list of the children that it has had, and
//! a list that is loaded takes the place of the children that were just made. A child gets its `Saved`
//! together with its place on the list, once the parent is being saved, so no save has one without
//! the other.
//!
//! An entity is also saved with what its prefab gave it. So a load can tell which values the game never
//! changed, and those follow the file as in a reload.

use std::any::Any;
use std::collections::BTreeMap;

use hecaton::Types;
use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;
use hecaton_persistence::{BelongsTo, Login, LoginFailed, Persist, PersistApp, Saved};

use super::built::Built;
use super::component::Prefab;
use super::library::Node;

/// By name. One that was despawned stays on it, as a dead entity.
#[derive(Clone, PartialEq, Persist)]
#[persist(name = "hecaton.SavedChildren")]
pub(super) struct SavedChildren(pub BTreeMap<String, Entity>);

/// On an entity that needs such a list once it is saved.
pub(super) struct WantsList;

/// Saves the `Prefab` component, and lets files name the mark that asks for that.
pub(super) fn plugin(app: &mut App) {
    app.register_as::<Saved, Mark>().persist::<Prefab>().persist::<SavedChildren>();
    app.persist::<Given>();
}

/// The text of each saved component that the entity's prefab has, by its name.
#[derive(Clone, PartialEq, Persist)]
#[persist(name = "hecaton.Given")]
pub(super) struct Given(BTreeMap<String, String>);

impl Given {
    fn by(node: &Node) -> Self {
        let saved = node.components.iter().filter(|it| it.sharing.is_saved);
        let texts = saved.map(|it| (it.entry.name().into(), it.data.print(&*it.value)));
        Self(texts.map(|(name, text)| (name, text.unwrap_or_default())).collect())
    }
}

pub(super) type Unstamped<'a> =
    Query<'a, Entity, (With<Built>, With<Prefab>, With<Saved>, Without<Given>)>;

/// Notes what its prefab has given to an entity that has begun to be saved.
pub(super) fn stamp(entity: Entity, edit: &mut Edit) {
    let is_due = edit.get::<Saved>(entity).is_some() && edit.get::<Given>(entity).is_none();
    if let Some(given) = edit.get::<Built>(entity).filter(|_| is_due).map(|it| Given::by(&it.node))
    {
        let _ = edit.insert(entity, (given,));
    }
}

/// Makes the edits between what a stamped entity was given and `node`, to the values that it still has.
pub(super) fn follow_file(entity: Entity, node: &Node, edit: &mut Edit, resources: &Resources) {
    let Some((old, types)) = edit.get::<Given>(entity).zip(resources.get::<Types>()) else {
        return;
    };
    let new = Given::by(node);
    if *old == new {
        return;
    }
    let (old, mut added) = (old.0.clone(), EntityBuilder::new());
    for (name, before) in old.iter().filter(|&(name, text)| new.0.get(name) != Some(text)) {
        let Ok((entry, data)) = crate::types::find(name, types) else { continue };
        // The type may have gained a field since the save.
        let before = data.parse(before).ok().and_then(|it| data.print(&*it).ok());
        let is_unchanged = |own: &&dyn Any| before.is_some() && data.print(*own).ok() == before;
        let Some(own) = entry.get(edit, entity).filter(is_unchanged) else { continue };
        match node.components.iter().find(|it| it.entry == *entry) {
            Some(component) => component.add_edit_to(&mut added, own, entity),
            None => drop(entry.remove(edit, entity)),
        }
    }
    for it in node.components.iter().filter(|it| it.sharing.is_saved) {
        if !old.contains_key(it.entry.name()) && it.entry.get(edit, entity).is_none() {
            it.add_to(&mut added);
        }
    }
    let _ = edit.insert(entity, added.add(new).build());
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
    // A child that the prefab has lost stays as the game left it, here or gone, for when the prefab has it again.
    list.extend(old);
    let _ = edit.insert(entity, (SavedChildren(list), WantsList));
    edit.get_mut::<Built>(entity).into_iter().for_each(|built| built.is_listed = true);
}

/// Forgets a child that its prefab takes away, and so may make again.
pub(super) fn unlist(entity: Entity, child: Entity, edit: &mut Edit) {
    if let Some(SavedChildren(list)) = edit.get_mut(entity) {
        list.retain(|_, listed| *listed != child);
    }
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
