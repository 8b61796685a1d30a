//! Checks what a database holds against what its log says was made, destroyed and traded.

use ahash::{AHashMap, AHashSet};
use hecaton::prelude::*;
use hecaton_persistence::archive::{self, EntityEntry, Entry};
use hecaton_persistence::{BelongsTo, Error, Location, StableId};
use serde::Serialize;

use super::chests::Chest;
use super::summary::Summary;
use super::{Gold, Item, Pack};

#[derive(Default, Serialize)]
pub struct Audit {
    characters: usize,
    /// The latest of any zone.
    durable_tick: u64,
    trades: u64,
    gold_held: i128,
    /// What was made, less what was destroyed.
    gold_expected: i128,
    items: usize,
    /// Those that were never made, or were destroyed already.
    duplicate_items: usize,
    /// Those in no pack or chest that is loaded with them.
    orphan_items: usize,
    /// Those that were made and never destroyed, and are not there.
    missing_items: usize,
    /// Those that are not with whoever last bought or looted them.
    misplaced_items: usize,
}

struct SavedItem {
    root: StableId,
    holder: Option<StableId>,
}

#[derive(Default)]
struct Books {
    audit: Audit,
    roots: AHashSet<StableId>,
    /// Each saved entity's root.
    entities: AHashMap<StableId, StableId>,
    containers: AHashSet<StableId>,
    items: AHashMap<StableId, SavedItem>,
    log: Summary,
}

impl Books {
    fn add_entity(&mut self, entity: &EntityEntry) -> Result<(), Error> {
        self.entities.insert(entity.id, entity.root);
        self.audit.gold_held += entity.get()?.map_or(0, |Gold(gold)| i128::from(gold));
        self.containers.extend(entity.get()?.and_then(|Pack(pack)| StableId::behind(pack)));
        self.containers.extend(entity.get::<Chest>()?.map(|_| entity.id));
        if entity.get::<Item>()?.is_some() {
            let holder = entity.get()?.and_then(|BelongsTo(holder)| StableId::behind(holder));
            self.items.insert(entity.id, SavedItem { root: entity.root, holder });
        }
        Ok(())
    }

    fn close(mut self) -> Audit {
        for (id, item) in &self.items {
            let container = item.holder.filter(|holder| self.containers.contains(holder));
            let is_held = container.and_then(|it| self.entities.get(&it)) == Some(&item.root);
            self.audit.orphan_items += usize::from(!is_held || !self.roots.contains(&item.root));
            match self.log.made.remove(id) {
                None => self.audit.duplicate_items += 1,
                Some(Some(taker)) if taker != item.root => self.audit.misplaced_items += 1,
                Some(_) => {}
            }
        }
        let Summary { trades, gold: gold_expected, made, .. } = self.log;
        let (items, missing_items) = (self.items.len(), made.len());
        Audit { trades, gold_expected, items, missing_items, ..self.audit }
    }
}

impl Audit {
    pub fn of(database: &Location) -> Result<Self, Error> {
        let mut books = Books::default();
        archive::read(database, |entry| {
            match entry {
                Entry::Zone(zone) => {
                    books.audit.durable_tick = books.audit.durable_tick.max(zone.tick.0);
                    books.roots.insert(zone.root());
                }
                Entry::Character(character) => {
                    books.audit.characters += 1;
                    books.roots.insert(character.id);
                }
                Entry::Entity(entity) => books.add_entity(&entity)?,
                Entry::Record(record) => books.log.add(&record)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(books.close())
    }

    /// Says how the books fail to balance, if they do.
    pub fn verdict(&self) -> Result {
        let counts = [
            (self.gold_held.abs_diff(self.gold_expected), "gold is unaccounted for"),
            (self.duplicate_items as u128, "items are copies"),
            (self.orphan_items as u128, "items are in no container"),
            (self.missing_items as u128, "items are missing"),
            (self.misplaced_items as u128, "items are with the wrong character"),
        ];
        let faults = counts.iter().filter(|(count, _)| *count > 0);
        let faults: Vec<_> = faults.map(|(count, fault)| format!("{count} {fault}")).collect();
        if faults.is_empty() {
            return Ok(());
        }
        Err(format!("the books do not balance ({}): restore a backup", faults.join(", ")).into())
    }
}
