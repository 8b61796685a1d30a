//! Runs a set of systems again, on marked entities alone, for rollback.

use std::any::TypeId;

use hecs::Component;

use super::config::set_key;
use super::context::{Context, Everything, Grant, JobInfo, Shared};
use super::erased::{Missing, Setup};
use super::param::SystemParam;
use crate::{Edit, Error, Resources, Tick};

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
pub struct Replay<'a> {
    pub(crate) shared: &'a mut Shared,
    pub(crate) job: JobInfo<'a>,
}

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
        let time = self.job.time.replaying(tick);
        self.job.replayer.replay(self.shared, set_key(&set).id, TypeId::of::<Mark>(), &time)
    }

    /// The world and the resources, to restore state and inputs between ticks.
    pub fn parts(&mut self) -> (Edit<'_>, &mut Resources) {
        self.shared.edit()
    }
}

impl SystemParam for Replay<'_> {
    type State = Grant<Everything>;
    type Item<'a> = Replay<'a>;

    fn init(setup: &mut Setup) -> Self::State {
        setup.declaration.everything()
    }

    fn fetch<'a>(grant: &'a mut Self::State, context: &'a Context) -> Result<Replay<'a>, Missing> {
        Ok(Replay { shared: context.everything(grant), job: context.job })
    }
}
