//! Opens, ticks and closes the instances of a process.
//!
//! An instance has no thread of its own. Its app rests in a list, and when its tick is due it is moved
//! into a job on the pool that all instances share, which puts it back. So one that is slow takes up one
//! thread and delays no other. Opening and closing wait for the database, so they are *chores* for two
//! threads outside that pool.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::launch::Stop;
use hecaton_net::{Connection, Server};
use hecaton_persistence::SaveStats;
use parking_lot::Mutex;

use super::{Handle, Instances, Phase};
use crate::Host;
use crate::host::catch_panic;
use crate::metrics::InstanceFigures;
use crate::realm::{Realm, cores, return_route, span};

const CHORE_THREADS: usize = 2;
/// Ticks start on this grid, so that the instances' sends share their port's wake-ups.
const BEAT: Duration = Duration::from_millis(2);
/// With no instance, this is how often the threads look for a stop.
const IDLE_BEAT: Duration = Duration::from_millis(25);
/// The least that an instance waits for its first player.
const FIRST_ARRIVAL: Duration = Duration::from_secs(20);
/// How long a stop waits for instances that hang or cannot save.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

type Open<'a> = &'a (dyn Fn(&Arc<Handle>, &Threads) -> Result<App> + Sync);

pub enum Chore {
    Open(Arc<Handle>),
    Close(Box<Running>),
}

pub struct Running {
    app: App,
    handle: Arc<Handle>,
    span: tracing::Span,
    figures: InstanceFigures,
    due: Instant,
    /// When it ends, unless a player is in it before then.
    expires: Instant,
    linger: Duration,
    has_failed: bool,
}

struct Runner<'a> {
    realm: &'a Realm,
    host: &'a Host,
    stop: &'a Stop,
    open: Open<'a>,
    /// They start with the first instance.
    threads: OnceLock<Result<Threads, String>>,
    resting: Arc<Mutex<Vec<Box<Running>>>>,
    stopped: OnceLock<Instant>,
}

/// Runs the realm's instances until the `stop` is due and they have saved.
pub fn run(realm: &Realm, host: &Host, stop: &Stop, open: Open) -> Result {
    let (threads, resting, stopped) = Default::default();
    let runner = Runner { realm, host, stop, open, threads, resting, stopped };
    std::thread::scope(|scope| -> Result {
        for _ in 0..CHORE_THREADS {
            let thread = std::thread::Builder::new().name("instance chores".into());
            thread.spawn_scoped(scope, || runner.do_chores()).inspect_err(|_| stop.now())?;
        }
        runner.start_ticks();
        Ok(())
    })?;
    match realm.instances.count() {
        0 => Ok(()),
        count => Err(format!("{count} instances hung or could not save their last changes").into()),
    }
}

