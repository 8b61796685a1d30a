//! The component that makes a character an obstacle, and the index of where they all stand.

#![warn(clippy::disallowed_methods)]

use std::sync::OnceLock;

use hecaton::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Layers;
use crate::placed::WORLD_M;

/// The side of the index's cells.
const CELL_M: f32 = 2.0;

/// An upright body whose feet are at its entity's `Transform`. Triggers notice it, and it blocks a
/// [`Controller`](crate::Controller) that asks for that. It is not a solid, so casts pass through it.
///
/// It is on [`Layers::DEFAULT`], unless its entity has a [`Layers`] component.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
pub struct Character {
    /// In metres, whatever the entity's scale. 0.35 by default.
    pub radius: f32,
    /// In metres too. 1.8 by default.
    pub height: f32,
}

impl Character {
    /// A character of this size.
    pub const fn new(radius: f32, height: f32) -> Self {
        Self { radius, height }
    }
}

impl Default for Character {
    fn default() -> Self {
        Self::new(0.35, 1.8)
    }
}

/// A character where it was at the start of the tick.
#[derive(Clone, Copy)]
pub struct Standing {
    pub entity: Entity,
    pub feet: Vec3,
    pub size: Character,
    pub layers: Layers,
}

impl Standing {
    pub fn is_sound(&self) -> bool {
        let is_usable = |metres| (0.0..WORLD_M).contains(&metres);
        self.feet.is_finite() && is_usable(self.size.radius) && is_usable(self.size.height)
    }
}

/// Most characters move in every tick, so they are listed afresh, and put in cells only if somebody asks.
#[derive(Default)]
pub struct Characters {
    all: Vec<Standing>,
    /// In a replay, these take the places of those with the same entities.
    replayed: Vec<Standing>,
    widest: f32,
    cells: OnceLock<Cells>,
}

/// A grid that is wrapped round a table. Each bucket is a linked list of indices.
struct Cells {
    firsts: Vec<u32>,
    /// By index, its cell and the next in its bucket.
    links: Vec<(IVec2, u32)>,
}

impl Cells {
    const END: u32 = u32::MAX;

    fn new(all: &[Standing]) -> Self {
        let firsts = vec![Self::END; (2 * all.len()).next_power_of_two()];
        let mut cells = Self { firsts, links: Vec::with_capacity(all.len()) };
        for (index, cell) in (0..).zip(all.iter().map(|it| cell_of(it.feet))) {
            let bucket = cells.bucket(cell);
            cells.links.push((cell, std::mem::replace(&mut cells.firsts[bucket], index)));
        }
        cells
    }

    fn bucket(&self, cell: IVec2) -> usize {
        cell.y.wrapping_mul(7919).wrapping_add(cell.x) as usize & (self.firsts.len() - 1)
    }

    fn each_in(&self, cell: IVec2, mut each: impl FnMut(usize)) {
        let mut index = self.firsts[self.bucket(cell)] as usize;
        while let Some(&(own, next)) = self.links.get(index) {
            if own == cell {
                each(index);
            }
            index = next as usize;
        }
    }
}

fn cell_of(at: Vec3) -> IVec2 {
    (at.xz() / CELL_M).as_ivec2()
}

impl Characters {
    pub fn clear(&mut self) {
        self.all.clear();
        self.replayed.clear();
        (self.widest, self.cells) = Default::default();
    }

    pub fn push(&mut self, character: Standing) {
        self.widest = self.widest.max(character.size.radius);
        self.all.push(character);
    }

    #[cfg(feature = "net")]
    pub fn replace_some(&mut self, replayed: impl Iterator<Item = Standing>) {
        self.replayed.clear();
        self.replayed.extend(replayed);
    }

    pub fn all(&self) -> &[Standing] {
        &self.all
    }

    /// Gives at least those whose sides are within `reach` of `center`, over the ground.
    pub fn near(&self, center: Vec3, reach: f32, mut each: impl FnMut(&Standing)) {
        self.replayed.iter().for_each(&mut each);
        let mut each = |it: &Standing| {
            if self.replayed.iter().all(|replayed| replayed.entity != it.entity) {
                each(it);
            }
        };
        let reach = reach + self.widest;
        let side = 2.0 * reach / CELL_M;
        if side * side > self.all.len() as f32 {
            return self.all.iter().for_each(each);
        }
        let cells = self.cells.get_or_init(|| Cells::new(&self.all));
        let (first, last) = (cell_of(center - reach), cell_of(center + reach));
        for z in first.y..=last.y {
            for x in first.x..=last.x {
                cells.each_in(IVec2::new(x, z), |index| each(&self.all[index]));
            }
        }
    }
}
