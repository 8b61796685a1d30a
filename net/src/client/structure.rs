//! Shows arrivals, departures and new parents at the shown tick, and each hierarchy whole.
//!
//! The members of a hierarchy travel in different datagrams, of which any may be late. So each change to
//! an entity's [`Standing`] is a *step* that waits here. In each frame all the steps that are due are tried
//! together, and those that break one of these rules are taken back, last first, until the rest break none:
//!
//! 1. An entity's parent is shown, and is not one of its descendants.
//! 2. An entity arrives with all the children that its [`Branch`] lists.
//! 3. It departs only once it has no children left.
//! 4. A child departs only once its parent no longer lists it.
//! 5. One that has left and come back is a new entity, which arrives only once the old has departed.
//! 6. The last jump that is shown above an entity is one after which the server had it where it is shown.
//!
//! The last rule keeps a child from a place that the server never had. Say a ship is teleported in round 5. One
//! who boards in round 6 has `carried` 5, and waits for that jump. One who left in round 4 never has, so the
//! jump waits until that one is shown ashore. The mast has a step that says 5 and nothing else, and the jump needs
//! only that this has arrived.
//!
//! The server's own state keeps the rules, so every step passes once the rest of its tick has arrived. While
//! an arrival or a jump waits, so do the entity's later values: its gate is closed.
//!
//! Even a predicted entity gets its new parent at the shown tick, because only then is that parent where
//! the entity's `Transform` takes it to be. Only its latest state is at hand, so it makes all the jumps
//! that it is known to make at once.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::iter::successors;

use ahash::{AHashMap, AHashSet};
use hecaton::prelude::*;
use smallvec::SmallVec;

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
#[derive(Clone, Default, PartialEq)]
pub struct Standing {
    pub id: Option<NetId>,
    pub is_owned: bool,
    /// `Entity::DANGLING` for one that the client lacks.
    pub parent: Option<Entity>,
    /// What the server calls that parent. It stays the same while the client's entity for it comes and goes.
    pub parent_id: Option<Entity>,
    pub branch: Branch,
}

impl Standing {
    /// The parent that it needs. One that is never sent does not count.
    fn link(&self) -> Option<Entity> {
        self.parent.filter(|&parent| parent != Entity::DANGLING || self.branch.has_parent)
    }
}

struct Step {
    tick: Tick,
    standing: Standing,
    /// Whether the entity arrives, departs or jumps in it, so that its values before and after do not mix.
    is_jump: bool,
}

#[derive(Default)]
struct Node {
    latest: Standing,
    shown: Standing,
    /// Those that wait, in the order of arrival.
    steps: VecDeque<Step>,
    /// Those that are shown.
    children: AHashSet<Entity>,
}

impl Node {
    /// Whether it has too many children to list, and some of them are not shown.
    fn lacks_unlisted(&self) -> bool {
        let Branch { ref children, unlisted, .. } = self.shown.branch;
        unlisted > 0 && self.children.len() < children.len() + unlisted as usize
    }

    /// Whether it is known to have been as it is shown until an ancestor's jump in `round`.
    fn has_stayed_until(&self, round: u32) -> bool {
        let all = self.steps.iter().map(|step| &step.standing).chain([&self.shown]);
        all.map(|it| &it.branch)
            .any(|it| it.jumped == self.shown.branch.jumped && it.carried >= round)
    }

    /// The most steps that it can take, up to `count`. One that is predicted cannot stop between two jumps.
    fn longest_run(&self, count: usize, is_predicted: bool) -> usize {
        let is_split = is_predicted && self.steps.range(count..).any(|step| step.is_jump);
        let first_jump = self.steps.range(..count).position(|step| step.is_jump);
        first_jump.filter(|_| is_split).unwrap_or(count)
    }
}

/// The first of one entity's steps, while they are tried.
struct Attempt {
    entity: Entity,
    before: Standing,
    /// How many they are.
    steps: usize,
    is_predicted: bool,
}

#[derive(Default)]
pub struct Structure {
    nodes: AHashMap<Entity, Node>,
    /// The entities with steps, in the order of their first, and how many steps they have in all.
    waiting: Vec<Entity>,
    steps: usize,
    /// The entities that have left the replica and are still shown, for the messages that name them.
    departing: AHashMap<NetId, Entity>,
    /// The entities that are shown for each id. There is one, except during an attempt.
    copies: AHashMap<NetId, SmallVec<[Entity; 2]>>,
    /// Scratch space.
    attempts: Vec<Attempt>,
    stack: Vec<Entity>,
}

