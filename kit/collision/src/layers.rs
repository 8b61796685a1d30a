//! Sets of layers, which choose what collides with what.

use std::ops::{BitAnd, BitOr, Not};

use serde::{Deserialize, Serialize};

/// A set of the 32 layers. A collider is on some, and a query sees it if it asks for one of them.
/// As a component, it gives the layers of a [`Character`](crate::Character). It is stored as its bits.
///
/// ```
/// # use hecaton_collision::Layers;
/// const GLASS: Layers = Layers::layer(1);
/// assert!(Layers::ALL.intersects(GLASS) && !(!GLASS).intersects(GLASS));
/// assert_eq!((Layers::DEFAULT | GLASS).bits(), 0b11);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
#[cfg_attr(feature = "net", derive(hecaton_net::Replicate))]
pub struct Layers(u32);

impl Layers {
    /// Layer 0, which everything is on unless it says otherwise.
    pub const DEFAULT: Self = Self(1);
    /// Every layer.
    pub const ALL: Self = Self(u32::MAX);
    /// No layer.
    pub const NONE: Self = Self(0);

    /// The layer with this number.
    ///
    /// # Panics
    /// If `number` is 32 or more. In a constant, that is a compile error.
    pub const fn layer(number: u32) -> Self {
        assert!(number < u32::BITS, "layers are numbered from 0 to 31");
        Self(1 << number)
    }

    /// The layers whose bits are set.
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// A bit for each layer, with layer 0 lowest.
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether the two have a layer in common.
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Default for Layers {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl BitOr for Layers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Layers {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Layers {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}
