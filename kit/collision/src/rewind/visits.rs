//! Tells the systems that are rolled back who enters and leaves each trigger, live or replayed.
//!
//! A replay starts from the visits that the tick had before. It senses again only the predicted entities, if
//! they or a predicted trigger are now somewhere else. For that, the triggers that have moved since are put back.

use std::collections::VecDeque;
use std::sync::Arc;

use hecaton::prelude::*;
use hecaton_net::{Predicted, Remote};

use super::MAX_TICKS;
use crate::tree::Tree;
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
    /// The predicted triggers, sorted by entity.
    predicted: Vec<Solid>,
    /// The triggers that the client's other systems moved for this tick, as they were in the one before.
    replaced: Vec<Solid>,
}

type Parts<'a> = (
    Option<&'a Character>,
    Option<&'a Footing>,
    Option<&'a Layers>,
    Option<(&'a Visitor, &'a Collider)>,
);

pub fn sense_again(
    (time, hierarchy, world): (Res<Time>, Res<Hierarchy>, WorldTransforms),
    predicted: Query<(Entity, Parts), (With<Predicted>, With<Transform>)>,
    (colliders, remote): (
        Query<&Collider, (With<Transform>, Everyone)>,
        Query<(), (With<Remote>, Everyone)>,
    ),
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
    let all = predicted.iter().filter(|_| !solids.triggers.is_empty());
    let all = all.flat_map(|(it, _)| std::iter::once(it).chain(hierarchy.descendants(it)));
    let mut triggers = Vec::from_iter(all.filter_map(|entity| {
        Solid::new(entity, colliders.get(entity).filter(|it| it.is_trigger())?, world.get(entity))
    }));
    triggers.sort_unstable_by_key(|it| it.entity);
    if !time.is_replay() {
        // The latest place is the best guess for one that the server moves.
        let is_own = |it: &&Solid| {
            !std::iter::once(it.entity)
                .chain(hierarchy.ancestors(it.entity))
                .any(|it| remote.contains(it))
        };
        let replaced = solids.replaced_triggers.iter().filter(is_own).cloned().collect();
        history.push(
            time.tick(),
            Sensed { visits: solids.visits.clone(), replaced, ..Sensed::default() },
        );
    }
    let Some(([before, now], later)) = history.step_to(time.tick()) else { return };

    let have_moved = now.predicted != triggers;
    let is_corrected =
        |it: &&Visiting| time.is_replay() && (have_moved || now.place(it.entity) != Some(it.place));
    let corrected = Vec::from_iter(visitors.iter().filter(is_corrected));
    if !corrected.is_empty() {
        let is_kept = |entity| corrected.binary_search_by_key(&entity, |it| it.entity).is_err();
        let mut visits =
            Vec::from_iter(now.visits.iter().copied().filter(|visit| is_kept(visit.1)));
        let earlier = later.iter().rev().flat_map(|it| &it.replaced).chain(&triggers);
        with_triggers(&mut solids.triggers, earlier, |triggers| {
            for it in &corrected {
                it.sense(triggers, before.place(it.entity), &time, &mut visits);
            }
        });
        visits.sort_unstable();
        visits.dedup();
        now.visits = visits.into();
    }
    now.places = visitors.iter().map(|it| (it.entity, it.place)).collect();
    now.predicted = triggers;

    if !Arc::ptr_eq(&before.visits, &now.visits) {
        changes(&before.visits, &now.visits).for_each(|event| events.send_to_rolled_back(event));
    }
    solids.visits = now.visits.clone();
}

/// Shows `sense` the tree with `others` in the places of its own. Of two for one entity, the last counts.
fn with_triggers<'a>(
    tree: &mut Tree,
    others: impl Iterator<Item = &'a Solid>,
    sense: impl FnOnce(&Tree),
) {
    let mut present = Vec::new();
    for other in others {
        if tree.get(other.entity).is_some() {
            present.extend(tree.insert(other.clone()));
        }
    }
    tree.refresh();
    sense(tree);
    present.into_iter().rev().for_each(|solid| _ = tree.insert(solid));
    tree.refresh();
}

impl History {
    fn push(&mut self, tick: Tick, sensed: Sensed) {
        // A client's ticks jump when it finds the server's time again. Its readers go on from the last.
        let kept = if tick.0 == self.latest.0.wrapping_add(1) { MAX_TICKS as usize } else { 1 };
        self.ticks.drain(..self.ticks.len().saturating_sub(kept));
        self.ticks.resize_with(self.ticks.len().max(1), Sensed::default);
        self.ticks.push_back(sensed);
        self.latest = tick;
    }

    /// The tick before `tick` and that one, and then those after it.
    fn step_to(&mut self, tick: Tick) -> Option<(&mut [Sensed; 2], &[Sensed])> {
        let age = self.latest.0.checked_sub(tick.0)? as usize;
        let end = self.ticks.len().checked_sub(age)?;
        let (earlier, later) = self.ticks.make_contiguous().split_at_mut(end);
        Some((earlier.last_chunk_mut()?, later))
    }
}

impl Sensed {
    fn place(&self, entity: Entity) -> Option<Vec3> {
        Some(self.places[self.places.binary_search_by_key(&entity, |it| it.0).ok()?].1)
    }
}
