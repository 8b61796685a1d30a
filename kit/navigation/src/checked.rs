//! The ranges of the components' numbers. A file or an edit with a number outside its range is refused.

use std::ops::{Range, RangeBounds, RangeFrom};

use serde::de::{Deserialize, Deserializer, Error};

pub const AMOUNT: Range<f32> = 0.0..1e6;
pub const POSITIVE: RangeFrom<f32> = f32::MIN_POSITIVE..;
pub const COST: RangeFrom<f32> = 0.1..;

pub fn amount<'de, D: Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    within(from, AMOUNT, "from 0 to a million")
}

pub fn positive<'de, D: Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    within(from, POSITIVE, "above 0")
}

pub fn cost<'de, D: Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    within(from, COST, "0.1 or more")
}

fn within<'de, D: Deserializer<'de>>(
    from: D,
    range: impl RangeBounds<f32>,
    words: &str,
) -> Result<f32, D::Error> {
    match f32::deserialize(from)? {
        value if range.contains(&value) => Ok(value),
        value => Err(Error::custom(format!("it is {value}, and must be {words}"))),
    }
}
