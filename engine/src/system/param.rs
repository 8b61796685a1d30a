//! The trait behind system parameters, and the parameters that need no file of their own.

use std::ops::{Deref, DerefMut};

use super::context::{AllResources, Context, ExclusiveWorld, Grant};
use super::erased::{Missing, Setup};
use crate::{Edit, Error, Resources, World};

/// Something that a system can take as a parameter. To make your own, implement [`CustomParam`].
///
/// | Parameter | Gives |
/// | --- | --- |
/// | [`Query`](crate::Query) | components |
/// | [`Res`](crate::Res), [`ResMut`](crate::ResMut), or an `Option` of one | a resource |
/// | [`Local`] | state of the system's own |
/// | [`Commands`](crate::Commands) | spawns and despawns, applied later |
/// | [`EventReader`](crate::EventReader), [`EventWriter`](crate::EventWriter) | events |
/// | [`Changes`](crate::Changes) | what was added, changed and removed |
/// | [`Edit`], <code>&mut [World]</code>, `&mut Resources`, [`Replay`](crate::Replay) | exclusive access |
/// | a tuple of these | each of them |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a system's parameter",
    note = "take a resource as `Res<T>` or `ResMut<T>`, and components through `Query<&T>`"
)]
pub trait SystemParam {
    #[doc(hidden)]
    type State: Send + 'static;
    /// This type, with the lifetime of one run of the system.
    type Item<'a>;

    #[doc(hidden)]
    fn init(setup: &mut Setup) -> Self::State;

    #[doc(hidden)]
    fn fetch<'a>(
        state: &'a mut Self::State,
        context: &'a Context,
    ) -> Result<Self::Item<'a>, Missing>;

    /// Called once the system has returned. It is not called if the system panics, or cannot run
    /// because a resource is missing, so what a reader has fetched counts as read only here.
    #[doc(hidden)]
    fn commit(_state: &mut Self::State) {}

    /// Stands in for `fetch` and `commit` when a run condition is false.
    #[doc(hidden)]
    fn skip(_state: &mut Self::State, _context: &Context) {}

    /// Applies what the system deferred.
    #[doc(hidden)]
    fn apply(
        _state: &mut Self::State,
        _edit: &mut Edit,
        _resources: &mut Resources,
    ) -> Result<(), Error> {
        Ok(())
    }
}

/// The value that a system receives for the parameter `P`.
pub type Param<'a, P> = <P as SystemParam>::Item<'a>;

/// A parameter made of other parameters.
///
/// ```
/// # use hecaton::{CustomParam, Param, prelude::*};
/// struct Gravity(f32);
/// struct Physics<'a> {
///     gravity: Res<'a, Gravity>,
///     time: Res<'a, Time>,
/// }
///
/// impl CustomParam for Physics<'_> {
///     type Parts = (Res<'static, Gravity>, Res<'static, Time>);
///     type Item<'a> = Physics<'a>;
///
///     fn assemble<'a>((gravity, time): Param<'a, Self::Parts>) -> Physics<'a> {
///         Physics { gravity, time }
///     }
/// }
///
/// let mut app = App::new();
/// app.insert_resource(Gravity(9.8));
/// assert_eq!(app.run_once(|physics: Physics| physics.gravity.0)?, 9.8);
/// # Ok::<(), hecaton::Error>(())
/// ```
pub trait CustomParam {
    /// The parameters that it is made of.
    type Parts: SystemParam;
    /// This type, with the lifetime `'a`.
    type Item<'a>;

    /// Builds the parameter, each time that the system runs.
    fn assemble<'a>(parts: Param<'a, Self::Parts>) -> Self::Item<'a>;
}

#[diagnostic::do_not_recommend]
impl<T: CustomParam> SystemParam for T {
    type State = <T::Parts as SystemParam>::State;
    type Item<'a> = <T as CustomParam>::Item<'a>;

    fn init(setup: &mut Setup) -> Self::State {
        T::Parts::init(setup)
    }

    fn fetch<'a>(
        state: &'a mut Self::State,
        context: &'a Context,
    ) -> Result<Self::Item<'a>, Missing> {
        T::Parts::fetch(state, context).map(T::assemble)
    }

    fn commit(state: &mut Self::State) {
        T::Parts::commit(state);
    }

    fn skip(state: &mut Self::State, context: &Context) {
        T::Parts::skip(state, context);
    }

    fn apply(
        state: &mut Self::State,
        edit: &mut Edit,
        resources: &mut Resources,
    ) -> Result<(), Error> {
        T::Parts::apply(state, edit, resources)
    }
}

