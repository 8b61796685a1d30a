//! Takes back the moves of the solids that a client moves itself, outside of prediction.
//!
//! The journal holds each recent move as the place that the solid does not have now. Swapping the two
//! undoes the move, and swapping them again redoes it, so a rollback costs only the moves that it spans.

use std::collections::VecDeque;

use ahash::AHashSet;
use hecaton::prelude::*;
use hecaton_net::{Predicted, Remote};

use super::MAX_TICKS;
use crate::movers::Mover;
use crate::{Solid, Solids};

#[derive(Default)]
pub struct Journal {
    /// Oldest first.
    moves: VecDeque<Move>,
    /// How many of the last moves are undone.
    undone: usize,
    /// The tick that the solids are as of, and the last one that was indexed.
    shown: Tick,
    latest: Tick,
    /// The solids that the server or a prediction moved in that one.
    remote: AHashSet<Entity>,
}

struct Move {
    tick: Tick,
    entity: Entity,
    other_place: Affine3A,
}

pub fn record_moves(
    (time, hierarchy): (Res<Time>, Res<Hierarchy>),
    remote: Query<Entity, Either<With<Remote>, With<Predicted>>>,
    solids: Res<Solids>,
    journal: ResMut<Journal>,
) {
    let (journal, tick) = (journal.into_inner(), time.tick());
    // A client's ticks jump when it finds the server's time again.
    if tick.0 != journal.latest.0.wrapping_add(1) {
        journal.moves.clear();
    }
    while journal.moves.pop_front_if(|old| tick.0 - old.tick.0 > MAX_TICKS).is_some() {}
    (journal.shown, journal.latest) = (tick, tick);
    journal.remote.clear();
    for Mover { before, .. } in solids.movers.all() {
        let entity = before.entity;
        if remote.contains(entity) || hierarchy.ancestors(entity).any(|it| remote.contains(it)) {
            journal.remote.insert(entity);
        } else {
            journal.moves.push_back(Move { tick, entity, other_place: before.placed.place });
        }
    }
}

/// Any tick that is not a replay starts from the present.
pub fn rewind_solids(time: Res<Time>, mut solids: ResMut<Solids>, mut journal: ResMut<Journal>) {
    let tick = if time.is_replay() { time.tick() } else { journal.latest };
    journal.show(&mut solids, tick);
}

impl Journal {
    /// Puts the solids where they were indexed in `tick`.
    fn show(&mut self, solids: &mut Solids, tick: Tick) {
        if std::mem::replace(&mut self.shown, tick) == tick {
            return;
        }
        let done = self.moves.len() - self.undone;
        let wanted = self.moves.partition_point(|it| it.tick <= tick);
        for at in (wanted..done).rev().chain(done..wanted) {
            let entry = &mut self.moves[at];
            if let Some(old) = entry.other(solids).and_then(|other| solids.tree.insert(other)) {
                entry.other_place = old.placed.place;
            }
        }
        self.undone = self.moves.len() - wanted;
        solids.tree.refresh();

        solids.movers.retain(|entity| self.remote.contains(&entity));
        for entry in self.moves.range(..wanted).rev().take_while(|it| it.tick == tick) {
            if let Some((before, after)) = entry.other(solids).zip(solids.tree.get(entry.entity)) {
                solids.movers.push(Mover { before, after: after.placed.clone() });
            }
        }
        solids.movers.refresh();
    }
}

impl Move {
    /// The solid as it is now, in its other place.
    fn other(&self, solids: &Solids) -> Option<Solid> {
        let solid = solids.tree.get(self.entity)?;
        Some(Solid { placed: solid.placed.at(self.other_place)?, ..*solid })
    }
}
