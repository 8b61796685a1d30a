//! Who is whose child, kept from the `Parent` components.

use hecs::Entity;

use super::Parent;
use crate::id_set::IdSet;
use crate::identity::Identity;
use crate::{Alive, Changes, Edit, Error, Local, ResMut};

pub(super) const NONE: u32 = u32::MAX;

/// The links that a walk downwards follows, as ids.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub first_child: u32,
    pub next: u32,
}

/// A child, its new parent, and the one that it had.
type Move = (Entity, Entity, Option<Entity>);

const UNLINKED: Node = Node { first_child: NONE, next: NONE };

/// A resource that lists children and descendants, as of the last time that commands were applied.
/// It never holds a circle, and a tree may be of any depth. One that is put in its place is made
/// again from the [`Parent`] components.
///
/// ```
/// # use hecaton::prelude::*;
/// let mut app = App::new();
/// let ship = app.spawn(());
/// let mast = app.spawn((Parent(ship),));
/// let flag = app.spawn((Parent(mast),));
/// app.update()?;
/// assert!(app.resource::<Hierarchy>().descendants(ship).eq([mast, flag]));
/// assert!(app.resource::<Hierarchy>().ancestors(flag).eq([mast, ship]));
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Default)]
pub struct Hierarchy {
    // All by entity id. They are apart so that a walk up or down loads only what it follows.
    pub(super) nodes: Vec<Node>,
    pub(super) parents: Vec<u32>,
    /// The ids whose parent is the id before, as it is when a tree is spawned depth first.
    pub(super) follows_parent: IdSet,
    /// The ids whose parent is in the same 64-bit word of an `IdSet`, or in the word before.
    pub(super) near_parent: IdSet,
    /// The sibling before, which for a first child is the last.
    previous: Vec<u32>,
    pub(super) entities: Vec<Entity>,
    /// It goes up with any change to a link.
    pub(super) version: u64,
    /// Tells this hierarchy from one that is put in its place, whose version may be the same.
    pub(super) identity: Identity,
}

crate::opaque_debug!(Hierarchy);

impl Hierarchy {
    /// The entity's parent.
    pub fn parent(&self, entity: Entity) -> Option<Entity> {
        self.entities
            .get(self.parent_id(entity.id()) as usize)
            .copied()
            .filter(|_| self.holds(entity))
    }

    /// The entity's parent, that one's parent, and so on up to the root.
    pub fn ancestors(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        std::iter::successors(self.parent(entity), |&entity| self.parent(entity))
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
            let mut upwards = self.self_and_ancestors(id).take_while(|&id| id != entity.id());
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
    pub(super) fn parent_id(&self, id: u32) -> u32 {
        self.parents.get(id as usize).copied().unwrap_or(NONE)
    }

    /// `id`, its parent, and so on.
    #[inline]
    pub(super) fn self_and_ancestors(&self, id: u32) -> impl Iterator<Item = u32> {
        follow(id, |id| self.parent_id(id))
    }

    /// `first` and its later siblings.
    pub(super) fn child_ids(&self, first: u32) -> impl Iterator<Item = u32> {
        follow(first, |id| self.node(id).next)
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

    /// Returns the parent that it had.
    fn set_parent(&mut self, id: u32, parent: u32) -> u32 {
        self.version += 1;
        self.follows_parent.set(id, parent.checked_add(1) == Some(id));
        self.near_parent.set(id, parent != NONE && (id / 64).wrapping_sub(parent / 64) <= 1);
        std::mem::replace(&mut self.parents[id as usize], parent)
    }

    /// Links an unlinked `child` last, unless that would make a circle.
    fn link(&mut self, child: Entity, parent: Entity) -> bool {
        let (id, parent_id) = (child.id(), parent.id());
        // Without children it can only be its own parent, which keeps building a deep tree linear.
        let depth = if self.node(id).first_child == NONE { 1 } else { usize::MAX };
        if self.self_and_ancestors(parent_id).take(depth).any(|ancestor| ancestor == id) {
            return false;
        }
        let len = self.nodes.len().max(id.max(parent_id) as usize + 1);
        self.nodes.resize(len, UNLINKED);
        self.parents.resize(len, NONE);
        self.previous.resize(len, NONE);
        self.entities.resize(len, Entity::DANGLING);
        (self.entities[id as usize], self.entities[parent_id as usize]) = (child, parent);
        self.previous[id as usize] = match self.node(parent_id).first_child {
            NONE => {
                self.at(parent_id).first_child = id;
                id
            }
            first => {
                let last = std::mem::replace(&mut self.previous[first as usize], id);
                self.at(last).next = id;
                last
            }
        };
        self.set_parent(id, parent_id);
        true
    }

    /// Returns the parent that the entity had.
    fn unlink(&mut self, child: Entity) -> Option<Entity> {
        let old = self.parent(child)?;
        let parent = self.set_parent(child.id(), NONE);
        let next = std::mem::replace(&mut self.at(child.id()).next, NONE);
        let previous = self.previous[child.id() as usize];
        let first = self.node(parent).first_child;
        self.previous[if next == NONE { first } else { next } as usize] = previous;
        if first == child.id() {
            self.at(parent).first_child = next;
        } else {
            self.at(previous).next = next;
        }
        Some(old)
    }

    /// Despawns `root` if it lives, and everything below it.
    fn despawn_tree(&mut self, root: Entity, edit: &mut Edit, tree: &mut Vec<Entity>) {
        self.unlink(root);
        tree.push(root);
        tree.extend(self.descendants(root));
        // What goes with a buried entity must be able to return with it.
        let buried_in = edit.0.journal.graves.get(&root).map(|grave| grave.tick);
        // All links are cut first, so that a `drop` that panics leaves a forest.
        for &entity in tree.iter() {
            if self.holds(entity) {
                *self.at(entity.id()) = UNLINKED;
                self.set_parent(entity.id(), NONE);
            }
        }
        for entity in tree.drain(..) {
            let _ = match buried_in {
                Some(tick) => edit.0.bury(entity, tick, edit.get(entity).map(|it: &Parent| it.0)),
                None => edit.0.despawn(entity, true),
            };
        }
    }
}

#[inline]
fn follow(mut id: u32, link: impl Fn(u32) -> u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let next = link(id);
        (id != NONE).then(|| std::mem::replace(&mut id, next))
    })
}

