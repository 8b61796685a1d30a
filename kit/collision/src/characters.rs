//! The component that makes a character an obstacle, and the index of where they all stand.

use std::sync::OnceLock;

use hecaton::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Layers;

/// The depth of the index's rows.
const ROW_M: f32 = 2.0;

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

/// Most characters move in every tick, so they are listed afresh, and sorted only if somebody asks.
#[derive(Default)]
pub struct Characters {
    all: Vec<Standing>,
    widest: f32,
    /// The cell and the index of each, by rows along Z and then by X.
    sorted: OnceLock<Vec<(u64, u32)>>,
}

/// Its order is that of the rows, and then of the columns.
fn cell(at: Vec3) -> u64 {
    let number = |metres: f32| u64::from((metres / ROW_M) as i32 as u32 ^ 1 << 31);
    number(at.z) << 32 | number(at.x)
}

impl Characters {
    pub fn clear(&mut self) {
        self.all.clear();
        (self.widest, self.sorted) = Default::default();
    }

    pub fn push(&mut self, character: Standing) {
        self.widest = self.widest.max(character.size.radius);
        self.all.push(character);
    }

    pub fn all(&self) -> &[Standing] {
        &self.all
    }

    /// Gives at least those whose sides are within `reach` of `center`, over the ground.
    pub fn near(&self, center: Vec3, reach: f32, mut each: impl FnMut(&Standing)) {
        let mut rest = &self.sorted.get_or_init(|| {
            let mut sorted = Vec::from_iter(self.all.iter().map(|it| cell(it.feet)).zip(0..));
            sorted.sort_unstable();
            sorted
        })[..];
        let [first, last] = [-1.0, 1.0].map(|side| cell(center + side * (reach + self.widest)));
        let column = |cell: u64| cell & u64::from(u32::MAX);
        // Each search skips to the next cell of the square, so empty rows cost nothing.
        let mut from = first;
        loop {
            rest = &rest[rest.partition_point(|entry| entry.0 < from)..];
            let Some(&(found, _)) = rest.first().filter(|entry| entry.0 <= last) else { return };
            let row = found - column(found);
            if column(found) >= column(first) {
                let within = rest.iter().take_while(|entry| entry.0 <= row + column(last));
                within.for_each(|entry| each(&self.all[entry.1 as usize]));
                let Some(next) = (row + column(first)).checked_add(1 << 32) else { return };
                from = next;
            } else {
                from = row + column(first);
            }
        }
    }
}