/// Calls a macro once for each tuple length from 0 to 16.
macro_rules! for_tuples {
    ($each:ident) => {
        $crate::system::param::for_tuples!(@ $each [] P0 P1 P2 P3 P4 P5 P6 P7 P8 P9 P10 P11 P12 P13 P14 P15);
    };
    (@ $each:ident [$($done:ident)*]) => { $each!($($done)*); };
    (@ $each:ident [$($done:ident)*] $next:ident $($rest:ident)*) => {
        $each!($($done)*);
        $crate::system::param::for_tuples!(@ $each [$($done)* $next] $($rest)*);
    };
}
pub(crate) use for_tuples;

macro_rules! tuple_param {
    ($($P:ident)*) => {
        #[allow(non_snake_case, unused, clippy::unused_unit)]
        impl<$($P: SystemParam),*> SystemParam for ($($P,)*) {
            type State = ($($P::State,)*);
            type Item<'a> = ($($P::Item<'a>,)*);

            fn init(setup: &mut Setup) -> Self::State {
                ($($P::init(setup),)*)
            }

            #[inline]
            fn fetch<'a>(($($P,)*): &'a mut Self::State, context: &'a Context) -> Result<Self::Item<'a>, Missing> {
                Ok(($($P::fetch($P, context)?,)*))
            }

            #[inline]
            fn commit(($($P,)*): &mut Self::State) {
                $($P::commit($P);)*
            }

            fn skip(($($P,)*): &mut Self::State, context: &Context) {
                $($P::skip($P, context);)*
            }

            fn apply(($($P,)*): &mut Self::State, edit: &mut Edit, resources: &mut Resources) -> Result<(), Error> {
                Ok(())$(.and($P::apply($P, edit, resources)))*
            }
        }
    };
}
for_tuples!(tuple_param);

/// A value that belongs to one system and lasts from run to run. It starts as its default.
///
/// ```
/// # use hecaton::prelude::*;
/// fn count_frames(mut frames: Local<u64>) {
///     *frames += 1;
/// }
/// # App::new().run_once(count_frames).unwrap();
/// ```
#[derive(Debug)]
pub struct Local<'a, T>(&'a mut T);

impl<T> Deref for Local<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

impl<T> DerefMut for Local<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.0
    }
}

impl<T: Default + Send + 'static> SystemParam for Local<'_, T> {
    type State = T;
    type Item<'a> = Local<'a, T>;

    fn init(_: &mut Setup) -> T {
        T::default()
    }

    fn fetch<'a>(state: &'a mut T, _: &'a Context) -> Result<Local<'a, T>, Missing> {
        Ok(Local(state))
    }
}

/// Implements `SystemParam` for a type that is made from one exclusive grant.
macro_rules! exclusive_param {
    ($Type:ty, $Item:ty, $Kind:ty, $declare:ident, |$context:ident, $grant:ident| $fetch:block) => {
        impl SystemParam for $Type {
            type State = Grant<$Kind>;
            type Item<'a> = $Item;

            fn init(setup: &mut Setup) -> Self::State {
                setup.declaration.$declare()
            }

            fn fetch<'a>(
                $grant: &'a mut Self::State,
                $context: &'a Context,
            ) -> Result<$Item, Missing> {
                Ok($fetch)
            }
        }
    };
}

exclusive_param!(Edit<'_>, Edit<'a>, ExclusiveWorld, exclusive_world, |context, grant| {
    Edit(context.storage_mut(grant))
});
exclusive_param!(&mut World, &'a mut World, ExclusiveWorld, exclusive_world, |context, grant| {
    context.storage_mut(grant).expose()
});
exclusive_param!(
    &mut hecs::World,
    &'a mut hecs::World,
    ExclusiveWorld,
    exclusive_world,
    |context, grant| { &mut **context.storage_mut(grant).expose() }
);
exclusive_param!(
    &mut Resources,
    &'a mut Resources,
    AllResources,
    all_resources,
    |context, grant| { context.resources_mut(grant) }
);
