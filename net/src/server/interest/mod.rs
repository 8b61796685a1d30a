//! Interest management: which entities are relevant to each client.
//!
//! An entity is relevant if it is within the viewer's [`area`], or [`pinned`] by being its own, in one of
//! its groups or seen everywhere. It brings the rest of its [tree](trees) along. [`Interest::update`] makes a
//! client's view match that, and gives the slots their [`roles`]. It reads a [`Scene`], and changes only
//! the view, so all clients are updated in parallel.

mod area;
mod pinned;
mod positions;
mod roles;
mod trees;
mod update;

use hecaton::glam::Vec3;
use hecaton::hecs::Entity;
use hecaton::spatial::SpatialIndex;
pub use positions::Positions;
pub use update::Interest;

use super::state::{MAX_STALE_ROUNDS, Store};
use super::view::View;
use crate::Viewer;

/// A view waits one round between updates for each this many entities in it, which bounds their cost.
const ENTITIES_PER_ROUND: u32 = 512;

/// The world as interest sees it in one round.
pub struct Scene<'a> {
    pub store: &'a Store,
    pub index: &'a SpatialIndex,
}

impl Scene<'_> {
    /// Where a client looks from, if that entity has a position.
    pub fn eye(&self, viewer: &Viewer, client: Entity) -> Option<Vec3> {
        self.index.position(viewer.eye.unwrap_or(client))
    }

    /// Whether a view whose [`Viewer`] has not changed needs an update in this round.
    pub fn is_stale(&self, view: &View, viewer: &Viewer, eye: Option<Vec3>) -> bool {
        let (entities, waited) = (&self.store.entities, self.store.round - view.updated);
        let wait = (view.visible / ENTITIES_PER_ROUND).min(MAX_STALE_ROUNDS);
        if entities.audience_changed > view.updated {
            true
        } else if viewer.radius == f32::INFINITY {
            // Movement changes only its distance bands, and what it predicts.
            entities.population_changed > view.updated
                || (self.store.policies.has_ranged() && waited >= wait)
                || (waited >= MAX_STALE_ROUNDS && eye.is_some())
        } else {
            waited >= wait
        }
    }

    /// Whether a view holds any of a tree that has changed in this round, and so needs an update too.
    pub fn holds_regrouped(&self, view: &View) -> bool {
        let mut has_any = false;
        self.find_regrouped(view, |_| has_any = true);
        has_any
    }

    /// Calls `each` with the index of each such entity.
    fn find_regrouped(&self, view: &View, mut each: impl FnMut(u32)) {
        let forest = &self.store.forest;
        if !forest.regrouped.is_empty() {
            let stamps = (&forest.regrouped_rounds[..], self.store.round);
            view.find(&forest.regrouped, stamps, |block, lane| {
                if block.visible >> lane & 1 == 1 {
                    each(block.index[lane]);
                }
            });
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
