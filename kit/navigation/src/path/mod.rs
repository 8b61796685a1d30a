//! Paths: the search for a corridor of polygons, and the shortest line through it.

mod corridor;
mod funnel;
mod search;
mod shortcut;
mod sight;

pub use corridor::Corridor;
pub use funnel::{Corner, Turn};
use hecaton::prelude::*;
pub use search::{Outcome, Search};

use crate::mesh::{NavMesh, Spot};

/// The most corners in a row that a path is straightened past.
const MAX_SHORTCUTS: usize = 8;

/// Why there is no path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NoPath {
    /// There is no walkable ground near the start.
    #[error("there is no walkable ground near the start")]
    StartOffMesh,
    /// There is no walkable ground near the goal.
    #[error("there is no walkable ground near the goal")]
    GoalOffMesh,
    /// Nothing leads from the start to the goal.
    #[error("no way that is wide and high enough leads from the start to the goal")]
    NoWay,
}

/// A way over the mesh.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Path {
    /// The start, each corner, both ends of each link, and the goal.
    pub points: Vec<Vec3>,
}

impl Path {
    /// Its length on the map, which leaves out climbing.
    pub fn length(&self) -> f32 {
        self.points.array_windows().map(|[from, to]| from.xz().distance(to.xz())).sum()
    }
}

/// Finds whole paths at once, outside the agents' budget. It holds memory in proportion to the mesh, so
/// keep it, as in a `Local`, and use one for each thread.
#[derive(Default)]
pub struct Pathfinder {
    search: Search,
    corridor: Corridor,
}

hecaton::opaque_debug!(Pathfinder);

impl Pathfinder {
    /// A path between the points of the mesh that are nearest to `from` and `to`. Each may be as far
    /// from the mesh as the agent's height and radius together.
    pub fn path(&mut self, mesh: &NavMesh, from: Vec3, to: Vec3) -> Result<Path, NoPath> {
        let start = mesh.locate(from).ok_or(NoPath::StartOffMesh)?;
        let goal = mesh.locate(to).ok_or(NoPath::GoalOffMesh)?;
        self.search.begin(mesh, goal);
        self.search.aim(mesh, start);
        match self.search.advance(mesh, &mut { u32::MAX }, &mut self.corridor) {
            Outcome::Found => Ok(Path::along(mesh, &mut self.corridor)),
            Outcome::NoWay | Outcome::OutOfSteps => Err(NoPath::NoWay),
        }
    }
}

impl Path {
    /// Takes the corridor's start from corner to corner, to its end.
    pub(crate) fn along(mesh: &NavMesh, corridor: &mut Corridor) -> Self {
        let mut points = vec![mesh.point(corridor.start)];
        loop {
            _ = (0..MAX_SHORTCUTS).all(|_| corridor.shorten(mesh));
            let corner = corridor.corner_after(corridor.start.at, 0);
            let Some(step) = corridor.steps.get(corner.step) else { break };
            corridor.start = Spot { polygon: step.polygon, at: corner.at };
            corridor.steps.drain(..=corner.step);
            if let Turn::Link(link) = corner.turn {
                points.push(mesh.links[link as usize].start);
                corridor.start.at = mesh.links[link as usize].end.xz();
            }
            points.push(mesh.point(corridor.start));
        }
        points.push(mesh.point(corridor.goal));
        points.dedup();
        Self { points }
    }
}
