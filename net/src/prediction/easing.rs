//! Keeps the screen smooth when an entity is corrected, starts or stops being predicted, or moves between a
//! parent at the predicted tick and one at the shown tick.

use std::iter::successors;

use hecaton::prelude::*;

use super::predictor::{PredictedEntity, Predictor};
use super::{Predicted, PredictionStats};
use crate::Timeline;
use crate::client::{MAX_ANCESTORS, Mirror};
use crate::interpolation::{Handover, Track};
use crate::teleport::Teleported;

/// How one entity was shown before this frame's snapshots.
struct Look {
    entity: Entity,
    place: Transform,
    eased: Interpolated,
    parent: Option<Parent>,
    /// Where that parent was in the world.
    parent_place: Affine3A,
    was_predicted: bool,
    /// The tick of the server's state that its prediction began from.
    confirmed: Option<Tick>,
}

/// The resource with the look of each entity that is predicted, or is about to be.
#[derive(Default)]
pub struct Looks {
    all: Vec<Look>,
    /// Whether this frame has rolled back a wrong prediction.
    pub were_wrong: bool,
}

/// How far past the last tick this frame would be, if no tick ran in it.
fn overstep(time: &Time) -> f32 {
    time.overstep() + time.delta().div_duration_f32(time.step())
}

/// Where an entity's parent is about to be drawn.
fn parent_place(entity: Entity, edit: &Edit, overstep: f32) -> Affine3A {
    let parent = |&child: &Entity| edit.get::<Parent>(child).map(|parent| parent.0);
    let places = successors(parent(&entity), parent).take(MAX_ANCESTORS).filter_map(|it| {
        let eased = edit.get::<Interpolated>(it).copied().unwrap_or_default();
        Some(eased.shown(edit.get(it)?, overstep).to_affine())
    });
    places.fold(Affine3A::IDENTITY, |below, place| place * below)
}

impl Look {
    /// `None` for an entity that has never been on screen.
    fn of(predicted: &PredictedEntity, edit: &Edit, overstep: f32) -> Option<Self> {
        let PredictedEntity { entity, confirmed, .. } = *predicted;
        edit.get::<GlobalTransform>(entity)?;
        Some(Self {
            entity,
            place: *edit.get(entity)?,
            eased: edit.get(entity).copied().unwrap_or_default(),
            parent: edit.get(entity).copied(),
            parent_place: parent_place(entity, edit, overstep),
            was_predicted: edit.get::<Predicted>(entity).is_some(),
            confirmed,
        })
    }

    /// Where the last frame drew it, for an entity whose `Transform` and `Parent` may have changed since.
    fn in_world(entity: Entity, edit: &Edit) -> Option<Self> {
        let place = Transform::from_affine(edit.get::<GlobalTransform>(entity)?.0);
        let (eased, parent, parent_place, confirmed) = Default::default();
        Some(Self { entity, place, eased, parent, parent_place, was_predicted: false, confirmed })
    }

    /// Makes it relative to the parent that the entity has now.
    fn rebase(&mut self, edit: &Edit, overstep: f32) {
        if self.parent.as_ref() != edit.get(self.entity) {
            let change = parent_place(self.entity, edit, overstep).inverse() * self.parent_place;
            self.place = Transform::from_affine(change * self.place.to_affine());
            self.eased.rebase(change);
        }
    }
}

/// Goes before anything is shown. Those that are about to be predicted are added by [`Looks::add`].
pub fn remember_looks(
    edit: Edit,
    (time, predictor): (Res<Time>, Res<Predictor>),
    mut looks: ResMut<Looks>,
) {
    looks
        .all
        .extend(predictor.entities.iter().filter_map(|it| Look::of(it, &edit, overstep(&time))));
}

impl Looks {
    pub fn add(&mut self, entity: Entity, edit: &Edit) {
        self.all.extend(Look::in_world(entity, edit));
    }
}

