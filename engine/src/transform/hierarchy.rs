//! Who is whose child, kept from the `Parent` components.

use hecs::Entity;

use super::Parent;
use crate::{Alive, Changes, Edit, Error, Local, ResMut};

pub(super) const NONE: u32 = u32::MAX;

/// An entity's links, as ids. The first child's `previous` is the last child.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub parent: u32,
    pub first_child: u32,
    pub next: u32,
    previous: u32,
}

const UNLINKED: Node = Node { parent: NONE, first_child: NONE, next: NONE, previous: NONE };

/// A resource that lists children and descendants, as of the last time that commands were applied.
/// It never holds a circle, and a tree may be of any depth.
///
/// ```
/// # use hecaton::prelude::*;
/// let mut app = App::new();
/// let ship = app.spawn(());
/// let mast = app.spawn((Parent(ship),));
/// let flag = app.spawn((Parent(mast),));
/// app.update()?;
/// assert!(app.resource::<Hierarchy>().descendants(ship).eq([mast, flag]));
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Default)]
pub struct Hierarchy {
    /// By entity id, like `entities`.
    nodes: Vec<Node>,
    entities: Vec<Entity>,
}

impl Hierarchy {
    /// The entity's parent.
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        self.entities.get(self.node_of(entity).parent as usize).copied()
    }

    /// The entity's children, in the order in which they were linked.
    pub fn children(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.child_ids(self.node_of(entity).first_child).map(|id| self.entities[id as usize])
    }

    /// Everything below the entity, each before its own children.
    pub fn descendants(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        let first = Some(self.node_of(entity).first_child).filter(|&id| id != NONE);
        let next = move |&id: &u32| {
            let below = Some(self.node(id).first_child).filter(|&id| id != NONE);
            let mut upwards = self.lineage(id).take_while(|&id| id != entity.id());
            below.or_else(|| {
                upwards.find_map(|id| Some(self.node(id).next).filter(|&id| id != NONE))
            })
        };
        std::iter::successors(first, next).map(|id| self.entities[id as usize])
    }

    #[inline(always)]
    pub(super) fn node(&self, id: u32) -> Node {
        self.nodes.get(id as usize).copied().unwrap_or(UNLINKED)
    }

    #[inline(always)]
    pub(super) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The entity of an id that is linked.
    #[inline(always)]
    pub(super) fn entity(&self, id: u32) -> Entity {
        self.entities[id as usize]
    }

    /// `id`, its parent, and so on.
    #[inline]
    pub(super) fn lineage(&self, id: u32) -> impl Iterator<Item = u32> {
        self.follow(id, |node| node.parent)
    }

    /// `first` and its later siblings.
    pub(super) fn child_ids(&self, first: u32) -> impl Iterator<Item = u32> {
        self.follow(first, |node| node.next)
    }

    #[inline]
    fn follow(&self, mut id: u32, link: impl Fn(Node) -> u32) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let next = link(self.node(id));
            (id != NONE).then(|| std::mem::replace(&mut id, next))
        })
    }

    fn holds(&self, entity: Entity) -> bool {
        self.entities.get(entity.id() as usize) == Some(&entity)
    }

    fn node_of(&self, entity: Entity) -> Node {
        if self.holds(entity) { self.node(entity.id()) } else { UNLINKED }
    }

    fn at(&mut self, id: u32) -> &mut Node {
        &mut self.nodes[id as usize]
    }

    /// Links an unlinked `child` last, unless that would make a circle.
    fn link(&mut self, child: Entity, parent: Entity) -> bool {
        let (id, parent_id) = (child.id(), parent.id());
        // Without children it can only be its own parent, which keeps building a deep tree linear.
        let depth = if self.node(id).first_child == NONE { 1 } else { usize::MAX };
        if self.lineage(parent_id).take(depth).any(|ancestor| ancestor == id) {
            return false;
        }
        let len = self.nodes.len().max(id.max(parent_id) as usize + 1);
        self.nodes.resize(len, UNLINKED);
        self.entities.resize(len, Entity::DANGLING);
        (self.entities[id as usize], self.entities[parent_id as usize]) = (child, parent);
        let previous = match self.node(parent_id).first_child {
            NONE => {
                self.at(parent_id).first_child = id;
                id
            }
            first => {
                let last = std::mem::replace(&mut self.at(first).previous, id);
                self.at(last).next = id;
                last
            }
        };
        *self.at(id) = Node { parent: parent_id, next: NONE, previous, ..self.node(id) };
        true
    }

    /// Returns the parent that the entity had.
    fn unlink(&mut self, child: Entity) -> Option<Entity> {
        let old = self.parent(child)?;
        let Node { parent, first_child, next, previous } = self.node(child.id());
        let first = self.node(parent).first_child;
        self.at(if next == NONE { first } else { next }).previous = previous;
        if first == child.id() {
            self.at(parent).first_child = next;
        } else {
            self.at(previous).next = next;
        }
        *self.at(child.id()) = Node { first_child, ..UNLINKED };
        Some(old)
    }

    /// Despawns `root` if it lives, and everything below it.
    fn despawn_tree(&mut self, root: Entity, edit: &mut Edit, doomed: &mut Vec<Entity>) {
        self.unlink(root);
        doomed.push(root);
        doomed.extend(self.descendants(root));
        for entity in doomed.drain(..) {
            if self.holds(entity) {
                *self.at(entity.id()) = UNLINKED;
            }
            let _ = edit.0.despawn(entity, true);
        }
    }
}

/// Brings the hierarchy in line with the `Parent` components, and despawns orphans.
pub(crate) fn link_parents(
    parents: Changes<Parent>,
    alive: Changes<Alive>,
    mut hierarchy: ResMut<Hierarchy>,
    mut edit: Edit,
    mut moves: Local<Vec<(Entity, Entity, Option<Entity>)>>,
    mut doomed: Local<Vec<Entity>>,
) -> Result<(), Error> {
    // All links are cut first, so that two entities can swap places in one stage.
    for removed in parents.removed() {
        hierarchy.unlink(removed.entity);
    }
    for (child, &Parent(parent)) in parents.changed() {
        if hierarchy.parent(child) != Some(parent) {
            moves.push((child, parent, hierarchy.unlink(child)));
        }
    }
    for dead in alive.removed() {
        if hierarchy.node_of(dead.entity).first_child != NONE {
            hierarchy.despawn_tree(dead.entity, &mut edit, &mut doomed);
        }
    }
    let mut result = Ok(());
    for (child, parent, old) in moves.drain(..) {
        if !edit.contains(parent) {
            hierarchy.despawn_tree(child, &mut edit, &mut doomed);
        } else if !hierarchy.link(child, parent) {
            match old.filter(|&old| edit.contains(old) && hierarchy.link(child, old)) {
                Some(old) => drop(edit.insert(child, (Parent(old),))),
                None => drop(edit.remove::<Parent>(child)),
            }
            result = result.and(Err(Error::OwnAncestor { child, parent }));
        }
    }
    result
}