impl Structure {
    /// How many steps wait.
    pub fn len(&self) -> usize {
        self.steps
    }

    pub fn departing(&self, id: NetId) -> Option<Entity> {
        self.departing.get(&id).copied()
    }

    /// Notes what the server said of an entity in `tick`.
    pub fn push(&mut self, entity: Entity, tick: Tick, standing: Standing) {
        let node = self.nodes.entry(entity).or_default();
        if node.latest == standing {
            return;
        }
        let before = std::mem::replace(&mut node.latest, standing.clone());
        self.departing.extend(before.id.filter(|_| standing.id.is_none()).zip(Some(entity)));
        self.waiting.extend(node.steps.is_empty().then_some(entity));
        // To get its first child, and with that a branch, is no jump.
        let has_jumped = ![0, standing.branch.jumped].contains(&before.branch.jumped);
        let is_moved = before.link() != standing.link() && before.parent_id != standing.parent_id;
        let is_jump = has_jumped || is_moved || before.id != standing.id;
        // A row is applied one component at a time, and what is between those is no standing of the server's.
        match node.steps.back_mut().filter(|it| (it.tick, it.standing.id) == (tick, standing.id)) {
            Some(last) => (last.standing, last.is_jump) = (standing, last.is_jump || is_jump),
            None => {
                node.steps.push_back(Step { tick, standing, is_jump });
                self.steps += 1;
            }
        }
    }

    /// Whether any of an entity's steps up to `tick` waits.
    pub fn is_behind(&self, entity: Entity, tick: Tick) -> bool {
        self.nodes
            .get(&entity)
            .and_then(|node| node.steps.front())
            .is_some_and(|it| it.tick <= tick)
    }

    pub fn is_shown(&self, entity: Entity) -> bool {
        self.shown_node(entity).is_some()
    }

    /// Takes the steps that are due and keep the rules, and sets the gates by those that are left. It lists
    /// the entities that are no longer shown, which are for the caller to despawn.
    pub fn show(&mut self, gates: &mut Gates, edit: &mut Edit, departed: &mut Vec<Entity>) {
        gates.closed.clear();
        gates.reparented.clear();
        gates.jumped.clear();
        if self.waiting.is_empty() {
            return;
        }
        (0..self.waiting.len()).for_each(|at| self.attempt(self.waiting[at], gates, edit));
        // A parent's departure or jump gives way before its child's steps do.
        let rules = [
            Self::may_depart,
            Self::is_whole,
            Self::has_no_circle,
            Self::carries_none_astray,
            Self::is_in_place,
        ];
        while rules.into_iter().any(|rule| self.take_back(rule)) {}

        let mut attempts = std::mem::take(&mut self.attempts);
        let has_departures = attempts.iter().any(|it| self.nodes[&it.entity].latest.id.is_none());
        attempts.drain(..).for_each(|attempt| self.finish(attempt, gates, edit, departed));
        self.attempts = attempts;
        let Self { nodes, waiting, departing, .. } = self;
        let waits = |entity: &Entity| nodes.get(entity).is_some_and(|node| !node.steps.is_empty());
        waiting.retain(waits);
        if has_departures {
            departing.retain(|_, entity| waits(entity));
        }
        for &entity in &*waiting {
            let Node { shown, steps, .. } = &nodes[&entity];
            // A new owner that is held back keeps the components that come with it.
            let is_owner_late = |step: &Step| {
                shown.is_owned != step.standing.is_owned && gates.is_due(entity, step.tick)
            };
            // A step that follows from another entity's row can be of a later tick than the next.
            let ticks = steps.iter().filter(|it| it.is_jump || is_owner_late(it)).map(|it| it.tick);
            if let Some(from) = ticks.min() {
                gates.closed.insert(entity, shown.id.map_or(Tick(0), |_| from));
            }
        }
    }

