//! Keeps one entity for each node: spawning them, and carrying an edit of the level over to them.

use std::sync::Arc;

use ahash::AHashMap;
use hecaton::TypeEntry;
use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;
use hecaton::render::{Assets, Drawable};
use hecaton_collision::Collider;

use super::bound::Bound;
use super::data::Node;
use super::files::Origin;
use super::shapes::Shapes;
use super::{Level, LevelId};
use crate::features::is_remote;

/// The resource that knows the entity of each of the level's nodes.
#[derive(Default)]
pub struct LevelEntities {
    pub(super) bound: Option<Bound>,
    pub(super) origin: Option<Arc<Origin>>,
    pub(super) entities: AHashMap<LevelId, Entity>,
    /// The entity with the [`DespawnedNode`](super::DespawnedNode) of each node that has one.
    pub(super) markers: AHashMap<LevelId, Entity>,
    /// For nodes that have no entity, an empty one into which a save can be loaded.
    pub(super) reserved: AHashMap<LevelId, Entity>,
    /// What the markers belong to, so that they are unloaded and loaded with their level.
    #[cfg(feature = "persistence")]
    pub(super) anchor: Option<Entity>,
    /// On a client, the entities that arrived for nodes which had none.
    pub(super) arrived: AHashMap<LevelId, Entity>,
    /// Nodes whose entity or marker is too new for the change feed to report its despawn.
    pub(super) fresh: Vec<LevelId>,
    pub(super) role: Role,
    /// Whether a client's next level is for another zone, and so keeps no entity of this one.
    pub(super) is_changing_zone: bool,
    pub(super) reload_error: Option<crate::Error>,
    shapes: Shapes,
}

hecaton::opaque_debug!(LevelEntities);

#[derive(Clone, Copy, Default, PartialEq)]
#[cfg_attr(not(feature = "net"), allow(dead_code, reason = "only net has the other roles"))]
pub(super) enum Role {
    #[default]
    Alone,
    Server,
    Client,
}

impl LevelEntities {
    /// The level that is spawned. It differs from the [`Level`] resource only if that was refused, or
    /// has been replaced in this frame.
    pub fn level(&self) -> Option<&Level> {
        self.bound.as_ref().map(|bound| &bound.level)
    }

    /// A node's entity. One that was despawned is forgotten at the end of that tick.
    pub fn get(&self, id: LevelId) -> Option<Entity> {
        self.entities.get(&id).copied()
    }

    /// The entity of the node with this [path](LevelId::of).
    pub fn find(&self, path: &str) -> Option<Entity> {
        self.get(LevelId::of(path))
    }

    /// Why the level's file could not be loaded when it was last saved. The old level has stayed.
    pub fn reload_error(&self) -> Option<&crate::Error> {
        self.reload_error.as_ref()
    }

    /// Makes the world that of `new`. A level with the old one's name is an edit of it.
    pub(super) fn switch(
        &mut self,
        new: Option<Bound>,
        edit: &mut Edit,
        resources: &mut Resources,
    ) {
        let (old, level) = (self.bound.take(), new.as_ref().map(|new| &*new.level.data));
        let nodes = level.map_or(&[][..], |level| &level.nodes);
        resources
            .get_mut::<Assets>()
            .into_iter()
            .for_each(|assets| self.shapes.update(nodes, assets));
        // A client's entities may already be the server's for the new level.
        let is_edit = self.role == Role::Client
            || old.as_ref().is_none_or(|old| Some(old.level.name()) == level.map(|it| &*it.name));
        let keeps_any = !std::mem::take(&mut self.is_changing_zone);
        let has = |id| keeps_any && level.is_some_and(|level| level.node(id).is_some());
        let mut unwanted = Vec::from_iter(self.entities.extract_if(|&id, _| !(is_edit && has(id))));
        unwanted.extend(self.reserved.extract_if(|&id, _| !(is_edit && has(id))));
        unwanted.extend(self.markers.extract_if(|_, _| !is_edit));
        // The order of despawns decides the ids of later entities.
        unwanted.sort_unstable();
        #[cfg(feature = "persistence")]
        if self.role != Role::Client {
            super::saves::unload(self, std::mem::take(&mut unwanted), is_edit, edit, resources);
        }
        unwanted.into_iter().for_each(|(_, entity)| drop(edit.despawn(entity)));

        let Some(new) = new else { return };
        let mut bundle = EntityBuilder::new();
        for node in &new.level.data.nodes {
            match self.get(node.id).zip(old.as_ref()) {
                Some((entity, old)) => self.update([old, &new], node, entity, edit),
                None => self.spawn(&new, node, &mut bundle, edit),
            }
        }
        self.bound = Some(new);
        #[cfg(feature = "persistence")]
        if self.role != Role::Client {
            super::saves::anchor(self, edit);
            hecaton_persistence::load_keyed(edit, resources);
        }
    }

    /// Spawns the nodes that have neither an entity nor a marker.
    pub(super) fn spawn_missing(&mut self, edit: &mut Edit) {
        let (Some(bound), mut bundle) = (self.bound.take(), EntityBuilder::new()) else { return };
        for node in &bound.level.data.nodes {
            if !self.entities.contains_key(&node.id) {
                self.spawn(&bound, node, &mut bundle, edit);
            }
            // The server's entity may have come before the news that its parent is back.
            #[cfg(feature = "net")]
            if let (Some(entity), Some(parent)) = (self.get(node.id), self.parent_of(node))
                && super::net::lacks_unsent_parent(entity, &bound, edit)
                && edit.contains(parent)
            {
                let _ = edit.insert(entity, (Parent(parent),));
            }
        }
        self.bound = Some(bound);
    }

