//! `zone serve`: this process's zones, each on threads of its own, until it is told to stop.

use std::io::Write;

use hecaton::Result;
use hecaton_hosting::{Agones, Lifecycle};
use hecaton_net::{Conditions, Identity, TokenKey};
use hecaton_persistence::Database;

use crate::arguments::Serve;
use crate::atlas::Atlas;
use crate::check::servable_zones;
use crate::cues::{Cues, Phase, finish};
use crate::game::Rules;
use crate::report::{Report, ReportFile};
use crate::server::{Realm, ZoneServer};
use crate::settings::{Settings, Zone};
use crate::terrain::Terrain;

pub fn serve(serve: &Serve, settings: &Settings) -> Result {
    let (zones, data) = (servable_zones(settings)?, &settings.data);
    let (file, agones) = (ReportFile::open(serve.report.as_deref())?, Agones::from_env()?);
    let cues = Cues::with_signals()?;
    let (identity, key) = (Identity::load_or_create(data)?, TokenKey::load_or_create(data)?);
    let metrics = settings.metrics.map(|address| cues.host.serve_metrics(address)).transpose()?;
    let terrain = Terrain::load(&settings.level)?;
    let ground = terrain.ground(settings.side_m.get() as f32)?;
    let realm = Realm {
        terrain,
        database: Database::open(settings.database())?,
        atlas: Atlas::new(key.clone(), &zones),
        host: cues.host.clone(),
        hitches: settings.hitches.clone().unwrap_or_else(|| data.join("hitches")),
        conditions: Conditions::default(),
        identity,
        key,
    };
    let rules = |zone: &Zone| Rules { ground: ground.clone(), ..Rules::of(zone) };
    let hosted = zones.iter().filter(|zone| zone.is_hosted);
    let build = |zone: &Zone| -> Result<ZoneServer> {
        let mut server = span(zone).in_scope(|| ZoneServer::new(zone, rules(zone), &realm))?;
        if hosted.clone().next().is_some_and(|first| first.name == zone.name) {
            hecaton_inspect::listen_if_asked(&mut server.app)?;
        }
        Ok(server)
    };
    crate::heap::prepare_for(hosted.clone().count());
    let servers =
        hosted.clone().map(|zone| Ok((zone, build(zone)?))).collect::<Result<Vec<_>>>()?;
    let mut out = std::io::stdout();
    for (zone, server) in &servers {
        writeln!(out, "listening on {}", server.address)?;
        tracing::info!(zone = zone.name, address = %server.address, "a zone is open");
    }
    metrics.iter().try_for_each(|metrics| writeln!(out, "metrics on {}", metrics.address()))?;

    let reports = std::thread::scope(|scope| {
        let start = |(zone, server): (&Zone, ZoneServer)| {
            // After a failure it comes back on the same port.
            let (zone, mut first) = (Zone { listen: server.address, ..zone.clone() }, Some(server));
            cues.start(scope, &zone.name.clone(), move |cues| {
                let run = || {
                    let server = first.take().map_or_else(|| build(&zone), Ok)?;
                    let _entered = span(&zone).entered();
                    server.run(cues).inspect(|_| tracing::info!("a zone has saved and closed"))
                };
                cues.host.supervise(&zone.name, run)
            })
        };
        let running = servers.into_iter().map(start).collect::<Result<Vec<_>>>();
        let lifecycle = agones.map(|agones| join_cluster(&agones, &cues)).transpose();
        if running.is_ok() && lifecycle.is_ok() {
            cues.time(serve.seconds);
        }
        cues.advance(Phase::Over);
        let reports: Vec<_> = running?.into_iter().map(finish).collect();
        // Only now has everything been saved.
        drop(lifecycle?);
        reports.into_iter().collect::<Result<Vec<_>>>()
    })?;
    let server = reports.first().cloned();
    let names = hosted.clone().map(|zone| zone.name.clone());
    let zones = (reports.len() > 1).then(|| names.zip(reports).collect());
    Report { server, zones, ..Report::default() }.publish(file)
}

/// It puts the zone's name on all that its threads log.
fn span(zone: &Zone) -> tracing::Span {
    tracing::info_span!(parent: None, "in", zone = zone.name)
}

/// A zone is in use for as long as it runs, so it allocates itself.
fn join_cluster(agones: &Agones, cues: &Cues) -> Result<Option<Lifecycle>> {
    let lifecycle = match agones.attend(&cues.host) {
        Err(_) if cues.host.is_stopping() => return Ok(None),
        attended => attended?,
    };
    agones.allocate()?;
    match agones.game_server() {
        Ok(own) => {
            tracing::info!(name = own.name, address = own.address, ports = ?own.ports, "allocated")
        }
        Err(error) => tracing::warn!("{error}"),
    }
    Ok(Some(lifecycle))
}
