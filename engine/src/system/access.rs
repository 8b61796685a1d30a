//! What a system reads and writes, and whether two systems may therefore run together.

use std::any::TypeId;

use smallvec::SmallVec;

use crate::type_key::TypeKey;

#[derive(Clone, Copy)]
pub(crate) struct Borrow {
    pub data: TypeKey,
    pub writes: bool,
}

fn clash(ours: &[Borrow], theirs: &[Borrow]) -> Option<Reason> {
    let clashes =
        |a: &&Borrow| theirs.iter().any(|b| a.data.id == b.data.id && (a.writes || b.writes));
    ours.iter().find(clashes).map(|borrow| borrow.data.path)
}

/// One query's components. Two queries never meet if one needs what the other excludes.
#[derive(Clone, Default)]
pub struct QueryAccess {
    pub(crate) borrows: SmallVec<[Borrow; 4]>,
    pub(crate) with: SmallVec<[TypeId; 4]>,
    pub(crate) without: SmallVec<[TypeId; 2]>,
}

impl QueryAccess {
    fn excludes(&self, other: &Self) -> bool {
        self.without.iter().any(|id| other.with.contains(id))
    }

    fn conflict(&self, other: &Self) -> Option<Reason> {
        clash(&self.borrows, &other.borrows)
            .filter(|_| !self.excludes(other) && !other.excludes(self))
    }

    /// A component that this query alone would borrow twice, once to write.
    pub(crate) fn aliased(&self) -> Option<Reason> {
        (1..self.borrows.len()).find_map(|at| clash(&self.borrows[at..=at], &self.borrows[..at]))
    }
}

/// How a system borrows the world, or the table of resources, as a whole.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hold {
    #[default]
    None,
    Shared,
    Exclusive,
}

impl Hold {
    fn conflicts(self, other: Self) -> bool {
        self.max(other) == Self::Exclusive && self.min(other) > Self::None
    }
}

/// Why one job waits for another: a few words, or the full name of the type that they conflict on.
pub(crate) type Reason = &'static str;

pub(crate) const WHOLE_WORLD: Reason = "the whole world";

#[derive(Clone, Default)]
pub(crate) struct Access {
    pub world: Hold,
    pub resource_table: Hold,
    pub queries: Vec<QueryAccess>,
    pub resources: Vec<Borrow>,
    /// Resources without which the system cannot run.
    pub needs: Vec<TypeKey>,
    /// Components whose change feed must be current when it runs.
    pub feeds: Vec<TypeId>,
    pub commands: bool,
    /// It may run any other system, so none may run beside it, even one that borrows nothing.
    pub replays: bool,
}

impl Access {
    pub fn everything() -> Self {
        Self { world: Hold::Exclusive, resource_table: Hold::Exclusive, ..Self::default() }
    }

    pub fn query(query: QueryAccess) -> Self {
        Self { world: Hold::Shared, queries: vec![query], ..Self::default() }
    }

    pub fn conflict(&self, other: &Self) -> Option<Reason> {
        if self.world.conflicts(other.world) {
            return Some(WHOLE_WORLD);
        }
        if self.resource_table.conflicts(other.resource_table) {
            return Some("all resources");
        }
        let in_queries = |ours: &QueryAccess| other.queries.iter().find_map(|q| ours.conflict(q));
        let data = self.queries.iter().find_map(in_queries);
        data.or_else(|| clash(&self.resources, &other.resources))
    }

    pub fn may_write(&self, component: TypeId) -> bool {
        let mut borrows = self.queries.iter().flat_map(|query| &query.borrows);
        self.world == Hold::Exclusive || borrows.any(|b| b.writes && b.data.id == component)
    }

    pub fn merge(&mut self, other: Self) {
        self.world = self.world.max(other.world);
        self.resource_table = self.resource_table.max(other.resource_table);
        self.queries.extend(other.queries);
        self.resources.extend(other.resources);
        self.needs.extend(other.needs);
        self.feeds.extend(other.feeds);
        self.commands |= other.commands;
        self.replays |= other.replays;
    }
}
