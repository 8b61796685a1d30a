//! Taking things out of the world: at a logout, at a hand-off, with a keyed entity, and when the lease is lost.

use ahash::AHashMap;
use hecaton::Edit;
use hecaton::hecs::Entity;

use super::Tracker;
use super::holdings::{Node, Place, is_marked};
use super::keyed::strip;
use super::source::{Dead, Source};
use super::types::{Decoded, WORLD_TRANSFORM};
use crate::names::check_name;
use crate::queue::messages::Name;
use crate::queue::{Durability, SaveQueue};
use crate::{Character, Error, HandOff, HandedOff, Login, RecentRecords, SaveKey, Saved, StableId};

impl Tracker {
    /// Refuses a tick in which a character was despawned with no tombstone, as saving the rest could
    /// copy what it gave away. It also refuses one in which the world was replaced, and another
    /// entity now has a saved entity's handle.
    pub(super) fn check_departures(
        &self,
        vanished: Vec<Entity>,
        edit: &Edit,
        dead: &Dead,
    ) -> Result<(), Error> {
        // The feed does not report an entity that was loaded and despawned between its scans.
        let arrivals = self.baselines.keys().filter(|&&it| Source::of(it, edit, dead).is_none());
        let matters = |&entity: &Entity| {
            (self.holdings.nodes.get(entity))
                .is_some_and(|it| it.character.is_some() || edit.contains(entity))
        };
        vanished.into_iter().chain(arrivals.copied()).find(matters).map_or(Ok(()), |entity| {
            Err(Error::Invalid(format!(
                "{entity:?} went with a world that was replaced, or through a bare hecs::World, so its \
                 last changes are unknown and saving has stopped: despawn through World, Edit or Commands"
            )))
        })
    }

    /// Gives up the claim in the batch that has the character's last changes.
    pub(super) fn log_out(
        &mut self,
        entity: Entity,
        (name, id): (Name, StableId),
        source: Option<Source>,
        queue: &mut SaveQueue,
    ) {
        if let Some(HandOff { zone }) = source.and_then(Source::get).cloned() {
            // No zone has a bad name, so nothing could ever take a character that is bound for one.
            let bound_for = check_name("zone", &zone).is_ok().then(|| zone.clone());
            queue.batcher.unsaved.characters.insert(name.clone(), (id, bound_for));
            let receipt = queue.batcher.receipt(true);
            self.hand_offs.push_back((entity, HandedOff { name: name.clone(), zone }, receipt));
        }
        queue.logins.leave(name, &mut queue.batcher);
    }

    /// Gives an entity its id ahead of its first round.
    pub fn give_id(&mut self, entity: Entity, queue: &mut SaveQueue) -> StableId {
        let id = self.new_id(queue);
        self.holdings.remove(entity);
        self.holdings.nodes.insert(entity, Node::new(Some(id), None, None));
        self.entities.insert(id, entity);
        self.baselines.insert(entity, Vec::new());
        self.newly_saved.push(entity);
        id
    }

    /// Forgets an entity that is about to be despawned, and has the next round save it as `last`. Its
    /// tombstone then finds no id, and so deletes nothing.
    pub fn keep_unloaded(&mut self, entity: Entity, id: StableId, mut last: Decoded) {
        self.holdings.remove(entity);
        self.entities.remove(&id);
        self.baselines.remove(&entity);
        self.references.forget(entity, None);
        self.just_unloaded.insert(entity, id);
        self.holdings.just_unloaded.insert(entity);

        let (zone, changes) = (self.zone_id(), &mut self.last_changes);
        changes.place(id, zone, false);
        last.unknown_fields = self.unknown_fields.remove(&id).unwrap_or_default();
        for (kind, saved_type) in self.types.all.iter().enumerate() {
            let value = last.values.iter().find(|it| it.0 == kind).map(|it| it.1.clone());
            if value.is_none() {
                last.unknown_fields.remove(saved_type.part.name);
            }
            *changes.slot(id, saved_type.part.name) = value;
        }
        *changes.slot(id, WORLD_TRANSFORM) = last.world_transform.map(|it| Box::new(it) as _);
        changes.unknown_fields.insert(id, last.unknown_fields.clone());
        self.unloaded.push((id, last));
    }

