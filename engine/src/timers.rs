//! Timers that cost nothing until they are due.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use ahash::AHashMap;
use hecs::Entity;
use smallvec::SmallVec;

use crate::feed::Despawns;
use crate::schedule::Driver;
use crate::{App, Error, EventWriter, IntoSystems, Res, ResMut, Resource, Stage, Time};

const MAX_TIMERS: usize = 1 << 22;

/// Names a timer, to cancel it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimerId(u64);

/// The event that a timer sends.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fired<T> {
    /// The timer.
    pub timer: TimerId,
    /// The entity that it belongs to.
    pub entity: Entity,
    /// What it was started with.
    pub value: T,
}

#[derive(Clone)]
struct Timer<T> {
    entity: Entity,
    /// Its index in its entity's list.
    place: usize,
    period: Option<Duration>,
    value: T,
}

/// A resource of timers that each send a [`Fired<T>`] in `PreTick`, in the first tick at or after
/// their time. Add it with [`App::add_timers`]. A timer ends with its entity, timers that are due
/// together fire in the order in which they were started, and there can be 4,194,304. A
/// [rollback](crate::Rollback) restores the timers that its systems start, and a replay fires them.
///
/// ```
/// # use hecaton::prelude::*;
/// # use std::time::Duration;
/// #[derive(Clone)]
/// struct Explode;
///
/// fn explode(mut fuses: EventReader<Fired<Explode>>, mut commands: Commands) {
///     fuses.read().iter().for_each(|fuse| commands.despawn(fuse.entity));
/// }
///
/// let mut app = App::new();
/// let bomb = app.add_timers::<Explode>().add_systems(Stage::Tick, explode).spawn(());
/// app.resource_mut::<Timers<Explode>>().after(bomb, Duration::from_millis(40), Explode)?;
/// app.advance(Duration::from_millis(60))?;
/// assert!(app.world().is_empty());
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone)]
pub struct Timers<T> {
    now: Duration,
    started: u64,
    /// It may also hold cancelled timers, but no more of them than there are live ones.
    due: BinaryHeap<Reverse<(Duration, TimerId)>>,
    timers: AHashMap<TimerId, Timer<T>>,
    by_entity: AHashMap<Entity, SmallVec<[TimerId; 2]>>,
    /// Entities that have not yet been checked to be alive.
    unchecked: Vec<Entity>,
}

crate::opaque_debug!(Timers<T>);

impl App {
    /// Adds the resource [`Timers<T>`].
    pub fn add_timers<T: Resource + Clone>(&mut self) -> &mut Self {
        if self.resources().get::<Timers<T>>().is_some() {
            return self;
        }
        let timers = Timers::<T> {
            now: self.clock().ticked,
            started: 0,
            due: BinaryHeap::new(),
            timers: AHashMap::new(),
            by_entity: AHashMap::new(),
            unchecked: Vec::new(),
        };
        self.insert_resource(timers).roll_back::<Timers<T>>().roll_back::<Fired<T>>();
        self.add_systems(Stage::PreTick, fire_timers::<T>.in_set(Driver))
    }
}

impl<T> Timers<T> {
    /// Fires once, `delay` after the current tick.
    pub fn after(&mut self, entity: Entity, delay: Duration, value: T) -> Result<TimerId, Error> {
        self.start(entity, delay, None, value)
    }

    /// Fires every `period`, without drift, but at most once in a tick.
    pub fn every(&mut self, entity: Entity, period: Duration, value: T) -> Result<TimerId, Error> {
        self.start(entity, period, Some(period), value)
    }

    /// Stops a timer, and returns its value if it had not ended.
    pub fn cancel(&mut self, id: TimerId) -> Option<T> {
        let timer = self.timers.remove(&id)?;
        let siblings = self.by_entity.get_mut(&timer.entity)?;
        siblings.swap_remove(timer.place);
        if let Some(moved) = siblings.get(timer.place).and_then(|id| self.timers.get_mut(id)) {
            moved.place = timer.place;
        } else if siblings.is_empty() {
            self.by_entity.remove(&timer.entity);
        }
        if self.due.len() > 2 * self.timers.len() + 64 {
            self.due.retain(|Reverse((_, id))| self.timers.contains_key(id));
        }
        Some(timer.value)
    }

    /// The number of timers that are running.
    pub fn count(&self) -> usize {
        self.timers.len()
    }

    fn start(
        &mut self,
        entity: Entity,
        delay: Duration,
        period: Option<Duration>,
        value: T,
    ) -> Result<TimerId, Error> {
        if self.timers.len() >= MAX_TIMERS {
            return Err(Error::Invalid(format!("{MAX_TIMERS} timers are running: cancel some")));
        }
        self.started += 1;
        let id = TimerId(self.started);
        let siblings = self.by_entity.entry(entity).or_insert_with(|| {
            self.unchecked.push(entity);
            SmallVec::new()
        });
        self.timers.insert(id, Timer { entity, place: siblings.len(), period, value });
        siblings.push(id);
        self.due.push(Reverse((self.now.saturating_add(delay), id)));
        Ok(id)
    }

    fn cancel_all(&mut self, entity: Entity) {
        while let Some(&id) = self.by_entity.get(&entity).and_then(|ids| ids.last()) {
            self.cancel(id);
        }
    }
}

fn fire_timers<T: Resource + Clone>(
    time: Res<Time>,
    despawns: Despawns,
    timers: ResMut<Timers<T>>,
    mut fired: EventWriter<Fired<T>>,
) {
    let timers = timers.into_inner();
    let mut unchecked = std::mem::take(&mut timers.unchecked);
    despawns.for_each(&mut unchecked, |entity| timers.cancel_all(entity));
    timers.unchecked = unchecked;
    timers.now = time.elapsed();
    let reach = time.elapsed() + time.rounding();
    while let Some(&Reverse((due, id))) = timers.due.peek().filter(|next| next.0.0 <= reach) {
        timers.due.pop();
        let Some(timer) = timers.timers.get(&id) else { continue };
        // A replay hears of no despawns, and a rollback may bring back the timers of the dead.
        if !despawns.exists(timer.entity) {
            timers.cancel(id);
            continue;
        }
        fired.send(Fired { timer: id, entity: timer.entity, value: timer.value.clone() });
        match timer.period {
            Some(period) => {
                let next = due.saturating_add(period).max(reach + Duration::from_nanos(1));
                timers.due.push(Reverse((next, id)));
            }
            None => drop(timers.cancel(id)),
        }
    }
}