/// Whether an entity or one of its ancestors is ahead of the shown tick.
fn is_ahead(entity: Option<Entity>, edit: &Edit, hierarchy: &Hierarchy) -> bool {
    successors(entity, |&it| hierarchy.parent(it)).any(|it| {
        edit.get::<Predicted>(it).is_some()
            || edit.get(it).is_some_and(|it: &Handover| !it.is_over())
    })
}

/// Lets each entity glide from its look to where it is now.
pub fn ease_changes(
    mut edit: Edit,
    (time, timeline, hierarchy): (Res<Time>, Res<Timeline>, Res<Hierarchy>),
    (mirror, teleported): (Res<Mirror>, Res<Teleported>),
    (mut looks, mut stats): (ResMut<Looks>, ResMut<PredictionStats>),
) {
    for change in &mirror.gates.reparented {
        let (entity, parent) = (change.entity, edit.get::<Parent>(change.entity).map(|it| it.0));
        let mut frames = [Some(entity), change.old_parent, parent].into_iter();
        // The old parent may have departed in this frame.
        let was_ahead = successors(change.old_parent, |&it| hierarchy.parent(it))
            .any(|it| looks.all.iter().any(|look| look.entity == it && look.was_predicted));
        let changes_time = was_ahead || frames.any(|it| is_ahead(it, &edit, &hierarchy));
        if changes_time && looks.all.iter().all(|look| look.entity != entity) {
            looks.add(entity, &edit);
        }
    }
    // One that is neither predicted nor on a track may still be easing from when it was predicted.
    for entity in mirror.gates.reparented.iter().map(|it| it.entity).chain(teleported.entities()) {
        if edit.get::<Predicted>(entity).is_none() {
            edit.get_mut(entity).into_iter().for_each(Interpolated::teleport);
        }
    }

    let ahead = timeline.ticks(timeline.began.0 as f64 - timeline.shown()).unwrap_or_default();
    let overstep = overstep(&time);
    if !mirror.gates.reparented.is_empty() {
        // A look is made relative to where its new parent is drawn, so parents go first.
        let parent = |&child: &Entity| edit.get::<Parent>(child).map(|parent| parent.0);
        looks.all.sort_by_cached_key(|it| {
            successors(Some(it.entity), parent).take(MAX_ANCESTORS).count()
        });
    }
    let mut has_moved = false;
    for mut look in looks.all.drain(..) {
        let entity = look.entity;
        let Some(&after) = edit.get::<Transform>(entity) else { continue };
        look.rebase(&edit, overstep);
        let Look { place: before, mut eased, was_predicted, .. } = look;
        let is_predicted = edit.get::<Predicted>(entity).is_some();
        // A teleport that its prediction has shown already does not make the next corrections jump.
        let shown = look.confirmed.filter(|_| is_predicted && !mirror.gates.is_reparented(entity));
        let jumps = || teleported.last(entity) > shown || !before.translation.is_finite();
        if !is_predicted && let Some(track) = edit.get_mut::<Track<Transform>>(entity) {
            // The prediction may have shown a teleport that the track has yet to come to.
            let place = if was_predicted && jumps() { *track.skip_to_end() } else { after };
            edit.set(entity, Some(&place));
            edit.remove::<Interpolated>(entity);
            let handover = Handover::new(eased.shown(&before, overstep), ahead);
            edit.set(entity, (!jumps()).then_some(&handover));
            continue;
        }
        has_moved |= was_predicted && is_predicted && before != after;
        match (before == after, was_predicted && is_predicted) {
            (true, _) => {}
            _ if jumps() => eased.teleport(),
            (_, true) => eased.ease(&before, &after),
            (_, false) => eased.ease_over(&before, &after, ahead),
        }
        edit.set(entity, Some(&eased));
    }
    stats.corrections += u64::from(std::mem::take(&mut looks.were_wrong) && has_moved);
}
