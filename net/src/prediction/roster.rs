//! The entities that a client predicts, and how far the server has confirmed each.

use hecaton::prelude::*;

use super::ledger::Ledger;
use super::{Birth, Mispredicted, Predicted, Stamp};
use crate::timeline::MAX_TICKS;

pub struct Member {
    pub entity: Entity,
    /// The first tick of which its state is remembered.
    pub born: Tick,
    /// The tick of its exact components. A predicted spawn has none until the server's arrives.
    pub confirmed: Option<Tick>,
    pub birth: Option<Birth>,
    /// Whether it has its `Predicted`. In a replay it lacks that until it is born.
    pub active: bool,
    /// Where it was before a replay.
    pub place: Option<Transform>,
}

pub struct Roster {
    pub members: Vec<Member>,
    pub ledgers: Vec<Box<dyn Ledger>>,
    /// The entities whose stamps have come, changed or gone in this frame.
    pub stamped: Vec<Entity>,
    /// The latest tick of any stamp.
    pub heard: Tick,
    pub lap: Option<u64>,
    pub replay_input: fn(&mut Edit, &Resources, Entity, Tick),
    pub set_controlled: fn(&mut Edit, Entity, bool),
}

impl Default for Roster {
    fn default() -> Self {
        let (members, ledgers, stamped, heard, lap) = Default::default();
        let (replay_input, set_controlled) =
            (|_: &mut Edit, _: &Resources, _, _| {}, |_: &mut Edit, _, _| {});
        Self { members, ledgers, stamped, heard, lap, replay_input, set_controlled }
    }
}

/// What the frame's stamps call for.
#[derive(Default)]
pub struct Verdict {
    /// The tick to replay from.
    pub start: Option<Tick>,
    /// Whether something that was predicted turned out wrong, and is not just new.
    pub was_wrong: bool,
    pub explanations: Vec<Mispredicted>,
}

impl Member {
    pub fn new(entity: Entity, born: Tick, birth: Option<Birth>) -> Self {
        Self { entity, born, confirmed: None, birth, active: false, place: None }
    }

    pub fn set_active(&mut self, edit: &mut Edit, active: bool) {
        if std::mem::replace(&mut self.active, active) != active {
            super::set(edit, self.entity, active.then_some(&Predicted));
        }
    }
}

impl Roster {
    pub fn record(&mut self, edit: &Edit, tick: Tick) {
        self.members.sort_unstable_by_key(|member| member.entity);
        for ledger in &mut self.ledgers {
            let active = self.members.iter().filter(|member| member.active);
            ledger.record(edit, tick, &mut active.map(|member| member.entity));
        }
    }

    /// After a jump of the clock, nothing that was remembered has the right tick.
    pub fn begin_lap(&mut self, edit: &mut Edit, lap: Option<u64>, now: Tick) {
        (self.lap, self.heard) = (lap, Tick(0));
        for member in &mut self.members {
            if edit.get::<Stamp>(member.entity).is_none() && member.birth.is_some() {
                let _ = edit.despawn(member.entity);
            }
            (member.born, member.confirmed) = (now, None);
        }
        self.record(edit, now);
    }

    /// Takes in the frame's stamps, and compares each entity with what was predicted for it.
    pub fn judge(&mut self, edit: &mut Edit, now: Tick, explain: bool) -> Verdict {
        let (mut verdict, mut stamped) = (Verdict::default(), std::mem::take(&mut self.stamped));
        stamped.sort_unstable();
        stamped.dedup();
        for entity in stamped.drain(..) {
            let known = self.members.iter().position(|member| member.entity == entity);
            let Some(stamp) = edit.get::<Stamp>(entity).copied() else {
                known.into_iter().for_each(|at| self.release(edit, at));
                continue;
            };
            self.heard = self.heard.max(stamp.tick(now));
            // A state from the future, or from before the memory, is the best there is for now.
            let tick = Some(stamp.tick(now)).filter(|tick| now.0.wrapping_sub(tick.0) < MAX_TICKS);
            let tick = tick.unwrap_or(now);
            (self.set_controlled)(edit, entity, stamp.controlled);
            let at = known.unwrap_or_else(|| {
                self.members.push(Member::new(entity, tick, edit.get(entity).copied()));
                self.members.len() - 1
            });
            let member = &mut self.members[at];
            let mut wrong = known.is_some() && tick < member.born;
            if known.is_some() && !wrong {
                for ledger in &mut self.ledgers {
                    if ledger.differs(edit, entity, tick) {
                        verdict
                            .explanations
                            .extend(explain.then(|| ledger.explain(edit, entity, tick)));
                        wrong = true;
                    }
                }
            }
            (member.born, member.confirmed) = (member.born.min(tick), Some(tick));
            if wrong || known.is_none() {
                verdict.start = Some(verdict.start.map_or(tick, |start| start.min(tick)));
            }
            verdict.was_wrong |= wrong;
        }
        self.stamped = stamped;
        verdict
    }

    /// Makes a member an ordinary remote entity again.
    fn release(&mut self, edit: &mut Edit, at: usize) {
        let mut member = self.members.remove(at);
        member.set_active(edit, false);
        edit.remove::<Interpolated>(member.entity);
        (self.set_controlled)(edit, member.entity, false);
        self.ledgers.iter().for_each(|ledger| ledger.release(edit, member.entity));
    }

    /// Despawns the predicted spawns that the server did not make, and counts them. One has `grace`
    /// ticks to arrive, after the server was heard from for its own.
    pub fn drop_wrong_spawns(&mut self, edit: &mut Edit, grace: u64, now: Tick) -> u64 {
        let overdue = |born: Tick| self.heard.0 > born.0 + grace || now.0 > born.0 + MAX_TICKS;
        let mut count = 0;
        self.members.retain(|member| {
            let is_unmatched = member.birth.is_some() && edit.get::<Stamp>(member.entity).is_none();
            if is_unmatched && (!member.active || overdue(member.born)) {
                count += u64::from(edit.despawn(member.entity).is_ok());
            }
            edit.contains(member.entity)
        });
        count
    }
}
