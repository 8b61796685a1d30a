//! Loading into the entities that a game has spawned for itself, by their [`SaveKey`]s.

use ahash::AHashMap;
use hecaton::Edit;
use hecaton::hecs::Entity;

use super::types::{Decoded, SavedTypes};
use crate::{Persist, SaveKey, Saved, StableId};

/// Takes the saved entities with a key out of `decoded`, unless the world has that key. Returns the
/// world's entity for each of the others, [unloaded](unload). Of two with one key, the newer counts.
pub(crate) fn match_keys(
    decoded: &mut Vec<(StableId, Decoded)>,
    types: &SavedTypes,
    edit: &mut Edit,
) -> AHashMap<StableId, Entity> {
    let key_of = |decoded: &Decoded| {
        let mut values = decoded.values.iter().map(|(_, value)| &**value as &dyn std::any::Any);
        values.find_map(|value| value.downcast_ref::<SaveKey>()).copied()
    };
    let mut saved: Vec<_> = decoded.iter().filter_map(|it| Some((it.0, key_of(&it.1)?))).collect();
    if saved.is_empty() {
        return AHashMap::new();
    }
    saved.sort_unstable_by_key(|&(id, _)| std::cmp::Reverse(id));
    let here = edit.world().query_mut::<(&SaveKey, Entity)>().into_iter();
    let mut here: AHashMap<_, _> = here.map(|(&key, entity)| (key, entity)).collect();
    let matched = saved.into_iter().filter_map(|(id, key)| Some((id, here.remove(&key)?)));
    let matched: AHashMap<_, _> = matched.inspect(|it| unload(it.1, types, edit)).collect();
    decoded.retain(|(id, decoded)| matched.contains_key(id) || key_of(decoded).is_none());
    matched
}

/// Takes a saved entity out of the world, to be loaded again. One with a key stays, and only loses
/// what is saved of it.
pub(crate) fn unload(entity: Entity, types: &SavedTypes, edit: &mut Edit) {
    if edit.get::<SaveKey>(entity).is_none() {
        return drop(edit.despawn(entity));
    }
    let others = types.all.iter().filter(|saved_type| saved_type.part.name != SaveKey::NAME);
    others.for_each(|saved_type| _ = saved_type.entry.remove(edit, entity));
    edit.remove::<Saved>(entity);
}
