//! Rollback: saves all that one set of systems changes in each tick, and takes it back.
//!
//! The schedule's audit finds what those systems use. Components, resources and `Local`s are copied into
//! a `history` after each tick, events are logged, and commands are journalled so that `undo` can take them
//! back, with a `watch` on those that are closures. All of it costs in proportion to the marked entities, whatever else is in the world.

mod history;
mod restorable;
mod undo;
mod watch;

use std::any::{Any, TypeId};
use std::sync::Arc;

use hecs::{Component, Entity};
pub use restorable::Restorable;
use restorable::{ComponentHistory, LogStep, ValueHistory};
pub use undo::Fate;
pub(crate) use watch::{Registered, Watch};

use crate::events::LogPosition;
use crate::schedule::{Need, Registration, Registry};
use crate::system::context::{Replayer, Shared};
use crate::{CustomParam, Edit, Error, Param, Replay, Resources, Tick, Types};

/// The part of a type that [needs no rollback](crate::App::never_roll_back).
pub(crate) struct Exempt;

/// The set of systems that is rolled back, and the mark of their entities if this app is the one to do it.
#[derive(Clone, Copy)]
pub(crate) struct RolledBack {
    pub set: TypeId,
    pub mark: Option<TypeId>,
}

/// The resource with every history.
#[derive(Default)]
struct Histories {
    set_and_mark: Option<(TypeId, TypeId)>,
    components: Vec<Box<dyn ComponentHistory>>,
    restored: Vec<Box<dyn ValueHistory>>,
    /// The resources that are only read, and by how many ticks their readers lag.
    shown: Vec<(Box<dyn ValueHistory>, u64)>,
    /// For each value that the systems keep, in the order of a visit, unless it is not restored.
    states: Vec<Option<Box<dyn ValueHistory>>>,
    logs: Vec<fn(&mut Resources, LogStep)>,
}

impl RolledBack {
    /// Audits the systems, and starts the histories that they need.
    pub fn prepare(self, registry: &mut Registry, shared: &mut Shared) -> Result<(), Error> {
        let types = shared.resources.get_or_insert_with(Types::default);
        let parts =
            Vec::from_iter(types.parts::<Restorable>().map(|(entry, &part)| (entry.id(), part)));
        let part = |id| Some(parts.iter().find(|part| part.0 == id)?.1);
        let registration = |id| match part(id) {
            _ if types.parts::<Exempt>().any(|(entry, _)| entry.id() == id) => Registration::Exempt,
            Some(_) => Registration::RolledBack,
            None => Registration::Unknown,
        };
        let needs = registry.audit(self.set, self.mark.is_some(), registration)?;
        let Some(mark) = self.mark else { return Ok(()) };
        let restored = parts.iter().map(|&(id, part)| (id, Some(part)));
        let exempt = types.parts::<Exempt>().map(|(entry, _)| (entry.id(), None));
        shared.storage.journal.registered = Arc::new(restored.chain(exempt).collect());

        let mut all = Histories { set_and_mark: Some((self.set, mark)), ..Histories::default() };
        all.components.extend(parts.iter().map(|(_, part)| (part.components)()));
        for (part, need) in needs.into_iter().filter_map(|(id, need)| Some((part(id)?, need))) {
            match need {
                Need::Restore => all.restored.push((part.values)()),
                Need::Show { lags } => all.shown.push(((part.values)(), lags.into())),
                Need::Log => all.logs.push((part.events)(&mut shared.resources)),
            }
        }
        registry.visit_state(&mut |state| {
            let position = state.is::<LogPosition>().then(Restorable::of::<LogPosition>);
            all.states.push(position.or(part((*state).type_id())).map(|part| (part.values)()));
        });
        shared.resources.insert(all);
        Ok(())
    }
}

/// Lets an exclusive system save, restore and replay the set of systems that was given to
/// [`App::enable_rollback`](crate::App::enable_rollback).
///
/// ```
/// # use hecaton::{Rollback, prelude::*};
/// #[derive(Default)]
/// struct Predicted;
/// struct Gameplay;
/// #[derive(Clone)]
/// struct Score(u64);
///
/// fn score(time: Res<Time>, mut score: ResMut<Score>) {
///     score.0 += time.tick().0;
/// }
///
/// let mut app = App::new();
/// app.insert_resource(Score(0)).roll_back::<Score>().enable_rollback::<Predicted>(Gameplay);
/// app.add_systems(Stage::Tick, score.in_set(Gameplay))
///     .add_systems(Stage::PostTick, |time: Res<Time>, mut rollback: Rollback| rollback.save(time.tick(), &[]));
/// (1..=3).try_for_each(|_| app.tick())?;
/// app.run_once(|mut rollback: Rollback| {
///     rollback.restore(Tick(1), &mut Vec::new());
///     rollback.replay(Tick(2))
/// })??;
/// assert_eq!(app.resource::<Score>().0, 1 + 2);
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct Rollback<'a>(Replay<'a>);

impl CustomParam for Rollback<'_> {
    type Parts = Replay<'static>;
    type Item<'a> = Rollback<'a>;

    fn assemble<'a>(replay: Param<'a, Self::Parts>) -> Rollback<'a> {
        Rollback(replay)
    }
}

