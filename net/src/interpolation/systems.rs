//! Writes an interpolated component from its track, in each frame.

use std::any::TypeId;

use hecaton::QueryFilter;
use hecaton::prelude::*;

use super::track::Track;
use super::{Interpolate, handover};
use crate::{Predicted, Replication, Timeline};

pub fn install<T: Interpolate>(app: &mut App, is_predicted: bool) {
    let show = match is_predicted {
        true => interpolate::<T, Without<Predicted>>.into_systems(),
        false => interpolate::<T, ()>.into_systems(),
    };
    app.add_systems(Stage::Receive, show.in_set(Replication));
    if is_predicted && TypeId::of::<T>() == TypeId::of::<Transform>() {
        app.add_systems(Stage::Receive, handover::hand_over.in_set(Replication));
    }
}

fn interpolate<T: Interpolate, F: QueryFilter>(
    timeline: Res<Timeline>,
    mut tracks: Query<(&mut T, &mut Track<T>), F>,
) {
    let playhead = timeline.playhead();
    tracks.par_for_each(|(value, track)| {
        if let Some(shown) = track.show(playhead, T::interpolate) {
            *value = shown;
        }
    });
}
