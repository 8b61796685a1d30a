//! Shows arrivals, departures and new parents at the shown tick, and each hierarchy whole.
//!
//! The members of a hierarchy travel in different datagrams, of which any may be late. So each change to
//! an entity's [`Standing`] is a *step* that waits here. In each frame all the steps that are due are tried
//! together, and those that break one of these rules are taken back, until the rest break none:
//!
//! 1. An entity's parent is shown, and is not one of its descendants.
//! 2. An entity arrives with all the children that its [`Branch`] counts.
//! 3. It departs only once it has no children left.
//! 4. A counted child departs only once its parent no longer counts it.
//! 5. One that has left and come back is a new entity, which arrives only once the old has departed.
//!
//! The server's own state keeps the rules, so every step passes once the rest of its tick has arrived. While
//! one waits, so do the entity's later values: its gate is closed.
//!
//! Even a predicted entity gets its new parent at the shown tick, because only then is that parent where
//! the entity's `Transform` takes it to be. Only its latest state is at hand, so it skips any parent that it
//! is known to leave again.

use ahash::{AHashMap, AHashSet};
use hecaton::prelude::*;

use super::gates::{Gates, Reparented};
use crate::branch::Branch;
use crate::{NetId, Predicted, Prespawned};

pub const MAX_ANCESTORS: usize = 1024;

/// On each of a client's entities that came from the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remote {
    /// The same on every client.
    pub id: NetId,
}

/// On each of a client's entities of which it is the [`Owner`](crate::Owner).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owned;

/// Whether an entity is there, whose it is, and where in a hierarchy.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Standing {
    pub id: Option<NetId>,
    pub is_owned: bool,
    /// `Entity::DANGLING` for one that the client lacks.
    pub parent: Option<Entity>,
    pub branch: Branch,
}

impl Standing {
    /// The parent that it needs. One that is never sent does not count.
    fn link(&self) -> Option<Entity> {
        self.parent.filter(|&parent| parent != Entity::DANGLING || self.branch.has_parent)
    }

    /// What its other components depend on.
    fn frame(&self) -> (Option<NetId>, Option<Entity>) {
        (self.id, self.link())
    }
}

#[derive(Default)]
struct Node {
    latest: Standing,
    shown: Standing,
    /// The tick of its last step to another frame.
    reframed: Tick,
    /// How many of its steps wait.
    steps: u32,
    /// Its children that are shown, and those of them that are counted.
    children: [u32; 2],
}

/// All of one entity's steps that are due.
struct Attempt {
    entity: Entity,
    before: Standing,
    /// How many they are.
    steps: usize,
    /// The tick of the first that changes its frame.
    reframed: Option<Tick>,
}

#[derive(Default)]
pub struct Structure {
    nodes: AHashMap<Entity, Node>,
    /// In the order of arrival.
    steps: Vec<(Entity, Tick, Standing)>,
    /// The entities that have left the replica and are still shown, for the messages that name them.
    departing: AHashMap<NetId, Entity>,
    /// How many entities are shown for each id.
    copies: AHashMap<NetId, u32>,
    /// Scratch space.
    attempts: Vec<Attempt>,
    places: AHashMap<Entity, usize>,
    blocked: AHashSet<Entity>,
}

impl Structure {
    /// How many steps wait.
    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn departing(&self, id: NetId) -> Option<Entity> {
        self.departing.get(&id).copied()
    }

    /// Notes what the server said of an entity in `tick`.
    pub fn push(&mut self, entity: Entity, tick: Tick, standing: Standing) {
        let node = self.nodes.entry(entity).or_default();
        let before = std::mem::replace(&mut node.latest, standing);
        if before.frame() != standing.frame() {
            node.reframed = tick;
        }
        if before != standing {
            node.steps += 1;
            self.steps.push((entity, tick, standing));
            self.departing.extend(before.id.filter(|_| standing.id.is_none()).zip(Some(entity)));
        }
    }