    /// Ends a round: unloads those who left, now that their last changes are collected.
    pub fn unload(&mut self, edit: &mut Edit, queue: &SaveQueue) {
        let mut moves = AHashMap::new();
        for entity in std::mem::take(&mut self.departing) {
            let Some(node) = self.holdings.remove(entity) else { continue };
            self.references.forget(entity, None);
            if let Some(id) = node.id {
                self.entities.remove(&id);
                self.unknown_fields.remove(&id);
                moves.insert(entity, id.stand_in());
            }
            match node.place {
                _ if node.character.is_some() => self.strip(entity, edit),
                Place::Leaving(_) | Place::Destroyed => drop(edit.despawn(entity)),
                _ => {}
            }
        }
        self.holdings.just_unloaded.clear();
        for (old, id) in self.just_unloaded.drain() {
            let reloaded = self.entities.get(&id).copied().filter(|&it| edit.contains(it));
            moves.insert(old, reloaded.unwrap_or(id.stand_in()));
        }
        let revived = self.revive(&mut moves, edit);
        if !moves.is_empty() {
            self.redirect(moves, edit);
        }
        self.holdings.update(&revived, self.zone_id(), edit, &Dead::default());
        self.finish_hand_offs(edit, queue);
    }

    fn finish_hand_offs(&mut self, edit: &mut Edit, queue: &SaveQueue) {
        let state = |receipt| queue.batcher.durability(receipt);
        while let Some((entity, done, receipt)) =
            self.hand_offs.pop_front_if(|next| state(next.2) != Durability::Pending)
        {
            let _ = match state(receipt) {
                _ if edit.get::<Character>(entity).is_some() => continue,
                Durability::Durable => edit.insert(entity, (done,)),
                _ if edit.get::<Login>(entity).is_some() => continue,
                // Only the database knows whether it was saved, and a login asks.
                _ => edit.insert(entity, (Login::new(&done.name),)),
            };
        }
    }

    /// Leaves nothing of a character on its entity, so that no copy of it stays in play.
    fn strip(&self, entity: Entity, edit: &mut Edit) {
        if edit.contains(entity) {
            self.types.all.iter().for_each(|saved_type| _ = saved_type.entry.remove(edit, entity));
            edit.remove::<Character>(entity);
            edit.remove::<RecentRecords>(entity);
            edit.remove::<HandOff>(entity);
            edit.remove::<Saved>(entity);
        }
    }

    /// Throws away all that is saved, which now differs from the database. Characters log in again.
    pub(super) fn discard(&mut self, edit: &mut Edit) {
        let nodes = std::mem::take(&mut self.holdings).nodes;
        let mut entities = std::mem::take(&mut self.touched);
        entities.extend(nodes.entities());
        entities.sort_unstable();
        for &entity in &entities {
            if let Some(name) = edit.get::<Character>(entity).map(|found| found.name.clone()) {
                self.strip(entity, edit);
                let _ = edit.insert(entity, (Login::new(&name),));
            } else if nodes.get(entity).is_some_and(|node| node.character.is_some()) {
                self.strip(entity, edit);
            } else if is_marked(Source::Alive(edit, entity)) {
                strip(entity, &self.types, edit);
            }
        }
        // One that has stayed for its key may be marked again before the feed sees a change.
        entities.retain(|&entity| edit.get::<SaveKey>(entity).is_some());
        *self = Self {
            touched: entities,
            types: std::mem::take(&mut self.types),
            hand_offs: std::mem::take(&mut self.hand_offs),
            initial_resources: std::mem::take(&mut self.initial_resources),
            is_new: self.is_new,
            lease_number: self.lease_number,
            round: self.round,
            ..Self::default()
        };
    }
}
