//! A box of 12 x 12 sectors among 4000 entities on 82 x 82, by the index and by a linear scan.

use std::hint::black_box;

use hecaton::prelude::*;
use hecaton::spatial::{self, Category, Grid, SpatialIndex};

use crate::ecs_workload::measure;
use crate::report::Line;

const SECTOR: f32 = 12.5;
const SIDE: f32 = 82.0 * SECTOR;
/// A box this wide touches 12 sectors each way.
const WIDTH: f32 = 11.0 * SECTOR;
const QUERIES: usize = 1000;
const MOB: Category = Category::new(0);

pub fn run(threads: &Threads) -> Result {
    let mut random = fastrand::Rng::with_seed(1);
    let mut point = |side: f32| Vec3::new(random.f32() * side, 0.0, random.f32() * side);
    let mut app = App::with_threads(threads);
    app.add_plugin(spatial::plugin(Grid::new(Vec2::ZERO, Vec2::splat(SIDE), SECTOR)?));
    let spawn = |position| (position, app.spawn((Transform::from_translation(position), MOB)));
    // The scan gets the same packed layout as the index, which is its best case.
    let packed: Vec<(Vec3, Entity)> = (0..4000).map(|_| point(SIDE)).map(spawn).collect();
    let corners: Vec<_> = (0..QUERIES).map(|_| point(SIDE - WIDTH)).collect();
    app.tick()?;

    let index = app.resource::<SpatialIndex>();
    let by_index = |min: Vec3| {
        index.in_box(min, min + WIDTH, MOB).map(|found| u64::from(found.entity.id())).sum()
    };
    let by_scan = |min: Vec3| {
        let inside = |position: Vec3| position.cmpge(min).all() & position.cmple(min + WIDTH).all();
        packed
            .iter()
            .filter(|(position, _)| inside(*position))
            .map(|(_, entity)| u64::from(entity.id()))
            .sum()
    };
    for (case, query) in [("index", &by_index as &dyn Fn(Vec3) -> u64), ("scan", &by_scan)] {
        let mut sum = 0;
        let ms = measure(50, || sum = corners.iter().map(|&min| query(black_box(min))).sum());
        Line::new("spatial", case, threads, ms / QUERIES as f64, sum as f64).print()?;
    }
    Ok(())
}
