//! The trait behind system parameters, and the parameters that need no file of their own.

use std::ops::{Deref, DerefMut};

use super::access::{Access, Hold};
use super::context::{Context, Setup};
use crate::type_key::TypeKey;
use crate::{Edit, Error, Resources, World};

/// A resource that a parameter needs and the app lacks.
pub struct Missing(pub(crate) TypeKey);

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

    /// # Safety
    /// What `init` declared is held for `'a`, and `context` is of the app that `init` saw.
    #[doc(hidden)]
    unsafe fn fetch<'a>(
        state: &'a mut Self::State,
        context: &Context<'a>,
    ) -> Result<Self::Item<'a>, Missing>;

    /// Stands in for `fetch` when a run condition is false.
    ///
    /// # Safety
    /// As for `fetch`.
    #[doc(hidden)]
    unsafe fn skip(_state: &mut Self::State, _context: &Context) {}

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

    unsafe fn fetch<'a>(
        state: &'a mut Self::State,
        context: &Context<'a>,
    ) -> Result<Self::Item<'a>, Missing> {
        // SAFETY: the parts declared the access.
        unsafe { T::Parts::fetch(state, context) }.map(T::assemble)
    }

    unsafe fn skip(state: &mut Self::State, context: &Context) {
        // SAFETY: the parts declared the access.
        unsafe { T::Parts::skip(state, context) }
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
            unsafe fn fetch<'a>(($($P,)*): &'a mut Self::State, context: &Context<'a>) -> Result<Self::Item<'a>, Missing> {
                // SAFETY: each part declared its access, and `Setup` checked them against each other.
                Ok(unsafe { ($($P::fetch($P, context)?,)*) })
            }

            unsafe fn skip(($($P,)*): &mut Self::State, context: &Context) {
                // SAFETY: as in `fetch`.
                unsafe { $($P::skip($P, context);)* }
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

    unsafe fn fetch<'a>(state: &'a mut T, _: &Context<'a>) -> Result<Local<'a, T>, Missing> {
        Ok(Local(state))
    }
}

impl SystemParam for Edit<'_> {
    type State = ();
    type Item<'a> = Edit<'a>;

    fn init(setup: &mut Setup) {
        setup.declare(Access { world: Hold::Exclusive, ..Access::default() });
    }

    unsafe fn fetch<'a>((): &'a mut (), context: &Context<'a>) -> Result<Edit<'a>, Missing> {
        // SAFETY: `init` declared the world exclusive.
        Ok(Edit(unsafe { context.storage_mut() }))
    }
}

impl SystemParam for &mut World {
    type State = ();
    type Item<'a> = &'a mut World;

    fn init(setup: &mut Setup) {
        Edit::init(setup);
    }

    unsafe fn fetch<'a>((): &'a mut (), context: &Context<'a>) -> Result<&'a mut World, Missing> {
        // SAFETY: `init` declared the world exclusive.
        Ok(unsafe { context.storage_mut() }.expose())
    }
}

impl SystemParam for &mut hecs::World {
    type State = ();
    type Item<'a> = &'a mut hecs::World;

    fn init(setup: &mut Setup) {
        Edit::init(setup);
    }

    unsafe fn fetch<'a>((): &'a mut (), context: &Context<'a>) -> Result<Self::Item<'a>, Missing> {
        // SAFETY: `init` declared the world exclusive.
        Ok(&mut **unsafe { context.storage_mut() }.expose())
    }
}

impl SystemParam for &mut Resources {
    type State = ();
    type Item<'a> = &'a mut Resources;

    fn init(setup: &mut Setup) {
        setup.declare(Access { resource_table: Hold::Exclusive, ..Access::default() });
    }

    unsafe fn fetch<'a>(
        (): &'a mut (),
        context: &Context<'a>,
    ) -> Result<&'a mut Resources, Missing> {
        // SAFETY: `init` declared the table exclusive.
        Ok(unsafe { context.resources_mut() })
    }
}
