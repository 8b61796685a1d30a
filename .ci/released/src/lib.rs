//! A program that follows the released manual keeps working. Its examples are this crate's doctests.

#[cfg(doctest)]
#[doc = include_str!("../programs.md")]
struct Programs;
