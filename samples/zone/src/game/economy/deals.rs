//! Carries out what players ask for. A deal happens whole within one tick, or not at all.

use hecaton::prelude::*;
use hecaton::spatial::SpatialIndex;
use hecaton_net::FromClient;
use hecaton_persistence::{BelongsTo, Saves};

use super::chests::CHEST;
use super::market::{Market, Offer, Purchase, Trades};
use super::records::{Destroyed, Looted, Trade};
use super::{Deal, Gold, PACK_SLOTS, Pack, contents};

const LOOT_M: f32 = 32.0;
const FEE_PERCENT: u64 = 10;
const TICKS_BETWEEN_DEALS: u64 = 2;

/// The first tick in which the player may deal again.
#[derive(Default)]
pub struct NextDeal(Tick);

struct Player {
    entity: Entity,
    pack: Entity,
    items: Vec<Entity>,
}

/// What a deal can change. Each method checks, records, and only then changes anything.
struct Dealer<'a> {
    tick: Tick,
    purses: Query<'a, &'static mut Gold>,
    holders: Query<'a, &'static mut BelongsTo>,
    saves: ResMut<'a, Saves>,
    market: ResMut<'a, Market>,
    trades: ResMut<'a, Trades>,
}

pub fn make_deals(
    mut asked: EventReader<FromClient<Deal>>,
    (time, index): (Res<Time>, Res<SpatialIndex>),
    mut players: Query<(&Pack, &Transform, &mut NextDeal)>,
    (purses, holders): (Query<&'static mut Gold>, Query<&'static mut BelongsTo>),
    (saves, market, trades): (ResMut<Saves>, ResMut<Market>, ResMut<Trades>),
    mut commands: Commands,
) {
    let mut dealer = Dealer { tick: time.tick(), purses, holders, saves, market, trades };
    for &FromClient { client: entity, message: deal, .. } in asked.read() {
        let Some((&Pack(pack), place, next)) = players.get_mut(entity) else { continue };
        if next.0 > time.tick() {
            continue;
        }
        next.0 = Tick(time.tick().0 + TICKS_BETWEEN_DEALS);
        let player =
            Player { entity, pack, items: contents(pack, &dealer.saves, &mut dealer.holders) };
        match deal {
            Deal::Sell { price } => dealer.sell(&player, price),
            Deal::Buy { most } => dealer.buy(&player, most),
            Deal::Discard { keep } => dealer.discard(&player, keep, &mut commands),
            Deal::Loot => dealer.loot(&player, (&index, place.translation), &mut commands),
        };
    }
}

impl Dealer<'_> {
    fn sell(&mut self, player: &Player, price: u16) -> Option<()> {
        self.market.offer(Offer { price, seller: player.entity, item: *player.items.first()? });
        Some(())
    }

    fn buy(&mut self, player: &Player, most: u16) -> Option<()> {
        let offer = self.market.cheapest_for(player.entity)?;
        let (buyer, seller, item) = (player.entity, offer.seller, offer.item);
        let [paying, paid] = self.purses.get_disjoint_mut([buyer, seller])?;
        let (holder, price) = (self.holders.get_mut(item)?, u64::from(offer.price));
        if price > paying.0.min(most.into()) || player.items.len() >= PACK_SLOTS {
            return None;
        }
        let fee = price * FEE_PERCENT / 100;
        self.saves.record(&[seller, buyer], Trade { seller, buyer, item, price, fee }).ok()?;
        (paying.0, paid.0, holder.0) = (paying.0 - price, paid.0 + price - fee, player.pack);
        self.trades.0 += 1;
        self.market.withdraw(seller);
        let (number, tick, receipt) = (self.trades.0, self.tick, self.saves.receipt());
        self.market.unconfirmed.push_back(Purchase {
            buyer,
            price: offer.price,
            number,
            tick,
            receipt,
        });
        Some(())
    }

    fn discard(&mut self, player: &Player, keep: u8, commands: &mut Commands) -> Option<()> {
        let item = *player.items.get(usize::from(keep))?;
        self.saves.record(&[player.entity], Destroyed { gold: 0, items: vec![item] }).ok()?;
        self.market.withdraw(player.entity);
        commands.despawn(item);
        Some(())
    }

    fn loot(
        &mut self,
        player: &Player,
        (index, place): (&SpatialIndex, Vec3),
        commands: &mut Commands,
    ) -> Option<()> {
        let is_full = |chest| self.purses.get_mut(chest).is_some_and(|gold| gold.0 > 0);
        let chest = index.nearest(place, LOOT_M, CHEST, is_full)?.entity;
        let [purse, hoard] = self.purses.get_disjoint_mut([player.entity, chest])?;
        let items = contents(chest, &self.saves, &mut self.holders);
        if player.items.len() + items.len() > PACK_SLOTS {
            return None;
        }
        let looted = Looted { looter: player.entity, gold: hoard.0, items: items.clone() };
        self.saves.record(&[player.entity], looted).ok()?;
        purse.0 += std::mem::take(&mut hoard.0);
        for item in items {
            self.holders.get_mut(item)?.0 = player.pack;
        }
        commands.despawn(chest);
        Some(())
    }
}