impl Runner<'_> {
    fn is_done(&self) -> bool {
        let is_late = || self.stopped.get_or_init(Instant::now).elapsed() > STOP_TIMEOUT;
        self.stop.is_due() && (self.realm.instances.count() == 0 || is_late())
    }

    fn start_ticks(&self) {
        while !self.is_done() {
            let Some(Ok(threads)) = self.threads.get() else {
                std::thread::sleep(IDLE_BEAT);
                continue;
            };
            let now = Instant::now();
            let due = Vec::from_iter(self.resting.lock().extract_if(.., |it| it.due <= now));
            for running in due {
                let (instances, resting) = (self.realm.instances.clone(), self.resting.clone());
                threads.jobs().spawn(move || running.tick(&instances, &resting));
            }
            std::thread::sleep(if self.realm.instances.count() > 0 { BEAT } else { IDLE_BEAT });
        }
    }

    fn do_chores(&self) {
        while !self.is_done() {
            let ended = match self.realm.instances.chores.1.recv_timeout(IDLE_BEAT) {
                Ok(Chore::Open(handle)) => self.open(&handle).is_err().then_some(handle),
                Ok(Chore::Close(running)) => Some(running.close(self.stop)),
                Err(_) => None,
            };
            ended
                .into_iter()
                .for_each(|handle| self.realm.instances.slots.lock()[handle.slot] = None);
        }
    }

    fn open(&self, handle: &Arc<Handle>) -> Result {
        let (span, settings) = (span(handle.zone.route()), &self.realm.settings);
        let count = settings.instance_threads.map_or_else(cores, |count| count.get() as usize);
        let threads = self.threads.get_or_init(|| Threads::new(count).map_err(|it| it.to_string()));
        let (start, figures) = (Instant::now(), self.host.figures().instance(handle.zone.home()));
        let opened = catch_panic(|| span.in_scope(|| (self.open)(handle, &threads.clone()?)));
        let app = opened.inspect_err(|error| {
            *handle.phase.lock() = Phase::Over("the instance could not be opened");
            span.in_scope(|| fail(handle, &figures, error));
        })?;
        let (now, linger) =
            (Instant::now(), Duration::from_secs(settings.instance_linger_s.get().into()));
        figures.opened(now - start);
        span.in_scope(|| tracing::debug!(kind = handle.zone.name(), "an instance is open"));
        *handle.phase.lock() = Phase::Open;
        let (handle, expires) = (handle.clone(), now + linger.max(FIRST_ARRIVAL));
        let running =
            Running { app, handle, span, figures, due: now, expires, linger, has_failed: false };
        self.resting.lock().push(running.into());
        Ok(())
    }
}

fn fail(handle: &Handle, figures: &InstanceFigures, error: &hecaton::BoxError) {
    tracing::error!(kind = handle.zone.name(), error = error.to_string(), "an instance has failed");
    figures.failed();
}

impl Running {
    fn tick(mut self: Box<Self>, instances: &Instances, resting: &Mutex<Vec<Box<Self>>>) {
        let _entered = self.span.clone().entered();
        match catch_panic(|| self.frame()) {
            Ok(true) => return resting.lock().push(self),
            Ok(false) => {}
            Err(error) => {
                fail(&self.handle, &self.figures, &error);
                self.has_failed = true;
            }
        }
        *self.handle.phase.lock() = Phase::Over("the instance has ended");
        instances.ask(Chore::Close(self));
    }

    /// Returns whether the instance goes on.
    fn frame(&mut self) -> Result<bool> {
        let (start, before) = (Instant::now(), self.app.resource::<Clock>().tick());
        self.app.update()?;
        let (clock, stats) = (self.app.resource::<Clock>(), self.app.resource::<Server>().stats());
        self.due = start + clock.until_next_frame();
        self.figures.ran(clock.tick().0.saturating_sub(before.0), stats.clients);
        if stats.clients + stats.waiting > 0 {
            self.expires = start + self.linger;
        }
        // While the database is away, the instance is all that holds its last changes.
        let is_saved = self.app.resources().get::<SaveStats>().is_none_or(|it| it.backlog == 0);
        Ok(!self.app.is_exiting() && (start <= self.expires || !is_saved))
    }

    /// Saves, and sends its players home, unless that is stopping too.
    fn close(self, stop: &Stop) -> Arc<Handle> {
        let Self { mut app, handle, span, figures, has_failed, .. } = self;
        let _entered = span.entered();
        let home = return_route(handle.zone.home());
        let close = move || {
            let clients = Vec::from_iter(app.edit().entities_with::<Connection>());
            for client in clients.into_iter().filter(|_| !stop.is_due()) {
                app.resource::<Server>().send_on(client, None, &home);
            }
            // After a failure, the drop saves the last whole tick.
            if has_failed { Ok(()) } else { app.insert_resource(Exit).play() }
        };
        match catch_panic(close) {
            Ok(()) => tracing::debug!(kind = handle.zone.name(), "an instance has closed"),
            Err(error) => fail(&handle, &figures, &error),
        }
        handle
    }
}
