//! Collision for games. It needs no window, so a server runs it too.
//!
//! ```
//! use hecaton::prelude::*;
//! use hecaton_collision::{Collider, Controller, Footing, Solids};
//!
//! fn walk(time: Res<Time>, solids: Res<Solids>, mut all: Query<(&mut Transform, &mut Footing)>) {
//!     for (place, footing) in &mut all {
//!         let feet = &mut place.translation;
//!         Controller::default().advance(&solids, feet, footing, Vec3::X * 3.0, time.delta_secs());
//!     }
//! }
//!
//! let mut app = App::new();
//! app.add_plugin(hecaton_collision::plugin).add_systems(Stage::Tick, walk);
//! app.spawn((Transform::from_xyz(0.0, -0.5, 0.0), Collider::cuboid(Vec3::new(40.0, 1.0, 40.0))));
//! app.spawn((Transform::from_xyz(3.0, 1.0, 0.0), Collider::cuboid(Vec3::splat(2.0))));
//! let hero = app.spawn((Transform::IDENTITY, Footing::default()));
//! (0..100).try_for_each(|_| app.tick())?;
//! assert!(app.get::<Transform>(hero).unwrap().translation.x < 2.0);
//! # Ok::<(), hecaton::Error>(())
//! ```
//!
//! - An entity with a [`Collider`] is one of the [`Solids`], which rays and shapes are cast against.
//!   [`Layers`] choose among them, and a trigger sends a [`TriggerEvent`] in place of blocking.
//! - A [`Controller`] walks a character among them, and among each other [`Character`] if asked.
//! - [`Limbs`] are colliders that follow a character's joints.
//! - `hecaton-physics` adds bodies that fall and tumble.

mod cast;
mod characters;
mod collider;
mod controller;
mod convex;
mod forms;
mod indexing;
mod layers;
mod limbs;
mod movers;
mod placed;
#[cfg(feature = "net")]
mod rewind;
#[cfg(feature = "net")]
mod riding;
mod shape;
mod solid;
mod solids;
mod tree;
mod triggers;

pub use cast::Hit;
pub use characters::Character;
pub use collider::Collider;
pub use controller::{Contacts, Controller, Footing};
use hecaton::{App, IntoSystems, Stage};
pub use indexing::Indexing;
pub use layers::Layers;
pub use limbs::Limbs;
pub use solid::{Geometry, Solid, SolidChange};
pub use solids::{Solids, SolidsOn};
pub use triggers::{TriggerEvent, Visitor};

/// Brings the [`Solids`] up to date before each tick, and places all [`Limbs`] after it.
pub fn plugin(app: &mut App) {
    let index = (indexing::index_colliders, indexing::index_characters, triggers::sense_triggers);
    app.insert_resource(Solids::default())
        .register_as::<Collider, forms::ColliderForm>()
        .register_as::<Footing, forms::FootingForm>()
        .register::<Character>()
        .register::<Layers>()
        .never_roll_back::<Solids>()
        .roll_back::<TriggerEvent>()
        .require::<Limbs, hecaton_anim::OnTick>()
        .add_systems(Stage::PreTick, index.in_set(Indexing))
        .add_systems(Stage::PostTick, limbs::place_limbs);
    #[cfg(feature = "net")]
    app.add_plugin(rewind::plugin).add_plugin(riding::plugin);
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/collision.md")]
struct Manual;
