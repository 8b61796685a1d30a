//! Moves in a straight line over the mesh, from polygon to polygon.

use hecaton::prelude::*;

use super::{NavMesh, PolygonId, Portal, Spot, Through};
use crate::tile::{Side, Trapezoid};

/// In cells. A line that misses a portal by this little goes through it.
const GRAZE: f32 = 0.02;
const MAX_SLIDES: usize = 3;

/// Where a straight walk meets the edge of the mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Wall {
    /// The last point that is on the mesh.
    pub point: Vec3,
    /// The level direction in which the edge faces.
    pub normal: Vec3,
}

impl NavMesh {
    /// What stops an agent that walks straight from `from` towards `to`, or `None` if nothing does. The
    /// walk follows the ground, so the height of `to` is not used. Off the mesh, it stops at once.
    pub fn cast_ray(&self, from: Vec3, to: Vec3) -> Option<Wall> {
        let Some(start) = self.locate(from).filter(|_| to.is_finite()) else {
            return Some(Wall { point: from, normal: Vec3::ZERO });
        };
        let (end, normal) = self.walk(start, to.xz(), |_, _| {});
        normal.map(|it| Wall { point: self.point(end), normal: Vec3::new(it.x, 0.0, it.y) })
    }

    /// Walks until `to` or a wall, and returns where that is and the wall's normal. `crossed` gets each
    /// polygon that is left, with the portal.
    ///
    /// Every portal lies along an axis and is crossed outwards, so a walk never comes back to a polygon.
    #[inline]
    pub(crate) fn walk(
        &self,
        from: Spot,
        to: Vec2,
        mut crossed: impl FnMut(PolygonId, &Portal),
    ) -> (Spot, Option<Vec2>) {
        let (mut id, way, graze) = (from.polygon, to - from.at, GRAZE * self.size.cell());
        loop {
            let polygon = self.polygon(id);
            let outline = &polygon.surface.outline;
            if outline.contains(to) {
                return (Spot { polygon: id, at: to }, None);
            }
            let (share, side, outwards) = exit(outline, from.at, way);
            let at = outline.clamp(from.at + way * share.min(1.0));
            if share >= 1.0 {
                return (Spot { polygon: id, at }, None);
            }
            let mut portals = polygon.portals.clone().map(|index| &self.portals[index as usize]);
            let Some(portal) = portals.find(|it| {
                let (min, max) = (it.left.min(it.right) - graze, it.left.max(it.right) + graze);
                it.through == Through::Side(side) && (at.cmpge(min) & at.cmple(max)).all()
            }) else {
                return (Spot { polygon: id, at }, Some(-outwards.normalize()));
            };
            crossed(id, portal);
            id = portal.to;
        }
    }

    /// Like [`walk`](Self::walk), but it slides along the walls that it meets.
    #[inline]
    pub(crate) fn slide(
        &self,
        mut spot: Spot,
        mut motion: Vec2,
        mut crossed: impl FnMut(PolygonId, &Portal),
    ) -> Spot {
        for _ in 0..MAX_SLIDES {
            let to = spot.at + motion;
            let normal;
            (spot, normal) = self.walk(spot, to, &mut crossed);
            let Some(normal) = normal else { break };
            // A little off the wall, so that rounding does not make it meet the same one again.
            motion =
                (to - spot.at).reject_from_normalized(normal) + normal * GRAZE * self.size.cell();
        }
        spot
    }
}

/// The share of `way` after which a line from `from` leaves an outline, the side, and a vector out of it.
fn exit(outline: &Trapezoid, from: Vec2, way: Vec2) -> (f32, Side, Vec2) {
    let span = outline.span_at(from.y);
    // For each side, how far inside it `from` is, measured along that vector.
    let sides = [
        (from.x - span.x, Side::MinX, Vec2::new(-1.0, outline.slope.x)),
        (span.y - from.x, Side::MaxX, Vec2::new(1.0, -outline.slope.y)),
        (from.y - outline.min_z, Side::MinZ, Vec2::NEG_Y),
        (outline.max_z - from.y, Side::MaxZ, Vec2::Y),
    ];
    let mut first = (f32::INFINITY, Side::MinX, Vec2::ZERO);
    for (depth, side, outwards) in sides {
        let speed = way.dot(outwards);
        if speed > 0.0 && depth / speed < first.0 {
            first = ((depth / speed).max(0.0), side, outwards);
        }
    }
    first
}
