//! The full client, which holds, animates and culls the whole zone: it plays, and measures its frames.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton::render::Camera;
use hecaton_net::{
    Cause, Client, ClientStats, Confirmed, Destination, Owned, PredictionStats, Remote, Status,
};

use super::cues::{Cues, DRAIN_TIMEOUT, Phase};
use super::frames::FrameMeter;
use super::report::ClientReport;
use super::{GapMeter, Sightings, mean};
use crate::characters;
use crate::game::{CENTRE, Gait, Intent, Map, Reach, Route, Script};
use crate::terrain::Ground;
use crate::window::Screen;

pub const NAME: &str = "observer";
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 120);
/// How long it waits for what has arrived to be shown. In a busy zone there is always more on the way.
const MAX_SHOWING: Duration = Duration::from_secs(1);
/// With no screen, the camera stands here and looks at the centre. It sees a third of the zone.
const LOOKOUT: Vec3 = Vec3::new(CENTRE.x, 3.0, CENTRE.z + 80.0);

/// What the client's systems have measured.
#[derive(Default)]
struct Measured {
    gaps: GapMeter,
    walked_m: Option<f64>,
}

fn check_connection(app: &App) -> Result {
    match app.resource::<Client>().status() {
        Status::Disconnected(reason) => {
            Err(format!("the client was disconnected: {reason}").into())
        }
        _ => Ok(()),
    }
}

pub struct FullClient {
    app: App,
    pub record_to: Option<PathBuf>,
}

impl FullClient {
    pub fn new(
        mut app: App,
        server: Destination,
        (ground, seed): (Option<&Ground>, u64),
        screen: Option<&Screen>,
    ) -> Self {
        let client = app.resource_mut::<Client>();
        // A lost connection spoils the figures.
        client.config.rejoin_for = Duration::ZERO;
        client.set_destination(server);
        app.insert_resource(Measured::default()).add_systems(Stage::Frame, measure_updates);
        if !screen.is_some_and(Screen::is_window) {
            let map = ground.map(|ground| Map::new(ground.navigation.clone()));
            let pilot = Autopilot { script: Script::new(seed, 0.0), route: Route::new(seed), map };
            app.insert_resource(pilot).add_systems(Stage::Tick, follow_script);
        }
        if screen.is_none() {
            app.spawn(lookout());
        }
        Self { app, record_to: None }
    }

    /// It is shown until the timed phase ends. Closing its window ends that phase.
    pub fn run(mut self, cues: &Cues, screen: Option<&Screen>) -> Result<ClientReport> {
        let (record_to, report) = (self.record_to.as_deref(), ClientReport::default());
        let mut player = Player { cues, record_to, progress: Progress::Waiting, report };
        if let Some(screen) = screen {
            screen.show(&mut self.app, |app| {
                if cues.reached(Phase::Draining) {
                    app.insert_resource(Exit);
                }
                player.frame(app)
            })?;
            if cues.reached(Phase::Timed) { cues.advance(Phase::Draining) } else { cues.stop.now() }
        } else {
            cues.wait(|| cues.reached(Phase::ClientJoining));
        }
        self.app.run_in_pool(|app| {
            let mut next_frame = Instant::now();
            while !cues.is_over() {
                player.frame(app)?;
                rest(&mut next_frame);
            }
            Ok(player.report)
        })
    }
}

/// Plays a recording, and measures the frames after it holds the whole zone.
pub fn play_back(mut app: App, file: &Path) -> Result<ClientReport> {
    app.insert_resource(Measured::default())
        .add_systems(Stage::Frame, measure_updates)
        .spawn(lookout());
    app.resource_mut::<Client>().play_back(file)?;
    app.run_in_pool(|app| {
        let (mut next_frame, mut timing, mut entities) = (Instant::now(), None::<Timing>, None);
        loop {
            match (app.resource::<Client>().status(), &mut timing) {
                (Status::Disconnected(end), Some(timing)) if end.cause() == Cause::Closed => {
                    return Ok(ClientReport { entities, ..timing.report(app) });
                }
                (Status::Disconnected(end), _) => {
                    return Err(format!("{}: {end}", file.display()).into());
                }
                (_, Some(timing)) => {
                    entities = Some(app.resource::<ClientStats>().entities);
                    timing.frame(app)?;
                }
                _ if app.resource::<ClientStats>().received.synced => {
                    timing = Some(Timing::start(app))
                }
                _ => app.update()?,
            }
            rest(&mut next_frame);
        }
    })
}

fn shows_all(app: &mut App) -> bool {
    let held = app.resource::<ClientStats>().entities;
    app.edit().entities_with::<Remote>().count() >= held
}

/// Sleeps until the next frame is due.
fn rest(next_frame: &mut Instant) {
    let now = Instant::now();
    *next_frame = now.max(*next_frame + FRAME);
    std::thread::sleep(*next_frame - now);
}

/// How far the client is through a run.
enum Progress {
    Waiting,
    Connecting,
    Syncing { logged_in: Instant },
    Showing { until: Instant },
    Ready,
    Timed(Box<Timing>),
    Draining,
    Drained,
}

struct Player<'a> {
    cues: &'a Cues,
    record_to: Option<&'a Path>,
    progress: Progress,
    report: ClientReport,
}