    /// Takes the steps that are due and keep the rules, and sets the gates by those that are left. It lists
    /// the entities that are no longer shown, which are for the caller to despawn.
    pub fn show(&mut self, gates: &mut Gates, edit: &mut Edit, departed: &mut Vec<Entity>) {
        gates.closed.clear();
        gates.reparented.clear();
        gates.reparented_again.clear();
        if self.steps.is_empty() {
            return;
        }
        self.attempt(gates, edit);
        while self.take_back(Self::is_whole) || self.take_back(Self::has_no_circle) {}

        self.places.clear();
        self.places.extend(self.attempts.iter().map(|attempt| (attempt.entity, attempt.steps)));
        let Self { nodes, steps, places: taken, departing, .. } = self;
        steps.retain(|&(entity, tick, standing)| {
            let Some(node) = nodes.get_mut(&entity) else { return false };
            if let Some(left @ 1..) = taken.get_mut(&entity) {
                (*left, node.steps) = (*left - 1, node.steps - 1);
                return false;
            }
            // A new owner that is held back with a later step keeps the components that come with it.
            let is_owner_late =
                node.shown.is_owned != standing.is_owned && gates.is_due(entity, tick);
            // A step that follows from another entity's row can be of a later tick than the next.
            if node.shown.frame() != standing.frame() || is_owner_late {
                let from = node.shown.id.map_or(Tick(0), |_| tick);
                gates.closed.entry(entity).and_modify(|old| *old = from.min(*old)).or_insert(from);
            }
            true
        });
        if self.attempts.iter().any(|attempt| nodes[&attempt.entity].latest.id.is_none()) {
            departing.retain(|_, it| nodes.get(it).is_some_and(|node| node.steps > 0));
        }
        self.attempts.reverse();
        while let Some(Attempt { entity, before, reframed, .. }) = self.attempts.pop() {
            let Node { shown, steps, .. } = self.nodes[&entity];
            if shown.id.is_none() {
                departed.push(entity);
                (steps == 0).then(|| self.nodes.remove(&entity));
                continue;
            }
            if let Some(tick) = reframed.filter(|_| before.id.is_some()) {
                gates.reparented.push(Reparented { entity, tick, old_parent: before.link() });
            }
            self.write(entity, before.id.is_none() || before.parent != shown.parent, edit);
        }
    }

    /// Gives each entity its last standing that is due.
    fn attempt(&mut self, gates: &mut Gates, edit: &Edit) {
        self.places.clear();
        self.blocked.clear();
        for at in 0..self.steps.len() {
            let (entity, tick, standing) = self.steps[at];
            let node = &self.nodes[&entity];
            let is_due = if standing.id.is_none() || standing.link() == node.shown.link() {
                gates.is_due(entity, tick)
            } else {
                let is_predicted = edit.get::<Predicted>(entity).is_some();
                gates.has_reached(if is_predicted { node.reframed } else { tick })
            };
            if !is_due || self.blocked.contains(&entity) {
                self.blocked.insert(entity);
                continue;
            }
            let before = self.set_shown(entity, standing);
            let place = *self.places.entry(entity).or_insert(self.attempts.len());
            if place == self.attempts.len() {
                self.attempts.push(Attempt { entity, before, steps: 0, reframed: None });
            }
            self.attempts[place].steps += 1;
            if before.frame() != standing.frame() {
                match &mut self.attempts[place].reframed {
                    Some(_) => _ = gates.reparented_again.insert((entity, tick)),
                    first => *first = Some(tick),
                }
            }
        }
    }

    /// Takes back the attempts that fail `test`, and returns whether there were any.
    fn take_back(&mut self, test: fn(&mut Self, &Attempt) -> bool) -> bool {
        let mut attempts = std::mem::take(&mut self.attempts);
        let count = attempts.len();
        attempts.retain(|attempt| {
            let passes = test(self, attempt);
            (!passes).then(|| self.set_shown(attempt.entity, attempt.before));
            passes
        });
        self.attempts = attempts;
        self.attempts.len() < count
    }

