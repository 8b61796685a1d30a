//! Smooth motion between ticks.

use std::time::Duration;

use glam::{Affine3A, Quat, Vec3};

use super::Transform;
use crate::{Query, Res, Time};

/// The time in which what is left of a correction shrinks by a factor of e.
const EASE: Duration = Duration::from_millis(80);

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
    /// As it was shown at the end of the tick before.
    previous: Option<Transform>,
    /// The shift and turn from its `Transform` to where it is shown.
    error: Option<(Vec3, Quat)>,
    /// The seconds in which that shrinks by a factor of e.
    ease_s: f32,
    offset: Vec3,
}

impl Interpolated {
    /// Shows this tick's move as a jump.
    pub fn teleport(&mut self) {
        *self = Self::default();
    }

    /// Hides a correction: the `Transform` was set from `before` to `after` between two ticks, and
    /// the entity is to glide there in about a quarter of a second.
    pub fn ease(&mut self, before: &Transform, after: &Transform) {
        self.ease_over(before, after, EASE);
    }

    /// The same, where what is left shrinks by a factor of e in each `time`. A slower ease that is under
    /// way keeps its pace.
    pub fn ease_over(&mut self, before: &Transform, after: &Transform, time: Duration) {
        let shown = self.target(before);
        self.ease_s = time.max(EASE).as_secs_f32().max(self.error.map_or(0.0, |_| self.ease_s));
        self.previous.get_or_insert(shown);
        self.error = Some((
            shown.translation - after.translation,
            shown.rotation * after.rotation.inverse(),
        ));
    }

    /// Draws it this far from where it would be, until this is called again or it is teleported.
    pub fn set_offset(&mut self, offset: Vec3) {
        self.offset = offset;
    }

    /// Keeps it in place on screen when its `Transform` is multiplied by `change`, for a new parent.
    pub fn rebase(&mut self, change: Affine3A) {
        self.previous = self.previous.map(|it| Transform::from_affine(change * it.to_affine()));
        let turned = Transform::from_affine(change).rotation;
        self.error = (self.error).map(|(shift, turn)| {
            (change.transform_vector3(shift), turned * turn * turned.inverse())
        });
    }

    #[inline(always)]
    fn target(&self, current: &Transform) -> Transform {
        self.error.map_or(*current, |(shift, turn)| Transform {
            translation: current.translation + shift,
            rotation: turn * current.rotation,
            scale: current.scale,
        })
    }

    /// Whether what is shown differs from `current`.
    #[inline]
    pub(super) fn lags(&self, current: &Transform) -> bool {
        self.error.is_some()
            || self.offset != Vec3::ZERO
            || self.previous.is_some_and(|previous| previous != *current)
    }

    /// Where it is shown at a frame's [overstep](Time::overstep), if its `Transform` is `current`.
    #[inline(always)]
    pub fn shown(&self, current: &Transform, overstep: f32) -> Transform {
        let place = match self.previous {
            Some(previous) if self.lags(current) => previous.lerp(&self.target(current), overstep),
            _ => *current,
        };
        Transform { translation: place.translation + self.offset, ..place }
    }
}

pub(crate) fn remember_transforms(
    time: Res<Time>,
    mut all: Query<(&Transform, &mut Interpolated)>,
) {
    all.par_for_each(|(current, interpolated)| {
        interpolated.previous = Some(interpolated.target(current));
        interpolated.error = (interpolated.error)
            .map(|(shift, turn)| {
                let kept = (-time.delta_secs() / interpolated.ease_s).exp();
                (shift * kept, Quat::IDENTITY.lerp(turn, kept))
            })
            .filter(|(shift, turn)| shift.length_squared() + turn.xyz().length_squared() > 1e-8);
    });
}
