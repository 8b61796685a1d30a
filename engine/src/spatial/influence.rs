//! Spheres that report who enters and leaves them.

use hecs::Entity;

use super::{Categories, SpatialIndex};
use crate::{EventWriter, Gather, Local, Query, Res, WorldTransforms};

/// A sphere around an entity. Indexed entities that cross it cause an [`Entered`] or an [`Exited`] at
/// the end of the tick. A despawned entity leaves; a sphere that is removed reports nothing.
///
/// ```
/// # use hecaton::{prelude::*, spatial::*};
/// const PLAYER: Category = Category::new(0);
///
/// let mut app = App::new();
/// app.add_plugin(plugin(Grid::default()));
/// app.add_systems(Stage::Frame, |mut entered: EventReader<Entered>, mut commands: Commands| {
///     entered.read().iter().for_each(|event| commands.despawn(event.entity));
/// });
/// app.spawn((Transform::IDENTITY, Influence::new(3.0, PLAYER)));
/// let unlucky = app.spawn((Transform::from_xyz(1.0, 0.0, 0.0), PLAYER));
/// app.tick()?;
/// assert!(!app.world().contains(unlucky));
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Influence {
    /// In world units, whatever the entity's scale.
    pub radius: f32,
    /// Who it notices.
    pub categories: Categories,
    inside: Vec<Entity>,
    before: Vec<Entity>,
}

impl Influence {
    /// A sphere with nobody in it yet.
    pub fn new(radius: f32, categories: impl Into<Categories>) -> Self {
        Self { radius, categories: categories.into(), inside: Vec::new(), before: Vec::new() }
    }

    /// Who was inside at the end of the last tick, sorted, without the sphere's own entity.
    pub fn inside(&self) -> &[Entity] {
        &self.inside
    }
}

/// An entity came into an [`Influence`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entered {
    /// The entity with the [`Influence`].
    pub sphere: Entity,
    /// The entity that came in.
    pub entity: Entity,
}

/// An entity is no longer in an [`Influence`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exited {
    /// The entity with the [`Influence`].
    pub sphere: Entity,
    /// The entity that went out, or was despawned.
    pub entity: Entity,
}

pub(super) fn sense_influences(
    index: Res<SpatialIndex>,
    world: WorldTransforms,
    mut spheres: Query<(Entity, &mut Influence)>,
    mut crossings: Local<Gather<Result<Entered, Exited>>>,
    (mut entered, mut exited): (EventWriter<Entered>, EventWriter<Exited>),
) {
    spheres.par_gather(&mut crossings, |(sphere, influence), out| {
        let Influence { radius, categories, inside, before } = influence;
        std::mem::swap(inside, before);
        inside.clear();
        let found = index.in_radius(world.get(sphere).translation.into(), *radius, *categories);
        found.filter(|found| found.entity != sphere).for_each(|found| inside.push(found.entity));
        inside.sort_unstable();
        if inside != before {
            out.extend(only_in(before, inside).map(|entity| Err(Exited { sphere, entity })));
            out.extend(only_in(inside, before).map(|entity| Ok(Entered { sphere, entity })));
        }
    });
    crossings
        .drain()
        .for_each(|crossing| crossing.map_or_else(|e| exited.send(e), |e| entered.send(e)));
}

fn only_in<'a>(these: &'a [Entity], sorted: &'a [Entity]) -> impl Iterator<Item = Entity> + 'a {
    these.iter().copied().filter(|entity| sorted.binary_search(entity).is_err())
}