    /// Gives an entity its last standing that is due.
    fn attempt(&mut self, entity: Entity, gates: &Gates, edit: &Edit) {
        let node = &self.nodes[&entity];
        let mut link = node.shown.link();
        let is_due = |&&Step { tick, ref standing, is_jump }: &&Step| {
            let is_relinked = std::mem::replace(&mut link, standing.link()) != standing.link();
            let may_be_early = || {
                let is_teleport = is_jump && node.shown.id.is_some();
                standing.id.is_none()
                    || !(is_relinked || is_teleport && self.is_boarded(entity, tick))
            };
            gates.has_reached(tick) || (gates.is_due(entity, tick) && may_be_early())
        };
        let due = node.steps.iter().take_while(is_due).count();
        let is_predicted = due > 0 && edit.get::<Predicted>(entity).is_some();
        if let steps @ 1.. = node.longest_run(due, is_predicted) {
            let before = self.set_shown(entity, node.steps[steps - 1].standing.clone());
            self.attempts.push(Attempt { entity, before, steps, is_predicted });
        }
    }

    /// Whether any is yet to get a place below an entity, which it got before `tick`.
    fn is_boarded(&self, entity: Entity, tick: Tick) -> bool {
        let steps = self.waiting.iter().flat_map(|it| &self.nodes[it].steps);
        steps.filter(|step| step.is_jump && step.tick < tick).any(|step| {
            self.lineage(step.standing.link()).take(MAX_ANCESTORS).any(|it| it == entity)
        })
    }

    /// Shortens each attempt until it keeps `rule`, and returns whether any broke it.
    fn take_back(&mut self, rule: fn(&mut Self, &Attempt) -> bool) -> bool {
        let (mut attempts, mut was_broken) = (std::mem::take(&mut self.attempts), false);
        attempts.retain_mut(|attempt| {
            while attempt.steps > 0 && !rule(self, attempt) {
                let node = &self.nodes[&attempt.entity];
                attempt.steps = node.longest_run(attempt.steps - 1, attempt.is_predicted);
                let last = node.steps.range(..attempt.steps).next_back();
                let standing = last.map_or(&attempt.before, |step| &step.standing);
                self.set_shown(attempt.entity, standing.clone());
                was_broken = true;
            }
            attempt.steps > 0
        });
        self.attempts = attempts;
        was_broken
    }

    /// Makes an attempt's steps final.
    fn finish(
        &mut self,
        Attempt { entity, before, steps, .. }: Attempt,
        gates: &mut Gates,
        edit: &mut Edit,
        departed: &mut Vec<Entity>,
    ) {
        let node = self.nodes.get_mut(&entity).expect("an entity with a step has a node");
        self.steps -= steps;
        let jumps = node.steps.drain(..steps).filter(|it| it.is_jump).map(|it| it.tick);
        let last_jump = jumps.skip(usize::from(before.id.is_none())).max();
        if node.shown.id.is_none() {
            departed.push(entity);
            node.steps.is_empty().then(|| self.nodes.remove(&entity));
            return;
        }
        gates.jumped.extend(last_jump.map(|tick| (entity, tick)));
        if last_jump.is_some() && before.id.is_some() {
            gates.reparented.push(Reparented { entity, old_parent: before.link() });
        }
        let is_linked = before.id.is_none() || before.parent != node.shown.parent;
        self.write(entity, is_linked, edit);
    }

    fn shown_node(&self, entity: Entity) -> Option<&Node> {
        self.nodes.get(&entity).filter(|node| node.shown.id.is_some())
    }

    fn has_child(&self, parent: &Node, child: NetId) -> bool {
        self.copies.get(&child).is_some_and(|all| all.iter().any(|it| parent.children.contains(it)))
    }

    /// An entity and its ancestors, with no end if they are in a circle.
    fn lineage(&self, entity: Option<Entity>) -> impl Iterator<Item = Entity> {
        successors(entity, |it| self.nodes.get(it)?.shown.link())
    }

    fn may_depart(&mut self, Attempt { entity, before, .. }: &Attempt) -> bool {
        let (node, parent) =
            (&self.nodes[entity], before.link().and_then(|it| self.shown_node(it)));
        let is_missed = |(parent, id): (&Node, NetId)| match parent.shown.branch.lists(id) {
            true => !self.has_child(parent, id),
            false => parent.lacks_unlisted(),
        };
        node.shown.id.is_some()
            || (node.children.is_empty() && !parent.zip(before.id).is_some_and(is_missed))
    }

