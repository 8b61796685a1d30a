//! Who may see each entity, and which entities each audience has.

use std::collections::BTreeSet;

use ahash::AHashMap;
use hecaton::hecs::Entity;
use smallvec::SmallVec;

use crate::Group;

/// The clients to which an entity is relevant for one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Audience {
    Everyone,
    Nearby,
    Group(Group),
    Owner(Entity),
}

pub type AudienceList = SmallVec<[Audience; 2]>;

#[derive(Clone, Default)]
pub struct Audiences {
    by_index: Vec<AudienceList>,
    members: AHashMap<Audience, Members>,
}

impl Audiences {
    /// The indices of the entities that `audience` sees.
    pub fn members(&self, audience: Audience) -> impl Iterator<Item = u32> {
        let members = self.members.get(&audience).into_iter();
        members.flat_map(|it| it.first.into_iter().chain(it.others.iter().copied()))
    }

    pub fn of(&self, index: usize) -> &[Audience] {
        self.by_index.get(index).map_or(&[], |list| list)
    }

    /// Replaces an entity's audiences, and returns those that it had.
    pub fn replace(&mut self, index: usize, new: &[Audience]) -> AudienceList {
        if self.by_index.len() <= index {
            self.by_index.resize(index + 1, AudienceList::new());
        }
        let old = std::mem::replace(&mut self.by_index[index], new.into());
        for audience in &old {
            if self.members.get_mut(audience).is_some_and(|it| it.remove(index as u32)) {
                self.members.remove(audience);
            }
        }
        for &audience in new {
            self.members.entry(audience).or_default().insert(index as u32);
        }
        old
    }
}

/// A set of indices. Most audiences are the owner of one entity, which is kept inline.
#[derive(Clone, Default)]
struct Members {
    first: Option<u32>,
    others: BTreeSet<u32>,
}

impl Members {
    fn insert(&mut self, index: u32) {
        if *self.first.get_or_insert(index) != index {
            self.others.insert(index);
        }
    }

    /// Returns whether none is left.
    fn remove(&mut self, index: u32) -> bool {
        self.others.remove(&index);
        if self.first == Some(index) {
            self.first = self.others.pop_first();
        }
        self.first.is_none()
    }
}
