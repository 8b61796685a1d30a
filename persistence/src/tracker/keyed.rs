//! Loading into the entities that a game has spawned for itself, by their [`SaveKey`]s.

use std::any::Any;

use ahash::{AHashMap, AHashSet};
use hecaton::hecs::Entity;
use hecaton::{Edit, Parent};

use super::types::{Decoded, SavedTypes};
use crate::{BelongsTo, Persist, SaveKey, Saved, StableId};

/// Saved entities that are not in the world. Each `Entity` in their values is a stand-in.
pub(crate) type Unloaded = Vec<(StableId, Decoded)>;

fn get<T: Any + Copy>(decoded: &Decoded) -> Option<T> {
    decoded.values.iter().find_map(|(_, value)| (&**value as &dyn Any).downcast_ref()).copied()
}

/// Takes what can be loaded out of `unloaded`, and returns it with the world's entity for each that has
/// a key, [stripped](strip). One stays if no entity that `is_free` has its key, and so does all that it
/// holds, apart from what has a key of its own. Of two with one key, the newer counts.
pub(crate) fn match_keys(
    unloaded: &mut Unloaded,
    is_free: impl Fn(Entity) -> bool,
    types: &SavedTypes,
    edit: &mut Edit,
) -> (Unloaded, AHashMap<StableId, Entity>) {
    let mut keys = Vec::from_iter(unloaded.iter().filter_map(|it| Some((it.0, get(&it.1)?))));
    if keys.is_empty() {
        return (std::mem::take(unloaded), AHashMap::new());
    }
    keys.sort_unstable_by_key(|&(id, _)| std::cmp::Reverse(id));
    let here = edit.world().query_mut::<(&SaveKey, Entity)>().into_iter();
    let mut here: AHashMap<SaveKey, _> =
        here.filter(|it| is_free(it.1)).map(|(&key, entity)| (key, entity)).collect();
    let matched = keys.iter().filter_map(|(id, key)| Some((*id, here.remove(key)?)));
    let matched: AHashMap<_, _> = matched.inspect(|it| strip(it.1, types, edit)).collect();

    let holders = unloaded.iter().filter(|it| get::<SaveKey>(&it.1).is_none());
    let holders = holders.filter_map(|(id, it)| {
        let holder = get(it).map(|BelongsTo(owner)| owner).or(get(it).map(|Parent(up)| up))?;
        Some((*id, StableId::behind(holder)?))
    });
    let lacking = keys.iter().map(|it| it.0).filter(|id| !matched.contains_key(id));
    let staying = AHashSet::from_iter(with_all_held(lacking.collect(), holders));
    (unloaded.extract_if(.., |it| !staying.contains(&it.0)).collect(), matched)
}

/// Adds to `all` what they hold, at any depth. `holders` has each held thing once, with its holder.
pub(crate) fn with_all_held<T: Copy + Eq + std::hash::Hash>(
    mut all: Vec<T>,
    holders: impl Iterator<Item = (T, T)>,
) -> Vec<T> {
    let mut held = AHashMap::<T, Vec<T>>::new();
    holders.for_each(|(thing, holder)| held.entry(holder).or_default().push(thing));
    let mut next = 0;
    while let Some(holder) = all.get(next) {
        all.extend(held.remove(holder).unwrap_or_default());
        next += 1;
    }
    all
}

/// Takes a saved entity out of the world, to be loaded again. One with a key stays, and only loses
/// what is saved of it.
pub(crate) fn strip(entity: Entity, types: &SavedTypes, edit: &mut Edit) {
    if edit.get::<SaveKey>(entity).is_none() {
        return drop(edit.despawn(entity));
    }
    let others = types.all.iter().filter(|saved_type| saved_type.part.name != SaveKey::NAME);
    others.for_each(|saved_type| _ = saved_type.entry.remove(edit, entity));
    edit.remove::<Saved>(entity);
}
