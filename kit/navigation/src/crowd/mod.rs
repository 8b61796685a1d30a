//! One tick of all the agents.
//!
//! `plan` has `track` bring each corridor up to its agent and its goal, `searches` find new ones within
//! the budget, and `steer` say where each agent wants to go. `neighbours` then takes a picture of
//! everybody, from which `gatherings` and `avoid` pick each velocity, and `advance` moves by it. An agent writes only
//! itself, and reads the others only from that picture, so the result is the same on any number of threads.

mod advance;
mod avoid;
mod body;
mod gatherings;
mod neighbours;
mod plan;
mod searches;
mod steer;
mod track;

pub use advance::move_agents;
pub use neighbours::Neighbours;
pub use plan::{note_parents, plan_agents};
