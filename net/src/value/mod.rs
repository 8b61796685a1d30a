//! How a value becomes integers and bytes, and back.
//!
//! A value is a fixed number of *lanes*, each an integer of at most 32 bits, and a *tail* of bytes
//! for its strings and lists. Lanes can be sent as deltas. A tail is sent whole.

mod collections;
mod containers;
mod cursor;
mod layout;
mod precision;
mod scalars;
mod spatial;

pub use cursor::{Reader, Writer};
use hecaton::Edit;
use hecaton::hecs::Entity;
pub use layout::Layout;
pub use precision::{Precision, Quantize};

/// A component, resource or message that can cross the network. Derive it.
///
/// Fields may be numbers, `bool`, `char`, `String`, `Duration` (up to 584 years), `Entity`, `Tick`,
/// `Vec2`, `Vec3`, `Vec4`, `Quat`, `IVec2`, `Transform`, other `Replicate` types, and arrays, tuples
/// of two to four, `Option`s, `Vec`s, maps and sets of those. A key is `Ord`.
///
/// | On a field | It is sent as |
/// | --- | --- |
/// | nothing | its exact value. NaN and infinity become 0 |
/// | `#[replicate(range = MIN..MAX, bits = N)]` | the nearest of 2^N steps from `MIN`, for each float |
/// | `#[replicate(angle, bits = N)]` | the nearest of 2^N steps of a turn, arriving from 0 to 2π |
/// | `#[replicate(skip)]` | nothing: it arrives as its default |
///
/// An `Entity` arrives as the receiver's own entity. While the receiver does not hold that one, it
/// is `Entity::DANGLING`, and a map or a set keeps one of all such keys.
///
/// ```
/// use hecaton::prelude::*;
/// use hecaton_net::Replicate;
///
/// #[derive(Clone, PartialEq, Replicate)]
/// enum Order {
///     Rest,
///     Go { #[replicate(range = 0.0..1024.0, bits = 16)] to: Vec2 },
///     Attack(Entity),
///     Say(String),
/// }
/// ```
///
/// Only floats can be quantised:
///
/// ```compile_fail,E0277
/// #[derive(hecaton_net::Replicate)]
/// struct Name(#[replicate(range = 0.0..1.0, bits = 8)] String);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent over the network",
    note = "add `#[derive(Replicate)]` to it, or `#[replicate(skip)]` to the field that holds it"
)]
pub trait Replicate: Sized + Send + Sync + 'static {
    #[doc(hidden)]
    const LANES: usize;

    #[doc(hidden)]
    fn describe(layout: &mut Layout, precision: Precision);

    #[doc(hidden)]
    fn write(&self, out: &mut Writer, precision: Precision);

    /// `None` if the input is no value of this type.
    #[doc(hidden)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self>;

    /// Whether a client can put this on `entity` yet. Asked only of types that hold entities.
    #[doc(hidden)]
    fn fits(&self, _entity: Entity, _world: &Edit) -> bool {
        true
    }
}
