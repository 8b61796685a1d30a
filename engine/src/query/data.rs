//! What a query fetches.

use std::any::TypeId;

use hecs::{Component, Entity, Or, Satisfies};

use crate::system::access::{Borrow, QueryAccess};
use crate::type_key::TypeKey;
use crate::world::columns;

/// Components that a query names, each with whether an entity must have it to match.
#[derive(Default)]
pub struct Named(Vec<(TypeKey, bool)>);

/// A hecs query type: `&T`, `&mut T`, `Entity`, `Option<_>`, `Or<_, _>`, `Satisfies<_>`, or a tuple.
///
/// For a struct with `#[derive(hecs::Query)]`, write an empty `impl QueryData for MyQuery<'_> {}`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fetched by a query",
    note = "borrow components, as in `Query<(&mut A, &B)>`; filters go second, as in \
            `Query<&A, With<B>>`"
)]
pub trait QueryData: hecs::Query {
    #[doc(hidden)]
    fn name_components(_named: &mut Named, _required: bool) {}
}

/// hecs says what is borrowed. The trait adds names, and which components tell queries apart.
pub(super) fn access_of<Q: QueryData>() -> QueryAccess {
    let mut named = Named::default();
    Q::name_components(&mut named, true);
    let key = |id: TypeId| {
        let known = named.0.iter().map(|&(key, _)| key).find(|key| key.id == id);
        known.unwrap_or(TypeKey { id, path: std::any::type_name::<Q>() })
    };
    let mut access = QueryAccess::default();
    columns::for_each_borrow::<Q>(|id, writes| {
        access.borrows.push(Borrow { data: key(id), writes })
    });
    access.with.extend(named.0.iter().filter(|(_, required)| *required).map(|(key, _)| key.id));
    access
}

impl QueryData for Entity {}

impl<Q: QueryData> QueryData for Satisfies<Q> {}

impl<T: Component> QueryData for &T {
    fn name_components(named: &mut Named, required: bool) {
        named.0.push((TypeKey::of::<T>(), required));
    }
}

impl<T: Component> QueryData for &mut T {
    fn name_components(named: &mut Named, required: bool) {
        <&T>::name_components(named, required);
    }
}

impl<Q: QueryData> QueryData for Option<Q> {
    fn name_components(named: &mut Named, _: bool) {
        Q::name_components(named, false);
    }
}

impl<L: QueryData, R: QueryData> QueryData for Or<L, R> {
    fn name_components(named: &mut Named, _: bool) {
        <(L, R)>::name_components(named, false);
    }
}

macro_rules! tuple_data {
    () => { impl QueryData for () {} };
    ($Q:ident $($Qs:ident)*) => {
        impl<$Q: QueryData, $($Qs: QueryData),*> QueryData for ($Q, $($Qs,)*) {
            fn name_components(named: &mut Named, required: bool) {
                $Q::name_components(named, required);
                $($Qs::name_components(named, required);)*
            }
        }
        tuple_data!($($Qs)*);
    };
}
tuple_data!(A B C D E F G H I J K L M N O);
