//! Interest management: which entities are relevant to each client.
//!
//! An entity is relevant if it is within the viewer's [`area`], or [`pinned`] by being its own, in one of
//! its groups or seen everywhere. [`Interest::update`] makes a client's view match that. It reads a
//! [`Scene`], and changes only the view, so all clients are updated in parallel.

mod area;
mod pinned;
mod positions;
mod update;

use hecaton::glam::Vec3;
use hecaton::hecs::Entity;
use hecaton::spatial::SpatialIndex;
pub use positions::Positions;
pub use update::Interest;

use super::state::{Entities, MAX_STALE_ROUNDS};
use super::view::View;
use crate::Viewer;

/// A view waits one round between updates for each this many entities in it, which bounds their cost.
const ENTITIES_PER_ROUND: u32 = 512;

/// The world as interest sees it in one round.
pub struct Scene<'a> {
    pub entities: &'a Entities,
    pub index: &'a SpatialIndex,
    pub round: u32,
}

impl Scene<'_> {
    /// Where a client looks from, if that entity has a position.
    pub fn eye(&self, viewer: &Viewer, client: Entity) -> Option<Vec3> {
        self.index.position(viewer.eye.unwrap_or(client))
    }

    /// Whether a view whose [`Viewer`] has not changed needs an update in this round.
    pub fn is_stale(&self, view: &View, viewer: &Viewer, eye: Option<Vec3>) -> bool {
        let waited = self.round - view.updated;
        if self.entities.audience_changed > view.updated {
            true
        } else if viewer.radius == f32::INFINITY {
            // Movement changes only its distance bands.
            self.entities.population_changed > view.updated
                || (waited >= MAX_STALE_ROUNDS && eye.is_some())
        } else {
            waited >= (view.visible / ENTITIES_PER_ROUND).min(MAX_STALE_ROUNDS)
        }
    }

    /// A sort key that puts neighbours together. It goes up one strip of sectors and down the next.
    pub fn locality(&self, eye: Option<Vec3>) -> u32 {
        let sector = eye.map(|eye| self.index.grid().sector_of(eye));
        let (column, strip) =
            sector.map_or((0, 0), |(column, row)| (column as u16, row as u32 / 2));
        strip << 16 | u32::from(if strip % 2 == 0 { column } else { !column })
    }
}
