//! The zone's own commands, and the launcher's with what the zone adds to them.

mod demo;

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
pub use demo::demo;
use hecaton::AssetCache;
use hecaton::prelude::*;
use hecaton_hosting::settings::HostSettings;
use hecaton_net::launch::{self, Launch, LoadTest, ReportFile};
use hecaton_net::{Content, Owned};

use crate::bots::{Crowd, DEALS_PER_S};
use crate::characters::Wardrobe;
use crate::game::SIDE_M;
use crate::game::economy::audit::Audit;
use crate::measure::client;
use crate::measure::cues::Phase;
use crate::measure::report::Report;
use crate::measure::server::Instruments;
use crate::terrain::{self, Ground, Terrain};
use crate::window::Screen;
use crate::{Settings, Showing};

const PICTURE_AFTER: Duration = Duration::from_secs(3);

fn resource<'a, R: hecaton::Resource>(launch: &'a Launch) -> &'a R {
    launch.get().expect("a hosted launch has it")
}

fn ground(launch: &Launch, side_m: f32) -> Result<Option<Ground>> {
    let cache = resource::<AssetCache>(launch);
    Terrain::load(&resource::<Settings>(launch).level, cache)?.ground(side_m, cache)
}

#[derive(Parser)]
#[command(name = "serve", about = "Runs a server")]
pub struct Serve {
    #[command(flatten)]
    serve: launch::Serve,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

pub fn serve(Serve { serve, report }: Serve, launch: &mut Launch) -> Result {
    let (file, instruments) =
        (ReportFile::open(report.as_deref())?, Instruments::new(&launch.stop));
    instruments.cues.advance(Phase::Timed);
    launch.insert(instruments.clone());
    launch.serve(&serve)?;
    let zones = instruments.reports.lock().clone();
    let first =
        resource::<HostSettings>(launch).zones.iter().find_map(|zone| zones.get(&zone.name));
    Report {
        server: first.cloned(),
        zones: (zones.len() > 1).then_some(zones),
        ..Report::default()
    }
    .publish(file)
}

#[derive(Parser)]
#[command(name = "bots", about = "Connects bot players to a server, whose data folder it needs")]
#[command(mut_arg("count", |count| count.default_value("1000")))]
pub struct Bots {
    #[command(flatten)]
    bots: launch::Bots,
    /// How often in a second each bot tries to loot, sell or buy
    #[arg(long, default_value_t = DEALS_PER_S, value_name = "RATE", value_parser = launch::parse_rate)]
    deals: f32,
}

pub fn bots(Bots { bots, deals }: Bots, launch: &mut Launch) -> Result {
    let file = ReportFile::open(bots.report.as_deref())?;
    // A bot does not know the side of the zones that it will come to.
    let crowd = Crowd::new(bots.count, 1, deals, ground(launch, SIDE_M)?.as_ref());
    let mut test = LoadTest::new(launch, &bots, crowd)?;
    launch.stop.on_signal()?;
    test.join(&launch.stop)?;
    launch.stop.after(launch.seconds);
    let bots = Some(crate::bots::measure(&mut test, || !launch.stop.is_due())?);
    Report { bots, ..Report::default() }.publish(file)
}

#[derive(Parser)]
#[command(name = "join", about = "Plays on a server, in a window")]
pub struct Join {
    #[command(flatten)]
    join: hecaton_hosting::Join,
    /// A glTF file to dress every character in [default: a generated humanoid]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Opens no window, and writes a PNG picture here after --seconds, or 3
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
}

pub fn join(Join { join, model, screenshot }: Join, launch: &mut Launch) -> Result {
    let (wardrobe, server) = (Wardrobe::load(model.as_deref())?, join.destination(launch)?);
    launch.insert(Showing { wardrobe, screen: Some(Screen::open(screenshot.as_deref())?) });
    let mut app = launch.new_player(server, &join.player)?;
    let (stop, length) =
        (launch.stop.clone(), launch.seconds.or(screenshot.map(|_| PICTURE_AFTER)));
    let note_entry = move |own: Query<&Owned>, mut has_entered: Local<bool>| {
        if !own.is_empty() && !std::mem::replace(&mut *has_entered, true) {
            tracing::info!("joined {}", join.server);
            stop.after(length);
        }
    };
    app.add_systems(Stage::Frame, note_entry.named("note entry"));
    launch.stop.on_signal()?;
    launch.play(app)
}

/// Plays back what `demo --record` wrote, with no window, and reports the client's frames
#[derive(Parser)]
#[command(name = "replay")]
pub struct Replay {
    /// The recording
    file: PathBuf,
    /// The file of the level, if it was recorded in one [default: the town or the plain, as recorded]
    #[arg(long, value_name = "LEVEL")]
    level: Option<String>,
    /// A glTF file to dress every character in [default: a generated humanoid]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

pub fn replay(Replay { file, level, model, report }: Replay, launch: &mut Launch) -> Result {
    launch.insert(Showing { wardrobe: Wardrobe::load(model.as_deref())?, screen: None });
    let (report, recorded) = (ReportFile::open(report.as_deref())?, Content::of_recording(&file)?);
    let level = level.unwrap_or(if recorded.is_some() { terrain::DEFAULT } else { "plain" }.into());
    launch.insert(Settings { level, ..Settings::default() });
    let mut app = launch.new_client(&Threads::builder().build()?)?;
    let own = app.resources().get::<Content>();
    if Content::difference(recorded.as_ref(), own).is_some() {
        let name = recorded.as_ref().map_or("the plain", Content::name);
        if own.is_none_or(|own| own.name() != name) {
            let file = file.display();
            return Err(format!("{file} is a recording of {name}: give that as --level").into());
        }
        tracing::warn!("{name} has changed since it was recorded");
    }
    Report { client: Some(client::play_back(app, &file)?), ..Report::default() }.publish(report)
}

/// Checks a database's gold and items against its log, and exits 1 if the books do not balance
#[derive(Parser)]
#[command(name = "audit")]
pub struct Check;

pub fn audit(_: Check, launch: &mut Launch) -> Result {
    let audit = Audit::of(&hecaton_hosting::database(launch)?)?;
    writeln!(std::io::stdout(), "{}", serde_json::to_string(&audit)?)?;
    audit.verdict()
}
