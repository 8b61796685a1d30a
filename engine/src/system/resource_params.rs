//! Resources as system parameters.

use std::any::{Any, TypeId};
use std::fmt::{self, Debug, Formatter};
use std::ops::{Deref, DerefMut};

use super::access::Access;
use super::context::{Context, Setup};
use super::param::{Missing, SystemParam};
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

/// Declares the borrow and returns the resource's slot.
fn borrow<T: Resource>(setup: &mut Setup, writes: bool, needed: bool) -> usize {
    // Each job has a time of its own, so that stages can overlap. It is not in the table.
    if writes || TypeId::of::<T>() != TypeId::of::<Time>() {
        let needs = Vec::from_iter(needed.then(TypeKey::of::<T>));
        setup.declare(Access { needs, ..Access::resource::<T>(writes) });
    }
    setup.resources.slot_of::<T>()
}

/// Implements `SystemParam` for a borrow of a resource, and for an `Option` of it.
macro_rules! resource_param {
    ($Res:ident, writes: $writes:literal, |$slot:ident, $context:ident| $find:expr) => {
        impl<T: Resource> SystemParam for Option<$Res<'_, T>> {
            type State = usize;
            type Item<'a> = Option<$Res<'a, T>>;

            fn init(setup: &mut Setup) -> usize {
                borrow::<T>(setup, $writes, false)
            }

            #[inline]
            unsafe fn fetch<'a>(
                &mut $slot: &'a mut usize,
                $context: &Context<'a>,
            ) -> Result<Self::Item<'a>, Missing> {
                // SAFETY: `init` declared this borrow of the slot.
                Ok(unsafe { $find }.map($Res))
            }
        }

        impl<T: Resource> SystemParam for $Res<'_, T> {
            type State = usize;
            type Item<'a> = $Res<'a, T>;

            fn init(setup: &mut Setup) -> usize {
                borrow::<T>(setup, $writes, true)
            }

            #[inline]
            unsafe fn fetch<'a>(
                slot: &'a mut usize,
                context: &Context<'a>,
            ) -> Result<Self::Item<'a>, Missing> {
                // SAFETY: `init` declared the same borrow as the `Option` does.
                let found = unsafe { <Option<Self>>::fetch(slot, context) }?;
                found.ok_or_else(|| Missing(TypeKey::of::<T>()))
            }
        }
    };
}

resource_param!(Res, writes: false, |slot, context| {
    (context.time as &dyn Any).downcast_ref().or_else(|| context.resources().slot(slot))
});
resource_param!(ResMut, writes: true, |slot, context| context.resources().slot_mut(slot));
