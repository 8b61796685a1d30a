//! The components that a character gets where its save has none.

use hecaton::hecs::Component;
use hecaton::prelude::*;

/// A tuple of up to 12 components that can be cloned, for [`characters`](crate::HostingApp::characters).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of components that are all `Clone`",
    note = "write one component as `(component,)`"
)]
pub trait Defaults: Clone + Send + Sync + 'static {
    /// Inserts those that `entity` lacks.
    #[doc(hidden)]
    fn fill_in(self, entity: Entity, edit: &mut Edit);

    /// Removes all of its types.
    #[doc(hidden)]
    fn remove(entity: Entity, edit: &mut Edit);
}

macro_rules! tuples {
    () => {
        impl Defaults for () {
            fn fill_in(self, _: Entity, _: &mut Edit) {}
            fn remove(_: Entity, _: &mut Edit) {}
        }
    };
    ($First:ident $($Rest:ident)*) => {
        impl<$First: Component + Clone, $($Rest: Component + Clone),*> Defaults for ($First, $($Rest),*) {
            #[allow(non_snake_case, reason = "the values are named after their types")]
            fn fill_in(self, entity: Entity, edit: &mut Edit) {
                let (first, $($Rest),*) = self;
                if edit.get::<$First>(entity).is_none() {
                    let _ = edit.insert(entity, (first,));
                }
                ($($Rest,)*).fill_in(entity, edit);
            }

            fn remove(entity: Entity, edit: &mut Edit) {
                edit.remove::<$First>(entity);
                <($($Rest,)*)>::remove(entity, edit);
            }
        }
        tuples!($($Rest)*);
    };
}

tuples!(A B C D E F G H I J K L);
