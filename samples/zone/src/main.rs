//! A sample MMO zone: a server, bot players and a full client.
//!
//! `game` is the game, and `terrain` and `town` are what it is played on. `characters` and `window` show
//! it, and `bots` play it. `commands` wrap the launcher's in the instruments of `measure`.

mod bots;
mod characters;
mod commands;
mod fir;
mod game;
mod measure;
mod terrain;
mod town;
#[cfg_attr(not(feature = "window"), path = "window/absent.rs")]
mod window;

use hecaton::prelude::*;
use hecaton_hosting::Hosted;
use hecaton_hosting::settings::{HostSettings, Within};
use hecaton_net::{Launcher, NetApp, Zone};
use serde::{Deserialize, Serialize};

use crate::characters::Wardrobe;
use crate::game::{Borders, Intent, Rules, Staging};
use crate::terrain::Terrain;
use crate::window::Screen;

/// It asks for huge pages. A tick touches a little of every connection's memory, and with small pages
/// most of those touches miss the processor's cache of addresses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// docs/operating.md says what each key means.
#[derive(Clone, Deserialize, Serialize)]
#[serde(default)]
struct Settings {
    level: String,
    mobs: Within<0, 500_000>,
    side_m: Within<16, 1016>,
    seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        let (mobs, side_m) = (Within::nearest(3000), Within::nearest(1016));
        Self { level: terrain::DEFAULT.into(), mobs, side_m, seed: 1 }
    }
}

const FLAGS: &[(&str, &str)] = &[
    ("level", "town, plain, or a glTF or baked file [default: town]"),
    ("mobs", "The number of mobs [default: 3000]"),
    ("seed", "Seeds where characters start and what they do [default: 1]"),
];

/// How a client is shown, if not as the humanoid in a window.
#[derive(Clone)]
struct Showing {
    wardrobe: Wardrobe,
    screen: Option<Screen>,
}

fn main() -> std::process::ExitCode {
    Launcher::new(game)
        .hosted_with::<Settings>(FLAGS)
        .log_summary(game::economy::summary::summarise)
        .command(commands::demo)
        .command(commands::serve)
        .command(commands::bots)
        .command(commands::join)
        .command(commands::replay)
        .command(commands::audit)
        .default_command("demo")
        .with_line(|line| {
            line.name("zone").version(env!("CARGO_PKG_VERSION")).about("A sample MMO zone")
        })
        .with_line(|line| {
            line.mut_subcommand("token", |it| it.mut_arg("minutes", |it| it.default_value("5")))
        })
        .launch()
}

fn game(app: &mut App) -> Result {
    let settings = app.resource::<Settings>().clone();
    let terrain = Terrain::load(&settings.level, app.resource())?;
    terrain.add_to(app.insert_resource(Clock::new(game::TICK_HZ)?).add_plugin(game::protocol));
    app.on_client(show);
    let Some(zone) = app.resources().get::<Zone>().cloned() else { return Ok(()) };

    let host = app.resource::<HostSettings>();
    let names = Vec::from_iter(host.zones.iter().map(|zone| &*zone.name));
    let number = names.iter().position(|&name| name == zone.name()).unwrap_or_default();
    let borders =
        Borders([number.wrapping_sub(1), number + 1].map(|at| names.get(at).map(|&it| it.into())));
    let is_first_here = host.host.first().map_or(number == 0, |first| first == zone.name());
    let side_m = settings.side_m.get() as f32;
    let rules = Rules {
        mobs: settings.mobs.get(),
        seed: settings.seed.wrapping_add(number as u64),
        side_m,
        ground: terrain.ground(side_m, app.resource())?,
        staging: app.resources().get::<Staging>().copied().unwrap_or_default(),
        paused: false,
    };
    game::install(app.stop_propagating(), rules, borders)?;
    if is_first_here {
        app.on_server(hecaton_inspect::listen_if_asked);
    }
    app.on_server(measure::server::plugin).on_server(window::serve_overlay);
    Ok(())
}

fn show(app: &mut App) -> Result {
    let usual = || -> Result<_> {
        Ok(Showing { wardrobe: Wardrobe::load(None)?, screen: Some(Screen::open(None)?) })
    };
    let Showing { wardrobe, screen } = app.resources().remove().map_or_else(usual, Ok)?;
    wardrobe.install(app.name_frames("client").insert_resource(Intent::default()))?;
    screen.map_or(Ok(()), |screen| screen.furnish(app))
}
