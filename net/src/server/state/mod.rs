//! The replicated state: each change is quantised once, and stamped with its round.
//!
//! [`track_replicated`] gives entities their network ids, and a [`quantise`] system for each component
//! copies its changes into the [`Store`]. The later stages read values only from there. Its
//! lists are by an entity's *index*, the low part of its network id.

mod audience;
mod diff;
mod entities;
mod forest;
mod history;
mod policy;
mod quantise;
mod track;
mod unsent;
mod values;
mod weave;
mod world_space;

pub use audience::Audience;
pub use entities::{Entities, MAX_STALE_ROUNDS};
pub use forest::{Forest, write_branches};
use hecaton::Parent;
pub use history::{FieldHistory, History, LONG_STEP};
pub use policy::Policies;
pub use quantise::quantise;
pub use track::track_replicated;
pub use values::Values;

use self::unsent::Unsent;
use self::world_space::WorldSpace;
use super::simd::ones;
use crate::protocol::Kind;
use crate::{IdPools, Protocol};

/// A bit for each component, by its number in the protocol.
pub type ComponentSet = u128;

/// The numbers in a set of components, from the lowest.
#[inline]
pub fn numbers(mut set: ComponentSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// What a client is to an entity that it sees, which decides the components that it is sent.
#[derive(Clone, Copy)]
pub struct Role {
    /// An owner is sent all of them.
    pub is_owner: bool,
    pub is_predictor: bool,
    /// Whether it is in one of the entity's groups.
    pub is_member: bool,
}

/// Every replicated entity and value, as clients should hold them.
#[derive(Clone)]
pub struct Store {
    pub protocol: Protocol,
    /// The round that the next send will be. Changes are stamped with it.
    pub round: u32,
    pub entities: Entities,
    /// Whether the game replicates `Parent`.
    pub has_hierarchy: bool,
    pub forest: Forest,
    pub policies: Policies,
    world_space: WorldSpace,
    /// By component.
    pub values: Vec<Values>,
    owner_only: ComponentSet,
    predictors_only: ComponentSet,
    pub group_only: ComponentSet,
    pub unsent: Unsent,
}

impl Store {
    /// `is_live` says whether the server has a socket, and so real players.
    pub fn new(protocol: Protocol, ids: IdPools, is_live: bool) -> Self {
        let kinds = &protocol.kinds.components;
        let set = |has: fn(&Kind) -> bool| -> ComponentSet {
            (0..).zip(kinds).map(|(at, kind)| u128::from(has(kind)) << at).sum()
        };
        Self {
            round: 1,
            entities: Entities::new(ids),
            values: kinds.iter().map(Values::new).collect(),
            has_hierarchy: protocol.kinds.component::<Parent>().is_some(),
            forest: Forest::default(),
            policies: Policies::default(),
            world_space: WorldSpace::default(),
            owner_only: set(|kind| kind.owner_only),
            predictors_only: set(|kind| kind.predictors_only),
            group_only: set(|kind| kind.group_only),
            unsent: Unsent::new(is_live),
            protocol,
        }
    }

    /// The components of an entity that a client is sent.
    #[inline]
    pub fn components(&self, index: usize, role: Role) -> ComponentSet {
        let unless = |may_see: bool, set| if may_see || role.is_owner { 0 } else { set };
        let withheld = unless(false, self.owner_only)
            | unless(role.is_predictor, self.predictors_only)
            | unless(role.is_member, self.group_only);
        self.entities.records[index].components & !withheld
    }

    /// Those of an entity's `components` that changed after `round`, and when the last of them did.
    #[inline]
    pub fn changed_since(
        &self,
        index: usize,
        components: ComponentSet,
        round: u32,
    ) -> (ComponentSet, u32) {
        let (mut set, mut latest) = (0, 0);
        // Two halves take far fewer instructions than one `u128`.
        for (shift, values) in [0, 64].into_iter().zip(self.values.chunks(64)) {
            let mut half = 0;
            for at in ones((components >> shift) as u64) {
                if values[at].last_change > round {
                    let changed = values[at].changed[index];
                    half |= u64::from(changed > round) << at;
                    latest = latest.max(changed);
                }
            }
            set |= u128::from(half) << shift;
        }
        (set, latest)
    }
}
