//! Takes an entity from the predicted tick back to the shown one, with no jump on screen.
//!
//! It keeps its offset from its track at first, and loses it smoothly. That takes three times as long as it
//! was ahead, so one that moves steadily slows to half its speed at worst, and never goes backwards.

use std::time::Duration;

use hecaton::prelude::*;

use super::track::Track;
use crate::Predicted;

#[derive(Clone)]
pub struct Handover {
    /// Where it was last shown as predicted, and then that shift and turn from its track.
    last: Transform,
    offset: Option<(Vec3, Quat)>,
    seconds: f32,
    /// From 0 to 1.
    progress: f32,
}

impl Handover {
    pub fn new(last: Transform, ahead: Duration) -> Self {
        Self { last, offset: None, seconds: 3.0 * ahead.as_secs_f32(), progress: 0.0 }
    }

    pub fn is_over(&self) -> bool {
        self.progress >= 1.0
    }
}

pub fn hand_over(
    time: Res<Time>,
    mut all: Query<(&mut Transform, &Track<Transform>, &mut Handover), Without<Predicted>>,
) {
    for (place, track, handover) in all.iter_mut().filter(|(.., handover)| !handover.is_over()) {
        let (base, last) = (*track.at_rest().unwrap_or(place), handover.last);
        let offset = (last.translation - base.translation, last.rotation * base.rotation.inverse());
        let (shift, turn) = *handover.offset.get_or_insert(offset);
        let t = (handover.progress + time.delta_secs() / handover.seconds).min(1.0);
        let kept = 1.0 - t * t * (3.0 - 2.0 * t);
        let rotation = Quat::IDENTITY.lerp(turn, kept) * base.rotation;
        *place = Transform { translation: base.translation + shift * kept, rotation, ..base };
        handover.progress = t;
    }
}
