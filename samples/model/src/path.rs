//! `model path`: finds ways through a level, and tries them with the character controller.

use std::fmt::Write;
use std::path::PathBuf;

use hecaton::prelude::*;
use hecaton_collision::{Controller, Footing, Solids};
use hecaton_navigation::{
    Agent, AgentSize, Navigation, NavigationConfig, Path, Pathfinder, Status,
};
use hecaton_scene::{Level, SceneApp};
use serde_json::json;

const ARRIVED_M: f32 = 1.0;
/// A walk is given up after the time for this many times its length.
const PATIENCE: f32 = 3.0;

#[derive(clap::Args)]
pub struct FindPaths {
    file: PathBuf,
    /// Where a path starts; give one for each --to
    #[arg(long, required = true, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    pub from: Vec<Vec3>,
    /// Where it ends
    #[arg(long, required = true, value_name = "X,Y,Z", allow_hyphen_values = true, value_parser = point)]
    pub to: Vec<Vec3>,
    /// The walker's radius, in metres
    #[arg(long, default_value_t = 0.4)]
    radius: f32,
    /// Its height
    #[arg(long, default_value_t = 1.8)]
    height: f32,
    /// The highest step that it takes
    #[arg(long, default_value_t = 0.4)]
    climb: f32,
    /// The steepest slope that it walks, in degrees
    #[arg(long, default_value_t = 45.0)]
    slope: f32,
    /// Also walks each path with the character controller, and says whether it arrived
    #[arg(long)]
    walk: bool,
}

fn point(text: &str) -> Result<Vec3, &'static str> {
    let numbers: Option<Vec<f32>> = text.split(',').map(|it| it.trim().parse().ok()).collect();
    let point = numbers.and_then(|it| <[f32; 3]>::try_from(it).ok()).map(Vec3::from);
    point.filter(|it| it.is_finite()).ok_or("give three numbers, such as 1.5,0,-2")
}

impl FindPaths {
    /// Checks the walker's size.
    pub fn navigation(&self) -> Result<Navigation, hecaton::Error> {
        let mut size = AgentSize::new(self.radius, self.height);
        (size.climb, size.slope_degrees) = (self.climb, self.slope);
        Navigation::new(NavigationConfig::for_sizes([size]))
    }

    pub fn run(&self) -> Result<String> {
        let mut controller = Controller::default();
        (controller.radius, controller.height, controller.step) =
            (self.radius, self.height, self.climb);
        controller.min_flatness = self.slope.to_radians().cos() - 0.01;
        let mut app = App::new();
        app.insert_resource(self.navigation()?)
            .insert_resource(controller)
            .add_plugin(hecaton_navigation::plugin)
            .add_level(Level::load(&self.file)?.skipping_unknown_components())
            .add_systems(Stage::Tick, drive);
        app.tick().map_err(|cause| format!("{}: {cause}", self.file.display()))?;

        let (mut lines, mut pathfinder) = (String::new(), Pathfinder::default());
        for (&from, &to) in self.from.iter().zip(&self.to) {
            let path = pathfinder.path(app.resource::<Navigation>().mesh(), from, to);
            let mut line = match &path {
                Ok(path) => json!({"length_m": path.length(), "points": path.points}),
                Err(cause) => {
                    eprintln!("from {from} to {to}: {cause}");
                    json!({"length_m": null})
                }
            };
            if self.walk {
                line["arrived"] =
                    path.map_or(Ok(false), |path| self.arrives(&mut app, &path))?.into();
            }
            writeln!(lines, "{line}")?;
        }
        Ok(lines)
    }

    fn arrives(&self, app: &mut App, path: &Path) -> Result<bool> {
        let (start, goal) = (path.points[0], path.points[path.points.len() - 1]);
        let mut agent = Agent::default().with_size(self.radius, self.height).going_to(goal);
        agent.moves = false;
        let seconds = 2.0 + PATIENCE * path.length() / agent.speed;
        let walker = app.spawn((Transform::from_translation(start), agent, Footing::default()));
        for _ in 0..(seconds / app.resource::<Clock>().step().as_secs_f32()) as u64 {
            app.tick()?;
            if app.get::<Agent>(walker).is_some_and(|agent| agent.status() == Status::Arrived) {
                break;
            }
        }
        let end = app.get::<Transform>(walker).map(|place| place.translation);
        app.edit().despawn(walker)?;
        Ok(end.is_some_and(|end| end.distance(goal) <= ARRIVED_M))
    }
}

fn drive(
    (time, solids, controller): (Res<Time>, Res<Solids>, Res<Controller>),
    mut walkers: Query<(&Agent, &mut Transform, &mut Footing)>,
) {
    for (agent, place, footing) in &mut walkers {
        controller.advance_transform(&solids, place, footing, agent.velocity(), time.delta_secs());
    }
}
