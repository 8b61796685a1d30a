//! Runs this process's zones, each on threads of its own, until it is told to stop.

use std::sync::Arc;
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use hecaton::prelude::*;
use hecaton::profiling::Recorder;
use hecaton_net::TokenKey;
use hecaton_net::launch::{Launch, Listening, Ready, Serve};

use super::Realm;
use super::plan::{Planned, plan};
use super::servers::Builder;
use crate::launcher::{database, resource};
use crate::settings::HostSettings;
use crate::{Agones, Host, Lifecycle, instances, login, process};

/// A hosted game's backend.
pub fn serve(launch: &Launch, flags: &Serve, ready: Ready) -> Result {
    let (mut settings, mut flags) = (resource::<HostSettings>(launch)?.clone(), flags.clone());
    settings.listen = flags.listen.unwrap_or(settings.listen);
    let (zones, data) = (plan(&settings, &launch.data)?, &launch.data);
    if flags.certificate.is_none() {
        (flags.certificate, flags.key) = (settings.certificate.clone(), settings.key.clone());
    }
    let (identity, _) = (flags.identity(data)?, TokenKey::load_or_create(data)?);
    let (key, host) = (launch.token_key()?.with_folder(data), Host::new());
    let metrics = settings.metrics.map(|address| host.serve_metrics(address)).transpose()?;
    let realm = Arc::new(Realm::new(settings, &zones, database(launch)?));
    let (ports, instances_recorder) = (Default::default(), Recorder::new());
    let builder =
        Builder { launch, flags: &flags, realm, host, identity, key, ports, instances_recorder };

    let hosted = Vec::from_iter(zones.iter().filter(|zone| zone.is_hosted));
    process::prepare_heap(hosted.len());
    let build = |zone: &&Planned| span(&zone.settings.name).in_scope(|| builder.zone(zone));
    let (apps, addresses): (Vec<_>, Vec<_>) = hosted.iter().map(build).collect::<Result<_>>()?;
    for (zone, address) in hosted.iter().zip(&addresses) {
        tracing::info!(zone = zone.settings.name, %address, "a zone is open");
    }
    let (first, address) = (hosted[0], addresses[0]);
    let gate = || {
        let (key, identity) = (builder.key.clone(), builder.identity.clone());
        login::Gate::new(key, identity, &first.settings.name, &first.address_at(address))
    };
    let login = builder.realm.settings.login.as_ref().filter(|_| builder.realm.hosts_first_zone);
    let login = login.map(|settings| login::Endpoint::start(settings, gate())).transpose()?;

    let mut listening = Listening::new(address, builder.identity.fingerprint());
    listening.others.extend(addresses[1..].iter().map(|it| format!("listening on {it}")));
    listening.others.extend(metrics.as_ref().map(|it| format!("metrics on {}", it.address())));
    listening.others.extend(login.as_ref().map(|it| format!("login on {}", it.url())));
    run(&builder, hosted.into_iter().zip(apps), || ready(listening))
}

fn run<'a>(
    builder: &Builder,
    zones: impl Iterator<Item = (&'a Planned, App)>,
    ready: impl FnOnce() -> Result,
) -> Result {
    let (stop, host) = (&builder.launch.stop, &builder.host);
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        let lifecycle = stop.after_role(|| -> Result<_> {
            threads.push(start(scope, builder, "watch", || {
                stop.wait(Duration::MAX);
                host.stop();
                Ok(())
            })?);
            threads.push(start(scope, builder, "instances", || {
                let build = |handle: &_, threads: &_| builder.instance(handle, threads);
                instances::run(&builder.realm, host, stop, &build)
            })?);
            for (zone, app) in zones {
                let (name, mut first) = (&zone.settings.name, Some(app));
                let play = move || {
                    let _entered = span(name).entered();
                    let mut app =
                        first.take().map_or_else(|| builder.zone(zone).map(|it| it.0), Ok)?;
                    app.run_in_pool(App::play)?;
                    tracing::info!("a zone has saved and closed");
                    Ok(())
                };
                threads.push(start(scope, builder, name, || host.supervise(name, play))?);
            }
            ready()?;
            let lifecycle = Agones::from_env()?.map(|it| join_cluster(&it, host)).transpose()?;
            stop.wait(Duration::MAX);
            Ok(lifecycle)
        });
        let finish = |thread: ScopedJoinHandle<Result>| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        let outcomes = Vec::from_iter(threads.into_iter().map(finish));
        // Only now has everything been saved.
        drop(lifecycle?);
        outcomes.into_iter().collect()
    })
}

/// Starts a thread. When it ends, in any way, so does the launch.
fn start<'scope>(
    scope: &'scope Scope<'scope, '_>,
    builder: &'scope Builder,
    name: &str,
    role: impl FnOnce() -> Result + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, Result>> {
    let run = move || {
        hecaton::profiling::name_thread();
        builder.launch.stop.after_role(role)
    };
    let started = std::thread::Builder::new().name(name.to_owned()).spawn_scoped(scope, run);
    Ok(started.map_err(|cause| format!("cannot start the thread {name:?}: {cause}"))?)
}

/// It puts a zone's name on all that its threads log.
pub fn span(zone: &str) -> tracing::Span {
    tracing::info_span!(parent: None, "in", zone)
}

/// A zone is in use for as long as it runs, so it allocates itself.
fn join_cluster(agones: &Agones, host: &Host) -> Result<Option<Lifecycle>> {
    let lifecycle = match agones.attend(host) {
        Err(_) if host.is_stopping() => return Ok(None),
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
