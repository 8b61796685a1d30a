//! Keeps the meshes in step with the solids, areas and links.
//!
//! Changed tiles are baked on the background threads, but the new meshes take over at a tick that is
//! fixed when the work starts. If the work is not done by then, that tick finishes it. So what agents do
//! never depends on how fast the machine is.

mod job;
mod motion;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use ahash::AHashSet;
use hecaton::prelude::*;
use hecaton::{AssetCache, Error, Name};
use hecaton_collision::{Character, Collider, Footing, Solids};
use job::{Job, TileJob};
use motion::Motion;

use crate::bake::Grid;
use crate::faults::Faults;
use crate::marks::{PlacedArea, PlacedLink};
use crate::tile::{TILE_CELLS, each_between, tiles_under};
use crate::{Agent, Area, Link, Navigation};

/// For one size: 6.5 km each way by default.
const MAX_TILES: usize = 1 << 16;
/// Beyond this many cells from the origin, a float cannot say which side of a portal a point is on.
const MAX_CELLS: f32 = 131_072.0;
/// The game time that a rebuild is given, and what each of its tiles adds.
const DELAY: Duration = Duration::from_millis(60);
const DELAY_PER_TILE: Duration = Duration::from_millis(10);

/// The resource with what has changed since the meshes were baked.
#[derive(Default)]
pub struct Rebuild {
    /// That of the `Navigation` that it belongs to.
    generation: u32,
    /// The solids that count, so that a character's is not taken for one once it is despawned.
    scenery: AHashSet<Entity>,
    motion: Motion,
    /// Each is a mesh's index and a tile's place.
    stale_tiles: BTreeSet<(usize, [i32; 2])>,
    areas: Vec<(Entity, PlacedArea)>,
    links: Vec<PlacedLink>,
    are_links_stale: bool,
    /// The areas and links that have been refused.
    left_out: AHashSet<Entity>,
    /// With the game time at which it takes over.
    running: Option<(Arc<Job>, Duration)>,
    /// The first bake, which stays in the `AssetCache` for as long as an app holds it.
    shared: Option<Arc<Job>>,
}

/// Finds the solids that belong to a character, which others avoid as they go.
type Bodies<'a> = Query<'a, Entity, Either<With<Agent>, Either<With<Character>, With<Footing>>>>;

fn is_scenery(solid: Entity, bodies: &Bodies, hierarchy: &Hierarchy) -> bool {
    !bodies.contains(solid) && !hierarchy.ancestors(solid).any(|it| bodies.contains(it))
}

/// The error for an entity that cannot be baked.
fn refusal(entity: Entity, names: &Query<&Name>, cause: &str) -> Error {
    let name = names.get(entity).map_or(format!("{entity:?}"), |it| format!("{:?}", it.as_str()));
    Error::Invalid(format!("navigation leaves out the entity {name}: {cause}"))
}

pub fn note_solids(
    (time, solids, mut navigation): (Res<Time>, Res<Solids>, ResMut<Navigation>),
    (bodies, hierarchy, names): (Bodies, Res<Hierarchy>, Query<&Name>),
    (colliders, rebuild): (Query<Entity, With<Collider>>, ResMut<Rebuild>),
    mut faults: Local<Faults>,
) -> Result {
    let (rebuild, layers) = (rebuild.into_inner(), navigation.config.layers);
    let counts = |solid| colliders.contains(solid) && is_scenery(solid, &bodies, &hierarchy);
    let mut stale = Vec::new();
    if navigation.generation == 0 {
        navigation.generation = rebuild.generation + 1;
        *rebuild = Rebuild { generation: navigation.generation, ..Rebuild::default() };
        let all = solids.near(Vec3::splat(-1e9), Vec3::splat(1e9), layers);
        let all = all.iter().filter(|it| counts(it.entity()));
        rebuild.scenery.extend(all.clone().map(|it| it.entity()));
        // Meshes that came from another app have them already.
        stale.extend(
            all.filter(|_| navigation.mesh().revision() == 0).map(|it| (it.entity(), it.bounds())),
        );
    } else {
        let changes = solids.changes().iter().filter(|it| it.layers.intersects(layers));
        let Rebuild { motion, scenery, .. } = rebuild;
        stale = motion.note(
            &time,
            changes.clone().filter(|it| counts(it.entity) || scenery.contains(&it.entity)),
        );
        for change in changes {
            _ = if counts(change.entity) {
                scenery.insert(change.entity)
            } else {
                scenery.remove(&change.entity)
            };
        }
    }
    let refused = stale.into_iter().filter_map(|(entity, bounds)| {
        Some(refusal(entity, &names, rebuild.mark(&navigation, bounds).err()?))
    });
    faults.report(Vec::from_iter(refused))
}

