//! Navigation, as a game uses it.

mod agents;
mod baking;
mod changes;
mod crowds;
mod queries;
mod random_levels;
mod yard;
