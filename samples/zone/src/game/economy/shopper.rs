//! What the bots do about gold and items.

use hecaton::Result;
use hecaton_net::Bot;

use super::{Bought, Deal};
use crate::game::TICK_HZ;

const PRICES: std::ops::Range<u16> = 5..50;
const ITEMS_KEPT: u8 = 8;

pub struct Shopper {
    random: fastrand::Rng,
    /// That a bot tries a deal in a tick.
    chance: f32,
    /// The purchases that the server has confirmed.
    pub purchases: usize,
}

impl Shopper {
    pub fn new(seed: u64, deals_per_s: f32) -> Self {
        let chance = deals_per_s / TICK_HZ as f32;
        Self { random: fastrand::Rng::with_seed(seed), chance, purchases: 0 }
    }

    /// One bot's turn in one tick.
    pub fn act(&mut self, bot: &mut Bot) -> Result {
        self.purchases += bot.messages::<Bought>().count();
        if self.random.f32() < self.chance {
            bot.send(&match self.random.u8(..7) {
                0 | 1 => Deal::Loot,
                2 | 3 => Deal::Sell { price: self.random.u16(PRICES) },
                4 | 5 => Deal::Buy { most: PRICES.end },
                _ => Deal::Discard { keep: ITEMS_KEPT },
            })?;
        }
        Ok(())
    }
}
