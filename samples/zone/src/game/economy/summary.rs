//! What a run of records adds up to. The audit adds up the whole log, and compaction puts the sum of the
//! old records in their place.

use std::collections::{BTreeMap, BTreeSet};

use hecaton::prelude::*;
use hecaton_persistence::archive::Record;
use hecaton_persistence::{Error, Persist, StableId};

use super::records::{Destroyed, Looted, Made, Trade};

/// An item is made only once, so one that is also destroyed within the run leaves no trace.
#[derive(Default, Persist)]
pub struct Summary {
    pub trades: u64,
    /// What was made, less what was destroyed.
    #[persist(serde)]
    pub gold: i128,
    /// The items that were made and not destroyed, and who took each one last.
    pub made: BTreeMap<StableId, Option<StableId>>,
    /// The items from before the run that changed hands, and who took each one last.
    passed: BTreeMap<StableId, Option<StableId>>,
    /// The items from before the run that were destroyed.
    destroyed: BTreeSet<StableId>,
}

/// The zone's [`archive::Summary`](hecaton_persistence::archive::Summary).
pub fn summarise(records: Vec<Record>) -> Result<Vec<Record>, Error> {
    let mut summary = Summary::default();
    records.iter().try_for_each(|record| summary.add(record))?;
    records.last().map(|last| last.with_value(&summary)).into_iter().collect()
}

fn ids(items: Vec<Entity>) -> impl Iterator<Item = StableId> {
    items.into_iter().filter_map(StableId::behind)
}

impl Summary {
    /// Adds the next record, which may be a summary too.
    pub fn add(&mut self, record: &Record) -> Result<(), Error> {
        if let Some(Made { gold, items }) = record.get()? {
            self.gold += i128::from(gold);
            self.made.extend(ids(items).map(|item| (item, None)));
        } else if let Some(Destroyed { gold, items }) = record.get()? {
            self.gold -= i128::from(gold);
            ids(items).for_each(|item| self.destroy(item));
        } else if let Some(Looted { looter, items, .. }) = record.get()? {
            ids(items).for_each(|item| self.pass(item, StableId::behind(looter)));
        } else if let Some(Trade { buyer, item, fee, .. }) = record.get()? {
            self.trades += 1;
            self.gold -= i128::from(fee);
            ids(vec![item]).for_each(|item| self.pass(item, StableId::behind(buyer)));
        } else if let Some(Self { trades, gold, made, passed, destroyed }) = record.get()? {
            self.trades += trades;
            self.gold += gold;
            passed.into_iter().for_each(|(item, taker)| self.pass(item, taker));
            destroyed.into_iter().for_each(|item| self.destroy(item));
            self.made.extend(made);
        }
        Ok(())
    }

    fn pass(&mut self, item: StableId, to: Option<StableId>) {
        match self.made.get_mut(&item) {
            Some(taker) => *taker = to,
            None => _ = self.passed.insert(item, to),
        }
    }

