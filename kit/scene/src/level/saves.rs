//! A level in a save: which entities are saved, and how a save meets a file that was edited since.
//!
//! Persistence loads into a node's own entity, by its key. Each saved entity carries the [`Stamp`] that
//! the file had when it was saved. Whatever that shows to have been edited since takes the file's new
//! value, and all else keeps the saved one. A node that goes with its level or in an edit is unloaded,
//! and not deleted.

use std::sync::Arc;

use hecaton::prelude::*;
use hecaton_persistence::{BelongsTo, Character, Persist, PersistApp, SaveKey, Saved};

use super::bound::{Bound, PLACE, Stamp};
use super::data::Node;
use super::digest::Digest;
use super::entities::Role;
use super::files::{LevelFiles, Origin};
use super::{DespawnedNode, Level, LevelEntities, LevelId};

#[derive(Clone, PartialEq, Persist)]
#[persist(name = "hecaton.Authored")]
pub(super) struct Authored(Stamp);

/// The hash of the place of a node that has no [`Authored`] yet. It stands for one if persistence saves
/// the node first, as it does when a saved value refers to it.
#[derive(Clone, PartialEq, Persist)]
#[persist(name = "hecaton.Placed")]
pub(super) struct Placed(pub u64);

/// On an entity that was given an [`Authored`]. Without that, it has been unloaded.
pub(super) struct Stamped;

/// What [`watch_saved`] has seen, for [`settle_saved`] to act on.
#[derive(Default)]
pub(super) struct Unsettled {
    /// Loaded, unloaded, newly marked by the game, or given something to hold.
    stale: Vec<(LevelId, Entity)>,
    /// Taken into a character's keeping, and whether it is the topmost of those.
    taken: Vec<(LevelId, Entity, bool)>,
}

pub(super) fn plugin(app: &mut App) {
    app.persist::<SaveKey>().persist::<Authored>().persist::<Placed>().persist::<DespawnedNode>();
    app.persist::<LevelFiles>().check_loaded(check_files).insert_resource(Unsettled::default());
}

/// On the level's own entity.
struct SpawnedFrom(Option<Arc<Origin>>);

/// Refuses a save in which another level has the name of the one that is spawned.
fn check_files(saved: &LevelFiles, edit: &mut Edit) -> Result<(), String> {
    let anchors = edit.world().query_mut::<&SpawnedFrom>().into_iter();
    anchors.filter_map(|it| it.0.as_deref()).try_for_each(|origin| saved.check(origin))
}

/// The key of a node, or else of the level itself. Two levels may have nodes with the same id.
pub(super) fn key(level: &Level, node: Option<LevelId>) -> SaveKey {
    let level = Digest::default().number(LevelId::of(level.name()).0);
    SaveKey(level.list(node.map(u64::from).as_slice()).finish())
}

/// Gives a node that has no entity an empty one, as a save is loaded only for keys that the world has.
pub(super) fn reserve(level: &mut LevelEntities, id: LevelId, edit: &mut Edit) {
    if let Some(bound) = level.bound.as_ref().filter(|_| level.role != Role::Client) {
        level.reserved.entry(id).or_insert_with(|| edit.spawn((key(&bound.level, Some(id)),)));
    }
}

/// The entity with the level's own key, which is made if there is none.
pub(super) fn anchor(level: &mut LevelEntities, edit: &mut Edit) -> Option<Entity> {
    if !level.anchor.is_some_and(|it| edit.contains(it)) {
        level.anchor = level.level().map(|it| edit.spawn((key(it, None),)));
    }
    level.anchor.inspect(|&it| _ = edit.insert(it, (SpawnedFrom(level.origin.clone()),)))
}

pub(super) fn save_marker(level: &mut LevelEntities, marker: Entity, edit: &mut Edit) {
    if let Some(anchor) = anchor(level, edit) {
        let _ = edit.insert(anchor, (Saved,));
        let _ = edit.insert(marker, (Saved, BelongsTo(anchor)));
    }
}

/// Takes entities of the old level out of the world, and leaves them in the save.
pub(super) fn unload(
    level: &mut LevelEntities,
    mut unwanted: Vec<(LevelId, Entity)>,
    is_edit: bool,
    edit: &mut Edit,
    resources: &mut Resources,
) {
    // A node that was taken is its holder's, and only stops being a node.
    unwanted.retain(|&(_, entity)| {
        let is_taken =
            edit.get::<SaveKey>(entity).is_none() && edit.remove::<LevelId>(entity).is_some();
        #[cfg(feature = "net")]
        if is_taken {
            edit.remove::<hecaton_net::Prespawned>(entity);
        }
        !is_taken
    });
    let entities = unwanted.into_iter().map(|it| it.1).chain(level.anchor.take_if(|_| !is_edit));
    hecaton_persistence::unload_keyed(&Vec::from_iter(entities), edit, resources);
}

