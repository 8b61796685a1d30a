//! Entities that a client spawns ahead of the server, and how the two become one.

use ahash::AHashMap;
use hecaton::hecs::{DynamicBundle, EntityBuilder};
use hecaton::prelude::*;

use super::roster::Member;
use super::{Predicted, Roster};
use crate::{Connection, Owner, Remote, Replicate, Replicated, server};

/// What both sides call a predicted spawn: a hash of its author, its tick and its turn.
#[derive(Clone, Copy, PartialEq, Replicate)]
pub struct Birth(u64);

/// The spawns of the tick that is running or being replayed.
#[derive(Default)]
pub struct Births {
    tick: Tick,
    by_author: AHashMap<u64, u64>,
}

impl Births {
    pub fn begin(&mut self, tick: Tick) {
        self.tick = tick;
        self.by_author.clear();
    }

    pub fn begin_tick(time: Res<Time>, mut births: ResMut<Self>) {
        births.begin(time.tick());
    }

    fn next(&mut self, author: u64) -> Birth {
        let turn = self.by_author.entry(author).or_default();
        *turn += 1;
        // A fixed hash, so that it is the same in every build.
        let mix = |hash: u64, part: u64| {
            (hash ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        Birth([author, self.tick.0, *turn].into_iter().fold(0, mix))
    }
}

pub fn spawn_predicted(
    edit: &mut Edit,
    resources: &mut Resources,
    author: Entity,
    components: impl DynamicBundle,
) {
    let id =
        edit.get::<Remote>(author).map(|remote| remote.id).or(server::net_id(resources, author));
    let key = edit.get::<Birth>(author).map(|birth| birth.0).or(id.map(|id| id.to_bits()));
    let births = resources.get_or_insert_with(Births::default);
    let (birth, tick) = (births.next(key.unwrap_or_default()), births.tick);
    let Some(roster) = resources.get_mut::<Roster>() else {
        let entity = edit.spawn((Replicated::NEARBY,));
        let itself = edit.get::<Connection>(author).map(|_| Owner(author));
        if let Some(owner) = edit.get::<Owner>(author).copied().or(itself) {
            let _ = edit.insert(entity, (owner, birth, Predicted));
        }
        return drop(edit.insert(entity, components));
    };
    // A replay makes the same entity again, so that nothing seems to come twice.
    let is_it = |member: &Member| member.birth == Some(birth) && edit.contains(member.entity);
    let at = roster.members.iter().position(is_it).unwrap_or_else(|| {
        roster.members.push(Member::new(edit.spawn((birth,)), tick, Some(birth)));
        roster.members.len() - 1
    });
    let member = &mut roster.members[at];
    let _ = edit.insert(member.entity, components);
    member.born = tick;
    member.set_active(edit, true);
}

/// Makes the entity for what has arrived from the server, unless the client has predicted it.
pub fn adopt_or_spawn(
    arrived: &mut EntityBuilder,
    edit: &mut Edit,
    resources: &Resources,
) -> Entity {
    let predicted = arrived.get::<&Birth>().and_then(|&birth| {
        let members = resources.get::<Roster>()?.members.iter();
        let mut same =
            members.filter(|member| member.birth == Some(birth)).map(|member| member.entity);
        same.find(|&entity| edit.contains(entity) && edit.get::<Remote>(entity).is_none())
    });
    match predicted {
        Some(entity) => edit.insert(entity, arrived.build()).map_or(entity, |()| entity),
        None => edit.spawn(arrived.build()),
    }
}
