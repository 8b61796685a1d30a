//! The system that keeps the store's entities, trees, audiences and policies in step with the world.

use hecaton::hecs::Entity;
use hecaton::{
    Changes, Hierarchy, Local, Parent, Query, Res, ResMut, Transform, With, WorldTransforms,
};

use super::Store;
use super::audience::{Audience, AudienceList};
use super::policy::Policy;
use crate::server::components::Reach;
use crate::{
    Connection, Error, Owner, Predicted, PredictedTogether, PredictedWithin, Prespawned, Replicated,
};

#[derive(Default)]
pub struct Scratch {
    /// The entities whose audiences or policy may have changed.
    touched: Vec<Entity>,
    /// Those whose `Parent` was written after the hierarchy's last upkeep. Their trees follow a tick later.
    unlinked: Vec<Entity>,
}

/// What decides how an entity is replicated.
struct Marks<'a> {
    marked: Changes<'a, Replicated>,
    owners: Changes<'a, Owner>,
    ranges: Changes<'a, PredictedWithin>,
    together: Changes<'a, PredictedTogether>,
    transforms: Changes<'a, Transform>,
    parents: Changes<'a, Parent>,
    predicted: Changes<'a, Predicted>,
    prespawned: Changes<'a, Prespawned>,
}

pub fn track_replicated(
    (marked, owners): (Changes<Replicated>, Changes<Owner>),
    (ranges, together): (Changes<PredictedWithin>, Changes<PredictedTogether>),
    (transforms, parents): (Changes<Transform>, Changes<Parent>),
    (predicted, prespawned): (Changes<Predicted>, Changes<Prespawned>),
    (hierarchy, world): (Res<Hierarchy>, WorldTransforms),
    connections: Query<(), With<Connection>>,
    store: ResMut<Store>,
    mut scratch: Local<Scratch>,
) -> Result<(), Error> {
    let marks =
        Marks { marked, owners, ranges, together, transforms, parents, predicted, prespawned };
    let (store, Scratch { touched, unlinked }) = (store.into_inner(), &mut *scratch);
    store.entities.begin_tick(store.round);
    store.forest.begin_tick(store.round);
    store.world_space.changed.clear();

    touched.clear();
    touched.extend(marks.touched());
    marks.remove_entities(store, &hierarchy);
    let mut result = marks.add_entities(store, touched);
    if store.has_hierarchy {
        marks.update_forest(store, &hierarchy, unlinked);
        touched.extend_from_slice(&store.forest.moved);
    }
    for &entity in &*touched {
        let known = store.entities.index(entity).zip(marks.marked.get(entity));
        let Some((index, marked)) = known else { continue };
        let itself = || connections.contains(entity).then_some(entity);
        let owner = marks.owners.get(entity).map(|owner| owner.0).or_else(itself);
        marks.set_audiences(store, (entity, index), marked, owner);
        result = result.and(marks.set_policy(store, (entity, index), marked));
    }
    store.policies.grow(store.entities.records.len());

    store.world_space.follow((&marks.transforms, &marks.parents), (&hierarchy, &world));
    let others = marks.predicted.entities().chain(marks.prespawned.entities());
    for entity in touched.iter().copied().chain(marks.parents.entities()).chain(others) {
        if let Some(index) = store.entities.index(entity) {
            let is_on = marks.needs_world_space(store, entity);
            store.world_space.set(&mut store.entities, index, is_on, &world);
        }
    }
    result
}

