//! Keeps the screen smooth when an entity is corrected, or starts or stops being predicted.

use std::time::Duration;

use hecaton::prelude::*;

use super::Predicted;
use super::predictor::Predictor;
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
}

/// The resource with the look of each entity that is predicted, or is about to be.
#[derive(Default)]
pub struct Looks(Vec<Look>);

impl Look {
    /// `None` for an entity that has never been on screen.
    fn of(entity: Entity, edit: &Edit) -> Option<Self> {
        edit.get::<GlobalTransform>(entity)?;
        Some(Self {
            entity,
            place: *edit.get(entity)?,
            eased: edit.get(entity).copied().unwrap_or_default(),
            parent: edit.get(entity).copied(),
            parent_place: edit.parent_transform(entity),
            was_predicted: edit.get::<Predicted>(entity).is_some(),
        })
    }

    /// Makes it relative to the parent that the entity has now.
    fn rebase(&mut self, edit: &Edit) {
        if self.parent.as_ref() != edit.get(self.entity) {
            let change = edit.parent_transform(self.entity).inverse() * self.parent_place;
            self.place = Transform::from_affine(change * self.place.to_affine());
            self.eased.rebase(change);
        }
    }
}

/// Goes before anything is shown. Those that are about to be predicted are added by [`Looks::add`].
pub fn remember_looks(edit: Edit, predictor: Res<Predictor>, mut looks: ResMut<Looks>) {
    looks.0.clear();
    looks.0.extend(predictor.entities.iter().filter_map(|it| Look::of(it.entity, &edit)));
}

impl Looks {
    pub fn add(&mut self, entity: Entity, edit: &Edit) {
        self.0.extend(Look::of(entity, edit));
    }

    /// Lets each entity glide from its look to where it is now, and returns whether one that was predicted
    /// before has moved. `ahead` is the time from the shown tick to the predicted one.
    pub fn ease(
        &mut self,
        edit: &mut Edit,
        teleported: &Teleported,
        ahead: Duration,
        overstep: f32,
    ) -> bool {
        let mut has_moved = false;
        for mut look in self.0.drain(..) {
            let entity = look.entity;
            let Some(&after) = edit.get::<Transform>(entity) else { continue };
            look.rebase(edit);
            let Look { place: before, mut eased, was_predicted, .. } = look;
            let is_predicted = edit.get::<Predicted>(entity).is_some();
            if !is_predicted && edit.get::<Track<Transform>>(entity).is_some() {
                edit.remove::<Interpolated>(entity);
                let _ =
                    edit.insert(entity, (Handover::new(eased.shown(&before, overstep), ahead),));
                continue;
            }
            has_moved |= was_predicted && is_predicted && before != after;
            match (before == after, was_predicted == is_predicted) {
                (true, _) => {}
                _ if teleported.is_news(entity) || !before.translation.is_finite() => {
                    eased.teleport()
                }
                (_, true) => eased.ease(&before, &after),
                (_, false) => eased.ease_over(&before, &after, ahead),
            }
            edit.set(entity, Some(&eased));
        }
        has_moved
    }
}
