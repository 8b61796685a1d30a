//! The trees of replicated entities, cut into the sections that are relevant as a whole.
//!
//! A *section* starts at its *head*, which is a root or a private entity, and goes down to the next
//! private ones. A client that is sent any member is sent that section and all those above it. A root's
//! section is *public* unless the root is private. The others are *hidden*: nothing in them is relevant by
//! distance, or seen everywhere.
//!
//! A tree in which anything is linked, unlinked, teleported or marked anew is walked again from its root. The
//! others cost nothing, however they move.

use std::iter::successors;

use hecaton::hecs::Entity;
use hecaton::{Changes, Edit, Hierarchy, Res};

use super::{Entities, Store};
use crate::Replicated;
use crate::branch::{Branch, MAX_LISTED_CHILDREN};
use crate::server::components::Reach;

/// An entity's place in its tree. One that is in none has the default.
#[derive(Clone, Copy, Default, PartialEq)]
struct Place {
    parent: Option<Entity>,
    is_in_tree: bool,
    is_hidden: bool,
}

/// The links are indices.
#[derive(Clone, Copy, Default)]
struct Node {
    place: Place,
    head: u32,
    /// The head of the section above.
    above: Option<u32>,
    /// The next member of its section.
    next: Option<u32>,
    /// The last update that came to it.
    visit: u64,
    /// Whether it has been teleported since then.
    is_teleported: bool,
}

/// It stays empty in a game that does not replicate `Parent`.
#[derive(Clone, Default)]
pub struct Forest {
    /// By index.
    nodes: Vec<Node>,
    branches: Vec<Option<Branch>>,
    /// How many entities are in a tree.
    len: usize,
    /// The members, past and present, of the trees that have changed in this round.
    pub regrouped: Vec<u32>,
    /// By index, the last round in which the entity was one of those.
    pub regrouped_rounds: Vec<u32>,
    round: u32,
    /// The entities whose place or branch has changed in this tick.
    pub(super) moved: Vec<Entity>,
    /// The entities whose trees must be walked again.
    touched: Vec<Entity>,
    visit: u64,
    /// The index of each entity that a walk has yet to come to, and that of its parent.
    stack: Vec<(usize, Option<usize>)>,
    /// The ids of the public children of the entity that it is at.
    children: Vec<u64>,
}

impl Forest {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    fn node(&self, index: u32) -> Option<&Node> {
        self.nodes.get(index as usize).filter(|node| node.place.is_in_tree)
    }

    /// The head of an entity's section, if it is in a tree.
    #[inline]
    pub fn head(&self, index: u32) -> Option<u32> {
        self.node(index).map(|node| node.head)
    }

    /// The same, if that section is public.
    #[inline]
    pub fn public_head(&self, index: u32) -> Option<u32> {
        self.node(index).filter(|node| !node.place.is_hidden).map(|node| node.head)
    }

    /// The heads of an entity's section and of those above it. There are none if it is in no tree.
    pub fn sections(&self, index: u32) -> impl Iterator<Item = u32> {
        successors(self.head(index), |&head| self.nodes[head as usize].above)
    }

    pub fn members(&self, head: u32) -> impl Iterator<Item = u32> {
        successors(Some(head), |&member| self.nodes[member as usize].next)
    }

    pub fn branch(&self, index: usize) -> Option<&Branch> {
        self.branches.get(index)?.as_ref()
    }

    pub(super) fn is_hidden(&self, index: usize) -> bool {
        self.nodes.get(index).is_some_and(|node| node.place.is_hidden)
    }

    pub fn has_parent(&self, index: usize) -> bool {
        self.nodes.get(index).is_some_and(|node| node.place.parent.is_some())
    }

    pub(super) fn begin_tick(&mut self, round: u32) {
        self.moved.clear();
        if std::mem::replace(&mut self.round, round) != round {
            self.regrouped.clear();
        }
    }

