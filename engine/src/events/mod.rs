//! Events: values that one system sends, and that every system which reads them sees once.

mod log;

use std::any::{Any, TypeId, type_name};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use log::{EventLog, LogPosition};

use crate::system::access::Use;
use crate::system::config::Config;
use crate::system::context::{Context, Grant, ResourceSlot};
use crate::system::erased::{Missing, Setup};
use crate::system::function::unbuilt;
use crate::type_key::TypeKey;
use crate::{Error, IntoSystem, Param, Resource, Resources, SystemParam, Systems};

const MAX_UNREAD: usize = 1 << 22;

/// The resource that holds the events of one type, until every reader has seen them.
pub struct Events<E> {
    events: Vec<E>,
    /// The number of the first of `events` among all that were ever sent.
    first: u64,
    /// The number of the next event for each reader.
    cursors: Vec<Arc<AtomicU64>>,
    refused: u64,
    /// For the readers that are rolled back, if there are any.
    pub(crate) log: Option<EventLog<E>>,
}

impl<E: Resource> Events<E> {
    pub(crate) fn register(resources: &mut Resources) -> &mut Self {
        if resources.get::<Self>().is_none() {
            let queues = resources.get_or_insert_with(EventQueues::default);
            queues.trims.push(Self::trim);
            queues.types.push((TypeId::of::<E>(), type_name::<E>()));
        }
        resources.get_or_insert_with(|| Self {
            events: Vec::new(),
            first: 0,
            cursors: Vec::new(),
            refused: 0,
            log: None,
        })
    }

    /// Starts the log, with the events that are waiting.
    pub(crate) fn start_log(&mut self, copy: fn(&E) -> E) {
        self.log.get_or_insert_with(|| {
            let mut log = EventLog::new(copy);
            self.events.iter().for_each(|event| log.push(copy(event), false));
            log
        });
    }

    pub(crate) fn send(&mut self, event: E) {
        self.send_in(event, Run::default());
    }

    fn send_in(&mut self, event: E, run: Run) {
        self.push_to_log(&event, run.is_undoable);
        if !run.is_replay {
            self.push_to_queue(event);
        }
    }

    fn push_to_log(&mut self, event: &E, is_undoable: bool) {
        if let Some(log) = self.log.as_mut().filter(|log| log.len() < MAX_UNREAD) {
            log.push((log.copy)(event), is_undoable);
        }
    }

    fn push_to_queue(&mut self, event: E) {
        if self.events.len() < MAX_UNREAD {
            self.events.push(event);
        } else {
            self.refused += 1;
        }
    }

    fn end(&self) -> u64 {
        self.first + self.events.len() as u64
    }

    /// Drops what every reader has seen.
    fn trim(resources: &mut Resources) -> Result<(), Error> {
        let queue = Self::register(resources);
        queue.cursors.retain(|cursor| Arc::strong_count(cursor) > 1);
        let read =
            queue.cursors.iter().map(|cursor| cursor.load(Relaxed)).min().unwrap_or(queue.end());
        queue.events.drain(..(read - queue.first) as usize);
        queue.first = read;
        match std::mem::take(&mut queue.refused) {
            0 => Ok(()),
            refused => Err(Error::Invalid(format!(
                "{refused} events of type {} were refused, because {MAX_UNREAD} were unread: send \
                 fewer, or look for a reader in a tick stage while the clock is paused",
                crate::short_type_name::<E>()
            ))),
        }
    }
}

/// How the system that sends an event is being run.
#[derive(Clone, Copy, Default)]
struct Run {
    is_undoable: bool,
    is_replay: bool,
}

fn missing<E: 'static>() -> Missing {
    Missing(TypeKey::of::<Events<E>>())
}

/// Every type of event in the app.
#[derive(Default)]
pub(crate) struct EventQueues {
    trims: Vec<fn(&mut Resources) -> Result<(), Error>>,
    types: Vec<(TypeId, &'static str)>,
}

/// The id and the full name of each type of event that has been sent, or that a system takes.
pub fn event_types(resources: &Resources) -> &[(TypeId, &'static str)] {
    resources.get::<EventQueues>().map_or(&[], |queues| &queues.types)
}

impl EventQueues {
    pub fn trim(resources: &mut Resources) -> Result<(), Error> {
        let Some(queues) = resources.get_mut::<Self>().map(std::mem::take) else { return Ok(()) };
        let result = queues.trims.iter().map(|trim| trim(resources)).fold(Ok(()), Result::and);
        *resources.get_or_insert_with(Self::default) = queues;
        result
    }
}

/// Sends events of type `E`, which needs no registration. What it sends in a replay reaches only the
/// systems that are [rolled back](crate::Rollback) with it.
///
/// An event is kept until every reader has seen it. Past 4,194,304 unread events of one type, more
/// are refused and the frame reports it.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Hit(u32);
/// struct Damage(u32);
///
/// fn attack(mut hits: EventWriter<Hit>) {
///     hits.send(Hit(3));
/// }
///
/// fn suffer(mut hits: EventReader<Hit>, mut damage: ResMut<Damage>) {
///     damage.0 += hits.read().iter().map(|hit| hit.0).sum::<u32>();
/// }
///
/// let mut app = App::new();
/// app.insert_resource(Damage(0)).add_systems(Stage::Tick, (attack, suffer)).tick()?;
/// assert_eq!(app.resource::<Damage>().0, 3);
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct EventWriter<'a, E>(&'a mut Events<E>, Run);

impl<E: Resource> EventWriter<'_, E> {
    /// Sends one event.
    pub fn send(&mut self, event: E) {
        self.0.send_in(event, self.1);
    }

