//! One instance that is open: its frames, and its end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton_net::launch::Stop;
use hecaton_net::{Connection, Server};
use hecaton_persistence::SaveStats;

use super::{Handle, Phase};
use crate::host::catch_panic;
use crate::metrics::InstanceFigures;
use crate::realm::{return_route, span};

/// The least that an instance waits for its first player.
const FIRST_ARRIVAL: Duration = Duration::from_secs(20);

pub struct Running {
    pub handle: Arc<Handle>,
    /// When its next frame is.
    pub due: Instant,
    app: App,
    span: tracing::Span,
    figures: InstanceFigures,
    /// When it ends, unless a player is in it before then.
    expires: Instant,
    linger: Duration,
    has_failed: bool,
}

fn fail(handle: &Handle, figures: &InstanceFigures, error: &hecaton::BoxError) {
    tracing::error!(kind = handle.zone.name(), error = error.to_string(), "an instance has failed");
    figures.failed();
}

impl Running {
    /// With the app that `build` gives, unless that fails. It ends once it has been empty for `linger`.
    pub fn open(
        handle: Arc<Handle>,
        figures: InstanceFigures,
        linger: Duration,
        build: impl FnOnce() -> Result<App>,
    ) -> Option<Self> {
        let (start, span) = (Instant::now(), span(handle.zone.route()));
        let _entered = span.clone().entered();
        let Ok(app) = catch_panic(build).inspect_err(|error| fail(&handle, &figures, error)) else {
            *handle.phase.lock() = Phase::Over("the instance could not be opened");
            return None;
        };
        figures.opened(start.elapsed());
        tracing::debug!(kind = handle.zone.name(), "an instance is open");
        *handle.phase.lock() = Phase::Open;
        let (due, expires) = (Instant::now(), Instant::now() + linger.max(FIRST_ARRIVAL));
        Some(Self { handle, due, app, span, figures, expires, linger, has_failed: false })
    }

    /// Runs a frame on `threads`, and returns whether the instance goes on.
    pub fn tick(&mut self, threads: &Threads) -> bool {
        let _entered = self.span.clone().entered();
        self.app.set_threads(threads);
        let goes_on = catch_panic(|| self.frame()).unwrap_or_else(|error| {
            fail(&self.handle, &self.figures, &error);
            self.has_failed = true;
            false
        });
        if !goes_on {
            *self.handle.phase.lock() = Phase::Over("the instance has ended");
        }
        goes_on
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
    pub fn close(self, threads: &Threads, stop: &Stop) {
        let Self { mut app, handle, span, figures, has_failed, .. } = self;
        let _entered = span.entered();
        let home = return_route(handle.zone.home());
        let close = move || {
            app.set_threads(threads);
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
    }
}
