//! `zone demo`: a server, bots and one full client in one process, taken through a measured run.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, value_parser};
use hecaton::prelude::*;
use hecaton_hosting::settings::HostSettings;
use hecaton_net::launch::{Access, Bots, Launch, Link, Listening, LoadTest, ReportFile, Serve};

use super::{PICTURE_AFTER, ground, resource};
use crate::bots::{self, Crowd, DEALS_PER_S};
use crate::characters::Wardrobe;
use crate::game::Staging;
use crate::measure::client::{self, FullClient};
use crate::measure::cues::{Cues, Phase, finish};
use crate::measure::report::Report;
use crate::measure::server::Instruments;
use crate::window::{Relay, Screen};
use crate::{Settings, Showing};

const HEADLESS_RUN: Duration = Duration::from_secs(20);

#[derive(Parser)]
#[command(
    name = "demo",
    about = "Runs a server, bot players and one full client, over QUIC on loopback"
)]
pub struct Demo {
    /// The number of bots, without the full client
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(..=16_000))]
    players: u32,
    /// The SQLite file or the postgres:// URL to save to [default: a temporary one, whatever the
    /// settings say]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<String>,
    /// Opens no window, and writes a PNG picture here after --seconds, or 3
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Records all that the full client receives
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Opens no window, and runs for --seconds, or 20
    #[arg(long)]
    headless: bool,
    /// A glTF file to dress every character in [default: a generated humanoid]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Puts everybody in one square
    #[arg(long)]
    gather: bool,
    #[command(flatten)]
    link: Link,
    /// Writes the report here, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

pub fn demo(demo: Demo, launch: &mut Launch) -> Result {
    let wardrobe = Wardrobe::load(demo.model.as_deref())?;
    let file = ReportFile::open(demo.report.as_deref())?;
    let (screen, length) = choose_screen(&demo, launch.seconds)?;
    let folder = tempfile::tempdir().map_err(|cause| format!("cannot make a folder: {cause}"))?;
    launch.data = folder.path().into();
    let mut host = resource::<HostSettings>(launch).clone();
    host.keep_first_zone_alone();
    // The settings name a real world, which gets no bots unless `--db` asks for that.
    if demo.db.is_none() && host.db.take().is_some() {
        tracing::info!("the demo leaves the `db` of the settings alone: to use it, give --db");
    }
    launch.insert(host);
    launch.insert(Staging {
        gathered: demo.gather.then_some(demo.players),
        throng: screen.is_some() && !demo.gather,
        observer: Some(client::NAME),
    });
    screen.iter().for_each(|_| launch.insert(Relay::default()));
    launch.insert(Showing { wardrobe, screen: screen.clone() });
    let instruments = Instruments::new(&launch.stop);
    launch.insert(instruments.clone());

    let play = |server| play(&demo, launch, &server, &instruments.cues, (screen.as_ref(), length));
    let report = launch.beside(&Serve::locally(demo.link), play)?;
    let server = instruments.reports.lock().pop_first().map(|(_, report)| report);
    Report { server, ..report }.publish(file)
}

/// Takes the bots and the client through the run.
fn play(
    demo: &Demo,
    launch: &Launch,
    server: &Listening,
    cues: &Cues,
    (screen, length): (Option<&Screen>, Option<Duration>),
) -> Result<Report> {
    let Settings { side_m, seed, .. } = *resource(launch);
    let ground = ground(launch, side_m.get() as f32)?;
    let crowd = Crowd::new(demo.players, seed, DEALS_PER_S, ground.as_ref());
    let mut crowd = LoadTest::new(launch, &Bots::new(server.address, demo.players), crowd)?;
    let threads = resource::<HostSettings>(launch).threads;
    let threads =
        threads.map_or_else(|| Threads::builder().build(), |it| Threads::new(it.get() as usize))?;
    let server =
        launch.destination(&server.address.to_string(), &Access::default(), client::NAME)?;
    let mut client =
        FullClient::new(launch.new_client(&threads)?, server, (ground.as_ref(), seed), screen);
    client.record_to.clone_from(&demo.record);

    let conduct = |cues: &Cues| {
        cues.wait(|| cues.reached(Phase::Ready));
        if !cues.is_over() {
            tracing::info!("{} bots and the client have joined", demo.players);
        }
        cues.time(length);
        cues.advance(Phase::Draining);
        cues.wait(|| cues.bots_drained.get().and(cues.client_drained.get()).is_some());
        Ok(())
    };
    std::thread::scope(|scope| {
        let bots = cues.start(scope, "bots", move |cues| bots::run(&mut crowd, cues))?;
        cues.start(scope, "conductor", conduct).inspect_err(|_| cues.stop.now())?;
        // A window needs the main thread.
        let client = cues.stop.after_role(|| client.run(cues, screen));
        Ok(Report { bots: Some(finish(bots)?), client: Some(client?), ..Report::default() })
    })
}

/// Where the demo is shown, if anywhere, and for how long.
fn choose_screen(
    demo: &Demo,
    seconds: Option<Duration>,
) -> Result<(Option<Screen>, Option<Duration>)> {
    if let Some(picture) = &demo.screenshot {
        return Ok((Some(Screen::open(Some(picture))?), seconds.or(Some(PICTURE_AFTER))));
    }
    let length = seconds.unwrap_or(HEADLESS_RUN);
    match (!demo.headless).then(|| Screen::open(None)) {
        Some(Ok(window)) => return Ok((Some(window), seconds)),
        Some(Err(cause)) => tracing::info!("running headless for {length:?}, because {cause}"),
        None => {}
    }
    Ok((None, Some(length)))
}
