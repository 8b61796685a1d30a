//! The simulator's check: the saved entities are exactly what the saved log says.

use std::collections::{BTreeMap, BTreeSet};

use super::INSTANCE;
use super::game::{Deed, DeedsDone, Gold, Holder, Item, Purse};
use crate::entry::{EntityEntry, Entry};
use crate::store::Store;
use crate::{BelongsTo, StableId};

#[derive(Default)]
pub struct Audit {
    pub deeds: BTreeSet<u64>,
    state: State,
}

#[derive(Debug, Default, PartialEq)]
struct State {
    gold: BTreeMap<String, i64>,
    items: BTreeMap<u64, Holder>,
    deeds_by_zone: BTreeMap<String, u64>,
}

impl State {
    /// Leaves out what an instance has of its own, which need not be in the save.
    fn forget(&mut self, instance: &str) {
        let (all, ground) = (self.items.clone(), Holder::Ground(instance.into()));
        let outer = |holder: &&Holder| match holder {
            Holder::Item(bag) => all.get(bag),
            _ => None,
        };
        self.items
            .retain(|it, _| std::iter::successors(all.get(it), outer).last() != Some(&ground));
        self.deeds_by_zone.remove(instance);
    }
}

impl Audit {
    pub fn check(store: &dyn Store) -> Self {
        let (mut audit, mut roots, mut entities) =
            (Self::default(), BTreeMap::new(), BTreeMap::new());
        let mut note = |entry| {
            match entry {
                Entry::Zone(zone) => drop(roots.insert(zone.root(), Holder::Ground(zone.name))),
                Entry::Character(it) => drop(roots.insert(it.id, Holder::Character(it.name))),
                Entry::Entity(entity) => drop(entities.insert(entity.id, entity)),
                Entry::Record(record) => audit.replay(record.get()?.unwrap(), record.zone),
            }
            Ok(())
        };
        store.scan(&mut note).unwrap();
        let instance = Holder::Ground(INSTANCE.into());
        entities.retain(|_, entity| roots[&entity.root] != instance);
        audit.state.forget(INSTANCE);
        assert_eq!(saved_state(&roots, &entities), audit.state, "the save, and then the log");
        audit
    }

    fn replay(
        &mut self,
        Deed { serial, payment: (payer, payee, price), item }: Deed,
        zone: String,
    ) {
        assert!(self.deeds.insert(serial), "deed {serial} was applied twice");
        let State { gold, items, deeds_by_zone } = &mut self.state;
        *deeds_by_zone.entry(zone).or_default() += 1;
        *gold.entry(payer).or_default() -= price;
        *gold.entry(payee).or_default() += price;
        assert!(item.0 == serial || items.contains_key(&item.0), "deed {serial} used a copy");
        let mut destroyed = Vec::new();
        match item {
            (item, Some(holder)) => drop(items.insert(item, holder)),
            (item, None) => destroyed.push(item),
        }
        while let Some(item) = destroyed.pop() {
            items.remove(&item);
            destroyed.extend(items.iter().filter(|it| *it.1 == Holder::Item(item)).map(|it| it.0));
        }
    }
}

fn saved_state(
    roots: &BTreeMap<StableId, Holder>,
    entities: &BTreeMap<StableId, EntityEntry>,
) -> State {
    let mut state = State::default();
    for entity in entities.values() {
        let Some(Item(item)) = entity.get().unwrap() else {
            match (&roots[&entity.id], entity.get().unwrap(), entity.get().unwrap()) {
                (Holder::Character(name), Some(Gold(gold)), _) => {
                    let purse = entity.get::<Purse>().unwrap();
                    assert!(purse.is_none_or(|it| it.0 == gold), "{name} has an earlier purse");
                    state.gold.insert(name.clone(), gold);
                }
                (Holder::Ground(zone), _, Some(DeedsDone(count @ 1..))) => {
                    state.deeds_by_zone.insert(zone.clone(), count);
                }
                _ => {}
            }
            continue;
        };
        let owner = entity.get().unwrap().map(|BelongsTo(owner)| StableId::behind(owner).unwrap());
        let holder = &entities[&owner.unwrap_or(entity.root)];
        assert_eq!(holder.root, entity.root, "item {item} is not kept with its holder");
        let bag = holder.get().unwrap().map(|Item(bag)| Holder::Item(bag));
        let copy = state.items.insert(item, bag.unwrap_or_else(|| roots[&holder.id].clone()));
        assert_eq!(copy, None, "item {item} was copied");
    }
    state
}
