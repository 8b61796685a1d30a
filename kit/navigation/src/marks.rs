//! What a game adds to its solids to guide paths: areas that cost more or less, and links.

use hecaton::prelude::*;
use serde::{Deserialize, Serialize};

use crate::checked::{self, AMOUNT, COST};

/// A box, centred on its entity and scaled with it, in which the ground costs more or less to cross.
/// Where several overlap, the dearest counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Area {
    /// The box's size. The default, 2 m each way, is that of Blender's cube.
    pub size: Vec3,
    /// What a metre here costs, where plain ground costs 1. It is at least 0.1. From
    /// [`BLOCKED`](Self::BLOCKED) up, the ground is no part of the mesh.
    #[serde(deserialize_with = "checked::cost")]
    pub cost: f32,
}

impl Default for Area {
    fn default() -> Self {
        Self::new(Vec3::splat(2.0), 1.0)
    }
}

impl Area {
    /// The cost of ground that agents never enter.
    pub const BLOCKED: f32 = 1000.0;

    /// A box of this size and cost.
    pub fn new(size: Vec3, cost: f32) -> Self {
        Self { size, cost }
    }
}

/// A way from its entity to another point that is not walked: a jump, a ladder, a lift or a portal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Link {
    /// Where it ends, in its entity's space.
    pub to: Vec3,
    /// Whether it can be taken backwards too.
    pub both_ways: bool,
    /// What taking it costs on top of its length, in metres of plain ground.
    #[serde(deserialize_with = "checked::amount")]
    pub extra_cost: f32,
    /// How high an agent rises above the straight line, half way.
    pub arc: f32,
    /// Whether the game takes agents across. One then waits at the start, with the status
    /// [`OnLink`](crate::Status::OnLink), until [`Agent::finish_link`](crate::Agent::finish_link).
    pub manual: bool,
}

impl Link {
    /// A one-way jump.
    pub fn jump(to: Vec3) -> Self {
        Self { to, arc: 0.25 * to.xz().length(), ..Self::default() }
    }

    /// A two-way link that the game takes agents across, such as a lift.
    pub fn manual(to: Vec3) -> Self {
        Self { to, both_ways: true, manual: true, ..Self::default() }
    }
}

/// An [`Area`] in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PlacedArea {
    /// To a space in which it is the cube from -1 to 1.
    to_cube: Affine3A,
    pub min: Vec3,
    pub max: Vec3,
    pub cost: f32,
}

impl PlacedArea {
    pub fn new(area: &Area, place: Affine3A) -> Result<Self, &'static str> {
        let from_cube = place * Affine3A::from_scale(area.size / 2.0);
        let (centre, half) =
            (Vec3::from(from_cube.translation), from_cube.matrix3.abs() * Vec3::ONE);
        let to_cube = from_cube.inverse();
        if !COST.contains(&area.cost) {
            Err("its cost must be 0.1 or more")
        } else if !(from_cube.is_finite() && to_cube.is_finite()) {
            Err("its place must be finite, and its size and scale above 0 each way")
        } else {
            Ok(Self { to_cube, min: centre - half, max: centre + half, cost: area.cost })
        }
    }

    /// A box that rests on the ground holds that ground.
    pub fn holds(&self, point: Vec3) -> bool {
        let is_inside = |point| self.to_cube.transform_point3(point).abs().max_element() <= 1.0;
        is_inside(point) || is_inside(point + Vec3::Y * 0.05)
    }
}

/// One direction of a [`Link`] in the world.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PlacedLink {
    pub entity: Entity,
    pub start: Vec3,
    pub end: Vec3,
    pub link: Link,
}

impl PlacedLink {
    pub fn directions(
        entity: Entity,
        link: &Link,
        place: Affine3A,
    ) -> Result<impl Iterator<Item = Self> + use<>, &'static str> {
        let (start, end) = (place.translation.into(), place.transform_point3(link.to));
        if !(end.is_finite() && link.arc.is_finite() && AMOUNT.contains(&link.extra_cost)) {
            return Err("its ends and arc must be finite, and its extra cost from 0 to a million");
        }
        let forwards = Self { entity, start, end, link: *link };
        let backwards = link.both_ways.then_some(Self { start: end, end: start, ..forwards });
        Ok([forwards].into_iter().chain(backwards))
    }

    pub fn cost(&self) -> f32 {
        self.start.distance(self.end) + self.link.extra_cost
    }
}
