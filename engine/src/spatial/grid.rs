//! How the ground is cut into sectors.

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::Error;

const MAX_SECTORS: f32 = 4096.0;

/// A rectangle of square sectors in the XZ plane. What lies outside counts as in the nearest sector,
/// which is slower if there is much of it, and never wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    min: Vec2,
    pub(super) sector: f32,
    per_metre: f32,
    pub(super) columns: usize,
    pub(super) rows: usize,
}

/// 4 km across, centred on the origin, in sectors of 32 m.
impl Default for Grid {
    fn default() -> Self {
        Self::new(Vec2::splat(-2048.0), Vec2::splat(2048.0), 32.0).expect("128 sectors are allowed")
    }
}

impl Grid {
    /// Covers `min` to `max` with sectors of side `sector`, at most 4096 each way. A good side is
    /// about a quarter of the usual query's width.
    pub fn new(min: Vec2, max: Vec2, sector: f32) -> Result<Self, Error> {
        let count = ((max - min) / sector).ceil();
        if !(sector > 0.0
            && count.cmpge(Vec2::ONE).all()
            && count.cmple(Vec2::splat(MAX_SECTORS)).all())
        {
            return Err(Error::Invalid(format!(
                "a grid from {min} to {max} with sectors of {sector} has {count} sectors: it needs 1 \
                 to {MAX_SECTORS} each way"
            )));
        }
        Ok(Self {
            min,
            sector,
            per_metre: sector.recip(),
            columns: count.x as usize,
            rows: count.y as usize,
        })
    }

    /// The column and row of the sector that holds `position`.
    #[inline]
    pub fn sector_of(&self, position: Vec3) -> (usize, usize) {
        // The casts take negative numbers and NaN to 0.
        let place = (position.xz() - self.min) * self.per_metre;
        (
            (place.x as u32 as usize).min(self.columns - 1),
            (place.y as u32 as usize).min(self.rows - 1),
        )
    }
}