/// Applies the edits since an entity was stamped, and stamps it anew if it is to be saved.
pub(super) fn follow_file(
    level: &LevelEntities,
    bound: &Bound,
    (node, entity): (&Node, Entity),
    edit: &mut Edit,
) {
    let has_stamp = |entity, edit: &Edit| {
        edit.get::<Stamped>(entity).is_some() || edit.get::<Authored>(entity).is_some()
    };
    let is_saved = edit.get::<Saved>(entity).is_some() || bound.has_any(node, &bound.saved);
    if edit.get::<SaveKey>(entity).is_none() || !(is_saved || has_stamp(entity, edit)) {
        return edit.get_mut::<Placed>(entity).into_iter().for_each(|it| it.0 = node.place_hash());
    }
    restamp(level, bound, (node, entity), edit);
    // A saved child keeps its `Parent` only if that is saved too.
    let parent = |node: &Node| bound.level.data.parent(&node.given);
    for above in std::iter::successors(parent(node), |&node| parent(node)) {
        let Some(entity) = level.get(above.id).filter(|&it| !has_stamp(it, edit)) else { break };
        restamp(level, bound, (above, entity), edit);
    }
}

fn restamp(level: &LevelEntities, bound: &Bound, (node, entity): (&Node, Entity), edit: &mut Edit) {
    let now = bound.stamp(node, |entry| bound.saved.contains(entry));
    let placed = edit.remove::<Placed>(entity);
    let old = (edit.get::<Authored>(entity).map(|old| old.0.clone()))
        .or(placed.map(|it| Stamp::from([(PLACE.into(), (it.0, String::new()))])))
        .or(edit.get::<Stamped>(entity).map(|_| Stamp::new()));
    if let Some(old) = old {
        bound.apply_edits((node, entity, level.parent_of(node)), [&old, &now], edit);
        if old.is_empty() {
            crate::prefab::restore_saved(entity, edit);
        }
    }
    let _ = edit.insert(entity, (Saved, Stamped, Authored(now)));
}

type Keyed<'a, Filter> = Query<'a, (&'static LevelId, Entity), (With<SaveKey>, Filter)>;
type Held<'a> = Query<
    'a,
    (Option<&'static BelongsTo>, Option<&'static Parent>),
    (Either<With<Saved>, With<BelongsTo>>, Without<Character>),
>;

pub(super) fn watch_saved(
    (stamps, parents, hierarchy): (Changes<Authored>, Changes<Parent>, Res<Hierarchy>),
    (nodes, owned): (Keyed<()>, Keyed<With<BelongsTo>>),
    unstamped: Keyed<(Either<With<Saved>, With<Stamped>>, Without<Authored>)>,
    (saved, keepers): (Keyed<With<Saved>>, Query<(), Either<With<Character>, With<BelongsTo>>>),
    (marks, owners, held, unsaved): (
        Changes<Saved>,
        Changes<BelongsTo>,
        Held,
        Keyed<Without<Saved>>,
    ),
    mut unsettled: ResMut<Unsettled>,
) {
    // What a node holds leaves and returns with it only if the node is saved too.
    let new = marks.entities().chain(parents.entities()).chain(owners.entities());
    let holders = new.filter_map(|thing| {
        let (owner, parent) = held.get(thing)?;
        unsaved.get(owner.map(|it| it.0).or(parent.map(|it| it.0))?)
    });
    unsettled.stale.extend(holders.map(|(&id, entity)| (id, entity)));

    let loaded = stamps.changed().filter_map(|(entity, _)| nodes.get(entity));
    unsettled.stale.extend(loaded.chain(&unstamped).map(|(&id, entity)| (id, entity)));

    let moved = parents.changed().filter_map(|(entity, _)| saved.get(entity));
    let is_carried = |it: &(_, Entity)| hierarchy.ancestors(it.1).any(|up| keepers.contains(up));
    for (&id, entity) in moved.filter(is_carried).chain(&owned) {
        let below = hierarchy.descendants(entity).filter_map(|below| nodes.get(below));
        unsettled.taken.extend(below.map(|(&id, below)| (id, below, false)));
        unsettled.taken.push((id, entity, true));
    }
}

pub(super) fn settle_saved(
    unsettled: ResMut<Unsettled>,
    level: ResMut<LevelEntities>,
    mut edit: Edit,
) {
    let (Unsettled { stale, taken }, level) = (unsettled.into_inner(), level.into_inner());
    // It is saved with its holder from now on. The marker keeps the next start from making a second.
    for (id, entity, is_topmost) in taken.drain(..) {
        edit.remove::<SaveKey>(entity);
        edit.remove::<Authored>(entity);
        edit.remove::<Placed>(entity);
        edit.remove::<Stamped>(entity);
        if is_topmost && level.role != Role::Client {
            level.mark(id, &mut edit);
        }
    }
    for (id, entity) in stale.drain(..) {
        if let Some((bound, node)) = level.bound.as_ref().and_then(|it| Some((it, it.node(id)?))) {
            let _ = edit.insert(entity, (Saved,));
            follow_file(level, bound, (node, entity), &mut edit);
        }
    }
}
