//! Makes an entity match its node.
//!
//! One rule serves a spawn, an arrival, a reload and a change of prefab. Each value is compared in
//! three places: the node that the entity was last built from, its node now, and the entity itself.
//! Where the entity still has what the old node gave it, it gets what the new one gives. Anything else
//! is the game's own, and stays. A new entity has no old node, so it gets whatever it lacks.

use std::any::Any;
use std::sync::Arc;

use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;
use hecaton::render::Drawable;
use hecaton_anim::{Animator, Socket};

use super::built::Built;
use super::component::Prefab;
use super::inherit::Component;
use super::library::Node;
use super::looks::Look;
use super::sharing::Origin;

/// Builds `entity` from `node`, and has `finish` add to the components that it gets. `is_new` is false
/// if the entity has just come from a server or a save.
pub(super) fn apply(
    (entity, node, is_new): (Entity, &Arc<Node>, bool),
    finish: impl FnOnce(&mut EntityBuilder),
    edit: &mut Edit,
    resources: &Resources,
) {
    #[cfg(feature = "persistence")]
    super::saves::follow_file(entity, node, edit, resources);
    let mut components = stage(entity, node, is_new, edit, resources);
    finish(&mut components);
    let _ = edit.insert(entity, components.build());
    #[cfg(feature = "persistence")]
    if !crate::features::is_client(resources) {
        super::saves::list_children(entity, edit);
        super::saves::stamp(entity, edit);
    }
}

fn stage(
    entity: Entity,
    node: &Arc<Node>,
    is_new: bool,
    edit: &mut Edit,
    resources: &Resources,
) -> EntityBuilder {
    let origin = Origin::of(entity, is_new, edit, resources);
    let built = edit.get::<Built>(entity).cloned();
    let old = built.as_ref().map(|built| built.node.clone());
    let mut builder = Builder { entity, origin, edit, added: EntityBuilder::new() };
    builder.components(old.as_deref(), node);
    builder.look(old.as_deref(), &node.look);
    let children = builder.children(built, node, resources);
    builder.added.add(Built { node: node.clone(), children, is_listed: false });
    builder.added
}

struct Builder<'a, 'w> {
    entity: Entity,
    origin: Origin,
    edit: &'a mut Edit<'w>,
    added: EntityBuilder,
}