    /// Sends each of `events`, in order.
    pub fn send_all(&mut self, events: impl IntoIterator<Item = E>) {
        events.into_iter().for_each(|event| self.send(event));
    }

    /// Sends an event only to the systems that this app rolls back, and has a rollback take it back. With
    /// [`send_to_others`](Self::send_to_others), a system that [restores itself](crate::RestoresItself) can
    /// keep each kind of reader's events in order, such as a beginning before each end.
    pub fn send_to_rolled_back(&mut self, event: E) {
        self.0.push_to_log(&event, true);
    }

    /// Sends an event only to the systems that this app does not roll back, even from a replay.
    pub fn send_to_others(&mut self, event: E) {
        self.0.push_to_queue(event);
    }
}

impl<E: Resource> SystemParam for EventWriter<'_, E> {
    type State = Grant<ResourceSlot<Events<E>, true>>;
    type Item<'a> = EventWriter<'a, E>;

    fn init(setup: &mut Setup) -> Self::State {
        Events::<E>::register(setup.resources);
        setup.declaration.resource(setup.resources)
    }

    fn fetch<'a>(
        state: &'a mut Self::State,
        context: &'a Context,
    ) -> Result<Self::Item<'a>, Missing> {
        let run =
            Run { is_undoable: context.job.is_undoable, is_replay: context.job.time.is_replay() };
        Ok(EventWriter(context.resource_mut(state).ok_or_else(missing::<E>)?, run))
    }
}

/// The events of type `E` that were sent since this system last ran, whatever the number of ticks
/// in a frame. Those that it does not read in a run are passed over. During a replay there are none,
/// unless `E` is [rolled back](crate::App::roll_back).
///
/// If the system panics before it reads them, or cannot run for lack of a resource, they are kept.
pub struct EventReader<'a, E> {
    events: &'a [E],
    cursor: &'a Cursor,
}

/// One reader's place among the events.
pub struct Cursor {
    /// The number of the first event that it has not seen, which the queue knows too.
    next: Arc<AtomicU64>,
    /// The number after those of the current run.
    end: u64,
}

impl Cursor {
    fn advance(&self) {
        self.next.store(self.end, Relaxed);
    }
}

impl<'a, E> EventReader<'a, E> {
    /// Takes the events, oldest first.
    pub fn read(&mut self) -> &'a [E] {
        self.cursor.advance();
        std::mem::take(&mut self.events)
    }
}

impl<E: Resource> SystemParam for EventReader<'_, E> {
    type State = (Grant<ResourceSlot<Events<E>, false>>, Cursor, LogPosition);
    type Item<'a> = EventReader<'a, E>;

    fn init(setup: &mut Setup) -> Self::State {
        let queue = Events::<E>::register(setup.resources);
        let cursor = Cursor { next: Arc::new(AtomicU64::new(queue.first)), end: queue.first };
        queue.cursors.push(cursor.next.clone());
        setup.declaration.uses.push((Use::ReadsEvents, TypeKey::of::<E>()));
        (setup.declaration.resource(setup.resources), cursor, LogPosition::default())
    }

    fn fetch<'a>(
        (queue, cursor, position): &'a mut Self::State,
        context: &'a Context,
    ) -> Result<Self::Item<'a>, Missing> {
        let (queue, next) =
            (context.resource(queue).ok_or_else(missing::<E>)?, cursor.next.load(Relaxed));
        cursor.end = if context.job.time.is_replay() { next } else { queue.end() };
        let unread = (next - queue.first) as usize..(cursor.end - queue.first) as usize;
        let events = match &queue.log {
            Some(log) if context.job.is_undoable => log.read(position),
            _ => &queue.events[unread],
        };
        Ok(EventReader { events, cursor })
    }

    fn commit((_, cursor, _): &mut Self::State) {
        cursor.advance();
    }

    fn visit((.., position): &mut Self::State, visit: &mut dyn FnMut(&mut dyn Any)) {
        visit(position);
    }

    fn skip(state: &mut Self::State, context: &Context) {
        if let Ok(mut reader) = Self::fetch(state, context) {
            reader.read();
        }
    }
}

struct Sending<F>(F);

impl<M, F: IntoSystem<M, Output: Resource>> IntoSystem<(M,)> for Sending<F> {
    type Params = (F::Params, EventWriter<'static, F::Output>);
    type Output = ();

    fn call<'a>(&'a mut self, (params, mut events): Param<'a, Self::Params>) {
        events.send(self.0.call(params));
    }
}

impl Systems {
    /// A system that sends what `system` returns as an event, so that a plugin can ask a game for a value.
    ///
    /// ```
    /// # use hecaton::{Systems, prelude::*};
    /// struct Wind(f32);
    ///
    /// App::new()
    ///     .add_systems(Stage::Tick, Systems::sending(|time: Res<Time>| Wind(time.delta_secs())))
    ///     .add_systems(Stage::Tick, |mut winds: EventReader<Wind>| assert!(winds.read()[0].0 > 0.0))
    ///     .tick()?;
    /// # Ok::<(), hecaton::Error>(())
    /// ```
    pub fn sending<M: 'static, F: IntoSystem<M, Output: Resource>>(system: F) -> Self {
        Self::new(vec![Config::new(TypeKey::of::<F>(), unbuilt(Sending(system), |()| Ok(true)))])
    }
}
