//! The `Query` parameter: loops, and lookup by entity.

use std::marker::PhantomData;

use hecs::{Entity, QueryShared};

use super::rows::{Rows, RowsState};
use super::{QueryData, QueryFilter, QueryIter};
use crate::SystemParam;
use crate::system::context::Context;
use crate::system::erased::{Missing, Setup};

/// The components `Q` of every entity that has them and passes the filter `F`.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Player;
/// struct Target(Entity);
/// struct Speed(f32);
///
/// fn chase(
///     time: Res<Time>,
///     players: Query<&Transform, With<Player>>,
///     mut mobs: Query<(&mut Transform, &Target, Option<&Speed>), Without<Player>>,
/// ) {
///     for (transform, target, speed) in &mut mobs {
///         if let Some(player) = players.get(target.0) {
///             let reach = speed.map_or(1.0, |speed| speed.0) * time.delta_secs();
///             transform.translation = transform.translation.move_towards(player.translation, reach);
///         }
///     }
/// }
/// # App::new().run_once(chase).unwrap();
/// ```
pub struct Query<'a, Q: QueryData, F: QueryFilter = ()> {
    pub(crate) rows: Rows<'a, Q>,
    filter: PhantomData<fn() -> F>,
}

impl<Q: QueryData, F: QueryFilter> Query<'_, Q, F> {
    /// The number of matching entities.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether no entity matches.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `entity` is alive and matches.
    pub fn contains(&self, entity: Entity) -> bool {
        self.rows.contains(entity)
    }

    /// Every item of a read-only query. `for_each` is faster than a `for` loop on simple bodies.
    #[inline]
    pub fn iter(&self) -> QueryIter<'_, Q>
    where
        Q: QueryShared,
    {
        self.rows.iter()
    }

    /// Every item.
    #[inline]
    pub fn iter_mut(&mut self) -> QueryIter<'_, Q> {
        self.rows.iter_mut()
    }

    /// One entity's item in a read-only query, in constant time.
    #[inline]
    pub fn get(&self, entity: Entity) -> Option<Q::Item<'_>>
    where
        Q: QueryShared,
    {
        self.rows.get(entity)
    }

    /// One entity's item, in constant time. The change feed then compares only that entity.
    #[inline]
    pub fn get_mut(&mut self, entity: Entity) -> Option<Q::Item<'_>> {
        self.rows.get_mut(entity)
    }

    /// The items of several entities at once, if all match and no two are the same.
    pub fn get_disjoint_mut<const N: usize>(
        &mut self,
        entities: [Entity; N],
    ) -> Option<[Q::Item<'_>; N]> {
        self.rows.get_disjoint_mut(entities)
    }

    /// The item of a read-only query that matches exactly one entity.
    pub fn single(&self) -> Option<Q::Item<'_>>
    where
        Q: QueryShared,
    {
        self.iter().next().filter(|_| self.len() == 1)
    }

    /// The item of a query that matches exactly one entity.
    pub fn single_mut(&mut self) -> Option<Q::Item<'_>> {
        if self.len() == 1 { self.iter_mut().next() } else { None }
    }
}

impl<'q, Q: QueryData + QueryShared, F: QueryFilter> IntoIterator for &'q Query<'_, Q, F> {
    type Item = Q::Item<'q>;
    type IntoIter = QueryIter<'q, Q>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'q, Q: QueryData, F: QueryFilter> IntoIterator for &'q mut Query<'_, Q, F> {
    type Item = Q::Item<'q>;
    type IntoIter = QueryIter<'q, Q>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<Q: QueryData + 'static, F: QueryFilter> SystemParam for Query<'_, Q, F> {
    type State = RowsState<Q>;
    type Item<'a> = Query<'a, Q, F>;

    fn init(setup: &mut Setup) -> RowsState<Q> {
        RowsState::declare::<F>(setup.declaration)
    }

    #[inline]
    fn fetch<'a>(
        state: &'a mut RowsState<Q>,
        context: &'a Context,
    ) -> Result<Query<'a, Q, F>, Missing> {
        Ok(Query { rows: state.borrow(context), filter: PhantomData })
    }
}
