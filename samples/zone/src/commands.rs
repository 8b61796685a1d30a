//! What each command does: it sets up its roles, runs them, and reports.

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use hecaton::Result;
use hecaton_net::{Conditions, Identity, Ticket, TokenKey};
use hecaton_persistence::{Database, Location};

use crate::access::Access;
use crate::arguments::{Bots, DEALS_PER_S, Demo, HEADLESS_RUN, PICTURE_AFTER, Replay};
use crate::atlas::Atlas;
use crate::bots::{Crowd, Habits};
use crate::characters::Wardrobe;
use crate::check::servable_zones;
use crate::client::{self, FullClient};
use crate::cues::{Cues, Phase, finish};
use crate::game::economy::audit::Audit;
use crate::game::{Rules, SIDE_M};
use crate::report::{Report, ReportFile};
use crate::server::{Realm, ZoneServer};
use crate::settings::Settings;
use crate::terrain::Terrain;
use crate::window::Screen;

pub fn demo(demo: &Demo, settings: &Settings) -> Result {
    let wardrobe = Wardrobe::load(demo.model.as_deref())?;
    let file = ReportFile::open(demo.report.as_deref())?;
    let (screen, length) = choose_screen(demo)?;
    let folder = tempfile::tempdir().map_err(|cause| format!("cannot make a folder: {cause}"))?;
    let zone = settings.first_zone_alone((Ipv4Addr::LOCALHOST, 0).into())?;
    let (identity, key, cues) =
        (Identity::generate()?, TokenKey::generate()?, Cues::with_signals()?);
    let terrain = Terrain::load(&settings.level)?;
    let ground = terrain.ground(zone.side_m)?;
    let realm = Realm {
        terrain: terrain.clone(),
        database: Database::open(demo_database(demo, settings, folder.path()))?,
        atlas: Atlas::new(key.clone(), &[]),
        host: cues.host.clone(),
        hitches: settings.hitches.clone().unwrap_or_else(|| folder.path().into()),
        conditions: Conditions::new(demo.lag, demo.jitter, demo.loss),
        identity,
        key,
    };
    let rules = Rules {
        ground: ground.clone(),
        gathered: demo.gather.then_some(demo.players + zone.mobs),
        throng: screen.is_some() && !demo.gather,
        observer: Some(client::NAME),
        ..Rules::of(&zone)
    };
    let mut server = ZoneServer::new(&zone, rules, &realm)?;
    let access =
        Access { address: server.address, trust: realm.identity.fingerprint(), key: realm.key };
    let habits = Habits {
        count: demo.players,
        seed: zone.seed,
        deals_per_s: DEALS_PER_S,
        rejoins_per_s: 0.0,
    };
    let crowd = Crowd::new(&access, (&terrain, ground.as_ref()), habits)?;
    let mut client = FullClient::new(
        access,
        (settings.client_threads(), zone.seed),
        (&terrain, ground.as_ref()),
        wardrobe,
        screen.as_ref(),
    )?;
    client.record_to.clone_from(&demo.record);
    screen.iter().for_each(|screen| screen.watch(&mut server.app, &mut client.app));

    let conduct = |cues: &Cues| {
        cues.wait(|| cues.reached(Phase::Ready));
        if !cues.reached(Phase::Over) {
            tracing::info!("{} bots and the client have joined", demo.players);
        }
        cues.time(length);
        cues.advance(Phase::Draining);
        cues.wait(|| cues.bots_drained.get().and(cues.client_drained.get()).is_some());
        Ok(())
    };
    let report = std::thread::scope(|scope| -> Result<Report> {
        let server = cues.start(scope, "server", |cues| server.run(cues))?;
        let crowd = cues.start(scope, "bots", |cues| crowd.run(cues))?;
        cues.start(scope, "conductor", conduct)?;
        // A window needs the main thread.
        let client = cues.play(|cues| client.run(cues, screen.as_ref()));
        let (server, bots) = (finish(server), finish(crowd));
        Ok(Report { server: Some(server?), zones: None, bots: Some(bots?), client: Some(client?) })
    })?;
    report.publish(file)
}

/// The settings name a real world, which gets no bots unless `--db` asks for that.
fn demo_database(demo: &Demo, settings: &Settings, temporary: &Path) -> Location {
    if demo.zone.db.is_none() && settings.db.is_some() {
        tracing::info!("the demo leaves the `db` of the settings alone: to use it, give --db");
    }
    demo.zone.db.as_ref().map_or_else(|| temporary.join("zone.db").into(), Location::from)
}

/// Where the demo is shown, if anywhere, and for how long.
fn choose_screen(demo: &Demo) -> Result<(Option<Screen>, Option<Duration>)> {
    if let Some(picture) = &demo.screenshot {
        return Ok((Some(Screen::open(Some(picture))?), demo.seconds.or(Some(PICTURE_AFTER))));
    }
    let length = demo.seconds.unwrap_or(HEADLESS_RUN);
    match (!demo.headless).then(|| Screen::open(None)) {
        Some(Ok(window)) => return Ok((Some(window), demo.seconds)),
        Some(Err(cause)) => tracing::info!("running headless for {length:?}, because {cause}"),
        None => {}
    }
    Ok((None, Some(length)))
}

pub fn bots(bots: &Bots, settings: &Settings) -> Result {
    let file = ReportFile::open(bots.report.as_deref())?;
    let habits =
        Habits { count: bots.count, seed: 1, deals_per_s: bots.deals, rejoins_per_s: bots.rejoins };
    let (access, terrain) =
        (Access::load(bots.address, &settings.data)?, Terrain::load(&settings.level)?);
    // A bot does not know the side of the zones that it will come to.
    let crowd = Crowd::new(&access, (&terrain, terrain.ground(SIDE_M)?.as_ref()), habits)?;

    let cues = Cues::with_signals()?;
    let bots = std::thread::scope(|scope| {
        let crowd = cues.start(scope, "bots", |cues| crowd.run(cues))?;
        cues.wait(|| cues.reached(Phase::ClientJoining));
        if !cues.reached(Phase::Over) {
            tracing::info!("{} bots have joined", bots.count);
        }
        cues.time(bots.seconds);
        cues.advance(Phase::Over);
        finish(crowd)
    })?;
    Report { bots: Some(bots), ..Report::default() }.publish(file)
}

pub fn replay(replay: &Replay) -> Result {
    let wardrobe = Wardrobe::load(replay.model.as_deref())?;
    let file = ReportFile::open(replay.report.as_deref())?;
    Report {
        client: Some(client::play_back(&replay.file, replay.level.as_deref(), wardrobe)?),
        ..Report::default()
    }
    .publish(file)
}

pub fn token(name: &str, zone: Option<&str>, data: &Path) -> Result {
    zone.map(|zone| crate::settings::check_names(&[&zone.to_owned()], &[])).transpose()?;
    let ticket = Ticket::new(name).with_claims(zone.unwrap_or_default());
    Ok(writeln!(std::io::stdout(), "{}", TokenKey::load(data)?.issue(&ticket)?)?)
}

pub fn audit(database: &str) -> Result {
    let audit = Audit::of(&database.into())?;
    writeln!(std::io::stdout(), "{}", serde_json::to_string(&audit)?)?;
    audit.verdict()
}

pub fn config(settings: &Settings) -> Result {
    servable_zones(settings)?;
    Ok(write!(std::io::stdout(), "{}", settings.to_text()?)?)
}
