//! The world's side of saving: it turns what happened to entities into unsaved changes, and what
//! was loaded into entities. It does no I/O.
//!
//! Each tick has one *round*: [`Tracker::begin_round`] works out who holds what, [`Tracker::collect`]
//! copies the changes of each saved type, and [`Tracker::unload`] takes out those who have left.
//! Wherever a copy refers to an entity, that is replaced by its *stand-in*, which holds its stable id.

pub(crate) mod admission;
pub(crate) mod arrivals;
pub(crate) mod carried;
mod departures;
mod dropped;
pub(crate) mod holdings;
pub(crate) mod keyed;
mod multimap;
pub(crate) mod references;
pub(crate) mod source;
mod table;
pub(crate) mod targets;
pub(crate) mod types;

use std::collections::{BTreeMap, VecDeque};

use ahash::AHashMap;
use hecaton::hecs::Entity;
use hecaton::{Changes, Edit, Parent, Resources, Tick, Tracked, Transform};
use holdings::{Holdings, Place};
use keyed::Unloaded;
use references::{RESOURCES, References};
use source::{Dead, Source};
use types::{SavedTypes, TypeIndex, Values};

use crate::queue::unsaved::{NewRecord, Unsaved};
use crate::queue::{Receipt, SaveQueue};
use crate::value::erased::AnyValue;
use crate::value::unknown_fields::UnknownByName;
use crate::{BelongsTo, Character, Error, HandedOff, Persist, Saved, StableId};

#[derive(Default)]
pub(crate) struct Tracker {
    pub types: SavedTypes,
    pub holdings: Holdings,
    pub entities: AHashMap<StableId, Entity>,
    /// What the zone has saved under keys that the world lacks, and all that those hold.
    pub unloaded: Unloaded,
    /// What those that were unloaded since the last round have to save. It waits for the next, as a
    /// batch may be cut before then, and must not have one side of a trade.
    last_changes: Unsaved,
    /// Their ids, for the records and tombstones that refer to them.
    just_unloaded: AHashMap<Entity, StableId>,
    /// Entities whose marks or holder may have changed since the last round.
    pub touched: Vec<Entity>,
    /// Those of them that went with no tombstone: through a bare `hecs::World`, or with their world.
    pub vanished: Vec<Entity>,
    /// Records whose entities have yet to be turned into ids.
    pub records: Vec<(NewRecord, Vec<Entity>)>,
    /// Changes to resources, which the next system that can reach them makes.
    pub resource_edits: Vec<Box<dyn FnOnce(&mut Resources) + Send + Sync>>,
    /// Whether the zone had never been saved when it was loaded.
    pub is_new: bool,
    /// The first value that the zone was loaded without, as it had been set aside.
    pub loss: Option<Error>,
    must_create_zone: bool,
    /// Rows to remove: those under a type's former name, and the marks of losses that were accepted.
    outdated: Vec<(StableId, &'static str)>,
    /// Characters and zones that have just been loaded, each with its new list of known types.
    new_lists: Vec<(StableId, Vec<String>)>,
    zone: u32,
    /// The number of the lease under which the world was loaded, if it was.
    lease_number: Option<usize>,
    round: u64,
    references: References,
    /// Entities that are new to the save or to this world, with their components as the save has
    /// them. They are compared whole, as the change feed does not know what the save has.
    baselines: BTreeMap<Entity, Values>,
    /// By type, the resource as it was last collected.
    resources: Vec<Option<Box<dyn AnyValue>>>,
    /// The resources that the first load lacked, as of the first round. A reload starts from them.
    initial_resources: Values,
    /// Entities that have just got an id. Values that refer to them were saved without it.
    newly_saved: Vec<Entity>,
    /// This round's values that refer to an entity with no id, each with its holder.
    unresolved: Vec<((Entity, StableId), TypeIndex, Box<dyn AnyValue>)>,
    /// Entities that are forgotten at the end of this round.
    departing: Vec<Entity>,
    /// Entities that were despawned with a parent, and are loaded again at the end of this round.
    dropped: Vec<(Entity, Values)>,
    hand_offs: VecDeque<(Entity, HandedOff, Receipt)>,
    /// Children that may be saved apart from their parents, with their world transforms in the save.
    carried: BTreeMap<Entity, Option<Transform>>,
    /// For the few entities that have any.
    unknown_fields: AHashMap<StableId, UnknownByName>,
}

impl Tracker {
    pub fn zone_id(&self) -> StableId {
        StableId::new(self.zone, 0)
    }

