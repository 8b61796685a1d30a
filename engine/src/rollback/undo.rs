//! Takes journalled commands back, or makes them final.

use hecs::Entity;

use crate::world::Undo;
use crate::{Edit, Resources, Tick};

/// Undoes the commands of the ticks after `tick`, last first, and lists the entities that they touched.
pub fn undo_after(
    edit: &mut Edit,
    resources: &mut Resources,
    tick: Tick,
    touched: &mut Vec<Entity>,
) {
    while let Some((_, undo)) = edit.0.journal.entries.pop_back_if(|last| last.0 > tick) {
        touched.extend(undo.entity());
        match undo {
            Undo::Spawn(entity) => drop(edit.despawn(entity)),
            Undo::Change { entity, added, mut old } => {
                let _ = edit.0.take_some(entity, &added);
                let _ = edit.insert(entity, old.build());
            }
            Undo::Despawn(entity) => edit.0.revive(entity),
            Undo::Resource(restore) => restore(resources),
        }
    }
}

/// What becomes of an entity whose despawn can no longer be rolled back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The despawn is final.
    Gone,
    /// It comes back, as it was when it was despawned.
    Returns,
    /// It [may return](Edit::may_return) still, and the next commit asks again.
    Undecided,
}

/// Makes the commands up to `tick` final, and gives each entity that they despawned its `fate`. It lists
/// the entities that they touched and no later command has.
pub fn commit(
    edit: &mut Edit,
    tick: Tick,
    fate: impl Fn(Entity) -> Fate,
    touched: &mut Vec<Entity>,
) {
    let mut undecided = Vec::new();
    while let Some((_, undo)) = edit.0.journal.entries.pop_front_if(|first| first.0 <= tick) {
        touched.extend(undo.entity());
        let Undo::Despawn(entity) = undo else { continue };
        // One that went only with its parent shares its fate.
        let fate = match edit.0.journal.graves.get(&entity).map(|grave| grave.parent) {
            None => Fate::Gone,
            Some(Some(parent)) if edit.may_return(parent) => Fate::Undecided,
            Some(Some(parent)) if edit.contains(parent) => Fate::Returns,
            Some(_) => fate(entity),
        };
        match fate {
            Fate::Gone => edit.0.drop_grave(entity),
            Fate::Returns => edit.0.revive(entity),
            Fate::Undecided => undecided.push(entity),
        }
    }
    // No rollback goes back to before tick 0.
    for entity in undecided.into_iter().rev() {
        edit.0.journal.entries.push_front((Tick(0), Undo::Despawn(entity)));
    }
    if !touched.is_empty() {
        let mut later =
            Vec::from_iter(edit.0.journal.entries.iter().filter_map(|it| it.1.entity()));
        later.sort_unstable();
        touched.retain(|entity| later.binary_search(entity).is_err());
    }
}

/// Undoes one despawn, with those of the descendants that went with it.
pub fn revive(edit: &mut Edit, entity: Entity) {
    let mut entries = std::mem::take(&mut edit.0.journal.entries);
    entries.retain(|(_, undo)| {
        let &Undo::Despawn(buried) = undo else { return true };
        let returns = buried == entity || has_parent_back(edit, buried);
        returns.then(|| edit.0.revive(buried)).is_none()
    });
    edit.0.journal.entries = entries;
}

/// Whether it went only with its parent, which has returned.
fn has_parent_back(edit: &Edit, buried: Entity) -> bool {
    let parent = edit.0.journal.graves.get(&buried).and_then(|grave| grave.parent);
    parent.is_some_and(|parent| edit.contains(parent))
}