    fn is_whole(&mut self, &Attempt { entity, before, .. }: &Attempt) -> bool {
        let Node { shown, children: [children, counted], .. } = self.nodes[&entity];
        let shown_node = |entity| self.nodes.get(&entity).filter(|node| node.shown.id.is_some());
        if let Some(id) = shown.id {
            shown.link().is_none_or(|parent| shown_node(parent).is_some())
                && (before.id.is_some()
                    || (counted >= shown.branch.children && self.copies[&id] == 1))
        } else {
            let parent = before.link().filter(|_| before.branch.is_counted).and_then(shown_node);
            children == 0 && parent.is_none_or(|it| it.children[1] >= it.shown.branch.children)
        }
    }

    /// An entity that is too deep is made a root.
    fn has_no_circle(&mut self, &Attempt { entity, before, .. }: &Attempt) -> bool {
        let shown = self.nodes[&entity].shown;
        let first = shown.link().filter(|&parent| Some(parent) != before.link());
        let mut ancestors = std::iter::successors(first, |it| self.nodes.get(it)?.shown.link());
        let is_circle = ancestors.by_ref().take(MAX_ANCESTORS).any(|ancestor| ancestor == entity);
        let beyond = ancestors.next();
        // Others that are in a circle are taken back in their turn.
        let is_deep = |far| {
            !std::iter::successors(Some(far), |it| self.nodes.get(it)?.shown.link())
                .skip(1)
                .take(MAX_ANCESTORS)
                .any(|it| it == far)
        };
        if !is_circle && beyond.is_some_and(is_deep) {
            tracing::error!(
                "{entity:?} is left with no Parent: it has over {MAX_ANCESTORS} ancestors"
            );
            self.set_shown(entity, Standing { parent: None, ..shown });
        }
        !is_circle
    }

    /// Returns the one before.
    fn set_shown(&mut self, entity: Entity, standing: Standing) -> Standing {
        let node = self.nodes.get_mut(&entity).expect("an entity with a step has a node");
        let before = std::mem::replace(&mut node.shown, standing);
        if before.id != standing.id {
            standing.id.into_iter().for_each(|id| *self.copies.entry(id).or_default() += 1);
            if let Some(id) = before.id
                && let Some(copies @ 2..) = self.copies.remove(&id)
            {
                self.copies.insert(id, copies - 1);
            }
        }
        for (standing, change) in [(before, -1), (standing, 1)] {
            if let Some(parent) = standing.link().and_then(|parent| self.nodes.get_mut(&parent)) {
                let changes = [change, change * i32::from(standing.branch.is_counted)];
                for (count, change) in parent.children.iter_mut().zip(changes) {
                    *count = count.saturating_add_signed(change);
                }
            }
        }
        before
    }

    /// Gives an entity the marks of its shown standing, and its parent if `is_linked`.
    pub fn write(&self, entity: Entity, is_linked: bool, edit: &mut Edit) {
        let Some(&Node { shown: shown @ Standing { id: Some(id), .. }, .. }) =
            self.nodes.get(&entity)
        else {
            return;
        };
        edit.set(entity, Some(&Remote { id }));
        edit.set(entity, shown.is_owned.then_some(&Owned));
        // A prespawned entity's parent may be one that both sides have, and that is never sent.
        let has_own_parent =
            || edit.get::<Prespawned>(entity).is_some() && !has_remote_parent(entity, edit);
        if is_linked && (shown.parent == shown.link() || !has_own_parent()) {
            edit.set(entity, shown.link().map(Parent).as_ref());
        }
    }

    /// Whether the entity has the parent that it should.
    pub fn has_shown(&self, entity: Entity, edit: &Edit) -> bool {
        let link = self.nodes.get(&entity).and_then(|node| node.latest.link());
        link.is_none_or(|parent| edit.get(entity) == Some(&Parent(parent)))
    }
}

/// Whether the entity's parent would take it along by departing.
pub fn has_remote_parent(entity: Entity, edit: &Edit) -> bool {
    edit.get(entity).is_some_and(|&Parent(parent)| {
        edit.get::<Remote>(parent).is_some() && edit.get::<Prespawned>(parent).is_none()
    })
}
