//! What the log says about gold and items.

use hecaton::prelude::*;
use hecaton_persistence::Persist;

/// Something came into the world.
#[derive(Clone, PartialEq, Persist)]
pub struct Made {
    pub gold: u64,
    pub items: Vec<Entity>,
}

/// Something left it.
#[derive(Clone, PartialEq, Persist)]
pub struct Destroyed {
    pub gold: u64,
    pub items: Vec<Entity>,
}

#[derive(Clone, PartialEq, Persist)]
pub struct Looted {
    pub looter: Entity,
    pub gold: u64,
    pub items: Vec<Entity>,
}

#[derive(Clone, PartialEq, Persist)]
pub struct Trade {
    pub seller: Entity,
    pub buyer: Entity,
    pub item: Entity,
    pub price: u64,
    /// The part of the price that is destroyed.
    pub fee: u64,
}
