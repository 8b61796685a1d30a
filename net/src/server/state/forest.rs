//! The trees of replicated entities, cut into the sections that are relevant as a whole.
//!
//! A *section* starts at its *head*, which is a root or a private entity, and goes down to the next
//! private ones. A client that is sent any member is sent that section and all those above it. A root's
//! section is *public* unless the root is private. The others are *hidden*: nothing in them is relevant by
//! distance, or seen everywhere.
//!
//! A tree in which anything is linked, unlinked or marked anew is walked again from its root. The others
//! cost nothing, however they move.

use std::iter::successors;

use hecaton::hecs::Entity;
use hecaton::{Changes, Edit, Hierarchy, Res};

use super::{Entities, Store};
use crate::Replicated;
use crate::branch::Branch;
use crate::server::components::Reach;

/// An entity's place in its tree. One that is in none has the default.
#[derive(Clone, Copy, Default, PartialEq)]
struct Place {
    parent: Option<Entity>,
    is_hidden: bool,
    branch: Option<Branch>,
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
}

/// It stays empty in a game that does not replicate `Parent`.
#[derive(Clone, Default)]
pub struct Forest {
    /// By index.
    nodes: Vec<Node>,
    /// How many entities are in a tree.
    len: usize,
    /// The members, past and present, of the trees that have changed in this round.
    pub regrouped: Vec<u32>,
    /// By index, the last round in which the entity was one of those.
    pub regrouped_rounds: Vec<u32>,
    round: u32,
    /// The entities whose place has changed in this tick.
    pub(super) moved: Vec<Entity>,
    /// The entities whose trees must be walked again.
    touched: Vec<Entity>,
    visit: u64,
    /// The index of each entity that a walk has yet to come to, and that of its parent.
    stack: Vec<(usize, Option<usize>)>,
}

impl Forest {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    fn node(&self, index: u32) -> Option<&Node> {
        self.nodes.get(index as usize).filter(|node| node.place.branch.is_some())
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

    pub(super) fn is_hidden(&self, index: usize) -> bool {
        self.nodes.get(index).is_some_and(|node| node.place.is_hidden)
    }

    pub(super) fn has_parent(&self, index: usize) -> bool {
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

    /// Takes out an entity that is no longer replicated.
    pub(super) fn remove(&mut self, entity: Entity, index: usize, hierarchy: &Hierarchy) {
        let Some(Node { place, .. }) = self.nodes.get_mut(index).map(std::mem::take) else {
            return;
        };
        if place.branch.is_some() {
            self.len -= 1;
            self.moved.push(entity);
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
                let (siblings, mut children) = (self.stack.len(), 0);
                for child in hierarchy.children(entity) {
                    let Some(at) = entities.index(child) else { continue };
                    self.stack.push((at, Some(index)));
                    children += u32::from(!is_private(child));
                }
                let (has_parent, is_private) = (parent.is_some(), is_private(entity));
                let branch = Branch { has_parent, is_counted: has_parent && !is_private, children };
                let branch = (has_parent || self.stack.len() > siblings).then_some(branch);
                let place = Place {
                    parent: parent.map(|parent| entities.records[parent].entity),
                    is_hidden: branch.is_some()
                        && (is_private || parent.is_some_and(|parent| self.is_hidden(parent))),
                    branch,
                };
                self.link((entity, index), place, parent);
            }
        }
    }

    /// Puts an entity in its section. Its `parent` is in its own already.
    fn link(&mut self, (entity, index): (Entity, usize), place: Place, parent: Option<usize>) {
        let (own, visit) = (index as u32, self.visit);
        let is_counted = place.branch.is_some_and(|branch| branch.is_counted);
        let node = match parent.map(|parent| self.nodes[parent].head) {
            Some(head) if is_counted => {
                let next = self.nodes[head as usize].next.replace(own);
                Node { place, head, above: self.nodes[head as usize].above, next, visit }
            }
            above => Node { place, head: own, above, next: None, visit },
        };
        let old = std::mem::replace(&mut self.nodes[index], node).place;
        self.len =
            self.len + usize::from(place.branch.is_some()) - usize::from(old.branch.is_some());
        if old != place {
            self.moved.push(entity);
        }
        if old.branch.or(place.branch).is_some()
            && std::mem::replace(&mut self.regrouped_rounds[index], self.round) != self.round
        {
            self.regrouped.push(own);
        }
    }
}

/// Gives each entity whose place has changed its [`Branch`]. Goes before the systems that quantise.
pub fn write_branches(store: Res<Store>, mut edit: Edit) {
    for &entity in &store.forest.moved {
        let index = store.entities.index(entity);
        match index.and_then(|index| store.forest.nodes[index].place.branch) {
            Some(branch) => drop(edit.insert(entity, (branch,))),
            None => drop(edit.remove::<Branch>(entity)),
        }
    }
}

#[cfg(test)]
mod tests {
    use hecaton::{App, Parent};

    use super::*;
    use crate::{NetApp, ServerConfig};

    #[test]
    fn branches_follow_the_hierarchy_in_the_same_tick() {
        let mut app = App::new();
        app.replicate::<Parent>();
        app.add_server(ServerConfig::in_memory()).unwrap();
        let ship = app.spawn((Replicated::NEARBY,));
        let mast = app.spawn((Replicated::NEARBY, Parent(ship)));
        let chest = app.spawn((Replicated::PRIVATE, Parent(ship)));
        let coin = app.spawn((Replicated::NEARBY, Parent(chest)));
        app.spawn((Parent(mast),));
        let branches = |app: &mut App| {
            app.tick().unwrap();
            let plain = |it: &Branch| (it.has_parent, it.is_counted, it.children);
            [ship, mast, chest, coin].map(|entity| app.get(entity).map(plain))
        };
        let (root, leaf) = (|children| Some((false, false, children)), Some((true, true, 0)));
        assert_eq!(branches(&mut app), [root(1), leaf, Some((true, false, 1)), leaf]);
        app.edit().insert(coin, (Parent(ship),)).unwrap();
        assert_eq!(branches(&mut app), [root(2), leaf, Some((true, false, 0)), leaf]);
        app.edit().despawn(mast).unwrap();
        app.edit().insert(chest, (Replicated::NEARBY,)).unwrap();
        assert_eq!(branches(&mut app), [root(2), None, leaf, leaf]);
        app.edit().remove::<Replicated>(ship);
        assert_eq!(branches(&mut app), [None; 4]);
    }
}
