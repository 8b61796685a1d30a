//! Load shedding when ticks take too long, and the login queue.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton_net::{Applicant, Logins, NetApp, Server};

/// Load is the share of a tick's time that its work takes, as a mean over this long.
const WINDOW: Duration = Duration::from_secs(1);
const HIGH_LOAD: f64 = 0.85;
/// Under half the above, because one step down can double the load.
const LOW_LOAD: f64 = 0.4;
const CALM_WINDOWS: u32 = 5;

/// The resource that says how far a zone has degraded. Each step includes those before it. It goes
/// up a step for each second of ticks that take over 85% of their time, and down after five seconds
/// under 40%. Only beyond the last does the tick rate fall.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Strain {
    /// Nothing is given up.
    #[default]
    None,
    /// Distant entities are updated a half or a quarter as often, and near ones as before.
    FewerDistantUpdates,
    /// One login a frame is let in.
    SlowLogins,
    /// Snapshots go out half as often.
    FewerSnapshots,
}

const STEPS: [Strain; 4] =
    [Strain::None, Strain::FewerDistantUpdates, Strain::SlowLogins, Strain::FewerSnapshots];

/// The resource that limits how many players are let in. The rest wait in order, up to the server's
/// `login_timeout`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Door {
    /// No limit by default, beyond the server's `max_connections`.
    pub max_players: usize,
    /// 16 by default, which keeps a rush of logins from lengthening a tick.
    pub logins_per_frame: usize,
}

impl Door {
    pub(crate) fn room(&self, server: &Server) -> usize {
        self.max_players.saturating_sub(server.stats().clients)
    }
}

impl Default for Door {
    fn default() -> Self {
        Self { max_players: usize::MAX, logins_per_frame: 16 }
    }
}

/// A server's plugin for [`Strain`] and the [`Door`]. A game's own `screen_logins` system goes before
/// it, and refuses or `hold`s those that it would otherwise accept.
pub fn shed_load(door: Door) -> impl FnOnce(&mut App) {
    move |app| {
        app.insert_resource(door)
            .insert_resource(Strain::None)
            .screen_logins(admit_logins)
            .on_server(|app| _ = app.add_systems(Stage::Frame, follow_load));
    }
}

fn admit_logins(
    (door, strain, server): (Res<Door>, Res<Strain>, Res<Server>),
    mut logins: ResMut<Logins>,
) {
    let pace = if *strain >= Strain::SlowLogins { 1 } else { door.logins_per_frame };
    let mut room = door.room(&server);
    logins.set_full(room == 0);
    let admitted = logins.waiting().filter(|applicant| takes_room(applicant, &mut room));
    admitted.take(pace).for_each(|applicant| applicant.accept());
}

/// Whether `applicant` may come in, which then leaves less `room`. One with a token for an instance always
/// may: it has been invited there, or is coming back from it.
pub(crate) fn takes_room(applicant: &Applicant, room: &mut usize) -> bool {
    let is_in = *room > 0 || applicant.connection().zone.contains('/');
    *room = room.saturating_sub(1);
    is_in
}

#[derive(Default)]
struct Meter {
    worked: Duration,
    since: Option<Tick>,
    calm_windows: u32,
}

fn follow_load(
    clock: Res<Clock>,
    (mut strain, mut server): (ResMut<Strain>, ResMut<Server>),
    mut meter: Local<Meter>,
) {
    meter.worked += clock.last_frame();
    let ticks = clock.tick().0.abs_diff(meter.since.get_or_insert(clock.tick()).0);
    let allowed = clock.step().as_secs_f64() * ticks as f64;
    if allowed < WINDOW.as_secs_f64() {
        return;
    }
    let load = meter.worked.as_secs_f64() / allowed;
    let calm_windows = if load < LOW_LOAD { meter.calm_windows + 1 } else { 0 };
    *meter = Meter {
        calm_windows: calm_windows % CALM_WINDOWS,
        since: Some(clock.tick()),
        ..Meter::default()
    };
    let step = (*strain as usize + usize::from(load > HIGH_LOAD))
        .saturating_sub(usize::from(calm_windows == CALM_WINDOWS));
    let next = STEPS[step.min(STEPS.len() - 1)];
    if std::mem::replace(&mut *strain, next) != next {
        tracing::warn!(load, strain = ?next, "the load has changed");
        server.set_thinning(next >= Strain::FewerDistantUpdates);
        server.set_send_slowdown(if next >= Strain::FewerSnapshots { 2 } else { 1 });
    }
}
