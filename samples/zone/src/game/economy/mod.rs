//! Gold and items. A character has a pack, a pack or a chest holds items, and all of them are saved.
//!
//! Whatever makes, destroys or trades something first writes a record, which `audit` adds up.

pub mod audit;
mod chests;
mod deals;
mod market;
mod records;
mod shopper;
pub mod summary;

pub use chests::Loot;
use hecaton::prelude::*;
use hecaton_net::{NetApp, Replicate};
use hecaton_persistence::{BelongsTo, Character, Persist, PersistApp, Saves};
use records::Made;
pub use shopper::Shopper;

use crate::game::Rules;

const KIT_GOLD: u64 = 500;
const KIT: [Item; 4] = [Item::Sword, Item::Shield, Item::Potion, Item::Potion];
const PACK_SLOTS: usize = 16;

/// What a character or a chest holds.
#[derive(Clone, Copy, Default, PartialEq, Persist, Replicate)]
pub struct Gold(pub u64);

#[derive(Clone, Copy, PartialEq, Persist, Replicate)]
pub enum Item {
    Sword,
    Shield,
    Potion,
    Gem,
}

/// The container that a character's items belong to.
#[derive(Clone, Copy, PartialEq, Persist)]
pub struct Pack(pub Entity);

/// What a player asks for.
#[derive(Clone, Copy, Replicate)]
pub enum Deal {
    /// Empties the nearest chest.
    Loot,
    /// Offers an item to the whole zone, in place of the player's last offer.
    Sell { price: u16 },
    /// Takes the cheapest offer.
    Buy { most: u16 },
    /// Throws an item away, if the pack holds more than `keep`.
    Discard { keep: u8 },
}

/// Tells a buyer that no crash can undo the purchase.
#[derive(Clone, Copy, Replicate)]
pub struct Bought {
    pub price: u16,
}

pub fn protocol(app: &mut App) {
    app.replicate::<Gold>().owner_only();
    app.message::<Deal>();
    app.message::<Bought>();
}

/// The server's side.
pub fn plugin(app: &mut App) {
    let running = |rules: Res<Rules>| !rules.paused;
    let rules = (give_kits, chests::reveal, deals::make_deals, chests::scatter, chests::decay);
    app.persist::<Gold>().persist::<Item>().persist::<Pack>().persist::<chests::Chest>();
    app.insert_resource(market::Trades(0))
        .persist::<market::Trades>()
        .insert_resource(market::Market::default())
        .require::<Character, Gold>()
        .require::<Character, deals::NextDeal>()
        .add_systems(Stage::Tick, (market::close_stalls, market::confirm, chests::index))
        .add_systems(Stage::Tick, rules.run_if(running));
}

/// The kit is given when it is missing, so no crash can skip it or give it twice.
fn give_kits(newcomers: Query<Entity, (With<Character>, Without<Pack>)>, mut commands: Commands) {
    // As one command, it is given whole or, after a logout earlier in this stage, not at all.
    for character in &newcomers {
        commands.queue(move |edit, resources| _ = give_kit(character, edit, resources));
    }
}

fn give_kit(character: Entity, edit: &mut Edit, resources: &mut Resources) -> Option<()> {
    let saves = resources.get_mut::<Saves>().filter(|saves| saves.check_room().is_ok())?;
    edit.get_mut::<Gold>(character)?.0 += KIT_GOLD;
    let pack = edit.spawn((BelongsTo(character),));
    let items = KIT.map(|item| edit.spawn((item, BelongsTo(pack)))).into();
    edit.insert(character, (Pack(pack),)).ok()?;
    saves.record(&[character], Made { gold: KIT_GOLD, items }).ok()
}

/// The items in a container, without those that have left it in this tick.
fn contents(container: Entity, saves: &Saves, holders: &mut Query<&mut BelongsTo>) -> Vec<Entity> {
    let is_inside = |&item: &Entity| holders.get_mut(item).is_some_and(|it| it.0 == container);
    saves.held_by(container).filter(is_inside).collect()
}
