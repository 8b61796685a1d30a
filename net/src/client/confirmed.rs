//! The server's latest value of a component that the client shows at another tick.

use crate::value::{OpenLists, Precision, Reader, Replicate, Schema, Writer};

/// On a client that predicts or interpolates, the latest value of a component to have arrived. An entity
/// has these from then on, which may be before it is shown.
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
}
