//! Writes an interpolated component from its track, in each frame.

use hecaton::QueryFilter;
use hecaton::prelude::*;

use super::Interpolate;
use super::track::Track;
use crate::{Predicted, Replication, Timeline};

pub fn install<T: Interpolate>(app: &mut App, is_predicted: bool) {
    let show = match is_predicted {
        true => (interpolate::<T, Without<Predicted>>, keep_up::<T>).into_systems(),
        false => interpolate::<T, ()>.into_systems(),
    };
    app.add_systems(Stage::Receive, show.in_set(Replication));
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

/// A predicted entity's track plays on unseen, so that it is ready when the prediction ends.
fn keep_up<T: Interpolate>(
    timeline: Res<Timeline>,
    mut tracks: Query<&mut Track<T>, With<Predicted>>,
) {
    tracks.iter_mut().for_each(|track| _ = track.show(timeline.playhead(), T::interpolate));
}
