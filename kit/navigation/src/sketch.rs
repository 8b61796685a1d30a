//! Draws the mesh, its links and the agents' paths for an inspector.

use std::f32::consts::TAU;

use hecaton::prelude::*;
use hecaton_inspect::Sketch;

use crate::crowd::Neighbours;
use crate::marks::PlacedLink;
use crate::{Agent, Navigation, Status};

/// Only what is this near to the camera is drawn, and of that the nearest first.
const RANGE_M: f32 = 80.0;
const MAX_AGENTS: usize = 200;
const MAX_LINKS: usize = 200;
/// Lines are lifted clear of the ground.
const LIFT: Vec3 = Vec3::new(0.0, 0.06, 0.0);
const CURVE_STEPS: u8 = 12;
const ARROWHEAD_M: f32 = 0.3;

/// The mesh is the selected agent's, or else the first.
pub fn sketch_navigation(sketch: &mut Sketch, edit: &Edit, resources: &Resources) {
    let Some(navigation) = resources.get::<Navigation>() else { return };
    let (eye, selected) = (sketch.eye, sketch.selected.and_then(|it| edit.get::<Agent>(it)));
    let mesh = selected.and_then(|agent| navigation.mesh_of(agent)).unwrap_or(navigation.mesh());

    // A query would need the whole world, and the change feed would then compare all of it.
    let crowd = resources.get::<Neighbours>().into_iter();
    let bodies = crowd.flat_map(|crowd| (0..crowd.count()).map(|place| crowd.body(place)));
    let others = bodies.filter(|body| Some(body.entity) != sketch.selected);
    let others = others.filter_map(|body| Some((body.position, edit.get::<Agent>(body.entity)?)));
    for agent in selected.into_iter().chain(nearest(eye, MAX_AGENTS, others)) {
        // Long paths leave room for the mesh.
        if sketch.room() > Sketch::MAX_LINES / 2 {
            sketch_agent(sketch, agent, navigation);
        }
    }

    for link in nearest(eye, MAX_LINKS, mesh.links.iter().map(|link| (link.start, link))) {
        sketch_link(sketch, link);
    }

    let polygons = mesh.polygons_near(eye, RANGE_M).map(|(corners @ [a, b, c, d], cost)| {
        (eye.max(a.min(b).min(c).min(d)).min(a.max(b).max(c).max(d)), (corners, cost))
    });
    for ([a, b, c, d], cost) in nearest(eye, sketch.room() / 4, polygons) {
        let tint = if cost == 1.0 { color::BLUE } else { color::distinct(cost.to_bits().into()) };
        sketch.surface_path([a, b, c, d, a].map(|corner| corner + LIFT), tint);
    }
}

fn sketch_agent(sketch: &mut Sketch, agent: &Agent, navigation: &Navigation) {
    if matches!(agent.status(), Status::Unreachable | Status::OffMesh | Status::Blocked) {
        let rim = |share| Quat::from_rotation_y(TAU * share) * Vec3::X * agent.radius;
        sketch.path(curve(|share| agent.state.position + rim(share)), color::RED);
    }
    // A path is straight between its corners, so it can pass under the top of a slope.
    let points = agent.path(navigation).unwrap_or_default().points;
    sketch.path(points.into_iter().map(|point| point + LIFT), color::YELLOW);
}

fn sketch_link(sketch: &mut Sketch, &PlacedLink { start, end, link, .. }: &PlacedLink) {
    let at = |share: f32| start.lerp(end, share) + Vec3::Y * link.arc * 4.0 * share * (1.0 - share);
    sketch.path(curve(at), color::GREEN);
    let back = (at(0.9) - end).normalize_or(Vec3::Y);
    let side = back.cross(Vec3::Y).normalize_or(Vec3::X) / 2.0;
    let head = [back - side, Vec3::ZERO, back + side];
    sketch.path(head.map(|offset| end + LIFT + offset * ARROWHEAD_M), color::GREEN);
}

/// Lifted points of a curve that runs from 0 to 1.
fn curve(at: impl Fn(f32) -> Vec3) -> impl Iterator<Item = Vec3> {
    (0..=CURVE_STEPS).map(move |step| at(f32::from(step) / f32::from(CURVE_STEPS)) + LIFT)
}

/// Up to `most` of the things whose places are in range, from near to far. Height does not count
/// against the range, so that a view from far above has them too.
fn nearest<T>(eye: Vec3, most: usize, placed: impl Iterator<Item = (Vec3, T)>) -> Vec<T> {
    let in_range = placed.filter(|(place, _)| place.xz().distance(eye.xz()) < RANGE_M);
    let mut all = Vec::from_iter(in_range.map(|(place, it)| (place.distance_squared(eye), it)));
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all.into_iter().take(most).map(|(_, it)| it).collect()
}
