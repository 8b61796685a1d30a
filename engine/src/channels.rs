//! Events published to a key, and delivered in bundles to the entities that subscribe to it.

use std::collections::BTreeMap;
use std::hash::Hash;

use ahash::{AHashMap, AHashSet};
use hecs::Entity;

use crate::feed::Despawns;
use crate::{App, Error, ResMut, Resource, Stage};

const MAX_UNDELIVERED: usize = 1 << 22;

/// What a channel is named by: an entity, a sector, a party.
pub trait ChannelKey: Resource + Clone + Eq + Hash {}
impl<T: Resource + Clone + Eq + Hash> ChannelKey for T {}

struct Channel<E> {
    /// Each subscriber, with the number of undelivered events that came before it did.
    subscribers: BTreeMap<Entity, usize>,
    events: Vec<E>,
    /// Its index among the waiting keys, while it has events.
    place: usize,
}

/// A resource of channels with keys `K` and events `E`. Add it with [`App::add_channels`].
///
/// A channel exists only while it has a subscriber, and a subscription ends with its entity.
///
/// ```
/// # use hecaton::prelude::*;
/// let mut app = App::new();
/// let player = app.add_channels::<IVec2, &str>().spawn(());
/// let chat = app.resource_mut::<Channels<IVec2, &str>>();
/// chat.subscribe(IVec2::new(3, 4), player);
/// chat.publish(IVec2::new(3, 4), "hello")?;
/// chat.publish(IVec2::new(3, 4), "anyone?")?;
/// chat.publish(IVec2::new(9, 9), "unheard")?;
/// chat.deliver(|to, _sector, lines| assert_eq!((to, lines), (player, &["hello", "anyone?"][..])));
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct Channels<K, E> {
    channels: AHashMap<K, Channel<E>>,
    subscriptions: AHashMap<Entity, AHashSet<K>>,
    /// Subscribers that have not yet been checked to be alive.
    unchecked: Vec<Entity>,
    /// The keys with undelivered events, in the order of their first. An ended channel leaves a gap.
    waiting: Vec<Option<K>>,
    undelivered: usize,
}

crate::opaque_debug!(Channels<K,E>);

impl App {
    /// Adds the resource [`Channels<K, E>`].
    pub fn add_channels<K: ChannelKey, E: Resource>(&mut self) -> &mut Self {
        if self.resources().get::<Channels<K, E>>().is_some() {
            return self;
        }
        let (channels, subscriptions) = (AHashMap::new(), AHashMap::new());
        self.insert_resource(Channels::<K, E> {
            channels,
            subscriptions,
            unchecked: Vec::new(),
            waiting: Vec::new(),
            undelivered: 0,
        })
        .add_systems(Stage::PostTick, end_subscriptions::<K, E>)
    }
}

fn end_subscriptions<K: ChannelKey, E: Resource>(
    despawns: Despawns,
    mut channels: ResMut<Channels<K, E>>,
) {
    let mut unchecked = std::mem::take(&mut channels.unchecked);
    despawns.for_each(&mut unchecked, |entity| channels.unsubscribe_all(entity));
    channels.unchecked = unchecked;
}

impl<K: ChannelKey, E> Channels<K, E> {
    /// Lets `subscriber` hear what is published to `key` from now on.
    pub fn subscribe(&mut self, key: K, subscriber: Entity) {
        let keys = self.subscriptions.entry(subscriber).or_insert_with(|| {
            self.unchecked.push(subscriber);
            AHashSet::new()
        });
        if keys.insert(key.clone()) {
            let empty = || Channel { subscribers: BTreeMap::new(), events: Vec::new(), place: 0 };
            let channel = self.channels.entry(key).or_insert_with(empty);
            channel.subscribers.insert(subscriber, channel.events.len());
        }
    }

    /// Ends one subscription, with whatever it has not been delivered.
    pub fn unsubscribe(&mut self, key: &K, subscriber: Entity) {
        if let Some(keys) = self.subscriptions.get_mut(&subscriber)
            && keys.remove(key)
        {
            if keys.is_empty() {
                self.subscriptions.remove(&subscriber);
            }
            self.leave(key, subscriber);
        }
    }

    /// Ends every subscription of `subscriber`.
    pub fn unsubscribe_all(&mut self, subscriber: Entity) {
        for key in self.subscriptions.remove(&subscriber).into_iter().flatten() {
            self.leave(&key, subscriber);
        }
    }

    fn leave(&mut self, key: &K, subscriber: Entity) {
        let Some(channel) = self.channels.get_mut(key) else { return };
        channel.subscribers.remove(&subscriber);
        if channel.subscribers.is_empty() {
            if !channel.events.is_empty() {
                self.waiting[channel.place] = None;
            }
            self.channels.remove(key);
            // A table keeps its size unless it is told otherwise.
            if self.channels.len() * 8 <= self.channels.capacity() {
                self.channels.shrink_to_fit();
                self.subscriptions.shrink_to_fit();
            }
        }
    }

    /// Queues `event` for the subscribers of `key`, or drops it if there are none. It is refused
    /// when 4,194,304 events have been queued since the last [`deliver`](Self::deliver).
    pub fn publish(&mut self, key: K, event: E) -> Result<(), Error> {
        let Some(channel) = self.channels.get_mut(&key) else { return Ok(()) };
        if self.undelivered >= MAX_UNDELIVERED {
            return Err(Error::Invalid(format!(
                "{MAX_UNDELIVERED} published events are waiting: call Channels::deliver every tick"
            )));
        }
        if channel.events.is_empty() {
            channel.place = self.waiting.len();
            self.waiting.push(Some(key));
        }
        channel.events.push(event);
        self.undelivered += 1;
        Ok(())
    }

    /// Hands each subscriber one slice of events for each of its channels that has any, and empties
    /// them. It visits only those channels, in the order of their first event.
    pub fn deliver(&mut self, mut bundle: impl FnMut(Entity, &K, &[E])) {
        self.undelivered = 0;
        for key in self.waiting.iter().flatten() {
            let Some(channel) = self.channels.get_mut(key) else { continue };
            for (&subscriber, missed) in &mut channel.subscribers {
                if let events @ [_, ..] = &channel.events[std::mem::take(missed)..] {
                    bundle(subscriber, key, events);
                }
            }
            channel.events.clear();
        }
        self.waiting.clear();
    }

    /// The number of keys that have a subscriber.
    pub fn channel_count(&self) -> usize {
        self.channels.len()
    }
}
