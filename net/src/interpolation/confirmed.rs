//! Takes a component from what the server confirmed to what the client shows.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::{QueryFilter, Tracked, short_type_name};

use super::track::{Blend, Track, View};
use super::{Interpolate, Jumped};
use crate::client::{Listener, add_listener};
use crate::value::{OpenLists, Precision, Reader, Schema, Writer};
use crate::{Change, Predicted, Replicate, Replication, Timeline};

const LONGEST_GAP: Duration = Duration::from_millis(500);

/// On a client, the server's latest value of a component that is predicted or interpolated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confirmed<T>(pub T);

/// It travels as the `T` itself.
impl<T: Replicate> Replicate for Confirmed<T> {
    const FIELDS: usize = T::FIELDS;

    fn describe(lists: &mut OpenLists, precision: Precision) -> Schema {
        T::describe(lists, precision)
    }

    fn write(&self, out: &mut Writer, precision: Precision) {
        self.0.write(out, precision);
    }

    #[inline(always)]
    fn read(input: &mut Reader, precision: Precision) -> Option<Self> {
        T::read(input, precision).map(Self)
    }

    fn fits(&self, entity: Entity, world: &Edit) -> bool {
        self.0.fits(entity, world)
    }
}

/// Lets a listener to `T` hear its confirmed values.
pub fn listener<T: 'static>(mut inner: Listener<T>) -> Listener<Confirmed<T>> {
    Box::new(move |entity, change, resources| {
        let change = match change {
            Change::Added(new) => Change::Added(&new.0),
            Change::Changed { old, new } => Change::Changed { old: &old.0, new: &new.0 },
            Change::Removed(old) => Change::Removed(&old.0),
        };
        inner(entity, change, resources);
    })
}

/// This frame's changes to one component, in order. `None` is a removal.
struct News<T> {
    changes: Vec<(Entity, Tick, Option<T>)>,
    is_predicted: bool,
    blend: Option<Blend<T>>,
}

fn view(timeline: &Timeline) -> View {
    let (playhead, longest_gap) = (&timeline.playhead, timeline.in_ticks(LONGEST_GAP));
    View {
        shown: playhead.shown,
        latest: playhead.latest,
        interval: playhead.interval,
        longest_gap,
    }
}

pub fn install<T: Replicate + Tracked>(app: &mut App, is_predicted: bool) {
    let note = |entity, change: Change<Confirmed<T>>, resources: &mut Resources| {
        let tick = resources.get::<Timeline>().map_or(Tick(0), |timeline| timeline.applying);
        let value = match change {
            Change::Added(new) | Change::Changed { new, .. } => Some(new.0.clone()),
            Change::Removed(_) => None,
        };
        if let Some(news) = resources.get_mut::<News<T>>() {
            news.changes.push((entity, tick, value));
        }
    };
    add_listener(app, Box::new(note));
    let name = format!("confirm {}", short_type_name::<T>());
    app.insert_resource(News::<T> { changes: Vec::new(), is_predicted, blend: None })
        .add_systems(Stage::Receive, take_news::<T>.named(&name).in_set(Replication));
}

pub fn install_show<T: Interpolate>(app: &mut App) {
    let news = app.resource_mut::<News<T>>();
    news.blend = Some(T::interpolate);
    let show = match news.is_predicted {
        true => show::<T, Without<Predicted>>.into_systems(),
        false => show::<T, ()>.into_systems(),
    };
    let name = format!("interpolate {}", short_type_name::<T>());
    app.add_systems(Stage::Receive, show.named(&name).in_set(Replication));
}

fn take_news<T: Tracked>(
    mut edit: Edit,
    news: ResMut<News<T>>,
    (timeline, jumped): (Res<Timeline>, Res<Jumped>),
) {
    let (News { changes, is_predicted, blend }, view) = (news.into_inner(), view(&timeline));
    let mut changes = changes.drain(..).peekable();
    while changes.peek().is_some() {
        if let Some(blend) = *blend {
            let mut tracks = edit.writer::<Track<T>>();
            while let Some((entity, _, Some(_))) = changes.peek()
                && let Some(track) = tracks.get_mut(*entity)
                && let Some((entity, tick, Some(value))) = changes.next()
            {
                track.push((tick, value, jumped.contains(entity, tick)), &view, blend);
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
                is_shown.then(|| edit.remove::<T>(entity));
            }
        }
    }
}

fn show<T: Interpolate, F: QueryFilter>(
    timeline: Res<Timeline>,
    mut tracks: Query<(&mut T, &mut Track<T>), F>,
) {
    let view = view(&timeline);
    tracks.par_for_each(|(value, track)| {
        if let Some(shown) = track.show(&view, T::interpolate) {
            *value = shown;
        }
    });
}