impl Builder<'_, '_> {
    fn components(&mut self, old: Option<&Node>, new: &Node) {
        fn find<'a>(node: &'a Node, like: &Component) -> Option<&'a Component> {
            node.components.iter().map(Arc::as_ref).find(|other| other.entry == like.entry)
        }
        let origin = self.origin;
        for gone in old.iter().flat_map(|old| &old.components).filter(|it| find(new, it).is_none())
        {
            if origin.takes(gone.sharing) && self.has_same(gone) {
                gone.entry.remove(self.edit, self.entity);
            }
        }
        for component in new.components.iter().filter(|it| origin.takes(it.sharing)) {
            let before = old.and_then(|old| find(old, component));
            match (before, component.entry.get(self.edit, self.entity)) {
                (None, None) => component.add_to(&mut self.added),
                (Some(before), Some(own))
                    if !is_same(before, &*component.value) && is_same(before, own) =>
                {
                    component.add_edit_to(&mut self.added, own, self.entity);
                }
                _ => {}
            }
        }
    }

    fn has_same(&self, component: &Component) -> bool {
        component.entry.get(self.edit, self.entity).is_some_and(|own| is_same(component, own))
    }

    fn look(&mut self, old: Option<&Node>, new: &Look) {
        let is_primitive = |component: &Arc<Component>| component.entry.is::<Primitive>();
        let was_primitive = old.is_some_and(|old| old.components.iter().any(is_primitive))
            && self.edit.get::<Primitive>(self.entity).is_none();
        let none = Look::default();
        let old = old.map_or(&none, |old| &old.look);
        self.drawable(old.drawable(), new.drawable(), was_primitive);
        self.animator(old, new);
        match new.socket {
            _ if old.socket == new.socket => {}
            Some(socket) => drop(self.added.add(socket)),
            None => drop(self.edit.remove::<Socket>(self.entity)),
        }
    }

    fn drawable(&mut self, old: Option<Drawable>, new: Option<Drawable>, was_primitive: bool) {
        let own = self.edit.get::<Drawable>(self.entity).copied();
        match (old, new, own) {
            (None, Some(new), own) if own.is_none() || was_primitive => drop(self.added.add(new)),
            (Some(old), Some(new), Some(own)) if own.shape == old.shape => {
                self.added.add(if own.tint == old.tint { new } else { new.with_tint(own.tint) });
            }
            (Some(old), None, Some(own)) if own.shape == old.shape => {
                self.edit.remove::<Drawable>(self.entity);
            }
            _ => {}
        }
    }

    fn animator(&mut self, old: &Look, new: &Look) {
        let own = self.edit.get::<Animator>(self.entity).map(Animator::graph);
        if own != old.graph.as_ref() || (&old.graph, &old.clip) == (&new.graph, &new.clip) {
            return;
        }
        match (self.edit.get_mut::<Animator>(self.entity), &new.graph) {
            (Some(animator), Some(graph)) => {
                if animator.graph() != graph {
                    animator.switch_graph(graph);
                }
                if old.clip != new.clip {
                    new.start(animator);
                }
            }
            (Some(_), None) => drop(self.edit.remove::<Animator>(self.entity)),
            (None, _) => drop(new.animator().map(|animator| self.added.add(animator))),
        }
    }

    /// Children are matched by name. One that the game has despawned or taken away stays away.
    fn children(
        &mut self,
        mut old: Option<Built>,
        new: &Node,
        resources: &Resources,
    ) -> Vec<Option<Entity>> {
        let mut children = Vec::with_capacity(new.children.len());
        for node in &new.children {
            let child = self.child(old.as_mut(), node);
            if let Some(child) = child {
                let is_loaded = self.edit.get::<Built>(child).is_none()
                    && self.edit.get::<Prefab>(child).is_some();
                let finish = |all: &mut EntityBuilder| _ = all.add(node.prefab.clone());
                apply((child, node, !is_loaded), finish, self.edit, resources);
            }
            children.push(child);
        }
        for gone in old.into_iter().flat_map(|old| old.children) {
            #[cfg(feature = "persistence")]
            if let Some(gone) = gone.filter(|&gone| self.is_parent_of(gone)) {
                super::saves::unlist(self.entity, gone, self.edit);
            }
            self.despawn(gone);
        }
        children
    }

    /// Finds or spawns the entity for a child's `node`, and takes it out of `old`.
    fn child(&mut self, old: Option<&mut Built>, node: &Node) -> Option<Entity> {
        let (mut own, mut is_made) = (None, false);
        if let Some(old) = old
            && let Ok(at) = old.node.children.binary_search_by(|old| old.name.cmp(&node.name))
        {
            let before = old.node.children[at].sharing;
            own = old.children[at].take();
            // One that was listed is made again if a load has taken both it and its place on the list.
            is_made = self.origin.takes_child(before) && !(old.is_listed && before.is_saved);
        }
        if !self.origin.takes_child(node.sharing) {
            self.despawn(own);
            return None;
        }
        if let Some(saved) = self.listed(&node.name) {
            self.despawn(own.filter(|&own| own != saved));
            return Some(saved).filter(|&saved| self.is_parent_of(saved));
        }
        let own = own.filter(|&own| self.is_parent_of(own));
        own.or_else(|| (!is_made).then(|| self.edit.spawn((Parent(self.entity),))))
    }

    #[cfg(feature = "persistence")]
    fn listed(&self, name: &str) -> Option<Entity> {
        self.edit.get::<super::saves::SavedChildren>(self.entity)?.0.get(name).copied()
    }

    #[cfg(not(feature = "persistence"))]
    fn listed(&self, _: &str) -> Option<Entity> {
        None
    }

    fn is_parent_of(&self, child: Entity) -> bool {
        self.edit.get::<Parent>(child).is_some_and(|parent| parent.0 == self.entity)
    }

    fn despawn(&mut self, child: Option<Entity>) {
        if let Some(child) = child.filter(|&child| self.is_parent_of(child)) {
            let _ = self.edit.despawn(child);
        }
    }
}

/// Values are compared as text, which is all that a file can give.
fn is_same(component: &Component, other: &dyn Any) -> bool {
    let print = |value: &dyn Any| component.data.print(value).ok();
    print(&*component.value).is_some_and(|text| Some(text) == print(other))
}
