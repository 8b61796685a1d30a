//! The game that the simulator plays in each zone.

use std::collections::BTreeMap;

use fastrand::Rng;
use hecaton::prelude::*;

use super::wire::Wire;
use crate::queue::SaveQueue;
use crate::queue::messages::LeasedZone;
use crate::settings::Settings;
use crate::*;

pub const NAMES: [&str; 10] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];

/// What a character has gained by trading.
#[derive(Clone, PartialEq, Persist)]
pub struct Gold(pub i64);

/// A copy of the gold, which now and then cannot be saved.
#[derive(Clone, PartialEq, Persist)]
pub struct Purse(pub i64, #[persist(serde)] Seam);

#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
enum Seam {
    Whole,
    #[serde(skip)]
    Torn,
}

/// An item, named for the deed that made it. Any item can hold others.
#[derive(Clone, PartialEq, Persist)]
pub struct Item(pub u64);

/// The resource that counts a zone's deeds.
#[derive(Clone, PartialEq, Persist)]
pub struct DeedsDone(pub u64);

#[derive(Clone, Debug, PartialEq, Persist)]
pub enum Holder {
    Character(String),
    Item(u64),
    Ground(String),
}

#[derive(Clone, PartialEq, Persist)]
pub struct Deed {
    pub serial: u64,
    /// Who paid whom, and how much.
    pub payment: (String, String, i64),
    /// An item and its new holder, or none if it was destroyed.
    pub item: (u64, Option<Holder>),
}

pub struct Game {
    app: App,
    receipts: Vec<(u64, Receipt)>,
    /// Each deed, and how many leases had been lost before it.
    deeds: Vec<(u64, u64)>,
    /// Each character's last gold.
    gold: BTreeMap<StableId, i64>,
}

impl Game {
    pub fn new(threads: &Threads, settings: Settings, leased: LeasedZone, wire: Wire) -> Self {
        let mut app = App::with_threads(threads);
        app.insert_resource(DeedsDone(0))
            .persist::<DeedsDone>()
            .persist::<Gold>()
            .persist::<Purse>()
            .persist::<Item>();
        systems::install(&mut app, Saves::new(SaveQueue::new(settings, leased), Box::new(wire)));
        app.tick().unwrap();
        Self { app, receipts: Vec::new(), deeds: Vec::new(), gold: BTreeMap::new() }
    }

    fn all<T: hecaton::Tracked>(&mut self) -> Vec<(Entity, T)> {
        let copy = |all: Query<(Entity, &T)>| all.iter().map(|(at, it)| (at, it.clone())).collect();
        self.app.run_once(copy).unwrap()
    }

    pub fn characters(&mut self) -> Vec<(Entity, String)> {
        let all = self.all::<Character>().into_iter();
        all.map(|(entity, character)| (entity, character.name().to_owned())).collect()
    }

    pub fn log_in(&mut self, name: &str) {
        self.app.spawn((Login::new(name).accepting_losses(),));
    }

    /// Logs someone in or out, or nobody. Returns whether it was both, for one name.
    pub fn come_and_go(&mut self, random: &mut Rng, neighbour: &str) -> bool {
        let (playing, waiting) =
            (random.choice(self.characters()), random.choice(self.all::<Login>()));
        match (random.u8(..100), playing, waiting) {
            (0..10, ..) => self.log_in(NAMES[random.usize(..NAMES.len())]),
            (10, _, Some((entity, _))) => self.app.edit().despawn(entity).unwrap(),
            (11, Some((entity, _)), _) => drop(self.app.edit().remove::<Character>(entity)),
            (12..14, Some((entity, _)), _) => {
                self.app.edit().insert(entity, (HandOff::to(neighbour),)).unwrap();
            }
            (14..17, Some((entity, name)), _) => {
                self.app.edit().despawn(entity).unwrap();
                self.log_in(&name);
                return true;
            }
            _ => {}
        }
        false
    }

    /// The entity and all that hold it, innermost first.
    fn holders(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        std::iter::successors(Some(entity), |&it| {
            self.app.get::<BelongsTo>(it).map(|owner| owner.0)
        })
    }

    /// One character pays another, and an item is made, moved or destroyed.
    pub fn act(&mut self, random: &mut Rng, serial: u64) {
        let (characters, mut items) = (self.characters(), self.all::<Item>());
        let Some((payer, payee)) = random.choice(&characters).zip(random.choice(&characters))
        else {
            return;
        };
        let has_left =
            |top| self.app.get::<Item>(top).is_none() && characters.iter().all(|it| it.0 != top);
        items.retain(|&(item, _)| !self.holders(item).last().is_some_and(has_left));
        let old = random.choice(&items).filter(|_| random.u8(..6) > 0);
        let is_inside = |inner| old.is_some_and(|old| self.holders(inner).any(|it| it == old.0));
        let bag = random.choice(&items).filter(|bag| !is_inside(bag.0));
        let zone = self.app.resource::<Saves>().zone().to_owned();
        let (holder, name) = match (random.u8(..10), bag) {
            (0, _) if old.is_some() => (None, None),
            (1, _) => (None, Some(Holder::Ground(zone))),
            (2..4, Some((bag, item))) => (Some(*bag), Some(Holder::Item(item.0))),
            _ => (Some(payer.0), Some(Holder::Character(payer.1.clone()))),
        };
        let (price, number) = (random.i64(1..100), old.map_or(serial, |(_, item)| item.0));
        let is_destroyed = name.is_none();
        let payment = (payer.1.clone(), payee.1.clone(), price);
        let deed = Deed { serial, payment, item: (number, name) };
        let saves = self.app.resource_mut::<Saves>();
        if saves.record(&[payer.0, payee.0], deed).is_err() {
            return;
        }
        let receipt = if random.u8(..8) == 0 { saves.hurry() } else { saves.receipt() };
        self.receipts.push((serial, receipt));
        self.deeds.push((serial, self.app.resource::<SaveStats>().leases_lost));
        self.app.resource_mut::<DeedsDone>().0 += 1;

        let mut edit = self.app.edit();
        for (character, gain) in [(payer.0, -price), (payee.0, price)] {
            let gold = edit.get::<Gold>(character).map_or(0, |gold| gold.0);
            let seam = if random.u16(..40) == 0 { Seam::Torn } else { Seam::Whole };
            edit.insert(character, (Gold(gold + gain), Purse(gold + gain, seam))).unwrap();
            self.gold.insert(edit.get::<Character>(character).unwrap().id(), gold + gain);
        }
        let item = old.map_or_else(|| edit.spawn((Item(serial), Saved)), |old| old.0);
        edit.remove::<Parent>(item);
        match holder {
            // Whoever carries it may leave, which changes nothing in the audit.
            Some(holder) if random.bool() => {
                edit.insert(item, (BelongsTo(holder), Parent(payee.0))).unwrap();
            }
            Some(holder) => edit.insert(item, (BelongsTo(holder),)).unwrap(),
            None if is_destroyed => edit.despawn(item).unwrap(),
            None => drop(edit.remove::<BelongsTo>(item)),
        }
    }

    /// Sooner or later, corrects a purse that cannot be saved.
    pub fn correct_purse(&mut self, random: &mut Rng) {
        let saves = self.app.resource_mut::<Saves>();
        let Some(&Error::Unsavable { id: Some(id), .. }) = saves.failure() else { return };
        match saves.entity(id) {
            _ if random.u8(..4) > 0 => {}
            None => drop(saves.correct(id, Purse(self.gold[&id], Seam::Whole))),
            Some(here) => {
                self.app.edit().get_mut::<Purse>(here).into_iter().for_each(|it| it.1 = Seam::Whole)
            }
        }
    }

    /// Returns those whom the other zone may now take.
    pub fn tick(&mut self) -> Vec<String> {
        self.app.tick().unwrap();
        for (entity, LoginFailed { error }) in self.all() {
            use Error::*;
            let is_expected = matches!(
                error,
                AlreadyLoggedIn { .. } | BoundFor { .. } | HeldElsewhere { .. } | Storage { .. }
            );
            assert!(
                is_expected || matches!(error, LeaseLost { .. } | Timeout(_) | SetAside { .. }),
                "{error}"
            );
            self.app.edit().despawn(entity).unwrap();
        }
        let handed_off = self.all::<HandedOff>();
        handed_off.iter().for_each(|(entity, _)| self.app.edit().despawn(*entity).unwrap());
        handed_off.into_iter().map(|(_, done)| done.name.to_string()).collect()
    }

    /// The deeds whose receipts are no longer pending.
    pub fn take_settled(&mut self) -> Vec<(u64, Durability)> {
        let saves = self.app.resource::<Saves>();
        let settled =
            self.receipts.extract_if(.., |it| saves.durability(it.1) != Durability::Pending);
        settled.map(|(deed, receipt)| (deed, saves.durability(receipt))).collect()
    }

    pub fn deeds_under_this_lease(&self) -> impl Iterator<Item = u64> {
        let lost = self.app.resource::<SaveStats>().leases_lost;
        self.deeds.iter().filter(move |deed| deed.1 == lost).map(|deed| deed.0)
    }

    pub fn log_everyone_out(&mut self) {
        let waiting = self.all::<Login>().into_iter().map(|(entity, _)| entity);
        for entity in waiting.chain(self.characters().into_iter().map(|(entity, _)| entity)) {
            self.app.edit().despawn(entity).unwrap();
        }
    }

    pub fn summon_everyone(&mut self) {
        for name in NAMES {
            self.app.spawn((Login::new(name).overriding_hand_off().accepting_losses(),));
        }
    }
}
