//! The full client's role: it holds, animates and culls the whole zone, and measures its frames.

use std::time::{Duration, Instant};

use hecaton::prelude::*;
use hecaton::render::Camera;
use hecaton_net::{
    Client, ClientConfig, ClientStats, Confirmed, NetApp, Owned, PredictionStats, Remote, Status,
};

use crate::access::Access;
use crate::arguments::Zone;
use crate::characters::{self, Character, Wardrobe};
use crate::cues::{Cues, DRAIN_TIMEOUT, Phase};
use crate::game::{Gait, Intent, Kind, Script};
use crate::measure::{FrameMeter, GapMeter, Sightings};
use crate::report::ClientReport;

pub const NAME: &str = "observer";
const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 120);
/// Behind and above the character, in its own space.
const CAMERA_AT: Vec3 = Vec3::new(0.0, 3.0, 6.0);
const CAMERA_LOOKS_AT: Vec3 = Vec3::new(0.0, 1.5, -6.0);

/// What the client's systems have measured.
#[derive(Default)]
struct Measured {
    gaps: GapMeter,
    walked_m: f64,
}

pub struct FullClient {
    app: App,
    access: Access,
}

impl FullClient {
    pub fn new(access: Access, zone: &Zone, wardrobe: Wardrobe) -> Result<Self> {
        let mut app = crate::server::new_app(zone)?;
        app.name_frames("client")
            .add_client(ClientConfig::default())?
            .require::<Kind, Character>()
            .insert_resource(Script::new(zone.seed, 0.0))
            .insert_resource(Measured::default())
            .insert_resource(Intent::default())
            .add_systems(Stage::Tick, follow_script)
            .add_systems(Stage::Frame, (attach_camera, measure_updates));
        wardrobe.install(&mut app)?;
        Ok(Self { app, access })
    }

    pub fn run(mut self, cues: &Cues) -> Result<ClientReport> {
        cues.wait(|| cues.reached(Phase::ClientJoining));
        let (Access { address, trust, .. }, token) = (&self.access, self.access.token(NAME)?);
        self.app.resource_mut::<Client>().connect(*address, *trust, token)?;
        self.app.run(|app| {
            let mut player = Player { app, cues, next_frame: Instant::now() };
            player.play_until(|app| *app.resource::<Client>().status() == Status::Connected)?;
            let logged_in = Instant::now();
            player.play_until(|app| app.resource::<ClientStats>().received.synced)?;
            let sync_s = logged_in.elapsed().as_secs_f64();
            cues.advance(Phase::Ready);
            player.play_until(|_| cues.reached(Phase::Timed))?;
            let mut report = ClientReport { sync_s, ..player.measure()? };
            player.play_until(|app| {
                cues.truth.get().is_some_and(|(truth, paused)| {
                    report.mismatches = truth.client_mismatches(app);
                    report.mismatches == 0 || paused.elapsed() > DRAIN_TIMEOUT
                })
            })?;
            cues.client_drained.get_or_init(|| ());
            player.play_until(|_| false)?;
            Ok(report)
        })
    }
}

struct Player<'a> {
    app: &'a mut App,
    cues: &'a Cues,
    next_frame: Instant,
}

impl Player<'_> {
    fn play_until(&mut self, mut done: impl FnMut(&mut App) -> bool) -> Result {
        while !self.cues.reached(Phase::Over) && !done(self.app) {
            self.app.update()?;
            self.rest()?;
        }
        Ok(())
    }

    fn rest(&mut self) -> Result {
        if let Status::Disconnected(reason) = self.app.resource::<Client>().status()
            && !self.cues.reached(Phase::Over)
        {
            return Err(format!("the client was disconnected: {reason}").into());
        }
        let now = Instant::now();
        self.next_frame = now.max(self.next_frame + FRAME);
        std::thread::sleep(self.next_frame - now);
        Ok(())
    }

    fn measure(&mut self) -> Result<ClientReport> {
        self.app.insert_resource(Measured::default());
        let corrections = |app: &App| app.resource::<PredictionStats>().corrections;
        let corrected = corrections(self.app);
        let (mut meter, mut posed, mut drawn) = (FrameMeter::start(self.app), 0, 0);
        while self.cues.is_timed() {
            meter.update(self.app)?;
            let counts = characters::counts(self.app);
            (posed, drawn) = (posed + counts.0, drawn + counts.1);
            self.rest()?;
        }
        let (frames, measured) = (meter.frames.max(1) as f64, self.app.resource::<Measured>());
        Ok(ClientReport {
            entities: self.app.resource::<ClientStats>().entities,
            posed: posed as f64 / frames,
            drawn: drawn as f64 / frames,
            fps: meter.frames as f64 / meter.seconds(),
            frame_ms: meter.percentiles(),
            gap_ms: measured.gaps.report(),
            walked_m: measured.walked_m,
            corrections: corrections(self.app) - corrected,
            stages_ms: meter.stages_ms(self.app),
            ..ClientReport::default()
        })
    }
}

fn follow_script(mut script: ResMut<Script>, mut intent: ResMut<Intent>) {
    intent.0 = script.next();
}

fn attach_camera(owned: Changes<Owned>, mut commands: Commands) {
    for (character, _) in owned.added() {
        let place = Transform::from_translation(CAMERA_AT).looking_at(CAMERA_LOOKS_AT, Vec3::Y);
        commands.spawn((Parent(character), place, Camera::default()));
    }
}

fn measure_updates(
    (places, gaits): (Changes<Confirmed<Transform>>, Changes<Confirmed<Gait>>),
    characters: Query<(&Remote, &Transform, &Confirmed<Gait>)>,
    own: Query<&Transform, With<Owned>>,
    mut measured: ResMut<Measured>,
    (mut sightings, mut last_eye): (Local<Sightings>, Local<Option<Vec3>>),
) {
    let Some(eye) = own.single().map(|own| own.translation) else { return };
    measured.walked_m += last_eye.replace(eye).map_or(0.0, |last| last.distance(eye).into());
    let now = Instant::now();
    let updated =
        places.changed().map(|update| update.0).chain(gaits.changed().map(|update| update.0));
    for (remote, place, &Confirmed(gait)) in updated.filter_map(|entity| characters.get(entity)) {
        if let Some(gap) = sightings.note(remote.id, gait, now) {
            measured.gaps.record(gap, eye, place.translation);
        }
    }
}
