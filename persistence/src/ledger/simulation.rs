//! The ledger and real SQLite under seeded slow, failed and ambiguous commits and quick re-logins.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hecaton::Tick;
use hecaton::hecs::World;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::messages::{Reply, Request, Stored};
use crate::sqlite::Sqlite;
use crate::{Error, Persist, StableId};

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// What a character has gained by trading, so all of them add up to 0.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Gold(i64);

impl Persist for Gold {
    const NAME: &str = "gold";
}

fn gold_of(stored: &Option<Stored>) -> i64 {
    let value = stored.as_ref().and_then(|stored| stored.components.first());
    value.map_or(0, |(_, bytes)| ciborium::from_reader::<Gold, _>(&bytes[..]).unwrap().0)
}

fn simulate(seed: u64) {
    let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let (mut database, progress) = Sqlite::open(&folder.path().join("world.db")).unwrap();
    let (mut ledger, mut world) = (Ledger::new(progress), World::new());
    let mut truth = BTreeMap::from(NAMES.map(|name| (name.to_owned(), 0)));
    let (mut history, mut requests, mut replies) = (vec![truth.clone()], Vec::new(), Vec::new());
    let (mut logins, mut ambiguous) = (0, 0);
    for tick in 1..=1500 {
        let now = Duration::from_millis(33 * tick);
        let (entity, name) = (world.reserve_entity(), Arc::from(NAMES[random.usize(..5)]));
        world.flush();
        ledger.outbox.begin_tick();
        for reply in replies.extract_if(.., |_| random.bool()) {
            ledger.handle(reply, now);
        }
        for (entity, name, loaded) in ledger.roster.take_answers() {
            let stored = loaded.unwrap();
            assert_eq!(gold_of(&stored), truth[&*name], "seed {seed}: an older save was read");
            let character = ledger.roster.admit(entity, name.clone(), stored.map(|s| s.id));
            world.insert_one(entity, (character.id, name)).unwrap();
            logins += 1;
        }
        let playing: Vec<_> = world.query_mut::<&(StableId, Arc<str>)>().into_iter().collect();
        if !playing.is_empty() {
            for amount in [tick as i64, -(tick as i64)] {
                let (id, name) = playing[random.usize(..playing.len())];
                *truth.get_mut(&**name).unwrap() += amount;
                ledger.outbox.column().insert(*id, Some(Gold(truth[&**name])));
            }
        }
        let all: Vec<_> = world.iter().map(|found| found.entity()).collect();
        all.into_iter().filter(|_| random.u8(..12) == 0).for_each(|e| world.despawn(e).unwrap());
        ledger.roster.retain(|entity, _| world.contains(entity), |entity| world.contains(entity));
        if world.contains(entity) && ledger.roster.log_in(entity, &name).is_err() {
            world.despawn(entity).unwrap();
        }
        ledger.outbox.end_tick(Tick(tick));
        history.push(truth.clone());

        requests.extend(std::iter::from_fn(|| ledger.poll(now, false)));
        assert!(requests.iter().filter(|r| matches!(r, Request::Save(_))).count() <= 1);
        // Requests overtake each other, as they would on a pool of connections.
        for request in requests.extract_if(.., |_| random.bool()).collect::<Vec<_>>() {
            let lost = || Err(Error::Invalid("the connection was lost".into()));
            replies.push(match (request, random.u8(..5)) {
                (Request::Load(names), _) => Reply::Loaded(database.load(names)),
                (Request::Save(_), 0) => Reply::Saved(lost()),
                (Request::Save(batch), fate) => {
                    database.save(&batch).unwrap();
                    let saved = database.load(NAMES.map(Arc::from).into()).into_iter();
                    let saved = saved.map(|(name, s)| (name.to_string(), gold_of(&s.unwrap())));
                    assert_eq!(BTreeMap::from_iter(saved), history[batch.tick.0 as usize]);
                    ambiguous += u32::from(fate == 1);
                    Reply::Saved(if fate == 1 { lost() } else { Ok(()) })
                }
            });
        }
    }
    assert!(logins > 50 && ambiguous > 10, "seed {seed}: {logins} logins, {ambiguous} ambiguous");
    assert!(ledger.outbox.durable_tick() > Tick(1300), "seed {seed}: saving stopped");
}

#[test]
fn every_save_is_one_ticks_state_and_no_login_reads_an_older_one() {
    (0..4).for_each(simulate);
}
