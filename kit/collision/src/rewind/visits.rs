//! Tells the systems that are rolled back who enters and leaves each trigger, live or replayed.
//!
//! A replay starts from the visits that the tick had before. It senses again only the predicted entities that
//! are now somewhere else, against the triggers as they are in the present.

use std::collections::VecDeque;
use std::sync::Arc;

use hecaton::prelude::*;
use hecaton_net::Predicted;

use super::MAX_TICKS;
use crate::triggers::{Visiting, Visits, changes};
use crate::{Character, Collider, Footing, Layers, Solid, Solids, TriggerEvent, Visitor};

/// The recent ticks, with no gap, up to the `latest`.
#[derive(Default)]
pub struct History {
    ticks: VecDeque<Sensed>,
    latest: Tick,
}

#[derive(Default)]
struct Sensed {
    visits: Visits,
    /// Those of the predicted visitors, sorted by entity.
    places: Vec<(Entity, Vec3)>,
}

type Parts<'a> = (
    Option<&'a Character>,
    Option<&'a Footing>,
    Option<&'a Layers>,
    Option<(&'a Visitor, &'a Collider)>,
);

pub fn sense_again(
    (time, world): (Res<Time>, WorldTransforms),
    predicted: Query<(Entity, Parts), (With<Predicted>, With<Transform>)>,
    mut solids: ResMut<Solids>,
    mut history: Local<History>,
    mut events: EventWriter<TriggerEvent>,
) {
    let mut visitors = Vec::new();
    for (entity, (size, footing, layers, marked)) in
        predicted.iter().filter(|_| !solids.triggers.is_empty())
    {
        let (place, layers) = (world.get(entity), layers.copied().unwrap_or_default());
        let size = size.copied().or(footing.map(|_| Character::default()));
        let solid = marked.and_then(|(_, collider)| Solid::new(entity, collider, place));
        visitors.extend(
            size.map(|size| Visiting::upright(entity, layers, size, place.translation.into())),
        );
        visitors.extend(solid.map(|solid| Visiting::solid(&solid, place.translation.into())));
    }
    visitors.sort_by_key(|it| it.entity);
    if !time.is_replay() {
        history.push(time.tick(), solids.visits.clone());
    }
    let Some([before, now]) = history.step_to(time.tick()) else { return };

    let is_corrected = |it: &&Visiting| time.is_replay() && now.place(it.entity) != Some(it.place);
    let corrected = Vec::from_iter(visitors.iter().filter(is_corrected));
    if !corrected.is_empty() {
        let is_kept = |entity| corrected.binary_search_by_key(&entity, |it| it.entity).is_err();
        let mut visits =
            Vec::from_iter(now.visits.iter().copied().filter(|visit| is_kept(visit.1)));
        for it in &corrected {
            it.sense(&solids.triggers, before.place(it.entity), &time, &mut visits);
        }
        visits.sort_unstable();
        visits.dedup();
        now.visits = visits.into();
    }
    now.places = visitors.iter().map(|it| (it.entity, it.place)).collect();

    if !Arc::ptr_eq(&before.visits, &now.visits) {
        changes(&before.visits, &now.visits).for_each(|event| events.send_to_rolled_back(event));
    }
    solids.visits = now.visits.clone();
}

impl History {
    fn push(&mut self, tick: Tick, visits: Visits) {
        // A client's ticks jump when it finds the server's time again. Its readers go on from the last.
        let kept = if tick.0 == self.latest.0.wrapping_add(1) { MAX_TICKS as usize } else { 1 };
        self.ticks.drain(..self.ticks.len().saturating_sub(kept));
        self.ticks.resize_with(self.ticks.len().max(1), Sensed::default);
        self.ticks.push_back(Sensed { visits, places: Vec::new() });
        self.latest = tick;
    }

    /// The tick before `tick`, and that one.
    fn step_to(&mut self, tick: Tick) -> Option<[&mut Sensed; 2]> {
        let age = self.latest.0.checked_sub(tick.0)? as usize;
        let mut newest_first = self.ticks.iter_mut().rev().skip(age);
        let now = newest_first.next()?;
        Some([newest_first.next()?, now])
    }
}

impl Sensed {
    fn place(&self, entity: Entity) -> Option<Vec3> {
        Some(self.places[self.places.binary_search_by_key(&entity, |it| it.0).ok()?].1)
    }
}
