//! Which archetypes a query matches, besides those that have what it fetches.

use std::any::TypeId;
use std::marker::PhantomData;

use hecs::{Archetype, Component};

use crate::system::access::Access;
use crate::system::param::for_tuples;

/// The second parameter of a [`Query`](crate::Query): [`With`], [`Without`], [`Either`],
/// [`Everyone`], or a tuple of filters that must all hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a query filter",
    note = "to fetch several components, put them in a tuple: `Query<(&A, &B)>`"
)]
pub trait QueryFilter: 'static {
    #[doc(hidden)]
    const EVERYONE: bool = false;

    #[doc(hidden)]
    fn matches(archetype: &Archetype) -> bool;

    #[doc(hidden)]
    fn narrow(access: &mut Access);
}

/// Matches entities that have a `T`, without borrowing it.
pub struct With<T>(PhantomData<T>);

impl<T: Component> QueryFilter for With<T> {
    fn matches(archetype: &Archetype) -> bool {
        archetype.has::<T>()
    }

    fn narrow(access: &mut Access) {
        access.with.push(TypeId::of::<T>());
    }
}

/// Matches entities that have no `T`. The query never conflicts with one that needs a `T`.
pub struct Without<T>(PhantomData<T>);

impl<T: Component> QueryFilter for Without<T> {
    fn matches(archetype: &Archetype) -> bool {
        !archetype.has::<T>()
    }

    fn narrow(access: &mut Access) {
        access.without.push(TypeId::of::<T>());
    }
}

/// Matches entities that pass at least one of two filters.
pub struct Either<A, B>(PhantomData<(A, B)>);

impl<A: QueryFilter, B: QueryFilter> QueryFilter for Either<A, B> {
    fn matches(archetype: &Archetype) -> bool {
        A::matches(archetype) || B::matches(archetype)
    }

    fn narrow(_: &mut Access) {}
}

/// Keeps a read-only query matching all entities when its system is limited to marked ones, by
/// [`only_on`](crate::IntoSystems::only_on) or a [`Replay`](crate::Replay).
pub struct Everyone;

impl QueryFilter for Everyone {
    const EVERYONE: bool = true;

    fn matches(_: &Archetype) -> bool {
        true
    }

    fn narrow(_: &mut Access) {}
}

macro_rules! tuple_filter {
    ($($F:ident)*) => {
        #[allow(unused)]
        impl<$($F: QueryFilter),*> QueryFilter for ($($F,)*) {
            const EVERYONE: bool = false $(|| $F::EVERYONE)*;

            fn matches(archetype: &Archetype) -> bool {
                true $(&& $F::matches(archetype))*
            }

            fn narrow(access: &mut Access) {
                $($F::narrow(access);)*
            }
        }
    };
}
for_tuples!(tuple_filter);
