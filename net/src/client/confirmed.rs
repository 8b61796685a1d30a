//! The server's value of a component that the client shows at another tick.

use hecaton::Edit;
use hecaton::hecs::Entity;

use super::writer::{Change, Listener};
use crate::value::{OpenLists, Precision, Reader, Replicate, Schema, Writer};

/// On a client, the server's latest value of a component that is predicted or interpolated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confirmed<T>(pub T);

/// It travels as the `T` itself.
impl<T: Replicate> Replicate for Confirmed<T> {
    const FIELDS: usize = T::FIELDS;

    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
        T::describe(lists, precision)
    }

    fn write(&self, out: &mut Writer, precision: Precision) {
        self.0.write(out, precision);
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        T::read(input, precision).map(Self)
    }

    fn fits(&self, entity: Entity, world: &Edit) -> bool {
        self.0.fits(entity, world)
    }
}

/// Lets a listener to `T` hear its confirmed values.
pub fn confirmed_listener<T: 'static>(mut inner: Listener<T>) -> Listener<Confirmed<T>> {
    Box::new(move |entity, change, resources| {
        let change = match change {
            Change::Added(new) => Change::Added(&new.0),
            Change::Changed { old, new } => Change::Changed { old: &old.0, new: &new.0 },
            Change::Removed(old) => Change::Removed(&old.0),
        };
        inner(entity, change, resources);
    })
}