impl Player<'_> {
    fn frame(&mut self, app: &mut App) -> Result {
        while let Some(next) = self.next_step(app)? {
            self.progress = next;
        }
        match &mut self.progress {
            Progress::Timed(timing) => timing.frame(app)?,
            _ => app.update()?,
        }
        if self.cues.is_over() { Ok(()) } else { check_connection(app) }
    }

    fn next_step(&mut self, app: &mut App) -> Result<Option<Progress>> {
        let Self { cues, record_to, progress, report } = self;
        Ok(match progress {
            Progress::Waiting if cues.reached(Phase::ClientJoining) => {
                app.resource_mut::<Client>().join();
                record_to.iter().try_for_each(|file| app.resource_mut::<Client>().record(file))?;
                Some(Progress::Connecting)
            }
            Progress::Connecting if *app.resource::<Client>().status() == Status::Connected => {
                Some(Progress::Syncing { logged_in: Instant::now() })
            }
            Progress::Syncing { logged_in } if app.resource::<ClientStats>().received.synced => {
                report.sync_s = Some(logged_in.elapsed().as_secs_f64());
                Some(Progress::Showing { until: Instant::now() + MAX_SHOWING })
            }
            &mut Progress::Showing { until } if shows_all(app) || Instant::now() >= until => {
                cues.advance(Phase::Ready);
                Some(Progress::Ready)
            }
            Progress::Ready if cues.reached(Phase::Timed) => {
                Some(Progress::Timed(Timing::start(app).into()))
            }
            Progress::Timed(timing) if !cues.is_timed() => {
                *report = ClientReport { sync_s: report.sync_s, ..timing.report(app) };
                app.resource_mut::<Client>().finish_recording()?;
                Some(Progress::Draining)
            }
            Progress::Draining => cues.truth.get().and_then(|(truth, paused)| {
                let mismatches = *report.mismatches.insert(truth.client_mismatches(app));
                (mismatches == 0 || paused.elapsed() > DRAIN_TIMEOUT).then(|| {
                    cues.client_drained.get_or_init(|| ());
                    Progress::Drained
                })
            }),
            _ => None,
        })
    }
}

/// The frames of the timed phase.
struct Timing {
    meter: FrameMeter,
    corrected_before: u64,
    posed: usize,
    drawn: usize,
    least_drawn: Option<usize>,
}

impl Timing {
    fn start(app: &mut App) -> Self {
        app.insert_resource(Measured::default());
        let corrected_before = app.resource::<PredictionStats>().corrections;
        Self {
            meter: FrameMeter::start(app),
            corrected_before,
            posed: 0,
            drawn: 0,
            least_drawn: None,
        }
    }

    fn frame(&mut self, app: &mut App) -> Result {
        self.meter.update(app)?;
        let (posed, drawn) = characters::counts(app);
        (self.posed, self.drawn) = (self.posed + posed, self.drawn + drawn);
        self.least_drawn = Some(self.least_drawn.unwrap_or(drawn).min(drawn));
        Ok(())
    }

    fn report(&self, app: &App) -> ClientReport {
        let (meter, measured) = (&self.meter, app.resource::<Measured>());
        let frames = meter.frames as f64;
        let corrections = app.resource::<PredictionStats>().corrections - self.corrected_before;
        ClientReport {
            entities: Some(app.resource::<ClientStats>().entities),
            posed: mean(self.posed as f64, frames),
            drawn: mean(self.drawn as f64, frames),
            least_drawn: self.least_drawn,
            fps: meter.rate(frames),
            frame_ms: meter.percentiles(),
            gap_ms: measured.gaps.report(),
            walked_m: measured.walked_m,
            corrections: Some(corrections),
            stages_ms: meter.stages_ms(app),
            ..ClientReport::default()
        }
    }
}

/// What steers a client that nobody plays.
struct Autopilot {
    script: Script,
    route: Route,
    map: Option<Map>,
}

fn follow_script(
    pilot: ResMut<Autopilot>,
    own: Query<(&Transform, &Reach), With<Owned>>,
    mut intent: ResMut<Intent>,
) {
    let Autopilot { script, route, map } = pilot.into_inner();
    intent.0 = script.next();
    if let Some(((place, &reach), map)) = own.single().zip(map.as_mut()) {
        intent.0 = route.steer(intent.0, (place.translation, reach), map);
    }
}

fn lookout() -> (Transform, Camera) {
    (Transform::from_translation(LOOKOUT).looking_at(CENTRE, Vec3::Y), Camera::default())
}

fn measure_updates(
    (places, gaits): (Changes<Confirmed<Transform>>, Changes<Confirmed<Gait>>),
    characters: Query<(&Remote, &Transform, &Confirmed<Gait>)>,
    own: Query<&Transform, With<Owned>>,
    mut measured: ResMut<Measured>,
    (mut sightings, mut last_eye): (Local<Sightings>, Local<Option<Vec3>>),
) {
    let Some(eye) = own.single().map(|own| own.translation) else { return };
    let step_m = last_eye.replace(eye).map_or(0.0, |last| last.distance(eye));
    *measured.walked_m.get_or_insert(0.0) += f64::from(step_m);
    let now = Instant::now();
    let updated =
        places.changed().map(|update| update.0).chain(gaits.changed().map(|update| update.0));
    for (remote, place, &Confirmed(gait)) in updated.filter_map(|entity| characters.get(entity)) {
        if let Some(gap) = sightings.note(remote.id, gait, now) {
            measured.gaps.record(gap, eye, place.translation);
        }
    }
}
