//! A whole mesh: the polygons of all its tiles, and the portals between them.

mod islands;
mod nearest;
mod random;
mod stitch;
mod walk;

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashMap;
use hecaton::prelude::*;
pub use walk::Wall;

use crate::AgentSize;
use crate::marks::PlacedLink;
use crate::tile::{Heights, Side, Surface, Tile, Trapezoid};

/// A polygon's number in one revision of a mesh.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PolygonId(pub u32);

#[derive(Debug)]
pub struct Polygon {
    pub surface: Surface,
    pub portals: Range<u32>,
    /// No path joins polygons of different islands.
    pub island: u32,
}

/// A way between its polygon and another. A link's portal belongs to the polygon where the link ends,
/// because searches run backwards from the goal.
#[derive(Clone, Copy, Debug)]
pub struct Portal {
    /// Its ends, for one who looks out of its polygon. Left is the way that `Vec2::perp` turns.
    pub left: Vec2,
    pub right: Vec2,
    pub to: PolygonId,
    pub through: Through,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Through {
    Side(Side),
    Link(u32),
}

/// A point on the mesh.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spot {
    pub polygon: PolygonId,
    pub at: Vec2,
}

/// A copy of all that it takes to walk within one flat polygon.
#[derive(Clone, Copy, Debug)]
pub struct FlatGround {
    pub polygon: PolygonId,
    pub outline: Trapezoid,
    pub height: f32,
}

/// The ground on which the centre of an agent of one [size](AgentSize) can be. It never changes: a
/// rebuild makes a new one. Any number of threads can query it at once.
#[derive(Default)]
pub struct NavMesh {
    size: AgentSize,
    revision: u32,
    /// Each with the number of its first polygon.
    tiles: AHashMap<IVec2, (u32, Arc<Tile>)>,
    pub(crate) polygons: Vec<Polygon>,
    pub(crate) portals: Vec<Portal>,
    /// With their ends moved onto the mesh.
    pub(crate) links: Vec<PlacedLink>,
    pub(crate) least_cost: f32,
    islands: islands::Islands,
    /// What each polygon of the revision before is now, unless its tile was baked again.
    renumbered: Vec<Option<PolygonId>>,
}

hecaton::opaque_debug!(NavMesh);

impl NavMesh {
    pub(crate) fn empty(size: AgentSize) -> Self {
        Self { size, ..Self::default() }
    }

    /// The size of agent that it is for.
    pub fn size(&self) -> AgentSize {
        self.size
    }

    /// How many times it has been baked or rebuilt.
    pub fn revision(&self) -> u32 {
        self.revision
    }

    /// The number of polygons.
    pub fn len(&self) -> usize {
        self.polygons.len()
    }

    /// Whether there is nowhere to stand.
    pub fn is_empty(&self) -> bool {
        self.polygons.is_empty()
    }

    /// The corners and the cost of each polygon that may be within `radius` of `centre`, for drawing.
    pub fn polygons_near(
        &self,
        centre: Vec3,
        radius: f32,
    ) -> impl Iterator<Item = ([Vec3; 4], f32)> {
        self.candidates(centre.xz(), radius).map(|polygon| {
            let Surface { outline, cost, .. } = self.surface(polygon);
            (outline.corners().map(|at| self.point(Spot { polygon, at })), *cost)
        })
    }

    pub(crate) fn tile_count(&self) -> usize {
        self.tiles.len()
    }

    pub(crate) fn has_tile(&self, tile: IVec2) -> bool {
        self.tiles.contains_key(&tile)
    }

    #[inline]
    pub(crate) fn polygon(&self, id: PolygonId) -> &Polygon {
        &self.polygons[id.0 as usize]
    }

    #[inline]
    pub(crate) fn surface(&self, id: PolygonId) -> &Surface {
        &self.polygon(id).surface
    }

    #[inline]
    pub(crate) fn point(&self, spot: Spot) -> Vec3 {
        Vec3::new(spot.at.x, self.surface(spot.polygon).heights.at(spot.at), spot.at.y)
    }

    #[inline]
    pub(crate) fn flat_ground(&self, polygon: PolygonId) -> Option<FlatGround> {
        let Surface { outline, heights, .. } = self.surface(polygon);
        let &Heights::Flat(height) = heights else { return None };
        Some(FlatGround { polygon, outline: *outline, height })
    }

    pub(crate) fn is_same_island(&self, one: Spot, other: Spot) -> bool {
        self.polygon(one.polygon).island == self.polygon(other.polygon).island
    }

    /// What a polygon of the revision before is now.
    pub(crate) fn renumber(&self, old: PolygonId) -> Option<PolygonId> {
        self.renumbered[old.0 as usize]
    }
}
