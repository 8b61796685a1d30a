//! The changes since the last batch, coalesced by entity and component.
//!
//! What an instance makes for itself is *withheld*: it stays here as a new entity with all of its values,
//! and joins no batch. So it costs no writes, and is saved whole if a character takes it.

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use hecaton::Tick;
use smallvec::SmallVec;

use crate::StableId;
use crate::names::Name;
use crate::value::erased::AnyValue;
use crate::value::unknown_fields::UnknownByName;

/// A value with stand-ins for its entities, or `None` for a removal.
pub(crate) type Slot = Option<Box<dyn AnyValue>>;

#[derive(Clone, Default)]
pub(crate) struct Change {
    /// The character or zone that now keeps the entity, if that has changed.
    pub root: Option<StableId>,
    /// No batch has had the entity yet.
    pub is_new: bool,
    pub is_deleted: bool,
    pub values: SmallVec<[(&'static str, Slot); 2]>,
}

impl Change {
    fn is_withheld(&self, instance: Option<StableId>) -> bool {
        self.is_new && instance.is_some() && self.root == instance
    }
}

#[derive(Clone)]
pub(crate) struct NewRecord {
    pub name: &'static str,
    pub tick: Tick,
    pub unix_ms: u64,
    pub about: Vec<StableId>,
    pub value: Box<dyn AnyValue>,
}

#[derive(Clone, Default)]
pub(crate) struct Unsaved {
    pub entities: AHashMap<StableId, Change>,
    /// What is added to the values of those entities as they are encoded. Few have any.
    pub unknown_fields: AHashMap<StableId, UnknownByName>,
    /// Those who arrived or were handed off: each one's id, and the zone that it is bound for.
    pub characters: BTreeMap<Name, (StableId, Option<Name>)>,
    /// The claims to give up, along with these last changes.
    pub released: BTreeSet<Name>,
    /// The number of the last load that went unanswered, or 0. It may still reach the database, and
    /// must then claim nothing, as its names could have been released.
    pub void_load: u64,
    pub records: Vec<NewRecord>,
    /// In an instance, the root of its own entities.
    pub instance: Option<StableId>,
    /// How many of the `entities` are withheld.
    withheld: usize,
    /// A withheld entity has a new id. It takes a batch to keep that from being given out again.
    has_new_id: bool,
}

impl Unsaved {
    /// How much the next batch would have.
    pub fn len(&self) -> usize {
        let entities = (self.entities.len() - self.withheld).max(self.has_new_id.into());
        entities + self.characters.len() + self.released.len() + self.records.len()
    }

    /// Takes all that is not withheld.
    pub fn take_batch(&mut self) -> Self {
        let (instance, withheld) = (self.instance, std::mem::take(&mut self.withheld));
        let mut batch = std::mem::replace(self, Self { instance, withheld, ..Self::default() });
        if withheld > 0 {
            self.entities = std::mem::take(&mut batch.entities);
            batch.entities.extend(self.entities.extract_if(|_, it| !it.is_withheld(instance)));
        } else {
            self.entities.reserve(batch.entities.len().min(1 << 14));
        }
        batch
    }

    pub fn place(&mut self, id: StableId, root: StableId, is_new: bool) {
        let change = self.entities.entry(id).or_default();
        self.withheld -= usize::from(change.is_withheld(self.instance));
        change.root = Some(root);
        change.is_new |= is_new;
        if change.is_withheld(self.instance) {
            self.withheld += 1;
            self.has_new_id |= id != root;
        }
    }

    pub fn delete(&mut self, id: StableId) {
        match self.entities.remove(&id).filter(|change| change.is_new) {
            Some(change) => self.withheld -= usize::from(change.is_withheld(self.instance)),
            None => _ = self.entities.insert(id, Change { is_deleted: true, ..Change::default() }),
        }
    }

    /// Makes this what it would be had it also seen the `later` changes.
    pub fn absorb(&mut self, later: Self) {
        for (id, Change { root, is_new, is_deleted, values }) in later.entities {
            if is_deleted {
                self.delete(id);
            }
            root.into_iter().for_each(|root| self.place(id, root, is_new));
            values.into_iter().for_each(|(name, value)| *self.slot(id, name) = value);
        }
        self.unknown_fields.extend(later.unknown_fields);
        self.characters.extend(later.characters);
        self.released.extend(later.released);
        self.void_load = self.void_load.max(later.void_load);
        self.records.extend(later.records);
    }

    pub fn has_change(&self, id: StableId, name: &str) -> bool {
        let has_name = |change: &Change| change.values.iter().any(|(known, _)| *known == name);
        self.entities.get(&id).is_some_and(|change| change.is_deleted || has_name(change))
    }

    /// The component's unsaved value, if it has one.
    pub fn value_mut(&mut self, id: StableId, name: &str) -> Option<&mut Box<dyn AnyValue>> {
        self.entities.get_mut(&id)?.values.iter_mut().find(|(known, _)| *known == name)?.1.as_mut()
    }

    /// The component's unsaved value. A slot that is new says that it was removed.
    #[inline]
    pub fn slot(&mut self, id: StableId, name: &'static str) -> &mut Slot {
        let values = &mut self.entities.entry(id).or_default().values;
        let at = values.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            values.push((name, None));
            values.len() - 1
        });
        &mut values[at].1
    }
}
