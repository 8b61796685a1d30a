//! The threads that open, tick and close the instances of a process.
//!
//! An instance has no thread of its own. Its app rests in a queue, and when its tick is due, whichever
//! *ticker* is free takes it, runs one frame and puts it back. A frame stays on that one thread, since
//! there are more instances than cores. So one that is slow takes up one thread and delays no other.
//! Opening and closing wait for the database, so they are *chores* for two other threads.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::launch::Stop;

use super::running::Running;
use super::{Handle, Instances};
use crate::Host;
use crate::realm::{Realm, cores};

const CHORE_THREADS: usize = 2;
/// A ticker with nothing due sleeps this long, so that the instances' sends share their port's wake-ups.
const BEAT: Duration = Duration::from_millis(2);
/// With no instance, this is how often the threads look for one, or for a stop.
const IDLE_BEAT: Duration = Duration::from_millis(25);
/// How long a stop waits for instances that hang or cannot save.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

type Build<'a> = &'a (dyn Fn(&Arc<Handle>, &Threads) -> Result<App> + Sync);

pub enum Chore {
    Open(Arc<Handle>),
    Close(Box<Running>),
}

struct Runner<'a> {
    realm: &'a Realm,
    host: &'a Host,
    stop: &'a Stop,
    build: Build<'a>,
    /// A pool of one thread for each chore thread's frames. They and the tickers start with the first instance.
    pools: OnceLock<Result<Vec<Threads>, String>>,
    stopped: OnceLock<Instant>,
}

/// Runs the realm's instances until the `stop` is due and they have saved.
pub fn run(realm: &Realm, host: &Host, stop: &Stop, build: Build) -> Result {
    let runner =
        &Runner { realm, host, stop, build, pools: OnceLock::new(), stopped: OnceLock::new() };
    std::thread::scope(|scope| -> Result {
        for number in 1..CHORE_THREADS {
            let thread = std::thread::Builder::new().name("instances".into());
            thread
                .spawn_scoped(scope, move || runner.do_chores(number))
                .inspect_err(|_| stop.now())?;
        }
        runner.do_chores(0);
        Ok(())
    })?;
    if !runner.is_late() {
        return Ok(());
    }
    Err(format!("{} instances hung or could not save their last changes", realm.instances.count())
        .into())
}

impl Runner<'_> {
    fn is_done(&self) -> bool {
        self.stop.is_due() && (self.realm.instances.count() == 0 || self.is_late())
    }

    /// Only once the stop is due.
    fn is_late(&self) -> bool {
        self.stopped.get_or_init(Instant::now).elapsed() > STOP_TIMEOUT
    }

    fn do_chores(&self, number: usize) {
        let (instances, settings) = (&self.realm.instances, &self.realm.settings);
        while !self.is_done() {
            let Ok(chore) = instances.chores.1.recv_timeout(IDLE_BEAT) else { continue };
            let pools = self.pools.get_or_init(|| self.start().map_err(|error| error.to_string()));
            let threads = pools.as_ref().map(|pools| &pools[number]).map_err(String::as_str);
            match chore {
                // The tickers may have gone.
                Chore::Open(handle) if self.stop.is_due() => instances.free(&handle),
                Chore::Open(handle) => {
                    let linger = Duration::from_secs(settings.instance_linger_s.get().into());
                    let figures = self.host.figures().instance(handle.zone.home());
                    let build = || (self.build)(&handle, threads?);
                    match Running::open(handle.clone(), figures, linger, build) {
                        Some(running) => instances.rest(running.into()),
                        None => instances.free(&handle),
                    }
                }
                Chore::Close(running) => {
                    let handle = running.handle.clone();
                    running.close(threads.expect("one has run, so they have started"), self.stop);
                    instances.free(&handle);
                }
            }
        }
    }

    /// Starts the tickers, and returns the chore threads' pools. All share one background pool.
    fn start(&self) -> Result<Vec<Threads>> {
        let tickers =
            self.realm.settings.instance_threads.map_or_else(cores, |it| it.get() as usize);
        let names = Vec::from_iter(
            (1..CHORE_THREADS + tickers).map(|number| format!("instances {number}")),
        );
        let all = names
            .iter()
            .fold(Threads::builder().pool("jobs", 1), |all, name| all.pool(name, 1))
            .build()?;
        let others = names.iter().map(|name| all.with_jobs_on(name));
        let mut pools =
            [Ok(all.clone())].into_iter().chain(others).collect::<Result<Vec<_>, _>>()?;
        for threads in pools.split_off(CHORE_THREADS) {
            let (instances, stop) = (self.realm.instances.clone(), self.stop.clone());
            threads.jobs().clone().spawn(move || tick_instances(&instances, &threads, &stop));
        }
        Ok(pools)
    }
}

fn tick_instances(instances: &Instances, threads: &Threads, stop: &Stop) {
    loop {
        if let Some(mut running) = instances.take_due() {
            match running.tick(threads) {
                true => instances.rest(running),
                false => instances.ask(Chore::Close(running)),
            }
        } else if instances.count() > 0 {
            std::thread::sleep(BEAT);
        } else if stop.wait(IDLE_BEAT) {
            return;
        }
    }
}
