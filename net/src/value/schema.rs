//! What a type is made of, in enough detail to read its values without it.

use std::any::TypeId;

use serde::{Deserialize, Serialize};

use super::Encoding;
use super::cursor::MAX_DEPTH;

/// The parts of a type. Recordings store this, so a variant never changes its meaning.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schema {
    /// The name of a type that is sent as it is, and its bits: one field, or two for 64.
    Scalar(String, u32),
    /// Two fields of nanoseconds. Escaped, it is a `u64` of seconds and a `u32` of nanoseconds.
    Duration,
    /// An `f32`.
    Float(Encoding),
    /// The four floats of a quaternion, which a reader normalises.
    Rotation(Encoding),
    /// A list of UTF-8 bytes.
    Text,
    /// So many of one part.
    Array(usize, Box<Self>),
    /// One part after another.
    Tuple(Vec<Self>),
    /// A field that is 1 if the part follows.
    Option(Box<Self>),
    /// A length and that many items, in the tail.
    List(Box<Self>),
    /// A list of the same items as one that it is in, counted from the outermost.
    Recursion(usize),
    /// A list that is nested too deep to be sent.
    TooDeep,
    /// A field for the variant if there are several, and then each one's members. A struct has one
    /// variant, with no name.
    Variants(Vec<(String, Vec<(String, Self)>)>),
}

/// The item types of the lists that are being described, which stops a type that holds a list of itself.
#[derive(Default)]
pub struct OpenLists(Vec<TypeId>);

impl OpenLists {
    /// A list of `T`, which `item` describes.
    pub(super) fn list<T: 'static>(&mut self, item: impl FnOnce(&mut Self) -> Schema) -> Schema {
        if let Some(outer) = self.0.iter().position(|&open| open == TypeId::of::<T>()) {
            return Schema::Recursion(outer);
        } else if self.0.len() == MAX_DEPTH as usize {
            return Schema::TooDeep;
        }
        self.0.push(TypeId::of::<T>());
        let item = item(self);
        self.0.pop();
        Schema::List(item.into())
    }
}

/// The size of a type on the wire, which is all that it takes to store or skip its values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// The bit width of each field. Recordings know them by an older name.
    #[serde(rename = "lanes")]
    pub widths: Vec<u8>,
    /// Whether it has strings or lists. Any other type has a tail only while it is escaped.
    pub has_tail: bool,
}

impl Schema {
    /// The bits of the field that tells `variants` apart. With 0 there is no such field.
    pub(crate) fn tag_bits(variants: usize) -> u32 {
        variants.next_power_of_two().ilog2()
    }

    /// The schemas that it directly contains.
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Array(_, part) | Self::Option(part) | Self::List(part) => vec![&**part],
            Self::Tuple(parts) => parts.iter().collect(),
            Self::Variants(all) => {
                all.iter().flat_map(|it| &it.1).map(|member| &member.1).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn has_entities(&self) -> bool {
        matches!(self, Self::Scalar(name, _) if name == "Entity")
            || self.parts().into_iter().any(Self::has_entities)
    }

    pub(crate) fn layout(&self) -> Layout {
        let mut layout = Layout::default();
        self.lay_out(&mut layout);
        layout
    }

    fn lay_out(&self, layout: &mut Layout) {
        let (fields, bits, repeats) = match self {
            Self::Scalar(_, 64) | Self::Duration => (2, 32, 0),
            Self::Scalar(_, bits) => (1, *bits, 0),
            Self::Float(encoding) => (1, encoding.bits(), 0),
            Self::Rotation(encoding) => (4, encoding.bits(), 0),
            Self::Array(len, _) => (0, 0, *len),
            Self::Tuple(_) => (0, 0, 1),
            Self::Option(_) => (1, 1, 1),
            Self::Variants(all) => (usize::from(all.len() > 1), Self::tag_bits(all.len()), 1),
            Self::Text | Self::List(_) | Self::Recursion(_) | Self::TooDeep => {
                layout.has_tail = true;
                return;
            }
        };
        layout.widths.extend(std::iter::repeat_n(bits as u8, fields));
        let parts = self.parts();
        (0..repeats).flat_map(|_| &parts).for_each(|part| part.lay_out(layout));
    }

    /// Whether the two differ at most in how their floats are quantised, and `other` does that validly.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let are_alike = match (self, other) {
            (Self::Float(_), Self::Float(its)) | (Self::Rotation(_), Self::Rotation(its)) => {
                its.is_valid()
            }
            (Self::Array(own, _), Self::Array(its, _)) => own == its,
            (Self::Tuple(own), Self::Tuple(its)) => own.len() == its.len(),
            (Self::Option(_), Self::Option(_)) | (Self::List(_), Self::List(_)) => true,
            (Self::Variants(own), Self::Variants(its)) => names(own).eq(names(its)),
            _ => self == other,
        };
        are_alike && self.parts().into_iter().zip(other.parts()).all(|(own, its)| own.is_like(its))
    }
}

/// Each variant's name, with those of its members.
fn names(all: &[(String, Vec<(String, Schema)>)]) -> impl Iterator<Item = (&String, Vec<&String>)> {
    all.iter().map(|(name, members)| (name, members.iter().map(|it| &it.0).collect()))
}
