//! Makes the next revision of a mesh: it numbers the polygons, and joins openings that face each other.

use std::sync::Arc;

use hecaton::prelude::*;

use super::islands::Islands;
use super::{NavMesh, Polygon, PolygonId, Portal, Spot, Through};
use crate::marks::PlacedLink;
use crate::tile::{Opening, Side, TILE_CELLS, Tile};

impl NavMesh {
    /// This mesh with some tiles replaced, and with these links.
    pub(crate) fn with_tiles(
        &self,
        baked: impl Iterator<Item = (IVec2, Arc<Tile>)>,
        links: &[PlacedLink],
    ) -> Self {
        zone!("stitch tiles");
        let (revision, tiles) = (self.revision + 1, self.tiles.clone());
        let mut next = Self { revision, tiles, ..Self::empty(self.size) };
        next.tiles.extend(baked.map(|(at, tile)| (at, (0, tile))));
        next.tiles.retain(|_, (_, tile)| !tile.surfaces.is_empty());
        let mut order = Vec::from_iter(&mut next.tiles);
        order.sort_unstable_by_key(|(at, _)| (at.y, at.x));
        next.renumbered = vec![None; self.polygons.len()];
        for (at, (first, tile)) in &mut order {
            *first = next.polygons.len() as u32;
            if let Some((old, _)) = self.tiles.get(*at).filter(|old| Arc::ptr_eq(&old.1, tile)) {
                let ids = &mut next.renumbered[*old as usize..][..tile.surfaces.len()];
                ids.iter_mut().zip(*first..).for_each(|(id, new)| *id = Some(PolygonId(new)));
            }
            let unjoined = |surface| Polygon { surface, portals: 0..0, island: 0 };
            next.polygons.extend(tile.surfaces.iter().cloned().map(unjoined));
        }
        let order = Vec::from_iter(order.into_iter().map(|(&at, _)| at));

        let mut portals = Vec::new();
        for at in order {
            let (first, tile) = &next.tiles[&at];
            for opening in &tile.openings {
                let from = PolygonId(first + opening.surface);
                portals.extend(next.portals_in(at, from, opening).map(|portal| (from, portal)));
            }
        }
        portals.extend(links.iter().filter_map(|link| next.add_link(link)));
        portals.sort_by_key(|&(from, _)| from);
        for group in portals.chunk_by(|a, b| a.0 == b.0) {
            let start = next.portals.len() as u32;
            next.polygons[group[0].0.0 as usize].portals = start..start + group.len() as u32;
            next.portals.extend(group.iter().map(|&(_, portal)| portal));
        }
        next.least_cost = next.polygons.iter().map(|it| it.surface.cost).fold(1.0, f32::min);
        next.islands = Islands::label(&mut next.polygons, &next.portals);
        next
    }

    /// A portal for each opening that faces this one on the same storey.
    fn portals_in(
        &self,
        tile: IVec2,
        from: PolygonId,
        opening: &Opening,
    ) -> impl Iterator<Item = Portal> {
        let &Opening { side, line, .. } = opening;
        let beyond = if line % TILE_CELLS == 0 { tile + side.outwards() } else { tile };
        let facing = self.tiles.get(&beyond).into_iter().flat_map(move |(first, tile)| {
            tile.openings_on(side.opposite(), line)
                .map(move |it| (PolygonId(first + it.surface), it))
        });
        facing.filter_map(move |(to, other)| {
            let shared =
                opening.along.start.max(other.along.start)..opening.along.end.min(other.along.end);
            if shared.is_empty() {
                return None;
            }
            let [start, end] = [shared.start, shared.end]
                .map(|it| side.point(line, it).as_vec2() * self.size.cell());
            let [here, there] =
                [from, to].map(|id| self.surface(id).heights.at(start.midpoint(end)));
            let (left, right) = match side {
                Side::MaxX | Side::MinZ => (end, start),
                Side::MinX | Side::MaxZ => (start, end),
            };
            // A step is at most `climb`, and another storey is at least `height` away.
            let is_same_storey = (here - there).abs() < self.size.climb.midpoint(self.size.height);
            is_same_storey.then_some(Portal { left, right, to, through: Through::Side(side) })
        })
    }

    /// Returns its portal, unless an end is too far from the mesh.
    fn add_link(&mut self, link: &PlacedLink) -> Option<(PolygonId, Portal)> {
        let (start, end @ Spot { at, .. }) = (self.locate(link.start)?, self.locate(link.end)?);
        let through = Through::Link(self.links.len() as u32);
        self.links.push(PlacedLink { start: self.point(start), end: self.point(end), ..*link });
        Some((end.polygon, Portal { left: at, right: at, to: start.polygon, through }))
    }
}