    /// Whether the zone has the entity's values, in the world or unloaded.
    pub fn is_here(&self, id: StableId) -> bool {
        id == self.zone_id()
            || self.entities.contains_key(&id)
            || self.unloaded.iter().any(|it| it.0 == id)
    }

    pub fn id_of(&self, entity: Entity) -> Option<StableId> {
        let id = StableId::behind(entity).or_else(|| self.holdings.nodes.get(entity)?.id);
        id.or_else(|| self.just_unloaded.get(&entity).copied())
    }

    pub fn stand_in(&self, entity: Entity) -> Entity {
        self.id_of(entity).map_or(Entity::DANGLING, StableId::stand_in)
    }

    fn new_id(&self, queue: &mut SaveQueue) -> StableId {
        queue.batcher.progress.last_id += 1;
        StableId::new(self.zone, queue.batcher.progress.last_id)
    }

    /// Notes a value's change, or with `None` its removal.
    #[inline]
    fn put(
        &mut self,
        (holder, id): (Entity, StableId),
        kind: TypeIndex,
        value: Option<&dyn AnyValue>,
        unsaved: &mut Unsaved,
    ) {
        let name = self.types.all[kind].part.name;
        if let Some(unknown) = self.unknown_fields.get_mut(&id) {
            if value.is_none() {
                unknown.remove(name);
            }
            unsaved.unknown_fields.insert(id, unknown.clone());
        }
        let slot = unsaved.slot(id, name);
        match (value, &mut *slot) {
            (Some(value), Some(old)) => value.copy_to(&mut **old),
            _ => *slot = value.map(AnyValue::boxed),
        }
        self.references.forget(holder, Some(kind));
        let Some(copy) = slot else { return };
        let mut is_unresolved = false;
        copy.visit(&mut |target| {
            self.references.link(holder, kind, *target);
            let entity = std::mem::replace(target, self.stand_in(*target));
            is_unresolved |= *target == Entity::DANGLING && entity != Entity::DANGLING;
        });
        if is_unresolved {
            self.unresolved.extend(value.map(|value| ((holder, id), kind, value.boxed())));
        }
    }