impl Rollback<'_> {
    /// The world and the resources.
    pub fn parts(&mut self) -> (Edit<'_>, &mut Resources) {
        self.0.parts()
    }

    /// Remembers the end of `tick`, with the components of `entities`, which are sorted. Call it after each
    /// tick, live or replayed.
    pub fn save(&mut self, tick: Tick, entities: &[Entity]) {
        self.with(|all, replay| {
            all.visit_states(replay, |history, state| history.save(state, tick));
            let (edit, resources) = replay.parts();
            all.components.iter_mut().for_each(|it| it.save(&edit, entities, tick));
            let new = all.shown.iter_mut().map(|it| &mut it.0).filter(|it| !it.has(tick));
            all.restored.iter_mut().chain(new).for_each(|it| it.save_resource(resources, tick));
            all.logs.iter().for_each(|log| log(resources, LogStep::EndTick(tick)));
        });
    }

    /// The component that an entity had at the end of `tick`.
    pub fn saved<T: Component>(resources: &Resources, entity: Entity, tick: Tick) -> Option<&T> {
        let mut all = resources.get::<Histories>()?.components.iter();
        restorable::find(all.find_map(|it| (&**it as &dyn Any).downcast_ref())?, entity, tick)
    }

    /// Takes commands, resources, `Local`s and events back to the end of `tick`, and lists the entities whose
    /// commands were undone. Then [restore](Self::restore_entity) each marked entity, and replay to the present.
    pub fn restore(&mut self, tick: Tick, touched: &mut Vec<Entity>) {
        self.with(|all, replay| {
            all.visit_states(replay, |history, state| history.restore(state, tick));
            let (mut edit, resources) = replay.parts();
            undo::undo_after(&mut edit, resources, tick, touched);
            all.restored.iter().for_each(|it| it.restore_resource(resources, tick));
            all.logs.iter().for_each(|log| log(resources, LogStep::Rewind(tick)));
        });
    }

    /// Gives an entity the components that were saved for it at the end of `tick`.
    pub fn restore_entity(&mut self, entity: Entity, tick: Tick) {
        let (mut edit, resources) = self.parts();
        let all = resources.get::<Histories>().into_iter().flat_map(|all| &all.components);
        all.for_each(|history| history.restore(&mut edit, entity, tick));
    }

    /// Brings back an entity that [may return](Edit::may_return), as it was when it was despawned.
    pub fn revive(&mut self, entity: Entity) {
        undo::revive(&mut self.parts().0, entity);
    }

    /// Runs the systems as in `tick`, on the marked entities.
    pub fn replay(&mut self, tick: Tick) -> Result<(), Error> {
        let swap = |all: &mut Histories, replay: &mut Replay| {
            for (history, lag) in &mut all.shown {
                history
                    .swap_resource(&mut replay.shared.resources, Tick(tick.0.saturating_sub(*lag)));
            }
            all.set_and_mark
        };
        let Some((set, mark)) = self.with(swap) else { return Ok(()) };
        let Replay { shared, job } = &mut self.0;
        let result = job.replayer.replay(shared, set, mark, &job.time.replaying(tick));
        self.with(swap);
        result
    }

    /// Gives up going back to before the end of `tick`, which frees what was kept for that. Each entity that
    /// was despawned by then meets its `fate`. It lists the entities that those ticks'
    /// commands touched and no later one has.
    pub fn commit(&mut self, tick: Tick, fate: impl Fn(Entity) -> Fate, touched: &mut Vec<Entity>) {
        undo::commit(&mut self.parts().0, tick, fate, touched);
        self.forget(tick, LogStep::ForgetBefore(tick));
    }

    /// Commits all ticks, after the clock has been set to `now`.
    pub fn restart(&mut self, now: Tick, fate: impl Fn(Entity) -> Fate, touched: &mut Vec<Entity>) {
        undo::commit(&mut self.parts().0, Tick(u64::MAX), fate, touched);
        self.forget(Tick(u64::MAX), LogStep::Renumber(now));
    }

    fn forget(&mut self, before: Tick, step: LogStep) {
        self.with(|all, replay| {
            all.components.iter_mut().for_each(|history| history.forget_before(before));
            let (shown, states) =
                (all.shown.iter_mut().map(|it| &mut it.0), all.states.iter_mut().flatten());
            all.restored
                .iter_mut()
                .chain(shown)
                .chain(states)
                .for_each(|it| it.forget_before(before));
            all.logs.iter().for_each(|log| log(&mut replay.shared.resources, step));
        });
    }

    /// The histories are out of their resource while they work on the others.
    fn with<T>(&mut self, work: impl FnOnce(&mut Histories, &mut Replay) -> T) -> T {
        let mut all =
            std::mem::take(self.0.shared.resources.get_or_insert_with(Histories::default));
        let result = work(&mut all, &mut self.0);
        *self.0.shared.resources.get_or_insert_with(Histories::default) = all;
        result
    }
}

impl Histories {
    fn visit_states(
        &mut self,
        replay: &Replay,
        mut each: impl FnMut(&mut dyn ValueHistory, &mut dyn Any),
    ) {
        if self.states.iter().any(Option::is_some) {
            let mut histories = self.states.iter_mut();
            replay.job.replayer.visit_state(&mut |state| {
                histories.next().into_iter().flatten().for_each(|it| each(&mut **it, state));
            });
        }
    }
}
