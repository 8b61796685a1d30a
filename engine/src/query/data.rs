//! What a query fetches.

use hecs::{Component, Entity, Or, Satisfies};

use crate::system::access::{Access, Borrow};
use crate::type_key::TypeKey;
use crate::world::columns;

/// A hecs query type: `&T`, `&mut T`, `Entity`, `Option<_>`, `Or<_, _>`, `Satisfies<_>`, or a tuple.
///
/// For a struct with `#[derive(hecs::Query)]`, write an empty `impl QueryData for MyQuery<'_> {}`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fetched by a query",
    note = "borrow components, as in `Query<(&mut A, &B)>`; filters go second, as in \
            `Query<&A, With<B>>`"
)]
pub trait QueryData: hecs::Query {
    /// Names the components in `access`. If `required`, an entity must have them to match.
    #[doc(hidden)]
    fn name_components(_access: &mut Access, _required: bool) {}
}

/// hecs says what is borrowed. The trait adds names, and which components tell queries apart.
pub(super) fn access_of<Q: QueryData>() -> Access {
    let (mut access, path) = (Access::default(), std::any::type_name::<Q>());
    columns::for_each_borrow::<Q>(|id, writes| {
        access.borrows.push(Borrow { data: TypeKey { id, path }, writes })
    });
    Q::name_components(&mut access, true);
    access
}

impl QueryData for Entity {}

impl<Q: QueryData> QueryData for Satisfies<Q> {}

impl<T: Component> QueryData for &T {
    fn name_components(access: &mut Access, required: bool) {
        let key = TypeKey::of::<T>();
        access.borrows.iter_mut().filter(|it| it.data.id == key.id).for_each(|it| it.data = key);
        access.with.extend(required.then_some(key.id));
    }
}

impl<T: Component> QueryData for &mut T {
    fn name_components(access: &mut Access, required: bool) {
        <&T>::name_components(access, required);
    }
}

impl<Q: QueryData> QueryData for Option<Q> {
    fn name_components(access: &mut Access, _: bool) {
        Q::name_components(access, false);
    }
}

impl<L: QueryData, R: QueryData> QueryData for Or<L, R> {
    fn name_components(access: &mut Access, _: bool) {
        <(L, R)>::name_components(access, false);
    }
}

macro_rules! tuple_data {
    () => { impl QueryData for () {} };
    ($Q:ident $($Qs:ident)*) => {
        impl<$Q: QueryData, $($Qs: QueryData),*> QueryData for ($Q, $($Qs,)*) {
            fn name_components(access: &mut Access, required: bool) {
                $Q::name_components(access, required);
                $($Qs::name_components(access, required);)*
            }
        }
        tuple_data!($($Qs)*);
    };
}
tuple_data!(A B C D E F G H I J K L M N O);
