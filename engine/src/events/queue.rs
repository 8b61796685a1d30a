//! Events that every reader sees once.

use std::any::{TypeId, type_name};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::system::context::{Context, Setup};
use crate::system::param::Missing;
use crate::{App, Error, Res, ResMut, Resource, Resources, SystemParam};

const MAX_UNREAD: usize = 1 << 22;

struct Events<E> {
    events: Vec<E>,
    /// The number of the first of `events` among all that were ever sent.
    first: u64,
    /// The number of the next event for each reader.
    cursors: Vec<Arc<AtomicU64>>,
    refused: u64,
}

impl<E: Resource> Events<E> {
    fn register(resources: &mut Resources) -> &mut Self {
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
        })
    }

    fn send(&mut self, event: E) {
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

impl App {
    /// Sends an event from outside a system, to the readers that have been added.
    pub fn send<E: Resource>(&mut self, event: E) -> &mut Self {
        Events::register(self.resources()).send(event);
        self
    }
}

/// Sends events of type `E`, which needs no registration. During a replay it sends nothing.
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
pub struct EventWriter<'a, E>(Option<&'a mut Events<E>>);

impl<E: Resource> EventWriter<'_, E> {
    /// Sends one event.
    pub fn send(&mut self, event: E) {
        if let Some(queue) = &mut self.0 {
            queue.send(event);
        }
    }

    /// Sends each of `events`, in order.
    pub fn send_all(&mut self, events: impl IntoIterator<Item = E>) {
        events.into_iter().for_each(|event| self.send(event));
    }
}

impl<E: Resource> SystemParam for EventWriter<'_, E> {
    type State = usize;
    type Item<'a> = EventWriter<'a, E>;

    fn init(setup: &mut Setup) -> usize {
        Events::<E>::register(setup.resources);
        ResMut::<Events<E>>::init(setup)
    }

    unsafe fn fetch<'a>(
        slot: &'a mut usize,
        context: &Context<'a>,
    ) -> Result<Self::Item<'a>, Missing> {
        // SAFETY: `init` declared this borrow.
        let queue = unsafe { ResMut::<Events<E>>::fetch(slot, context) }?.into_inner();
        Ok(EventWriter((!context.time.is_replay()).then_some(queue)))
    }
}

/// The events of type `E` that were sent since this system last ran, whatever the number of ticks
/// in a frame. Those that it does not read in a run are passed over. During a replay there are none.
pub struct EventReader<'a, E>(&'a [E]);

impl<'a, E> EventReader<'a, E> {
    /// Takes the events, oldest first.
    pub fn read(&mut self) -> &'a [E] {
        std::mem::take(&mut self.0)
    }
}

impl<E: Resource> SystemParam for EventReader<'_, E> {
    type State = (usize, Arc<AtomicU64>);
    type Item<'a> = EventReader<'a, E>;

    fn init(setup: &mut Setup) -> Self::State {
        let queue = Events::<E>::register(setup.resources);
        let cursor = Arc::new(AtomicU64::new(queue.first));
        queue.cursors.push(cursor.clone());
        (Res::<Events<E>>::init(setup), cursor)
    }

    unsafe fn fetch<'a>(
        (slot, cursor): &'a mut Self::State,
        context: &Context<'a>,
    ) -> Result<Self::Item<'a>, Missing> {
        // SAFETY: `init` declared this borrow.
        let queue = unsafe { Res::<Events<E>>::fetch(slot, context) }?.into_inner();
        if context.time.is_replay() {
            return Ok(EventReader(&[]));
        }
        let seen = cursor.swap(queue.end(), Relaxed) - queue.first;
        Ok(EventReader(&queue.events[seen as usize..]))
    }

    unsafe fn skip(state: &mut Self::State, context: &Context) {
        // SAFETY: the caller's promise is the same.
        let _ = unsafe { Self::fetch(state, context) };
    }
}
