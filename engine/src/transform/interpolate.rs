//! Smooth motion between ticks.

use super::Transform;
use crate::Query;

/// Shows an entity between its last two ticks, so that it moves smoothly at any frame rate, one tick
/// late. Only its [`GlobalTransform`](crate::GlobalTransform) is affected.
///
/// ```
/// # use hecaton::prelude::*;
/// let mut app = App::new();
/// app.add_systems(Stage::Tick, |mut all: Query<&mut Transform>| {
///     all.iter_mut().for_each(|transform| transform.translation.x += 1.0);
/// });
/// let runner = app.spawn((Transform::IDENTITY, Interpolated::default()));
/// let step = app.resource::<Clock>().step();
/// app.advance(step + step / 4)?;
/// assert!((app.get::<GlobalTransform>(runner).unwrap().translation().x - 0.25).abs() < 1e-4);
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Interpolated {
    previous: Option<Transform>,
}

impl Interpolated {
    /// Shows this tick's move as a jump.
    pub fn teleport(&mut self) {
        self.previous = None;
    }

    /// Whether what is shown differs from `current`.
    #[inline]
    pub(super) fn lags(&self, current: &Transform) -> bool {
        self.previous.is_some_and(|previous| previous != *current)
    }

    #[inline(never)]
    pub(super) fn shown(&self, current: &Transform, overstep: f32) -> Transform {
        match self.previous {
            Some(previous) if previous != *current => previous.lerp(current, overstep),
            _ => *current,
        }
    }
}

pub(super) fn remember_transforms(mut all: Query<(&Transform, &mut Interpolated)>) {
    all.par_for_each(|(current, interpolated)| interpolated.previous = Some(*current));
}
