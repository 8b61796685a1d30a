//! Takes a component from what the server confirmed to what the client shows.

use hecaton::prelude::*;
use hecaton::{QueryFilter, Tracked};

use super::Interpolate;
use super::track::{Blend, Track};
use crate::client::add_listener;
use crate::teleport::Teleported;
use crate::{Change, Confirmed, Predicted, Prespawned, Remote, Replicate, Replication, Timeline};

/// This frame's changes to one component, in order. `None` is a removal.
struct Changes<T> {
    changes: Vec<(Entity, Tick, Option<T>)>,
    is_predicted: bool,
    blend: Option<Blend<T>>,
}

pub fn install<T: Replicate + Tracked>(app: &mut App, is_predicted: bool) {
    let note = |entity, change: Change<Confirmed<T>>, resources: &mut Resources| {
        let tick = resources.get::<Timeline>().map_or(Tick(0), |timeline| timeline.applying);
        let value = match change {
            Change::Added(new) | Change::Changed { new, .. } => Some(new.0.clone()),
            Change::Removed(_) => None,
        };
        if let Some(pending) = resources.get_mut::<Changes<T>>() {
            pending.changes.push((entity, tick, value));
        }
    };
    add_listener(app, Box::new(note));
    app.insert_resource(Changes::<T> { changes: Vec::new(), is_predicted, blend: None })
        .add_systems(Stage::Receive, confirm::<T>.in_set(Replication));
}

pub fn install_show<T: Interpolate>(app: &mut App) {
    let pending = app.resource_mut::<Changes<T>>();
    pending.blend = Some(T::interpolate);
    let show = match pending.is_predicted {
        true => interpolate::<T, Without<Predicted>>.into_systems(),
        false => interpolate::<T, ()>.into_systems(),
    };
    app.add_systems(Stage::Receive, show.in_set(Replication));
}

/// Adds each change to its track, or writes it at once if the component is not interpolated. The
/// component of a predicted entity is left to the rollback.
fn confirm<T: Tracked>(
    mut edit: Edit,
    pending: ResMut<Changes<T>>,
    (timeline, teleported): (Res<Timeline>, Res<Teleported>),
) {
    let Changes { changes, is_predicted, blend } = pending.into_inner();
    let playhead = &timeline.playhead;
    let mut changes = changes.drain(..).peekable();
    while changes.peek().is_some() {
        // Most changes go to tracks that exist. One writer serves a run of those.
        if let Some(blend) = *blend {
            let mut tracks = edit.writer::<Track<T>>();
            while let Some((entity, _, Some(_))) = changes.peek()
                && let Some(track) = tracks.get_mut(*entity)
                && let Some((entity, tick, Some(value))) = changes.next()
            {
                track.push((tick, value, teleported.contains(entity, tick)), playhead, blend);
            }
        }
        let Some((entity, tick, value)) = changes.next() else { break };
        let is_shown = !*is_predicted || edit.get::<Predicted>(entity).is_none();
        // The entity may be gone already.
        match (value, blend.is_some(), is_shown) {
            (Some(value), true, true) => {
                _ = edit.insert(entity, (Track::new(tick, value.clone()), value))
            }
            (Some(value), true, false) => _ = edit.insert(entity, (Track::new(tick, value),)),
            (Some(value), false, true) => crate::prediction::set(&mut edit, entity, Some(&value)),
            (Some(_), false, false) => {}
            (None, ..) => {
                edit.remove::<Track<T>>(entity);
                let has_left = edit.get::<Remote>(entity).is_none();
                let is_kept = has_left && edit.get::<Prespawned>(entity).is_some();
                (is_shown && !is_kept).then(|| edit.remove::<T>(entity));
            }
        }
    }
}

fn interpolate<T: Interpolate, F: QueryFilter>(
    timeline: Res<Timeline>,
    mut tracks: Query<(&mut T, &mut Track<T>), F>,
) {
    let playhead = &timeline.playhead;
    tracks.par_for_each(|(value, track)| {
        if let Some(shown) = track.show(playhead, T::interpolate) {
            *value = shown;
        }
    });
}
