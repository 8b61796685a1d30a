//! What a system reads and writes, and whether two systems may therefore run together.
//!
//! All that can be borrowed has a key: each component, each resource, and also the world and the table
//! of resources as wholes. Whatever uses a part of a whole also reads the whole, so a parameter that
//! writes the whole conflicts with it by the same rule as any other writer.

use std::any::TypeId;

use crate::Error;
use crate::identity::Identity;
use crate::type_key::{TypeKey, without_modules};

/// Why one job waits for another: a few words, or the full name of the type that they conflict on.
pub(crate) type Reason = &'static str;

pub(crate) const WHOLE_WORLD: Reason = "the whole world";

// A game cannot name these, so their keys are those of no component.
struct WholeWorld;
struct ResourceTable;

#[derive(Clone, Copy)]
pub(crate) struct Borrow {
    pub data: TypeKey,
    pub writes: bool,
}

impl Borrow {
    pub fn world(writes: bool) -> Self {
        Self { data: TypeKey { id: TypeId::of::<WholeWorld>(), path: WHOLE_WORLD }, writes }
    }

    pub fn resource_table(writes: bool) -> Self {
        Self { data: TypeKey { id: TypeId::of::<ResourceTable>(), path: "all resources" }, writes }
    }

    /// Its key differs from that of a component of the same type.
    pub fn resource<T: 'static>(writes: bool) -> Self {
        let id = TypeId::of::<(ResourceTable, T)>();
        Self { data: TypeKey { id, ..TypeKey::of::<T>() }, writes }
    }
}

fn clash(ours: &[Borrow], theirs: &[Borrow]) -> Option<Reason> {
    let clashes =
        |a: &&Borrow| theirs.iter().any(|b| a.data.id == b.data.id && (a.writes || b.writes));
    ours.iter().find(clashes).map(|borrow| borrow.data.path)
}

/// What one parameter borrows. Two queries never meet if one needs a component that the other excludes.
#[derive(Default)]
pub struct Access {
    pub(crate) borrows: Vec<Borrow>,
    pub(crate) with: Vec<TypeId>,
    pub(crate) without: Vec<TypeId>,
}

impl Access {
    pub(crate) fn of(borrows: &[Borrow]) -> Self {
        Self { borrows: borrows.to_vec(), ..Self::default() }
    }

    fn excludes(&self, other: &Self) -> bool {
        self.without.iter().any(|id| other.with.contains(id))
    }

    fn conflict(&self, others: &[Self]) -> Option<Reason> {
        let mut met = others.iter().filter(|other| !self.excludes(other) && !other.excludes(self));
        met.find_map(|other| clash(&self.borrows, &other.borrows))
    }

    /// A component that this query alone would borrow twice, once to write.
    fn aliased(&self) -> Option<Reason> {
        (1..self.borrows.len()).find_map(|at| clash(&self.borrows[at..=at], &self.borrows[..at]))
    }

    fn writes(&self, id: TypeId) -> bool {
        self.borrows.iter().any(|borrow| borrow.writes && borrow.data.id == id)
    }
}

/// A way in which a system depends on earlier ticks, or changes later ones.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    WritesComponent,
    WritesResource,
    ReadsResource,
    KeepsLocal,
    ReadsEvents,
    ReadsChanges,
    /// The world or the resources, as a whole.
    WritesAll,
}

/// What one system and its run conditions access. That only ever grows.
#[derive(Default)]
pub(crate) struct Declaration {
    pub(super) identity: Identity,
    parameters: Vec<Access>,
    /// Where the parameters of the function that is being declared begin.
    function_start: usize,
    pub(super) self_conflict: Option<Reason>,
    /// Whether it writes the world as a whole.
    pub(super) is_exclusive: bool,
    /// Resources without which the system cannot run.
    pub needs: Vec<TypeKey>,
    /// Components whose change feed must be current when it runs.
    pub feeds: Vec<TypeId>,
    /// What a rollback of it has to know about.
    pub uses: Vec<(Use, TypeKey)>,
    pub commands: bool,
    /// It may run any other system, so none may run beside it, even one that borrows nothing.
    pub replays: bool,
}

impl Declaration {
    /// Adds one parameter's access.
    pub(super) fn declare(&mut self, access: Access) {
        let conflict = access.conflict(&self.parameters[self.function_start..]);
        self.self_conflict = self.self_conflict.or(access.aliased()).or(conflict);
        self.is_exclusive |= access.writes(TypeId::of::<WholeWorld>());
        self.parameters.push(access);
    }

    /// Goes on to the system's run conditions, or to the next one. They run before the system and
    /// never beside it, so they cannot conflict with it.
    pub fn begin_condition(&mut self) {
        self.function_start = self.parameters.len();
    }

    /// Fails if two parameters of one function conflict.
    pub fn check(&self, system: impl FnOnce() -> String) -> Result<(), Error> {
        let Some(data) = self.self_conflict else { return Ok(()) };
        Err(Error::SelfConflict { system: system(), data: without_modules(data) })
    }

    pub fn conflict(&self, other: &Self) -> Option<Reason> {
        self.parameters.iter().find_map(|ours| ours.conflict(&other.parameters))
    }

    pub fn has_use(&self, kind: Use, of: TypeId) -> bool {
        self.uses.iter().any(|&(it, key)| it == kind && key.id == of)
    }

    pub fn may_write(&self, component: TypeId) -> bool {
        self.is_exclusive || self.parameters.iter().any(|access| access.writes(component))
    }
}
