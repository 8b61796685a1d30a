//! The game: what both sides agree on, and the server's rules.

mod borders;
mod chat;
mod combat;
pub mod economy;
mod mobs;
mod places;
mod players;
mod route;
mod script;
#[cfg(test)]
mod tests;
mod walking;

pub use borders::Borders;
pub use chat::{Chat, Say};
#[cfg(feature = "window")]
pub use combat::FULL_HEALTH;
pub use combat::{BLADE_M, Effect, Health, Slain, Swing};
use hecaton::prelude::*;
use hecaton::spatial::{self, Category, Grid};
use hecaton_hosting::HostingApp;
use hecaton_net::{Connection, Input, NetApp, Replicate, Replicated, ServerConfig};
use hecaton_persistence::PersistApp;
pub use places::Reach;
#[cfg(feature = "window")]
pub use places::THRONG_SIDE_M;
pub use route::{Map, Route};
pub use script::Script;
pub use walking::heading_of;

use crate::terrain::Ground;

pub const TICK_HZ: u32 = 30;
/// That of the grid, which leaves a runner room to turn round at the edge of the largest zone.
pub const SIDE_M: f32 = 1024.0;
pub const CENTRE: Vec3 = Vec3::new(SIDE_M / 2.0, 0.0, SIDE_M / 2.0);
const SECTOR_M: f32 = 32.0;
pub const PLAYER: Category = Category::new(0);
pub const MOB: Category = Category::new(1);

/// A player's.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct Name(pub String);

#[derive(Clone, Copy, Debug, PartialEq, Replicate)]
pub enum Kind {
    Player,
    Mob,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Replicate)]
pub enum Gait {
    #[default]
    Idle,
    Walk,
    Run,
}

/// What a character wants to do: a player's input, or a mob's choice.
#[derive(Clone, Copy, Default, PartialEq, Input)]
pub struct Steer {
    /// Radians around Y, where 0 faces -Z.
    #[replicate(angle, bits = 16)]
    pub heading: f32,
    pub gait: Gait,
    #[input(press)]
    pub attack: bool,
}

/// The client's resource with what its player wants now.
#[derive(Default)]
pub struct Intent(pub Steer);

/// What server and clients exchange, and the rules that both of them run.
pub fn protocol(app: &mut App) {
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Gait>().predicted();
    app.replicate::<Kind>().once();
    app.replicate::<Name>().once();
    app.replicate::<Reach>().owner_only().once();
    app.replicate::<Swing>().predicted();
    app.replicate::<Health>();
    app.message::<Say>();
    app.message::<Chat>();
    app.message::<Effect>().unreliable();
    app.input(take_intent).shared((walking::walk, combat::swing));
    app.add_plugin(economy::protocol);
}

/// An attack is taken, so that it is pressed once.
fn take_intent(mut intent: ResMut<Intent>) -> Steer {
    Steer { attack: std::mem::take(&mut intent.0.attack), ..intent.0 }
}

pub struct Rules {
    pub mobs: u32,
    pub seed: u64,
    pub side_m: f32,
    /// `None` on the plain.
    pub ground: Option<Ground>,
    pub staging: Staging,
    pub paused: bool,
}

/// What the demo arranges.
#[derive(Clone, Copy, Default)]
pub struct Staging {
    /// How many players there will be, if they and the mobs are all to stand in one square.
    pub gathered: Option<u32>,
    /// Spread evenly, characters are 16 m apart. A throng gives somebody who watches a crowd to stand in.
    pub throng: bool,
    /// The name of a player who sees the whole zone.
    pub observer: Option<&'static str>,
}

/// Adds the server's game.
pub fn install(app: &mut App, rules: Rules, borders: Borders) -> Result {
    let paused = |rules: Res<Rules>| rules.paused;
    let running = |rules: Res<Rules>| !rules.paused;
    let fight = (combat::land_swings, combat::take_blows, combat::get_up);
    let bounds = rules.ground.as_ref().and_then(|ground| ground.bounds);
    let (min, max) = bounds.unwrap_or((Vec2::ZERO, Vec2::splat(SIDE_M)));
    if let Some(ground) = &rules.ground {
        app.insert_resource(ground.navigation.clone()).add_plugin(hecaton_navigation::plugin);
    }
    let mut config = ServerConfig::in_memory();
    config.viewer = players::viewer();
    app.add_plugin(spatial::plugin(Grid::new(min, max, SECTOR_M)?))
        .insert_resource(config)
        .insert_resource(rules)
        .insert_resource(borders)
        .require::<Kind, Health>()
        .require::<Kind, Swing>()
        .require::<Connection, chat::NextLine>()
        .compensate::<Transform>()
        .persist::<Health>()
        .characters((Replicated::NEARBY, Kind::Player, PLAYER, Gait::Idle, Steer::default()))
        .add_systems(Stage::Tick, mobs::spawn_mobs)
        .add_systems(Stage::Tick, (players::enter, chat::relay_chat, borders::cross_borders))
        .add_systems(
            Stage::Tick,
            (mobs::wake_mobs, mobs::steer_mobs, mobs::lead_mobs, fight).run_if(running),
        )
        .add_systems(Stage::Tick, walking::halt.run_if(paused))
        .add_plugin(economy::plugin);
    Ok(())
}

pub fn count(app: &mut App, kind: Kind) -> Result<usize> {
    Ok(app.run_once(move |all: Query<&Kind>| all.iter().filter(|&&found| found == kind).count())?)
}
