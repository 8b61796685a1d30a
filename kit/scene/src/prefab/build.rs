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

use super::inherit::Component;
use super::library::Node;
use super::looks::Look;
use super::sharing::Origin;

/// On an entity that has been built.
pub(super) struct Built {
    pub node: Arc<Node>,
    /// For each of the node's children, the entity that was spawned for it here.
    children: Vec<Option<Entity>>,
}

/// Builds `entity` from `node`, and returns the components to insert, which the caller may add to.
/// `is_new` is false if the entity has just come from a server or a save.
pub(super) fn stage(
    entity: Entity,
    node: &Arc<Node>,
    is_new: bool,
    edit: &mut Edit,
    resources: &Resources,
) -> EntityBuilder {
    let origin = Origin::of(entity, is_new, edit, resources);
    let built = edit.get::<Built>(entity);
    let (old, spawned) = built.map(|built| (built.node.clone(), built.children.clone())).unzip();
    let mut builder = Builder { entity, origin, edit, added: EntityBuilder::new() };
    builder.components(old.as_deref(), node);
    builder.look(old.as_deref(), &node.look);
    let old_children = old.iter().flat_map(|old| &old.children).zip(spawned.unwrap_or_default());
    let children = builder.children(old_children.collect(), node, resources);
    builder.added.add(Built { node: node.clone(), children });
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
            let is_due = match old.and_then(|old| find(old, component)) {
                Some(before) => !is_same(before, &*component.value) && self.has_same(before),
                None => component.entry.get(self.edit, self.entity).is_none(),
            };
            if let Some(value) = is_due.then(|| component.data.copy(&*component.value)).flatten() {
                component.entry.add_to(&mut self.added, value).expect("it was read as this type");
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

    /// Children are matched by name. One that the game has despawned stays away.
    fn children(
        &mut self,
        mut old: Vec<(&Arc<Node>, Option<Entity>)>,
        new: &Node,
        resources: &Resources,
    ) -> Vec<Option<Entity>> {
        let mut children = Vec::with_capacity(new.children.len());
        for node in &new.children {
            let at = old.binary_search_by(|(old, _)| old.name.cmp(&node.name));
            let child = match at {
                Ok(at) => old[at].1.take().filter(|&child| self.edit.contains(child)),
                Err(_) => {
                    self.origin.takes(node.sharing).then(|| self.edit.spawn((Parent(self.entity),)))
                }
            };
            if let Some(child) = child {
                let mut components = stage(child, node, true, self.edit, resources);
                let _ = self.edit.insert(child, components.add(node.prefab.clone()).build());
            }
            children.push(child);
        }
        old.into_iter().filter_map(|(_, gone)| gone).for_each(|gone| _ = self.edit.despawn(gone));
        children
    }
}

/// A registered type need not have `PartialEq`, so values are compared as text.
fn is_same(component: &Component, other: &dyn Any) -> bool {
    let print = |value: &dyn Any| component.data.print(value).ok();
    print(&*component.value).is_some_and(|text| Some(text) == print(other))
}
