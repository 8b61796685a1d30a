//! What a zone is played on: the town, a level from a file, or an empty plain.

use std::hash::Hash;
use std::sync::OnceLock;

use hecaton::AssetCache;
use hecaton::prelude::*;
use hecaton_collision::{Character, Footing};
use hecaton_navigation::{AgentSize, Navigation, NavigationConfig};
use hecaton_net::NetApp;
use hecaton_scene::{Level, SceneApp};
use serde::{Deserialize, Serialize};

use crate::game::economy::Loot;
use crate::game::{CENTRE, Kind};

pub const DEFAULT: &str = "town";

/// Marks a node of a level as a place where characters start.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
struct Spawn;

#[derive(Clone)]
pub enum Terrain {
    Plain,
    Town(Level),
    File(Level),
}

/// Where characters can be in a level. It is baked once, for all the zones and bots of a process.
#[derive(Clone)]
pub struct Ground {
    pub navigation: Navigation,
    /// The places of a file's `Spawn` nodes, or `None` for the town.
    pub spawns: Option<Vec<Vec3>>,
    /// The least and the greatest x and z of a file's level.
    pub bounds: Option<(Vec2, Vec2)>,
}

impl Terrain {
    /// `town`, `plain`, or a file's path. It is loaded once for all the apps of a process.
    pub fn load(name: &str, cache: &AssetCache) -> Result<Self> {
        shared(cache, name.to_owned(), || Self::load_anew(name))
    }

    fn load_anew(name: &str) -> Result<Self> {
        Ok(match name.to_lowercase().as_str() {
            "plain" => Self::Plain,
            DEFAULT => Self::Town(crate::town::build()?),
            _ => Self::File(Level::load(name)?.skipping_unknown_components()),
        })
    }

    pub fn level(&self) -> Option<&Level> {
        match self {
            Self::Plain => None,
            Self::Town(level) | Self::File(level) => Some(level),
        }
    }

    /// Adds what a server and its clients both need.
    pub fn add_to(&self, app: &mut App) {
        let Some(level) = self.level() else {
            // Nobody on the plain has one.
            app.never_roll_back::<Footing>();
            return;
        };
        app.replicate::<Footing>().predicted().owner_only();
        app.replicate::<Loot>().once();
        app.register::<Spawn>().require::<Kind, Character>().add_level(level.clone());
    }

    /// Bakes a level. Of the town, it bakes only as much as a zone of this side uses.
    pub fn ground(&self, side_m: f32, cache: &AssetCache) -> Result<Option<Ground>> {
        shared(cache, (self.level().map(Level::hash), side_m.to_bits()), || self.bake(side_m))
    }

    fn bake(&self, side_m: f32) -> Result<Option<Ground>> {
        let Some(level) = self.level() else { return Ok(None) };
        let (mut size, is_town) = (AgentSize::default(), matches!(self, Self::Town(_)));
        // The town has no narrow gaps, so coarser cells will do.
        size.cells_per_radius = if is_town { 2 } else { size.cells_per_radius };
        let mut config = NavigationConfig::for_sizes([size]);
        let half = side_m.max(crate::town::SQUARE_M) / 2.0;
        config.bounds = is_town.then(|| (CENTRE.xz() - half, CENTRE.xz() + half));

        let mut app = App::new();
        app.insert_resource(Navigation::new(config)?).add_plugin(hecaton_navigation::plugin);
        app.register::<Spawn>().add_level(level.clone()).tick()?;
        let spawns = app.run_once(|marked: Query<&GlobalTransform, With<Spawn>>| {
            Vec::from_iter(marked.iter().map(GlobalTransform::translation))
        })?;
        let (navigation, bounds) = (app.resource::<Navigation>().clone(), level.bounds());
        if navigation.mesh().is_empty() {
            return Err(format!("the level {:?} has no ground to walk on", level.name()).into());
        }
        let corners = [-1.0, 1.0].map(|side| (bounds.center + side * bounds.half_extents).xz());
        let (spawns, bounds) = (!is_town).then(|| (spawns, corners.into())).unzip();
        Ok(Some(Ground { navigation, spawns, bounds }))
    }
}

fn shared<T: Clone + Send + Sync + 'static>(
    cache: &AssetCache,
    key: impl Eq + Hash + Send + Sync + 'static,
    make: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let made = cache.get_or_insert_with(key, OnceLock::new);
    Ok(made.get_or_init(|| make().map_err(|error| error.to_string())).clone()?)
}