    /// Notes that an entity is new, or has another parent or another `Replicated`.
    pub(super) fn touch(&mut self, entity: Entity, index: usize) {
        self.touched.push(entity);
        self.touched.extend(self.nodes.get(index).and_then(|node| node.place.parent));
    }

    /// Notes a teleport. Only that of an entity with a branch matters.
    pub fn teleport(&mut self, entity: Entity, index: usize) {
        if self.branch(index).is_some()
            && !std::mem::replace(&mut self.nodes[index].is_teleported, true)
        {
            self.touched.push(entity);
        }
    }

    /// Takes out an entity that is no longer replicated.
    pub(super) fn remove(&mut self, entity: Entity, index: usize, hierarchy: &Hierarchy) {
        let Some(Node { place, .. }) = self.nodes.get_mut(index).map(std::mem::take) else {
            return;
        };
        self.moved.extend(self.branches[index].take().and(Some(entity)));
        if place.is_in_tree {
            self.len -= 1;
            self.touched.extend(place.parent.into_iter().chain(hierarchy.children(entity)));
        }
    }

    /// Walks each tree that has been touched, once.
    pub(super) fn update(
        &mut self,
        entities: &Entities,
        hierarchy: &Hierarchy,
        marked: &Changes<Replicated>,
    ) {
        self.nodes.resize(entities.records.len(), Node::default());
        self.branches.resize(entities.records.len(), None);
        self.regrouped_rounds.resize(entities.records.len(), 0);
        self.visit += 1;
        let is_private = |entity| marked.get(entity).is_some_and(|it| it.reach == Reach::Private);
        while let Some(entity) = self.touched.pop() {
            let is_due = |&index: &usize| self.nodes[index].visit != self.visit;
            let Some(index) = entities.index(entity).filter(is_due) else { continue };
            let root = hierarchy.ancestors(entity).map_while(|above| entities.index(above)).last();
            self.stack.push((root.unwrap_or(index), None));
            while let Some((index, parent)) = self.stack.pop() {
                let entity = entities.records[index].entity;
                let siblings = self.stack.len();
                self.children.clear();
                for child in hierarchy.children(entity) {
                    let Some(at) = entities.index(child) else { continue };
                    self.stack.push((at, Some(index)));
                    let id = entities.records[at].id.to_bits();
                    self.children.extend((!is_private(child)).then_some(id));
                }
                let is_in_tree = parent.is_some() || self.stack.len() > siblings;
                let is_private = is_private(entity);
                let place = Place {
                    parent: parent.map(|parent| entities.records[parent].entity),
                    is_in_tree,
                    is_hidden: is_in_tree
                        && (is_private || parent.is_some_and(|parent| self.is_hidden(parent))),
                };
                if self.renew_branch(index, place, parent) || place != self.nodes[index].place {
                    self.moved.push(entity);
                }
                self.link(index, place, parent, is_private);
            }
        }
    }

    /// Brings an entity's branch up to date, after that of its `parent`. Returns whether it has changed.
    fn renew_branch(&mut self, index: usize, place: Place, parent: Option<usize>) -> bool {
        let (node, old) = (&self.nodes[index], self.branches[index].as_ref());
        if old.is_none() && !place.is_in_tree {
            return false;
        }
        let has_jumped = node.is_teleported || node.place.parent != place.parent;
        let unlisted = self.children.len().saturating_sub(MAX_LISTED_CHILDREN);
        self.children.sort_unstable();
        self.children.truncate(MAX_LISTED_CHILDREN);
        let new = Branch {
            has_parent: parent.is_some(),
            jumped: old.filter(|_| !has_jumped).map_or(self.round, |old| old.jumped),
            carried: parent.and_then(|parent| self.branch(parent)).map_or(0, Branch::last_jump),
            children: std::mem::take(&mut self.children),
            unlisted: unlisted as u32,
        };
        let has_changed = old != Some(&new);
        if has_changed {
            self.branches[index] = Some(new.clone());
        }
        self.children = new.children;
        has_changed
    }

