//! A level together with one app's types: what each node's entity gets, and what an edit changes.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use ahash::AHashSet;
use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;
use hecaton::{Data, TypeEntry, Types};

use super::components::{self, Component};
use super::data::Node;
use super::{Level, LevelId};
use crate::prefab::no_such;
use crate::{Prefab, Prefabs, features};

/// What a file says of one entity: a hash and a text for each component by its name, and a hash for its
/// place. Where two hashes differ, someone has edited the file, and the texts say in which fields. All
/// else is the game's to change.
pub(super) type Stamp = BTreeMap<String, (u64, String)>;

/// The key of the parent and the transform, which no type has as its name.
pub(super) const PLACE: &str = "@place";

pub(super) struct Bound {
    pub level: Level,
    /// By node.
    components: Vec<Vec<Arc<Component>>>,
    registered: Vec<TypeEntry>,
    /// The types that net sends, and that persistence saves.
    pub replicated: Vec<TypeEntry>,
    pub saved: Vec<TypeEntry>,
}

impl Bound {
    pub fn new(level: &Level, types: &Types) -> Result<Self, crate::Error> {
        let bound = Self {
            level: level.clone(),
            components: components::read(level, types)?,
            registered: types.parts::<Data>().map(|(entry, _)| entry.clone()).collect(),
            replicated: features::replicated_types(types),
            saved: features::saved_types(types),
        };
        let mut checked = AHashSet::new();
        for node in &level.data.nodes {
            bound.check_twins(node)?;
            // Nodes share their equal values, and the first to have one is checked for all.
            if bound.components(node).filter(|&it| checked.insert(std::ptr::from_ref(it))).count()
                > 0
            {
                bound.check_paths(node)?;
            }
        }
        Ok(bound)
    }

    fn fault(&self, node: &Node, cause: impl Display) -> crate::Error {
        self.level.data.blame(self.level.path(), self.level.data.fault(&node.given, cause))
    }

    /// The node and its ancestors, as far as its id depends on them.
    fn line<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(Some(node), |node| {
            self.level.data.parent(&node.given).filter(|_| node.given.own_id.is_none())
        })
    }

    /// Refuses saved state under an id that depends on the order of siblings with one name, as an edit
    /// would give it to another of them.
    fn check_twins(&self, node: &Node) -> Result<(), crate::Error> {
        let saved = self.components(node).find(|it| self.saved.contains(&it.entry));
        let Some(saved) = saved.map(|it| it.entry.name()) else { return Ok(()) };
        let has_twin = |Node { given, .. }: &&Node| {
            let second = LevelId::below(given.parent, given.name.as_str()).numbered(1);
            given.own_id.is_none() && self.node(second).is_some()
        };
        self.line(node).find(has_twin).map_or(Ok(()), |twin| {
            let cause = format_args!(
                "its {saved} is saved, and only their order tells the nodes {:.400?} apart, so an edit \
                 could swap their saved state: give each its own name, or a level_id",
                self.level.data.path(&twin.given)
            );
            Err(self.fault(node, cause))
        })
    }

    /// Refuses a path to a node that the level lacks. A text in a property was read as a [`LevelId`] if
    /// a component prints its hash.
    fn check_paths(&self, node: &Node) -> Result<(), crate::Error> {
        let printed = self.components(node).flat_map(|it| it.text.split(|c: char| !c.is_numeric()));
        let ids: AHashSet<_> = printed.filter_map(|it| it.parse().ok().map(LevelId)).collect();
        // Within RON or JSON that is itself a text, a closing quote has a backslash before it.
        let texts = node.given.properties.iter().flat_map(|it| it.json.split('"'));
        let mut paths = texts.map(|it| it.trim_end_matches('\\')).map(|it| (it, LevelId::of(it)));
        let Some((path, _)) = paths.find(|(_, id)| ids.contains(id) && self.node(*id).is_none())
        else {
            return Ok(());
        };
        let all = Vec::from_iter(self.level.data.nodes.iter().map(|node| {
            let names = self.line(node).map(|it| &it.given);
            let names = names.map(|it| it.own_id.as_deref().unwrap_or(it.name.as_str()).to_owned());
            names.reduce(|below, above| format!("{above}/{below}")).unwrap_or_default()
        }));
        Err(self.fault(node, no_such("node", path, all.iter().map(String::as_str))))
    }

    pub fn node(&self, id: LevelId) -> Option<&Node> {
        self.level.data.node(id)
    }

    pub fn components(&self, node: &Node) -> impl Iterator<Item = &Component> {
        self.components[self.level.data.indices[&node.id]].iter().map(|it| &**it)
    }

    /// Fails at the first node that names a prefab which is not among `prefabs`.
    pub fn check_prefabs(&self, prefabs: &Prefabs) -> Result<(), crate::Error> {
        self.prefabs().try_for_each(|(node, name)| {
            prefabs.get(name).map(drop).map_err(|cause| self.fault(node, cause))
        })
    }

    /// Each node that names a prefab, with that name.
    pub fn prefabs(&self) -> impl Iterator<Item = (&Node, &str)> {
        self.level.data.nodes.iter().zip(&self.components).filter_map(|(node, components)| {
            Some((node, components.iter().find_map(|it| it.get::<Prefab>())?.name()))
        })
    }

    /// Whether the file gives the node a component of one of these types.
    #[cfg(any(feature = "net", feature = "persistence"))]
    pub fn has_any(&self, node: &Node, types: &[TypeEntry]) -> bool {
        self.components(node).any(|component| types.contains(&component.entry))
    }

    pub fn stamp(&self, node: &Node, counts: impl Fn(&TypeEntry) -> bool) -> Stamp {
        let components = self.components(node).filter(|component| counts(&component.entry));
        let components = components.map(|it| (it.entry.name().into(), (it.hash, it.text.clone())));
        components.chain([(PLACE.into(), (node.place_hash(), String::new()))]).collect()
    }

    /// Gives `entity` the file's value of all that differs between two stamps. `parent` is the entity of
    /// the node's parent. If that is gone, a node that is moved below it goes too.
    pub fn apply_edits(
        &self,
        (node, entity, parent): (&Node, Entity, Option<Entity>),
        [old, new]: [&Stamp; 2],
        edit: &mut Edit,
    ) {
        let mut bundle = EntityBuilder::new();
        let is_edited = |name: &str| old.get(name).map(|it| it.0) != new.get(name).map(|it| it.0);
        if is_edited(PLACE) {
            bundle.add(node.given.transform);
            match parent {
                Some(parent) => drop(bundle.add(Parent(parent))),
                None if node.given.parent.is_some() => return drop(edit.despawn(entity)),
                None => drop(edit.remove::<Parent>(entity)),
            }
        }
        let is_dropped = |entry: &&TypeEntry| {
            old.contains_key(entry.name()) && self.components(node).all(|it| it.entry != **entry)
        };
        self.registered.iter().filter(is_dropped).for_each(|entry| _ = entry.remove(edit, entity));
        for component in self.components(node).filter(|it| is_edited(it.entry.name())) {
            let name = component.entry.name();
            let Some(own) = component.entry.get(edit, entity) else {
                component.add_to(&mut bundle);
                continue;
            };
            let before = old.get(name).map(|(_, text)| text.as_str());
            if let Err(cause) = component.add_edit_to(&mut bundle, own, before) {
                let node = node.given.name.as_str();
                tracing::warn!("the {name} of the node {node:?} is not changed: {cause}");
            }
        }
        let _ = edit.insert(entity, bundle.build());
    }
}
