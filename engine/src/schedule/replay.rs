//! Runs a set of systems again, on marked entities alone, for rollback.

use std::any::TypeId;

use smallvec::SmallVec;

use hecs::Component;

use crate::system::access::Access;
use crate::system::config::set_key;
use crate::system::context::{Context, Setup};
use crate::system::param::Missing;
use crate::world::Lane;
use crate::{Edit, Error, Resources, SystemParam, Tick};

/// Lets an exclusive system run other systems again.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Predicted;
/// struct Movement;
///
/// fn walk(mut walkers: Query<&mut Transform>) {
///     walkers.iter_mut().for_each(|transform| transform.translation.x += 1.0);
/// }
///
/// let mut app = App::new();
/// app.add_systems(Stage::Tick, walk.in_set(Movement));
/// let own = app.spawn((Transform::IDENTITY, Predicted));
/// let other = app.spawn((Transform::IDENTITY,));
/// app.run_once(|mut replay: Replay| {
///     (1..=3).try_for_each(|tick| replay.run::<Predicted>(Movement, Tick(tick)))
/// })??;
/// assert_eq!(app.get::<Transform>(own).unwrap().translation.x, 3.0);
/// assert_eq!(app.get::<Transform>(other).unwrap().translation.x, 0.0);
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct Replay<'a>(Context<'a>);

impl Replay<'_> {
    /// Runs the systems of `set` once, in their order, as in the tick `tick`.
    ///
    /// Their queries match only entities with a `Mark`, unless they have the filter
    /// [`Everyone`](crate::Everyone). They send no events, and see no events or changes, which stay
    /// for their next ordinary run. Their commands apply when they would in a tick: check
    /// [`Time::is_replay`](crate::Time::is_replay) before a spawn that must happen once.
    pub fn run<Mark: Component>(
        &mut self,
        set: impl Sized + 'static,
        tick: Tick,
    ) -> Result<(), Error> {
        fn id_of<Set: 'static>(_: &Set) -> TypeId {
            set_key::<Set>().id
        }
        let (set, time, registry) = (id_of(&set), self.0.time.replaying(tick), self.0.registry);
        let context =
            Context { time: &time, lane: Lane::ONLY, only: Some(TypeId::of::<Mark>()), ..self.0 };
        let in_set = |&index: &usize| registry.entries[index].order.sets.contains(&set);
        let (mut authors, mut result) = (SmallVec::<[usize; 16]>::new(), Ok(()));
        // SAFETY: `init` declared everything, and this borrows the parameter mutably.
        let apply = |authors: &[usize]| unsafe { registry.apply(authors, &context) };
        for index in registry.sorted.iter().copied().filter(in_set) {
            let entry = &registry.entries[index];
            let is_due = |author: &usize| {
                registry.entries[*author].phase != entry.phase
                    || registry.explicit[index].contains(author)
            };
            if authors.iter().any(is_due) {
                apply(&std::mem::take(&mut authors))?;
            }
            authors.extend(entry.access.commands.then_some(index));
            // SAFETY: as above.
            result = unsafe { registry.run_alone(index, &context) };
            if result.is_err() {
                break;
            }
        }
        result.and(if authors.is_empty() { Ok(()) } else { apply(&authors) })
    }

    /// The world and the resources, to restore state and inputs between ticks.
    pub fn parts(&mut self) -> (Edit<'_>, &mut Resources) {
        // SAFETY: `init` declared everything, and this borrows the parameter mutably.
        let (storage, resources) = unsafe { (self.0.storage_mut(), self.0.resources_mut()) };
        storage.begin_exclusive();
        (Edit(storage), resources)
    }
}

impl SystemParam for Replay<'_> {
    type State = ();
    type Item<'a> = Replay<'a>;

    fn init(setup: &mut Setup) {
        setup.declare(Access { replays: true, ..Access::everything() });
    }

    unsafe fn fetch<'a>((): &'a mut (), context: &Context<'a>) -> Result<Replay<'a>, Missing> {
        Ok(Replay(*context))
    }
}
