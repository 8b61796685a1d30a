//! Who is near whom: a grid over the ground, kept current from the change feed.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton::spatial::{self, Category, Grid, SpatialIndex};
//!
//! const PLAYER: Category = Category::new(0);
//! const MOB: Category = Category::new(1);
//!
//! let mut app = App::new();
//! app.add_plugin(spatial::plugin(Grid::new(Vec2::ZERO, Vec2::splat(1024.0), 16.0)?));
//! let wolf = app.spawn((Transform::from_xyz(10.0, 0.0, 10.0), MOB));
//! app.spawn((Transform::from_xyz(11.0, 0.0, 10.0), PLAYER));
//! app.tick()?;
//!
//! let index = app.resource::<SpatialIndex>();
//! assert_eq!(index.in_radius(Vec3::ZERO, 20.0, PLAYER | MOB).count(), 2);
//! assert_eq!(index.nearest(Vec3::splat(50.0), 100.0, MOB, |_| true).unwrap().entity, wolf);
//! # Ok::<(), hecaton::Error>(())
//! ```

mod category;
mod grid;
mod index;
mod influence;
mod row;

pub use category::{Categories, Category};
pub use grid::Grid;
pub use index::SpatialIndex;
pub use influence::{Entered, Exited, Influence};
pub use row::Neighbor;

use crate::{App, IntoSystems, Stage};

/// The systems that update the [`SpatialIndex`] and send [`Entered`] and [`Exited`], in `PostTick`.
#[derive(Clone, Copy, Debug)]
pub struct UpdateIndex;

/// Adds a [`SpatialIndex`] over `grid`. If the app has one already, it keeps it.
pub fn plugin(grid: Grid) -> impl FnOnce(&mut App) {
    move |app| {
        if app.resources().get::<SpatialIndex>().is_none() {
            let systems = (index::update_spatial_index, influence::sense_influences);
            app.insert_resource(SpatialIndex::new(grid))
                .never_roll_back::<SpatialIndex>()
                .add_systems(Stage::PostTick, systems.in_set(UpdateIndex));
        }
    }
}