    /// Begins a round: gives ids to new entities, and notes who moved, left or was destroyed.
    pub fn begin_round(
        &mut self,
        tick: Tick,
        edit: &mut Edit,
        queue: &mut SaveQueue,
    ) -> Result<(), Error> {
        let takers = [Edit::take_tombstones::<Saved>, Edit::take_tombstones::<BelongsTo>];
        let takers = takers.into_iter().chain([Edit::take_tombstones::<Character> as _]);
        let dead: Dead = takers.flat_map(|take| take(edit)).map(|end| (end.entity, end)).collect();
        let vanished = std::mem::take(&mut self.vanished);
        if !queue.is_saving() {
            return Ok(());
        }
        self.check_departures(vanished, edit, &dead)
            .inspect_err(|error| queue.halt(error.clone()))?;
        self.round += 1;
        if std::mem::take(&mut self.must_create_zone) {
            queue.batcher.unsaved.place(self.zone_id(), self.zone_id(), true);
        }
        queue.batcher.unsaved.absorb(std::mem::take(&mut self.last_changes));
        for (id, name) in self.outdated.drain(..) {
            *queue.batcher.unsaved.slot(id, name) = None;
        }
        for (root, list) in self.new_lists.drain(..) {
            *queue.batcher.unsaved.slot(root, admission::KNOWN_TYPES) = Some(Box::new(list));
        }
        let mut touched = std::mem::take(&mut self.touched);
        // The feed would miss a `Saved` that loading added and the game removed before the feed's next
        // scan. So what has just been loaded is looked at in the next round too.
        self.touched.extend(self.baselines.keys());
        touched.extend(dead.keys().chain(self.baselines.keys()));
        touched.sort_unstable();
        touched.dedup();
        let (affected, circle) = self.holdings.update(&touched, self.zone_id(), edit, &dead);
        self.holdings.report_strays(edit);
        affected.iter().for_each(|&entity| self.place(entity, edit, &dead, queue));

        let unsaved = &mut queue.batcher.unsaved;
        for (mut record, about) in std::mem::take(&mut self.records) {
            record.about = about.into_iter().filter_map(|entity| self.id_of(entity)).collect();
            record.tick = tick;
            record.about.sort_unstable();
            record.about.dedup();
            record.value.visit(&mut |entity| *entity = self.stand_in(*entity));
            unsaved.records.push(record);
        }
        affected.iter().for_each(|&entity| self.delete_if_lost(entity, unsaved));
        for (entity, baseline) in std::mem::take(&mut self.baselines) {
            if let Some(source) = Source::of(entity, edit, &dead) {
                self.compare(entity, source, baseline, unsaved);
            }
        }
        self.collect_referrers(edit, unsaved);
        self.collect_carried(&affected, edit, &dead, unsaved);
        circle.map_or(Ok(()), |entity| {
            Err(Error::Invalid(format!(
                "{entity:?} belongs to itself, so it is saved with the zone: check BelongsTo"
            )))
        })
    }

    /// Acts on an entity's new [`Place`]: gives it an id, moves it to another root, or logs it out.
    fn place(&mut self, entity: Entity, edit: &Edit, dead: &Dead, queue: &mut SaveQueue) {
        let node = &self.holdings.nodes[entity];
        if matches!(node.place, Place::Leaving(_) | Place::Destroyed) || node.is_unmarked() {
            self.departing.push(entity);
        }
        let (Place::Kept(root) | Place::Leaving(root)) = node.place else { return };
        let (is_new, moved) = (node.id.is_none(), node.root != Some(root));
        let id = node.id.unwrap_or_else(|| self.new_id(queue));
        match (node.character.clone(), node.place, dead.get(&entity)) {
            (Some(name), Place::Leaving(_), _) => {
                self.log_out(entity, (name, id), Source::of(entity, edit, dead), queue);
            }
            (None, Place::Kept(_), Some(tombstone)) => {
                self.keep_dropped(entity, Source::Dead(tombstone));
            }
            _ => {}
        }
        if moved {
            queue.batcher.unsaved.place(id, root, is_new);
        }
        if is_new {
            self.entities.insert(id, entity);
            self.newly_saved.push(entity);
        }
        if is_new || dead.contains_key(&entity) {
            self.baselines.entry(entity).or_default();
        }
        if let Some(node) = self.holdings.nodes.get_mut(entity) {
            (node.id, node.root) = (Some(id), Some(root));
        }
    }

    /// Deletes an entity from the save if it is destroyed, or is no longer to be saved.
    fn delete_if_lost(&mut self, entity: Entity, unsaved: &mut Unsaved) {
        if let Some(node) = self.holdings.nodes.get_mut(entity)
            && matches!(node.place, Place::Unsaved | Place::Destroyed)
            && let Some(id) = node.id.take()
        {
            node.root = None;
            unsaved.delete(id);
            self.entities.remove(&id);
            self.unknown_fields.remove(&id);
            self.references.forget(entity, None);
        }
    }

