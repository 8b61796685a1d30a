//! The game: what both sides agree on, and the server's rules.

mod mobs;
mod players;
mod script;
mod walking;

use hecaton::prelude::*;
use hecaton::spatial::{self, Category, Grid};
use hecaton_net::{Input, NetApp, Replicate};
pub use players::viewer;
pub use script::Script;
#[cfg(feature = "window")]
pub use walking::heading_of;

use crate::arguments::Zone;
use crate::economy;

pub const TICK_HZ: u32 = 30;
pub const SIDE_M: f32 = 1024.0;
pub const CENTRE: Vec3 = Vec3::new(SIDE_M / 2.0, 0.0, SIDE_M / 2.0);
/// The side of the square at the centre that one character in five stays in, if there is a town.
pub const TOWN_SIDE_M: f32 = 80.0;
/// The side of the square that everybody stays in when they are gathered.
const GATHERED_SIDE_M: f32 = 16.0;
/// A runner needs a little room to turn round.
const EVERYWHERE: Reach = Reach((SIDE_M - 8.0) / 2.0);
const SECTOR_M: f32 = 32.0;
const PLAYER: Category = Category::new(0);
const MOB: Category = Category::new(1);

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
    /// Standing, and swinging its weapon.
    Attack,
}

/// What a character wants to do: a player's input, or a mob's choice.
#[derive(Clone, Copy, Default, PartialEq, Input)]
pub struct Steer {
    /// Radians around Y, where 0 faces -Z.
    #[replicate(angle, bits = 16)]
    pub heading: f32,
    pub gait: Gait,
}

/// The client's resource with what its player wants now.
#[derive(Default)]
pub struct Intent(pub Steer);

/// Half the side of the square that a character stays in, around the zone's centre.
#[derive(Clone, Copy, PartialEq, Replicate)]
pub struct Reach(f32);

/// What server and clients exchange, and the rules that both of them run.
pub fn protocol(app: &mut App) {
    app.replicate::<Transform>().predicted().interpolated();
    app.replicate::<Gait>().predicted();
    app.replicate::<Kind>().once();
    app.replicate::<Name>().once();
    app.replicate::<Reach>().owner_only().once();
    app.input(|intent: Res<Intent>| intent.0).shared(walking::walk);
    app.add_plugin(economy::protocol);
}

pub struct Rules {
    pub mobs: u32,
    pub seed: u64,
    pub gather: bool,
    /// Spread evenly, characters are 16 m apart. A town gives somebody who watches a crowd to stand in.
    pub town: bool,
    /// The name of a player who sees the whole zone.
    pub observer: Option<&'static str>,
    pub paused: bool,
}

impl Rules {
    pub fn of(zone: &Zone) -> Self {
        Self {
            mobs: zone.mobs,
            seed: zone.seed,
            gather: false,
            town: false,
            observer: None,
            paused: false,
        }
    }

    /// Where a character starts, and how far it may go.
    fn settle(&self, random: &mut fastrand::Rng) -> (Transform, Reach) {
        let reach = match self {
            Self { gather: true, .. } => Reach(GATHERED_SIDE_M / 2.0),
            Self { town: true, .. } if random.u8(..5) == 0 => Reach(TOWN_SIDE_M / 2.0),
            _ => EVERYWHERE,
        };
        let [x, z] = [(); 2].map(|()| reach.0 * (2.0 * random.f32() - 1.0));
        (Transform::from_translation(CENTRE + Vec3::new(x, 0.0, z)), reach)
    }
}

/// Adds the server's game.
pub fn install(app: &mut App, rules: Rules) -> Result {
    let paused = |rules: Res<Rules>| rules.paused;
    app.add_plugin(spatial::plugin(Grid::new(Vec2::ZERO, Vec2::splat(SIDE_M), SECTOR_M)?))
        .insert_resource(rules)
        .add_systems(Stage::Startup, mobs::spawn_mobs)
        .add_systems(Stage::Tick, (players::log_in, players::enter, mobs::steer_mobs))
        .add_systems(Stage::Tick, walking::halt.run_if(paused))
        .add_plugin(economy::plugin);
    Ok(())
}

pub fn count(app: &mut App, kind: Kind) -> Result<usize> {
    Ok(app.run_once(move |all: Query<&Kind>| all.iter().filter(|&&found| found == kind).count())?)
}