    fn is_whole(&mut self, Attempt { entity, before, .. }: &Attempt) -> bool {
        let node @ Node { shown, .. } = &self.nodes[entity];
        let may_arrive = |id| {
            let mut listed = shown.branch.children.iter().filter_map(|&it| NetId::from_bits(it));
            self.copies[&id].len() == 1
                && !node.lacks_unlisted()
                && listed.all(|child| self.has_child(node, child))
        };
        shown.link().is_none_or(|parent| self.is_shown(parent))
            && (before.id.is_some() || shown.id.is_none_or(may_arrive))
    }

    /// An entity that is too deep is made a root.
    fn has_no_circle(&mut self, &Attempt { entity, ref before, .. }: &Attempt) -> bool {
        let shown = &self.nodes[&entity].shown;
        let first = shown.link().filter(|&parent| Some(parent) != before.link());
        let is_circle = self.lineage(first).take(MAX_ANCESTORS).any(|ancestor| ancestor == entity);
        // Others that are in a circle are taken back in their turn.
        let is_deep =
            |far| !self.lineage(Some(far)).skip(1).take(MAX_ANCESTORS).any(|it| it == far);
        if !is_circle && self.lineage(first).nth(MAX_ANCESTORS).is_some_and(is_deep) {
            tracing::error!(
                "{entity:?} is left with no Parent: it has over {MAX_ANCESTORS} ancestors"
            );
            self.set_shown(entity, Standing { parent: None, ..shown.clone() });
        }
        !is_circle
    }

    /// The round of the last jump that is shown above an entity, if it has a parent.
    fn last_jump_above(&self, node: &Node) -> Option<u32> {
        let ancestors = self.lineage(node.shown.link()).take(MAX_ANCESTORS);
        ancestors.filter_map(|it| Some(self.nodes.get(&it)?.shown.branch.last_jump())).max()
    }

    fn is_in_place(&mut self, Attempt { entity, .. }: &Attempt) -> bool {
        let node = &self.nodes[entity];
        let is_known = |round| node.shown.branch.carried <= round && node.has_stayed_until(round);
        self.last_jump_above(node).is_none_or(is_known)
    }

    fn carries_none_astray(&mut self, &Attempt { entity, ref before, .. }: &Attempt) -> bool {
        let node @ Node { shown, .. } = &self.nodes[&entity];
        // The children of one that arrives have attempts of their own.
        if before.id.is_none()
            || (before.link(), before.branch.jumped) == (shown.link(), shown.branch.jumped)
        {
            return true;
        }
        let round = shown.branch.jumped.max(self.last_jump_above(node).unwrap_or(0));
        self.stack.clear();
        self.stack.push(entity);
        while let Some(parent) = self.stack.pop() {
            for &child in self.nodes[&parent].children.iter().filter(|&&child| child != entity) {
                if !self.nodes[&child].has_stayed_until(round) {
                    return false;
                }
                self.stack.push(child);
            }
        }
        true
    }

    /// Returns the one before.
    fn set_shown(&mut self, entity: Entity, standing: Standing) -> Standing {
        let node = self.nodes.get_mut(&entity).expect("an entity with a step has a node");
        let (id, link) = (standing.id, standing.link());
        let before = std::mem::replace(&mut node.shown, standing);
        if before.id != id {
            if let Some(Entry::Occupied(mut copies)) = before.id.map(|id| self.copies.entry(id)) {
                copies.get_mut().retain(|copy| *copy != entity);
                copies.get().is_empty().then(|| copies.remove());
            }
            id.into_iter().for_each(|id| self.copies.entry(id).or_default().push(entity));
        }
        if before.link() != link {
            if let Some(parent) = before.link().and_then(|parent| self.nodes.get_mut(&parent)) {
                parent.children.remove(&entity);
            }
            if let Some(parent) = link.and_then(|parent| self.nodes.get_mut(&parent)) {
                parent.children.insert(entity);
            }
        }
        before
    }

    /// Gives an entity the marks of its shown standing, and its parent if `is_linked`.
    pub fn write(&self, entity: Entity, is_linked: bool, edit: &mut Edit) {
        let Some(shown @ &Standing { id: Some(id), .. }) =
            self.nodes.get(&entity).map(|it| &it.shown)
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
