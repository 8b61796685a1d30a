//! Draws the navigation mesh and the agents' paths, while the overlay is open.

use hecaton::prelude::*;
use hecaton::render::Camera;
use hecaton_navigation::{Agent, Navigation, Status};

use super::Overlay;
use crate::{Draw, SunCamera};

/// Only what is this near to a camera is drawn, and no more paths than that.
const RANGE_M: f32 = 80.0;
const MAX_PATHS: usize = 200;
/// Lines are lifted clear of the ground.
const LIFT: Vec3 = Vec3::new(0.0, 0.06, 0.0);

pub(crate) fn draw_navigation(
    (draw, overlay, navigation): (Draw, Res<Overlay>, Option<Res<Navigation>>),
    cameras: Query<&GlobalTransform, (With<Camera>, Without<SunCamera>)>,
    agents: Query<(Entity, &Agent, &GlobalTransform)>,
) {
    let Some((navigation, camera)) = navigation.filter(|_| overlay.open).zip(cameras.iter().next())
    else {
        return;
    };
    let eye = camera.translation();
    for (corners, cost) in navigation.mesh().polygons_near(eye, RANGE_M) {
        let tint = if cost == 1.0 { color::BLUE } else { color::distinct(cost.to_bits().into()) };
        (0..4).for_each(|at| draw.line(corners[at] + LIFT, corners[(at + 1) % 4] + LIFT, tint));
    }
    let near = agents.iter().filter(|(_, _, place)| place.translation().distance(eye) < RANGE_M);
    let selected = overlay.selected.and_then(|entity| agents.get(entity));
    for (_, agent, place) in near.take(MAX_PATHS).chain(selected) {
        if matches!(agent.status(), Status::Unreachable | Status::OffMesh | Status::Blocked) {
            draw.circle(place.translation() + LIFT, Vec3::Y, agent.radius, color::RED);
        }
        for &[from, to] in agent.path(&navigation).unwrap_or_default().points.array_windows() {
            draw.line(from + LIFT, to + LIFT, color::YELLOW);
        }
    }
}