    /// Notes how all of an entity's components differ from what the save has.
    fn compare(&mut self, entity: Entity, now: Source, mut saved: Values, unsaved: &mut Unsaved) {
        let Some(node) = self.holdings.nodes.get_mut(entity) else { return };
        let Some(id) = node.id else { return };
        node.compared_in = self.round;
        // A tombstone has no baseline, so the save may have whatever it lacks.
        let is_alive = matches!(now, Source::Alive(..));
        for kind in 0..self.types.all.len() {
            let saved = saved.iter_mut().find(|(known, _)| *known == kind);
            match (self.types.all[kind].component(now), saved) {
                (None, None) if is_alive => {}
                (Some(now), Some((_, saved))) if now.equals(&**saved) => {
                    self.references.forget(entity, Some(kind));
                    saved.visit(&mut |target| self.references.link(entity, kind, *target));
                }
                (now, _) => self.put((entity, id), kind, now, unsaved),
            }
        }
    }

    /// Saves again each value that refers to an entity which has just got its id.
    fn collect_referrers(&mut self, edit: &Edit, unsaved: &mut Unsaved) {
        let mut referrers: Vec<_> =
            self.newly_saved.drain(..).flat_map(|it| self.references.referrers(it)).collect();
        referrers.sort_unstable();
        referrers.dedup();
        for (holder, kind) in referrers {
            if holder == RESOURCES {
                self.resources[kind] = None;
            } else if let Some(id) = self.id_of(holder)
                && let Some(value) = self.types.all[kind].component(Source::Alive(edit, holder))
            {
                self.put((holder, id), kind, Some(value), unsaved);
            }
        }
    }

    /// Notes what the feed has seen of one type, and whether the resource of that type changed.
    pub fn collect<T: Persist + Tracked>(
        &mut self,
        kind: TypeIndex,
        changes: &Changes<T>,
        resource: Option<&T>,
        unsaved: &mut Unsaved,
    ) {
        // Only a logout leaves a despawned entity its id, and that keeps the last value.
        let removed = changes.removed().iter();
        let removed = removed.map(|gone| (gone.entity, gone.despawned.then_some(&gone.value)));
        let changed = changes.changed().map(|(entity, value)| (entity, Some(value)));
        for (entity, value) in removed.chain(changed) {
            if let Some(node) = self.holdings.nodes.get(entity)
                && let Some(id) = node.id.filter(|_| node.compared_in != self.round)
            {
                self.put((entity, id), kind, value.map(|value| value as _), unsaved);
            }
        }
        match (resource, self.resources.get(kind)) {
            (_, None) | (None, Some(None)) => {}
            (Some(now), Some(Some(last))) if now.equals(&**last) => {}
            (now, Some(last)) => {
                let initial = now.filter(|_| self.round == 1 && last.is_none());
                self.initial_resources.extend(initial.map(|value| (kind, value.boxed())));
                self.resources[kind] = now.map(AnyValue::boxed);
                self.put((RESOURCES, self.zone_id()), kind, now.map(|now| now as _), unsaved);
            }
        }
    }

    /// Replaces entities in every saved value that refers to them, visiting each value once.
    fn redirect(&mut self, moves: AHashMap<Entity, Entity>, edit: &mut Edit) {
        // The engine despawns a child whose parent is a stand-in.
        let parent = self.types.index_of::<Parent>();
        let mut values = Vec::new();
        for (&from, &to) in &moves {
            for (holder, kind) in self.references.referrers(from).collect::<Vec<_>>() {
                if Some(kind) != parent {
                    self.references.unlink(holder, kind, from);
                    self.references.link(holder, kind, to);
                    values.push((holder, kind));
                }
            }
        }
        values.sort_unstable();
        values.dedup();
        let moves = std::sync::Arc::new(moves);
        for (holder, kind) in values {
            let (saved_type, moves) = (&self.types.all[kind], moves.clone());
            let follow = move |value: Option<&mut dyn AnyValue>| {
                let Some(value) = value else { return };
                value.visit(&mut |entity| *entity = *moves.get(entity).unwrap_or(entity));
            };
            if holder == RESOURCES {
                let saved_type = saved_type.clone();
                self.resource_edits.push(Box::new(move |all| follow(saved_type.resource_mut(all))));
            } else {
                follow(saved_type.component_mut(edit, holder));
            }
        }
    }
}
