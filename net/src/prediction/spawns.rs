//! Entities that a client spawns ahead of the server, and how the two become one.

use hecaton::hecs::{DynamicBundle, EntityBuilder};
use hecaton::prelude::*;

use super::Predicted;
use super::predictor::{PredictedEntity, Predictor};
use super::spawn_key::{SpawnKey, SpawnKeys};
use crate::{Connection, Owned, Owner, Prespawned, Remote, Replicated, server};

/// Runs on both sides. Only a client has a predictor.
pub fn spawn_predicted(
    edit: &mut Edit,
    resources: &mut Resources,
    author: Entity,
    components: impl DynamicBundle,
) {
    let id =
        edit.get::<Remote>(author).map(|remote| remote.id).or(server::net_id(resources, author));
    let author_key = edit.get::<SpawnKey>(author).map(|key| key.0).or(id.map(|id| id.to_bits()));
    let keys = resources.get_or_insert_with(SpawnKeys::default);
    let (key, tick) = (keys.next(author_key.unwrap_or_default()), keys.tick);
    let Some(predictor) = resources.get_mut::<Predictor>() else {
        let entity = edit.spawn((Replicated::NEARBY,));
        let itself = edit.get::<Connection>(author).map(|_| Owner(author));
        if let Some(owner) = edit.get::<Owner>(author).copied().or(itself) {
            let _ = edit.insert(entity, (owner, key, Predicted));
        }
        return drop(edit.insert(entity, components));
    };
    // Only the author's owner is sent the key, so any other client would show its own beside the server's.
    if edit.get::<Owned>(author).is_none() && edit.get::<SpawnKey>(author).is_none() {
        return;
    }
    // A replay reuses the entity that the first run made, so that it does not appear twice.
    let is_it = |it: &PredictedEntity| it.key == Some(key) && edit.contains(it.entity);
    let at = predictor.entities.iter().position(is_it).unwrap_or_else(|| {
        predictor.entities.push(PredictedEntity::new(edit.spawn((key,)), tick, Some(key)));
        predictor.entities.len() - 1
    });
    let predicted = &mut predictor.entities[at];
    let _ = edit.insert(predicted.entity, components);
    predicted.first_tick = tick;
    edit.set(predicted.entity, Some(&Predicted));
}

/// The entity that the client has predicted for one that is arriving from the server.
pub fn find_predicted(
    arriving: &EntityBuilder,
    edit: &Edit,
    resources: &Resources,
) -> Option<Entity> {
    let key = *arriving.get::<&SpawnKey>()?;
    let entities = resources.get::<Predictor>()?.entities.iter();
    let mut same = entities.filter(|it| it.key == Some(key)).map(|it| it.entity);
    same.find(|&entity| edit.contains(entity) || edit.may_return(entity))
}

/// Despawns what a client has made of an entity that the server will send. With no key, the two could not
/// be merged, so both would be shown.
pub fn discard_copies(edit: &mut Edit) {
    let is_copy = |&entity: &Entity| {
        edit.get::<Replicated>(entity).is_some()
            && edit.get::<SpawnKey>(entity).is_none()
            && edit.get::<Prespawned>(entity).is_none()
            && edit.get::<Remote>(entity).is_none()
    };
    let copies = Vec::from_iter(edit.entities_with::<Predicted>().filter(is_copy));
    copies.into_iter().for_each(|copy| _ = edit.despawn(copy));
}
