//! Systems with their order, sets and conditions, before they are added to an app.

use std::any::TypeId;
use std::marker::PhantomData;

use super::erased::Unbuilt;
use super::function::{IntoSystem, Outcome, unbuilt};
use super::stateless::Typed;
use crate::type_key::TypeKey;

pub(crate) struct Config {
    pub name: String,
    pub system: Unbuilt,
    pub conditions: Vec<Unbuilt>,
    pub only: Option<TypeId>,
    pub order: Order,
}

#[derive(Default)]
pub(crate) struct Order {
    /// The function's own type, and the sets that it was put in.
    pub sets: Vec<TypeId>,
    pub before: Vec<TypeKey>,
    pub after: Vec<TypeKey>,
    /// Whether it is ordered after the system that was added just before it.
    pub chained: bool,
}

/// One or more systems, ready for [`App::add_systems`](crate::App::add_systems).
///
/// Its parameter has the types of their functions, so that they can be required to be
/// [`Stateless`](crate::Stateless). [`into_systems`](IntoSystems::into_systems) erases that.
#[must_use = "systems do nothing until they are added to an app"]
pub struct Systems<Functions = ()>(pub(crate) Vec<Config>, PhantomData<fn() -> Functions>);

impl<Functions> Systems<Functions> {
    pub(crate) fn new(configs: Vec<Config>) -> Self {
        Self(configs, PhantomData)
    }
}

pub(crate) fn set_key<Set: 'static>(_set: &Set) -> TypeKey {
    const { assert!(size_of::<Set>() == 0, "a set is a unit struct, or a function's name") };
    TypeKey::of::<Set>()
}

fn configure<M, F>(systems: impl IntoSystems<M>, each: impl FnMut(&mut Config)) -> Systems<F> {
    let mut configs = systems.into_systems().0;
    configs.iter_mut().for_each(each);
    Systems::new(configs)
}

/// A system, or a tuple of systems, with methods that say when they run.
///
/// Where two systems conflict, the one added first runs first, so most need none of this. A *set* is
/// a unit struct, and a function's name stands for that system.
///
/// ```
/// # use hecaton::prelude::*;
/// struct Physics;
/// struct Paused(bool);
/// # fn steer() {} fn integrate() {} fn collide() {}
///
/// let mut app = App::new();
/// app.insert_resource(Paused(false))
///     .add_systems(Stage::Tick, (integrate, collide).chain().in_set(Physics))
///     .add_systems(Stage::Tick, steer.before(Physics).run_if(|paused: Res<Paused>| !paused.0));
/// app.tick()?;
/// # Ok::<(), hecaton::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system, or a tuple of systems",
    label = "check its parameters and what it returns",
    note = "a system is a function that returns `()` or `Result`, and takes by value only such \
            parameters as Query, Res, ResMut, Local, Commands, EventReader, EventWriter and Changes",
    note = "a resource `T` is taken as `Res<T>`, and the `T` of a `Local` needs `Default`",
    note = "a function that takes `&mut App` is a plugin: give it to `add_plugin`"
)]
pub trait IntoSystems<Marker>: Sized {
    /// The types of the systems' functions and conditions.
    type Functions;

    /// Erases the types, so that systems can be chosen or listed at run time.
    fn into_systems(self) -> Systems;

    /// Runs before the systems of `set`, moving up if it was added after them.
    fn before<Set: 'static>(self, set: Set) -> Systems<Self::Functions> {
        configure(self, |config| config.order.before.push(set_key(&set)))
    }

    /// Runs after the systems of `set`, and sees their commands applied.
    fn after<Set: 'static>(self, set: Set) -> Systems<Self::Functions> {
        configure(self, |config| config.order.after.push(set_key(&set)))
    }

    /// Joins `set`.
    fn in_set<Set: 'static>(self, set: Set) -> Systems<Self::Functions> {
        configure(self, |config| config.order.sets.push(set_key(&set).id))
    }

    /// Orders each system after the one before it.
    fn chain(self) -> Systems<Self::Functions> {
        let mut first = true;
        configure(self, |config| config.order.chained |= !std::mem::take(&mut first))
    }

    /// Runs only when `condition`, a system that returns `bool`, is true. It is asked just before
    /// each of the systems. A system that is skipped misses the events sent meanwhile.
    fn run_if<M: 'static, C: IntoSystem<M, Output = bool> + Clone>(
        self,
        condition: C,
    ) -> Systems<(Self::Functions, Typed<C, M>)> {
        configure(self, |config| config.conditions.push(unbuilt(condition.clone(), Ok)))
    }

    /// Makes queries match only entities with the component `Mark`, unless they have the filter
    /// [`Everyone`](crate::Everyone).
    fn only_on<Mark: hecs::Component>(self) -> Systems<Self::Functions> {
        configure(self, |config| config.only = Some(TypeId::of::<Mark>()))
    }

    /// Sets the name that errors and profiles show, in place of the function's.
    fn named(self, name: &str) -> Systems<Self::Functions> {
        configure(self, |config| config.name = name.to_owned())
    }
}

impl<Functions> IntoSystems<()> for Systems<Functions> {
    type Functions = Functions;

    fn into_systems(self) -> Systems {
        Systems::new(self.0)
    }
}

impl Config {
    pub fn new(key: TypeKey, system: Unbuilt) -> Self {
        let order = Order { sets: vec![key.id], ..Order::default() };
        Self { name: key.name(), system, conditions: Vec::new(), only: None, order }
    }
}

#[diagnostic::do_not_recommend]
impl<M: 'static, F: IntoSystem<M, Output: Outcome>> IntoSystems<[M; 0]> for F {
    type Functions = Typed<F, M>;

    fn into_systems(self) -> Systems {
        let system = unbuilt(self, |output| output.into_result().map(|()| true));
        Systems::new(vec![Config::new(TypeKey::of::<F>(), system)])
    }
}

macro_rules! tuple_systems {
    () => {};
    ($S:ident $M:ident $($Ss:ident $Ms:ident)*) => {
        #[allow(non_snake_case)]
        impl<$M, $S: IntoSystems<$M>, $($Ms, $Ss: IntoSystems<$Ms>),*> IntoSystems<($M, $($Ms,)*)>
            for ($S, $($Ss,)*)
        {
            type Functions = ($S::Functions, $($Ss::Functions,)*);

            fn into_systems(self) -> Systems {
                let ($S, $($Ss,)*) = self;
                let members = [$S.into_systems().0, $($Ss.into_systems().0),*];
                Systems::new(members.into_iter().flatten().collect())
            }
        }
        tuple_systems!($($Ss $Ms)*);
    };
}
tuple_systems!(A MA B MB C MC D MD E ME F MF G MG H MH I MI J MJ K MK L ML);
