//! One rebuild, which any threads can work on together.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use hecaton::AssetCache;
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

/// Tiles that are equal if they would bake to the same.
struct Inputs(Arc<[TileJob]>);

impl PartialEq for Inputs {
    fn eq(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&TileJob, &TileJob)| {
            (a.mesh, a.at, a.grid.size, a.solids.len())
                == (b.mesh, b.at, b.grid.size, b.solids.len())
                && a.areas == b.areas
                && a.solids.iter().zip(&b.solids).all(|(a, b)| a.coincides_with(b))
        };
        self.0.len() == other.0.len() && self.0.iter().zip(&*other.0).all(is_same)
    }
}

/// Sizes, solids and areas have been checked, so none has a NaN.
impl Eq for Inputs {}

impl Hash for Inputs {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|tile| (tile.at, tile.solids.len()).hash(state));
    }
}

pub struct Job {
    old: Vec<Arc<NavMesh>>,
    tiles: Arc<[TileJob]>,
    links: Vec<PlacedLink>,
    new: OnceLock<Vec<Arc<NavMesh>>>,
}

impl Job {
    pub fn new(old: Vec<Arc<NavMesh>>, tiles: Vec<TileJob>, links: Vec<PlacedLink>) -> Self {
        Self { old, tiles: tiles.into(), links, new: OnceLock::new() }
    }

    /// Does an app's first bake together with every app that has the same. Returns the meshes, and what
    /// keeps them in the cache.
    pub fn finish_through(self, cache: &AssetCache) -> (Vec<Arc<NavMesh>>, Arc<Self>) {
        let (old, tiles, links) = (self.old.clone(), self.tiles.clone(), self.links.clone());
        let shared = cache.get_or_insert_with(Inputs(tiles), || self);
        let has_same_sizes =
            old.iter().map(|it| it.size()).eq(shared.old.iter().map(|it| it.size()));
        // A link names its entity, which may be another in this app. The tiles are still the same.
        let own = Self { old, tiles: shared.tiles.clone(), links, new: OnceLock::new() };
        let job = if has_same_sizes && own.links == shared.links { &*shared } else { &own };
        (job.finish().to_vec(), shared)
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
