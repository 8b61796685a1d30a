//! One rebuild, which any threads can work on together.

use std::sync::{Arc, OnceLock};

use hecaton::prelude::*;
use hecaton_collision::Solid;

use crate::NavMesh;
use crate::bake::{Baker, Grid};
use crate::marks::{PlacedArea, PlacedLink};
use crate::tile::Tile;

pub struct TileJob {
    mesh: usize,
    at: IVec2,
    grid: Grid,
    solids: Vec<Solid>,
    areas: Vec<PlacedArea>,
    baked: OnceLock<Arc<Tile>>,
}

impl TileJob {
    pub fn new(
        mesh: usize,
        at: IVec2,
        grid: Grid,
        solids: Vec<Solid>,
        areas: Vec<PlacedArea>,
    ) -> Self {
        Self { mesh, at, grid, solids, areas, baked: OnceLock::new() }
    }

    fn baked(&self, baker: &mut Baker) -> &Arc<Tile> {
        self.baked.get_or_init(|| baker.bake(&self.grid, &self.solids, &self.areas).into())
    }
}

pub struct Job {
    old: Vec<Arc<NavMesh>>,
    tiles: Vec<TileJob>,
    links: Vec<PlacedLink>,
    new: OnceLock<Vec<Arc<NavMesh>>>,
}

impl Job {
    pub fn new(old: Vec<Arc<NavMesh>>, tiles: Vec<TileJob>, links: Vec<PlacedLink>) -> Self {
        Self { old, tiles, links, new: OnceLock::new() }
    }

    /// Does what no other thread has begun, and returns the new meshes.
    pub fn finish(&self) -> &[Arc<NavMesh>] {
        Parallel::default().for_each_range(self.tiles.len(), |range| {
            let mut baker = Baker::default();
            self.tiles[range].iter().for_each(|tile| _ = tile.baked(&mut baker));
        });
        self.new.get_or_init(|| {
            let stitch = |(index, old): (usize, &Arc<NavMesh>)| {
                let own = self.tiles.iter().filter(|tile| tile.mesh == index);
                let baked = own.map(|tile| (tile.at, tile.baked(&mut Baker::default()).clone()));
                Arc::new(old.with_tiles(baked, &self.links))
            };
            self.old.iter().enumerate().map(stitch).collect()
        })
    }
}
