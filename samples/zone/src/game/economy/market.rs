//! The offers of those who are in the zone, and the purchases that wait to be confirmed.

use std::collections::{BTreeSet, VecDeque};

use ahash::AHashMap;
use hecaton::prelude::*;
use hecaton_net::{To, ToClients};
use hecaton_persistence::{Character, Durability, Persist, Receipt, Saves};

use super::Bought;

/// How many trades the zone has ever made.
#[derive(Clone, Copy, PartialEq, Persist)]
pub struct Trades(pub u64);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offer {
    pub price: u16,
    pub seller: Entity,
    pub item: Entity,
}

pub struct Purchase {
    pub buyer: Entity,
    pub price: u16,
    /// Its place among the zone's [`Trades`].
    pub number: u64,
    pub tick: Tick,
    pub receipt: Receipt,
}

#[derive(Default)]
pub struct Market {
    by_price: BTreeSet<Offer>,
    by_seller: AHashMap<Entity, Offer>,
    /// Each has a record in the backlog of saves, which bounds them.
    pub unconfirmed: VecDeque<Purchase>,
}

impl Market {
    pub fn offer(&mut self, offer: Offer) {
        self.withdraw(offer.seller);
        self.by_seller.insert(offer.seller, offer);
        self.by_price.insert(offer);
    }

    pub fn withdraw(&mut self, seller: Entity) {
        if let Some(offer) = self.by_seller.remove(&seller) {
            self.by_price.remove(&offer);
        }
    }

    pub fn cheapest_for(&self, buyer: Entity) -> Option<Offer> {
        self.by_price.iter().find(|offer| offer.seller != buyer).copied()
    }
}

pub fn close_stalls(characters: Changes<Character>, mut market: ResMut<Market>) {
    characters.removed().iter().for_each(|gone| market.withdraw(gone.entity));
}

pub fn confirm(
    saves: Res<Saves>,
    mut market: ResMut<Market>,
    mut out: EventWriter<ToClients<Bought>>,
) {
    let is_settled = |next: &mut Purchase| saves.durability(next.receipt) != Durability::Pending;
    while let Some(Purchase { buyer, price, number, tick, receipt }) =
        market.unconfirmed.pop_front_if(is_settled)
    {
        if saves.durability(receipt) == Durability::Durable {
            tracing::debug!(trade = number, tick = tick.0, "confirmed a purchase");
            out.send(ToClients(To::Client(buyer), Bought { price }));
        }
    }
}
