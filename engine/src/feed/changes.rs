//! The `Changes` parameter: one reader's view of the feed.

use std::any::TypeId;
use std::sync::Arc;

use hecs::Entity;
use parking_lot::Mutex;

use super::pending::{Pending, Removed};
use super::scan::{Feed, scan};
use super::shadow::{Shadow, Tracked};
use crate::SystemParam;
use crate::id_set::IdSet;
use crate::system::access::Use;
use crate::system::context::{Context, Grant, ResourceSlot};
use crate::system::erased::{Missing, Setup};
use crate::system::function::unbuilt;
use crate::type_key::TypeKey;

/// What happened to the component `T` since this system last ran.
///
/// No write through a `&mut T` is missed, and storing an equal value is not a change. Several
/// changes to one entity count as one, and a component that came and went between two runs is not
/// reported. Entities come in the order of their ids. Handle [`removed`](Self::removed) first: an
/// id that was reused is in both lists.
///
/// The values are the feed's copies, so the system may also write `T` through a query. If it
/// panics, or cannot run for lack of a resource, its next run is shown these changes again.
///
/// ```
/// # use hecaton::prelude::*;
/// #[derive(Clone, PartialEq)]
/// struct Health(u32);
///
/// fn update_bars(health: Changes<Health>) {
///     for gone in health.removed() {
///         println!("{:?} ended with {}", gone.entity, gone.value.0);
///     }
///     for (entity, health) in health.changed() {
///         println!("{entity:?} now has {}", health.0);
///     }
/// }
/// # App::new().run_once(update_bars).unwrap();
/// ```
pub struct Changes<'a, T: Tracked> {
    shadow: &'a Shadow<T>,
    pending: &'a Pending<T>,
}

impl<'a, T: Tracked> Changes<'a, T> {
    /// Whether nothing was added, changed or removed.
    pub fn is_empty(&self) -> bool {
        !self.pending.any || (self.removed().is_empty() && self.changed().next().is_none())
    }

    /// The entities that gained a `T`.
    pub fn added(&self) -> impl Iterator<Item = (Entity, &'a T)> + use<'a, T> {
        self.list(&self.pending.added)
    }

    /// The entities whose `T` is new or different.
    pub fn changed(&self) -> impl Iterator<Item = (Entity, &'a T)> + use<'a, T> {
        self.list(&self.pending.changed)
    }

    /// The `T`s that were removed, or whose entities were despawned.
    pub fn removed(&self) -> &'a [Removed<T>] {
        &self.pending.removed
    }

    /// The entities of [`removed`](Self::removed), and then those of [`changed`](Self::changed).
    pub fn entities(&self) -> impl Iterator<Item = Entity> + use<'a, T> {
        let removed = self.removed().iter().map(|gone| gone.entity);
        removed.chain(self.changed().map(|(entity, _)| entity))
    }

    /// Whether `entity` is among the [changed](Self::changed).
    pub fn is_changed(&self, entity: Entity) -> bool {
        self.pending.changed.contains(entity.id()) && self.shadow.owner(entity.id()) == Some(entity)
    }

    /// Any entity's `T`, changed or not, as it was when the system started.
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<&'a T> {
        self.shadow.get(entity.id()).filter(|&(owner, _)| owner == entity).map(|(_, value)| value)
    }

    #[inline]
    pub(crate) fn by_id(&self, id: u32) -> Option<(Entity, &'a T)> {
        self.shadow.get(id)
    }

    /// Every entity that has a `T`, changed or not.
    pub(crate) fn all(&self) -> impl Iterator<Item = (Entity, &'a T)> + use<'a, T> {
        let shadow = self.shadow;
        shadow.ids().filter_map(move |id| shadow.get(id))
    }

    /// Adds the ids of all that was changed or removed, and returns whether there may be any.
    pub(crate) fn add_ids_to(&self, ids: &mut IdSet) -> bool {
        if self.pending.any {
            ids.union_with(&self.pending.changed);
            self.removed().iter().for_each(|gone| ids.insert(gone.entity.id()));
        }
        self.pending.any
    }

    fn list(&self, ids: &'a IdSet) -> impl Iterator<Item = (Entity, &'a T)> + use<'a, T> {
        let (shadow, words) = (self.shadow, if self.pending.any { ids.word_count() } else { 0 });
        ids.iter_words(0..words).filter_map(move |id| shadow.get(id))
    }
}

pub struct Cursor<T> {
    grant: Grant<ResourceSlot<Feed<T>, false>>,
    /// What scans add to.
    unseen: Arc<Mutex<Pending<T>>>,
    /// What the current run, or the last one, is shown.
    shown: Pending<T>,
    /// Whether that run has returned.
    committed: bool,
}

impl<T: Tracked> SystemParam for Changes<'_, T> {
    type State = Cursor<T>;
    type Item<'a> = Changes<'a, T>;

    fn init(setup: &mut Setup) -> Cursor<T> {
        setup.declaration.feeds.push(TypeId::of::<T>());
        setup.declaration.uses.push((Use::ReadsChanges, TypeKey::of::<T>()));
        let grant = setup.declaration.resource(setup.resources);
        let feed = setup.resources.get_or_insert_with(|| {
            setup.scans.push((TypeKey::of::<T>(), unbuilt(scan::<T>, |()| Ok(true))));
            Feed::<T>::new(setup.storage.track::<T>())
        });
        Cursor { grant, unseen: feed.subscribe(), shown: Pending::default(), committed: true }
    }

    fn fetch<'a>(
        cursor: &'a mut Cursor<T>,
        context: &'a Context,
    ) -> Result<Changes<'a, T>, Missing> {
        let Cursor { grant, unseen, shown, committed } = cursor;
        let feed = context.resource(grant).ok_or_else(|| Missing(TypeKey::of::<Feed<T>>()))?;
        let unseen = &mut *unseen.lock();
        if !*committed {
            shown.append(unseen);
            std::mem::swap(shown, unseen);
        }
        shown.clear();
        *committed = false;
        if !context.job.time.is_replay() {
            std::mem::swap(shown, unseen);
        }
        Ok(Changes { shadow: &feed.shadow, pending: shown })
    }

    fn commit(cursor: &mut Cursor<T>) {
        cursor.committed = true;
    }
}
