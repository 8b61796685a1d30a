//! Levels: from a file or from code to entities, the same on a server and its clients.
//!
//! `import` and `baked` feed the `builder`, which checks every node and makes a [`Level`]. That is all
//! that the runtime sees: `bound` reads its components with an app's types, `entities` spawns and edits
//! them, and `follow` does so again when the file is saved. `net` and `saves` share what then changes.

#![warn(clippy::disallowed_methods)]

mod baked;
mod bound;
mod builder;
mod components;
mod data;
mod despawned;
pub(crate) mod digest;
mod entities;
mod extras;
mod files;
mod follow;
mod id;
mod import;
mod mesh;
#[cfg(feature = "net")]
mod net;
mod node;
#[cfg(feature = "persistence")]
mod saves;
mod shapes;

pub use builder::LevelBuilder;
pub use data::{Level, NodeInfo};
pub use despawned::DespawnedNode;
use despawned::{BeginTick, Despawns, settle_despawns, watch_despawns};
pub use entities::LevelEntities;
pub use follow::LevelChanged;
use follow::{FollowLevel, Following, follow_level, switch_level};
use hecaton::{App, IntoSystems, Stage, Systems};
pub use id::LevelId;
pub use mesh::{ColliderKind, LevelMesh};
pub use node::LevelNode;

use crate::error::Result;

/// The set of the `Startup` systems that spawn the level. They come where the level was added.
#[derive(Clone, Copy, Debug)]
pub struct SpawnLevel;

pub(crate) fn add(app: &mut App, level: Result<Level>) {
    app.add_plugin(plugin);
    let level = match level {
        Ok(level) => level,
        Err(error) => return app.resource_mut::<Following>().load_error = Some(error),
    };
    #[cfg(feature = "net")]
    net::announce(app, &level);
    app.insert_resource(level);
}

fn plugin(app: &mut App) {
    let spawn = (follow_level.named("spawn_level"), switch_level);
    // A level leaves with all that has happened to it since the last tick.
    let follow = (follow_level, settle().run_if(follow::is_leaving), switch_level);
    app.add_plugin(crate::types::plugin)
        .insert_resource(LevelEntities::default())
        .never_roll_back::<LevelEntities>()
        .insert_resource(hecaton::render::HasGround(false))
        .insert_resource(Following::default())
        .insert_resource(Despawns::default())
        .add_systems(Stage::Startup, spawn.chain().in_set(SpawnLevel))
        .add_systems(Stage::Receive, follow.chain().in_set(FollowLevel))
        // A tick starts from what was loaded or has arrived, and is sent and saved with its despawns.
        .add_systems(
            Stage::PreTick,
            settle().in_set(BeginTick).before(hecaton_collision::Indexing),
        );
    let after_tick = settle();
    #[cfg(feature = "persistence")]
    let after_tick = after_tick.before(hecaton_persistence::SaveTick);
    app.add_systems(Stage::PostTick, after_tick);
    #[cfg(feature = "net")]
    net::plugin(app);
    #[cfg(feature = "persistence")]
    saves::plugin(app);
}

fn settle() -> Systems {
    let systems = (watch_despawns, settle_despawns);
    #[cfg(feature = "persistence")]
    let systems = (saves::watch_saved, systems, saves::settle_saved);
    systems.chain().into_systems()
}