    pub(super) fn parent_of(&self, node: &Node) -> Option<Entity> {
        self.get(node.given.parent?)
    }

    fn spawn(&mut self, bound: &Bound, node: &Node, bundle: &mut EntityBuilder, edit: &mut Edit) {
        let parent = self.parent_of(node).filter(|&parent| edit.contains(parent));
        let is_orphan = parent.is_none() && node.given.parent.is_some();
        if self.markers.contains_key(&node.id) || is_orphan && !self.arrived.contains_key(&node.id)
        {
            return;
        }
        let found = [self.arrived.remove(&node.id), self.reserved.remove(&node.id)];
        let found = found.into_iter().flatten().find(|&entity| edit.contains(entity));
        // What the server or a save has filled in stays, and so does what they have left out.
        let filled_in = found.map_or(&[][..], |entity| filled_in(bound, entity, edit));
        let keeps = |is: fn(&TypeEntry) -> bool| filled_in.iter().any(is);

        bundle.add(node.id).add(node.given.name.clone());
        if !keeps(TypeEntry::is::<Transform>) {
            bundle.add(node.given.transform);
        }
        // A save has each ancestor of what it has. A server sends no parent that never changes.
        let has_parent = found.is_some_and(|entity| edit.get::<Parent>(entity).is_some());
        if !has_parent && (self.role == Role::Client || !keeps(TypeEntry::is::<Parent>)) {
            parent.into_iter().for_each(|parent| _ = bundle.add(Parent(parent)));
        }
        bundle.add(GlobalTransform::default());
        node.collider.iter().for_each(|collider| _ = bundle.add(collider.clone()));
        self.shapes.of(node).into_iter().for_each(|shape| _ = bundle.add(Drawable::new(shape)));
        visibility(node).into_iter().for_each(|visibility| _ = bundle.add(visibility));
        let components = bound.components(node).filter(|it| !filled_in.contains(&it.entry));
        components.for_each(|component| component.add_to(bundle));
        #[cfg(feature = "net")]
        bundle.add(hecaton_net::Prespawned(node.id.0));
        #[cfg(feature = "persistence")]
        bundle.add(super::saves::key(&bound.level, Some(node.id)));
        #[cfg(feature = "persistence")]
        if filled_in.is_empty() && !bound.has_any(node, &bound.saved) {
            bundle.add(super::saves::Placed(node.place_hash()));
        }

        let entity = match found {
            Some(entity) => edit.insert(entity, bundle.build()).map_or(entity, |()| entity),
            None => edit.spawn(bundle.build()),
        };
        self.entities.insert(node.id, entity);
        self.fresh.push(node.id);
        self.share(bound, node, entity, edit);
    }

    /// Changes what the edit has changed, and leaves the rest as the game has made it.
    fn update(&self, [old, new]: [&Bound; 2], node: &Node, entity: Entity, edit: &mut Edit) {
        let Some(before) = old.node(node.id) else { return };
        if before.given.name != node.given.name {
            set(edit, entity, Some(node.given.name.clone()));
        }
        if before.collider_hash() != node.collider_hash() {
            set::<Collider>(edit, entity, node.collider.clone());
        }
        if visibility(before) != visibility(node) {
            set(edit, entity, visibility(node));
        }
        if before.look_hash() != node.look_hash() {
            let tint = edit.get::<Drawable>(entity).map_or(color::WHITE, |old| old.tint);
            set(
                edit,
                entity,
                self.shapes.of(node).map(|shape| Drawable::new(shape).with_tint(tint)),
            );
        }
        // The server makes the same edit, and sends what comes of it.
        let sent = if is_remote(entity, edit) { &new.replicated[..] } else { &[] };
        let stamps = [(old, before), (new, node)]
            .map(|(bound, node)| bound.stamp(node, |entry| !sent.contains(entry)));
        if stamps[0] != stamps[1] {
            new.apply_edits((node, entity, self.parent_of(node)), stamps.each_ref(), edit);
            self.share(new, node, entity, edit);
        }
    }

    /// Has an entity replicated and saved, if its components call for that.
    #[cfg_attr(not(any(feature = "net", feature = "persistence")), allow(unused_variables))]
    fn share(&self, bound: &Bound, node: &Node, entity: Entity, edit: &mut Edit) {
        #[cfg(feature = "net")]
        if self.role == Role::Server && bound.has_any(node, &bound.replicated) {
            super::net::replicate(entity, edit);
        }
        #[cfg(feature = "persistence")]
        if self.role != Role::Client {
            super::saves::follow_file(self, bound, (node, entity), edit);
        }
    }
}

fn visibility(node: &Node) -> Option<Visibility> {
    (node.given.is_visible == Some(false)).then_some(Visibility::Hidden)
}

fn set<T: hecaton::hecs::Component>(edit: &mut Edit, entity: Entity, value: Option<T>) {
    match value {
        Some(value) => drop(edit.insert(entity, (value,))),
        None => drop(edit.remove::<T>(entity)),
    }
}

/// The types that the server or a save has decided on for an entity that is about to become a node's.
fn filled_in<'a>(bound: &'a Bound, entity: Entity, edit: &Edit) -> &'a [TypeEntry] {
    match is_remote(entity, edit) {
        true => &bound.replicated,
        // A reserved entity has no place until it is loaded.
        false if edit.get::<Transform>(entity).is_some() => &bound.saved,
        false => &[],
    }
}
