//! The game that is saved: 1000 players who move and trade, among 3000 mobs that are not saved.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hecaton::prelude::*;
use hecaton_persistence::archive::{self, Entry};
use hecaton_persistence::*;

use super::bare::Rows;
use super::scratch::Scratch;

const PLAYERS: usize = 1000;
const MOBS: usize = 3000;
const ITEMS_EACH: usize = 5;

#[derive(Clone, PartialEq, Persist)]
pub struct Gold(pub i64);

#[derive(Clone, PartialEq, Persist)]
pub struct Item {
    kind: u32,
}

#[derive(Clone, PartialEq, Persist)]
pub struct Trade {
    seller: Entity,
    buyer: Entity,
    item: Entity,
    price: i64,
}

pub struct Market {
    pub app: App,
    players: Vec<Entity>,
    items: Vec<Entity>,
    random: fastrand::Rng,
}

fn walk(mut walkers: Query<&mut Transform>) {
    for walker in &mut walkers {
        walker.rotation = (Quat::from_rotation_y(0.01) * walker.rotation).normalize();
        walker.translation += walker.forward() * 0.16;
    }
}

impl Market {
    /// Everyone is logged in and saved. The ids are the same in every market.
    pub fn open(threads: &Threads, config: SaveConfig) -> Result<Self> {
        let (mut app, mut random) = (App::with_threads(threads), fastrand::Rng::with_seed(1));
        app.persist::<Gold>().persist::<Item>().open_saves(config)?;
        let mut place = || Transform::from_xyz(random.f32() * 1024.0, 0.0, random.f32() * 1024.0);
        let (mut players, mut items) = (Vec::new(), Vec::new());
        // They come few enough at a time to be loaded together.
        while players.len() < PLAYERS {
            for n in players.len()..players.len() + 100 {
                players.push(app.spawn((Login::new(&format!("player {n}")), Gold(1000), place())));
            }
            while app.resource::<SaveStats>().characters < players.len() {
                app.tick()?;
                app.run_once(|failed: Query<&LoginFailed>| failed.iter().next().cloned())?
                    .map_or(Ok(()), |failed| Err(failed.error))?;
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        for &player in players.iter().cycle().take(PLAYERS * ITEMS_EACH) {
            items.push(app.spawn((Item { kind: items.len() as u32 }, BelongsTo(player))));
        }
        (0..MOBS).for_each(|_| _ = app.spawn((place(),)));
        app.add_systems(Stage::Tick, walk).tick()?;
        let mut market = Self { app, players, items, random };
        market.flush()?;
        Ok(market)
    }

    pub fn tick(&mut self, trades: usize) -> Result<Vec<Trade>> {
        let mut done = Vec::new();
        while done.len() < trades {
            let item = self.items[self.random.usize(..self.items.len())];
            let (buyer, price) =
                (self.players[self.random.usize(..PLAYERS)], self.random.i64(1..50));
            let seller = self.app.get::<BelongsTo>(item).ok_or("an item has no holder")?.0;
            if seller == buyer {
                continue;
            }
            let trade = Trade { seller, buyer, item, price };
            self.app.resource_mut::<Saves>().record(&[seller, buyer], trade.clone())?;
            let mut edit = self.app.edit();
            edit.insert(item, (BelongsTo(buyer),))?;
            for (player, gain) in [(seller, price), (buyer, -price)] {
                edit.get_mut::<Gold>(player).ok_or("a player has no gold")?.0 += gain;
            }
            done.push(trade);
        }
        self.app.tick()?;
        Ok(done)
    }

    /// Saves the last tick.
    pub fn flush(&mut self) -> Result<SaveStats> {
        let saves = self.app.resource_mut::<Saves>();
        saves.flush(Duration::from_secs(60))?;
        Ok(saves.stats())
    }

    /// What the last tick changed, encoded and sorted.
    pub fn rows(&self, trades: &[Trade]) -> Result<Rows> {
        let saves = self.app.resource::<Saves>();
        let id = |entity| saves.id_of(entity).map(|id| id.0 as i64).ok_or("an entity has no id");
        let (mut rows, mut values, mut moves) = (Rows::default(), BTreeMap::new(), BTreeMap::new());
        let mut traders = BTreeSet::new();
        for trade in trades {
            let (seller, buyer, item) = (id(trade.seller)?, id(trade.buyer)?, id(trade.item)?);
            let price = trade.price;
            let value =
                format!(r#"{{"seller":{seller},"buyer":{buyer},"item":{item},"price":{price}}}"#);
            rows.trades.extend([(seller, buyer, format!("[{seller},{buyer}]"), value)]);
            values.insert((item, BelongsTo::NAME), buyer.to_string());
            moves.insert(item, buyer);
            traders.extend([trade.seller, trade.buyer]);
        }
        for &player in &self.players {
            let (at, gold) = (self.app.get::<Transform>(player).zip(self.app.get::<Gold>(player)))
                .ok_or("a player is gone")?;
            let at = (at.translation.to_array(), at.rotation.to_array(), at.scale.to_array());
            values.insert((id(player)?, Transform::NAME), serde_json::to_string(&at)?);
            if traders.contains(&player) {
                values.insert((id(player)?, Gold::NAME), format!("[{}]", gold.0));
            }
        }
        rows.values.extend(values.into_iter().map(|((id, name), value)| (id, name, value)));
        rows.moves.extend(moves);
        Ok(rows)
    }
}

/// A sum that every row which a market writes counts in.
pub fn checksum(database: &Scratch) -> Result<f64> {
    let mut sum = 0_i64;
    archive::read(&database.location, |entry| {
        sum += match entry {
            Entry::Entity(it) => {
                let place =
                    it.get::<Transform>()?.map_or(0, |at| (at.translation.x * 100.0) as i64);
                let holder = it.get()?.and_then(|BelongsTo(holder)| StableId::behind(holder));
                let gold = it.get()?.map_or(0, |Gold(gold)| gold * it.id.0 as i64);
                place + gold + (it.root.0 + holder.map_or(0, |id| id.0)) as i64
            }
            Entry::Record(it) => it.get::<Trade>()?.map_or(0, |trade| trade.price),
            _ => 0,
        };
        Ok(())
    })?;
    Ok(sum as f64)
}