    fn destroy(&mut self, item: StableId) {
        self.passed.remove(&item);
        if self.made.remove(&item).is_none() {
            self.destroyed.insert(item);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use hecaton_persistence::{BelongsTo, Character, Location, Login, PersistApp, Saves, archive};

    use super::super::audit::Audit;
    use super::super::{Gold, Item, Pack};
    use super::*;

    /// Four characters, each with its pack.
    struct Economy {
        app: App,
        players: [(Entity, Entity); 4],
        items: Vec<Entity>,
        random: fastrand::Rng,
    }

    impl Economy {
        fn new(database: &Location) -> Result<Self> {
            let mut app = App::with_threads(&Threads::new(1)?);
            app.persist::<Gold>().persist::<Item>().persist::<Pack>().open_saves(database)?;
            let players = ["a", "b", "c", "d"].map(|name| {
                let player = app.spawn((Login::new(name), Gold(0)));
                while app.get::<Character>(player).is_none() {
                    app.tick().unwrap();
                }
                let pack = app.spawn((BelongsTo(player),));
                app.edit().insert(player, (Pack(pack),)).unwrap();
                (player, pack)
            });
            Ok(Self { app, players, items: Vec::new(), random: fastrand::Rng::with_seed(1) })
        }

        fn record<T: Persist + hecaton::Tracked>(&mut self, record: T) {
            self.app.resource_mut::<Saves>().record(&[], record).unwrap();
        }

        /// Makes, trades, loots and destroys items, enough for several steps of compaction.
        fn play(&mut self) -> Result {
            for _ in 0..25 {
                let mut new = Vec::new();
                for _ in 0..100 {
                    let (player, pack) = self.players[self.random.usize(..4)];
                    let at = self.random.usize(..self.items.len().max(1));
                    match (self.random.u8(..5), self.items.get(at).copied()) {
                        (0, Some(item)) => {
                            self.record(Destroyed { gold: 0, items: vec![item] });
                            self.app.edit().despawn(self.items.swap_remove(at))?;
                        }
                        (1, Some(item)) => {
                            self.record(Looted { looter: player, gold: 0, items: vec![item] });
                            self.app.edit().insert(item, (BelongsTo(pack),))?;
                        }
                        (2, Some(item)) => {
                            self.record(Trade {
                                seller: player,
                                buyer: player,
                                item,
                                price: 9,
                                fee: 1,
                            });
                            self.app.edit().insert(item, (BelongsTo(pack),))?;
                            self.app.edit().get_mut::<Gold>(player).unwrap().0 -= 1;
                        }
                        _ => {
                            let item = self.app.spawn((Item::Gem, BelongsTo(pack)));
                            self.record(Made { gold: 50, items: vec![item] });
                            self.app.edit().get_mut::<Gold>(player).unwrap().0 += 50;
                            new.push(item);
                        }
                    }
                }
                self.items.extend(new);
                self.save()?;
            }
            Ok(())
        }

        fn save(&mut self) -> Result {
            self.app.tick()?;
            Ok(self.app.resource_mut::<Saves>().flush(Duration::from_secs(30))?)
        }
    }

    #[test]
    fn compaction_changes_no_figure_of_the_audit_and_hides_no_fault() -> Result {
        let folder = tempfile::tempdir()?;
        let database = Location::from(folder.path().join("world.db"));
        let compact = || -> Result<Audit> {
            let before = serde_json::to_string(&Audit::of(&database)?)?;
            assert!(archive::compact(&database, Duration::ZERO, &summarise)? >= 2499);
            let after = Audit::of(&database)?;
            assert_eq!(serde_json::to_string(&after)?, before);
            Ok(after)
        };
        let mut economy = Economy::new(&database)?;
        for _ in 0..2 {
            economy.play()?;
            compact()?.verdict()?;
        }

        // Faults in what is now summarised, and in what is about to be.
        let [(ada, pack), (bob, _), ..] = economy.players;
        let [lost, copied, stolen] = [(); 3].map(|()| economy.items.pop().unwrap());
        economy.app.edit().despawn(lost)?;
        economy.record(Destroyed { gold: u64::MAX, items: vec![copied] });
        economy.record(Destroyed { gold: u64::MAX, items: Vec::new() });
        economy.record(Looted { looter: bob, gold: 0, items: vec![stolen] });
        economy.app.edit().insert(stolen, (BelongsTo(pack),))?;
        economy.app.spawn((Item::Gem, BelongsTo(ada)));
        economy.play()?;
        let complaint = compact()?.verdict().unwrap_err().to_string();
        let faults = ["gold is", "2 items are copies", "1 items are in no", "1 items are missing"];
        assert!(faults.iter().all(|fault| complaint.contains(fault)), "{complaint}");
        assert!(complaint.contains("1 items are with the wrong character"), "{complaint}");
        Ok(())
    }
}