pub fn note_marks(
    (areas, links): (Query<(Entity, &Area)>, Query<(Entity, &Link)>),
    (world, names, navigation): (WorldTransforms, Query<&Name>, Res<Navigation>),
    mut rebuild: ResMut<Rebuild>,
    (mut placed_areas, mut placed_links): (
        Local<Vec<(Entity, PlacedArea)>>,
        Local<Vec<PlacedLink>>,
    ),
    mut faults: Local<Faults>,
) -> Result {
    let mut refused = Vec::new();
    let mut refuse = |entity, cause| refused.push((entity, cause));
    placed_areas.clear();
    for (entity, area) in &areas {
        match PlacedArea::new(area, world.get(entity)) {
            Ok(placed) => placed_areas.push((entity, placed)),
            Err(cause) => refuse(entity, cause),
        }
    }
    placed_links.clear();
    for (entity, link) in &links {
        match PlacedLink::directions(entity, link, world.get(entity)) {
            Ok(placed) => placed_links.extend(placed),
            Err(cause) => refuse(entity, cause),
        }
    }
    placed_areas.sort_by_key(|&(entity, _)| entity);
    placed_links.sort_by_key(|link| link.entity);

    if *placed_areas != rebuild.areas {
        let (old, new) =
            (std::mem::replace(&mut rebuild.areas, placed_areas.clone()), &*placed_areas);
        for (these, those) in [(&old, new), (new, &old)] {
            let is_in_both = |area: &&(Entity, PlacedArea)| {
                those.binary_search_by_key(&area.0, |it| it.0).is_ok_and(|at| those[at] == **area)
            };
            for (entity, area) in these.iter().filter(|area| !is_in_both(area)) {
                if let Err(cause) = rebuild.mark(&navigation, (area.min, area.max)) {
                    refuse(*entity, cause);
                }
            }
        }
    }
    if *placed_links != rebuild.links {
        rebuild.links.clone_from(&placed_links);
        rebuild.are_links_stale = true;
    }
    let known = std::mem::replace(&mut rebuild.left_out, refused.iter().map(|it| it.0).collect());
    let new = refused.into_iter().filter(|(entity, _)| !known.contains(entity));
    faults.report(new.map(|(entity, cause)| refusal(entity, &names, cause)))
}

pub fn rebuild_meshes(
    (time, threads, solids): (Res<Time>, Res<Threads>, Res<Solids>),
    (bodies, hierarchy, cache): (Bodies, Res<Hierarchy>, Option<Res<AssetCache>>),
    (mut navigation, mut rebuild): (ResMut<Navigation>, ResMut<Rebuild>),
) {
    if let Some((job, _)) = rebuild.running.take_if(|(_, due)| *due <= time.elapsed()) {
        navigation.meshes = job.finish().to_vec();
    }
    if rebuild.running.is_none() && (rebuild.are_links_stale || !rebuild.stale_tiles.is_empty()) {
        rebuild.are_links_stale = false;
        let tiles = std::mem::take(&mut rebuild.stale_tiles).into_iter().map(|(mesh, at)| {
            let grid = Grid::new(navigation.config.sizes[mesh], at.into());
            let (min, max) = grid.bounds();
            let mut solids = solids.near(min, max, navigation.config.layers);
            solids.retain(|it| {
                !rebuild.motion.is_moving(it.entity())
                    && is_scenery(it.entity(), &bodies, &hierarchy)
            });
            let areas = rebuild.areas.iter().map(|&(_, area)| area);
            let areas = areas.filter(|area| (area.min.cmple(max) & area.max.cmpge(min)).all());
            TileJob::new(mesh, at.into(), grid, solids, areas.collect())
        });
        let tiles = Vec::from_iter(tiles);
        let due = time.elapsed() + DELAY + DELAY_PER_TILE * tiles.len() as u32;
        let job = Job::new(navigation.meshes.clone(), tiles, rebuild.links.clone());
        if let Some(cache) = cache.filter(|_| navigation.mesh().revision() == 0) {
            let (meshes, shared) = job.finish_through(&cache);
            (navigation.meshes, rebuild.shared) = (meshes, Some(shared));
        } else if navigation.meshes.iter().all(|mesh| mesh.is_empty()) {
            // With no mesh to go on with, a level is better late than without its agents.
            navigation.meshes = job.finish().to_vec();
        } else {
            let job = Arc::new(job);
            rebuild.running = Some((job.clone(), due));
            threads.background().spawn(move || _ = job.finish());
        }
    }
    navigation.is_current = rebuild.running.is_none();
}

impl Rebuild {
    /// Notes the tiles that can see a box.
    fn mark(
        &mut self,
        navigation: &Navigation,
        (min, max): (Vec3, Vec3),
    ) -> Result<(), &'static str> {
        const TOO_LARGE: &str = "it is too large or too far out to bake: make it smaller, or set \
                                 NavigationConfig::bounds";
        let (least, most) = navigation.config.bounds.unwrap_or((Vec2::MIN, Vec2::MAX));
        for (index, mesh) in navigation.meshes.iter().enumerate() {
            let grid = Grid::new(mesh.size(), IVec2::ZERO);
            let margin = grid.margin as f32 * grid.cell;
            let (min, max) = ((min.xz() - margin).max(least), (max.xz() + margin).min(most));
            if min.cmpgt(max).any() {
                continue;
            }
            let tiles = ((max - min) / (grid.cell * TILE_CELLS as f32)).element_product();
            if tiles > MAX_TILES as f32
                || min.abs().max(max.abs()).max_element() > MAX_CELLS * grid.cell
            {
                return Err(TOO_LARGE);
            }
            for tile in each_between(tiles_under(min, max, grid.cell)) {
                let most_stale = MAX_TILES * navigation.meshes.len();
                let is_full =
                    mesh.tile_count() >= MAX_TILES || self.stale_tiles.len() >= most_stale;
                if is_full && !mesh.has_tile(tile) {
                    return Err(TOO_LARGE);
                }
                self.stale_tiles.insert((index, tile.into()));
            }
        }
        Ok(())
    }
}
