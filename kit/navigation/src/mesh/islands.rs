//! The parts of a mesh that no portal joins.

use hecaton::prelude::*;

use super::{Polygon, PolygonId, Portal};

#[derive(Default)]
pub struct Islands {
    /// The rectangle around each.
    pub bounds: Vec<(Vec2, Vec2)>,
    /// The polygons of the one with the most area, each with the area of those up to and including it.
    pub largest: Vec<(PolygonId, f64)>,
}

impl Islands {
    /// Sets each polygon's island.
    pub fn label(polygons: &mut [Polygon], portals: &[Portal]) -> Self {
        // Union-find, in which a parent always has a lower number than its child.
        let mut parents = Vec::from_iter(0..polygons.len());
        let root = |parents: &mut [usize], mut at: usize| {
            while parents[at] != at {
                parents[at] = parents[parents[at]];
                at = parents[at];
            }
            at
        };
        for (from, polygon) in polygons.iter().enumerate() {
            for to in polygon.portals.clone().map(|portal| portals[portal as usize].to) {
                let [one, other] = [from, to.0 as usize].map(|at| root(&mut parents, at));
                parents[one.max(other)] = one.min(other);
            }
        }

        let (mut bounds, mut areas) = (Vec::new(), Vec::new());
        for (at, parent) in parents.into_iter().enumerate() {
            let outline = polygons[at].surface.outline;
            let (min, max) = outline.bounds();
            polygons[at].island = if parent == at {
                bounds.push((min, max));
                areas.push(0.0);
                bounds.len() as u32 - 1
            } else {
                polygons[parent].island
            };
            let island = polygons[at].island as usize;
            bounds[island] = (bounds[island].0.min(min), bounds[island].1.max(max));
            areas[island] += f64::from(outline.area());
        }

        let largest = (0..).zip(areas).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(island, _)| island);
        let members = (0..).zip(&*polygons).filter(|(_, it)| Some(it.island) == largest);
        let summed = members.scan(0.0, |sum, (id, polygon)| {
            *sum += f64::from(polygon.surface.outline.area());
            Some((PolygonId(id), *sum))
        });
        Self { bounds, largest: summed.collect() }
    }
}
