//! Resources as system parameters.

use std::any::{Any, TypeId};
use std::fmt::{self, Debug, Formatter};
use std::ops::{Deref, DerefMut};

use super::access::Use;
use super::context::{Context, Grant, ResourceSlot};
use super::erased::{Missing, Setup};
use super::param::SystemParam;
use crate::type_key::TypeKey;
use crate::{Resource, Time};

/// Reads the resource `T`.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Score(u32);
/// struct Bonus(u32);
///
/// fn reward(mut score: ResMut<Score>, bonus: Option<Res<Bonus>>) {
///     score.0 += 1 + bonus.map_or(0, |bonus| bonus.0);
/// }
///
/// let mut app = App::new();
/// app.insert_resource(Score(0)).add_systems(Stage::Tick, reward).tick()?;
/// assert_eq!(app.resource::<Score>().0, 1);
/// # Ok::<(), hecaton::Error>(())
/// ```
pub struct Res<'a, T>(&'a T);

/// Reads and writes the resource `T`.
pub struct ResMut<'a, T>(&'a mut T);

impl<'a, T> Res<'a, T> {
    /// The reference, for the whole run of the system.
    pub fn into_inner(self) -> &'a T {
        self.0
    }
}

impl<'a, T> ResMut<'a, T> {
    /// The reference, for the whole run of the system. Its fields can be borrowed apart.
    pub fn into_inner(self) -> &'a mut T {
        self.0
    }
}

impl<T> Deref for Res<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> Deref for ResMut<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for ResMut<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

impl<T: Debug> Debug for Res<'_, T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Debug> Debug for ResMut<'_, T> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Resource> SystemParam for Option<Res<'_, T>> {
    /// `None` for [`Time`]. Each job has a time of its own, so that stages can overlap.
    type State = Option<Grant<ResourceSlot<T, false>>>;
    type Item<'a> = Option<Res<'a, T>>;

    fn init(setup: &mut Setup) -> Self::State {
        setup.declaration.uses.push((Use::ReadsResource, TypeKey::of::<T>()));
        (!is_time::<T>()).then(|| setup.declaration.resource(setup.resources))
    }

    #[inline]
    fn fetch<'a>(
        grant: &'a mut Self::State,
        context: &'a Context,
    ) -> Result<Self::Item<'a>, Missing> {
        let time = (context.job.time as &dyn Any).downcast_ref();
        Ok(time.or_else(|| context.resource(grant.as_ref()?)).map(Res))
    }
}

impl<T: Resource> SystemParam for Option<ResMut<'_, T>> {
    type State = Grant<ResourceSlot<T, true>>;
    type Item<'a> = Option<ResMut<'a, T>>;

    fn init(setup: &mut Setup) -> Self::State {
        setup.declaration.uses.push((Use::WritesResource, TypeKey::of::<T>()));
        setup.declaration.resource(setup.resources)
    }

    #[inline]
    fn fetch<'a>(
        grant: &'a mut Self::State,
        context: &'a Context,
    ) -> Result<Self::Item<'a>, Missing> {
        Ok(context.resource_mut(grant).map(ResMut))
    }
}

fn is_time<T: 'static>() -> bool {
    TypeId::of::<T>() == TypeId::of::<Time>()
}

/// Implements `SystemParam` for a resource that must exist, by way of its `Option`.
macro_rules! required_param {
    ($Res:ident, needed: $needed:expr) => {
        impl<T: Resource> SystemParam for $Res<'_, T> {
            type State = <Option<$Res<'static, T>> as SystemParam>::State;
            type Item<'a> = $Res<'a, T>;

            fn init(setup: &mut Setup) -> Self::State {
                setup.declaration.needs.extend($needed.then(TypeKey::of::<T>));
                <Option<Self>>::init(setup)
            }

            #[inline]
            fn fetch<'a>(
                state: &'a mut Self::State,
                context: &'a Context,
            ) -> Result<$Res<'a, T>, Missing> {
                <Option<Self>>::fetch(state, context)?.ok_or_else(|| Missing(TypeKey::of::<T>()))
            }
        }
    };
}

required_param!(Res, needed: !is_time::<T>());
required_param!(ResMut, needed: true);
