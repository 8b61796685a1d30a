//! The system that keeps the store's entities and audiences in step with the world.

use hecaton::{Changes, Query, ResMut, Transform, With};

use super::Store;
use super::audience::{Audience, AudienceList};
use crate::server::components::Reach;
use crate::{Connection, Error, Owner, Replicated};

pub fn track_replicated(
    marked: Changes<Replicated>,
    owners: Changes<Owner>,
    transforms: Changes<Transform>,
    connections: Query<(), With<Connection>>,
    mut store: ResMut<Store>,
) -> Result<(), Error> {
    let (round, entities) = (store.round, &mut store.entities);
    entities.begin_tick(round);
    for gone in marked.removed() {
        if let Some(index) = entities.index(gone.entity) {
            entities.remove(index, round);
        }
    }
    let touched = (marked.changed().map(|(entity, _)| entity))
        .chain(owners.changed().map(|(entity, _)| entity))
        .chain(owners.removed().iter().map(|gone| gone.entity))
        .chain(transforms.added().map(|(entity, _)| entity))
        .chain(transforms.removed().iter().map(|gone| gone.entity));
    let mut has_run_out = false;
    for (entity, marked) in touched.filter_map(|entity| Some((entity, marked.get(entity)?))) {
        let known = entities.index(entity);
        let Some(index) = known.or_else(|| entities.add(entity, marked.pool, round)) else {
            has_run_out = true;
            continue;
        };
        let reach = match marked.reach {
            Reach::Nearby if transforms.get(entity).is_some() => Some(Audience::Nearby),
            Reach::Nearby | Reach::Everywhere => Some(Audience::Everyone),
            Reach::Private => None,
        };
        let itself = || connections.contains(entity).then_some(entity);
        let owner = owners.get(entity).map(|owner| owner.0).or_else(itself).map(Audience::Owner);
        let groups = marked.groups.iter().copied().map(Audience::Group);
        let audiences: AudienceList = reach.into_iter().chain(owner).chain(groups).collect();
        if entities.set_audiences(index, &audiences, round) && known.is_some() {
            entities.audience_changed = round;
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
