//! The kinds of entity that the index keeps apart.

use std::ops::BitOr;

use serde::{Deserialize, Serialize};

use crate::id_set::bits;

pub(super) const CATEGORIES: usize = 32;

/// Puts an entity with a `Transform` in the spatial index, as one of 32 kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub struct Category(pub(crate) u8);

impl Category {
    /// The category with this number.
    ///
    /// # Panics
    /// If `number` is 32 or more. In a constant, that is a compile error.
    pub const fn new(number: u8) -> Self {
        assert!((number as usize) < CATEGORIES, "categories are numbered from 0 to 31");
        Self(number)
    }
}

impl TryFrom<u8> for Category {
    type Error = &'static str;

    fn try_from(number: u8) -> Result<Self, Self::Error> {
        let exists = usize::from(number) < CATEGORIES;
        exists.then_some(Self(number)).ok_or("categories are numbered from 0 to 31")
    }
}

impl From<Category> for u8 {
    fn from(category: Category) -> Self {
        category.0
    }
}

/// A set of categories, written `PLAYER | MOB`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Categories(pub(crate) u32);

impl Categories {
    /// Every category.
    pub const ALL: Self = Self(u32::MAX);

    #[inline]
    pub(crate) fn numbers(self) -> impl Iterator<Item = usize> {
        bits(self.0.into()).map(|number| number as usize)
    }
}

impl From<Category> for Categories {
    fn from(category: Category) -> Self {
        Self(1 << category.0)
    }
}

impl<T: Into<Categories>> BitOr<T> for Categories {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Categories>> BitOr<T> for Category {
    type Output = Categories;

    fn bitor(self, other: T) -> Categories {
        Categories::from(self) | other
    }
}