    /// Puts an entity in its section. Its `parent` is in its own already.
    fn link(&mut self, index: usize, place: Place, parent: Option<usize>, is_private: bool) {
        let (own, new) = (index as u32, Node { place, visit: self.visit, ..Node::default() });
        let node = match parent.map(|parent| self.nodes[parent].head) {
            Some(head) if !is_private => {
                let next = self.nodes[head as usize].next.replace(own);
                Node { head, above: self.nodes[head as usize].above, next, ..new }
            }
            above => Node { head: own, above, ..new },
        };
        let old = std::mem::replace(&mut self.nodes[index], node).place;
        self.len = self.len + usize::from(place.is_in_tree) - usize::from(old.is_in_tree);
        if (old.is_in_tree || place.is_in_tree)
            && std::mem::replace(&mut self.regrouped_rounds[index], self.round) != self.round
        {
            self.regrouped.push(own);
        }
    }
}

/// Gives each entity whose [`Branch`] has changed the new one. Goes before the systems that quantise.
pub fn write_branches(store: Res<Store>, mut edit: Edit) {
    for &entity in &store.forest.moved {
        let index = store.entities.index(entity);
        edit.set(entity, index.and_then(|index| store.forest.branch(index)));
    }
}

#[cfg(test)]
mod tests {
    use hecaton::{App, Commands, Parent};

    use super::*;
    use crate::{NetApp, NetCommands, ServerConfig};

    fn server() -> App {
        let mut app = App::new();
        app.replicate::<Parent>();
        app.add_server(ServerConfig::in_memory()).unwrap();
        app
    }

    #[test]
    fn branches_follow_the_hierarchy_in_the_same_tick() {
        let mut app = server();
        let ship = app.spawn((Replicated::NEARBY,));
        let mast = app.spawn((Replicated::NEARBY, Parent(ship)));
        let chest = app.spawn((Replicated::PRIVATE, Parent(ship)));
        let coin = app.spawn((Replicated::NEARBY, Parent(chest)));
        app.spawn((Parent(mast),));
        let branches = |app: &mut App| {
            app.tick().unwrap();
            let plain = |it: &Branch| (it.has_parent, it.children.len());
            [ship, mast, chest, coin].map(|entity| app.get(entity).map(plain))
        };
        let (root, leaf) = (|children| Some((false, children)), Some((true, 0)));
        assert_eq!(branches(&mut app), [root(1), leaf, Some((true, 1)), leaf]);
        app.edit().insert(coin, (Parent(ship),)).unwrap();
        assert_eq!(branches(&mut app), [root(2), leaf, leaf, leaf]);
        app.edit().despawn(mast).unwrap();
        app.edit().insert(chest, (Replicated::NEARBY,)).unwrap();
        assert_eq!(branches(&mut app), [root(2), None, leaf, leaf]);
        app.edit().remove::<Replicated>(ship);
        assert_eq!(branches(&mut app), [None, None, root(0), root(0)]);
    }

    #[test]
    fn a_jump_is_dated_in_all_that_it_carries_along() {
        let mut app = server();
        let ship = app.spawn((Replicated::NEARBY,));
        let mast = app.spawn((Replicated::NEARBY, Parent(ship)));
        let flag = app.spawn((Replicated::PRIVATE, Parent(mast)));
        let rounds = |app: &mut App| {
            app.tick().unwrap();
            [ship, mast, flag].map(|it| app.get(it).map(|it: &Branch| (it.jumped, it.carried)))
        };
        assert_eq!(rounds(&mut app), [(1, 0), (1, 1), (1, 1)].map(Some));
        app.run_once(move |mut commands: Commands| commands.teleport(ship)).unwrap();
        assert_eq!(rounds(&mut app), [(2, 0), (1, 2), (1, 2)].map(Some));
        app.edit().remove::<Parent>(mast);
        assert_eq!(rounds(&mut app), [(2, 0), (3, 0), (1, 3)].map(Some));
    }
}
