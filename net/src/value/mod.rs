//! How a value becomes integers and bytes, and back.
//!
//! A value is a fixed number of *fields*, each a quantised integer of at most 32 bits, and a *tail* of
//! bytes for its strings and lists. `Option<Vec3>` is four fields, for example. Fields can be sent as
//! deltas, and a tail as a patch. To find what to patch, the server has the writer note the *cuts* of a
//! tail, the places where its items meet. A value with a number that its field cannot hold is *escaped*:
//! all of it goes in the tail, where every float has 32 bits.
//!
//! `cursor` writes and reads one value, `encoding` quantises a float, and `schema` describes a type as
//! data. To keep the two apart, the code here calls a field of a Rust struct a *member*.

#![warn(clippy::disallowed_methods)]

mod collections;
mod containers;
mod cursor;
mod encoding;
mod floats;
mod precision;
mod scalars;
mod schema;
mod spatial;

pub use cursor::{ESCAPE, Fault, Origin, Payload, Reader, Writer, has_valid_axes};
pub use encoding::Encoding;
pub use precision::{Precision, Quantize};
pub use schema::{Layout, OpenLists, Schema};

/// A component, resource or message that can cross the network. Derive it.
///
/// Fields may be numbers, `()`, `bool`, `char`, `String`, `Duration`, `Entity`, `Tick`,
/// `Vec2`, `Vec3`, `Vec4`, `Quat`, `IVec2`, `Transform`, other `Replicate` types, and arrays, tuples
/// of two to four, `Option`s, `Vec`s, maps and sets of those. A key is `Ord`.
///
/// | On a field | It is sent as |
/// | --- | --- |
/// | nothing | its exact value |
/// | `#[replicate(range = MIN..=MAX, bits = N)]` | the nearest of up to 2^N values from `MIN` to `MAX`, for each float |
/// | `#[replicate(range = MIN..MAX, bits = N)]` | the same in steps of a 2^Nth of the range, apart from a double step to `MAX` |
/// | `#[replicate(angle, bits = N)]` | the nearest of 2^N steps of a turn, arriving from 0 to 2π |
/// | `#[replicate(skip)]` | nothing: it arrives as its default |
///
/// Both ends of a range arrive exactly, and so does 0 within it, for which the steps on its two sides
/// may differ a little. Those three values take at least 2 bits.
///
/// A server's number that is outside its range arrives exactly, in more bytes. A client's is an error,
/// so a server can rely on the range of what it receives. NaN and infinity are errors on both sides.
/// A value with an error is not sent, and the frame names it. A server on a socket logs NaN and
/// infinity instead, and plays on.
///
/// An `Entity` arrives as the receiver's own entity. While the receiver does not hold that one, it
/// is `Entity::DANGLING`. In the keys of a map or a set only the first is, and the others are different
/// dead entities, so no entry is lost.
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
    const FIELDS: usize;

    #[doc(hidden)]
    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema;

    #[doc(hidden)]
    fn write(&self, out: &mut Writer, precision: Precision);

    /// `None` if the input is no value of this type.
    #[doc(hidden)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self>;
}
