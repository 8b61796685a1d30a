//! What each command does: it sets up its roles, runs them, and reports.

use std::io::Write;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use hecaton::Result;
use hecaton_net::{Conditions, Identity, ServerConfig, Ticket, TokenKey};
use hecaton_persistence::Location;

use crate::access::Access;
use crate::arguments::{Bots, DEALS_PER_S, Demo, HEADLESS_RUN, PICTURE_AFTER, Serve};
use crate::bots::Crowd;
use crate::characters::Wardrobe;
use crate::client::{self, FullClient};
use crate::cues::{Cues, Phase, finish};
use crate::economy::audit::Audit;
use crate::game::Rules;
use crate::report::{Report, ReportFile};
use crate::server::ZoneServer;
use crate::window::Screen;

const DATABASE: &str = "zone.db";

pub fn demo(demo: &Demo) -> Result {
    let wardrobe = Wardrobe::load(demo.model.as_deref())?;
    let file = ReportFile::open(demo.report.as_deref())?;
    let (screen, length) = choose_screen(demo)?;
    let folder = tempfile::tempdir().map_err(|cause| format!("cannot make a folder: {cause}"))?;
    let database = demo.zone.db.clone().unwrap_or_else(|| folder.path().join(DATABASE).into());
    let identity = Identity::generate()?;
    let (trust, key) = (identity.fingerprint(), TokenKey::generate()?);
    let mut config = ServerConfig::listen((Ipv4Addr::LOCALHOST, 0).into(), identity);
    config.tokens = Some(key.clone());
    config.conditions = Conditions::new(demo.lag, demo.jitter, demo.loss);
    let (gather, town) = (demo.gather, screen.is_some() && !demo.gather);
    let rules = Rules { gather, town, observer: Some(client::NAME), ..Rules::of(&demo.zone) };
    let mut server = ZoneServer::new(&demo.zone, rules, config, &database)?;
    let access = Access { address: server.address, trust, key };
    let crowd = Crowd::new(&access, demo.players, demo.zone.seed, DEALS_PER_S)?;
    let mut client = FullClient::new(access, &demo.zone, wardrobe, screen.as_ref())?;
    screen.iter().for_each(|screen| screen.watch(&mut server.app, &mut client.app));

    let cues = Cues::default();
    let conduct = |cues: &Cues| {
        cues.wait(|| cues.reached(Phase::Ready));
        if !cues.reached(Phase::Over) {
            eprintln!("{} bots and the client have joined", demo.players);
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
        Ok(Report { server: Some(server?), bots: Some(bots?), client: Some(client?) })
    })?;
    report.publish(file)
}

/// Where the demo is shown, if anywhere, and for how long.
fn choose_screen(demo: &Demo) -> Result<(Option<Screen>, Option<Duration>)> {
    if let Some(picture) = &demo.screenshot {
        return Ok((Some(Screen::open(Some(picture))?), demo.seconds.or(Some(PICTURE_AFTER))));
    }
    let length = demo.seconds.unwrap_or(HEADLESS_RUN);
    match (!demo.headless).then(|| Screen::open(None)) {
        Some(Ok(window)) => return Ok((Some(window), demo.seconds)),
        Some(Err(cause)) => eprintln!("running headless for {length:?}, because {cause}"),
        None => {}
    }
    Ok((None, Some(length)))
}

pub fn serve(serve: &Serve) -> Result {
    let file = ReportFile::open(serve.report.as_deref())?;
    let mut config = ServerConfig::listen(serve.listen, Identity::load_or_create(&serve.data)?);
    config.tokens = Some(TokenKey::load_or_create(&serve.data)?);
    let database = serve.zone.db.clone().unwrap_or_else(|| serve.data.join(DATABASE).into());
    let server = ZoneServer::new(&serve.zone, Rules::of(&serve.zone), config, &database)?;
    writeln!(std::io::stdout(), "listening on {}", server.address)?;

    let cues = Cues::default();
    let server = std::thread::scope(|scope| {
        let server = cues.start(scope, "server", |cues| server.run(cues))?;
        cues.time(serve.seconds);
        cues.advance(Phase::Over);
        finish(server)
    })?;
    Report { server: Some(server), ..Report::default() }.publish(file)
}

pub fn bots(bots: &Bots) -> Result {
    let file = ReportFile::open(bots.report.as_deref())?;
    let crowd = Crowd::new(&Access::load(bots.address, &bots.data)?, bots.count, 1, bots.deals)?;

    let cues = Cues::default();
    let bots = std::thread::scope(|scope| {
        let crowd = cues.start(scope, "bots", |cues| crowd.run(cues))?;
        cues.wait(|| cues.reached(Phase::ClientJoining));
        if !cues.reached(Phase::Over) {
            eprintln!("{} bots have joined", bots.count);
        }
        cues.time(bots.seconds);
        cues.advance(Phase::Over);
        finish(crowd)
    })?;
    Report { bots: Some(bots), ..Report::default() }.publish(file)
}

pub fn token(name: &str, data: &Path) -> Result {
    Ok(writeln!(std::io::stdout(), "{}", TokenKey::load(data)?.issue(&Ticket::new(name))?)?)
}

pub fn audit(database: &Location) -> Result {
    let audit = Audit::of(database)?;
    writeln!(std::io::stdout(), "{}", serde_json::to_string(&audit)?)?;
    audit.verdict()
}