/// Brings the hierarchy in line with the `Parent` components, and despawns orphans.
///
/// Propagation writes trees in parallel, and trusts the hierarchy to be a forest. The changes since the
/// last run apply only to the hierarchy as that run `left` it. So if a game has replaced the resource, or
/// a panic interrupted the last run, the hierarchy is rebuilt from all the `Parent`s.
pub(crate) fn link_parents(
    mut hierarchy: ResMut<Hierarchy>,
    parents: Changes<Parent>,
    alive: Changes<Alive>,
    mut edit: Edit,
    mut moves: Local<Vec<Move>>,
    mut tree: Local<Vec<Entity>>,
    mut left: Local<Option<(Identity, u64)>>,
) -> Result<(), Error> {
    let is_same = |(identity, version): &(Identity, u64)| {
        *identity == hierarchy.identity && *version == hierarchy.version
    };
    let identity = if let Some((identity, _)) = left.take().filter(is_same) {
        cut_links(&parents, &mut hierarchy, &mut moves);
        identity
    } else {
        *hierarchy = Hierarchy::default();
        moves.clear();
        moves.extend(parents.all().map(|(child, parent)| (child, parent.0, None)));
        hierarchy.identity.clone()
    };
    for dead in alive.removed() {
        if hierarchy.node_of(dead.entity).first_child != NONE {
            hierarchy.despawn_tree(dead.entity, &mut edit, &mut tree);
        }
    }
    let mut result = Ok(());
    for (child, parent, old) in moves.drain(..) {
        if !edit.contains(parent) {
            hierarchy.despawn_tree(child, &mut edit, &mut tree);
        } else if !hierarchy.link(child, parent) {
            match old.filter(|&old| edit.contains(old) && hierarchy.link(child, old)) {
                Some(old) => drop(edit.insert(child, (Parent(old),))),
                None => drop(edit.remove::<Parent>(child)),
            }
            result = result.and(Err(Error::OwnAncestor { child, parent }));
        }
    }
    *left = Some((identity, hierarchy.version));
    result
}

/// All links are cut before any is made, so that two entities can swap places in one stage.
fn cut_links(parents: &Changes<Parent>, hierarchy: &mut Hierarchy, moves: &mut Vec<Move>) {
    for removed in parents.removed() {
        hierarchy.unlink(removed.entity);
    }
    for (child, &Parent(parent)) in parents.changed() {
        if hierarchy.parent(child) != Some(parent) {
            moves.push((child, parent, hierarchy.unlink(child)));
        }
    }
}