impl Marks<'_> {
    fn touched(&self) -> impl Iterator<Item = Entity> {
        (self.marked.changed().map(|(entity, _)| entity))
            .chain(self.owners.entities())
            .chain(self.ranges.entities())
            .chain(self.together.entities())
            .chain(self.transforms.added().map(|(entity, _)| entity))
            .chain(self.transforms.removed().iter().map(|gone| gone.entity))
    }

    fn remove_entities(&self, store: &mut Store, hierarchy: &Hierarchy) {
        for entity in self.marked.removed().iter().map(|gone| gone.entity) {
            let Some(index) = store.entities.index(entity) else { continue };
            if store.entities.records[index].is_in_world_space {
                store.world_space.values.remove(&entity);
            }
            store.entities.remove(index, store.round);
            store.forest.remove(entity, index, hierarchy);
            store.policies.replace(index, Policy::default());
        }
    }

    /// Gives ids to those of `touched` that are replicated and have none.
    fn add_entities(&self, store: &mut Store, touched: &[Entity]) -> Result<(), Error> {
        let mut has_run_out = false;
        for &entity in touched {
            if let (Some(marked), None) = (self.marked.get(entity), store.entities.index(entity)) {
                has_run_out |= store.entities.add(entity, marked.pool, store.round).is_none();
            }
        }
        if has_run_out {
            return Err(Error::Invalid(
                "the network ids have run out, so new entities are not replicated: give \
                 ServerConfig::ids larger pools"
                    .into(),
            ));
        }
        Ok(())
    }

    fn update_forest(&self, store: &mut Store, hierarchy: &Hierarchy, unlinked: &mut Vec<Entity>) {
        let Store { entities, forest, policies, round, .. } = store;
        unlinked.extend(self.parents.entities());
        let marked = self.marked.changed().map(|(entity, _)| entity);
        for entity in marked.chain(entities.added.iter().chain(&*unlinked).copied()) {
            entities.index(entity).into_iter().for_each(|index| forest.touch(entity, index));
        }
        unlinked.retain(|&it| hierarchy.parent(it) != self.parents.get(it).map(|parent| parent.0));
        forest.update(entities, hierarchy, &self.marked);
        // A send rate must not keep one member of a tree behind the others.
        for &entity in &forest.moved {
            let is_limited = |&index: &usize| policies.get(index as u32).send_rate.is_finite();
            if let Some(index) = entities.index(entity).filter(is_limited) {
                entities.restructure(index, *round);
            }
        }
    }

    fn set_audiences(
        &self,
        Store { entities, forest, round, .. }: &mut Store,
        (entity, index): (Entity, usize),
        marked: &Replicated,
        owner: Option<Entity>,
    ) {
        let reach = match marked.reach {
            _ if forest.is_hidden(index) => None,
            Reach::Nearby if self.transforms.get(entity).is_some() => Some(Audience::Nearby),
            // It is where its parent is, and comes with that.
            Reach::Nearby if forest.has_parent(index) => None,
            Reach::Nearby | Reach::Everywhere => Some(Audience::Everyone),
            Reach::Private => None,
        };
        let groups = marked.groups.iter().copied().map(Audience::Group);
        let audiences: AudienceList =
            reach.into_iter().chain(owner.map(Audience::Owner)).chain(groups).collect();
        if entities.set_audiences(index, &audiences, *round) {
            entities.note_audience_change(index, *round);
        }
    }

    /// An entity whose priority or send rate is not valid goes without both.
    fn set_policy(
        &self,
        store: &mut Store,
        (entity, index): (Entity, usize),
        marked: &Replicated,
    ) -> Result<(), Error> {
        let (mut policy, &Replicated { priority, send_rate, .. }) = (Policy::default(), marked);
        if store.group_only != 0 {
            policy.groups.extend(marked.groups.iter().chain(&marked.access).copied());
        }
        policy.predicted_within = self.ranges.get(entity).map(|it| it.0).filter(|&it| it >= 0.0);
        policy.together = self.together.get(entity).map(|it| it.0);
        let is_valid = (0.0..f32::INFINITY).contains(&priority) && send_rate > 0.0;
        if is_valid {
            (policy.priority, policy.send_rate) = (priority, send_rate);
        }
        if let Some(old) = store.policies.replace(index, policy) {
            let new = store.policies.get(index as u32);
            if old.groups != new.groups || old.predicted_within != new.predicted_within {
                store.entities.note_audience_change(index, store.round);
            } else if old.is_paced() != new.is_paced() || old.together != new.together {
                store.entities.population_changed = store.round;
            }
        }
        if is_valid {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "entity {entity:?} has a priority of {priority} and a send rate of {send_rate} Hz: give \
             its `Replicated` a finite priority from 0, and a rate above 0"
        )))
    }

    /// Whether a client could not place it by its own `Transform`. It has the parent of a prespawned
    /// entity already, and must simulate a predicted one as the server does.
    fn needs_world_space(&self, store: &Store, entity: Entity) -> bool {
        let is_sent = |parent| store.has_hierarchy && store.entities.index(parent).is_some();
        self.parents.get(entity).is_some_and(|parent| !is_sent(parent.0))
            && self.transforms.get(entity).is_some()
            && self.prespawned.get(entity).is_none()
            && self.predicted.get(entity).is_none()
    }
}
